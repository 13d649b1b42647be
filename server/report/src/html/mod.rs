//! A report as one page that needs no other file. It has no script, and its policy forbids any.

mod listing;

use std::fmt::Write;
use std::path::Path;

use checks::GapKind;
use html_escape::encode_safe;

use crate::text::summary;
use crate::{Finding, Report, Severity, Sources, facts, portable, printable_line};

const STYLE: &str = include_str!("style.css");

/// Any text from a project or its input goes through here.
fn text(text: &str) -> String {
    encode_safe(&printable_line(text)).into_owned()
}

struct Page<'a> {
    report: &'a Report,
    sources: Sources,
    /// Those that have a listing, which its position names.
    files: Vec<&'a Path>,
    out: String,
}

pub fn render(report: &Report) -> String {
    let changed: Vec<_> =
        report.changes.iter().flat_map(|changes| changes.each()).map(|line| line.0).collect();
    let mut files: Vec<&Path> = report.lines.files().chain(changed.iter().map(|file| &**file)).collect();
    files.sort();
    files.dedup();
    let mut page = Page { report, sources: Sources::default(), files, out: String::new() };
    let (verdict, coverage) = summary::closing_line(report);
    _ = write!(
        page.out,
        "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <meta name=\"viewport\" content=\"width=device-width\">\n<title>Breachpoint: {verdict}</title>\n\
         <style>\n{STYLE}</style>\n<h1>Breachpoint: {verdict}</h1>\n<p>{coverage}</p>\n"
    );
    let name = |path: &Path| name(report, path);
    page.list("The change", report.changes.iter().flat_map(|changes| changes.summary(name)));
    page.list("The line to reach", report.reach.iter().flat_map(|goal| goal.summary(name)));
    report.reach.iter().filter_map(|goal| goal.run.as_ref()).for_each(|run| page.finding(run, "goal"));
    page.out += if report.findings.is_empty() { "" } else { "<h2>Findings</h2>\n" };
    let (old, new): (Vec<_>, Vec<_>) = report.findings.iter().partition(|finding| finding.is_old());
    for finding in new.into_iter().chain(old) {
        let severity = if finding.severity == Severity::Error { "error" } else { "warning" };
        page.finding(finding, if finding.is_old() { "old" } else { severity });
    }
    let unsearched = |named: &crate::Unsearched| named.function.clone().unwrap_or_else(|| name(&named.path));
    page.list("Not searched at all", report.unsearched.iter().map(unsearched));
    page.gaps();
    page.list("Bounds", report.bounds.iter().cloned());
    page.list("Notes", report.notes.iter().cloned().chain(summary::suppressed(report)));
    page.out += if page.files.is_empty() { "" } else { "<h2>Lines that ran</h2>\n" };
    (0..page.files.len()).for_each(|position| page.listing(position));
    page.out + "</html>\n"
}

fn name(report: &Report, path: &Path) -> String {
    portable(path, &report.root).display().to_string()
}

impl Page<'_> {
    fn list(&mut self, title: &str, items: impl Iterator<Item = String>) {
        let items: String = items.map(|item| format!("<li>{}</li>\n", text(&item))).collect();
        if !items.is_empty() {
            _ = write!(self.out, "<h2>{title}</h2>\n<ul>\n{items}</ul>\n");
        }
    }

    fn finding(&mut self, finding: &Finding, class: &str) {
        let (kind, message) = (text(&finding.kind), text(&finding.message));
        _ = writeln!(self.out, "<article class=\"{class}\">\n<h3>{kind}: {message}</h3>");
        self.path(finding);
        self.out += "<dl>\n";
        for (label, lines) in facts::of(finding, |path| name(self.report, path)) {
            let lines: Vec<_> = lines.iter().map(|line| text(line)).collect();
            _ = writeln!(self.out, "<dt>{}</dt><dd>{}</dd>", text(&label), lines.join("\n"));
        }
        self.out += "</dl>\n</article>\n";
    }

    fn gaps(&mut self) {
        let mut gaps: Vec<_> = self.report.gaps.iter().collect();
        gaps.sort_by_key(|gap| &gap.kind);
        self.out += if gaps.is_empty() { "" } else { "<h2>Gaps</h2>\n" };
        for group in gaps.chunk_by(|a, b| a.kind == b.kind) {
            let kind = GapKind::named(&group[0].kind);
            let (cause, advice) = kind.map_or(("", ""), |kind| (kind.cause(), kind.advice()));
            let title = text(&format!("{}: {cause} ({})", group[0].kind, group.len()));
            _ = writeln!(self.out, "<details>\n<summary>{title}</summary>\n<p>{}</p>\n<ul>", text(advice));
            for gap in group {
                let place = gap.location.as_ref().map(|at| self.link(&at.file, at.line) + ": ");
                _ = writeln!(self.out, "<li>{}{}</li>", place.unwrap_or_default(), text(&gap.message));
            }
            self.out += "</ul>\n</details>\n";
        }
    }

    fn link(&self, file: &Path, line: u32) -> String {
        let place = text(&format!("{}:{line}", name(self.report, file)));
        match self.files.binary_search(&file) {
            Ok(position) => format!("<a href=\"#f{position}-{line}\">{place}</a>"),
            Err(_) => place,
        }
    }
}
