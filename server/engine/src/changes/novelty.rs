//! Tells the findings that a change has brought from those that were there, by running each witness on the old code.

use std::path::{Path, PathBuf};

use checks::Check;
use report::{Finding, Report, Sources, witness};

use super::revision::Revision;
use crate::job::source_of;
use crate::{Error, Given, Request, Sandbox, Settings};

/// Follows one input, as [`Session::analyze_given`](crate::Session::analyze_given) does.
pub(crate) type Follow<'a> = &'a mut dyn FnMut(&Request, Given) -> Result<Vec<Report>, Error>;

/// So many paths of the old code are tried from a witness, which may only by chance rest on the change.
const NEARBY: u64 = 100;

pub(crate) struct Judge<'a> {
    pub revision: &'a Revision<'a>,
    pub settings: &'a Settings,
    pub sandbox: Sandbox,
    pub follow: Follow<'a>,
}

impl Judge<'_> {
    /// It is old only if one input is seen to bring it about before and after, so not where the old code cannot be built.
    pub fn is_new(&mut self, finding: &Finding) -> bool {
        self.find_before(finding).is_none()
    }

    fn find_before(&mut self, finding: &Finding) -> Option<()> {
        let now = program_of(witness::read(&finding.witness).ok()?.metadata);
        let mut sources = now.0.sources.iter().map(|source| self.revision.source(source));
        let sources = [sources.next()??].into_iter().chain(sources.flatten()).collect();
        let (before, out) = ((Given { sources, ..now.0.clone() }, now.1.clone()), tempfile::tempdir().ok()?);
        let mut find = |program: &(Given, Vec<PathBuf>), seed: &Path, paths| {
            let settings = Settings {
                max_paths: Some(paths),
                timeout: Some(2.0),
                no_sanitizers: true,
                seed_input: Vec::new(),
                real_files: program.1.clone(),
                ..self.settings.clone()
            };
            let is_witness = paths == 1 && seed == finding.witness;
            let (seeds, out) = (vec![seed.to_owned()], Some(out.path().to_owned()));
            let request = Request { settings, seeds, out, sandbox: self.sandbox, ..Request::default() };
            let reports = (self.follow)(&request, program.0.clone());
            let reports = reports.inspect_err(|error| tracing::debug!(%error, "no verdict")).ok()?;
            reports.into_iter().flat_map(|report| report.findings).find(|other| is_same(finding, other, is_witness))
        };
        if find(&before, &finding.witness, 1).is_some() {
            return Some(());
        }
        let other = find(&before, &finding.witness, NEARBY)?;
        find(&now, &other.witness, 1).map(drop)
    }
}

/// On its own witness, the line of a fault may have been edited.
fn is_same(finding: &Finding, other: &Finding, is_witness: bool) -> bool {
    let code = |finding: &Finding| -> String {
        Sources::default().get(&finding.location.file).line(finding.location.line).split_whitespace().collect()
    };
    // A run has one fault that ends it, and any number of leaks.
    let is_fatal = finding.kind != Check::MemoryLeak.kind();
    other.kind == finding.kind && (code(other) == code(finding) || is_witness && is_fatal && other.function == finding.function)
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
