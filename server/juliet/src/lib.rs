//! Runs and scores NIST's Juliet test suite.
//!
//! **Invariant: this is the only crate that knows a name of Juliet's.** The engine gets a program, two
//! functions to start from, and the checks that the user could have chosen.

mod case;
mod html;
mod journal;
mod results;
mod rules;
mod run;
mod suite;
mod text;

use std::io;
use std::path::PathBuf;

pub use html::page;
pub use results::{Outcome, Results, Totals};
pub use run::{Batch, run};
pub use suite::{Selection, Suite};
pub use text::{changes, table};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}", .0.display())]
    Read(PathBuf, #[source] io::Error),
    #[error("cannot write {}", .0.display())]
    Write(PathBuf, #[source] io::Error),
    #[error("{} is not laid out as Juliet is: it has no testcasesupport/io.c", .0.display())]
    NotASuite(PathBuf),
    #[error("no C case of a supported CWE matches the selection")]
    NoCases,
    #[error("interrupted after {0} of {1} cases: the same command goes on from there")]
    Interrupted(usize, usize),
    #[error(transparent)]
    Merge(#[from] report::MergeError),
    #[error(transparent)]
    Engine(#[from] engine::Error),
}
