//! Where Breachpoint keeps its files: under the XDG folders, never in the user's project.

use std::path::PathBuf;

use tempfile::TempDir;

use crate::Error;

/// A disk with fewer bytes left may not hold the files of one check.
const ROOM: u64 = 64 << 20;

/// Lowered units and built programs. All of it can be made again.
pub fn cache() -> Result<PathBuf, Error> {
    ours(dirs::cache_dir(), "XDG_CACHE_HOME")
}

/// Where a session builds: in the cache, or from the time that its disk is full in a temporary folder.
#[derive(Default)]
pub(crate) struct Workshop(Option<TempDir>);

impl Workshop {
    pub fn folder(&mut self) -> Result<PathBuf, Error> {
        let cache = cache()?;
        let disk = cache.ancestors().find_map(|folder| rustix::fs::statvfs(folder).ok());
        if self.0.is_none()
            && disk.is_some_and(|disk| disk.f_blocks > 0 && disk.f_bavail * disk.f_frsize < ROOM)
        {
            self.0 = tempfile::tempdir().ok();
        }
        Ok(self.0.as_ref().map_or(cache, |spare| spare.path().to_owned()))
    }

    pub fn note(&self) -> Option<String> {
        self.0.as_ref().map(|_| {
            "the cache's disk is full, so everything is built again in a temporary folder".to_owned()
        })
    }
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
