//! Confines whatever a project may have chosen: its compiler, its build scripts, and the programs that those make.
//!
//! Each starts through a small launcher that enters Landlock and seccomp first. The launcher is built with Breachpoint,
//! so the limits hold whatever the project's compiler puts into a binary. `docs/sandbox.md` lists the promises.

pub mod host;
mod launcher;
mod stack;
mod supervisor;
pub mod threads;
mod tool;

pub use launcher::{program_launcher, waive};
pub use stack::{LEAST_ADDRESS_SPACE, address_space, stack_bytes};
pub use supervisor::Exec;
pub use tool::{Error, Output, Tool};
