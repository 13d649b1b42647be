//! The search: one execution tree, the orders in which it is explored, and the interpolants that cut it.

mod confirm;
mod database;
mod drawing;
mod explorer;
mod frontier;
mod fuzzing;
mod growth;
mod interpolants;
mod merging;
mod minimised;
mod pending;
mod revisit;
mod running;
mod search;
mod searchers;
mod shares;
mod summary;
mod tree;
mod walk;

use std::collections::BTreeSet;
use std::time::Duration;

pub use confirm::Bystander;
pub use database::RowsSearched;
pub use explorer::Shared;
use instrument::fuzzer::Fuzzer;
use instrument::{Input, Process, Source, StackFrame};
use ir::Point;
pub use search::{main_worker, secondary_worker};
use symbolic::{Fault, Gap};

#[derive(Clone, Debug)]
pub struct Config {
    pub merge: Merge,
    pub order: Order,
    pub seed: u64,
    /// How often a priority search that a protocol guides picks at random instead.
    pub random_share: f64,
    pub max_paths: u64,
    pub max_depth: u32,
    pub query_timeout: Duration,
    /// How long the confirmation of a fault may go on past the deadline.
    pub grace: Duration,
    /// Inputs to run first.
    pub seeds: Vec<Input>,
    /// Whether a large search also runs changed inputs natively. Its course then depends on the machine's speed.
    pub fuzzes: bool,
    /// Inputs for fuzzing to start from. With any, it starts at once.
    pub seed_corpus: Vec<Input>,
    pub workers: usize,
    pub draws_tree: bool,
}

/// Which earlier decisions an interpolant holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Merge {
    /// Those that rule out a branch or a fault.
    Error,
    /// Those that rule out a branch.
    Branch,
    /// All that bear on what the subtree reads.
    Context,
    Off,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Auto,
    DepthFirst,
    BreadthFirst,
    Random,
    Priority,
    Generational,
}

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

    fn fuzzer(&mut self) -> &mut dyn Fuzzer;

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

pub struct Searched {
    pub stats: Stats,
    /// The search is complete if there are none.
    pub gaps: BTreeSet<Gap>,
    /// Inputs that cover all that it reached, and some more.
    pub inputs: Vec<Input>,
    /// The tree as Graphviz, if it was asked for.
    pub drawing: Option<String>,
}
