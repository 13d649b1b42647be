//! The child process that runs the analyses, so that a crash or a hang there costs one result.
//!
//! Orders go to its standard input and replies come from its standard output, one line of JSON each.

mod child;
mod processes;
mod supervisor;

use engine::{Progress, Request};
use report::Report;
use serde::{Deserialize, Serialize};

pub use self::child::work;
pub(crate) use self::supervisor::{Job, JobId, supervise};

/// Its one argument is the folder that [`work`] takes.
pub const SUBCOMMAND: &str = "worker";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Order {
    Analyze(Box<Request>),
    /// The last request, unless it has ended.
    Cancel,
}

/// Each request gets any amount of progress, and then a report or a failure.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[expect(clippy::large_enum_variant, reason = "these are passed on, never stored")]
pub(crate) enum Reply {
    Progress(Progress),
    Report(Box<Report>),
    Failure(String),
}
