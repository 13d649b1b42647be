//! Builds and runs real programs.

mod events;
mod sandbox;
mod support;
mod wrappers;
