//! Builds and runs real programs.

mod emit;
mod events;
mod sandbox;
mod support;
mod wrappers;
