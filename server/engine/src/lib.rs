//! Project discovery, settings and the analysis entry point.

mod aim;
pub mod cache;
mod changes;
mod confirmation;
mod error;
pub mod explain;
pub mod folders;
mod functions;
#[cfg(test)]
mod fuzz;
mod goal;
mod harnessed;
mod job;
mod lines;
mod location;
mod panics;
mod pattern;
mod programs;
mod project;
mod reading;
pub mod replay;
mod request;
mod schedule;
mod sealed;
mod search;
mod searching;
mod seeds;
mod selection;
mod semantics;
mod session;
mod settings;
mod shims;
mod steering;
mod store;
mod suppress;
mod symbols;
pub mod threads;
mod units;

pub use discovery::build::System;
pub use discovery::{DEFAULT_COMPILER, is_c, is_header};
pub use error::Error;
pub use frontend::Source;
pub use modes::{Merge, Search, SiteMode};
pub use panics::{catch_panic, quiet_panics};
use programs::Subject;
pub use project::{project_files, project_root};
pub use request::{Given, Known, Memory, Products, Progress, Request, Sandbox, Scope, Stage, Target, Totals};
use search::Searcher;
pub use session::{Session, settings_of};
pub use settings::{SETTINGS_FILE, Settings};
pub use suppress::is_excluded;
pub use threads::on_large_stack;
use units::Unit;
pub use units::build_id;

use crate::job::Job;
