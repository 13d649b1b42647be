//! The threads of an analysis.

use std::thread;

pub use sandbox::threads::{join, map, spawn};

/// Refuses an address space that the threads of an analysis do not fit into.
pub(crate) fn check_room() -> Result<(), crate::Error> {
    let (limit, least) = (sandbox::address_space() >> 10, sandbox::LEAST_ADDRESS_SPACE >> 10);
    let refusal =
        || format!("`ulimit -v` is {limit}, and an analysis needs at least {least} KiB of address space");
    if limit < least { Err(crate::Error::Request(refusal())) } else { Ok(()) }
}

/// Runs `work`, which may hold a [`Session`](crate::Session), on a stack that is large enough for one.
pub fn on_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    thread::scope(|scope| join(spawn(scope, work)))
}
