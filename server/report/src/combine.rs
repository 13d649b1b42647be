//! Joins the reports of several programs, or of the shards of one job.

use std::io;
use std::path::{Path, PathBuf};

use crate::{Finding, Part, Report, SCHEMA, Severity, Stats, versioned};

/// A report has one finding for each of these.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub file: PathBuf,
    pub line: u32,
    pub kind: String,
}

impl Finding {
    pub fn place(&self) -> Place {
        Place { file: self.location.file.clone(), line: self.location.line, kind: self.kind.clone() }
    }
}

impl Report {
    /// Reads what `check --format json` wrote.
    pub fn read(path: &Path) -> io::Result<Report> {
        versioned::read(path, "schema", SCHEMA)
    }

    /// Adds the results of `other`. Call [`Report::finish`] after the last.
    pub fn absorb(&mut self, other: Report) {
        self.stats.add(&other.stats);
        self.findings.extend(other.findings);
        add_new(&mut self.gaps, other.gaps);
        add_new(&mut self.bounds, other.bounds);
        add_new(&mut self.notes, other.notes);
        add_new(&mut self.entries, other.entries);
        self.files.extend(other.files);
        crate::coverage::merge(&mut self.coverage, other.coverage);
        add_new(&mut self.functions, other.functions);
        add_new(&mut self.tests, other.tests);
        other
            .database
            .into_iter()
            .for_each(|database| self.database.get_or_insert_default().absorb(database));
        self.suppressed.by_comment += other.suppressed.by_comment;
        self.suppressed.by_baseline += other.suppressed.by_baseline;
        self.suppressed.by_exclude += other.suppressed.by_exclude;
    }

    /// Orders the findings, keeps one for each place (an error before a warning), and settles `complete`.
    pub fn finish(&mut self) {
        self.schema = SCHEMA;
        self.complete = self.gaps.is_empty();
        self.findings.sort_by_cached_key(|finding| (finding.place(), finding.severity != Severity::Error));
        self.findings.dedup_by_key(|finding| finding.place());
        self.files.sort();
        self.files.dedup();
    }

    /// Makes this the report of the same project checked out at `root`.
    fn move_to(&mut self, root: &Path) {
        let in_findings = self.findings.iter_mut().flat_map(|finding| {
            let steps = finding.path.iter_mut().map(|step| &mut step.location.file);
            let frames = finding.stack.iter_mut().map(|frame| &mut frame.file);
            steps.chain(frames).chain([&mut finding.location.file])
        });
        let in_gaps = self.gaps.iter_mut().filter_map(|gap| Some(&mut gap.location.as_mut()?.file));
        let in_entries = self.entries.iter_mut().map(|entry| &mut entry.file);
        for path in in_findings
            .chain(self.coverage.iter_mut().map(|file| &mut file.file))
            .chain(in_gaps)
            .chain(in_entries)
            .chain(&mut self.files)
        {
            if let Ok(inside) = path.strip_prefix(&self.root) {
                *path = root.join(inside);
            }
        }
        self.root = root.to_owned();
    }
}

fn add_new<T: PartialEq>(items: &mut Vec<T>, more: Vec<T>) {
    for item in more {
        if !items.contains(&item) {
            items.push(item);
        }
    }
}

impl Stats {
    fn add(&mut self, other: &Stats) {
        self.paths += other.paths;
        self.merged += other.merged;
        self.queries += other.queries;
        self.z3_queries += other.z3_queries;
        self.mismatches += other.mismatches;
        self.divergences += other.divergences;
        self.sites += other.sites;
        self.branches += other.branches;
        self.branches_covered += other.branches_covered;
        let (seconds, other) = (&mut self.seconds, &other.seconds);
        seconds.frontend += other.frontend;
        seconds.taint += other.taint;
        seconds.build += other.build;
        seconds.run += other.run;
        seconds.solve += other.solve;
        seconds.confirm += other.confirm;
        // Programs and shards run side by side.
        seconds.total = seconds.total.max(other.total);
    }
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
