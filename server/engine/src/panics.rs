//! Turns a panic into an error that says it is Breachpoint's fault and not the program's.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;

use crate::Error;

/// Where the latest panic was raised, on any thread. Its payload holds only the message.
static PLACE: Mutex<String> = Mutex::new(String::new());

/// Stops panics from printing themselves, for a process that reports them through [`catch_panic`].
pub fn quiet_panics() {
    panic::set_hook(Box::new(|panic| {
        let mut place = panic.location().map(|at| format!(" at {at}")).unwrap_or_default();
        let backtrace = Backtrace::capture();
        if backtrace.status() == BacktraceStatus::Captured {
            place += &format!("\n{backtrace}");
        }
        if let Ok(mut latest) = PLACE.lock() {
            *latest = place;
        }
    }));
}

pub fn catch_panic<T, E: From<Error>>(work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let message =
            payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
        let place = PLACE.lock().map(|place| place.clone()).unwrap_or_default();
        Err(Error::Panic(format!("{}{place}", message.unwrap_or("a panic"))).into())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_on_another_thread_becomes_an_error() {
        let result: Result<(), Error> = catch_panic(|| crate::on_large_stack(|| panic!("slot {}", 7)));
        assert_eq!(result.unwrap_err().to_string(), "a bug in Breachpoint stopped the analysis: slot 7");
    }
}
