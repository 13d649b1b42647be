//! Searches programs side by side, each worker taking the time slice that the schedule gives it.

use std::sync::atomic::Ordering;
use std::sync::{Condvar, Mutex, PoisonError, mpsc};
use std::time::{Duration, Instant};

use checks::GapKind;
use report::witness::{Build, BuildSource};
use report::{Entry, Gap, Report};
use solver::lock;

use crate::job::Job;
use crate::location::location;
use crate::project::Role;
use crate::schedule::{Next, Schedule, Task, TimeSlice};
use crate::searching::{Campaign, Debuggers, Options};
use crate::store::results;
use crate::{Error, Progress, Source, Stage, Subject, Totals, catch_panic, threads};

/// Building takes none of the search's time. But a worker starts on no further program once it has spent this long on
/// that, or the timeout if that is longer.
const BUILDING: Duration = Duration::from_secs(10);
/// Beside a named file's own program, the others that use it are built in the search's time, and in this share of it.
const USERS_SHARE: f64 = 1.0 / 3.0;
/// So many programs stay built between their time slices.
const MOST_PREPARED: usize = 8;
/// A worker with nothing to do looks at the clock this often.
const PATIENCE: Duration = Duration::from_millis(20);

/// Has a debugger that stays warm from one search to the next.
#[derive(Default)]
pub struct Searcher {
    debuggers: Option<Debuggers>,
}

/// What the workers share.
struct Board<'a> {
    subjects: &'a [Subject],
    job: &'a Job<'a>,
    timeout: Duration,
    schedule: Mutex<Schedule>,
    changed: Condvar,
    /// The schedule gives each to one worker at a time.
    campaigns: Vec<Mutex<Result<Campaign<'a>, Error>>>,
}

impl Searcher {
    /// Starts the debugger in the background, unless it runs.
    pub fn warm_up(&mut self) -> Result<(), Error> {
        self.debuggers = Some(self.debuggers.take().map_or_else(Debuggers::start, Ok)?);
        Ok(())
    }

