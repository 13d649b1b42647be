//! `null-dereference`, `use-after-free`, `double-free` and `invalid-free`: a pointer that names no live object,
//! or not the start of a heap block.
//!
//! ```c
//! free(p);
//! return p[0];
//! ```

use checks::Check;

use crate::fault::{Access, Fault};
use crate::faults::describe::subject;
use crate::machine::Machine;
use crate::memory::{FOREIGN, Name, Spot};
use crate::value::{ObjectId, Provenance, Value};
use crate::{Step, Stop};
use ir::Op;

/// No address below this is mapped.
const NULL_PAGE: u64 = 1 << 16;

impl Machine<'_, '_> {
    /// The live object that the pointer came from, and its offset there.
    #[inline]
    pub fn locate(&mut self, pointer: Value, access: Access) -> Step<Spot> {
        self.check_set(pointer, "is used as an address here")?;
        self.rely_on(pointer);
        let (id, pointer) = match pointer.provenance.object() {
            Some(id) => (id, pointer),
            None => self.locate_by_address(pointer, access)?,
        };
        let object = self.state.memory.object(id);
        let base = Value::word(object.base);
        let id = if object.death.is_some() { self.use_after_death(id, access)? } else { id };
        Ok(Spot { object: id, offset: self.sub(pointer, base) })
    }

    /// A variable whose block has ended keeps its place in the frame, so the run goes on with what is there.
    #[cold]
    fn use_after_death(&mut self, id: ObjectId, access: Access) -> Step<ObjectId> {
        let (fault, memory) = (self.after_death(id, Check::UseAfterFree, access.verb()), &self.state.memory);
        let dead = memory.object(id);
        let has_left_block =
            dead.death.is_some_and(|death| matches!(self.cx.program.instr(death.point).op, Op::End(_)));
        let successor =
            memory.id_of(dead.name).filter(|&id| has_left_block && memory.object(id).base == dead.base);
        let Some(successor) = successor else { return Err(Stop::Fault(fault)) };
        if !self.has_reported(fault.key) {
            self.findings.nonfatal.push(*fault);
        }
        Ok(successor)
    }

    /// A machine with no operating system has memory at the null pointer, so the run goes on after a read there. What
    /// stops most runs would otherwise hide all that follows it.
    #[cold]
    pub(crate) fn pass_null_read(&mut self, stop: Stop, address: Value, width: u32) -> Step<Value> {
        let can_pass = self.program().abi.is_bare && address.u64() < NULL_PAGE && width <= 64;
        let fault = match stop {
            Stop::Fault(fault) if can_pass && fault.key.check == Check::NullDereference => fault,
            other => return Err(other),
        };
        if !self.has_reported(fault.key) {
            if let Some(instead) = crate::triage::dismissal(self, &fault) {
                return Err(instead);
            }
            self.report(*fault)?;
        }
        (self.state.has_read_null, self.failed_condition) = (true, None);
        if !self.is_detached {
            self.observe_result()?;
        }
        // As in `runtime/low.c`.
        Ok(Value::guess(1, width))
    }

    fn locate_by_address(&mut self, pointer: Value, access: Access) -> Step<(ObjectId, Value)> {
        let is_null = self.below(pointer, Value::word(NULL_PAGE));
        if self.fails(
            Check::NullDereference,
            if pointer.provenance == Provenance::Null { Value::TRUE } else { is_null },
        )? {
            return Err(self.fail(
                Check::NullDereference,
                476,
                format!("{} through a null pointer", access.verb()),
            ));
        }
        let pointer = self.concretise(pointer)?;
        let memory = &self.state.memory;
        // The end of one object may be the start of something that the interpreter does not know.
        let is_inside =
            |id: &ObjectId| pointer.u64() - memory.object(*id).base < memory.object(*id).size.u64();
        let is_own = |id: &ObjectId| {
            !matches!(memory.object(*id).name, Name::Global(_)) || !memory.object(*id).is_shared
        };
        let id = memory.at(pointer.u64()).filter(is_inside).filter(is_own).unwrap_or(FOREIGN);
        if matches!(memory.object(id).name, Name::Heap(_) | Name::Alloca { .. }) {
            self.depend(crate::Uses::MEMORY);
        } else if id == FOREIGN {
            self.note_foreign_access(pointer, access);
        }
        Ok((id, pointer))
    }

    fn after_death(&self, id: ObjectId, check: Check, verb: &str) -> Box<Fault> {
        let (object, subject) = (self.state.memory.object(id), subject(self, Provenance::Object(id)));
        let name = subject.name(object.size.u64());
        let (cwe, message, release) = match (check, object.name) {
            (Check::DoubleFree, _) => (415, format!("frees {name} a second time"), "it was first freed here"),
            (_, Name::Heap(_)) => (416, format!("{verb} {name} after it was freed"), "it was freed here"),
            _ => (562, format!("{verb} {name} after its lifetime ended"), "its lifetime ended here"),
        };
        let mut fault = self.fault(check, cwe, message);
        fault.object = subject.place;
        fault.release =
            object.death.map(|death| (self.cx.program.instr(death.point).span, release.to_owned()));
        fault.is_evident &= matches!(object.name, Name::Heap(_));
        fault
    }

    /// The block that `free` would release, or `None` for a null pointer or a block that the library made.
    pub fn check_free(&mut self, pointer: Value) -> Step<Option<ObjectId>> {
        self.check_set(pointer, "is freed here")?;
        let Some(id) = pointer.provenance.object() else {
            let address = self.split(pointer)? as u64;
            let memory = &self.state.memory;
            return Ok(memory.at(address).filter(|&id| {
                matches!(memory.object(id).name, Name::Heap(_)) && memory.object(id).base == address
            }));
        };
        let object = self.state.memory.object(id);
        let (is_heap, size) = (matches!(object.name, Name::Heap(_)), object.size.u64());
        if is_heap && object.death.is_some() {
            return Err(Stop::Fault(self.after_death(id, Check::DoubleFree, "frees")));
        }
        let offset = self.sub(pointer, Value::word(object.base));
        let is_inner = self.nonzero(offset);
        if is_heap && !self.fails(Check::InvalidFree, is_inner)? {
            if self.has_threads() {
                self.tell_of_access(id, (Value::word(0), self.object(id).size), Access::Write)?;
            }
            return Ok(Some(id));
        }
        let subject = subject(self, Provenance::Object(id));
        let mut fault = if is_heap {
            let message = format!(
                "frees a pointer to byte {} of {}, not to its start",
                offset.i64(),
                subject.name(size)
            );
            self.fault(Check::InvalidFree, 761, message)
        } else {
            self.fault(
                Check::InvalidFree,
                590,
                format!("frees {}, which is not on the heap", subject.name(size)),
            )
        };
        fault.object = subject.place;
        Err(Stop::Fault(fault))
    }

    pub(crate) fn check_callable(&mut self, pointer: Value) -> Step {
        let is_null = self.is_zero(pointer);
        if self.fails(Check::NullDereference, is_null)? {
            return Err(self.fail(Check::NullDereference, 476, "calls a null function pointer"));
        }
        Ok(())
    }
}
