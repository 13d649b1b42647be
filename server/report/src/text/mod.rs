//! A report for the terminal, in the manner of rustc. The text has colours, which the caller may strip.

mod snippet;
mod summary;

use std::path::{Path, PathBuf};

use annotate_snippets::renderer::{
    DEFAULT_EMPHASIS_STYLE, DEFAULT_ERROR_STYLE, DEFAULT_NOTE_STYLE, DEFAULT_WARNING_STYLE,
};
use annotate_snippets::{AnnotationKind, Element, Level, Message, Renderer};

use self::snippet::{Label, snippet};
pub use self::summary::{count, stats};
use crate::{Finding, Gap, Report, Severity, Sources, printable};

/// Of gaps of one kind, and of a finding's callers, this many are shown. JSON has them all.
const SHOWN: usize = 5;

pub struct Printer {
    /// Paths inside it are shown relative to it.
    directory: PathBuf,
    sources: Sources,
}

impl Printer {
    pub fn new(directory: PathBuf) -> Printer {
        Printer { directory, sources: Sources::default() }
    }

    pub fn path(&self, path: &Path) -> String {
        printable(&path.strip_prefix(&self.directory).unwrap_or(path).to_string_lossy())
    }

    pub fn report(&mut self, report: &Report) -> String {
        let findings: String = report.findings.iter().map(|finding| self.finding(finding)).collect();
        findings + &self.ending(report)
    }

    pub fn finding(&mut self, finding: &Finding) -> String {
        let level = match finding.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
        };
        let title = level.primary_title(printable(&finding.message)).id(printable(&finding.kind));
        let group = title.elements(self.snippets(finding)).elements(self.footnotes(finding));
        Renderer::styled().render(&[group]) + "\n\n"
    }

    /// One snippet for each file on the path, the fault's first.
    fn snippets(&mut self, finding: &Finding) -> Vec<Element<'static>> {
        let text = format!("CWE-{} in `{}`", finding.cwe, finding.function);
        let mut files =
            vec![vec![Label { kind: AnnotationKind::Primary, location: &finding.location, text }]];
        for (i, step) in finding.path.iter().enumerate() {
            // A step in a loop is shown as it was last taken.
            if finding.path[i + 1..]
                .iter()
                .any(|later| later.location == step.location && later.role == step.role)
            {
                continue;
            }
            let label =
                Label { kind: AnnotationKind::Context, location: &step.location, text: step.message.clone() };
            match files.iter_mut().find(|labels| labels[0].location.file == step.location.file) {
                Some(labels) => labels.push(label),
                None => files.push(vec![label]),
            }
        }
        let render = |labels: Vec<Label>| {
            let file = &labels[0].location.file;
            snippet(self.path(file), &self.sources.get(file), labels)
        };
        files.into_iter().map(render).collect()
    }

    fn footnotes(&self, finding: &Finding) -> Vec<Message<'static>> {
        let note = |name: &str, text: &str| Level::NOTE.with_name(printable(name)).message(printable(text));
        let mut notes = Vec::new();
        for frame in finding.stack.iter().skip(1).take(SHOWN) {
            let caller = format!("`{}` at {}:{}", frame.function, self.path(&frame.file), frame.line);
            notes.push(note("called from", &caller));
        }
        notes.extend(finding.assumes.iter().map(|assumption| note("assumes", assumption)));
        notes.extend(finding.input.iter().map(|part| note(&part.label, &part.text)));
        if finding.input.is_empty() && finding.assumes.is_empty() {
            notes.push(note("input", "none is needed"));
        }
        notes.push(note("witness", &self.path(&finding.witness)));
        notes
    }

    /// All that follows the findings: notes, gaps and the closing line.
    pub fn ending(&self, report: &Report) -> String {
        let line = |level: Level<'static>, text: String| {
            let title = level.secondary_title(printable(&text));
            Renderer::styled().render(&[annotate_snippets::Group::with_title(title)]) + "\n"
        };
        let notes = report.notes.iter().cloned().chain(summary::suppressed(report));
        let mut text: String = notes.map(|note| line(Level::NOTE, note)).collect();
        let place = |at: &crate::Location| format!("{}:{}", self.path(&at.file), at.line);
        let database = report.database.iter().flat_map(|database| database.lines(place));
        text.extend(database.map(|fact| line(Level::NOTE.with_name("database"), fact)));
        text.extend(report.bounds.iter().map(|bound| line(Level::NOTE.with_name("bound"), bound.clone())));
        text.extend(
            self.gaps(&report.gaps).into_iter().map(|gap| line(Level::WARNING.with_name("gap"), gap)),
        );
        let coverage = crate::coverage::summary(&report.coverage);
        text.extend(coverage.into_iter().map(|part| line(Level::NOTE.with_name("coverage"), part)));
        text.extend(report.tests.iter().map(|path| line(Level::NOTE.with_name("wrote"), self.path(path))));

        let style = match (report.findings.is_empty(), report.complete) {
            (false, _) => DEFAULT_ERROR_STYLE,
            (true, false) => DEFAULT_WARNING_STYLE,
            (true, true) => DEFAULT_NOTE_STYLE,
        };
        let (verdict, coverage) = summary::closing_line(report);
        let bold = DEFAULT_EMPHASIS_STYLE;
        text + &format!("{style}{verdict}{style:#}{bold}: {coverage}{bold:#}\n")
    }

    fn gaps(&self, gaps: &[Gap]) -> Vec<String> {
        let mut gaps: Vec<&Gap> = gaps.iter().collect();
        gaps.sort_by_key(|gap| &gap.kind);
        let mut lines = Vec::new();
        for kind in gaps.chunk_by(|a, b| a.kind == b.kind) {
            let texts = kind.iter().map(|gap| match &gap.location {
                Some(at) => format!("{}:{}: {}", self.path(&at.file), at.line, gap.message),
                None => gap.message.clone(),
            });
            let mut texts: Vec<String> = texts.collect();
            // Several places of one line look the same here.
            texts.dedup();
            let more = texts.len().saturating_sub(SHOWN);
            lines.extend(texts.into_iter().take(SHOWN));
            if more > 0 {
                lines.push(format!("and {more} more of kind `{}`, which --format json lists", kind[0].kind));
            }
        }
        lines
    }
}
