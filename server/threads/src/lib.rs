//! Threads and signals. The runtime chooses which thread runs, by the input. This crate follows it, finds races and
//! deadlocks, and tells the search which other schedules can end differently.

mod accesses;
mod clock;
mod doubts;
mod history;
mod ordering;
mod points;
mod processes;
mod sharing;
mod signals;
mod spinning;
mod state;
mod steps;
mod timeline;
mod trace;

use checks::{Check, GapKind};
use symbolic::{
    Access, Binding, Cause, Environment, Extension, Fault, Machine, ObjectId, Spec, Step, Stop, Value,
};

pub use crate::points::add_points;
pub use crate::state::Threads;
pub use crate::trace::{Alternative, Node, Trace};

pub fn find(name: &str) -> Option<Binding> {
    let mut all = [steps::SPECS, ordering::SPECS, processes::SPECS, signals::SPECS]
        .into_iter()
        .flatten()
        .flat_map(Spec::bindings);
    name.starts_with("__bp_").then(|| all.find(|own| own.0 == name).map(|own| own.1))?
}

pub struct Concurrency;

impl Extension for Concurrency {
    fn start(&self, environment: &mut Environment) {
        environment.add_ledger(Threads::new());
        environment.add_ledger(signals::Arrivals::default());
        environment.add_ledger(doubts::Doubts::default());
    }

    fn call(&self, m: &mut Machine, callee: ir::FunctionId, arguments: &[Option<Value>]) -> Step {
        doubts::note_call(m, callee, arguments);
        Ok(())
    }

    fn touch(&self, m: &mut Machine, id: ObjectId, extent: (Value, Value), access: Access) -> Step {
        accesses::by_library(m, id, extent, access)
    }

    fn round(&self, m: &mut Machine, repeats: bool) -> Step {
        spinning::round(m, repeats)
    }

    fn annotate(&self, m: &Machine, fault: &mut Fault) {
        timeline::annotate(m, fault);
    }

    fn exit(&self, m: &mut Machine) -> Vec<Fault> {
        let threads = m.ledger::<Threads>();
        if threads.is_leaving && threads.others_awake(m.thread()) != 0 {
            m.approximate(GapKind::Concurrency, "other threads were still at work when the program exited");
        }
        Vec::new()
    }

    /// A handler that aborts is there to do so.
    fn dismiss(&self, m: &mut Machine, fault: &Fault) -> Option<Stop> {
        let aborts = fault.cause != Cause::Check && fault.cwe == 617 && fault.key.check == Check::Crash;
        (aborts && signals::is_handling(m)).then_some(Stop::Excluded).or_else(|| doubts::dismiss(m, fault))
    }
}
