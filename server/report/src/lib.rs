//! Findings and their renderings.

mod model;

pub use model::*;
