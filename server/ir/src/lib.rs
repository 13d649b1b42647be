//! Typed three-address code and its control-flow graphs.
//!
//! This crate is the vocabulary that the others share. It knows no parser, debugger or solver.

mod cfg;
mod code;
pub mod driver;
mod entry;
mod id;
mod interval;
mod link;
mod print;
mod program;
mod rename;
mod types;

pub use cfg::{Block, Cfg};
pub use code::*;
pub use id::*;
pub use interval::{Interval, is_tracked};
pub use link::{LinkError, link};
pub use program::*;
pub use types::{Field, Type, TypeKind};
