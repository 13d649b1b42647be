//! Library calls that fail for want of the world outside the sandbox. What would follow their success is unseen.

use checks::GapKind;
use instrument::{Ending, Event};
use ir::{Destination, FunctionId, Op, Ty};

use crate::machine::Machine;
use crate::state::Denial;

/// The high half of what the runtime notes after such a call. The lowest 16 bits are `errno`.
const NOTE_DENIAL: u64 = 0xffff_fffe;
/// The call has changed `errno`, which may otherwise be left from an earlier one.
const IS_FRESH: u64 = 1 << 16;

/// They end the program without being declared never to return.
const EXITING: &[&str] = &["error", "error_at_line"];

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

pub(crate) fn name_of<'p>(m: &Machine<'_, 'p>, callee: FunctionId) -> &'p str {
    m.cx.program.function(callee).name.trim_start_matches("__bp_")
}

/// Makes a gap of the current call if it has failed, and the program minds that.
pub(super) fn note_denial(m: &mut Machine, callee: FunctionId, note: u64, result: u128) {
    m.state.was_denied |= note >> 32 == NOTE_DENIAL;
    let Some(Destination::Scalar(reg)) = m.current_call().result else { return };
    let ty = m.body().regs[reg.index()].ty;
    if note >> 32 == NOTE_DENIAL && has_failed(note, ty, result) && m.cx.is_result_used(m.point()) {
        let message = format!("`{}` fails in the sandbox, so its success was not tried", name_of(m, callee));
        m.approximate(GapKind::Refused, message);
        let gave_null = ty == Ty::Ptr && result == 0;
        m.state.denial = Some(Denial { callee, decisions: m.state.decisions.len(), gave_null });
    }
}

/// Makes a gap of the current call if the program has ended inside it, though it may return.
pub(super) fn note_ending(m: &mut Machine, callee: FunctionId) {
    let next = m.body().code.get(m.point().pc.index() + 1);
    let is_meant =
        matches!(next.map(|instr| &instr.op), Some(Op::Unreachable)) || EXITING.contains(&name_of(m, callee));
    if !is_meant && matches!(m.peek(), Event::End(Ending::Exit)) {
        let message = format!("`{}` ends the program in the sandbox", name_of(m, callee));
        m.approximate(GapKind::Refused, message);
    }
}
