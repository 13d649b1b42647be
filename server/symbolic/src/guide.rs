//! What the interpreter tells whoever steers the search.

use checks::GapKind;
use ir::Point;
use solver::{Term, Terms};

use crate::{Fault, FaultKey, ReadSet, View};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DecisionKind {
    /// A branch of the program, or one target of a switch.
    Branch(u32),
    /// The condition is that this fault happens.
    Check(FaultKey),
    /// A case that the interpreter or a model tells apart, such as the end of a file.
    Case,
    /// The condition is that a term has this value. Its other side holds the term's other values.
    Split(u128),
    /// The condition is that a read gets at most so many bytes.
    Capacity(u64),
    /// Inputs that fail the condition are outside the search.
    Assumption,
}

impl DecisionKind {
    /// The same for every split of a site, whatever its value.
    pub fn family(self) -> DecisionKind {
        if let DecisionKind::Split(_) = self { DecisionKind::Split(0) } else { self }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Decision {
    pub point: Point,
    /// The call of its function.
    pub caller: Option<Point>,
    pub kind: DecisionKind,
    pub condition: Term,
    pub holds: bool,
    /// How far a protocol violation lies beyond the side not taken.
    pub distance: Option<u16>,
    /// The program keeps reading, though the input has long been used up. Such a run may never end.
    pub is_starved: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MergeKind {
    Branch,
    /// A loop head, where input was read since its last visit.
    InputLoop,
    Loop,
}

/// Something that was not examined in full.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Gap {
    pub kind: GapKind,
    pub message: String,
    pub point: Option<Point>,
}

/// Why the interpreter stopped following a run.
#[derive(Debug)]
pub enum Stop {
    Exit,
    Fault(Box<Fault>),
    /// The input breaks an assumption.
    Excluded,
    /// The guide needs no more of this run.
    Guided,
    /// The search is out of time, or was cancelled.
    Interrupted,
    Cut(Box<Gap>),
}

/// Each call hands over the read set of the code since the last one. Decisions are numbered from zero, and
/// a [`Fact`](crate::Fact) names one by its number.
pub trait Guide {
    fn decide(&mut self, terms: &mut Terms, decision: Decision, read_set: ReadSet) -> Result<(), Stop>;

    fn merge_point(&mut self, kind: MergeKind, view: &mut View, read_set: ReadSet) -> Result<(), Stop>;

    /// The value that earlier runs split on, if their next decision was a split.
    fn next_split(&self) -> Option<u128>;

    /// Whether the read set of the code that comes next is of use.
    fn wants_read_set(&self) -> bool;

    /// Whether a read should get little more capacity than this run uses. That takes more paths, and makes each cheaper.
    fn is_frugal(&self) -> bool {
        false
    }

    /// Whether a long run may use up the search's time. Others get half of what is left, so that a path that
    /// spins leaves time for the rest, and a fault at the end of one leaves time to confirm it.
    fn is_patient(&self) -> bool {
        false
    }
}
