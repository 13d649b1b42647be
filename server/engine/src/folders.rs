//! Where Breachpoint keeps its files: under the XDG folders, never in the user's project.

use std::path::PathBuf;

use crate::Error;

/// Lowered units and built programs. All of it can be made again.
pub fn cache() -> Result<PathBuf, Error> {
    ours(dirs::cache_dir(), "XDG_CACHE_HOME")
}

/// Witnesses, unless the request names another folder.
pub fn witnesses() -> Result<PathBuf, Error> {
    Ok(ours(dirs::state_dir(), "XDG_STATE_HOME")?.join("witnesses"))
}

/// What the language server has found in each workspace.
pub fn workspaces() -> Result<PathBuf, Error> {
    Ok(ours(dirs::state_dir(), "XDG_STATE_HOME")?.join("workspaces"))
}

fn ours(base: Option<PathBuf>, variable: &str) -> Result<PathBuf, Error> {
    let homeless = || Error::Request(format!("there is no home folder: set HOME or {variable}"));
    Ok(base.ok_or_else(homeless)?.join("breachpoint"))
}
