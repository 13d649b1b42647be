//! Decides which file is analysed when, and for how long.

use std::path::{Path, PathBuf};
use std::time::Duration;

use engine::{Request, Scope, Stage, Target};
use tokio::sync::oneshot;
use tokio::time::Instant;

use crate::checks::{Check, Snapshot};
use crate::config::{Config, Mode};
use crate::idle;
use crate::progress::Activity;
use crate::queue::{Cause, Running, Task};
use crate::state::State;
use crate::status::{Phase, Status};
use crate::worker::{Job, JobId};

/// A save that interrupts an analysis may be one of a burst, so the next one waits this long.
const BURST_PAUSE: Duration = Duration::from_millis(100);
/// However many files share the timeout, each gets enough to try its witnesses.
const LEAST_SHARE: Duration = Duration::from_millis(500);
/// How often a machine on battery is asked whether it still is.
const POWER_INTERVAL: Duration = Duration::from_secs(30);

pub struct Clock {
    not_before: Instant,
    /// How much of the timeout the files of the last save have used.
    pub spent: Duration,
    serial: u64,
}

impl Clock {
    pub fn new() -> Clock {
        Clock { not_before: Instant::now(), spent: Duration::ZERO, serial: 0 }
    }

    /// Each number is greater than the one before.
    pub fn tick(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }
}

impl State {
    fn refusal(&self, path: &Path, cause: Cause) -> Option<Status> {
        let config = match &self.config {
            Ok(config) => config,
            Err(why) => return Some(Status::failed(&format!("the editor's settings are wrong: {why}"))),
        };
        match (cause, config.mode) {
            (Cause::Command, _) => None,
            (_, Mode::Paused) => Some(Status::new(Phase::Paused, "checking is paused")),
            (Cause::Look, Mode::SaveOnly) => Some(Check::new().status),
            _ if !self.workspace.holds(path) => {
                Some(Status::new(Phase::Unchecked, "not checked: it is outside the workspace"))
            }
            _ if self.is_excluded(path) => Some(Status::new(Phase::Unchecked, "not checked: it is excluded")),
            _ if !path.exists() => Some(Check::new().status),
            _ => None,
        }
    }

    /// If the project's settings are wrong, the analysis will say so.
    fn is_excluded(&self, path: &Path) -> bool {
        self.config.as_ref().is_ok_and(|config| engine::is_excluded(path, &config.analysis).unwrap_or(false))
    }

    /// Queues these files, whose results are out of date, and cancels what that makes pointless.
    pub fn request(&mut self, paths: Vec<PathBuf>, cause: Cause) {
        let was_busy = self.queue.running.as_ref().is_some_and(|running| running.task.cause.is_prompt());
        let (mut open, mut closed) = (Vec::new(), Vec::new());
        for path in paths {
            self.queue.withdraw(|task| task.target == path && !task.cause.is_errand());
            let (refusal, is_excluded) = (self.refusal(&path, cause), self.is_excluded(&path));
            let Some(check) = self.checks.get_mut(&path) else { continue };
            if is_excluded && refusal.is_some() {
                check.findings.clear();
                check.seeds.clear();
            }
            if refusal.is_none() {
                if self.workspace.is_open(&path) { &mut open } else { &mut closed }.push(path.clone());
            }
            check.outdate(refusal.unwrap_or_else(|| Status::new(Phase::Running, "checking")));
        }
        let (Ok(config), false) = (&self.config, open.is_empty() && closed.is_empty()) else { return };
        self.queue.add(closed, Cause::Doubt);
        self.queue.add(open, cause);
        self.clock.spent = Duration::ZERO;
        self.clock.not_before = match cause {
            Cause::Look => self.clock.not_before,
            Cause::Background => Instant::now() + config.debounce,
            Cause::Save if was_busy => Instant::now() + BURST_PAUSE,
            _ => Instant::now(),
        };
    }

    /// Queues a long search that the user has asked for.
    pub fn undertake(&mut self, target: PathBuf, cause: Cause) {
        if !self.queue.has(&target, cause) {
            self.queue.add(vec![target], cause);
        }
    }

    pub fn cancel(&mut self) {
        self.queue.withdraw(|task| task.cause.is_errand());
    }

