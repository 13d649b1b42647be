//! What the interpreter tells whoever steers the search.

use checks::GapKind;
use instrument::Event;
use ir::Point;
use solver::{Model, Term, Terms};

use crate::decision::Decision;
use crate::fault::{Fault, FaultKey};
use crate::read_set::ReadSet;
use crate::view::View;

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
    /// The program gave this event in place of the one that was due. Triage turns it into one of the others.
    Event(Box<Event>),
}

pub type Step<T = ()> = Result<T, Stop>;

impl Stop {
    pub fn at(event: Event) -> Stop {
        Stop::Event(Box::new(event))
    }
}

/// Each call hands over the read set of the code since the last one. Decisions are numbered from zero, and
/// a [`Fact`](crate::Fact) names one by its number.
pub trait Guide {
    fn decide(&mut self, terms: &mut Terms, decision: Decision, read_set: ReadSet) -> Result<(), Stop>;

    fn merge_point(&mut self, kind: MergeKind, view: &mut View, read_set: ReadSet) -> Result<(), Stop>;

    /// Changes to the model that make the branch go the other way. After the first, the interpreter goes on without the
    /// program for as long as it can, and only the model of that run means anything.
    fn steer(&mut self, _: &mut Terms, _: &Decision, _path: &[Term], _: &Model) -> Option<Model> {
        None
    }

    /// Whether the run may start after these decisions. It is told of them, but not of what the code up to there has read.
    fn may_skip(&self, _: &[Decision]) -> bool {
        false
    }

    /// The value that earlier runs split on, if their next decision was a split.
    fn next_split(&self) -> Option<u128>;

    /// Whether the read set of the code that comes next is of use.
    fn wants_read_set(&self) -> bool;

    /// Whether its [facts](crate::Fact) are, which capacities need even where no interpolant is made.
    fn wants_facts(&self) -> bool {
        true
    }

    /// Whether a read should get little more capacity than this run uses. That takes more paths, and makes each cheaper.
    fn is_frugal(&self) -> bool {
        false
    }

    /// Whether to stop the run here, for all that it has made no decision. It is asked every few hundred sites.
    fn is_overdue(&mut self) -> bool {
        false
    }

    /// Whether the run is made only to show this fault.
    fn seeks(&self, _: FaultKey) -> bool {
        false
    }

    /// Whether a long run may use up the search's time. Others get half of what is left, so that a path that
    /// spins leaves time for the rest, and a fault at the end of one leaves time to confirm it.
    fn is_patient(&self) -> bool {
        false
    }
}
