//! A job that is split over machines, and how its results are joined again.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::Report;

/// Part `index` of `count` of a job that is split over machines, written `K/N` and counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

impl Shard {
    /// Whether the item at this position of the whole job, from 0, falls to this shard.
    pub fn holds(self, position: usize) -> bool {
        position % self.count + 1 == self.index
    }
}

impl std::str::FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Shard, Self::Err> {
        text.split_once('/')
            .and_then(|(index, count)| Some(Shard { index: index.parse().ok()?, count: count.parse().ok()? }))
            .filter(|shard| (1..=shard.count).contains(&shard.index))
            .ok_or("expected K/N with K from 1 to N, such as 2/4")
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub shard: Shard,
    /// A hash of the sources and settings. It is the same in all shards of one job.
    pub job: String,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum MergeError {
    #[error("there are no results to merge")]
    Nothing,
    #[error("one of the results was made without --shard")]
    NotAShard,
    #[error("the results come from different sources, settings or numbers of shards")]
    Mismatched,
    #[error("shard {0}/{1} is given twice")]
    Repeated(usize, usize),
    #[error("shard {0}/{1} is missing")]
    Missing(usize, usize),
}

/// Fails unless these are all the shards of one job, each once.
pub fn check_shards<'a>(parts: impl Iterator<Item = Option<&'a Part>>) -> Result<(), MergeError> {
    let parts: Option<Vec<_>> = parts.collect();
    let parts = parts.ok_or(MergeError::NotAShard)?;
    let first = parts.first().ok_or(MergeError::Nothing)?;
    let count = first.shard.count;
    if parts.iter().any(|part| part.job != first.job || part.shard.count != count) {
        return Err(MergeError::Mismatched);
    }
    for index in 1..=count {
        match parts.iter().filter(|part| part.shard.index == index).count() {
            0 => return Err(MergeError::Missing(index, count)),
            1 => {}
            _ => return Err(MergeError::Repeated(index, count)),
        }
    }
    Ok(())
}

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
        for path in paths {
            if let Ok(inside) = path.strip_prefix(&self.root) {
                *path = root.join(inside);
            }
        }
        self.root = root.to_owned();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::database::{Database, Remark};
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
