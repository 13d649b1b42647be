//! What is known of one open file: the findings of its programs, and how far that can be relied on.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use report::{Entry, Finding, Location, Report};

use crate::anchor::Anchor;
use crate::functions::Functions;
use crate::status::{Phase, Status};
use crate::text::Text;

/// The files as one analysis saw them.
#[derive(Default)]
pub struct Snapshot(HashMap<PathBuf, Arc<Text>>);

impl Snapshot {
    pub fn text(&mut self, path: &Path) -> Arc<Text> {
        self.0.entry(path.to_owned()).or_insert_with(|| Arc::new(Text::read(path))).clone()
    }

    fn anchor(&mut self, location: &Location) -> Anchor {
        Anchor::new(location, self.text(&location.file))
    }
}

#[derive(Clone)]
pub struct Known {
    pub finding: Finding,
    pub anchor: Anchor,
    /// One for each step of the finding's path.
    pub steps: Vec<Anchor>,
    /// The code has changed since it was confirmed.
    pub is_stale: bool,
}

impl Known {
    fn new(finding: Finding, snapshot: &mut Snapshot) -> Known {
        let anchor = snapshot.anchor(&finding.location);
        let steps = finding.path.iter().map(|step| snapshot.anchor(&step.location)).collect();
        Known { finding, anchor, steps, is_stale: false }
    }
}

#[derive(Clone)]
pub struct Check {
    pub status: Status,
    pub findings: Vec<Known>,
    /// What the last report depended on, and where it started.
    pub files: BTreeSet<PathBuf>,
    pub entries: Vec<Entry>,
    /// Witnesses to try first. They outlast their findings until an analysis has run to its end.
    pub seeds: BTreeSet<PathBuf>,
    pub functions: Functions,
}

impl Check {
    pub fn new() -> Check {
        Check {
            status: Status::new(Phase::Unchecked, "not checked until it is saved"),
            findings: Vec::new(),
            files: BTreeSet::new(),
            entries: Vec::new(),
            seeds: BTreeSet::new(),
            functions: Functions::default(),
        }
    }

    pub fn depends_on(&self, file: &Path) -> bool {
        self.files.contains(file) || self.findings.iter().any(|known| known.anchor.file == file)
    }

    pub fn outdate(&mut self, status: Status) {
        self.status = status;
        self.functions.coverage.clear();
        self.findings.iter_mut().for_each(|known| known.is_stale = true);
    }

    pub fn confirm(&mut self, finding: Finding, snapshot: &mut Snapshot) {
        self.seeds.insert(finding.witness.clone());
        self.findings.retain(|known| known.finding.place() != finding.place());
        self.findings.push(Known::new(finding, snapshot));
    }

    /// The old witnesses have been tried, so what they did not confirm again is fixed.
    pub fn drop_stale(&mut self) {
        self.findings.retain(|known| !known.is_stale);
    }

    pub fn finish(&mut self, report: Report, snapshot: &mut Snapshot) {
        let witnesses = report.findings.iter().map(|finding| finding.witness.clone());
        // With no path run, nothing has been shown to be fixed.
        if report.complete || report.stats.paths > 0 {
            self.findings.clear();
            self.seeds.clear();
        }
        self.seeds.extend(witnesses);
        self.status = Status::of(&report);
        self.findings.extend(report.findings.into_iter().map(|finding| Known::new(finding, snapshot)));
        self.files = report.files.into_iter().collect();
        self.entries = report.entries;
        self.functions.checked = report.functions;
    }
}
