//! LSP's methods. Messages are handled one at a time, so none of these may wait for the editor's answer.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::*;
use tower_lsp::{Client, LanguageServer};

use crate::capabilities::{self, Abilities};
use crate::config::{self, Config};
use crate::state::{Cause, Shared, State};
use crate::workspace::real_path;
use crate::{actions, present, publish};

#[derive(Clone)]
pub struct Backend {
    pub client: Client,
    shared: Shared,
    program: PathBuf,
}

impl Backend {
    pub fn new(client: Client, shared: Shared, program: PathBuf) -> Backend {
        Backend { client, shared, program }
    }

    async fn configure(&self, json: &Value) {
        let config = Config::parse(json);
        let problem = config.as_ref().err().map(|why| format!("Breachpoint's settings are wrong: {why}"));
        self.shared.change(|state| state.configure(config));
        if let Some(problem) = problem {
            self.client.show_message(MessageType::ERROR, problem).await;
        }
    }

    async fn fetch_configuration(self) {
        let item = ConfigurationItem { scope_uri: None, section: Some(config::SECTION.to_owned()) };
        let answers = self.client.configuration(vec![item]).await.unwrap_or_default();
        if let Some(json) = answers.first().filter(|json| !json.is_null()) {
            self.configure(json).await;
        }
    }

    fn check(&self, uri: &str, cause: Cause) -> Result<()> {
        let path = Url::parse(uri).ok().and_then(|uri| real_path(&uri));
        self.shared.change(|state| {
            let path = path.filter(|path| state.checks.contains_key(path));
            let path = path.ok_or_else(|| Error::invalid_params(format!("{uri} is not an open C file")))?;
            state.request(vec![path], cause);
            Ok(())
        })
    }

    /// The file of a present finding's witness that holds its first input.
    fn input_file(&self, witness: &str) -> Result<PathBuf> {
        let state = self.shared.lock();
        let mut findings =
            state.checks.values().flat_map(|check| &check.findings).map(|known| &known.finding);
        let finding = findings.find(|finding| finding.witness == Path::new(witness));
        let finding =
            finding.ok_or_else(|| Error::invalid_params(format!("no finding has the witness {witness}")))?;
        Ok(finding.witness.join(finding.input.first().map_or(report::witness::METADATA, |part| &part.name)))
    }
}

#[tower_lsp::async_trait]
impl LanguageServer for Backend {
    async fn initialize(&self, params: InitializeParams) -> Result<InitializeResult> {
        let abilities = Abilities::of(&params.capabilities);
        self.shared.change(|state| {
            state.abilities = abilities;
            // An editor outside our container names a process that we cannot see.
            state.editor = params.process_id.filter(|&pid| crate::exists(pid));
            match &params.workspace_folders {
                Some(folders) => folders.iter().for_each(|folder| state.workspace.add_folder(&folder.uri)),
                None => params.root_uri.iter().for_each(|uri| state.workspace.add_folder(uri)),
            }
        });
        self.configure(&params.initialization_options.unwrap_or_default()).await;
        let version = Some(env!("CARGO_PKG_VERSION").to_owned());
        let server_info = Some(ServerInfo { name: "breachpoint".to_owned(), version });
        Ok(InitializeResult { capabilities: capabilities::ours(abilities), server_info })
    }

    async fn initialized(&self, _: InitializedParams) {
        if !self.shared.lock().abilities.watch_files {
            return;
        }
        let names = ["*.c", "*.h"].into_iter().chain(engine::project_files());
        let watchers: Vec<Value> = names.map(|name| json!({ "globPattern": format!("**/{name}") })).collect();
        let registration = Registration {
            id: "files".to_owned(),
            method: "workspace/didChangeWatchedFiles".to_owned(),
            register_options: Some(json!({ "watchers": watchers })),
        };
        let client = self.client.clone();
        tokio::spawn(async move { client.register_capability(vec![registration]).await });
    }

    async fn shutdown(&self) -> Result<()> {
        self.shared.change(State::shut_down);
        Ok(())
    }

