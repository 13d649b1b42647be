//! Asks Git which files differ from a revision.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Error;

/// The files that differ between `revision` and the working tree around `folder`, untracked ones included.
pub(crate) fn since(revision: &str, folder: &Path) -> Result<BTreeSet<PathBuf>, Error> {
    let top = git(folder, &["rev-parse", "--show-toplevel"])?;
    let top = Path::new(OsStr::from_bytes(top.trim_ascii_end()));
    let mut names = git(top, &["diff", "--name-only", "-z", "--end-of-options", revision, "--"])?;
    names.extend(git(top, &["ls-files", "--others", "--exclude-standard", "-z"])?);
    let names = names.split(|&byte| byte == 0).filter(|name| !name.is_empty());
    Ok(names.map(|name| top.join(OsStr::from_bytes(name))).collect())
}

fn git(folder: &Path, arguments: &[&str]) -> Result<Vec<u8>, Error> {
    let failed = |why: &str| Error::Request(format!("--changed-since cannot ask Git: {}", why.trim()));
    let output = Command::new("git").args(arguments).current_dir(folder).output();
    let output = output.map_err(|error| failed(&error.to_string()))?;
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(failed(&String::from_utf8_lossy(&output.stderr)))
    }
}
