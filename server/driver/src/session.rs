//! The one entry that every front door calls.

use std::collections::HashSet;
use std::hash::Hash;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant, SystemTime};
use std::{fs, thread};

use report::{Gap, Part, Report};
use xxhash_rust::xxh3::Xxh3;

use crate::functions::{Drivers, History};
use crate::programs::{self, Programs};
use crate::project::Project;
use crate::suppress::Filter;
use crate::units::Units;
use crate::*;

/// How soon a search hears that it is cancelled.
const POLL: Duration = Duration::from_millis(10);

/// Keeps a debugger and lowered units warm from one analysis to the next.
#[derive(Default)]
pub struct Session {
    searcher: Searcher,
    units: Option<Units>,
    history: History,
}

/// The request's settings over its project's.
pub fn settings_of(request: &Request) -> Result<Settings, Error> {
    Ok(Project::find(request)?.settings)
}

impl Session {
    /// Setting `cancel` ends the analysis early, with what it has found and an `interrupted` gap.
    pub fn analyze(
        &mut self,
        request: &Request,
        cancel: Arc<AtomicBool>,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<Report, Error> {
        let (start, begun) = (Instant::now(), SystemTime::now());
        let project = Project::find(request)?;
        let settings = &project.settings;
        let (checks, timeout, _) = (settings.checks()?, settings.timeout()?, settings.query_timeout()?);
        let mut filter = Filter::new(&project, request.known == Known::Hide)?;
        let job = Job {
            settings,
            sandbox: request.sandbox,
            verify: request.verify,
            seeds: seeds::read(&request.seeds, &settings.seed_input)?,
            out: request.out.clone().map_or_else(folders::witnesses, Ok)?,
            tree: request.tree.clone(),
            link_flags: project.link_flags.clone(),
            products: request.products.clone(),
            cancel: Arc::default(),
        };
        self.searcher.warm_up()?;
        progress(Progress::Stage(Stage::Frontend));
        let cache = folders::cache()?;
        let units = self.units.get_or_insert_with(|| Units::new(&cache));
        let Programs { subjects, gaps, notes } = programs::find(&project, units)?;
        let mut report = Report { root: project.root.clone(), gaps, notes, ..Report::default() };
        let mut subjects = select(subjects, request, &project, &mut report)?;
        let roots: Vec<Arc<Unit>> = subjects.iter().map(|subject| subject.units[0].clone()).collect();
        let (history, observes) = (&mut self.history, request.products.tests.is_some());
        let mut drivers = Drivers { units, settings, history, observes };
        for subject in &mut subjects {
            drivers.add(subject, &mut report.gaps)?;
        }
        for subject in subjects.extract_if(.., |subject| subject.entries.is_empty()) {
            subject.units[0].validated()?;
            report.files.extend(subject.files().map(Into::into));
        }
        report.stats.seconds.frontend = start.elapsed().as_secs_f64();

        let mut shown = HashSet::new();
        let mut forward = |step: Progress| {
            if !matches!(&step, Progress::Finding(finding) if filter.hides(finding) || !shown.insert(finding.place()))
            {
                progress(step);
            }
        };
        let results = thread::scope(|scope| {
            // The job has a flag of its own, since a unit that does not compile stops it too.
            let (_running, ended) = mpsc::channel::<()>();
            let (outer, inner) = (&cancel, &job.cancel);
            scope.spawn(move || {
                while !outer.load(Ordering::Relaxed)
                    && ended.recv_timeout(POLL) == Err(mpsc::RecvTimeoutError::Timeout)
                {}
                inner.store(true, Ordering::Relaxed);
            });
            scope.spawn(|| cache::trim_now_and_then(&cache, settings.cache_limit_bytes()));
            self.search_all(&subjects, &job, Instant::now() + timeout, &mut forward)
        });
        gather(&mut report, &subjects, results, &project)?;
        report.gaps.extend(changed::meanwhile(&report.files, begun, &project));
        if request.products.are_wanted() {
            let programs = subjects.iter().filter(|subject| subject.units[0].harness.is_none());
            for unit in roots.iter().chain(programs.flat_map(|subject| &subject.units[1..])) {
                engine::add_unreached(&mut report, unit.program());
            }
        }
        report.finish();
        filter.apply(&mut report, checks);
        report.stats.seconds.total = start.elapsed().as_secs_f64();
        Ok(report)
    }

    fn search_all(
        &mut self,
        subjects: &[Subject],
        job: &Job,
        deadline: Instant,
        progress: &mut dyn FnMut(Progress),
    ) -> Vec<Outcome> {
        let workers = job.settings.jobs().min(subjects.len());
        // The jobs that there are no programs for help with the searches.
        let jobs = NonZeroUsize::new(job.settings.jobs() / workers.max(1));
        let settings = Settings { jobs, ..job.settings.clone() };
        let (job, next) = (&Job { settings: &settings, ..job.clone() }, AtomicUsize::new(0));
        let work = |searcher: &mut Searcher, tell: &mut dyn FnMut(usize, Progress)| {
            let mut outcomes = Vec::new();
            loop {
                let position = next.fetch_add(1, Ordering::Relaxed);
                let Some(subject) = subjects.get(position) else { return outcomes };
                // Each program gets an equal share of the time that the earlier ones have left.
                let rounds = (subjects.len() - position).div_ceil(workers) as u32;
                // A file's own functions get half of it at least, however many programs use the file.
                let is_only_library =
                    position == 0 && subjects[1..].iter().all(|other| other.entries.len() == 1);
                let rounds =
                    if is_only_library && subject.entries.len() > 1 { rounds.min(2) } else { rounds };
                let deadline = Instant::now() + deadline.saturating_duration_since(Instant::now()) / rounds;
                let is_wanted = !job.cancel.load(Ordering::Relaxed);
                let outcome = is_wanted
                    .then(|| searcher.search(subject, job, deadline, &mut |step| tell(position, step)));
                outcomes.push((position, outcome));
            }
        };
        let mut counts = vec![(0, 0); subjects.len()];
        let mut tell = |position: usize, step: Progress| {
            let Progress::Paths { paths, merged } = step else { return progress(step) };
            counts[position] = (paths, merged);
            let (paths, merged) = counts.iter().fold((0, 0), |all, one| (all.0 + one.0, all.1 + one.1));
            progress(Progress::Paths { paths, merged });
        };
        let mut outcomes = if workers <= 1 {
            work(&mut self.searcher, &mut tell)
        } else {
            thread::scope(|scope| {
                let (sender, steps) = mpsc::channel();
                let spawn = |sender: mpsc::Sender<_>| {
                    threads::spawn(scope, move || {
                        work(&mut Searcher::default(), &mut |position, step| {
                            _ = sender.send((position, step))
                        })
                    })
                };
                let running: Vec<_> = std::iter::repeat_n(sender, workers).map(spawn).collect();
                steps.into_iter().for_each(|(position, step)| tell(position, step));
                running.into_iter().flat_map(threads::join).collect()
            })
        };
        outcomes.sort_by_key(|(position, _)| *position);
        outcomes.into_iter().map(|(_, outcome)| outcome).collect()
    }
}

/// `None` for a program whose turn came after the analysis was cancelled.
type Outcome = Option<Result<Vec<Report>, Error>>;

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
        subjects.retain(|subject| subject.files().any(|file| changed.contains(file)));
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
        (project.show(file), fs::read(file).unwrap_or_default()).hash(&mut hasher);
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
    outcomes: Vec<Outcome>,
    project: &Project,
) -> Result<(), Error> {
    let any_succeeded = outcomes.iter().any(|outcome| matches!(outcome, Some(Ok(_))));
    for (subject, outcome) in subjects.iter().zip(outcomes) {
        report.files.extend(subject.files().map(Into::into));
        let (kind, why) = match outcome {
            Some(Ok(reports)) => {
                reports.into_iter().for_each(|part| report.absorb(part));
                continue;
            }
            Some(Err(error)) if !any_succeeded || matches!(error, Error::Frontend(_)) => return Err(error),
            Some(Err(error)) => ("failed", error.chain()),
            None => ("interrupted", "the analysis was interrupted".to_owned()),
        };
        let message = format!("{} was not checked: {why}", project.show(&subject.units[0].source.path));
        report.gaps.push(Gap { kind: kind.to_owned(), message, location: None });
    }
    Ok(())
}