    /// Starts the next analysis if it is due. Otherwise gives the time when to ask again.
    pub fn advance(&mut self) -> Option<Instant> {
        let config = self.config.clone().ok().filter(|_| self.queue.running.is_none() && !self.is_shut_down);
        let mut again = config.as_ref().map(|_| self.clock.not_before).filter(|&due| Instant::now() < due);
        if let Some(config) = config.filter(|_| again.is_none()) {
            let idle =
                || idle::choose(&self.checks, config.idle_timeout).filter(|_| config.mode != Mode::Paused);
            match self.queue.next().or_else(|| idle().map(|path| Task::new(path.to_owned(), Cause::Idle))) {
                Some(task)
                    if task.cause == Cause::Idle && idle::is_on_battery(idle::POWER_SUPPLIES.as_ref()) =>
                {
                    again = Some(Instant::now() + POWER_INTERVAL)
                }
                Some(task) => self.start(task, config),
                None => {}
            }
        }
        if self.queue.running.as_ref().is_none_or(|running| running.task.cause == Cause::Idle) {
            self.activity.send_if_modified(|activity| activity.take().is_some());
        }
        again
    }

    fn timeout(&self, task: &Task, config: &Config) -> Duration {
        match task.cause {
            Cause::Idle => idle::turn(&self.checks[&task.target], config.idle_timeout),
            Cause::Doubt => config.timeout / 2,
            cause if cause.is_errand() => task.rest_of(config.longer_timeout),
            _ => {
                // The file that was saved comes first, and gets most.
                let share = config.timeout.saturating_sub(self.clock.spent)
                    / if self.queue.prompt.is_empty() { 1 } else { 2 };
                share.max(LEAST_SHARE.min(config.timeout))
            }
        }
    }

    fn start(&mut self, task: Task, config: Config) {
        let (timeout, target) = (self.timeout(&task, &config), &task.target);
        let mut settings = config.analysis.anchored(&engine::project_root(target));
        settings.timeout = Some(timeout.as_secs_f64());
        // Editors ask for trust in a workspace's folders. A file that was opened by itself has had none.
        if !self.workspace.has_in_folder(target) {
            settings.build = Some(engine::System::Off);
        }
        let mut request = Request { paths: vec![target.clone()], settings, ..Request::default() };
        let (mut snapshot, mut replaying, mut is_partial) = (Snapshot::default(), None, false);
        if let Cause::Reach(line) = task.cause {
            request.scope = Scope::Reach(Target { file: target.clone(), line });
        } else if let Some(check) = self.checks.get_mut(target) {
            (request.seeds, request.settles_lines) = (check.seeds.iter().cloned().collect(), true);
            // With several entries, the count of paths does not tell when each has tried the witnesses.
            replaying = Some(request.seeds.len() as u64).filter(|_| check.has_one_entry());
            is_partial = check.functions.shape(&mut request);
            snapshot.text(target);
        }
        let (id, writes_tests) = (JobId(self.clock.tick()), request.products.tests.is_some());
        let (_alive, cancelled) = oneshot::channel();
        _ = self.jobs.send(Job {
            id,
            request,
            time_limit: timeout + config.overrun_limit,
            memory_limit_megabytes: config.memory_limit_megabytes,
            cancelled,
        });
        self.activity.send_replace(Activity::of(&task, Stage::Frontend.label()));
        let (searching, found) = Default::default();
        self.queue.running = Some(Running {
            id,
            task,
            timeout,
            searching,
            snapshot,
            replaying,
            is_partial,
            writes_tests,
            found,
            _alive,
        });
    }

    /// As the editor is to show it.
    pub fn status_of(&self, path: &Path, check: &Check) -> Status {
        let is_longer = self.queue.has(path, Cause::SearchLonger) && self.config.is_ok();
        if is_longer { Status::new(Phase::Running, "searching longer") } else { check.status.clone() }
    }

    /// Whether the file will be searched further with no action from the user.
    pub fn goes_on(&self, check: &Check) -> bool {
        self.config
            .as_ref()
            .is_ok_and(|own| own.mode != Mode::Paused && idle::wants_time(check, own.idle_timeout))
    }
}
