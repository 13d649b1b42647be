//! Project discovery, settings and the analysis entry point.

pub mod cache;
mod changed;
mod engine;
mod entries;
mod error;
pub mod explain;
mod fixtures;
pub mod folders;
mod functions;
#[cfg(test)]
mod fuzz;
mod lines;
mod panics;
mod programs;
mod project;
mod reading;
pub mod replay;
mod request;
mod schedule;
mod search;
mod seeds;
mod session;
mod settings;
mod shims;
mod suppress;
pub mod threads;
mod units;

pub use discovery::build::System;
pub use discovery::{DEFAULT_COMPILER, is_c, is_header};
pub use error::Error;
pub use frontend::Source;
pub use panics::{catch_panic, quiet_panics};
pub use programs::Subject;
pub use project::{project_files, project_root};
pub use request::{Known, Products, Progress, Request, Sandbox, Scope, Stage};
pub use search::{Job, Searcher};
pub use session::{Session, settings_of};
pub use settings::{Merge, SETTINGS_FILE, Search, Settings, SiteMode};
pub use suppress::is_excluded;
pub use threads::on_large_stack;
pub use units::{Unit, build_id};
