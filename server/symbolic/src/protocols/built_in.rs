//! What the built-in rules cannot say as an order of calls: threads, and the kinds of mutex.

use ir::{Op, Operand};

use super::objects::{Identity, Pending};
use crate::Uses;
use crate::machine::Machine;

/// In glibc's `pthread_mutex_t`.
const KIND_OFFSET: u64 = 16;
const KIND_MASK: i32 = 0x7f;
const NORMAL: i32 = 0;
const ADAPTIVE: i32 = 3;
const DESTROYED: i32 = -1;

impl Machine<'_, '_> {
    /// A thread runs inside the call that makes it, so the number of those calls in progress names it.
    pub(super) fn thread(&self) -> usize {
        let program = self.cx.program;
        let waiting = self.state.frames.iter().filter(|frame| frame.waiting.is_some());
        let callees = waiting.filter_map(|frame| match &program.instr(frame.point()).op {
            Op::Call(call) => Some(call.callee),
            _ => None,
        });
        callees.filter(|callee| matches!(*callee, Operand::Function(id) if program.function(id).name == "pthread_create")).count()
    }

    /// Whether a call that a built-in rule refuses may be correct all the same.
    pub(super) fn is_excused(&mut self, call: &Pending, object: Identity) -> bool {
        let known = self.state.protocols.get(call.letter.rule, object);
        // Another thread would wait its turn, or run at another time.
        if known.is_some_and(|known| known.thread != self.thread()) {
            return true;
        }
        let name = &self.cx.program.function(call.callee).name;
        if !name.starts_with("pthread_") {
            return false;
        }
        // The mutex itself knows whether it is recursive, checks errors, or was set up again by assignment.
        self.depend(Uses::HISTORY);
        let address = call.argument.u64();
        let is_locked = self.read_word(address) as u32 != 0;
        match (name.as_str(), self.read_word(address.wrapping_add(KIND_OFFSET)) as i32) {
            ("pthread_mutex_init" | "pthread_mutex_trylock" | "pthread_mutex_timedlock", _) => true,
            (_, DESTROYED) => false,
            (_, kind) if !matches!(kind & KIND_MASK, NORMAL | ADAPTIVE) => true,
            ("pthread_mutex_lock" | "pthread_mutex_destroy", _) => !is_locked,
            _ => is_locked,
        }
    }
}
