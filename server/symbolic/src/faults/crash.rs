//! `crash`: the program dies of a signal, aborts, writes to constant memory or runs out of stack.
//!
//! ```c
//! char *name = "constant";
//! name[0] = 'C';
//! ```

use checks::{Check, GapKind};

use crate::machine::Machine;
use crate::value::{ObjectId, Provenance, Value};
use crate::{Step, Stop};

/// The usual limit on Linux. Checked programs get far more, so that this check sees it first.
const STACK_BYTES: u64 = 8 << 20;

impl Machine<'_, '_> {
    pub(crate) fn check_stack(&mut self, bytes: Value) -> Step {
        let is_over = self.below(Value::word(STACK_BYTES), bytes);
        if self.state.frames.is_empty() || !self.fails(Check::Crash, is_over)? {
            return Ok(());
        }
        let (calls, limit) = (self.state.frames.len(), STACK_BYTES >> 20);
        Err(if calls > 100 {
            self.fail(Check::Crash, 674, format!("the {limit} MiB stack runs out, {calls} calls deep"))
        } else {
            self.fail(
                Check::Crash,
                789,
                format!("needs {} bytes of stack, but the stack has {limit} MiB", bytes.u64()),
            )
        })
    }

    pub(crate) fn check_read_only(&mut self, id: ObjectId, length: Value) -> Step {
        let writes = self.nonzero(length);
        if !self.fails(Check::Crash, writes)? {
            return Ok(());
        }
        let subject = self.subject(Provenance::Object(id));
        let name = subject.name(self.state.memory.object(id).size.u64());
        let mut fault = self.fault(Check::Crash, 787, format!("writes to {name}, which is constant"));
        fault.object = subject.place;
        Err(Stop::Fault(fault))
    }

    pub(crate) fn crash(&mut self, signal: i32) -> Stop {
        let (cwe, cause) = match signal {
            libc::SIGSEGV => (119, "an invalid memory access (SIGSEGV)"),
            libc::SIGBUS => (119, "an invalid memory access (SIGBUS)"),
            libc::SIGFPE => (369, "an arithmetic trap (SIGFPE)"),
            libc::SIGILL | libc::SIGTRAP => (617, "a trap instruction"),
            libc::SIGABRT => (617, "an abort (SIGABRT)"),
            _ => {
                return self.cut(
                    GapKind::Killed,
                    format!("the program was ended by signal {signal}, as at a limit of the sandbox"),
                );
            }
        };
        if self.state.frames.is_empty() {
            return self
                .cut(GapKind::Killed, format!("the program died of {cause} before it reached its entry"));
        }
        let mut fault = self.fault(Check::Crash, cwe, format!("the program dies of {cause}"));
        fault.is_signal = true;
        Stop::Fault(fault)
    }
}
