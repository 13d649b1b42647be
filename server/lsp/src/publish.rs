//! After each change of the state, starts what is due and tells the editor what it does not yet know.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use tower_lsp::Client;
use tower_lsp::lsp_types::notification::PublishDiagnostics;
use tower_lsp::lsp_types::{Diagnostic, MessageType, PublishDiagnosticsParams, ShowDocumentParams, Url};

use crate::anchor::Follower;
use crate::capabilities::Abilities;
use crate::present;
use crate::state::{News, Shared, State};
use crate::status::FileStatus;

/// All that the editor should show.
#[derive(Default)]
struct View {
    /// Only files that have some.
    diagnostics: BTreeMap<Url, PublishDiagnosticsParams>,
    statuses: BTreeMap<Url, FileStatus>,
}

fn params(state: &State, uri: &Url, diagnostics: Vec<Diagnostic>) -> PublishDiagnosticsParams {
    let version = state.workspace.documents.get(uri).map(|document| document.version);
    PublishDiagnosticsParams::new(uri.clone(), diagnostics, version)
}

impl View {
    fn of(state: &State, follower: &mut Follower) -> View {
        let mut diagnostics: BTreeMap<Url, Vec<Diagnostic>> = BTreeMap::new();
        for (uri, shown) in present::findings(state, follower) {
            diagnostics.insert(uri, shown.into_iter().map(|shown| shown.diagnostic).collect());
        }
        let mut statuses = BTreeMap::new();
        for (uri, document) in &state.workspace.documents {
            let Some(check) = state.checks.get(&document.path) else { continue };
            let status = state.status_of(&document.path, check);
            for (uri, notice) in present::notices(state, &status, (uri, document)) {
                let all = diagnostics.entry(uri).or_default();
                all.extend((!all.contains(&notice)).then_some(notice));
            }
            if state.abilities.status {
                let marks = check.examined.marks(document, &check.functions.coverage, follower);
                let (findings, continues) = (check.findings.len(), state.goes_on(check));
                statuses
                    .insert(uri.clone(), FileStatus { uri: uri.clone(), status, findings, continues, marks });
            }
        }
        let diagnostics = diagnostics.into_iter().map(|(uri, list)| (uri.clone(), params(state, &uri, list)));
        View { diagnostics: diagnostics.collect(), statuses }
    }

    /// Becomes the view of `state`, and gives the messages that do the same for the editor.
    fn update(
        &mut self,
        state: &mut State,
        follower: &mut Follower,
    ) -> (Vec<PublishDiagnosticsParams>, Vec<FileStatus>) {
        follower.prune(|text| state.workspace.documents.values().any(|own| Arc::ptr_eq(&own.text, text)));
        let mut old = std::mem::replace(self, View::of(state, follower));
        let concluded = std::mem::take(&mut state.concluded);
        for (uri, _) in concluded.iter().flat_map(|path| state.workspace.documents_of(path)) {
            old.diagnostics.insert(uri.clone(), params(state, uri, Vec::new()));
            old.statuses.remove(uri);
        }
        let cleared = old.diagnostics.keys().filter(|uri| !self.diagnostics.contains_key(uri));
        let changed = self.diagnostics.values().filter(|new| old.diagnostics.get(&new.uri) != Some(new));
        let diagnostics = cleared.map(|uri| params(state, uri, Vec::new())).chain(changed.cloned());
        let statuses = self.statuses.values().filter(|new| old.statuses.get(&new.uri) != Some(new));
        (diagnostics.collect(), statuses.cloned().collect())
    }
}

pub async fn run(client: &Client, shared: &Shared) {
    let (mut view, mut follower) = (View::default(), Follower::default());
    loop {
        let (due, (diagnostics, statuses)) = {
            let mut state = shared.lock();
            (state.advance(), view.update(&mut state, &mut follower))
        };
        // A status vouches for the diagnostics before it.
        for params in diagnostics {
            client.send_notification::<PublishDiagnostics>(params).await;
        }
        for status in statuses {
            client.send_notification::<FileStatus>(status).await;
        }
        let (abilities, news) = {
            let mut state = shared.lock();
            (state.abilities, std::mem::take(&mut state.news))
        };
        for news in news {
            match news {
                News::Message(kind, words) => client.show_message(kind, words).await,
                News::File(file, words) => show_file(client, abilities, file, words),
            }
        }
        match due {
            Some(due) => _ = tokio::time::timeout_at(due, shared.changed()).await,
            None => shared.changed().await,
        }
    }
}

/// Has the editor open the file. One that cannot is told its path, after `words`.
fn show_file(client: &Client, abilities: Abilities, file: PathBuf, words: &'static str) {
    let client = client.clone();
    tokio::spawn(async move {
        if let Some(uri) = Url::from_file_path(&file).ok().filter(|_| abilities.show_document) {
            let params = ShowDocumentParams { uri, external: None, take_focus: Some(true), selection: None };
            _ = client.show_document(params).await;
        } else {
            client.show_message(MessageType::INFO, format!("{words} {}", file.display())).await;
        }
    });
}