    async fn did_change_configuration(&self, params: DidChangeConfigurationParams) {
        if params.settings.get(config::SECTION).is_some() {
            self.configure(&params.settings).await;
        } else if self.shared.lock().abilities.configuration {
            tokio::spawn(self.clone().fetch_configuration());
        }
    }

    async fn did_change_workspace_folders(&self, params: DidChangeWorkspaceFoldersParams) {
        self.shared.change(|state| {
            params.event.removed.iter().for_each(|folder| state.workspace.remove_folder(&folder.uri));
            params.event.added.iter().for_each(|folder| state.workspace.add_folder(&folder.uri));
            state.look_again();
        });
    }

    async fn did_change_watched_files(&self, params: DidChangeWatchedFilesParams) {
        self.shared
            .change(|state| params.changes.iter().for_each(|change| state.changed_on_disk(&change.uri)));
    }

    async fn did_open(&self, params: DidOpenTextDocumentParams) {
        self.shared.change(|state| state.open(params.text_document));
    }

    async fn did_change(&self, params: DidChangeTextDocumentParams) {
        let VersionedTextDocumentIdentifier { uri, version } = params.text_document;
        self.shared.change(|state| state.workspace.edit(&uri, version, params.content_changes));
    }

    async fn will_save(&self, params: WillSaveTextDocumentParams) {
        if let Some(document) = self.shared.lock().workspace.documents.get_mut(&params.text_document.uri) {
            document.is_auto_saving = params.reason != TextDocumentSaveReason::MANUAL;
        }
    }

    async fn did_save(&self, params: DidSaveTextDocumentParams) {
        self.shared.change(|state| state.saved(&params.text_document.uri));
    }

    async fn did_close(&self, params: DidCloseTextDocumentParams) {
        self.shared.change(|state| state.close(&params.text_document.uri));
    }

    async fn hover(&self, params: HoverParams) -> Result<Option<Hover>> {
        let at = params.text_document_position_params;
        Ok(present::hover(&self.shared.lock(), &at.text_document.uri, at.position))
    }

    async fn code_action(&self, params: CodeActionParams) -> Result<Option<CodeActionResponse>> {
        let is_wanted = params.context.only.is_none_or(|kinds| kinds.contains(&CodeActionKind::QUICKFIX));
        Ok(is_wanted.then(|| actions::at(&self.shared.lock(), &params.text_document.uri, params.range)))
    }

    async fn execute_command(&self, params: ExecuteCommandParams) -> Result<Option<Value>> {
        let argument = params.arguments.first().and_then(Value::as_str);
        let argument = argument.ok_or_else(|| Error::invalid_params("a command takes one string"))?;
        match params.command.as_str() {
            crate::commands::CHECK => self.check(argument, Cause::Command)?,
            crate::commands::SEARCH_LONGER => self.check(argument, Cause::SearchLonger)?,
            name @ (crate::commands::WRITE_TESTS | crate::commands::COVERAGE | crate::commands::PIN) => {
                let (uri, function) =
                    argument.split_once('#').map_or((argument, None), |(uri, own)| (uri, Some(own)));
                let path = Url::parse(uri).ok().and_then(|uri| real_path(&uri));
                if let Some(check) = self.shared.lock().checks.get_mut(&path.unwrap_or_default()) {
                    check.functions.order(name, function);
                }
                self.check(uri, Cause::Command)?;
            }
            crate::commands::OPEN_WITNESS => {
                let file = self.input_file(argument)?;
                publish::show_file(&self.client, self.shared.lock().abilities, file, "The input is in");
            }
            crate::commands::DEBUG => {
                let words = [&self.program.to_string_lossy(), "replay", argument, "--debug"];
                let line =
                    shlex::try_join(words).map_err(|error| Error::invalid_params(error.to_string()))?;
                self.client.show_message(MessageType::INFO, format!("Run this in a terminal: {line}")).await;
            }
            other => return Err(Error::invalid_params(format!("unknown command `{other}`"))),
        }
        Ok(None)
    }
}
