//! `out-of-bounds`: an access leaves the object, or the array member, that its pointer came from.
//!
//! ```c
//! int table[10];
//! table[10] = 1;
//! ```

use checks::Check;
use solver::Compare;

use crate::fault::Access;
use crate::faults::describe::subject;
use crate::machine::{Hazard, Machine};
use crate::memory::{FOREIGN, Name, Spot};
use crate::value::{ObjectId, Provenance, Value};
use crate::{Step, Stop};

impl Machine<'_, '_> {
    /// Checks an access of `length` bytes. One of no bytes is always allowed.
    #[inline]
    pub fn access(&mut self, pointer: Value, length: Value, access: Access) -> Step<Spot> {
        if length.term.is_some() || length.bits == 0 {
            self.check_set(length, "is the length of this access")?;
            let is_sound =
                pointer.provenance.object().is_some_and(|id| self.state.memory.object(id).death.is_none());
            let is_empty = self.is_zero(length);
            if is_empty.known() == Some(1) || !is_sound && self.case(is_empty)? {
                return Ok(Spot { object: FOREIGN, offset: Value { term: None, ..pointer } });
            }
        }
        self.check_registers(pointer, length, access)?;
        let spot = self.locate(pointer, access)?;
        if spot.object == FOREIGN {
            return Ok(spot);
        }
        if let Provenance::Member(_, id) = pointer.provenance {
            let member = *self.cx.common.members.get(id.0);
            let offset = self.sub(spot.offset, member.start());
            self.check_inside(pointer.provenance, (offset, Value::word(member.size)), length, access)?;
        }
        let size = self.state.memory.object(spot.object).size;
        self.check_inside(Provenance::Object(spot.object), (spot.offset, size), length, access)?;
        if access == Access::Write && self.state.memory.object(spot.object).read_only {
            self.check_read_only(spot.object, length)?;
        }
        if self.has_threads() {
            self.tell_of_access(spot.object, (spot.offset, length), access)?;
        }
        Ok(spot)
    }

    /// Checks an access to an array of a device's registers.
    #[inline]
    pub fn check_registers(&mut self, pointer: Value, length: Value, access: Access) -> Step {
        let Provenance::Device(id) = pointer.provenance else { return Ok(()) };
        let member = *self.cx.common.members.get(id.0);
        let offset = self.sub(pointer, member.start());
        self.check_inside_slowly(pointer.provenance, (offset, Value::word(member.size)), length, access)
    }

    /// The program's own loads and stores announce themselves.
    #[cold]
    pub(crate) fn tell_of_access(&mut self, id: ObjectId, extent: (Value, Value), access: Access) -> Step {
        match self.cx.program.instr(self.point()).op {
            ir::Op::Call(_) => self.each_extension(|extension, m| extension.touch(m, id, extent, access)),
            _ => Ok(()),
        }
    }

    #[inline]
    fn check_inside(
        &mut self,
        bound: Provenance,
        (offset, size): (Value, Value),
        length: Value,
        access: Access,
    ) -> Step {
        if let (Some(offset), Some(size), Some(length)) = (offset.known(), size.known(), length.known())
            && offset + length <= size
        {
            return Ok(());
        }
        self.check_inside_slowly(bound, (offset, size), length, access)
    }

