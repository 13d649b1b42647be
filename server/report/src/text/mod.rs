//! A report for the terminal, in the manner of rustc. The text has colours, which the caller may strip.

mod snippet;
pub(crate) mod summary;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use annotate_snippets::renderer::{
    DEFAULT_EMPHASIS_STYLE, DEFAULT_ERROR_STYLE, DEFAULT_NOTE_STYLE, DEFAULT_WARNING_STYLE,
};
use annotate_snippets::{AnnotationKind, Element, Level, Message, Renderer};
use checks::GapKind;

use self::snippet::{Label, snippet};
pub use self::summary::{some_of, stats};
pub use crate::plural::count;
use crate::{Finding, Gap, Report, Severity, Sources, Unsearched, facts, printable};

/// Of gaps of one kind, this many are shown. JSON has them all.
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
        let run = report.reach.iter().filter_map(|goal| goal.run.as_ref());
        let run: String =
            run.map(|run| self.run(run, Level::NOTE, format!("in `{}`", run.function))).collect();
        findings + &run + &self.ending(report)
    }

    pub fn finding(&mut self, finding: &Finding) -> String {
        let level = match finding.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
        };
        self.run(finding, level, format!("CWE-{} in `{}`", finding.cwe, finding.function))
    }

    /// `label` goes under the place where it ends.
    fn run(&mut self, finding: &Finding, level: Level<'static>, label: String) -> String {
        let title = level.primary_title(printable(&finding.message)).id(printable(&finding.kind));
        let group = title.elements(self.snippets(finding, label)).elements(self.footnotes(finding));
        Renderer::styled().render(&[group]) + "\n\n"
    }

    /// One snippet for each file on the path, the fault's first.
    fn snippets(&mut self, finding: &Finding, text: String) -> Vec<Element<'static>> {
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
        let note =
            |(name, lines): (String, Vec<String>)| Level::NOTE.with_name(name).message(lines.join("\n"));
        facts::of(finding, |path| self.path(path)).into_iter().map(note).collect()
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
        text += &self.gaps(&report.gaps);
        let changes = report.changes.iter().flat_map(|changes| changes.summary(|path| self.path(path)));
        text.extend(changes.map(|part| line(Level::NOTE.with_name("changes"), part)));
        let goal = report.reach.iter().flat_map(|goal| goal.summary(|path| self.path(path)));
        text.extend(goal.map(|part| line(Level::NOTE.with_name("reach"), part)));
        let coverage = crate::coverage::summary(&report.coverage);
        text.extend(coverage.into_iter().map(|part| line(Level::NOTE.with_name("coverage"), part)));
        text.extend(report.tests.iter().map(|path| line(Level::NOTE.with_name("wrote"), self.path(path))));
        for Unsearched { path, function } in report.unsearched.iter().filter(|_| report.part.is_none()) {
            let path =
                Some(self.path(path)).filter(|path| !path.is_empty()).unwrap_or("this folder".to_owned());
            let named = function.as_ref().map_or(path, |function| format!("`{function}`"));
            let level = if report.findings.is_empty() { Level::ERROR } else { Level::WARNING };
            text += &line(level, format!("{named} was not searched at all"));
        }

        let style = match (report.findings.is_empty(), report.complete) {
            (false, _) => DEFAULT_ERROR_STYLE,
            (true, false) => DEFAULT_WARNING_STYLE,
            (true, true) => DEFAULT_NOTE_STYLE,
        };
        let (verdict, coverage) = summary::closing_line(report);
        let bold = DEFAULT_EMPHASIS_STYLE;
        text + &format!("{style}{verdict}{style:#}{bold}: {coverage}{bold:#}\n")
    }

    /// A paragraph for each kind: its cause, the first few, and what to do.
    fn gaps(&self, gaps: &[Gap]) -> String {
        let mut gaps: Vec<&Gap> = gaps.iter().collect();
        gaps.sort_by_key(|gap| &gap.kind);
        let mut text = String::new();
        for group in gaps.chunk_by(|a, b| a.kind == b.kind) {
            let lines = group.iter().map(|gap| match &gap.location {
                Some(at) => format!("{}:{}: {}", self.path(&at.file), at.line, gap.message),
                None => gap.message.clone(),
            });
            // Several places of one line look the same here.
            let mut seen = HashSet::new();
            let mut lines: Vec<String> = lines.filter(|line| seen.insert(line.clone())).collect();
            let (kind, explanation) = (&group[0].kind, GapKind::named(&group[0].kind));
            let title = match (&explanation, lines.len()) {
                (Some(explanation), all @ 2..) => format!("{} ({all})", explanation.cause()),
                _ => lines.remove(0),
            };
            let more = lines.drain(SHOWN.min(lines.len())..).count();
            lines.extend((more > 0).then(|| format!("and {more} more, which `--format json` lists")));
            lines.extend(explanation.map(|explanation| format!("help: {}", explanation.advice())));
            let (style, kind) = (DEFAULT_WARNING_STYLE, printable(kind));
            text += &format!("{style}gap[{kind}]{style:#}: {}\n", printable(&title));
            text.extend(lines.iter().map(|line| format!("    {}\n", printable(line))));
        }
        text
    }
}
