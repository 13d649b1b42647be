//! The one entry that every front door calls.

use std::collections::HashSet;
use std::hash::Hash;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant, SystemTime};
use std::{fs, thread};

use report::{Part, Report};
use xxhash_rust::xxh3::Xxh3;

use crate::functions::{Harnesses, History};
use crate::programs::{self, Programs};
use crate::project::Project;
use crate::suppress::Filter;
use crate::units::{Units, Validation};
use crate::*;

/// How soon a search hears that it is cancelled.
const POLL: Duration = Duration::from_millis(10);

/// Keeps a debugger and lowered units warm from one analysis to the next.
#[derive(Default)]
pub struct Session {
    searcher: Searcher,
    units: Option<Units>,
    history: History,
    finishes_builds: bool,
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
        project.survey(request, if self.finishes_builds { &NEVER } else { &cancel }, progress)?;
        let (settings, cache) = (&project.settings, folders::cache()?);
        let job = Job {
            link_flags: project.link_flags.clone(),
            named: project.paths.clone(),
            ..job(request, settings, seeds)?
        };
        progress(Progress::Stage(Stage::Frontend));
        let begun = SystemTime::now();
        let units = self.units.get_or_insert_with(|| Units::new(&cache));
        let Programs { subjects, gaps, notes } =
            programs::find(&project, units, &|file| filter.excludes(file), &cancel).map_err(|error| project.with_cause(error))?;
        let (gaps, notes) = ([&project.gaps[..], &gaps].concat(), [&project.notes[..], &notes].concat());
        let mut report = Report { root: project.root.clone(), gaps, notes, ..Report::default() };
        let chosen = select(subjects, request, &project, &mut report)?;
        let (history, observes) = (&mut self.history, request.products.tests.is_some());
        let (mut harnesses, mut subjects) =
            (Harnesses { units, settings, history, observes }, chosen.clone());
        harnesses.add_all(&mut subjects, &project, &mut report.gaps)?;
        for subject in subjects.extract_if(.., |subject| subject.entries.is_empty()) {
            subject.units[0].validated()?;
            report.files.extend(subject.files().map(Into::into));
        }
        report.lines = lines::reachable(&chosen);
        report.stats.seconds.frontend = start.elapsed().as_secs_f64();

        let (mut shown, reachable) = (HashSet::new(), report.lines.totals().1);
        let (results, verdicts) = confirmation::beside(&job, &cancel, |confirm| {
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
                scope.spawn(|| cache::trim_now_and_then(&cache, settings.cache_limit_bytes()));
                self.search(&subjects, &job, &cancel, &mut forward)
            })
        });
        gather(&mut report, &subjects, results?, &project)?;
        job.tally.take().into_iter().for_each(|lines| report.lines.absorb(lines));
        report.unsearched = lines::unsearched(request, &project, &chosen, &report);
        report.unsearched.retain(|named| !filter.excludes(&named.path));
        report.lines.retain(|file| !filter.excludes(file));
        report.gaps.extend(changed::meanwhile(&report.files, begun, &project));
        if request.products.are_wanted() {
            let programs = subjects.iter().filter(|subject| subject.units[0].harness.is_none());
            let roots = chosen.iter().map(|subject| &subject.units[0]);
            for unit in roots.chain(programs.flat_map(|subject| &subject.units[1..])) {
                searching::add_unreached(&mut report, unit.program());
            }
        }
        verdicts.apply(&mut report);
        filter.apply(&mut report, checks);
        report.stats.seconds.total = start.elapsed().as_secs_f64();
        Ok(report)
    }

    /// As [`Self::analyze`] from the point where that knows its programs. Gives a report for each entry.
    pub fn analyze_given(
        &mut self,
        request: &Request,
        given: Given,
        cancel: &AtomicBool,
    ) -> Result<Vec<Report>, Error> {
        threads::check_room()?;
        self.searcher.warm_up()?;
        let seeds = seeds::read(&request.seeds, &request.settings.seed_input)?;
        let job = Job { link_flags: given.link_flags, ..job(request, &request.settings, seeds)? };
        let units = self.units.get_or_insert_with(|| Units::new(&job.cache));
        let harnesses = [&*given.harness].into_iter().chain(std::iter::repeat(""));
        let loaded = given.sources.iter().zip(harnesses).map(|(source, harness)| match harness {
            "" => units.load(source, Validation::Later),
            _ => units.load_with(source, harness, None),
        });
        let mut subject = Subject::new(loaded.collect::<Result<_, _>>()?, given.entries);
        subject.fixtures.folder = given.working_folder;
        units.keep_only(&subject.units);
        let (results, verdicts) = confirmation::beside(&job, cancel, |confirm| {
            self.search(&[subject], &job, cancel, &mut |step| {
                if let Progress::Finding(finding) = &step {
                    confirm(finding);
                }
            })
        });
        let mut reports = results?.remove(0)?;
        reports.iter_mut().for_each(|report| verdicts.apply(report));
        Ok(reports)
    }

    fn search(
        &mut self,
        subjects: &[Subject],
        job: &Job,
        cancel: &AtomicBool,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<Vec<Result<Vec<Report>, Error>>, Error> {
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
) -> Result<Job<'a>, Error> {
    Ok(Job {
        sandbox: request.sandbox,
        verify: request.verify,
        seeds,
        tree: request.tree.clone(),
        products: request.products.clone(),
        ..Job::new(settings, request.out.clone().map_or_else(folders::witnesses, Ok)?, folders::cache()?)
    })
}

/// Keeps the programs that the request's scope and shard ask for.
fn select(
    mut subjects: Vec<Subject>,
    request: &Request,
    project: &Project,
    report: &mut Report,
) -> Result<Vec<Subject>, Error> {
    if request.tree.is_some() && subjects.len() > 1 {
        return Err(Error::Request(format!("--tree draws one program, but there are {}", subjects.len())));
    }
    if let Scope::ChangedSince(revision) = &request.scope {
        let (changed, before) = (changed::since(revision, &project.root)?, subjects.len());
        // A submodule changes as a whole.
        let has_changed = |file: &Path| file.ancestors().any(|path| changed.contains(path));
        let is_rebuilt = changed.iter().any(|file| project.steers_build(file));
        subjects.retain(|subject| is_rebuilt || subject.files().any(has_changed));
        if subjects.len() < before {
            let left_out = report::text::count((before - subjects.len()) as u64, "program");
            report.notes.push(format!("left out {left_out} with no change since {revision}"));
        }
    }
    let Some(shard) = request.shard else { return Ok(subjects) };
    // Shards run on different machines, so nothing here may depend on where the project lies.
    let mut hasher = Xxh3::new();
    let settings = Settings { jobs: None, ..project.settings.clone() };
    format!("{settings:?}").replace(&*project.root.to_string_lossy(), "").hash(&mut hasher);
    for file in subjects.iter().flat_map(Subject::files) {
        // A generated file may hold the paths of its build.
        let text = if project.is_generated(file) { Vec::new() } else { fs::read(file).unwrap_or_default() };
        (project.show(file), text).hash(&mut hasher);
    }
    report.part = Some(Part { shard, job: format!("{:016x}", hasher.digest()) });
    Ok(subjects
        .into_iter()
        .enumerate()
        .filter(|(position, _)| shard.holds(*position))
        .map(|(_, subject)| subject)
        .collect())
}

/// A program that failed is a gap, unless none succeeded or a file that the user named does not compile.
fn gather(
    report: &mut Report,
    subjects: &[Subject],
    outcomes: Vec<Result<Vec<Report>, Error>>,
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
