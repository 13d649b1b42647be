//! What a machine with no operating system has beside the program: memory with contents of its own, code, and devices that
//! reach into the program's objects. Each use of them is a gap, and so is a fault that may only follow from one.

use checks::{Check, GapKind};
use instrument::addresses::is_device;
use rustc_hash::FxHashSet;

use crate::fault::{Access, Fault};
use crate::machine::Machine;
use crate::value::Value;
use crate::{Step, Stop};

/// What a run has had to do with them.
#[derive(Clone, Default)]
pub(crate) struct Contacts {
    written: FxHashSet<u64>,
    has_read_unknown: bool,
    has_lent: bool,
}

impl Machine<'_, '_> {
    #[inline]
    pub(crate) fn is_device(&self, address: Value) -> bool {
        self.program().abi.is_bare && is_device(address.u64())
    }

    pub fn has_written(&self, register: u64) -> bool {
        self.state.contacts.written.contains(&register)
    }

    /// Stands for a value that only the machine, or the build for it, knows.
    pub fn unknown_to_host(&mut self, value: Value) -> Value {
        self.state.contacts.has_read_unknown = true;
        Value::guess(value.bits, value.width)
    }

    /// The address lies in no object. A read of a register that is input does not come here.
    pub(crate) fn note_foreign_access(&mut self, address: Value, access: Access) {
        if access == Access::Read && self.is_device(address) {
            self.state.contacts.has_read_unknown = true;
            self.approximate(
                GapKind::Machine,
                "a plain read at a fixed address gave what was last written there, or zero",
            );
        }
    }

    #[inline]
    pub(crate) fn note_store(&mut self, address: Value, value: Value) {
        if !self.is_device(address) {
            return;
        }
        self.state.contacts.written.insert(address.u64());
        if value.provenance.object().is_some() {
            self.state.contacts.has_lent = true;
            self.approximate(
                GapKind::Machine,
                "a device was given the address of an object, and did nothing with it",
            );
        }
    }

    pub(crate) fn check_own_code(&mut self, callee: Value) -> Step {
        let is_read =
            self.program().abi.is_bare && callee.term.is_some() && self.function_at(callee.u64()).is_none();
        if !is_read && !self.is_device(callee) {
            return Ok(());
        }
        Err(self.cut(GapKind::Machine, "a path ended at a call of code that only the machine has"))
    }
}

pub(crate) fn dismissal(m: &Machine, fault: &Fault) -> Option<Stop> {
    let (&Contacts { has_read_unknown, has_lent, .. }, check) = (&m.state.contacts, fault.key.check);
    let is_own = m
        .failed_condition
        .is_some_and(|own| !own.guessed && (check == Check::OutOfBounds || own.term.is_some()));
    let cause = match () {
        _ if has_read_unknown && fault.follows_guess && !is_own => {
            "what the machine's memory holds, or where"
        }
        _ if has_lent && check == Check::UninitializedRead => "what a device writes",
        _ => return None,
    };
    Some(m.cut(GapKind::Machine, format!("a possible `{}` may only be for want of {cause}", check.kind())))
}
