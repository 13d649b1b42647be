//! The address space that a thread of Breachpoint takes.

/// Room for the recursion that deeply nested C brings about. A page costs memory only once it is touched.
const AMPLE: u64 = 1 << 30;
/// So many threads fit into a limited address space, with as much again left for all else.
const THREADS: u64 = 12;
/// The least address space in which an analysis works.
pub const LEAST_ADDRESS_SPACE: u64 = 3 << 30;

/// As `ulimit -v` has set it.
pub fn address_space() -> u64 {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: it writes to `limit` alone.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) };
    limit.rlim_cur
}

pub fn stack_bytes() -> usize {
    AMPLE.min(address_space() / (2 * THREADS)) as usize
}
