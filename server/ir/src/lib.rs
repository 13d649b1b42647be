//! Typed three-address code and its control-flow graphs.
//!
//! This crate is the vocabulary that the others share. It knows no parser, debugger or solver.

mod abi;
mod cfg;
mod code;
mod distance;
mod entry;
mod graft;
pub mod harness;
mod id;
mod insert;
mod interval;
mod link;
mod outline;
mod print;
mod program;
mod rename;
mod rewrite;
mod types;

pub use abi::{Abi, Architecture, Handler};
pub use cfg::{Block, Cfg};
pub use code::*;
pub use distance::Distances;
pub use id::*;
pub use interval::{Interval, is_tracked};
pub use link::{LinkError, link};
pub use outline::{Line, Outliner};
pub use program::*;
pub use rewrite::Rewriter;
pub use types::{Field, Type, TypeKind};

/// The name of a library function, without what glibc adds to tell its versions apart.
pub fn plain_name(name: &str) -> &str {
    name.trim_start_matches("__isoc99_").trim_start_matches("__isoc23_").trim_end_matches("_unlocked")
}