    /// The reports of each subject.
    pub(crate) fn search_all(
        &mut self,
        subjects: &[Subject],
        job: &Job,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<Vec<Result<Vec<Report>, Error>>, Error> {
        let (settings, workers) = (job.settings, job.settings.jobs().min(subjects.len()));
        let (timeout, is_steady) = (settings.timeout()?, settings.is_steady() || job.tree.is_some());
        let board = Board {
            subjects,
            job,
            timeout,
            schedule: Mutex::new(Schedule::new(tasks(subjects, job), workers, timeout, is_steady)),
            changed: Condvar::new(),
            campaigns: subjects
                .iter()
                .map(|subject| Mutex::new(Ok(Campaign::new(options(subject, job)))))
                .collect(),
        };
        let mut counts = vec![Totals::default(); subjects.len()];
        let mut tell = |position: usize, step: Progress| {
            let Progress::Totals(own) = step else { return progress(step) };
            counts[position] = own;
            let start =
                Totals { lines_run: job.tally.count(), seconds_left: own.seconds_left, ..Totals::default() };
            progress(Progress::Totals(
                counts.iter().fold(start, |all, one| all.with_runs(one.paths, one.merged, one.native_runs)),
            ));
        };
        if workers <= 1 {
            board.work(self, &mut tell);
        } else {
            std::thread::scope(|scope| {
                let ((sender, steps), board) = (mpsc::channel(), &board);
                let spawn = |sender: mpsc::Sender<_>| {
                    threads::spawn(scope, move || {
                        board.work(&mut Searcher::default(), &mut |position, step| {
                            _ = sender.send((position, step))
                        });
                    })
                };
                let running: Vec<_> = std::iter::repeat_n(sender, workers).map(spawn).collect();
                steps.into_iter().for_each(|(position, step)| tell(position, step));
                running.into_iter().for_each(threads::join);
            });
        }
        let finish = |(campaign, subject): (Mutex<Result<Campaign, Error>>, &Subject)| {
            subject.validated()?;
            let campaign = campaign.into_inner().unwrap_or_else(PoisonError::into_inner)?;
            campaign
                .finish(|entry| unplayed(subject, entry, job))
                .inspect(|reports| results::keep(subject, job, reports))
        };
        Ok(board.campaigns.into_iter().zip(subjects).map(finish).collect())
    }
}

impl Board<'_> {
    /// Takes time slices until the time is up or nothing is left.
    fn work(&self, searcher: &mut Searcher, tell: &mut dyn FnMut(usize, Progress)) {
        let (begun, mut unsearching, mut for_users) = (Instant::now(), Duration::ZERO, Duration::ZERO);
        let is_named = |subject: &Subject| self.job.named.contains(&subject.units[0].source.path);
        let has_named = self.subjects.iter().any(is_named);
        let is_user = |program: usize| has_named && !is_named(&self.subjects[program]);
        let mut schedule = lock(&self.schedule);
        while !self.job.cancel.load(Ordering::Relaxed) {
            let searched = begun.elapsed().saturating_sub(unsearching);
            let left = self.timeout.saturating_sub(searched);
            let builds_all = schedule.is_steady || self.job.products.are_wanted();
            let may_build = |program| match is_user(program) {
                true => for_users < self.timeout.mul_f64(USERS_SHARE),
                false => unsearching < self.timeout.max(BUILDING),
            };
            let time_slice = match schedule
                .next(left, |program| builds_all || may_build(program) || self.is_prepared(program))
            {
                Next::TimeSlice(time_slice) => time_slice,
                Next::Wait => {
                    schedule = self
                        .changed
                        .wait_timeout(schedule, PATIENCE)
                        .unwrap_or_else(PoisonError::into_inner)
                        .0;
                    continue;
                }
                Next::Over => return,
            };
            // The jobs that there are no programs for help with the searches.
            let jobs = self.job.settings.jobs();
            let helpers = jobs / schedule.open_programs().len().clamp(1, jobs);
            drop(schedule);
            let start = Instant::now();
            let mut searching = start;
            let played = self.play(searcher, (&time_slice, helpers), &mut |program, mut step| {
                match &mut step {
                    Progress::Stage(_) => searching = Instant::now(),
                    Progress::Totals(totals) => {
                        totals.seconds_left = left.saturating_sub(searching.elapsed()).as_secs_f64()
                    }
                    _ => {}
                }
                tell(program, step);
            });
            schedule = lock(&self.schedule);
            match played {
                Some(ref played) => {
                    let entry = &self.subjects[time_slice.program].entries[time_slice.entry];
                    tracing::debug!(entry, allowed = ?time_slice.most, took = ?played.took, ending = ?played.ending, "slice");
                    schedule.end(&time_slice, played.took, played.ending);
                }
                None => schedule.give_up(time_slice.program),
            }
            let spent =
                if is_user(time_slice.program) && !builds_all { &mut for_users } else { &mut unsearching };
            *spent += start.elapsed().saturating_sub(played.map_or(Duration::ZERO, |played| played.took));
            self.shed(&schedule);
            self.changed.notify_all();
        }
    }

    /// `None` if the program has failed.
    fn play(
        &self,
        searcher: &mut Searcher,
        time_slice: (&TimeSlice, usize),
        tell: &mut dyn FnMut(usize, Progress),
    ) -> Option<crate::searching::Played> {
        let program = time_slice.0.program;
        let (subject, mut campaign) = (&self.subjects[program], lock(&self.campaigns[program]));
        let own = campaign.as_mut().ok()?;
        let played = catch_panic(|| {
            // Debuggers that fail are dropped, and the next time slice starts a new one.
            let mut debuggers = searcher.debuggers.take().map_or_else(Debuggers::start, Ok)?;
            let played = own.play(time_slice, &mut debuggers, &mut |step| {
                // The compiler has checked the source beside the stages so far.
                if matches!(step, Progress::Stage(stage) if stage != Stage::Search)
                    || subject.validated().is_ok()
                {
                    tell(program, step);
                } else if subject.holds_any(&self.job.named) {
                    self.job.cancel.store(true, Ordering::Relaxed);
                }
            })?;
            searcher.debuggers = Some(debuggers);
            Ok(played)
        });
        played.map_err(|error| *campaign = Err(error)).ok()
    }

    /// One that another worker holds counts as prepared.
    fn is_prepared(&self, program: usize) -> bool {
        self.campaigns[program]
            .try_lock()
            .map_or(true, |campaign| campaign.as_ref().is_ok_and(Campaign::is_prepared))
    }

