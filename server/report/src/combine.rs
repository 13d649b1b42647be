//! Joins several reports into one.

use std::io;
use std::path::{Path, PathBuf};

use checks::GapKind;

use crate::changes::Changes;
use crate::{Finding, Frame, Location, Report, SCHEMA, Severity, Stats, versioned};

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

    /// Whether it was there before the change that was checked.
    pub fn is_old(&self) -> bool {
        self.new == Some(false)
    }

    /// The same finding, placed inside its wrapper. A comment or a baseline may know it so.
    pub fn in_wrapper(&self) -> Option<Finding> {
        let Frame { function, file, line } = self.wrapper.clone()?;
        let location = Location { file, line, column: 1, end_line: line + 1, end_column: 1 };
        Some(Finding { function, location, wrapper: None, ..self.clone() })
    }
}

impl Report {
    /// Reads what `check --format json` wrote.
    pub fn read(path: &Path) -> io::Result<Report> {
        versioned::read(path, "schema", SCHEMA)
    }

    pub fn was_interrupted(&self) -> bool {
        self.has_gap(GapKind::Interrupted)
    }

    pub fn has_gap(&self, kind: GapKind) -> bool {
        self.gaps.iter().any(|gap| gap.kind == kind.name())
    }

    /// Whether finding nothing says nothing of something that was asked for. One shard cannot tell.
    pub fn misses_its_target(&self) -> bool {
        self.findings.iter().all(Finding::is_old) && !self.unsearched.is_empty() && self.part.is_none()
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
        self.lines.absorb(other.lines);
        add_new(&mut self.unsearched, other.unsearched);
        crate::coverage::merge(&mut self.coverage, other.coverage);
        add_new(&mut self.functions, other.functions);
        add_new(&mut self.tests, other.tests);
        other
            .database
            .into_iter()
            .for_each(|database| self.database.get_or_insert_default().absorb(database));
        if let Some(theirs) = other.changes {
            let ours = self.changes.take().unwrap_or_default();
            self.changes = Some(Changes::new(theirs.since.clone(), ours.each().chain(theirs.each())));
        }
        self.reach = self.reach.take().into_iter().chain(other.reach).max_by_key(|goal| goal.state);
        self.suppressed.by_comment += other.suppressed.by_comment;
        self.suppressed.by_baseline += other.suppressed.by_baseline;
        self.suppressed.by_exclude += other.suppressed.by_exclude;
    }

    /// Orders the findings, keeps one for each place (new before old, an error before a warning), and settles `complete`.
    pub fn finish(&mut self) {
        self.schema = SCHEMA;
        self.complete = self.gaps.is_empty();
        self.findings.sort_by_cached_key(|finding| {
            (finding.place(), finding.is_old(), finding.severity != Severity::Error)
        });
        self.findings.dedup_by_key(|finding| finding.place());
        (self.stats.lines_run, self.stats.lines_reachable) = self.lines.totals();
        // Another shard may have come to it, and a complete search shows that nothing can.
        self.unsearched
            .retain(|named| !self.complete && (named.function.is_some() || !self.lines.has_run(&named.path)));
        self.files.sort();
        self.files.dedup();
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
        self.native_runs += other.native_runs;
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
