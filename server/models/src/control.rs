//! Ways to leave, to jump and to wait.

use checks::{Check, GapKind};
use symbolic::{Access, Call, Cause, Fault, Machine, Returned, Spec, Step, Stop, Value, spec, unwind};

use crate::library::{Jump, Library};

pub(crate) const SPECS: &[Spec] = &[
    spec("exit quick_exit", |_, _| Ok(Returned::Later)).prints().pauses(),
    spec("_exit _Exit", |_, _| Err(Stop::Exit)).prints(),
    spec("abort", |m, _| Err(abort(m, Check::Crash, "calls abort".to_owned()))),
    spec("__assert_fail", |m, call| {
        let message = failed_assertion(m, call)?;
        Err(abort(m, Check::AssertionFailure, message))
    }),
    spec("__bp_fail", |m, call| {
        let message = failed_assertion(m, call)?;
        Err(m.fail(Check::AssertionFailure, 617, message))
    }),
    spec("__bp_assume", assume),
    spec("setjmp _setjmp __sigsetjmp sigsetjmp __sigsetjmp_cancel", setjmp).remembers(),
    spec("longjmp _longjmp siglongjmp __longjmp_chk", longjmp).remembers(),
    spec("sched_yield", wait).prints(),
    spec("fork vfork daemon", |m, call| hides(m, call, "only the child process is followed")),
];

fn abort(m: &Machine, check: Check, message: String) -> Stop {
    Stop::Fault(Box::new(Fault { cause: Cause::Abort, ..*m.fault(check, 617, message) }))
}

fn failed_assertion(m: &mut Machine, call: &Call) -> Step<String> {
    let condition = m.pointer(call, 0);
    Ok(format!("the assertion `{}` fails", m.text(condition, 1, None)?.shown()))
}

fn assume(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let condition = m.number(call, 0, 32)?;
    let holds = m.nonzero(condition);
    m.assume(holds)?;
    Ok(Returned::Observed)
}

fn setjmp(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let buffer = m.pointer(call, 0);
    m.access(buffer, Value::word(8), Access::Write)?;
    let (buffer, depth) = (m.split(buffer)? as u64, m.frames().len());
    let thread = m.thread();
    let jump = Jump { buffer, thread, depth, pc: m.point().pc, serial: m.frames()[depth - 1].serial };
    let mut jumps = std::mem::take(&mut m.part::<Library>().jumps);
    let frames = m.frames();
    let is_live = |jump: &Jump| frames.get(jump.depth - 1).is_some_and(|frame| frame.serial == jump.serial);
    jumps.retain(|other| other.buffer != buffer && (other.thread != thread || is_live(other)));
    jumps.push(jump);
    m.part::<Library>().jumps = jumps;
    Ok(Returned::Value(Value::int(0)))
}

fn longjmp(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (buffer, value) = (m.pointer(call, 0), m.number(call, 1, 32)?);
    let buffer = m.split(buffer)? as u64;
    let Some(jump) = m.part::<Library>().jumps.iter().find(|jump| jump.buffer == buffer).copied() else {
        return Err(
            m.cut(GapKind::UnmodelledCall, "`longjmp` is given a buffer that no `setjmp` was seen to fill")
        );
    };
    if m.frames().get(jump.depth - 1).is_none_or(|frame| frame.serial != jump.serial) {
        return Err(m.fail(Check::Crash, 562, "jumps into a function that has returned"));
    }
    unwind(m, jump.depth, jump.pc);
    let is_zero = m.is_zero(value);
    Ok(Returned::Elsewhere(m.ite(is_zero, Value::int(1), value)))
}

fn wait(m: &mut Machine, _: &mut Call) -> Step<Returned> {
    m.note_activity();
    Ok(Returned::Observed)
}

fn hides(m: &mut Machine, call: &mut Call, what: &str) -> Step<Returned> {
    m.approximate(GapKind::Concurrency, format!("at `{}` {what}", call.name));
    wait(m, call)
}
