//! The start of the program, and the life of frames and of what they hold.

use std::rc::Rc;

use instrument::Event;
use ir::{Argument, Definition, Destination, FunctionId, GlobalId, Operand, Parameter, Pc, RegId};

use crate::machine::Machine;
use crate::memory::{Death, Fill, Name, Object, Trust};
use crate::state::{Frame, Register};
use crate::value::{ObjectId, Value};
use crate::{Step, hash};

/// What a call needs besides its variables: the return address and the frame pointer.
const CALL_BYTES: u64 = 16;

impl Machine<'_, '_> {
    pub(crate) fn start(&mut self, entry: FunctionId) -> Step {
        let program = self.cx.program;
        self.state.memory.add(Object::new(Name::Foreign, 0, Value::word(u64::MAX), Fill::Unknown, 0));
        for (index, global) in program.globals.iter().enumerate() {
            let (fill, size) = match &global.definition {
                Definition::Lowered(initial) => {
                    (Fill::Bytes(Rc::from(&initial.bytes[..]), Trust::Known), global.size)
                }
                Definition::External if global.size == 0 => (Fill::Unknown, 1 << 40),
                _ => (Fill::Unknown, global.size),
            };
            let (name, base) = (Name::Global(GlobalId::new(index)), self.cx.layout.globals[index]);
            let mut object = Object::new(name, base, Value::word(size), fill, 0);
            object.read_only = global.read_only;
            self.state.memory.add(object);
        }
        for (index, global) in program.globals.iter().enumerate() {
            let Definition::Lowered(initial) = &global.definition else { continue };
            for address in &initial.addresses {
                let target = self.operand(address.of);
                let pointer = self.advance(target, Value::word(address.addend as u64));
                self.write_value(ObjectId::new(index + 1), address.offset, pointer);
            }
        }
        self.enter(entry, &[])
    }

    /// Follows the program into a function that has sites. An argument is `None` if only the program has it.
    pub(crate) fn enter(&mut self, function: FunctionId, arguments: &[Option<Value>]) -> Step {
        let (Some(body), Some(sites)) =
            (self.cx.program.function(function).body(), self.cx.sites.of(function))
        else {
            return Err(self.unexpected(Event::Fork));
        };
        let (stamp, depth) = (self.state.clock, self.state.frames.len() as u32);
        let register = |value| Register { value, stamp };
        let extra =
            arguments.iter().skip(body.parameters.len()).map(|value| value.unwrap_or(Value::guess(0, 64)));
        let regs =
            body.regs.iter().map(|reg| Value::unset(reg.ty.bits())).chain(extra.filter(|_| body.variadic));
        let caller = self.state.frames.last();
        self.state.calls += 1;
        let frame = Frame {
            function,
            pc: sites.next[0],
            regs: regs.map(register).collect(),
            slots: vec![None; body.slots.len()],
            allocas: Vec::new(),
            context: caller.map_or(0, |caller| hash((caller.context, caller.point(), caller.stack))),
            serial: self.state.calls,
            stack: caller.map_or(0, |caller| caller.stack)
                + CALL_BYTES
                + body.slots.iter().map(|slot| slot.size).max().unwrap_or(0),
            waiting: None,
            loops: Vec::new(),
        };
        self.check_stack(Value::word(frame.stack))?;
        self.state.frames.push(frame);
        match self.event() {
            Event::Enter(_) => {}
            other => return Err(self.unexpected(other)),
        }
        for &slot in &sites.slots {
            let (base, size) =
                (self.probe(Event::ENTRY, 64)? as u64, Value::word(body.slots[slot.index()].size));
            let mut object = Object::new(Name::Slot { depth, slot }, base, size, Fill::Unset, stamp);
            object.made = Some(self.point());
            self.state.frame_mut().slots[slot.index()] = Some(self.state.memory.add(object));
        }
        for (position, parameter) in body.parameters.iter().enumerate() {
            let given = arguments.get(position).copied().flatten();
            match (*parameter, given) {
                (Parameter::Scalar(reg), _) => {
                    let width = self.width_of(reg);
                    let bits = self.probe(Event::ENTRY, width)?;
                    let value = match given.filter(|value| value.width >= width) {
                        Some(value) => {
                            let value = self.resize(value, width, false);
                            self.reconcile(value, bits)
                        }
                        None => Value::guess(bits, width),
                    };
                    self.assign(reg, value);
                }
                (Parameter::Record(slot, shape), Some(from)) => {
                    let to = self.operand(Operand::Slot(slot));
                    self.copy(to, from, Value::word(shape.size))?;
                }
                (Parameter::Record(slot, _), None) => self.forget_slot(slot),
            }
        }
        Ok(())
    }

    pub(super) fn forget_slot(&mut self, slot: ir::SlotId) {
        if let Some(id) = self.state.frame().slots[slot.index()] {
            self.forget(id);
        }
    }

    pub(crate) fn pop_frame(&mut self) {
        let death = Death { stamp: self.state.clock, point: self.point() };
        let Some(frame) = self.state.frames.pop() else { return };
        for id in frame.slots.into_iter().flatten().chain(frame.allocas.into_iter().map(|(_, id)| id)) {
            if self.state.memory.object(id).death.is_none() {
                self.state.memory.end(id, death);
            }
        }
    }

