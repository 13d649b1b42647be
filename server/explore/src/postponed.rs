//! Runs that have outlasted their turn. One long path must not keep the short ones and the fuzzer waiting.

use std::collections::VecDeque;
use std::time::Duration;

use instrument::Input;

use crate::tree::{NodeId, TreePolicy};
use crate::walk::Place;

/// A run is taken up again once a turn has grown so many times as long as the one that it had.
const GROWTH: u32 = 4;

pub struct Postponed {
    pub input: Input,
    /// Its tree, if it has one, and where it stopped in that. The side is open, and no pending branch leads there.
    pub place: Option<(NodeId, Place)>,
    pub had: Duration,
}

#[derive(Default)]
pub struct Backlog {
    /// By tree policy.
    runs: [VecDeque<Postponed>; 2],
    pub was_used: bool,
}

impl Backlog {
    pub fn add(&mut self, policy: TreePolicy, run: Postponed) {
        self.runs[policy as usize].push_back(run);
        self.was_used = true;
    }

    /// The oldest, if such a turn is worth its while. With no limit, any is.
    pub fn take(&mut self, policy: TreePolicy, turn: Option<Duration>) -> Option<Postponed> {
        let runs = &mut self.runs[policy as usize];
        let is_due = turn.is_none_or(|turn| runs.front().is_some_and(|run| turn >= GROWTH * run.had));
        is_due.then(|| runs.pop_front())?
    }
}