    /// Frees the programs that are done, and those with the least left to do.
    fn shed(&self, schedule: &Schedule) {
        let weights = schedule.open_programs();
        let mut prepared: Vec<usize> =
            (0..self.subjects.len()).filter(|&program| self.is_prepared(program)).collect();
        prepared.sort_by(|a, b| weights.get(b).unwrap_or(&0.0).total_cmp(weights.get(a).unwrap_or(&0.0)));
        for (place, program) in prepared.into_iter().enumerate() {
            if let Ok(Ok(campaign)) = self.campaigns[program].try_lock().as_deref_mut()
                && (place >= MOST_PREPARED || !weights.contains_key(&program))
            {
                campaign.shed();
            }
        }
    }
}

/// First come the entries that reach the lines aimed at. Among those and among the others, first come what the user named, whose
/// program alone need be built for that, then the fuzz targets, then the rest of the product, and examples and tests last.
fn tasks(subjects: &[Subject], job: &Job) -> Vec<Task> {
    const PROGRAM: f64 = 32.0;
    const AIMED: f64 = 16.0;
    let is_named = |subject: &Subject| job.named.contains(&subject.units[0].source.path);
    let is_fuzzed = |subject: &&Subject| subject.entries.iter().any(|name| name == harness::FUZZ_TARGET);
    // Beside a file that the user has named, all fuzz targets together count as one.
    let rivals = subjects.iter().filter(is_fuzzed).filter(|_| subjects.iter().any(is_named)).count().max(1);
    let mut tasks = Vec::new();
    for (program, subject) in subjects.iter().enumerate() {
        let harness = &subject.units[0].harness;
        for (entry, name) in subject.entries.iter().enumerate() {
            let own = harness
                .as_ref()
                .filter(|_| name != "main")
                .map_or(PROGRAM, |harness| harness.weight(name).into());
            let (rank, weight) = match subject.role {
                _ if subject.is_probe() => (2, own),
                _ if name == "main" && subject.is_self_test => (5, own / PROGRAM),
                _ if is_named(subject) && job.aim.functions.contains(name) => (0, own * 4.0),
                _ if is_named(subject) => (1, own),
                _ if name == harness::FUZZ_TARGET => (2, own / rivals as f64),
                Role::Product => (3, own),
                Role::Extra => (4, own / 8.0),
                Role::Test => (5, own / PROGRAM),
            };
            let (rank, weight) = match subject.aimed.contains(name) {
                true => (rank, weight * AIMED),
                false => (rank + 6, if job.aim.is_asked { weight / AIMED } else { weight }),
            };
            // A lone search of a program, a fuzz target or in a chosen order has no use for a start in another.
            let is_alone = subjects.len() == 1
                && (harness.is_none()
                    || subject.entries == [harness::FUZZ_TARGET]
                    || subject.entries.len() == 1
                        && job.settings.search.unwrap_or_default() != crate::Search::Auto);
            let is_urgent = is_named(subject) && !subject.is_probe() && subject.aimed.contains(name);
            tasks.push(Task { program, entry, rank, weight, has_opening: !is_alone, is_urgent });
        }
    }
    tasks
}

fn unplayed(subject: &Subject, entry: &Entry, job: &Job) -> Gap {
    let (kind, why) = match job.cancel.load(Ordering::Relaxed) {
        true => (GapKind::Interrupted, "the analysis was interrupted"),
        false => (GapKind::Timeout, "the time was up before its turn"),
    };
    let program = subject.units[0].program();
    let location = crate::programs::entries::defined(program, &entry.function)
        .map(|(_, function)| location(program, function.span));
    Gap::new(kind, format!("`{}` was not searched: {why}", entry.function), location)
}

fn options<'a>(subject: &'a Subject, job: &'a Job<'a>) -> Options<'a> {
    let (settings, root) = (job.settings, &subject.units[0]);
    let sources = subject.units.iter().map(|unit| {
        let Source { path, spelling, directory, compiler, flags, own_folders } = unit.source.clone();
        let spelling = Some(spelling).filter(|spelling| *spelling != path);
        BuildSource { path, spelling, directory, compiler, flags, own_folders }
    });
    let entry = |name: &String| Entry { function: name.clone(), file: root.source.path.clone() };
    let build = Build {
        sources: sources.collect(),
        checks: settings.checks.clone(),
        protocols: settings.protocol.iter().map(|rule| serde_json::json!(rule)).collect(),
        real_files: [&settings.real_files[..], &subject.fixtures.paths].concat(),
        working_folder: subject.fixtures.folder.clone(),
        learned: subject.builds.clone(),
        ..Build::default()
    };
    Options {
        job,
        subject,
        harness: root.harness.clone(),
        build,
        entries: subject.entries.iter().map(entry).collect(),
        ran: Mutex::default(),
    }
}
