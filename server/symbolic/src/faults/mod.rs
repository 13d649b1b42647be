//! Faults, and the checks that need the memory model or the call stack. Each turns a way to fail into a condition.

mod bounds;
pub(crate) mod crash;
pub(crate) mod describe;
pub(crate) mod devices;
pub(crate) mod leak;
mod lifetime;
pub(crate) mod rules;
pub(crate) mod stuck;
mod uninit;

use checks::{Check, Sight};
use ir::Point;

use crate::decision::DecisionKind;
use crate::fault::{Cause, Fault, FaultKey};
use crate::faults::describe::variables;
use crate::guide::{Step, Stop};
use crate::machine::{Hazard, Machine};
use crate::value::Value;

impl Machine<'_, '_> {
    /// The innermost site, if a fault there is placed further out.
    pub(crate) fn wrapper(&self) -> Option<Point> {
        self.place().filter(|_| self.wrappers > 0)
    }

    pub fn key(&self, check: Check) -> FaultKey {
        FaultKey {
            check,
            point: self.user_frames().nth(self.wrappers).map_or_else(|| self.point(), |frame| frame.point()),
        }
    }

    /// Whether the fault happens in this run. Its other outcome gets a path of its own.
    #[inline]
    pub fn fails(&mut self, check: Check, condition: Value) -> Step<bool> {
        if condition.holds() {
            self.failed_condition = Some(condition);
        }
        if condition.term.is_none() {
            self.rely_on(condition);
            return Ok(condition.holds());
        }
        if self.any_extension(|extension, m| extension.rules_out(m, Hazard::Check(check), condition))? {
            return Ok(false);
        }
        self.decide(DecisionKind::Check(self.key(check)), condition)
    }

    pub fn fault(&self, check: Check, cwe: u32, message: String) -> Box<Fault> {
        let is_in_call = self.state.frames.last().is_none_or(|frame| {
            frame.pc.is_none() || matches!(self.cx.program.instr(frame.point()).op, ir::Op::Call(_))
        });
        let is_evident = match check.descriptor().sight {
            Sight::Sure => true,
            Sight::OutsideLibrary => !is_in_call,
            Sight::Chance | Sight::Blind => false,
        };
        let mut fault = Box::new(Fault {
            timeline: Default::default(),
            is_evident,
            key: self.key(check),
            cwe,
            message,
            object: None,
            release: None,
            calls: Vec::new(),
            samples: Vec::new(),
            clearer: Vec::new(),
            ways: Vec::new(),
            stack: self.user_frames().skip(self.wrappers).take(32).map(|frame| frame.point()).collect(),
            wrapper: self.wrapper(),
            values: self
                .user_frames()
                .nth(self.wrappers)
                .map(|frame| variables(self, frame))
                .unwrap_or_default(),
            cause: Cause::Check,
            follows_guess: self.state.follows_guess,
            has_guessed_extent: false,
            is_unprovoked: self.extensions.iter().any(|extension| extension.is_unprovoked(self)),
        });
        self.extensions.iter().for_each(|extension| extension.annotate(self, &mut fault));
        fault
    }

    /// Whether the run has met this fault, and gone on.
    pub fn has_reported(&self, key: FaultKey) -> bool {
        self.findings.nonfatal.iter().any(|known| known.key == key)
    }

    /// For a fault that does not end the run, unless the guide seeks no more than that.
    pub fn report(&mut self, fault: Fault) -> Step {
        let is_sought = self.guide.seeks(fault.key);
        self.findings.nonfatal.push(fault);
        self.failed_condition = None;
        if is_sought { Err(Stop::Guided) } else { Ok(()) }
    }

    pub fn fail(&self, check: Check, cwe: u32, message: impl Into<String>) -> Stop {
        Stop::Fault(self.fault(check, cwe, message.into()))
    }
}
