//! The state of a file's check, and the notification that tells an editor of it.

use report::GapKind;
use report::Report;
use report::text::count;
use serde::{Deserialize, Serialize};
use tower_lsp::lsp_types::Url;
use tower_lsp::lsp_types::notification::Notification;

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
    /// Of the file's lines, from when it was asked for until the next save.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub coverage: Vec<report::coverage::Line>,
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

    pub fn of(report: &Report) -> Status {
        let (phase, verdict) = if report.complete {
            (Phase::Complete, "search complete")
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