    /// Returns. With no `result`, either the function gives none or no site needs it.
    pub(super) fn leave(&mut self, result: Option<Argument>) -> Step {
        if self.state.frames.len() == 1 {
            let event = self.event();
            return Err(self.unexpected(event));
        }
        let is_stale = self.state.frame().pc.is_none() || self.site().is_stale(0);
        let value = result.map(|result| self.operand(result.operand()));
        let record = match (result, value.and_then(|value| value.provenance.object())) {
            (Some(Argument::Record(_, shape)), Some(id)) => Some(self.fetch_cells(id, 0, shape.size)),
            _ => None,
        };
        value.filter(|_| record.is_none()).into_iter().for_each(|value| self.keep(value));
        self.pop_frame();
        if self.state.frame().waiting.is_some() {
            return Ok(());
        }
        let observed = self.observe_result()?;
        match self.current_call().result {
            Some(Destination::Scalar(reg)) => {
                let width = self.width_of(reg);
                let value = match (value.filter(|value| value.width >= width), observed) {
                    (Some(value), _) => {
                        let value = self.resize(value, width, false);
                        observed.map_or(value, |bits| self.reconcile(value, bits))
                    }
                    (None, Some(bits)) if is_stale => Value::new(bits, width),
                    (None, _) => Value::unset(width),
                };
                self.assign(reg, value);
            }
            Some(Destination::Record(slot, _)) => match (self.state.frame().slots[slot.index()], record) {
                (Some(id), Some(cells)) => self.write_cells(id, 0, cells),
                _ => self.forget_slot(slot),
            },
            None => {}
        }
        self.go_on();
        Ok(())
    }

    pub(super) fn unset(&mut self, variable: Operand) {
        if let Operand::Reg(reg) = variable {
            self.assign(reg, Value::unset(self.width_of(reg)));
        } else if let Some(id) = self.operand(variable).provenance.object() {
            let stamp = self.state.clock;
            self.state.memory.change(id, |object| object.refill(Fill::Unset, stamp));
        }
    }

    pub(super) fn alloca(&mut self, to: RegId, size: Operand, is_array: bool) -> Step {
        let (size, point, stamp) = (self.operand(size), self.point(), self.state.clock);
        self.check_set(size, "is the size of this array")?;
        let array: Option<Pc> = is_array.then_some(point.pc);
        let frame = self.state.frame();
        let earlier = frame.allocas.iter().position(|&(declaration, _)| is_array && declaration == array);
        let index = earlier.unwrap_or(frame.allocas.len());
        if let Some((_, id)) = earlier.map(|index| frame.allocas[index]) {
            self.state.frame_mut().stack -= self.state.memory.object(id).size.known().unwrap_or(0) as u64;
            self.state.memory.end(id, Death { stamp, point });
        }
        self.check_stack(size)?;
        self.state.frame_mut().stack += size.known().unwrap_or(0) as u64;
        self.check_stack(Value::word(self.state.frame().stack))?;
        let base = self.observe_result()?.unwrap_or_default() as u64;
        let name = Name::Alloca { depth: self.state.frames.len() as u32 - 1, index: index as u32 };
        let mut object = Object::new(name, base, size, Fill::Unset, stamp);
        object.made = Some(point);
        let id = self.state.memory.add(object);
        let allocas = &mut self.state.frame_mut().allocas;
        allocas.resize(allocas.len().max(index + 1), (array, id));
        allocas[index] = (array, id);
        self.assign(to, Value::pointer(base, id));
        Ok(())
    }

    /// The interpreter keeps its own cursor in a `va_list`: the frame, and the register of the next argument.
    pub(super) fn va_start(&mut self, list: Operand) -> Step {
        let (list, depth) = (self.operand(list), self.state.frames.len() as u64 - 1);
        self.store(list, Value::word(depth << 32 | self.body().regs.len() as u64))
    }

    /// The next argument, unless the list has run out or the library made it.
    pub(crate) fn next_vararg(&mut self, list: Value) -> Step<Option<Value>> {
        let cursor = self.load(list, 8)?;
        let (depth, index) = ((cursor.u64() >> 32) as usize, cursor.u64() as u32 as usize);
        if cursor.guessed || self.state.frames.get(depth).is_none_or(|frame| index >= frame.regs.len()) {
            return Ok(None);
        }
        self.store(list, Value::word(cursor.u64() + 1))?;
        Ok(Some(self.register(depth, index)))
    }

    pub(super) fn va_arg(&mut self, to: Destination, list: Operand) -> Step {
        let list = self.operand(list);
        let argument = self.next_vararg(list)?;
        let bits = self.observe_result()?.unwrap_or_default();
        match (to, argument) {
            (Destination::Scalar(reg), _) => {
                let width = self.width_of(reg);
                let value =
                    argument.map(|value| self.resize(value, width, false)).filter(|value| value.bits == bits);
                self.assign(reg, value.unwrap_or(Value::guess(bits, width)));
            }
            (Destination::Record(slot, shape), Some(from)) => {
                let to = self.operand(Operand::Slot(slot));
                self.copy(to, from, Value::word(shape.size))?;
            }
            (Destination::Record(slot, _), None) => self.forget_slot(slot),
        }
        Ok(())
    }
}
