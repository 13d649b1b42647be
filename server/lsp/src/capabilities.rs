//! What the editor and the server tell each other that they can do.

use serde_json::{Value, json};
use tower_lsp::lsp_types::*;

/// What the editor can do beyond the basics.
#[derive(Clone, Copy, Default)]
pub struct Abilities {
    pub progress: bool,
    pub show_document: bool,
    pub configuration: bool,
    pub watch_files: bool,
    /// It prefers Markdown in a hover.
    pub markdown: bool,
    /// Its code actions must be plain commands.
    pub only_commands: bool,
    /// An edit may make a file.
    pub creates_files: bool,
    /// It shows `breachpoint/status`.
    pub status: bool,
}

impl Abilities {
    /// The transport has put all of them under `experimental`, as they came.
    pub fn of(capabilities: &ClientCapabilities) -> Abilities {
        let json = json!(capabilities.experimental);
        let formats = json.pointer("/textDocument/hover/contentFormat").and_then(Value::as_array);
        let format =
            formats.into_iter().flatten().find(|&format| format == "markdown" || format == "plaintext");
        let has = |pointer: &str| json.pointer(pointer) == Some(&Value::Bool(true));
        let declares = |pointer: &str| json.pointer(pointer).is_some_and(Value::is_object);
        Abilities {
            progress: has("/window/workDoneProgress"),
            show_document: has("/window/showDocument/support"),
            configuration: has("/workspace/configuration"),
            watch_files: has("/workspace/didChangeWatchedFiles/dynamicRegistration"),
            markdown: format.is_some_and(|format| format == "markdown"),
            // The Eclipse plug-in declares nothing about documents, and needs whole actions.
            only_commands: declares("/textDocument")
                && !declares("/textDocument/codeAction/codeActionLiteralSupport"),
            creates_files: json
                .pointer("/workspace/workspaceEdit/resourceOperations")
                .and_then(Value::as_array)
                .is_some_and(|all| all.contains(&json!("create"))),
            status: has("/experimental/breachpointStatus"),
        }
    }
}

/// No navigation, completion or formatting: those stay with clangd.
pub fn ours(editor: Abilities) -> ServerCapabilities {
    let kinds = CodeActionOptions {
        code_action_kinds: Some(vec![CodeActionKind::QUICKFIX]),
        ..CodeActionOptions::default()
    };
    ServerCapabilities {
        text_document_sync: Some(TextDocumentSyncCapability::Options(TextDocumentSyncOptions {
            open_close: Some(true),
            change: Some(TextDocumentSyncKind::INCREMENTAL),
            will_save: Some(true),
            will_save_wait_until: None,
            save: Some(TextDocumentSyncSaveOptions::Supported(true)),
        })),
        hover_provider: Some(true.into()),
        code_action_provider: Some(if editor.only_commands { true.into() } else { kinds.into() }),
        execute_command_provider: Some(ExecuteCommandOptions {
            commands: crate::commands::COMMANDS.map(str::to_owned).into(),
            ..ExecuteCommandOptions::default()
        }),
        workspace: Some(WorkspaceServerCapabilities {
            workspace_folders: Some(WorkspaceFoldersServerCapabilities {
                supported: Some(true),
                change_notifications: Some(OneOf::Left(true)),
            }),
            file_operations: None,
        }),
        ..ServerCapabilities::default()
    }
}
