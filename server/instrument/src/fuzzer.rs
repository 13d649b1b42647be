//! Native runs that no interpreter follows. They prove nothing, and show which inputs are worth following.

use crate::Input;

/// The program counts each edge of a branch that is a site. `runtime/channel.h` has the same numbers.
pub const COUNTERS: u32 = 1 << 16;
/// The counters before this one stand for the places of faults, and then of values that nothing has set.
pub const FIRST_EDGE: u32 = 1024;
const FIRST_POISON: u32 = 256;
/// A count lies in one of so many ranges.
pub const RANGES: u32 = 8;

/// A counter, and the range of its count at the end of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Feature(pub u32);

impl Feature {
    pub fn counter(self) -> u32 {
        self.0 / RANGES
    }

    pub fn exists(self) -> bool {
        self.counter() < COUNTERS
    }

    /// The run crashed or hung.
    pub fn is_fatal(self) -> bool {
        self.counter() < FIRST_POISON
    }

    pub fn is_edge(self) -> bool {
        self.counter() >= FIRST_EDGE
    }
}

/// The input at this position of a batch is the shortest so far to show the feature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sighting {
    pub input: usize,
    pub feature: Feature,
}

pub trait Executor {
    /// Runs a batch, which must not be empty. `None` if the program cannot be run this way.
    fn run(&mut self, inputs: &[Input]) -> Option<Vec<Sighting>>;

    /// How many runs have shown the feature.
    fn sightings(&self, feature: Feature) -> u32;
}

/// What makes one input shorter than another.
pub fn length(input: &Input) -> usize {
    input.values().map(Vec::len).sum()
}
