//! Project discovery, settings and the analysis entry point.

mod error;
mod flags;
pub mod folders;
mod request;
mod session;
mod settings;

pub use error::Error;
pub use request::{Progress, Request, Sandbox, Scope, Stage};
pub use session::Session;
pub use settings::{Merge, SETTINGS_FILE, Search, Settings, SiteMode};
