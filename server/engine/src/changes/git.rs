//! What Git knows of a revision.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Error;
use crate::project::Project;

/// How a working tree differs from a revision.
pub(crate) struct Difference {
    pub revision: String,
    /// The top of the repository.
    pub top: PathBuf,
    /// Untracked ones included. A submodule changes as a whole.
    pub files: BTreeSet<PathBuf>,
    /// By its new path, the old one of each file that has moved.
    pub renamed: BTreeMap<PathBuf, PathBuf>,
}

impl Difference {
    pub fn since(revision: &str, folder: &Path) -> Result<Difference, Error> {
        let top = git(&mut command(folder, &["rev-parse", "--show-toplevel"]), None)?;
        let top = Path::new(OsStr::from_bytes(top.trim_ascii_end()));
        let list = |arguments: &[&str]| {
            let names = git(&mut command(top, arguments), None)?;
            let names = names.split(|&byte| byte == 0).filter(|name| !name.is_empty());
            Ok::<Vec<_>, Error>(names.map(|name| top.join(OsStr::from_bytes(name))).collect())
        };
        let diff = |how: [&str; 3]| {
            list(&[&["diff", "-z"], &how[..], &["--end-of-options", revision, "--"]].concat())
        };
        let tracked = diff(["--name-only", "--no-renames", "--no-ext-diff"])?;
        let untracked = list(&["ls-files", "--others", "--exclude-standard", "-z"])?;
        let moves = diff(["--name-status", "--find-renames", "--diff-filter=R"])?;
        Ok(Difference {
            revision: revision.to_owned(),
            top: top.to_owned(),
            files: tracked.into_iter().chain(untracked).collect(),
            renamed: moves.chunks_exact(3).map(|words| (words[2].clone(), words[1].clone())).collect(),
        })
    }

    pub fn holds(&self, file: &Path) -> bool {
        file.ancestors().any(|path| self.files.contains(path))
    }

    /// Whether it may change how any file is compiled, or which files are read, without changing one that is read now.
    pub fn steers(&self, project: &Project) -> bool {
        // A header that has moved may have hidden another.
        let is_gone = |file: &Path| {
            let has_moved = self.renamed.values().any(|old| old == file);
            (discovery::is_c(file) && !has_moved || discovery::is_header(file)) && !file.exists()
        };
        self.reconfigures()
            || self.files.iter().any(|file| project.steers_build(file) || file.is_symlink() || is_gone(file))
    }

    /// Whether today's flags and generated files may be wrong for the revision.
    pub fn reconfigures(&self) -> bool {
        self.files.iter().any(|file| discovery::build::is_rule(file))
    }

    /// Writes the revision's files to `tree`, which lies in `scratch`. The repository is only read.
    pub fn check_out(&self, scratch: &Path, tree: &Path) -> Result<(), Error> {
        let run = |arguments: &[&str]| {
            git(command(&self.top, arguments).env("GIT_INDEX_FILE", scratch.join("index")), Some(scratch))
        };
        run(&["-c", "core.splitIndex=false", "read-tree", "--end-of-options", &self.revision])?;
        run(&["checkout-index", "--all", &format!("--prefix={}/", tree.display())]).map(drop)
    }
}

fn command(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new("git");
    command.args(arguments).current_dir(folder);
    command
}

fn git(command: &mut Command, writable: Option<&Path>) -> Result<Vec<u8>, Error> {
    let failed = |why: &str| Error::Request(format!("--changed-since cannot ask Git: {}", why.trim()));
    // A repository's own settings can name commands for Git to run.
    let tool = writable.into_iter().fold(sandbox::Tool::new(command), sandbox::Tool::writing_to);
    let output = tool.run().map_err(|error| failed(&error.to_string()))?;
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(failed(&String::from_utf8_lossy(&output.stderr)))
    }
}
