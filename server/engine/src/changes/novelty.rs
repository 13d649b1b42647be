//! Tells the findings that a change has brought from those that were there, by running each witness on the old code.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use report::{Finding, Frame, Report, Sources, witness};
use similar::{Algorithm, DiffOp, DiffTag};

use super::revision::Revision;
use crate::job::source_of;
use crate::{Error, Given, Request, Sandbox, Settings};

/// Follows one input, as [`Session::analyze_given`](crate::Session::analyze_given) does.
pub(crate) type Follow<'a> = &'a mut dyn FnMut(&Request, Given) -> Result<Vec<Report>, Error>;

/// So many paths of the old code are tried from a witness, which may only by chance rest on the change.
const NEARBY: u64 = 100;
const MOST_AT_PLACE: usize = 16;

pub(crate) struct Judge<'a> {
    pub revision: &'a Revision<'a>,
    pub settings: &'a Settings,
    pub sandbox: Sandbox,
    pub follow: Follow<'a>,
}

impl Judge<'_> {
    /// Several programs or entries may have a finding at one place, and it is new if one of them is.
    pub fn judge<'f>(&mut self, findings: impl Iterator<Item = &'f mut Finding>) {
        let mut places = BTreeMap::<_, (usize, bool)>::new();
        for finding in findings {
            let (count, has_new) = places.entry(finding.place()).or_default();
            *count += 1;
            let is_new = !*has_new && *count <= MOST_AT_PLACE && self.find_before(finding).is_none();
            (finding.new, *has_new) = (Some(is_new), *has_new || is_new);
        }
    }

    /// It is old only if one input is seen to bring it about before and after, so not where the old code cannot be built.
    fn find_before(&mut self, finding: &Finding) -> Option<()> {
        let now = program_of(witness::read(&finding.witness).ok()?.metadata);
        let before =
            (Given { sources: self.revision.sources(&now.0.sources)?, ..now.0.clone() }, now.1.clone());
        let out = tempfile::tempdir().ok()?;
        let mut follow = |program: &(Given, Vec<PathBuf>), seed: &Path, paths| {
            let settings = Settings {
                max_paths: Some(paths),
                timeout: Some(2.0),
                no_sanitizers: true,
                seed_input: Vec::new(),
                real_files: program.1.clone(),
                ..self.settings.clone()
            };
            let (seeds, out) = (vec![seed.to_owned()], Some(out.path().to_owned()));
            let request = Request { settings, seeds, out, sandbox: self.sandbox, ..Request::default() };
            let reports = (self.follow)(&request, program.0.clone());
            let mut reports =
                reports.inspect_err(|error| tracing::debug!(%error, "no verdict")).unwrap_or_default();
            let is_old_code = std::ptr::eq(program, &before);
            reports.retain(|report| {
                !is_old_code || !self.revision.is_mixed(report.files.iter().map(|file| &**file))
            });
            reports.into_iter().flat_map(|report| report.findings).filter(|other| other.kind == finding.kind)
        };
        let [place, frames] = [1, usize::MAX].map(|depth| {
            move |other: &Finding| {
                finding.stack.iter().zip(&other.stack).take(depth).all(|(new, old)| is_same(new, old))
            }
        });
        if follow(&before, &finding.witness, 1).any(|other| place(&other)) {
            return Some(());
        }
        let is_twin = |other: &Finding| other.message == finding.message && frames(other);
        let twin = follow(&before, &finding.witness, NEARBY).find(is_twin)?;
        follow(&now, &twin.witness, 1).find(is_twin).map(drop)
    }
}

/// Whether the old line has become the new one: by staying, by an edit in its place, or by moving with its function.
fn is_same(new: &Frame, old: &Frame) -> bool {
    let [now, before] = [new, old].map(|frame| {
        let text = Sources::default().get(&frame.file);
        Vec::from_iter(
            (1..=text.line_count()).map(|line| String::from_iter(text.line(line).split_whitespace())),
        )
    });
    let [at, was] = [new, old].map(|frame| (frame.line as usize).saturating_sub(1));
    let edits = similar::capture_diff_slices(Algorithm::Patience, &before, &now);
    let edits: Vec<_> = edits.iter().map(DiffOp::as_tag_tuple).collect();
    let is_fresh = edits.iter().any(|(tag, _, range)| *tag != DiffTag::Equal && range.contains(&at));
    match edits.into_iter().find(|edit| edit.1.contains(&was)) {
        Some((DiffTag::Equal, from, to)) => to.start + was - from.start == at,
        Some((_, _, to)) => {
            let is_renamed = !now.iter().any(|line| line.contains(&format!("{}(", old.function)));
            (new.function == old.function || is_renamed)
                && (to.contains(&at) || is_fresh && before.get(was) == now.get(at))
        }
        None => false,
    }
}

/// With the files that it reads as they are.
fn program_of(witness::Metadata { build, entry, .. }: witness::Metadata) -> (Given, Vec<PathBuf>) {
    // A struct that has grown may still do.
    let harness = build.driver.lines().filter(|line| !line.starts_with("_Static_assert"));
    let given = Given {
        sources: build.sources.into_iter().map(source_of).collect(),
        entries: vec![entry.function],
        harness: harness.map(|line| format!("{line}\n")).collect(),
        link_flags: build.link_flags,
        working_folder: build.working_folder,
    };
    (given, build.real_files)
}
