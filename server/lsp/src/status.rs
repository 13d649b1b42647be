//! The state of a file's check, and the notification that tells an editor of it.

use std::path::Path;

use report::GapKind;
use report::Report;
use report::text::count;
use serde::{Deserialize, Serialize};
use tower_lsp::lsp_types::Url;
use tower_lsp::lsp_types::notification::Notification;

use crate::examined::Marks;
use crate::failure::complaints;

const COMPLETE: &str = "search complete";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    Unchecked,
    Paused,
    /// Or waiting for its turn.
    Running,
    Complete,
    OutOfTime,
    /// More time would not help.
    Incomplete,
    Failed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Status {
    #[serde(rename = "state")]
    pub phase: Phase,
    /// One line.
    pub message: String,
    /// What could not be examined, and what was assumed.
    pub details: Vec<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct FileStatus {
    pub uri: Url,
    #[serde(flatten)]
    pub status: Status,
    /// In all of the file's programs.
    pub findings: usize,
    /// The search goes on in the background.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub continues: bool,
    #[serde(flatten)]
    pub marks: Marks,
}

impl Notification for FileStatus {
    type Params = FileStatus;
    const METHOD: &'static str = "breachpoint/status";
}

impl Status {
    pub fn new(phase: Phase, message: &str) -> Status {
        Status { phase, message: message.to_owned(), details: Vec::new() }
    }

    pub fn failed(why: &str) -> Status {
        let mut lines = why.lines().map(report::printable_line);
        let message = format!("not checked: {}", lines.next().unwrap_or_default());
        Status { phase: Phase::Failed, message, details: lines.collect() }
    }

    /// Whether a compiler has complained of a file of this name.
    pub fn names(&self, file: &Path) -> bool {
        complaints(&self.details).any(|complaint| complaint.file.file_name() == file.file_name())
    }

    /// The other entries were left out.
    pub fn limit_to(&mut self, function: &str) {
        if self.phase == Phase::Complete {
            self.phase = Phase::Incomplete;
            self.message = self.message.replace(COMPLETE, "but the search is incomplete");
        }
        self.message += &format!(": only {function} is checked");
    }

    pub fn of(report: &Report) -> Status {
        let (phase, verdict) = if report.complete {
            (Phase::Complete, COMPLETE)
        } else if report.has_gap(GapKind::Timeout) {
            (Phase::OutOfTime, "but the search ran out of time")
        } else {
            (Phase::Incomplete, "but the search is incomplete")
        };
        let found = match report.findings.len() {
            0 => "no findings".to_owned(),
            n => count(n as u64, "finding"),
        };
        let hidden =
            report.suppressed.by_comment + report.suppressed.by_baseline + report.suppressed.by_exclude;
        let hidden = if hidden > 0 { format!(" ({hidden} suppressed)") } else { String::new() };

        let gaps = report.gaps.iter().map(|gap| match &gap.location {
            Some(at) => {
                format!("{}:{}: {}", at.file.file_name().unwrap_or_default().display(), at.line, gap.message)
            }
            None => gap.message.clone(),
        });
        let entries = report.entries.iter().map(|entry| {
            let file = entry.file.strip_prefix(&report.root).unwrap_or(&entry.file);
            format!("started from {} in {}", entry.function, file.display())
        });
        let details = gaps
            .chain(report::coverage::summary(&report.coverage))
            .chain(report.notes.iter().chain(&report.bounds).cloned())
            .chain(entries);
        let details = details.map(|detail| report::printable(&detail)).collect();
        Status { phase, message: format!("{found}{hidden}, {verdict}"), details }
    }
}
