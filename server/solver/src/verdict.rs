//! What a decision procedure is asked to assume, and what it answers.

use crate::{Model, Term};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Numerals {
    /// Each may have any value, which allows more models than there are.
    Opaque,
    Exact,
}

pub(crate) enum Verdict {
    Sat { model: Model, opaque: Vec<(Term, u64)> },
    Unsat(Vec<u32>),
    Unknown,
}
