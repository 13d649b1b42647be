//! How to search one entry.

use std::time::Duration;

use instrument::Input;
pub use modes::{Merge, Search as Order};

#[derive(Clone, Debug)]
pub struct Config {
    pub merge: Merge,
    pub order: Order,
    pub seed: u64,
    /// How often a priority search that a protocol guides picks at random instead.
    pub random_share: f64,
    pub max_paths: u64,
    pub max_depth: Option<u32>,
    pub query_timeout: Duration,
    /// How long the confirmation of a fault may go on past the deadline.
    pub grace: Duration,
    /// Inputs to run first.
    pub seeds: Vec<Input>,
    /// Inputs that once faulted. They join no tree, so they leave the search as it would have been.
    pub suspects: Vec<Input>,
    /// Whether a large search also runs changed inputs natively. Its course then depends on the machine's speed.
    pub fuzzes: bool,
    /// Inputs for fuzzing to start from. With any, it starts at once.
    pub seed_corpus: Vec<Input>,
    pub workers: usize,
    pub draws_tree: bool,
}
