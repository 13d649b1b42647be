//! How a checked program and the engine talk: the sites that report, their events, and the input of a run.

pub mod database;
mod event;
pub mod fuzzer;
mod input;
mod sites;

pub use event::{Ending, Event, Layout, NOTE_REAL, NOTE_STDIN, Process, StackFrame};
pub use input::{Input, Source};
pub use sites::*;
