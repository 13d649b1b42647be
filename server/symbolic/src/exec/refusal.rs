//! Library calls that fail for want of the world outside the sandbox. What would follow their success is unseen.

use checks::{Check, GapKind};
use instrument::{Ending, Event};
use ir::{Destination, FunctionId, Op, Ty};

use crate::Stop;
use crate::machine::Machine;

/// The high half of what the runtime notes after such a call. The lowest 16 bits are `errno`.
const NOTE_REFUSAL: u64 = 0xffff_fffe;
/// The call has changed `errno`, which may otherwise be left from an earlier one.
const IS_FRESH: u64 = 1 << 16;

/// They end the program without being declared never to return.
const EXITING: &[&str] = &["error", "error_at_line"];

/// The latest call of a run that the sandbox refused.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Refusal {
    callee: FunctionId,
    /// How many decisions came before it.
    decisions: usize,
    gave_null: bool,
}

/// Whether a call that left this note and this result has failed.
fn has_failed(note: u64, ty: Ty, result: u128) -> bool {
    let (errno, signed) =
        (i32::from(note as u16), (result as i128) << (128 - ty.bits()) >> (128 - ty.bits()));
    // Only the filter on system calls says this, while a lookup of a locale or a time zone may say the others.
    let is_filtered = errno == libc::EPERM && note & IS_FRESH != 0;
    match ty {
        Ty::Ptr => matches!(signed, 0 | -1),
        _ => !ty.is_float() && (is_filtered || signed < 0 || signed == errno.into()),
    }
}

impl Machine<'_, '_> {
    pub(super) fn name_of(&self, callee: FunctionId) -> &str {
        self.cx.program.function(callee).name.trim_start_matches("__bp_")
    }

    /// Makes a gap of the current call if it has failed, and the program minds that.
    pub(super) fn note_refusal(&mut self, callee: FunctionId, note: u64, result: u128) {
        let Some(Destination::Scalar(reg)) = self.current_call().result else { return };
        let ty = self.body().regs[reg.index()].ty;
        if note >> 32 == NOTE_REFUSAL && has_failed(note, ty, result) && self.cx.is_result_used(self.point())
        {
            let message =
                format!("`{}` fails in the sandbox, so its success was not tried", self.name_of(callee));
            self.approximate(GapKind::Refused, message);
            let gave_null = ty == Ty::Ptr && result == 0;
            self.state.refusal = Some(Refusal { callee, decisions: self.decisions.len(), gave_null });
        }
    }

    /// Makes a gap of the current call if the program has ended inside it, though it may return.
    pub(super) fn note_ending(&mut self, callee: FunctionId) {
        let next = self.body().code.get(self.point().pc.index() + 1);
        let is_meant = matches!(next.map(|instr| &instr.op), Some(Op::Unreachable))
            || EXITING.contains(&self.name_of(callee));
        if !is_meant && matches!(self.peek(), Event::End(Ending::Exit)) {
            let message = format!("`{}` ends the program in the sandbox", self.name_of(callee));
            self.approximate(GapKind::Refused, message);
        }
    }

    /// A gap in place of a fault that may be only the program's answer to a refusal.
    pub(crate) fn doubt(&self, stop: Stop) -> Stop {
        let (Stop::Fault(fault), Some(refusal)) = (&stop, self.state.refusal) else { return stop };
        let is_at_once = refusal.decisions == self.decisions.len();
        let is_doubtful = match fault.key.check {
            Check::NullDereference => is_at_once || refusal.gave_null,
            Check::Crash => is_at_once || refusal.gave_null && fault.is_signal,
            Check::AssertionFailure | Check::InfiniteLoop => is_at_once,
            _ => false,
        };
        if !is_doubtful {
            return stop;
        }
        let (kind, name) = (fault.key.check.kind(), self.name_of(refusal.callee));
        self.cut(
            GapKind::Refused,
            format!("a possible `{kind}` may only be because `{name}` fails in the sandbox"),
        )
    }
}
