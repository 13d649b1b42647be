//! Runs one site at a time.

mod branch;
mod call;
mod compute;
mod denial;
mod frame;
mod result;
mod thread;
mod unmodelled;

pub(crate) use denial::name_of;
pub(crate) use frame::start;
use frame::{alloca, end_block, leave, uninit, va_arg, va_start};
pub use frame::{enter, next_vararg, note_vararg_width, unwind};
use ir::Op;
pub use thread::{add_process, add_thread, frames_of, publish, share_with_children, switch_thread};
pub use unmodelled::note_effect;

use self::branch::{branch, loop_exit, loop_head, switch};
use self::call::call;
use self::compute::compute;
use self::unmodelled::await_library;
use crate::fault::Access;
use crate::guide::{Step, Stop};
use crate::machine::Machine;
use crate::memory::Trust;
use crate::semantics::Semantics;
use crate::value::Value;

pub(crate) fn step(m: &mut Machine, semantics: &Semantics) -> Step {
    let frame = m.state.frame();
    let Some(pc) = frame.pc else { return leave(m, None).and_then(|()| resume(m)) };
    if frame.waiting.is_some() {
        return await_library(m).and_then(|()| resume(m));
    }
    let (site, op) = (m.site(), &m.body().code[pc.index()].op);
    if site.probes.forks && !m.state.forked {
        m.expect_fork()?;
    }
    let point = m.point();
    m.cx.mark(point, crate::Mark::Ran);
    if let Some((counted, visits)) = &mut m.cx.counted {
        *visits += u64::from(*counted == point);
    }
    m.compare_operands(&site.probes.before)?;
    match op {
        Op::Assign { to, value } => {
            let value = compute(m, value, m.width_of(*to))?;
            m.assign(*to, value);
        }
        Op::Load { to, address, volatile } => {
            m.state.activity += u64::from(*volatile && !m.has_threads());
            let address = m.operand(*address);
            let value = load_site(m, address, m.width_of(*to))?;
            m.assign(*to, value);
        }
        Op::Store { address, value } => {
            let (address, value) = (m.operand(*address), m.operand(*value));
            m.note_store(address, value);
            m.store(address, value)?;
        }
        Op::Copy { to, from, size } => {
            let (to, from) = (m.operand(*to), m.operand(*from));
            m.copy(to, from, Value::word(*size))?;
        }
        Op::Zero { address, size } => {
            let address = m.operand(*address);
            m.fill(address, Value::byte(0), Value::word(*size))?;
        }
        Op::Uninit(variable) => uninit(m, *variable),
        Op::End(variable) => end_block(m, *variable),
        Op::Alloca { to, size, array } => alloca(m, *to, *size, array.is_some())?,
        Op::Call(instr) => return call(m, semantics, instr).and_then(|()| resume(m)),
        Op::VaStart { list } => va_start(m, *list)?,
        Op::VaArg { to, list } => va_arg(m, *to, *list)?,
        Op::Atomic(..) => {}
        Op::LoopHead => loop_head(m)?,
        Op::LoopExit { .. } => loop_exit(m)?,
        Op::Jump(target) => {
            m.go_to(*target);
            return Ok(());
        }
        Op::Branch { condition, then, otherwise } => return branch(m, *condition, [*otherwise, *then]),
        Op::Switch { value, cases, default } => return switch(m, *value, cases, *default),
        Op::Return(value) => return leave(m, value.filter(|_| !site.is_stale(0))).and_then(|()| resume(m)),
        Op::Unreachable => {
            let event = m.event();
            return Err(Stop::at(event));
        }
    }
    m.go_on();
    Ok(())
}

fn resume(m: &mut Machine) -> Step {
    m.each_extension(|extension, m| extension.resume(m))
}

/// A load that the program reports too.
fn load_site(m: &mut Machine, address: Value, width: u32) -> Step<Value> {
    let bytes = u64::from(width / 8);
    let spot = match m.access(address, Value::word(bytes), Access::Read) {
        Ok(spot) => spot,
        Err(stop) => return m.pass_null_read(stop, address, width),
    };
    let observed = if m.is_detached { None } else { m.observe_result()? };
    let object = m.state.memory.object(spot.object);
    let (Some(bits), true) = (observed, object.is_shared) else {
        let value = m.load_at(spot, bytes)?;
        return Ok(observed.map_or(value, |bits| m.reconcile(value, bits)));
    };
    if spot.offset.term.is_some() {
        m.concretise(spot.offset)?;
    }
    let mut cells = m.read_cells(spot.object, spot.offset.u64(), bytes);
    if cells.iter().all(|cell| cell.trust != Trust::Unknown) {
        let value = m.resolve(&mut cells)?;
        if value.bits == bits {
            return Ok(value);
        }
    }
    Ok(Value::guess(bits, width))
}