    fn check_inside_slowly(
        &mut self,
        bound: Provenance,
        (offset, size): (Value, Value),
        length: Value,
        access: Access,
    ) -> Step {
        let (first, second) = if length.term.is_none() { (length, offset) } else { (offset, length) };
        let too_large = self.below(size, first);
        let room = self.sub(size, first);
        let too_far = self.below(room, second);
        let (outside, touches) = (self.or(too_large, too_far), self.nonzero(length));
        let outside = self.and(outside, touches);
        if self
            .any_extension(|extension, m| extension.rules_out(m, Hazard::Overrun(bound, access), outside))?
            || !self.fails(Check::OutOfBounds, outside)?
        {
            return Ok(());
        }
        let object = self.state.memory.object(bound.object().unwrap_or(FOREIGN));
        let cwe = match (access, offset.i64() < 0, object.name) {
            (Access::Write, true, _) => 124,
            (Access::Write, false, Name::Slot { .. } | Name::Alloca { .. }) => 121,
            (Access::Write, false, Name::Heap(_)) => 122,
            (Access::Write, false, _) => 787,
            (Access::Read, true, _) => 127,
            (Access::Read, false, _) => 126,
        };
        let subject = subject(self, bound);
        let message = subject.overrun(access, offset.i64(), length.u64(), size.u64());
        let mut fault = self.fault(Check::OutOfBounds, cwe, message);
        (fault.object, fault.has_guessed_extent) = (subject.place, offset.guessed || length.guessed);
        // AddressSanitizer guards the first bytes after a whole object, and looks only at the eight where an access starts.
        let straddles =
            offset.u64() < size.u64() && length.known().is_some_and(|n| offset.u64() % 8 + n as u64 <= 8);
        fault.is_evident &= bound.member().is_none()
            && match object.name {
                Name::Global(id) => {
                    let global = self.cx.program.global(id);
                    global.linkage != ir::Linkage::Weak
                        && !global.thread_local
                        && matches!(global.definition, ir::Definition::Lowered(_))
                }
                name => matches!(name, Name::Slot { .. } | Name::Heap(_)),
            }
            && (offset.u64() == size.u64() || straddles)
            && size.u64() > 0;
        let step = length.like(length.known().unwrap_or(1));
        let (end, edge) = (self.add(offset, length), self.add(size, step));
        let (starts_inside, ends_near) = (self.at_most(offset, size), self.at_most(end, edge));
        let just_over = self.and(starts_inside, ends_near);
        let before = self.add(offset, step);
        let just_under = self.compare(Compare::UnsignedLess, before, step);
        let just_over = if length.term.is_some() {
            let is_small = self.at_most(length, edge);
            self.and(just_over, is_small)
        } else {
            just_over
        };
        let near = [just_over, just_under].into_iter().take_while(|condition| !condition.holds());
        fault.clearer = near.filter_map(|condition| condition.term).collect();
        if size.bits == 0 {
            // AddressSanitizer gives an empty block one byte.
            let is_nonempty = self.nonzero(size);
            fault.clearer.splice(..0, self.and(just_over, is_nonempty).term);
        }
        Err(Stop::Fault(fault))
    }

    fn check_read_only(&mut self, id: ObjectId, length: Value) -> Step {
        let writes = self.nonzero(length);
        if !self.fails(Check::Crash, writes)? {
            return Ok(());
        }
        let subject = subject(self, Provenance::Object(id));
        let name = subject.name(self.state.memory.object(id).size.u64());
        let mut fault = self.fault(Check::Crash, 787, format!("writes to {name}, which is constant"));
        fault.object = subject.place;
        Err(Stop::Fault(fault))
    }

    /// Whether so many bytes at the pointer are inside what bounds it, whatever the input.
    pub fn has_room_for(&self, pointer: Value, bytes: u64) -> bool {
        let Some(object) = pointer.provenance.object().map(|id| self.state.memory.object(id)) else {
            return false;
        };
        let fits = |start: Option<u128>, size: Option<u128>| {
            let offset = pointer
                .known()
                .zip(start)
                .and_then(|(at, start)| at.checked_sub(u128::from(object.base) + start));
            offset.zip(size).is_some_and(|(offset, size)| offset + u128::from(bytes) <= size)
        };
        let member = pointer.provenance.member().map(|id| self.cx.common.members.get(id.0));
        fits(Some(0), object.size.known())
            && member.is_none_or(|member| fits(member.start().known(), Some(member.size.into())))
    }

    /// Asks for longer input if the length of a string could overrun the destination but for a capacity.
    pub fn note_capacities(&mut self, to: Value, count: Value) {
        let size = to.provenance.object().and_then(|id| self.state.memory.object(id).size.known());
        let (Some(term), Some(size @ crate::reads::FIRST_CAPACITY..)) =
            (count.term, size.map(|size| size as u64))
        else {
            return;
        };
        let (vars, key) = (self.cx.terms.vars(term), self.key(Check::OutOfBounds));
        for (number, decision) in self.state.decisions.iter().enumerate() {
            let (crate::DecisionKind::Capacity(limit), true) = (decision.kind, decision.holds) else {
                continue;
            };
            let &[length] = &*self.cx.terms.vars(decision.condition) else { continue };
            let most = self.cx.terms.allowed(length).intervals().last().map_or(0, |last| last.1);
            if vars.binary_search(&length).is_ok() {
                let ruling = if limit <= size && size < most {
                    crate::Ruling::Fault(key)
                } else {
                    crate::Ruling::Formula
                };
                self.recorder.read_set.facts.push(crate::Fact { decision: number as u32, ruling });
            }
        }
    }
}
