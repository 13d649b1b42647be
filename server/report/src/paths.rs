//! Names for files that are the same in every checkout and on every machine.

use std::path::Path;

/// The folder of the cache that a project's build runs in. It holds `build`, and the project's copy in `tree`.
pub const BUILD_FOLDER: &str = "breachpoint-build";

/// A file within the project, or within the build that generated it. Any other keeps its path.
pub fn portable<'a>(file: &'a Path, root: &Path) -> &'a Path {
    let Some(work) =
        file.ancestors().find(|folder| folder.ends_with(BUILD_FOLDER) && !root.starts_with(folder))
    else {
        return file.strip_prefix(root).unwrap_or(file);
    };
    let copy = file.ancestors().find(|folder| folder.parent() == Some(&work.join("tree")));
    file.strip_prefix(copy.unwrap_or(work)).unwrap_or(file)
}
