//! Native runs that no interpreter follows. They prove nothing, and show which inputs are worth following.
//!
//! `runtime/channel.h` has the same numbers.

use std::ops::Range;

use crate::{Input, Source};

/// A run counts each edge that it takes. The counters before the edges are shared by places, by a hash.
pub const COUNTERS: u32 = 1 << 18;
pub const CRASHES: Range<u32> = 0..256;
pub const HANGS: Range<u32> = 256..384;
/// An overflow, a shift or an index that is wrong, after which the run goes on.
pub const SLIPS: Range<u32> = 384..1024;
/// A load of the poison byte.
pub const POISON: Range<u32> = 1024..2560;
/// A heap block that is left at the end.
pub const LEAKS: Range<u32> = 2560..3072;
/// The size of a copy, or how near a store came to the end of its array.
pub const SIZES: Range<u32> = 3072..4096;
pub const FIRST_EDGE: u32 = SIZES.end;
/// A count lies in one of so many ranges. The last stands for any count in a run that crashed or hung.
pub const RANGES: u32 = 8;
pub const MOST_TRIALS: usize = 4096;
/// A run that goes round its loops more often than this is taken to hang.
pub const MOST_FUEL: u32 = 1 << 22;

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
        self.0 % RANGES == RANGES - 1
    }

    /// The run may have a fault.
    pub fn is_suspect(self) -> bool {
        self.is_fatal() || self.counter() < SIZES.start
    }

    pub fn is_edge(self) -> bool {
        self.counter() >= FIRST_EDGE
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Plain,
    /// Comparisons are logged.
    Logging,
    /// Each checksum is taken to be right.
    Forging,
    /// Every feature is reported, new or not.
    Profiling,
    /// Each checksum is taken to be right, and the other comparisons are logged.
    Probing,
    /// The same, but only for the branch with this first counter.
    Watching(u32),
}

/// One run.
#[derive(Clone, Copy)]
pub struct Trial<'a> {
    pub input: &'a Input,
    /// What one source holds instead.
    pub change: Option<(&'a Source, &'a [u8])>,
    /// How often it may go round a loop.
    pub fuel: u32,
    pub mode: Mode,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    /// Of the processor's clock.
    pub ticks: u32,
    pub fuel: u32,
    /// The length of the input, and a little for the fuel and the heap. It is [`STARVED`] if the fuel ran out.
    pub size: u32,
    /// How many counters it has counted, if it came to the branch that it [watched](Mode::Watching).
    pub breadth: u32,
}

pub const STARVED: u32 = u16::MAX as u32;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Compared {
    /// At the branch or the switch whose first edge has this counter.
    Numbers { counter: u32, operands: [u64; 2] },
    /// The starts of two strings or blocks that differ.
    Bytes([Vec<u8>; 2]),
}

/// What a batch has shown. Each list is in the order of the trials, and names them by their positions.
#[derive(Debug, Default)]
pub struct Results {
    pub costs: Vec<Cost>,
    /// No run as [small](Cost::size) has shown the feature to this executor.
    pub sightings: Vec<(usize, Feature)>,
    /// These came to something new with a forged checksum, or ran out of fuel where they may hang.
    pub unproven: Vec<usize>,
    pub comparisons: Vec<(usize, Compared)>,
}

pub trait Executor {
    /// Runs a batch of 1 to [`MOST_TRIALS`] trials. `checksums` holds the counters of the comparisons that test one.
    /// `None` if the program cannot be run this way.
    fn run(&mut self, trials: &mut dyn Iterator<Item = Trial>, checksums: &[u32]) -> Option<Results>;

    /// The ticks of all the runs that have shown the feature.
    fn spent(&self, feature: Feature) -> f32;
}

impl<'a> Trial<'a> {
    pub fn of(input: &'a Input, mode: Mode) -> Trial<'a> {
        Trial { input, change: None, fuel: MOST_FUEL, mode }
    }

    pub fn sources(self) -> impl Iterator<Item = (&'a Source, &'a [u8])> {
        let kept =
            self.input.iter().filter(move |(source, _)| self.change.is_none_or(|own| own.0 != *source));
        kept.map(|(source, bytes)| (source, &bytes[..])).chain(self.change)
    }

    pub fn to_input(self) -> Input {
        self.sources().map(|(source, bytes)| (source.clone(), bytes.to_vec())).collect()
    }
}

/// What makes one input shorter than another.
pub fn length(input: &Input) -> usize {
    input.values().map(Vec::len).sum()
}
