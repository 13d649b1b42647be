//! `crash`: the program dies of a signal, aborts, writes to constant memory or runs out of stack.
//!
//! ```c
//! char *name = "constant";
//! name[0] = 'C';
//! ```

use checks::{Check, GapKind};

use crate::fault::Cause;
use crate::machine::Machine;
use crate::value::Value;
use crate::{Step, Stop};

/// The usual limit on Linux. Checked programs get far more, so that this check sees it first.
const STACK_BYTES: u64 = 8 << 20;

pub(crate) fn check_stack(m: &mut Machine, bytes: Value) -> Step {
    let is_over = m.below(Value::word(STACK_BYTES), bytes);
    if m.state.frames.is_empty() || !m.fails(Check::Crash, is_over)? {
        return Ok(());
    }
    let (calls, limit) = (m.state.frames.len(), STACK_BYTES >> 20);
    Err(if calls > 100 {
        m.fail(Check::Crash, 674, format!("the {limit} MiB stack runs out, {calls} calls deep"))
    } else {
        m.fail(
            Check::Crash,
            789,
            format!("needs {} bytes of stack, but the stack has {limit} MiB", bytes.u64()),
        )
    })
}

pub(crate) fn crash(m: &mut Machine, signal: i32) -> Stop {
    let (cwe, cause) = match signal {
        libc::SIGSEGV => (119, "an invalid memory access (SIGSEGV)"),
        libc::SIGBUS => (119, "an invalid memory access (SIGBUS)"),
        libc::SIGFPE => (369, "an arithmetic trap (SIGFPE)"),
        libc::SIGILL | libc::SIGTRAP => (617, "a trap instruction"),
        libc::SIGABRT => (617, "an abort (SIGABRT)"),
        _ => {
            return m.cut(
                GapKind::Killed,
                format!("the program was ended by signal {signal}, as at a limit of the sandbox"),
            );
        }
    };
    if m.state.frames.is_empty() {
        return m.cut(GapKind::Killed, format!("the program died of {cause} before it reached its entry"));
    }
    let mut fault = m.fault(Check::Crash, cwe, format!("the program dies of {cause}"));
    fault.cause = Cause::Signal;
    Stop::Fault(fault)
}
