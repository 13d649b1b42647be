//! Builds and runs real programs.

mod emit;
mod events;
mod fuzzer;
mod sandbox;
mod support;
mod wrappers;
