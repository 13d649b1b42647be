//! What is known of one file: the findings of its programs, and how far that can be relied on.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use report::{Entry, Finding, GapKind, Location, Report, witness};

use crate::anchor::Anchor;
use crate::examined::Examined;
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

pub struct Known {
    pub finding: Finding,
    pub anchor: Anchor,
    /// Of the fault itself, if that is in a thin wrapper that the finding's place calls.
    pub inner: Option<Anchor>,
    /// One for each step of the finding's path.
    pub steps: Vec<Anchor>,
    /// The code has changed since it was confirmed.
    pub is_stale: bool,
    /// Where its witness starts.
    entry: Option<Entry>,
}

/// The file of the finding's witness that holds its first input.
pub fn input_file(finding: &Finding) -> PathBuf {
    finding.witness.join(finding.input.first().map_or(witness::METADATA, |part| &part.name))
}

impl Known {
    fn new(finding: Finding, snapshot: &mut Snapshot) -> Known {
        let anchor = snapshot.anchor(&finding.location);
        let inner = finding
            .wrapper
            .as_ref()
            .map(|own| Anchor::of_line(&own.file, own.line, snapshot.text(&own.file)));
        let steps = finding.path.iter().map(|step| snapshot.anchor(&step.location)).collect();
        let entry = witness::read(&finding.witness).ok().map(|witness| witness.metadata.entry);
        Known { finding, anchor, inner, steps, is_stale: false, entry }
    }

    pub fn anchors(&self) -> impl Iterator<Item = &Anchor> {
        [&self.anchor].into_iter().chain(&self.inner).chain(&self.steps)
    }

    /// An entry tries its witnesses before all else.
    fn was_tried(&self, report: &Report) -> bool {
        self.entry.as_ref().is_none_or(|entry| report.entries.contains(entry))
    }

    /// Whether time ran out before its entry had a turn.
    fn was_passed_over(&self, report: &Report, snapshot: &mut Snapshot) -> bool {
        let is_there = |entry: &Entry| {
            report.files.contains(&entry.file)
                && snapshot.text(&entry.file).lines().any(|line| line.contains(&entry.function))
        };
        report.has_gap(GapKind::Timeout)
            && !self.was_tried(report)
            && self.entry.as_ref().is_some_and(is_there)
    }
}

pub struct Check {
    pub status: Status,
    pub findings: Vec<Known>,
    /// What the last report depended on, and where it started.
    pub files: BTreeSet<PathBuf>,
    pub entries: Vec<Entry>,
    /// Witnesses to try first. They outlast their findings until an analysis has run to its end.
    pub seeds: BTreeSet<PathBuf>,
    pub functions: Functions,
    pub examined: Examined,
    /// Whether the file has been changed, and when it last was or was opened.
    pub recency: (bool, u64),
    /// How long it has been searched in the background since its programs changed.
    pub idled: Duration,
}

impl Check {
    pub fn new() -> Check {
        let (findings, files, entries, seeds, functions, examined, recency, idled) = Default::default();
        let status = Status::new(Phase::Unchecked, "not checked until it is saved");
        Check { status, findings, files, entries, seeds, functions, examined, recency, idled }
    }

    /// On a file, or on anything in a folder.
    pub fn depends_on(&self, path: &Path) -> bool {
        let shown = self.findings.iter().flat_map(Known::anchors).map(|anchor| &anchor.file);
        self.files.iter().chain(shown).any(|file| file.starts_with(path))
    }

    /// Until a report has told, a warning shows that there are several.
    pub fn has_one_entry(&self) -> bool {
        self.entries.len() <= 1 && self.findings.iter().all(|known| known.finding.assumes.is_empty())
    }

    pub fn outdate(&mut self, status: Status) {
        (self.status, self.idled) = (status, Duration::ZERO);
        self.functions.coverage.clear();
        self.examined.is_outdated = true;
        self.findings.iter_mut().for_each(|known| known.is_stale = true);
    }

    pub fn confirm(&mut self, finding: Finding, snapshot: &mut Snapshot) {
        self.seeds.insert(finding.witness.clone());
        self.findings.retain(|known| known.finding.place() != finding.place());
        self.findings.push(Known::new(finding, snapshot));
    }

    pub fn withdraw(&mut self, finding: &Finding) {
        self.seeds.remove(&finding.witness);
        self.findings.retain(|known| known.finding.place() != finding.place());
    }

    /// The old witnesses have been tried, so what they did not confirm again is fixed.
    pub fn drop_stale(&mut self) {
        self.findings.retain(|known| !known.is_stale);
    }

    /// The report is that of another file, whose own check has whatever is left of these findings in it.
    pub fn drop_refuted(&mut self, report: &Report, file: &Path) {
        self.findings
            .retain(|known| !(known.is_stale && known.anchor.file == file && known.was_tried(report)));
    }

    pub fn finish(&mut self, report: &Report, path: &Path, snapshot: &mut Snapshot) {
        // With no path run, nothing has been shown to be fixed.
        if report.complete || report.stats.paths > 0 {
            self.findings.retain(|known| known.was_passed_over(report, snapshot));
            // The other entries' witnesses wait for the pin to end.
            if self.functions.pinned.is_none() {
                self.seeds = self.findings.iter().map(|known| known.finding.witness.clone()).collect();
            }
        }
        report.findings.iter().for_each(|finding| self.confirm(finding.clone(), snapshot));
        self.status = Status::of(report);
        if let Some(pinned) = &self.functions.pinned {
            self.status.limit_to(pinned);
        }
        self.examined.take(report, (path, snapshot.text(path)), self.functions.pinned.is_none());
        (self.files, self.entries) = (report.files.iter().cloned().collect(), report.entries.clone());
        self.functions.checked = report.functions.clone();
    }
}
