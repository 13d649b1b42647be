//! Ways to leave, to jump and to wait.

use checks::{Check, GapKind};
use ir::Pc;

use super::{Call, Model, Returned, model};
use crate::fingerprint::fingerprint;
use crate::machine::Machine;
use crate::value::Value;
use crate::{Step, Stop};

pub(super) const MODELS: &[Model] = &[
    model("exit quick_exit", |_, _| Ok(Returned::Later)).prints().pauses(),
    model("_exit _Exit", |_, _| Err(Stop::Exit)).prints(),
    model("abort", |m, _| Err(m.refuse(m.fail(Check::Crash, 617, "calls abort")))),
    model("__assert_fail", |m, call| {
        let failure = failed_assertion(m, call)?;
        Err(m.refuse(failure))
    }),
    model("__bp_fail", |m, call| Err(failed_assertion(m, call)?)),
    model("__bp_assume", assume),
    model("setjmp _setjmp __sigsetjmp sigsetjmp", setjmp).remembers(),
    model("longjmp _longjmp siglongjmp __longjmp_chk", longjmp).remembers(),
    model("sleep usleep nanosleep alarm clock getpid sched_yield", wait).prints(),
    model("time", time).writes(0),
    model("srand srandom srand48 setvbuf setbuf setlinebuf", |_, _| Ok(Returned::Observed)).prints(),
    model("fork vfork daemon", |m, call| hides(m, call, "only the child process is followed")),
    model("pthread_create", |m, call| {
        hides(m, call, "the thread runs to its end at once, so no other order was tried")?;
        Ok(Returned::Unmodelled)
    })
    .writes(0)
    .pauses(),
];

/// Where a `setjmp` was called.
#[derive(Clone, Copy, Debug)]
pub(super) struct Jump {
    buffer: u64,
    depth: usize,
    pc: Pc,
    serial: u64,
}
// The serial differs from path to path. `longjmp` checks it against the frame.
fingerprint!(Jump { buffer, depth, pc } except { serial });

fn failed_assertion(m: &mut Machine, call: &Call) -> Step<Stop> {
    let condition = m.pointer(call, 0);
    let message = format!("the assertion `{}` fails", m.text(condition, 1, None)?.shown());
    Ok(m.fail(Check::AssertionFailure, 617, message))
}

fn assume(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let condition = m.number(call, 0, 32)?;
    let holds = m.nonzero(condition);
    m.assume(holds)?;
    Ok(Returned::Observed)
}

fn setjmp(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let buffer = m.pointer(call, 0);
    m.access(buffer, Value::word(8), crate::faults::Access::Write)?;
    let (buffer, depth) = (m.split(buffer)? as u64, m.state.frames.len());
    let jump = Jump { buffer, depth, pc: m.point().pc, serial: m.state.frame().serial };
    let mut jumps = std::mem::take(&mut m.library().jumps);
    let frames = &m.state.frames;
    let is_live = |jump: &Jump| frames.get(jump.depth - 1).is_some_and(|frame| frame.serial == jump.serial);
    jumps.retain(|other| other.buffer != buffer && is_live(other));
    jumps.push(jump);
    m.library().jumps = jumps;
    Ok(Returned::Value(Value::int(0)))
}

fn longjmp(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (buffer, value) = (m.pointer(call, 0), m.number(call, 1, 32)?);
    let buffer = m.split(buffer)? as u64;
    let Some(jump) = m.library().jumps.iter().find(|jump| jump.buffer == buffer).copied() else {
        return Err(
            m.cut(GapKind::UnmodelledCall, "`longjmp` is given a buffer that no `setjmp` was seen to fill")
        );
    };
    if m.state.frames.get(jump.depth - 1).is_none_or(|frame| frame.serial != jump.serial) {
        return Err(m.fail(Check::Crash, 562, "jumps into a function that has returned"));
    }
    while m.state.frames.len() > jump.depth {
        m.pop_frame();
    }
    let frame = m.state.frame_mut();
    (frame.pc, frame.waiting) = (Some(jump.pc), None);
    let is_zero = m.is_zero(value);
    Ok(Returned::Elsewhere(m.ite(is_zero, Value::int(1), value)))
}

fn wait(m: &mut Machine, _: &mut Call) -> Step<Returned> {
    m.state.activity += 1;
    Ok(Returned::Observed)
}

fn time(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let to = m.pointer(call, 0);
    if !m.is_null(to)? {
        m.access(to, Value::word(8), crate::faults::Access::Write)?;
        let now = Value::new(m.result(call)?, 64);
        m.store(to, now)?;
    }
    wait(m, call)
}

fn hides(m: &mut Machine, call: &mut Call, what: &str) -> Step<Returned> {
    m.approximate(GapKind::Concurrency, format!("at `{}` {what}", call.name));
    wait(m, call)
}
