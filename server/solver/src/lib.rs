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
mod interner;
mod local_search;
mod logic;
mod meaning;
mod numeral;
mod range;
mod recent;
mod rename;
mod set;
mod show;
mod solve;
mod term;
mod z3_backend;

pub use domains::{Domains, SUPPOSED};
pub use eval::{Evaluator, Model, mask, signed};
pub use interner::{Interner, lock};
pub use numeral::{Numeral, NumeralPart, Parsed};
pub use range::Range;
pub use rename::Renaming;
pub use set::ValueSet;
pub use solve::{Answer, Effort, Query, Solver};
pub use term::{Arena, Binary, Compare, Convert, Kind, Rounding, Term, Terms, Var};
