//! Shows the worker's activity as LSP's work-done progress.

use tower_lsp::Client;
use tower_lsp::lsp_types::notification::Progress;
use tower_lsp::lsp_types::request::WorkDoneProgressCreate;
use tower_lsp::lsp_types::{
    ProgressParams, ProgressParamsValue, ProgressToken, WorkDoneProgress, WorkDoneProgressBegin,
    WorkDoneProgressCreateParams, WorkDoneProgressEnd, WorkDoneProgressReport,
};

use crate::queue::{Cause, Task};
use crate::state::Shared;

#[derive(Clone)]
pub struct Activity {
    words: String,
    may_be_cancelled: bool,
}

impl Activity {
    /// The search in the background shows none.
    pub fn of(task: &Task, what: &str) -> Option<Activity> {
        let words = format!("{}: {what}", task.target.file_name().unwrap_or_default().display());
        (task.cause != Cause::Idle).then_some(Activity { words, may_be_cancelled: task.cause.is_errand() })
    }
}

pub async fn run(client: &Client, shared: &Shared) {
    let mut activity = shared.lock().activity.subscribe();
    for serial in 0_u64.. {
        let Ok(Some(first)) = activity.wait_for(Option::is_some).await.map(|first| first.clone()) else {
            return;
        };
        let token = ProgressToken::String(format!("breachpoint/{serial}"));
        let create = WorkDoneProgressCreateParams { token: token.clone() };
        let is_wanted = shared.lock().abilities.progress;
        if !is_wanted || client.send_request::<WorkDoneProgressCreate>(create).await.is_err() {
            _ = activity.wait_for(Option::is_none).await;
            continue;
        }
        let send = |progress| {
            let value = ProgressParamsValue::WorkDone(progress);
            client.send_notification::<Progress>(ProgressParams { token: token.clone(), value })
        };
        let (title, cancellable) = ("Breachpoint".to_owned(), Some(first.may_be_cancelled));
        let begin =
            WorkDoneProgressBegin { title, cancellable, message: Some(first.words), percentage: None };
        send(WorkDoneProgress::Begin(begin)).await;
        while activity.changed().await.is_ok() {
            let now = activity.borrow_and_update().clone();
            // Editors take only a beginning's word on whether it may be cancelled.
            let Some(now) = now.filter(|now| now.may_be_cancelled == first.may_be_cancelled) else { break };
            let report = WorkDoneProgressReport { message: Some(now.words), ..Default::default() };
            send(WorkDoneProgress::Report(report)).await;
        }
        send(WorkDoneProgress::End(WorkDoneProgressEnd::default())).await;
    }
}
