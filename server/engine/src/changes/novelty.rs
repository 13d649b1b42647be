//! Tells the findings that a change has brought from those that were there, by running each witness on the old code.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use checks::{Bound, Check, GapKind, Precondition};
use harness::Manner;
use report::{Finding, Gap, Location, Report, Sources, witness};

use super::revision::Revision;
use super::texts::{had, is_same};
use crate::job::source_of;
use crate::project::Project;
use crate::{Error, Given, Request, Sandbox, Settings, Source, Subject};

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

    /// Adds those of the probes' findings whose arguments the revision took. Any sum overflows for some, so that is still
    /// the caller's fault, as is an assertion.
    pub fn add_regressions(
        &mut self,
        probes: Vec<(Subject, Result<Vec<Report>, Error>)>,
        project: &Project,
        report: &mut Report,
    ) {
        let kinds = [Check::OutOfBounds, Check::NullDereference, Check::DivisionByZero, Check::InvalidShift]
            .map(Check::kind);
        let (mut found, mut unfinished) = (Vec::<Finding>::new(), BTreeSet::new());
        for (probe, outcome) in probes {
            let failed = |error| report.gaps.push(project.failure(&probe.units[0].source.path, &error));
            for (entry, own) in probe.entries.iter().zip(outcome.map_err(failed).unwrap_or_default()) {
                unfinished.extend(own.has_gap(GapKind::Timeout).then(|| entry.clone()));
                for finding in own.findings.into_iter().filter(|finding| kinds.contains(&&*finding.kind)) {
                    // New code may rely on what holds among the members of a struct.
                    if !found.iter().any(|known| known.place() == finding.place())
                        && (probe.manner == Manner::Probing || self.was_written(&finding, &probe))
                        && self.was_accepted(&finding)
                    {
                        found.push(Finding { new: Some(true), ..finding });
                    }
                }
            }
        }
        report.findings.extend(found);
        let message = |entry| {
            format!(
                "the time was up before `{entry}` was tried with all that it may have taken before the change"
            )
        };
        report.gaps.extend(unfinished.iter().map(|entry| Gap::new(GapKind::Timeout, message(entry), None)));
    }

    /// Whether the revision had the faulting expression, and each call on the way to it, in the same place.
    fn was_written(&self, finding: &Finding, probe: &Subject) -> bool {
        let Location { file, line, column, end_line, end_column } = &finding.location;
        let text = Sources::default().get(file).line(*line).into_owned();
        let [start, end] = [column, end_column].map(|own| (*own as usize).saturating_sub(1));
        let expression = text.get(start..end).filter(|_| line == end_line).unwrap_or(&text);
        let calls = finding.stack.iter().map(|frame| format!("{}(", frame.function));
        let frames = finding.stack.iter().zip([expression.to_owned()].into_iter().chain(calls));
        frames.filter(|(frame, _)| frame.file.as_os_str() != frontend::GENERATED_FILE).all(
            |(frame, words)| {
                let old = self
                    .revision
                    .source(&Source { path: frame.file.clone(), ..probe.units[0].source.clone() });
                old.is_some_and(|old| had(&old.path, frame, &words))
            },
        )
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
        let first = self.run(&before, (&finding.witness, 1), out.path());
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
        if first.iter().flat_map(|own| &own.findings).any(|other| other.kind == finding.kind && place(other))
        {
            return Some(());
        }
        // A block that is allocated elsewhere now is the same leak.
        let is_alike =
            |other: &Finding| finding.kind == Check::MemoryLeak.kind() && other.message == finding.message;
        let lost = first.iter().flat_map(|own| &own.findings).filter(|other| is_alike(other)).count();
        if lost > 0 && follow(&now, &finding.witness, 1).filter(is_alike).count() <= lost {
            return Some(());
        }
        let is_twin = |other: &Finding| other.message == finding.message && frames(other);
        let twin = follow(&before, &finding.witness, NEARBY).find(is_twin)?;
        if first.iter().any(|own| has_kept(own, &twin)) {
            return None;
        }
        follow(&now, &twin.witness, 1).find(is_twin).map(drop)
    }
}

/// Whether the run allocated the block that another loses, and went on to its end.
fn has_kept(run: &Report, leak: &Finding) -> bool {
    let is_leak = |finding: &Finding| finding.kind == Check::MemoryLeak.kind();
    is_leak(leak)
        && run.lines.ran(&leak.location.file, leak.location.line) == Some(true)
        && run.findings.iter().all(is_leak)
        && !run.has_gap(GapKind::Timeout)
}

fn program_of(witness::Metadata { build, entry, .. }: witness::Metadata) -> Version {
    // It is fitted to the structs of each version.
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
