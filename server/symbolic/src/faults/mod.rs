//! Faults, and the checks that need the memory model or the call stack. Each turns a way to fail into a condition.

mod bounds;
mod caller;
mod crash;
mod describe;
mod leak;
mod lifetime;
mod rules;
mod stuck;
mod unset;
mod wrapper;

pub(crate) use bounds::Access;
pub(crate) use caller::Caller;
use checks::Check;
use ir::{Point, Span};
pub(crate) use rules::check;
use solver::Term;
pub(crate) use stuck::LoopWatch;
pub(crate) use wrapper::{Wrapped, passes_on};

use crate::machine::Machine;
use crate::value::Value;
use crate::{DecisionKind, Step, Stop};

/// There is one finding for each of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FaultKey {
    pub check: Check,
    /// In the user's code.
    pub point: Point,
}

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
    /// Conditions that would make a plainer witness, the best first.
    pub clearer: Vec<Term>,
    /// The calls in progress, innermost first.
    pub stack: Vec<Point>,
    /// Where it happens, if that is in a thin wrapper that the key's place calls.
    pub wrapper: Option<Point>,
    /// The variables of the faulting function.
    pub values: Vec<(String, String)>,
    /// The program died of a signal somewhere after the last site, so only GDB knows the place.
    pub is_signal: bool,
    /// The way here relied on something that code with no model gave.
    pub follows_guess: bool,
}

impl Machine<'_, '_> {
    fn user_frames(&self) -> impl Iterator<Item = &crate::state::Frame> {
        self.state.frames.iter().rev().filter(|frame| self.cx.program.is_users(frame.function))
    }

    /// How many of the innermost frames are thin wrappers of the library function that is running.
    fn wrappers(&self) -> usize {
        let Some(wrapped) = self.wrapped else { return 0 };
        let is_wrapper = |pair: &&[crate::state::Frame]| {
            pair.iter().all(|frame| self.cx.program.is_users(frame.function))
                && self.cx.passes_on(pair[1].point(), wrapped)
        };
        self.state.frames.windows(2).rev().take_while(is_wrapper).count()
    }

    /// The innermost site, if a fault there is placed further out.
    pub(crate) fn wrapper(&self) -> Option<Point> {
        self.place().filter(|_| self.wrappers() > 0)
    }

    /// The innermost site in the user's own code.
    pub(crate) fn place(&self) -> Option<Point> {
        self.user_frames().next().map(|frame| frame.point())
    }

    pub(crate) fn key(&self, check: Check) -> FaultKey {
        FaultKey {
            check,
            point: self
                .user_frames()
                .nth(self.wrappers())
                .map_or_else(|| self.point(), |frame| frame.point()),
        }
    }

    /// Whether the fault happens in this run. Its other outcome gets a path of its own.
    #[inline]
    pub(crate) fn fails(&mut self, check: Check, condition: Value) -> Step<bool> {
        if condition.term.is_none() {
            self.rely_on(condition);
            return Ok(condition.holds());
        }
        if self.excuses(check, condition)? {
            return Ok(false);
        }
        self.decide(DecisionKind::Check(self.key(check)), condition)
    }

    pub(crate) fn fault(&self, check: Check, cwe: u32, message: String) -> Box<Fault> {
        Box::new(Fault {
            key: self.key(check),
            cwe,
            message,
            object: None,
            release: None,
            calls: Vec::new(),
            clearer: Vec::new(),
            stack: self.user_frames().skip(self.wrappers()).take(32).map(|frame| frame.point()).collect(),
            wrapper: self.wrapper(),
            values: self
                .user_frames()
                .nth(self.wrappers())
                .map(|frame| self.variables(frame))
                .unwrap_or_default(),
            is_signal: false,
            follows_guess: self.state.follows_guess,
        })
    }

    pub(crate) fn fail(&self, check: Check, cwe: u32, message: impl Into<String>) -> Stop {
        Stop::Fault(self.fault(check, cwe, message.into()))
    }
}
