//! How a checked program and the engine talk: the sites that report, their events, and the input of a run.

pub mod addresses;
pub mod database;
mod edges;
mod event;
mod failure;
pub mod fuzzer;
mod input;
mod opened;
pub mod register;
pub mod schedule;
mod sites;

pub use edges::{Edge, Edges, Way, any_comparison_before, comparison_before};
pub use event::{Ending, Event, Layout, NOTE_INHERITED, NOTE_REAL, NOTE_STDIN, Process, StackFrame};
pub use failure::{Failure, FailureKind, Injection, Stream};
pub use input::{Input, Source};
pub use opened::{Opened, Origin};
pub use sites::*;
