//! Typed three-address code, its control-flow graphs and its sites.
//!
//! This crate is the vocabulary that the others share. It knows no parser, debugger or solver.

mod cfg;
mod check;
mod code;
pub mod database;
pub mod driver;
mod entry;
mod event;
mod id;
mod input;
mod link;
mod print;
mod program;
mod rename;
pub mod scout;
mod sites;
mod types;

pub use cfg::{Block, Cfg};
pub use check::{Check, Checks};
pub use code::*;
pub use event::{Ending, Event, Layout, Process, StackFrame};
pub use id::*;
pub use input::{Input, Source};
pub use link::{LinkError, link};
pub use program::*;
pub use sites::*;
pub use types::{Field, Type, TypeKind};
