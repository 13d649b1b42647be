//! Calls a function that has no caller.
//!
//! A [`Plan`] says how each argument is made, going by its callers, what the code does with it, its type and its name. From
//! a plan come a harness in C, which takes its values from the input, and for one input a description or a test.

/// Adds a line to a `String`.
macro_rules! put {
    ($out:expr, $($format:tt)*) => { _ = writeln!($out, $($format)*) };
}

mod callback;
mod contract;
mod conventions;
mod emit;
mod evidence;
pub mod fuzz_targets;
mod limits;
mod plan;
mod references;
mod shape;
mod snippet;
mod spell;
pub mod suite;
mod types;
mod usage;
mod uses;
mod values;

pub use contract::Contract;
pub use emit::layout::refit;
pub use emit::{PRELUDE, entry_name};
pub use evidence::{Caller, Evidence, Texts};
pub use plan::{Knowledge, Manner, Refusal, candidates, plan};
pub use references::References;
pub use shape::Plan;
pub use types::Types;

pub use crate::shape::FUZZ_TARGET;
