//! The language server. It reads reports from a child process, the [`worker`].

mod actions;
mod anchor;
mod backend;
mod capabilities;
mod checks;
mod commands;
mod config;
mod contracts;
mod examined;
mod failure;
mod functions;
mod idle;
mod kept;
mod outline;
mod present;
mod progress;
mod publish;
mod queue;
mod results;
mod schedule;
mod state;
mod status;
mod text;
mod transport;
pub mod worker;
mod workspace;

use std::io;
use std::path::Path;
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;
use tower_lsp::LspService;

use crate::backend::Backend;
use crate::state::{Shared, State};

/// How a conversation with an editor ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    AfterShutdown,
    Abrupt,
}

/// Speaks LSP on standard input and output until the editor leaves. The running executable must call
/// [`worker::work`] when given [`worker::SUBCOMMAND`].
pub fn serve() -> io::Result<Ending> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let ending = runtime.block_on(converse());
    // A read of standard input cannot be cancelled, so it must not be waited for.
    runtime.shutdown_background();
    ending
}

async fn converse() -> io::Result<Ending> {
    let program = std::env::current_exe()?;
    let (jobs, queued) = mpsc::unbounded_channel();
    let shared = Shared::new(State::new(jobs));
    let (service, socket) = LspService::build(|client| Backend::new(client, shared.clone(), program.clone()))
        .custom_method("window/workDoneProgress/cancel", Backend::cancel_progress)
        .finish();
    let client = service.inner().client.clone();
    let supervisor =
        worker::supervise(&program, queued, |job, reply| shared.change(|state| state.hear(job, reply)));

    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut hangup = signal(SignalKind::hangup())?;
    // Leaving this drops the supervisor, which ends the worker and all that it started.
    tokio::select! {
        result = transport::run(service, socket) => result?,
        () = supervisor => {}
        () = publish::run(&client, &shared) => {}
        () = progress::run(&client, &shared) => {}
        () = end_of_editor(&shared) => {}
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
        _ = hangup.recv() => {}
    }
    Ok(if shared.lock().is_shut_down { Ending::AfterShutdown } else { Ending::Abrupt })
}

/// Our input may stay open after the editor has died, if another of its children holds the pipe.
async fn end_of_editor(shared: &Shared) {
    const INTERVAL: Duration = Duration::from_secs(3);
    while shared.lock().editor.is_none_or(exists) {
        tokio::time::sleep(INTERVAL).await;
    }
}

fn exists(pid: u32) -> bool {
    Path::new("/proc").join(pid.to_string()).exists()
}
