//! The edit that adds a line to the `contract` setting of a project.

use std::path::Path;

use tower_lsp::lsp_types::{
    CreateFile, DocumentChangeOperation, DocumentChanges, OneOf, OptionalVersionedTextDocumentIdentifier,
    Position, Range, ResourceOp, TextDocumentEdit, TextEdit, Url, WorkspaceEdit,
};

use crate::state::State;
use crate::text::Text;

/// The settings are those that apply to `source`. `None` if the editor cannot make the file that they need.
pub fn adding(state: &State, source: &Path, contract: &str) -> Option<WorkspaceEdit> {
    let file = engine::project_root(source).join(engine::SETTINGS_FILE);
    let (open, saved) = (state.workspace.documents_of(&file).next(), Text::read(&file));
    let uri = open.map_or_else(|| Url::from_file_path(&file).ok(), |(uri, _)| Some(uri.clone()))?;
    let edit = insertion(open.map_or(&saved, |(_, document)| &document.text), contract);
    if file.exists() {
        return Some(WorkspaceEdit::new([(uri, vec![edit])].into()));
    }
    let create = ResourceOp::Create(CreateFile { uri: uri.clone(), options: None, annotation_id: None });
    let text_document = OptionalVersionedTextDocumentIdentifier { uri, version: None };
    let fill = TextDocumentEdit { text_document, edits: vec![OneOf::Left(edit)] };
    let steps = vec![DocumentChangeOperation::Op(create), DocumentChangeOperation::Edit(fill)];
    state.abilities.creates_files.then(|| WorkspaceEdit {
        document_changes: Some(DocumentChanges::Operations(steps)),
        ..WorkspaceEdit::default()
    })
}

/// A new key goes first, where no table has begun.
fn insertion(settings: &Text, contract: &str) -> TextEdit {
    let opening = settings.lines().enumerate().find_map(|(number, line)| {
        let (key, _) = line.split_once('[')?;
        (key.trim().strip_suffix('=')?.trim_end() == "contract")
            .then(|| settings.position(number, key.chars().count() + 1))
    });
    let (at, text) = match opening {
        Some(at) => (at, format!("\"{contract}\", ")),
        None => (Position::new(0, 0), format!("contract = [\"{contract}\"]{}", settings.line_ending())),
    };
    TextEdit::new(Range::new(at, at), text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn added(settings: &str) -> Vec<String> {
        let text = Text::new(settings.to_owned());
        let edit = insertion(&text, "f: p[]");
        text.edited(edit.range, &edit.new_text).lines().map(str::to_owned).take(2).collect()
    }

    #[test]
    fn the_list_is_begun_or_continued() {
        assert_eq!(added("[[protocol]]\n"), ["contract = [\"f: p[]\"]", "[[protocol]]"]);
        assert_eq!(
            added("jobs = 1\ncontract=[\"g: q[4]\"]\n"),
            ["jobs = 1", "contract=[\"f: p[]\", \"g: q[4]\"]"]
        );
    }
}
