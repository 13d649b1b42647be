//! Builds and runs real programs.

mod emit;
mod events;
mod sandbox;
mod scout;
mod support;
mod wrappers;
