//! Bit-vector terms over input variables, and the procedures that decide them.
//!
//! A query meets exact cheap answers first (value sets, ranges, caches), then a guess that is checked by
//! evaluation, then a small SAT solver, and Z3 last.

mod arithmetic;
mod bitblast;
mod bits;
mod domains;
mod eval;
mod floats;
mod infer;
mod interner;
mod local_search;
mod logic;
mod meaning;
mod node;
mod numeral;
mod range;
mod recent;
mod rename;
mod sampling;
mod set;
mod show;
mod solve;
mod term;
mod verdict;
mod visible;
mod z3_backend;

pub use domains::{Domains, SUPPOSED};
pub use eval::Evaluator;
pub use interner::{Interner, lock};
pub use numeral::Parsed;
pub use range::Range;
pub use rename::Renaming;
pub use set::ValueSet;
pub use solve::{Answer, Effort, Query, Solver};
pub use term::{Arena, Terms};

pub use crate::node::{
    Binary, Compare, Convert, Kind, Model, Numeral, NumeralPart, Rounding, Term, Var, mask, signed,
};
