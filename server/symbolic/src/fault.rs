//! A fault as one run has met it.

use checks::Check;
use ir::{Point, Span};
use solver::Term;

/// There is one finding for each of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FaultKey {
    pub check: Check,
    /// In the user's code.
    pub point: Point,
}

/// A branch, with the place that it went to.
pub type Way = (Point, Point);

#[derive(Clone, Debug)]
pub struct Fault {
    pub key: FaultKey,
    pub cwe: u32,
    pub message: String,
    /// Where the object was declared or allocated, and where it was freed, each with words for that place.
    pub object: Option<(Span, String)>,
    pub release: Option<(Span, String)>,
    /// The earlier calls on the object whose protocol it breaks.
    pub calls: Vec<(Span, String)>,
    /// The reads of devices that were last, each with all that it gave.
    pub samples: Vec<(Span, Vec<u64>)>,
    /// Conditions that would make a plainer witness, the best first.
    pub clearer: Vec<Term>,
    /// Sides of branches on its path. The same fault needs another witness for each that is new.
    pub ways: Vec<Way>,
    /// The calls in progress, innermost first.
    pub stack: Vec<Point>,
    /// Where it happens, if that is in a thin wrapper that the key's place calls.
    pub wrapper: Option<Point>,
    /// The variables of the faulting function.
    pub values: Vec<(String, String)>,
    pub cause: Cause,
    /// The way here relied on something that code with no model gave.
    pub follows_guess: bool,
    /// So did the place or the length of its access.
    pub has_guessed_extent: bool,
    /// It needs nothing but a guess of the harness.
    pub is_unprovoked: bool,
    /// A build with sanitizers cannot pass it unnoticed.
    pub is_evident: bool,
    pub timeline: Timeline,
}

/// What the threads and the signals did on the way to a fault.
#[derive(Clone, Debug, Default)]
pub struct Timeline {
    /// The one that has the fault, if there are several.
    pub thread: Option<usize>,
    pub moments: Vec<Moment>,
    /// The input that makes the threads go that way in any build.
    pub input: instrument::Input,
}

#[derive(Clone, Debug)]
pub struct Moment {
    pub thread: usize,
    pub point: Point,
    pub words: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The condition of a check holds.
    Check,
    /// The program has stopped itself, by `assert` or `abort`.
    Abort,
    /// The program died of a signal somewhere after the last site, so only GDB knows the place.
    Signal,
}

impl Fault {
    pub fn is_signal(&self) -> bool {
        self.cause == Cause::Signal
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}

impl Access {
    pub fn verb(self) -> &'static str {
        if self == Access::Read { "reads" } else { "writes" }
    }
}
