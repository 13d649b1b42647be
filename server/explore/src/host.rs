//! What a search needs of whoever runs it, and what it tells them.

use std::time::Duration;

use instrument::fuzzer::Executor;
use instrument::{Input, Process, Source, StackFrame};
use ir::Point;
use symbolic::Fault;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    Entry,
    /// From the first input of the last run that started at the entry.
    Fork,
    /// From the entry under the debugger, which stops it at this event.
    Debugged(u64),
}

/// Runs the program for one worker.
pub trait Runner {
    type Error: From<rows::Error>;

    fn launch(&mut self, start: Start, input: &Input) -> Result<Box<dyn Process + '_>, Self::Error>;

    fn executor(&mut self) -> &mut dyn Executor;

    /// The database whose rows the program is given. A search on one has one worker.
    fn database(&mut self) -> Option<&mut rows::Database>;
}

/// Hears what a search finds.
pub trait Host: Runner {
    fn found(&mut self, proof: Proof) -> Result<(), Self::Error>;

    /// Called after each step. The host may end the search here, as if its time were up.
    fn progress(&mut self, stats: &Stats) -> std::ops::ControlFlow<()>;
}

/// A fault that a fresh run under the debugger has shown again.
pub struct Proof {
    pub fault: Fault,
    pub input: Input,
    /// How often the run came to the place of the fault.
    pub visits: u64,
    /// The debugger's stack, if it stopped there.
    pub stack: Option<Vec<StackFrame>>,
    /// The calls that read the input.
    pub reads: Vec<(Point, Source)>,
    pub queries: Vec<instrument::database::Asked>,
    /// The branches that bear on the fault, each with whether its condition held.
    pub branches: Vec<(Point, bool)>,
}

#[derive(Clone, Debug, Default)]
pub struct Stats {
    pub paths: u64,
    pub merged: u64,
    pub native_runs: u64,
    pub queries: u64,
    pub z3_queries: u64,
    pub mismatches: u64,
    pub divergences: u64,
    pub solving: Duration,
    pub confirming: Duration,
}

impl Stats {
    pub fn add(&mut self, other: &Stats) {
        self.paths += other.paths;
        self.merged += other.merged;
        self.native_runs += other.native_runs;
        self.queries += other.queries;
        self.z3_queries += other.z3_queries;
        self.mismatches += other.mismatches;
        self.divergences += other.divergences;
        self.solving += other.solving;
        self.confirming += other.confirming;
    }
}
