//! Builds the checked program and runs it in a sandbox, with GDB at its breakpoints and faults.

mod addresses;
mod build;
mod cache;
mod channel;
mod coverage;
mod debugger;
mod emit;
mod error;
mod fuzzer;
mod inspector;
mod mi;
mod options;
mod replay;
mod runtime;
mod sanitized;
mod session;
mod system;
mod target;
mod tool;

pub use build::{Binary, build, build_plain};
pub use coverage::Coverage;
pub use debugger::Debugger;
pub use error::Error;
pub use fuzzer::{Executor, Profile};
pub use inspector::{Call, Halt, Inspector, Motion, Variable};
pub use options::{Options, RealFiles, Sandbox, SiteMode};
pub use replay::{Observed, Replayed};
pub use sanitized::{Builder, Library, Replay};
pub use target::{Run, Target};

pub use crate::tool::Toolchain;
pub use system::{error_name, is_in_library};
