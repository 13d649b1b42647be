//! Joins the reports of shards.

use std::path::Path;

use crate::Report;
use crate::changes::Changes;
use crate::shard::{MergeError, check_shards};

/// The report of a whole job from those of all its shards, with paths as the first has them.
pub fn merge_shards(reports: Vec<Report>) -> Result<Report, MergeError> {
    check_shards(reports.iter().map(|report| report.part.as_ref()))?;
    let mut whole = Report { root: reports[0].root.clone(), ..Report::default() };
    for mut report in reports {
        report.move_to(&whole.root);
        whole.absorb(report);
    }
    whole.finish();
    Ok(whole)
}

impl Report {
    /// Makes this the report of the same project checked out at `root`.
    fn move_to(&mut self, root: &Path) {
        let in_findings = self.findings.iter_mut().flat_map(|finding| {
            let steps = finding.path.iter_mut().map(|step| &mut step.location.file);
            let frames = finding.stack.iter_mut().map(|frame| &mut frame.file);
            steps.chain(frames).chain([&mut finding.location.file])
        });
        let in_gaps = self.gaps.iter_mut().filter_map(|gap| Some(&mut gap.location.as_mut()?.file));
        let in_entries = self.entries.iter_mut().map(|entry| &mut entry.file);
        let remarks =
            self.database.iter_mut().flat_map(|own| own.unreached.iter_mut().chain(&mut own.untranslated));
        let paths = in_findings
            .chain(in_gaps)
            .chain(in_entries)
            .chain(self.functions.iter_mut().map(|function| &mut function.file))
            .chain(self.coverage.iter_mut().map(|file| &mut file.file))
            .chain(remarks.map(|remark| &mut remark.location.file))
            .chain(&mut self.files);
        let moved =
            |path: &Path| path.strip_prefix(&self.root).map_or(path.to_owned(), |inside| root.join(inside));
        paths.for_each(|path| *path = moved(path));
        self.lines.rename(moved);
        if let Some(changes) = &mut self.changes {
            *changes = Changes::new(
                changes.since.clone(),
                changes.each().map(|(file, line, state)| (moved(&file), line, state)),
            );
        }
        self.root = root.to_owned();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::database::{Database, Remark};
    use crate::shard::{Part, Shard};
    use crate::{Frame, Location};

    #[test]
    fn shards_from_other_checkouts_take_the_paths_of_the_first() {
        let shard = |index, root: &str| {
            let file = Path::new(root).join("a.c");
            let location = Location { file: file.clone(), line: 1, column: 1, end_line: 1, end_column: 2 };
            let unreached = vec![Remark { location, message: String::new() }];
            Report {
                root: root.into(),
                functions: vec![Frame { function: format!("f{index}"), file, line: 1 }],
                database: Some(Database { unreached, ..Database::default() }),
                part: Some(Part { shard: Shard { index, count: 2 }, job: String::new() }),
                ..Report::default()
            }
        };
        let whole = merge_shards(vec![shard(1, "/one"), shard(2, "/two")]).unwrap();
        assert_eq!(whole.functions[1].file, Path::new("/one/a.c"));
        assert_eq!(whole.database.unwrap().unreached[1].location.file, Path::new("/one/a.c"));
    }
}
