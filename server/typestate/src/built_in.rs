//! What the built-in rules cannot say as an order of calls: threads, and the kinds of mutex.

use ir::{Op, Operand};
use symbolic::{Machine, Uses};

use crate::objects::{Identity, Pending, Tracker};

/// In glibc's `pthread_mutex_t`.
const KIND_OFFSET: u64 = 16;
const KIND_MASK: i32 = 0x7f;
const NORMAL: i32 = 0;
const ADAPTIVE: i32 = 3;
const DESTROYED: i32 = -1;

/// A thread runs inside the call that makes it, so the number of those calls in progress names it.
pub(crate) fn thread(m: &Machine) -> usize {
    let program = m.program();
    let waiting = m.frames().iter().filter(|frame| frame.is_waiting());
    let callees = waiting.filter_map(|frame| match &program.instr(frame.point()).op {
        Op::Call(call) => Some(call.callee),
        _ => None,
    });
    callees.filter(|callee| matches!(*callee, Operand::Function(id) if program.function(id).name == "pthread_create")).count()
}

/// Whether a call that a built-in rule refuses may be correct all the same.
pub(crate) fn may_be_correct(m: &mut Machine, call: &Pending, object: Identity) -> bool {
    let known = m.ledger::<Tracker>().get(call.letter.rule, object);
    // Another thread would wait its turn, or run at another time.
    if known.is_some_and(|known| known.thread != thread(m)) {
        return true;
    }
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
