//! What the editor and the server tell each other that they can do.

use serde_json::{Value, json};
use tower_lsp::lsp_types::*;

use crate::actions;

/// What the editor can do beyond the basics.
#[derive(Clone, Copy, Default)]
pub struct Abilities {
    pub progress: bool,
    pub show_document: bool,
    pub configuration: bool,
    pub watch_files: bool,
    pub markdown: bool,
    /// It shows `breachpoint/status`.
    pub status: bool,
}

impl Abilities {
    pub fn of(capabilities: &ClientCapabilities) -> Abilities {
        let json = json!(capabilities);
        let has = |pointer: &str| json.pointer(pointer) == Some(&Value::Bool(true));
        let formats = json.pointer("/textDocument/hover/contentFormat").and_then(Value::as_array);
        Abilities {
            progress: has("/window/workDoneProgress"),
            show_document: has("/window/showDocument/support"),
            configuration: has("/workspace/configuration"),
            watch_files: has("/workspace/didChangeWatchedFiles/dynamicRegistration"),
            markdown: formats.is_some_and(|formats| formats.contains(&json!("markdown"))),
            status: has("/experimental/breachpointStatus"),
        }
    }
}

/// No navigation, completion or formatting: those stay with clangd.
pub fn ours() -> ServerCapabilities {
    ServerCapabilities {
        text_document_sync: Some(TextDocumentSyncCapability::Options(TextDocumentSyncOptions {
            open_close: Some(true),
            change: Some(TextDocumentSyncKind::INCREMENTAL),
            will_save: Some(true),
            will_save_wait_until: None,
            save: Some(TextDocumentSyncSaveOptions::Supported(true)),
        })),
        hover_provider: Some(true.into()),
        code_action_provider: Some(CodeActionProviderCapability::Options(CodeActionOptions {
            code_action_kinds: Some(vec![CodeActionKind::QUICKFIX]),
            ..CodeActionOptions::default()
        })),
        execute_command_provider: Some(ExecuteCommandOptions {
            commands: actions::COMMANDS.map(str::to_owned).into(),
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
