//! `uninitialized-read`: a value that nothing has set decides a branch, is an address or a divisor, or is
//! handed to the library. Copying one is no fault. With the check off, it is a gap, since only one of its values is tried.
//!
//! ```c
//! int limit;
//! if (limit > 2) puts("large");
//! ```

use checks::{Check, GapKind};

use crate::faults::describe::subject;
use crate::machine::Machine;
use crate::value::Value;
use crate::{Step, Stop};

impl Machine<'_, '_> {
    #[inline]
    pub fn check_set(&mut self, value: Value, role: &str) -> Step {
        if value.uninit == 0 { Ok(()) } else { self.use_unset(role) }
    }

    #[cold]
    fn use_unset(&mut self, role: &str) -> Step {
        let message = format!("a value that was never set {role}");
        if self.cx.checks.contains(Check::UninitializedRead) {
            return Err(self.fail(Check::UninitializedRead, 457, message));
        }
        self.approximate(GapKind::Uninitialised, message);
        Ok(())
    }

    /// `is_uninit` is the condition that a model reads an uninitialised character at the pointer.
    pub(crate) fn check_uninit_text(&mut self, is_uninit: Value, pointer: Value) -> Step {
        if !self.cx.checks.contains(Check::UninitializedRead) {
            if self.case(is_uninit)? {
                self.approximate(GapKind::Uninitialised, "characters that were never set are read here");
            }
            return Ok(());
        }
        if !self.fails(Check::UninitializedRead, is_uninit)? {
            return Ok(());
        }
        let subject = subject(self, pointer.provenance);
        let size = pointer.provenance.object().map_or(0, |id| self.state.memory.object(id).size.u64());
        let message = format!("reads bytes of {} that were never set", subject.name(size));
        let mut fault = self.fault(Check::UninitializedRead, 457, message);
        fault.object = subject.place;
        Err(Stop::Fault(fault))
    }
}
