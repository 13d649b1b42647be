//! What the built-in rules cannot say as an order of calls: the kinds of mutex.

use symbolic::{Machine, Uses};

use crate::objects::Pending;

/// In glibc's `pthread_mutex_t`.
const KIND_OFFSET: u64 = 16;
const KIND_MASK: i32 = 0x7f;
const NORMAL: i32 = 0;
const ADAPTIVE: i32 = 3;
const DESTROYED: i32 = -1;

/// Whether a call that a built-in rule refuses may be correct all the same.
pub(crate) fn may_be_correct(m: &mut Machine, call: &Pending) -> bool {
    let name = &m.program().function(call.callee).name;
    if !name.starts_with("pthread_") {
        return false;
    }
    // The mutex itself knows whether it is recursive, checks errors, or was set up again by assignment.
    m.depend(Uses::HISTORY);
    let address = call.argument.u64();
    let is_locked = m.read_word(address) as u32 != 0;
    match (name.as_str(), m.read_word(address.wrapping_add(KIND_OFFSET)) as i32) {
        ("pthread_mutex_init" | "pthread_mutex_trylock" | "pthread_mutex_timedlock", _) => true,
        (_, DESTROYED) => false,
        (_, kind) if !matches!(kind & KIND_MASK, NORMAL | ADAPTIVE) => true,
        ("pthread_mutex_lock" | "pthread_mutex_destroy", _) => !is_locked,
        _ => is_locked,
    }
}
