//! The analyses that wait, and the one that runs. What the user waits for goes first, and makes all else give way.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::time::Duration;

use report::Finding;
use tokio::sync::oneshot;
use tokio::time::Instant;

use crate::checks::Snapshot;
use crate::worker::JobId;

/// A search that has given way gets at least this much when it goes on.
const LEAST_REST: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// A file was opened, or the settings changed.
    Look,
    Save,
    /// An automatic save, or a write by another program.
    Background,
    Command,
    /// The findings of a file that is not open may be gone.
    Doubt,
    SearchLonger,
    /// The target is a folder.
    Workspace,
    Reach(u32),
    Idle,
}

impl Cause {
    pub fn is_prompt(self) -> bool {
        matches!(self, Cause::Look | Cause::Save | Cause::Background | Cause::Command)
    }

    /// Whether it is a long search that the user has asked for, and may cancel.
    pub fn is_errand(self) -> bool {
        matches!(self, Cause::SearchLonger | Cause::Workspace | Cause::Reach(_))
    }
}

#[derive(Clone)]
pub struct Task {
    pub target: PathBuf,
    pub cause: Cause,
    /// What it searched before it gave way.
    pub used: Duration,
}

pub struct Running {
    pub id: JobId,
    pub task: Task,
    pub timeout: Duration,
    /// When its search began.
    pub searching: Option<Instant>,
    pub snapshot: Snapshot,
    /// The number of witnesses that it starts with, until they have been tried.
    pub replaying: Option<u64>,
    /// It writes the tests of one function, and so says nothing of the others.
    pub is_partial: bool,
    pub writes_tests: bool,
    /// What it has found so far.
    pub found: Vec<Finding>,
    /// Dropping it cancels the job.
    pub _alive: oneshot::Sender<()>,
}

#[derive(Default)]
pub struct Queue {
    pub prompt: VecDeque<Task>,
    later: VecDeque<Task>,
    pub running: Option<Running>,
}

impl Task {
    pub fn new(target: PathBuf, cause: Cause) -> Task {
        Task { target, cause, used: Duration::ZERO }
    }

    pub fn rest_of(&self, timeout: Duration) -> Duration {
        timeout.saturating_sub(self.used).max(LEAST_REST.min(timeout))
    }
}

impl Running {
    pub fn searched(&self) -> Duration {
        self.searching.map_or(Duration::ZERO, |since| since.elapsed().min(self.timeout))
    }
}

impl Queue {
    pub fn tasks(&self) -> impl Iterator<Item = &Task> {
        self.running.iter().map(|running| &running.task).chain(&self.prompt).chain(&self.later)
    }

    pub fn has(&self, target: &Path, cause: Cause) -> bool {
        self.tasks().any(|task| task.target == target && task.cause == cause)
    }

    pub fn withdraw(&mut self, is_pointless: impl Fn(&Task) -> bool) {
        self.prompt.retain(|task| !is_pointless(task));
        self.later.retain(|task| !is_pointless(task));
        self.running.take_if(|running| is_pointless(&running.task));
    }

    /// Stops what runs, to go on with it later.
    fn give_way(&mut self) {
        let Some(running) = self.running.take() else { return };
        let task = Task { used: running.task.used + running.searched(), ..running.task };
        match task.cause {
            Cause::Idle => {}
            cause if cause.is_prompt() => self.prompt.push_front(task),
            _ => self.later.push_front(task),
        }
    }

    pub fn restart_errand(&mut self) {
        if self.running.as_ref().is_some_and(|running| running.task.cause.is_errand()) {
            self.give_way();
        }
    }

    /// The tasks are in order, and have one cause.
    pub fn add(&mut self, targets: Vec<PathBuf>, cause: Cause) {
        let running = self.running.as_ref().map(|running| running.task.cause);
        let is_urgent = matches!(cause, Cause::Save | Cause::Command);
        let outranks = |running: Cause| match cause {
            _ if running.is_prompt() => is_urgent,
            _ if cause.is_errand() => running == Cause::Idle,
            _ => cause.is_prompt() || running != Cause::Doubt,
        };
        if !targets.is_empty() && running.is_some_and(outranks) {
            self.give_way();
        }
        let tasks = targets.into_iter().map(|target| Task::new(target, cause));
        match cause {
            Cause::Save | Cause::Command => tasks.rev().for_each(|task| self.prompt.push_front(task)),
            Cause::Look | Cause::Background => self.prompt.extend(tasks),
            Cause::Doubt => tasks.rev().for_each(|task| self.later.push_front(task)),
            _ => self.later.extend(tasks),
        }
    }

    pub fn next(&mut self) -> Option<Task> {
        self.prompt.pop_front().or_else(|| self.later.pop_front())
    }
}
