//! Tells a function's faults from its caller's, where a harness has made the arguments up.
//!
//! A function answers for the values that it tests. A fault that needs a value which it never tested, or a size
//! that nothing states, is ruled out by a precondition, which the report names.

use checks::Check;
use symbolic::{Binding, Environment, Extension, Fault, Hazard, Machine, Spec, Step, Stop, Value};

pub use crate::numbers::Caller;

mod arguments;
mod dismiss;
mod numbers;
mod preconditions;

pub fn find(name: &str) -> Option<Binding> {
    let mut bindings = arguments::SPECS.iter().filter(|_| name.starts_with("__bp_")).flat_map(Spec::bindings);
    bindings.find(|&(own, _)| own == name).map(|(_, binding)| binding)
}

/// For a program that calls any function that [`find`] knows.
pub struct Preconditions;

impl Extension for Preconditions {
    fn start(&self, environment: &mut Environment) {
        environment.add_ledger(Caller::default());
    }

    fn branch(&self, m: &mut Machine, condition: Value) {
        numbers::note_test(m, condition);
    }

    fn allocation(&self, m: &mut Machine, size: Value) -> Step {
        preconditions::assume_sensible(m, size)
    }

    fn rules_out(&self, m: &mut Machine, hazard: Hazard, condition: Value) -> Step<bool> {
        numbers::note_provocation(m, condition);
        match hazard {
            // The harness has given up on a handle, and never came to the call.
            Hazard::Check(Check::MemoryLeak) => Ok(m.ledger::<Caller>().is_preparing),
            Hazard::Check(check) => preconditions::rules_out(m, check, condition),
            Hazard::Overrun(bound, access) => preconditions::rules_out_overrun(m, bound, condition, access),
        }
    }

    fn is_unprovoked(&self, m: &Machine) -> bool {
        m.ledger::<Caller>().is_unprovoked
    }

    fn dismiss(&self, m: &mut Machine, fault: &Fault) -> Option<Stop> {
        dismiss::dismiss(m, fault)
    }
}
