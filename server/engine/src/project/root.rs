//! Finds the folder of the project that a path lies in.

use std::path::{Path, PathBuf};

use discovery::build::has_build_file;
use discovery::database;

use super::fallback;
use crate::SETTINGS_FILE;

/// A build file further above an unmarked folder is likely another project's.
const MOST_LEVELS_WITHOUT_BUILD_FILE: usize = 3;

/// The nearest folder at or above `folder` that is marked as a project's.
fn marked(folder: &Path) -> Option<&Path> {
    let marks = [SETTINGS_FILE, database::FILE, fallback::CLANGD, fallback::COMPILE_FLAGS, ".git"];
    folder.ancestors().find(|above| {
        marks.iter().any(|name| above.join(name).exists())
            || (*above == folder || has_build_file(above)) && database::find(above).is_some()
    })
}

/// Folders such as the home folder hold anything, whatever build file lies there.
pub(super) fn is_common(folder: &Path) -> bool {
    let common = [dirs::home_dir(), Some(std::env::temp_dir()), Some("/tmp".into())];
    common.into_iter().flatten().any(|common| common.starts_with(folder))
}

/// The outermost folder of a run of folders with build files, as in an unpacked archive. A baseline ends the run.
fn built(folder: &Path) -> Option<&Path> {
    let (mut outermost, mut levels) = (None, 0);
    for above in folder.ancestors().take_while(|above| !is_common(above)) {
        if above.join(report::baseline::DEFAULT_FILE).exists() {
            return Some(above).filter(|above| has_build_file(above)).or(outermost);
        } else if has_build_file(above) {
            (outermost, levels) = (Some(above), 0);
        } else if levels == MOST_LEVELS_WITHOUT_BUILD_FILE {
            break;
        } else {
            levels += 1;
        }
    }
    outermost
}

/// Whether all that lies under the folder is one project's.
pub(super) fn is_project(folder: &Path) -> bool {
    marked(folder).or_else(|| built(folder)).is_some()
}

/// The folder whose `breachpoint.toml` and baseline apply to the absolute `path`.
pub fn project_root(path: &Path) -> PathBuf {
    let folder = if path.is_dir() { path } else { path.parent().unwrap_or(path) };
    marked(folder).or_else(|| built(folder)).unwrap_or(folder).to_owned()
}
