//! The search: one execution tree, the orders in which it is explored, and the guards that cut it.

mod confirm;
mod database;
mod drawing;
mod frontier;
mod growth;
mod guards;
mod merging;
mod nearest;
mod revisit;
mod search;
mod summary;
mod tree;
mod walk;

use std::collections::BTreeSet;
use std::time::Duration;

pub use confirm::Bystander;
pub use database::RowsSearched;
use ir::{Input, Point, Process, Source, StackFrame};
pub use search::search;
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
    pub draws_tree: bool,
}

/// Which earlier decisions a guard holds.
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

/// Runs the program for the search, and hears what it finds.
pub trait Host {
    type Error: From<rows::Error>;

    fn launch(&mut self, start: Start, input: &Input) -> Result<Box<dyn Process + '_>, Self::Error>;

    fn found(&mut self, proof: Proof) -> Result<(), Self::Error>;

    fn progress(&mut self, stats: &Stats);

    /// The database whose rows the program is given.
    fn database(&mut self) -> Option<&mut rows::Database>;
}

/// A fault that a fresh run under the debugger has shown again.
pub struct Proof {
    pub fault: Fault,
    pub input: Input,
    /// The debugger's stack, if it stopped there.
    pub stack: Option<Vec<StackFrame>>,
    /// The calls that read the input.
    pub reads: Vec<(Point, Source)>,
    pub queries: Vec<ir::database::Asked>,
    /// The branches that bear on the fault, each with whether its condition held.
    pub branches: Vec<(Point, bool)>,
}

#[derive(Clone, Debug, Default)]
pub struct Stats {
    pub paths: u64,
    pub merged: u64,
    /// Directions of branches that some run has taken.
    pub covered: u64,
    pub queries: u64,
    pub z3_queries: u64,
    pub mismatches: u64,
    pub divergences: u64,
    pub solving: Duration,
    pub confirming: Duration,
}

#[derive(Default)]
pub struct Searched {
    pub stats: Stats,
    /// The search is complete if there are none.
    pub gaps: BTreeSet<Gap>,
    pub rows: RowsSearched,
    /// The tree as Graphviz, if it was asked for.
    pub drawing: Option<String>,
}
