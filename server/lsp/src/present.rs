//! Shows findings and failures as diagnostics and hovers, at their places in the editor's present text.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Arc;

use report::{Finding, Severity, printable};
use serde_json::json;
use tower_lsp::lsp_types::{
    CodeDescription, Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, Hover, HoverContents,
    Location, MarkupContent, MarkupKind, NumberOrString, Position, Range, Url,
};

use crate::anchor::{Anchor, Follower};
use crate::checks::Known;
use crate::failure::complaints;
use crate::state::State;
use crate::status::{Phase, Status};
use crate::text::Text;
use crate::workspace::Document;

const SOURCE: &str = "breachpoint";

pub struct Shown<'a> {
    pub finding: &'a Finding,
    pub diagnostic: Diagnostic,
}

struct Locator<'a> {
    state: &'a State,
    follower: &'a mut Follower,
}

impl Locator<'_> {
    /// One for each name under which the file is open. Edited text has none.
    fn locate(&mut self, anchor: &Anchor) -> Vec<Location> {
        let workspace = &self.state.workspace;
        let open = workspace.documents_of(&anchor.file);
        let mut texts: Vec<(Url, &Arc<Text>)> =
            open.map(|(uri, document)| (uri.clone(), &document.text)).collect();
        if texts.is_empty() {
            texts.extend(workspace.uri_of(&anchor.file).map(|uri| (uri, &anchor.saved)));
        }
        let follow = |(uri, text)| Some(Location::new(uri, self.follower.range(anchor, text)?));
        texts.into_iter().filter_map(follow).collect()
    }

    fn diagnostic(&mut self, known: &Known, range: Range) -> Diagnostic {
        let finding = &known.finding;
        let path = finding.path.iter().zip(&known.steps).filter_map(|(step, anchor)| {
            let location = self.locate(anchor).into_iter().next()?;
            Some(DiagnosticRelatedInformation { location, message: printable(&step.listed(&anchor.code())) })
        });
        let definition = format!("https://cwe.mitre.org/data/definitions/{}.html", finding.cwe);
        Diagnostic {
            range,
            severity: Some(match finding.severity {
                Severity::Error => DiagnosticSeverity::ERROR,
                Severity::Warning => DiagnosticSeverity::WARNING,
            }),
            code: Some(NumberOrString::String(finding.kind.clone())),
            code_description: Url::parse(&definition).ok().map(|href| CodeDescription { href }),
            source: Some(SOURCE.to_owned()),
            message: message(finding),
            related_information: Some(path.collect()),
            tags: None,
            data: Some(json!({ "witness": finding.witness.to_string_lossy(), "stale": known.is_stale })),
        }
    }
}

fn message(finding: &Finding) -> String {
    let input = finding.input.iter().map(|part| format!("{}: {}", part.label, part.text));
    let assumptions = finding.assumes.iter().map(|assumption| format!("assuming {assumption}"));
    let lines =
        [format!("{} (CWE-{})", finding.message, finding.cwe)].into_iter().chain(input).chain(assumptions);
    lines.map(|line| printable(&line)).collect::<Vec<_>>().join("\n")
}

/// Several files may lead to one finding. It is shown once, as last confirmed.
pub fn findings<'a>(state: &'a State, follower: &mut Follower) -> BTreeMap<Url, Vec<Shown<'a>>> {
    let mut all: Vec<&Known> = state.checks.values().flat_map(|check| &check.findings).collect();
    all.sort_by_key(|known| (known.is_stale, known.finding.severity != Severity::Error));
    let mut locator = Locator { state, follower };
    let mut files: BTreeMap<Url, Vec<Shown>> = BTreeMap::new();
    for known in all {
        let mut places = locator.locate(&known.anchor);
        // A wrapper in the same file is in plain sight.
        let inner =
            known.inner.as_ref().filter(|inner| inner.file != known.anchor.file && !places.is_empty());
        places.extend(inner.into_iter().flat_map(|inner| locator.locate(inner)));
        for Location { uri, range } in places {
            let shown = files.entry(uri).or_default();
            let is_twin = |other: &Shown| {
                other.finding.kind == known.finding.kind
                    && other.diagnostic.range.start.line == range.start.line
            };
            if !shown.iter().any(is_twin) {
                shown.push(Shown { finding: &known.finding, diagnostic: locator.diagnostic(known, range) });
            }
        }
    }
    files.values_mut().for_each(|shown| shown.sort_by_key(|shown| shown.diagnostic.range.start));
    files
}

