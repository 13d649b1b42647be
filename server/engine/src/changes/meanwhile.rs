//! Which files have changed while an analysis ran.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::SystemTime;

use checks::GapKind;
use report::Gap;

use crate::project::Project;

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
    files.iter().collect::<BTreeSet<_>>().into_iter().filter(has_changed).map(gap).collect()
}
