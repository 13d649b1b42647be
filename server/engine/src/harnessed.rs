//! The harness that has been added to a unit.

use std::collections::{BTreeSet, HashMap};

use harness::Plan;

/// The harnesses that have been added to a unit.
#[derive(Default)]
pub struct Harnessed {
    pub plans: Vec<Plan>,
    /// The harnesses report results, for tests.
    pub observes: bool,
    /// The functions that are reached from an entry that could not be called.
    pub unexplored: BTreeSet<String>,
    pub weights: HashMap<String, u32>,
    /// The fuzz target's.
    pub corpus: Vec<instrument::Input>,
}

impl Harnessed {
    pub fn plan(&self, function: &str) -> Option<&Plan> {
        self.plans.iter().find(|plan| plan.function() == function)
    }

    /// The entry's share of the time, relative to the others.
    pub fn weight(&self, function: &str) -> u32 {
        self.weights.get(function).copied().unwrap_or(1)
    }
}
