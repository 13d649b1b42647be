//! The worker's own side: a warm session that takes one request after another.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};

use engine::{Request, Session};

use super::{Order, Reply, processes};

/// Serves orders until they end, which means that the server is gone. It then ends all that it started and
/// removes its temporary files, if they are in a folder that the server made for it.
pub fn work(scratch: PathBuf) -> io::Result<()> {
    processes::lead_session_at_low_priority()?;
    let (requests, pending) = mpsc::channel();
    // The analysis may be stuck, so the thread that listens is the one that cleans up.
    let listener = std::thread::spawn(move || {
        let result = listen(&requests);
        leave(&scratch, result)
    });
    let mut session = Session::for_editor();
    for (request, cancel) in pending {
        let mut progress = |progress| send(&Reply::Progress(progress));
        let result = engine::catch_panic(|| session.analyze(&request, cancel, &mut progress));
        if matches!(result, Err(engine::Error::Panic(_))) {
            session = Session::for_editor();
        }
        send(&match result {
            Ok(report) => Reply::Report(Box::new(report)),
            Err(error) => Reply::Failure(error.chain()),
        });
    }
    listener.join().map_err(|_| io::Error::other("the worker stopped listening"))
}

fn listen(requests: &mpsc::Sender<(Box<Request>, Arc<AtomicBool>)>) -> io::Result<()> {
    let mut cancel = Arc::<AtomicBool>::default();
    for line in io::stdin().lines() {
        match serde_json::from_str(&line?)? {
            Order::Analyze(request) => {
                cancel = Arc::default();
                _ = requests.send((request, cancel.clone()));
            }
            Order::Cancel => cancel.store(true, Ordering::Relaxed),
        }
    }
    cancel.store(true, Ordering::Relaxed);
    Ok(())
}

fn leave(scratch: &Path, result: io::Result<()>) {
    processes::kill_session(std::process::id());
    let name = scratch.file_name().unwrap_or_default().to_string_lossy();
    if name.starts_with(super::supervisor::SCRATCH_PREFIX) && scratch == std::env::temp_dir() {
        _ = std::fs::remove_dir_all(scratch);
    }
    if let Err(error) = &result {
        _ = writeln!(io::stderr(), "breachpoint worker: cannot read an order: {error}");
    }
    std::process::exit(if result.is_ok() { 0 } else { 2 });
}

fn send(reply: &Reply) {
    let line = serde_json::to_string(reply).or_else(|error| {
        serde_json::to_string(&Reply::Failure(format!("cannot pass on the result: {error}")))
    });
    // If the server is gone, the listener is about to notice.
    _ = line.map(|line| writeln!(io::stdout().lock(), "{line}"));
}
