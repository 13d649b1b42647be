//! Builds and runs real programs.

mod sandbox;
mod support;
mod wrappers;
