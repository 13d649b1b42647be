//! Shows the worker's activity as LSP's work-done progress.

use tower_lsp::Client;
use tower_lsp::lsp_types::notification::Progress;
use tower_lsp::lsp_types::request::WorkDoneProgressCreate;
use tower_lsp::lsp_types::{
    ProgressParams, ProgressParamsValue, ProgressToken, WorkDoneProgress, WorkDoneProgressBegin,
    WorkDoneProgressCreateParams, WorkDoneProgressEnd, WorkDoneProgressReport,
};

use crate::state::Shared;

pub async fn run(client: &Client, shared: &Shared) {
    let mut activity = shared.lock().activity.subscribe();
    for serial in 0_u64.. {
        let Ok(mut message) = activity.wait_for(Option::is_some).await.map(|message| message.clone()) else {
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
        let title = "Breachpoint".to_owned();
        send(WorkDoneProgress::Begin(WorkDoneProgressBegin { title, message, ..Default::default() })).await;
        while activity.changed().await.is_ok() {
            message = activity.borrow_and_update().clone();
            if message.is_none() {
                break;
            }
            send(WorkDoneProgress::Report(WorkDoneProgressReport { message, ..Default::default() })).await;
        }
        send(WorkDoneProgress::End(WorkDoneProgressEnd::default())).await;
    }
}
