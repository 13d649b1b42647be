//! LSP's methods. Messages are handled one at a time, so none of these may wait for the editor's answer.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::*;
use tower_lsp::{Client, LanguageServer};

use crate::anchor::Follower;
use crate::capabilities::{self, Abilities};
use crate::checks::input_file;
use crate::config::{self, Config};
use crate::queue::Cause;
use crate::state::{News, Shared, State};
use crate::text::Text;
use crate::workspace::real_path;
use crate::{actions, commands, present};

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

    pub async fn cancel_progress(&self, _: Value) {
        self.shared.change(State::cancel);
    }

    /// Carries out a command on an open file. `argument` is its URI, perhaps with a fragment.
    fn command_on_file(state: &mut State, name: &str, argument: &str) -> Result<()> {
        let (uri, fragment) =
            argument.split_once('#').map_or((argument, None), |(uri, own)| (uri, Some(own)));
        let path = Url::parse(uri).ok().and_then(|uri| real_path(&uri));
        let path = path.filter(|path| state.checks.contains_key(path) && state.workspace.is_open(path));
        let path = path.ok_or_else(|| Error::invalid_params(format!("{uri} is not an open C file")))?;
        match name {
            commands::SEARCH_LONGER => state.undertake(path, Cause::SearchLonger),
            commands::REACH => {
                let line = fragment.and_then(|line| line.parse::<u32>().ok()?.checked_sub(1));
                let line = line.ok_or_else(|| Error::invalid_params("the URI must end in `#` and a line"))?;
                let (saved, now) = (Arc::new(Text::read(&path)), state.workspace.documents_of(&path).next());
                let lines =
                    now.map(|(_, now)| Follower::default().lines(&now.text, &saved)).unwrap_or_default();
                let line = lines.get(line as usize).copied().flatten();
                let line =
                    line.ok_or_else(|| Error::invalid_params("save the file first: this line is not in it"))?;
                state.undertake(path, Cause::Reach(line + 1));
            }
            _ => {
                if let Some(check) = state.checks.get_mut(&path).filter(|_| name != commands::CHECK) {
                    check.functions.order(name, fragment);
                }
                state.request(vec![path], Cause::Command);
            }
        }
        Ok(())
    }

    fn check_workspace(state: &mut State) -> Result<()> {
        let folders: Vec<PathBuf> = state.workspace.folders().map(Path::to_owned).collect();
        if folders.is_empty() {
            return Err(Error::invalid_params("no folder is open"));
        }
        folders.into_iter().for_each(|folder| state.undertake(folder, Cause::Workspace));
        Ok(())
    }

    fn open_witness(state: &mut State, witness: &str) -> Result<()> {
        let mut findings =
            state.checks.values().flat_map(|check| &check.findings).map(|known| &known.finding);
        let file = findings.find(|finding| finding.witness == Path::new(witness)).map(input_file);
        let file =
            file.ok_or_else(|| Error::invalid_params(format!("no finding has the witness {witness}")))?;
        state.news.push(News::File(file, "The input is in"));
        Ok(())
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
        });
        self.configure(&params.initialization_options.unwrap_or_default()).await;
        let folders = params.workspace_folders.map(|all| all.into_iter().map(|folder| folder.uri).collect());
        self.shared.lock().first_folders = folders.unwrap_or_else(|| Vec::from_iter(params.root_uri));
        let version = Some(env!("CARGO_PKG_VERSION").to_owned());
        let server_info = Some(ServerInfo { name: "breachpoint".to_owned(), version });
        Ok(InitializeResult { capabilities: capabilities::ours(abilities), server_info })
    }

    async fn initialized(&self, _: InitializedParams) {
        self.shared.change(|state| {
            let folders = std::mem::take(&mut state.first_folders);
            state.change_folders(&folders, &[]);
        });
        if !self.shared.lock().abilities.watch_files {
            return;
        }
        // A program may include a file of any name.
        let watchers = json!([{ "globPattern": "**/*" }]);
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
        let uris =
            |folders: Vec<WorkspaceFolder>| Vec::from_iter(folders.into_iter().map(|folder| folder.uri));
        self.shared
            .change(|state| state.change_folders(&uris(params.event.added), &uris(params.event.removed)));
    }

    async fn did_change_watched_files(&self, params: DidChangeWatchedFilesParams) {
        self.shared.change(|state| {
            params.changes.iter().for_each(|change| state.changed_on_disk(&change.uri, change.typ))
        });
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
        let argument = argument.ok_or_else(|| Error::invalid_params("this command takes one string"));
        match params.command.as_str() {
            commands::CHECK_WORKSPACE => self.shared.change(Backend::check_workspace)?,
            commands::CANCEL => self.shared.change(State::cancel),
            commands::OPEN_WITNESS => self.shared.change(|state| Backend::open_witness(state, argument?))?,
            commands::DEBUG => {
                let words = [&self.program.to_string_lossy(), "replay", argument?, "--debug"];
                let line =
                    shlex::try_join(words).map_err(|error| Error::invalid_params(error.to_string()))?;
                self.client.show_message(MessageType::INFO, format!("Run this in a terminal: {line}")).await;
            }
            name if commands::COMMANDS.contains(&name) => {
                self.shared.change(|state| Backend::command_on_file(state, name, argument?))?
            }
            other => return Err(Error::invalid_params(format!("unknown command `{other}`"))),
        }
        Ok(None)
    }
}
