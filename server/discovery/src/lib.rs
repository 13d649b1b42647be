//! Learns how a project is built: the flags of each C file, and which objects each program links.
//!
//! Both sources give the build's commands. A compilation database lists them, and [`build`] runs the project's own
//! build to see them.

pub mod build;
mod command;
pub mod database;
pub mod flags;
pub mod machine;
mod plan;

use std::path::Path;

pub use command::{Compilation, DEFAULT_COMPILER, DEVICE_FLAG};
pub use plan::{Linked, Plan};

pub fn is_c(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "c")
}

pub fn is_header(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "h")
}
