//! Ctrl-C and its kin.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::{Handle, Signals};

use crate::Status;

/// `timeout`, `npm` and the like pass on a signal that the whole group got, so one request may arrive twice.
const ECHO: Duration = Duration::from_millis(500);

/// A flag that the first signal sets. A later one ends the process at once, unless the handle is closed.
pub fn listen() -> anyhow::Result<(Arc<AtomicBool>, Handle)> {
    const SIGNALS: [i32; 3] = [SIGINT, SIGTERM, SIGHUP];
    let flag = Arc::new(AtomicBool::new(false));
    for signal in SIGNALS {
        signal_hook::flag::register(signal, flag.clone())?;
    }
    let mut signals = Signals::new(SIGNALS)?;
    let handle = signals.handle();
    std::thread::spawn(move || {
        let mut first = None;
        if signals.forever().any(|_| first.get_or_insert_with(Instant::now).elapsed() > ECHO) {
            signal_hook::low_level::exit(Status::Failed as i32);
        }
    });
    Ok((flag, handle))
}

pub fn interruption() -> anyhow::Result<Arc<AtomicBool>> {
    Ok(listen()?.0)
}
