//! The one entry that every front door calls.

use std::collections::{BTreeMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use report::Report;

use crate::changes::{Difference, Judge, Revision};
use crate::confirmation::Verdicts;
use crate::functions::Harnesses;
use crate::goal::Pursuit;
use crate::programs::{self, Programs};
use crate::project::Project;
use crate::store::{Store, results};
use crate::suppress::Filter;
use crate::units::{Units, Validation};
use crate::*;

/// By subject, the reports of its entries.
type Outcomes = Vec<Result<Vec<Report>, Error>>;

/// How soon a search hears that it is cancelled.
const POLL: Duration = Duration::from_millis(10);

/// Keeps a debugger and lowered units warm from one analysis to the next.
#[derive(Default)]
pub struct Session {
    searcher: Searcher,
    units: Option<Units>,
    finishes_builds: bool,
    workshop: folders::Workshop,
}

/// The request's settings over its project's.
pub fn settings_of(request: &Request) -> Result<Settings, Error> {
    Ok(Project::locate(request)?.settings)
}

impl Session {
    /// One in which a cancellation waits for the project's build. Else each save in an editor would start it again.
    pub fn for_editor() -> Session {
        Session { finishes_builds: true, ..Session::default() }
    }

    /// Setting `cancel` ends the analysis early, with what it has found and an `interrupted` gap.
    pub fn analyze(
        &mut self,
        request: &Request,
        cancel: Arc<AtomicBool>,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<Report, Error> {
        static NEVER: AtomicBool = AtomicBool::new(false);
        let start = Instant::now();
        threads::check_room()?;
        let mut project = Project::locate(request)?;
        let (checks, ..) =
            (project.settings.checks()?, project.settings.timeout()?, project.settings.query_timeout()?);
        let mut filter = Filter::new(&project, request.known == Known::Hide)?;
        let seeds = seeds::read(&request.seeds, &project.settings.seed_input)?;
        self.searcher.warm_up()?;
        let cache = self.workshop.folder()?;
        project.survey(request, &cache, if self.finishes_builds { &NEVER } else { &cancel }, progress)?;
        let (settings, surveyed) = (&project.settings, start.elapsed());
        let mut job = Job {
            link_flags: project.link_flags.clone(),
            named: project.paths.clone(),
            // A search that must be the same each time starts from nothing.
            store: Store::open(&request.memory, &folders::cache()?, &project.root)
                .filter(|_| !settings.is_steady() && request.tree.is_none() && !request.verify),
            salt: request.shard.map_or(0, |shard| (shard.index as u64 - 1) << 32),
            ..job(request, settings, seeds, cache.clone())?
        };
        progress(Progress::Stage(Stage::Frontend));
        let begun = SystemTime::now();
        let units = self.units.get_or_insert_with(|| Units::new(&cache)).refresh();
        let Programs { subjects, gaps, notes } =
            programs::find(&project, units, &|file| filter.excludes(file), &cancel)
                .map_err(|error| project.with_cause(error))?;
        let (gaps, notes) = ([&project.gaps[..], &gaps].concat(), [&project.notes[..], &notes].concat());
        let mut report = Report { root: project.root.clone(), gaps, notes, ..Report::default() };
        report.notes.extend(self.workshop.note());
        let is_stuck = job.store.as_ref().is_some_and(|store| !store.is_writable());
        report.notes.extend(
            is_stuck.then(|| {
                "the store cannot be written, so the next check starts where this one did".to_owned()
            }),
        );
        let found = start.elapsed();
        let difference = match &request.scope {
            Scope::ChangedSince(revision) => Some(Difference::since(revision, &project.root)?),
            _ => None,
        };
        let chosen = selection::select(subjects, request, (&project, difference.as_ref()), &mut report)?;
        let revision = difference
            .as_ref()
            .filter(|_| !chosen.is_empty() || report.has_gap(report::GapKind::NotCompiled));
        let revision =
            revision.map(|own| Revision::check_out(own, (request, &project), &cache, &cancel)).transpose()?;
        let mut outlines = BTreeMap::new();
        match (&request.scope, &revision, &job.store) {
            (Scope::Reach(target), ..) => {
                let (pursuit, aim) = Pursuit::new(target, &chosen)?;
                (job.pursuit, job.aim) = (Some(pursuit), aim);
            }
            (_, Some(revision), _) => job.aim = changes::since_revision(&chosen, revision, &project, units),
            (.., Some(store)) => (job.aim, outlines) = changes::since_last_time(&chosen, store),
            _ => {}
        }
        let broken = revision.as_ref().map(|own| changes::broken(own, &project, units)).unwrap_or_default();
        let (observes, mut subjects, aimed) =
            (request.products.tests.is_some(), chosen.clone(), start.elapsed());
        let harnesses = Harnesses { units, settings, aim: &job.aim, observes };
        harnesses.add_all(&mut subjects, &project, &mut report.gaps)?;
        for Subject { entries, aimed, .. } in subjects.iter_mut().filter(|_| job.pursuit.is_some()) {
            entries.retain(|name| aimed.contains(name));
        }
        for subject in subjects.extract_if(.., |subject| subject.entries.is_empty()) {
            subject.units[0].validated()?;
            report.files.extend(subject.files().map(Into::into));
        }
        report.lines = lines::reachable(&chosen);
        report.stats.seconds.frontend = start.elapsed().as_secs_f64();
        tracing::debug!(all = ?start.elapsed(), ?surveyed, ?found, ?aimed, "before the search");

        let (outcomes, verdicts) =
            self.search_project(&mut subjects, &job, (&mut filter, &mut report), &cancel, progress)?;
        let (probes, others): (Vec<_>, Vec<_>) =
            subjects.into_iter().zip(outcomes).partition(|(own, _)| own.is_probe());
        let (subjects, outcomes): (Vec<_>, Outcomes) = others.into_iter().unzip();
        // Made-up arguments have limits, such as the length of a list, that no caller need keep.
        let finished = outcomes
            .iter()
            .flatten()
            .flatten()
            .filter(|own| own.complete && (own.functions.is_empty() || own.bounds.is_empty()));
        let finished: Vec<_> = finished.flat_map(|own| own.entries.clone()).collect();
        gather(&mut report, &subjects, outcomes, &project)?;
        if let Some(store) = job.store.as_ref().filter(|_| !report.was_interrupted()) {
            outlines.iter().for_each(|(file, outline)| store.keep_outline(file, outline));
        }
        report.unsearched = lines::unsearched(request, &project, &chosen, &report);
        report.unsearched.extend(broken);
        report.unsearched.retain(|named| !filter.excludes(&named.path));
        report.lines.retain(|file| !filter.excludes(file));
        report.gaps.extend(changes::meanwhile(&report.files, begun, &project));
        if request.products.are_wanted() {
            let programs = subjects.iter().filter(|subject| subject.units[0].harness.is_none());
            let roots = chosen.iter().map(|subject| &subject.units[0]);
            for unit in roots.chain(programs.flat_map(|subject| &subject.units[1..])) {
                searching::add_unreached(&mut report, unit.program());
            }
        }
        if let Some(revision) = &revision {
            let follow = &mut |request: &Request, given| self.analyze_version(request, given, &cancel);
            let mut judge = Judge { revision, settings, sandbox: request.sandbox, follow };
            judge.judge(report.findings.iter_mut().filter(|finding| !filter.hides(finding)));
            judge.add_regressions(probes, &project, &mut report);
        }
        verdicts.apply(&mut report);
        filter.apply(&mut report, checks);
        report.bounds.extend(
            job.aim
                .is_asked
                .then(|| "a line is unreachable if only a failing allocation leads there".to_owned()),
        );
        if request.settles_lines {
            let is_settled = lines::settled(&chosen, &finished, &project, &report);
            report.lines.settle(is_settled);
        }
        if let Some(pursuit) = job.pursuit.take() {
            let is_settled = lines::settled(&chosen, &finished, &project, &report);
            pursuit.conclude(&mut report, is_settled);
        }
        if let Some(difference) = &difference {
            job.aim.changed.retain(|file, _| !filter.excludes(file));
            let is_settled = lines::settled(&chosen, &finished, &project, &report);
            report.changes = Some(changes::verdict(&difference.revision, &job.aim, &report, is_settled));
        }
        report.stats.seconds.total = start.elapsed().as_secs_f64();
        Ok(report)
    }

    /// Puts last the subjects whose results are known, and searches the others.
    fn search_project(
        &mut self,
        subjects: &mut Vec<Subject>,
        job: &Job,
        (filter, report): (&mut Filter, &mut Report),
        cancel: &AtomicBool,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<(Outcomes, Verdicts), Error> {
        let mut known = Vec::new();
        let is_known =
            |subject: &mut Subject| results::recall(subject, job).map(|own| known.push(Ok(own))).is_some();
        let unchanged: Vec<_> = subjects.extract_if(.., is_known).collect();
        if !unchanged.is_empty() {
            let count = report::text::count(unchanged.len() as u64, "program");
            report.notes.push(format!("the complete search of {count} still holds, and was not made again"));
        }
        let (mut shown, reachable) = (HashSet::new(), report.lines.totals().1);
        let (outcomes, verdicts) = confirmation::beside(job, cancel, |confirm| {
            let mut forward = |mut step: Progress| {
                if let Progress::Totals(totals) = &mut step {
                    totals.lines_reachable = reachable.max(totals.lines_run);
                }
                if let Progress::Finding(finding) = &step {
                    if filter.hides(finding) {
                        return;
                    }
                    confirm(finding);
                    if !shown.insert(finding.place()) {
                        return;
                    }
                }
                progress(step);
            };
            thread::scope(|scope| {
                let limit = job.settings.cache_limit_bytes();
                scope.spawn(move || {
                    job.store.iter().for_each(|store| store.trim(limit));
                    cache::trim_now_and_then(&job.cache, limit);
                });
                self.search(subjects, job, cancel, &mut forward)
            })
        });
        subjects.extend(unchanged);
        Ok((outcomes?.into_iter().chain(known).collect(), verdicts))
    }

    /// As [`Self::analyze`] from the point where that knows its programs. Gives a report for each entry.
    pub fn analyze_given(
        &mut self,
        request: &Request,
        given: Given,
        cancel: &AtomicBool,
    ) -> Result<Vec<Report>, Error> {
        self.analyze_for_debugger(request, (given, None), cancel)
    }

    /// The same, with a harness that may have been made for another version of the program.
    fn analyze_version(
        &mut self,
        request: &Request,
        mut given: Given,
        cancel: &AtomicBool,
    ) -> Result<Vec<Report>, Error> {
        if let Some(units) = self.units.as_ref().filter(|_| !given.harness.is_empty()) {
            given.harness =
                harness::refit(&given.harness, units.load(&given.sources[0], Validation::Later)?.program());
        }
        self.analyze_given(request, given, cancel)
    }

    pub(crate) fn analyze_for_debugger(
        &mut self,
        request: &Request,
        (given, debuggable): (Given, Option<crate::job::Debuggable>),
        cancel: &AtomicBool,
    ) -> Result<Vec<Report>, Error> {
        threads::check_room()?;
        self.searcher.warm_up()?;
        let seeds = seeds::read(&request.seeds, &request.settings.seed_input)?;
        let job = Job {
            link_flags: given.link_flags,
            debuggable,
            ..job(request, &request.settings, seeds, self.workshop.folder()?)?
        };
        let units = self.units.get_or_insert_with(|| Units::new(&job.cache)).refresh();
        let harnesses = [&*given.harness].into_iter().chain(std::iter::repeat(""));
        let loaded = given.sources.iter().zip(harnesses).map(|(source, harness)| {
            let unit = units.load(source, Validation::Later)?;
            if harness.is_empty() { Ok(unit) } else { units.load_with(&unit, harness, None) }
        });
        let mut subject = Subject::new(loaded.collect::<Result<_, _>>()?, given.entries);
        subject.fixtures.folder = given.working_folder;
        units.keep_only(&subject.units);
        let (results, verdicts) = confirmation::beside(&job, cancel, |confirm| {
            self.search(std::slice::from_ref(&subject), &job, cancel, &mut |step| {
                if let Progress::Finding(finding) = &step {
                    confirm(finding);
                }
            })
        });
        let mut reports = results?.remove(0)?;
        for report in &mut reports {
            report.files.extend(subject.files().map(Into::into));
            verdicts.apply(report);
        }
        Ok(reports)
    }

    fn search(
        &mut self,
        subjects: &[Subject],
        job: &Job,
        cancel: &AtomicBool,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<Outcomes, Error> {
        thread::scope(|scope| {
            // The job has a flag of its own, since a unit that does not compile stops it too.
            let (_running, ended) = mpsc::channel::<()>();
            scope.spawn(move || {
                while !cancel.load(Ordering::Relaxed) {
                    if ended.recv_timeout(POLL) != Err(mpsc::RecvTimeoutError::Timeout) {
                        return;
                    }
                }
                job.cancel.store(true, Ordering::Relaxed);
            });
            self.searcher.search_all(subjects, job, progress)
        })
    }
}

fn job<'a>(
    request: &Request,
    settings: &'a Settings,
    seeds: Vec<instrument::Input>,
    cache: std::path::PathBuf,
) -> Result<Job<'a>, Error> {
    Ok(Job {
        sandbox: request.sandbox,
        verify: request.verify,
        seeds,
        tree: request.tree.clone(),
        products: request.products.clone(),
        ..Job::new(settings, request.out.clone().map_or_else(folders::witnesses, Ok)?, cache)
    })
}

/// A program that failed is a gap, unless none succeeded or a file that the user named does not compile.
fn gather(
    report: &mut Report,
    subjects: &[Subject],
    outcomes: Outcomes,
    project: &Project,
) -> Result<(), Error> {
    let any_succeeded = outcomes.iter().flatten().flatten().any(|report| !report.entries.is_empty());
    for (subject, outcome) in subjects.iter().zip(outcomes) {
        report.files.extend(subject.files().map(Into::into));
        match outcome {
            Ok(reports) => reports.into_iter().for_each(|part| report.absorb(part)),
            Err(error)
                if !any_succeeded
                    || matches!(error, Error::Frontend(_)) && subject.holds_any(&project.paths) =>
            {
                return Err(error);
            }
            Err(error) => report.gaps.push(project.failure(&subject.units[0].source.path, &error)),
        }
    }
    Ok(())
}
