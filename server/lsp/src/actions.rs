//! The code actions on a finding, and the names of the commands behind them.

use std::collections::HashMap;

use report::Finding;
use serde_json::{Value, json};
use tower_lsp::lsp_types::{
    CodeAction, CodeActionKind, CodeActionOrCommand, Command, Position, Range, TextEdit, Url, WorkspaceEdit,
};

use crate::anchor::Follower;
use crate::commands::{DEBUG, OPEN_WITNESS, REACH, SEARCH_LONGER};
use crate::contracts;
use crate::present::{self, Shown};
use crate::state::State;
use crate::status::Phase;
use crate::workspace::Document;

/// For the findings on the lines of `range`.
pub fn at(state: &State, uri: &Url, range: Range) -> Vec<CodeActionOrCommand> {
    let Some(document) = state.workspace.documents.get(uri) else { return Vec::new() };
    let lines = Range::new(Position::new(range.start.line, 0), Position::new(range.end.line, u32::MAX));
    let shown = present::findings_at(state, uri, lines);
    let mut actions = Vec::new();
    for Shown { finding, diagnostic } in &shown {
        let which = if shown.len() > 1 { format!(" ({})", finding.kind) } else { String::new() };
        let witness = json!(finding.witness.to_string_lossy());
        let suppress = ignore_comment(document, diagnostic.range.start, finding).map(|edit| {
            let edit = WorkspaceEdit::new(HashMap::from([(uri.clone(), vec![edit])]));
            CodeAction { edit: Some(edit), ..action(format!("Suppress with a comment{which}")) }
        });
        let own = [
            command(format!("Debug this finding{which}"), DEBUG, witness.clone()),
            command(format!("Open the witness{which}"), OPEN_WITNESS, witness),
        ];
        let corrections = finding.corrections.iter().filter_map(|contract| {
            let edit = contracts::adding(state, &document.path, contract)?;
            Some(CodeAction {
                edit: Some(edit),
                ..action(format!("Assume no size: add the contract `{contract}`"))
            })
        });
        let own = own.into_iter().chain(corrections).chain(suppress);
        actions
            .extend(own.map(|action| CodeAction { diagnostics: Some(vec![diagnostic.clone()]), ..action }));
    }
    let check = state.checks.get(&document.path);
    let phase = check.map(|check| state.status_of(&document.path, check).phase);
    if phase == Some(Phase::OutOfTime) && (range.start.line == 0 || !shown.is_empty()) {
        actions.push(command("Search longer".to_owned(), SEARCH_LONGER, json!(uri)));
    }
    let (line, marks) =
        (range.start.line + 1, check.map(|own| own.examined.marks(document, &[], &mut Follower::default())));
    if marks.is_some_and(|marks| marks.unreached.contains(&line)) {
        actions.push(command(
            "Find an input that reaches this line".to_owned(),
            REACH,
            json!(format!("{uri}#{line}")),
        ));
    }
    let functions = check.map(|check| &check.functions);
    for (title, name, function) in
        functions.iter().flat_map(|own| own.actions(&document.path, &document.text, range.start.line))
    {
        let mut uri = uri.clone();
        uri.set_fragment(function);
        actions.push(command(title, name, json!(uri)));
    }
    if state.abilities.only_commands {
        return actions
            .into_iter()
            .filter_map(|action| action.command)
            .map(CodeActionOrCommand::Command)
            .collect();
    }
    actions.into_iter().map(CodeActionOrCommand::CodeAction).collect()
}

fn action(title: String) -> CodeAction {
    CodeAction { title, kind: Some(CodeActionKind::QUICKFIX), ..CodeAction::default() }
}

fn command(title: String, name: &str, argument: Value) -> CodeAction {
    let command = Command::new(title.clone(), name.to_owned(), Some(vec![argument]));
    CodeAction { command: Some(command), ..action(title) }
}

/// A block comment, which C89 has too. It goes before the expression where a comment or a backslash runs on into the line.
fn ignore_comment(document: &Document, at: Position, finding: &Finding) -> Option<TextEdit> {
    let Document { text, outline, .. } = Some(document).filter(|own| own.path == finding.location.file)?;
    let (comment, start) = (format!("/* breachpoint: ignore {} */", finding.kind), Position::new(at.line, 0));
    let is_continued = at.line > 0 && text.line(at.line as usize - 1).ends_with('\\');
    if is_continued || outline.is_in_comment(text.offset(start)) {
        return Some(TextEdit::new(Range::new(at, at), comment + " "));
    }
    let code = text.line(at.line as usize);
    let indent = &code[..code.len() - code.trim_start().len()];
    Some(TextEdit::new(Range::new(start, start), format!("{indent}{comment}{}", text.line_ending())))
}
