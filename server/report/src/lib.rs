//! Findings and their renderings.

mod escape;
mod model;
mod versioned;
pub mod witness;

pub use escape::{printable, quote};
pub use model::*;
