//! `protocol-violation`: a call that a rule does not allow on that object, or one that is still owed at exit.
//!
//! ```c
//! fclose(log);
//! fputs("done\n", log);
//! ```
//!
//! This is typestate checking (Strom and Yemini, TSE 1986) on the runs of a search, with an automaton for each rule.

mod built_in;
mod distance;
mod faults;
mod objects;
mod protocols;
mod watch;

use instrument::Sites;
use ir::{FunctionId, Program};
use symbolic::{DecisionKind, Environment, Extension, Fault, Machine, Step, Value};

use crate::distance::Distances;
use crate::objects::Tracker;
pub use crate::protocols::Protocols;

pub struct Typestate {
    protocols: Protocols,
    distances: Option<Distances>,
}

/// Which rules have each decision tell how far its other side is from a violation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Guidance {
    None,
    OwnRules,
    AllRules,
}

impl Typestate {
    /// `None` if no rule meets the program.
    pub fn new(
        protocols: Protocols,
        program: &Program,
        sites: &Sites,
        guidance: Guidance,
    ) -> Option<Typestate> {
        let guides = |&rule: &usize| match guidance {
            Guidance::None => false,
            Guidance::OwnRules => !protocols.rules[rule].is_built_in,
            Guidance::AllRules => true,
        };
        let distances =
            Distances::of(&protocols, program, sites, (0..protocols.rules.len()).filter(guides).collect());
        (!protocols.rules.is_empty()).then_some(Typestate { protocols, distances })
    }
}

impl Extension for Typestate {
    fn start(&self, environment: &mut Environment) {
        environment.add_ledger(Tracker::default());
    }

    fn call(&self, m: &mut Machine, callee: FunctionId, arguments: &[Option<Value>]) -> Step {
        watch::watch_call(m, &self.protocols, callee, arguments)
    }

    fn callback(&self, m: &mut Machine, callee: FunctionId) -> Step {
        watch::watch_callback(m, &self.protocols, callee)
    }

    fn resume(&self, m: &mut Machine) -> Step {
        watch::end_watched_calls(m, &self.protocols)
    }

    fn distance(&self, m: &Machine, kind: DecisionKind, side: bool) -> Option<u16> {
        distance::distance_beyond(m, &self.protocols, self.distances.as_ref()?, kind, side)
    }

    fn exit(&self, m: &mut Machine) -> Vec<Fault> {
        faults::check_obligations(m, &self.protocols)
    }
}
