//! Tells the findings that a change has brought from those that were there, by running each witness on the old code.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use checks::{Bound, Check, GapKind, Precondition};
use report::{Finding, Frame, Report, Sources, witness};
use similar::{Algorithm, DiffOp, DiffTag};

use super::revision::Revision;
use crate::job::source_of;
use crate::{Error, Given, Request, Sandbox, Settings};

/// Follows one input, as [`Session::analyze_given`](crate::Session::analyze_given) does.
pub(crate) type Follow<'a> = &'a mut dyn FnMut(&Request, Given) -> Result<Vec<Report>, Error>;

/// So many paths of the old code are tried from a witness, which may only by chance rest on the change.
const NEARBY: u64 = 100;

/// A program, with the files that it reads as they are.
#[derive(Clone)]
struct Version {
    given: Given,
    real_files: Vec<PathBuf>,
    is_old: bool,
}

pub(crate) struct Judge<'a> {
    pub revision: &'a Revision<'a>,
    pub settings: &'a Settings,
    pub sandbox: Sandbox,
    pub follow: Follow<'a>,
}

impl Judge<'_> {
    /// Several programs or entries may have a finding at one place, and it is new if one of them is.
    pub fn judge<'f>(&mut self, findings: impl Iterator<Item = &'f mut Finding>) {
        let (mut renewed, mut judged) = (BTreeSet::new(), BTreeSet::new());
        for finding in findings {
            let is_open = !renewed.contains(&finding.place())
                && judged.insert((finding.place(), finding.witness.clone()));
            let is_new = is_open && self.find_before(finding).is_none();
            renewed.extend(is_new.then(|| finding.place()));
            finding.new = Some(is_new);
        }
    }

    /// Those of a probe's findings whose arguments the revision took. Any sum overflows for some, so that is still the
    /// caller's fault, as is an assertion.
    pub fn regressions(&mut self, probed: impl Iterator<Item = Finding>) -> Vec<Finding> {
        let kinds = [Check::OutOfBounds, Check::NullDereference, Check::DivisionByZero, Check::InvalidShift]
            .map(Check::kind);
        let mut found = Vec::<Finding>::new();
        for finding in probed.filter(|finding| kinds.contains(&&*finding.kind)) {
            if !found.iter().any(|known| known.place() == finding.place()) && self.was_accepted(&finding) {
                found.push(Finding { new: Some(true), ..finding });
            }
        }
        found
    }

    /// Whether the old code ran the witness to its end, and asked nothing of its caller on the way.
    fn was_accepted(&mut self, finding: &Finding) -> bool {
        let (Some([_, before]), Ok(out)) = (self.versions(finding), tempfile::tempdir()) else {
            return false;
        };
        let asserted = Bound::Precondition(Precondition::Asserted).to_string();
        let ends_early = [GapKind::NeedsCaller, GapKind::Timeout, GapKind::Unconfirmed, GapKind::Undefined];
        let is_clean = |report: &Report| {
            report.stats.paths > 0
                && report.findings.is_empty()
                && !report.bounds.contains(&asserted)
                && !ends_early.into_iter().any(|kind| report.has_gap(kind))
        };
        self.run(&before, (&finding.witness, 1), out.path()).first().is_some_and(is_clean)
    }

    /// Today's program, and the revision's.
    fn versions(&self, finding: &Finding) -> Option<[Version; 2]> {
        let now = program_of(witness::read(&finding.witness).ok()?.metadata);
        let mut before = Version { is_old: true, ..now.clone() };
        before.given.sources = self.revision.sources(&now.given.entries[0], &now.given.sources)?;
        Some([now, before])
    }

    /// Gives no report of an old program that has read one of today's changed files all the same, as by an absolute path.
    fn run(&mut self, program: &Version, (seed, paths): (&Path, u64), out: &Path) -> Vec<Report> {
        let settings = Settings {
            max_paths: Some(paths),
            timeout: Some(2.0),
            no_sanitizers: true,
            seed_input: Vec::new(),
            real_files: program.real_files.clone(),
            ..self.settings.clone()
        };
        let (seeds, out) = (vec![seed.to_owned()], Some(out.to_owned()));
        let request = Request { settings, seeds, out, sandbox: self.sandbox, ..Request::default() };
        let reports = (self.follow)(&request, program.given.clone());
        let mut reports =
            reports.inspect_err(|error| tracing::debug!(%error, "no verdict")).unwrap_or_default();
        reports.retain(|report| {
            !program.is_old || !report.files.iter().any(|file| self.revision.difference.holds(file))
        });
        reports
    }

    /// It is old only if one input is seen to bring it about before and after, so not where the old code cannot be built.
    fn find_before(&mut self, finding: &Finding) -> Option<()> {
        let ([now, before], out) = (self.versions(finding)?, tempfile::tempdir().ok()?);
        let mut follow = |program, seed: &Path, paths| {
            let findings =
                self.run(program, (seed, paths), out.path()).into_iter().flat_map(|report| report.findings);
            findings.filter(|other| other.kind == finding.kind)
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

fn program_of(witness::Metadata { build, entry, .. }: witness::Metadata) -> Version {
    // A struct that has grown may still do.
    let harness = build.driver.lines().filter(|line| !line.starts_with("_Static_assert"));
    let given = Given {
        sources: build.sources.into_iter().map(source_of).collect(),
        entries: vec![entry.function],
        harness: harness.map(|line| format!("{line}\n")).collect(),
        link_flags: build.link_flags,
        working_folder: build.working_folder,
    };
    Version { given, real_files: build.real_files, is_old: false }
}
