//! Which files have changed: since a Git revision, or while an analysis ran.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use checks::GapKind;
use report::Gap;

use crate::Error;
use crate::project::Project;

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
    // A repository's own settings can name commands for Git to run.
    let output = sandbox::Tool::new(Command::new("git").args(arguments).current_dir(folder)).run();
    let output = output.map_err(|error| failed(&error.to_string()))?;
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(failed(&String::from_utf8_lossy(&output.stderr)))
    }
}

/// A gap for each of `files` that was written or removed since the analysis began to read them.
pub(crate) fn meanwhile(files: &[PathBuf], begun: SystemTime, project: &Project) -> Vec<Gap> {
    // A time in the future comes from another clock. A file that only `#line` names need not exist.
    let now = SystemTime::now();
    let has_changed = |file: &&PathBuf| match file.metadata().and_then(|file| file.modified()) {
        Ok(time) => (begun..=now).contains(&time),
        Err(_) => project.files.iter().any(|known| known.source.path == **file),
    };
    let gap = |file: &PathBuf| {
        Gap::new(
            GapKind::SourceChanged,
            format!("{} changed during the analysis, so check it again", project.show(file)),
            None,
        )
    };
    files.iter().filter(has_changed).collect::<BTreeSet<_>>().into_iter().map(gap).collect()
}