pub fn findings_at<'a>(state: &'a State, uri: &Url, range: Range) -> Vec<Shown<'a>> {
    let mut shown = findings(state, &mut Follower::default()).remove(uri).unwrap_or_default();
    shown.retain(|shown| {
        shown.diagnostic.range.start <= range.end && range.start <= shown.diagnostic.range.end
    });
    shown
}

/// Keep a file that was not fully examined from looking clean. They stand at a compiler's first error, or on the first line.
pub fn notices(state: &State, status: &Status, (uri, document): (&Url, &Document)) -> Vec<(Url, Diagnostic)> {
    let (severity, code) = match status.phase {
        Phase::Failed => (DiagnosticSeverity::WARNING, "failed"),
        Phase::OutOfTime if !state.abilities.status => (DiagnosticSeverity::INFORMATION, "out-of-time"),
        Phase::Incomplete if !state.abilities.status => (DiagnosticSeverity::INFORMATION, "incomplete"),
        _ => return Vec::new(),
    };
    let notice = |range, message| Diagnostic {
        range,
        severity: Some(severity),
        code: Some(NumberOrString::String(code.to_owned())),
        source: Some(SOURCE.to_owned()),
        message,
        ..Diagnostic::default()
    };
    let whole = [std::slice::from_ref(&status.message), &status.details].concat().join("\n");
    let at_top = (uri.clone(), notice(rest_of_line(&document.text, 1, 1), whole.clone()));
    let first = complaints(&status.details).next().filter(|_| status.phase == Phase::Failed);
    let Some((file, complaint)) = first.and_then(|own| Some((own.real_file(&document.path)?, own))) else {
        return vec![at_top];
    };
    let range = |text: &Text| rest_of_line(text, complaint.line, complaint.column);
    if file == document.path {
        return vec![(uri.clone(), notice(range(&document.on_disk), whole))];
    }
    let words = format!("not checked, since this does not compile: {}", complaint.words);
    let there = state.workspace.uri_of(&file).map(|uri| (uri, notice(range(&Text::read(&file)), words)));
    [at_top].into_iter().chain(there).collect()
}

/// Both count from 1. A compiler's column may count a tab as several, so past the end it means the whole line.
fn rest_of_line(text: &Text, line: u32, column: u32) -> Range {
    let (line, column) = (line.saturating_sub(1) as usize, column.saturating_sub(1) as usize);
    let is_exact = column < text.line(line).chars().count() && !text.line(line).contains('\t');
    Range::new(text.position(line, if is_exact { column } else { 0 }), text.position(line, usize::MAX))
}

/// There is none away from findings, which leaves the rest of the file to other servers.
pub fn hover(state: &State, uri: &Url, position: Position) -> Option<Hover> {
    let shown = findings_at(state, uri, Range::new(position, position));
    let range = shown.first()?.diagnostic.range;
    let text = shown.iter().map(|shown| values(shown.finding)).collect::<Vec<_>>().join("\n");
    let contents = if state.abilities.markdown {
        // No line starts with the program's own text, so none can close the fence.
        MarkupContent { kind: MarkupKind::Markdown, value: format!("```c\n{text}```") }
    } else {
        MarkupContent { kind: MarkupKind::PlainText, value: text }
    };
    Some(Hover { contents: HoverContents::Markup(contents), range: Some(range) })
}

fn values(finding: &Finding) -> String {
    let mut text = format!("// at the {} in {}\n", finding.kind, printable(&finding.function));
    for value in &finding.values {
        _ = writeln!(text, "{} = {}", printable(&value.name), printable(&value.value));
    }
    for caller in finding.stack.iter().skip(1) {
        let file = caller.file.file_name().unwrap_or_default().to_string_lossy();
        _ = writeln!(
            text,
            "// called from {} at {}:{}",
            printable(&caller.function),
            printable(&file),
            caller.line
        );
    }
    text
}
