//! The start of the program, and the life of frames and of what they hold.

use std::rc::Rc;

use instrument::Event;
use ir::{Argument, Definition, Destination, FunctionId, GlobalId, Operand, Parameter, Pc, RegId};

use super::result::forget_slot;
use crate::faults::crash::check_stack;
use crate::machine::Machine;
use crate::memory::{Death, Fill, Name, Object, Trust};
use crate::state::{Frame, Handlers, Register};
use crate::value::{ObjectId, Value};
use crate::{Step, Stop, hash};

/// What a call needs besides its variables: the return address and the frame pointer.
const CALL_BYTES: u64 = 16;
/// Where slots lie that no program has placed.
const DETACHED_STACK: u64 = 0x5000_0000_0000;

pub(crate) fn start(m: &mut Machine, entry: FunctionId) -> Step {
    let (program, environment) = (m.cx.program, &mut m.state.environment);
    environment.add_part(Handlers::new());
    m.extensions.iter().for_each(|extension| extension.start(environment));
    m.state.memory.add(Object::new(Name::Foreign, 0, Value::word(u64::MAX), Fill::Unknown, 0));
    for (index, global) in program.globals.iter().enumerate() {
        let (fill, size) = match &global.definition {
            Definition::Lowered(initial) => {
                (Fill::Bytes(Rc::from(&initial.bytes[..]), Trust::Known), global.size)
            }
            Definition::External if global.size == 0 => (Fill::Unknown, 1 << 40),
            _ => (Fill::Unknown, global.size),
        };
        let (name, base) = (Name::Global(GlobalId::new(index)), m.cx.layout.globals[index]);
        let mut object = Object::new(name, base, Value::word(size), fill, 0);
        object.read_only = global.read_only;
        m.state.memory.add(object);
    }
    for (index, global) in program.globals.iter().enumerate() {
        let Definition::Lowered(initial) = &global.definition else { continue };
        for address in &initial.addresses {
            let target = m.operand(address.of);
            let pointer = m.advance(target, Value::word(address.addend as u64));
            let pointer =
                Value { provenance: pointer.provenance, ..m.resize(pointer, 8 * address.bytes, false) };
            m.write_value(ObjectId::new(index + 1), address.offset, pointer);
        }
    }
    enter(m, entry, &[])
}

/// Follows the program into a function that has sites. An argument is `None` if only the program has it.
pub fn enter(m: &mut Machine, function: FunctionId, arguments: &[Option<Value>]) -> Step {
    let (Some(body), Some(sites)) = (m.cx.program.function(function).body(), m.cx.sites.of(function)) else {
        return Err(Stop::at(Event::Fork));
    };
    let (stamp, depth) = (m.state.clock, m.state.frames.len() as u32);
    let register = |value| Register { value, stamp };
    let extra =
        arguments.iter().skip(body.parameters.len()).map(|value| value.unwrap_or(Value::guess(0, 64)));
    let regs =
        body.regs.iter().map(|reg| Value::uninit(reg.ty.bits())).chain(extra.filter(|_| body.variadic));
    let caller = m.state.frames.last();
    m.state.calls += 1;
    let frame = Frame {
        function,
        pc: sites.next[0],
        regs: regs.map(register).collect(),
        slots: vec![None; body.slots.len()],
        allocas: Vec::new(),
        context: caller.map_or(0, |caller| hash((caller.context, caller.point(), caller.stack))),
        serial: m.state.calls,
        stack: caller.map_or(0, |caller| caller.stack)
            + CALL_BYTES
            + body.slots.iter().map(|slot| slot.size).max().unwrap_or(0),
        waiting: None,
        loops: Vec::new(),
    };
    check_stack(m, Value::word(frame.stack))?;
    m.state.frames.push(frame);
    match m.event() {
        Event::Enter(_) => {}
        _ if m.is_detached => {}
        other => return Err(Stop::at(other)),
    }
    for &slot in &sites.slots {
        let made_up = DETACHED_STACK + (u64::from(depth) << 32) + (u64::from(slot.0) << 20);
        let base = if m.is_detached { made_up } else { m.probe(Event::ENTRY, 64)? as u64 };
        let size = Value::word(body.slots[slot.index()].size);
        let mut object = Object::new(
            Name::Slot { depth: m.state.depth_name(depth as usize), slot },
            base,
            size,
            Fill::Uninit,
            stamp,
        );
        object.made = Some(m.point());
        m.state.frame_mut().slots[slot.index()] = Some(m.state.memory.add(object));
    }
    for (position, parameter) in body.parameters.iter().enumerate() {
        let given = arguments.get(position).copied().flatten();
        match (*parameter, given) {
            (Parameter::Scalar(reg), _) if m.is_detached => {
                let value = m.resize(given.unwrap_or(Value::NULL), m.width_of(reg), false);
                m.assign(reg, value);
            }
            (Parameter::Scalar(reg), _) => {
                let width = m.width_of(reg);
                let bits = m.probe(Event::ENTRY, width)?;
                let value = match given.filter(|value| value.width >= width) {
                    Some(value) => {
                        let value = m.resize(value, width, false);
                        m.reconcile(value, bits)
                    }
                    None => Value::guess(bits, width),
                };
                m.assign(reg, value);
            }
            (Parameter::Record(slot, shape), Some(from)) => {
                let to = m.operand(Operand::Slot(slot));
                m.copy(to, from, Value::word(shape.size))?;
            }
            (Parameter::Record(slot, _), None) => forget_slot(m, slot),
        }
    }
    Ok(())
}

/// Leaves all but so many frames, and puts the innermost of those back at a call that it has made.
pub fn unwind(m: &mut Machine, depth: usize, call: Pc) {
    while m.state.frames.len() > depth {
        pop_frame(m);
    }
    let frame = m.state.frame_mut();
    (frame.pc, frame.waiting) = (Some(call), None);
}

fn pop_frame(m: &mut Machine) {
    let death = Death { stamp: m.state.clock, point: m.point() };
    let Some(frame) = m.state.frames.pop() else { return };
    for id in frame.slots.into_iter().flatten().chain(frame.allocas.into_iter().map(|(_, id)| id)) {
        if m.state.memory.object(id).death.is_none() {
            m.state.memory.end(id, death);
        }
    }
}

/// Returns. With no `result`, either the function gives none or no site needs it.
pub(super) fn leave(m: &mut Machine, result: Option<Argument>) -> Step {
    if m.state.frames.len() == 1 {
        let event = m.event();
        return Err(Stop::at(event));
    }
    let is_stale = m.state.frame().pc.is_none() || m.site().is_stale(0);
    let value = result.map(|result| m.operand(result.operand()));
    let record = match (result, value.and_then(|value| value.provenance.object())) {
        (Some(Argument::Record(_, shape)), Some(id)) => Some(m.fetch_cells(id, 0, shape.size)),
        _ => None,
    };
    value.filter(|_| record.is_none()).into_iter().for_each(|value| m.keep(value));
    pop_frame(m);
    if m.state.frame().waiting.is_some() {
        return Ok(());
    }
    let observed = m.observe_result()?;
    match m.current_call().result {
        Some(Destination::Scalar(reg)) => {
            let width = m.width_of(reg);
            let value = match (value.filter(|value| value.width >= width), observed) {
                (Some(value), _) => {
                    let value = m.resize(value, width, false);
                    observed.map_or(value, |bits| m.reconcile(value, bits))
                }
                (None, Some(bits)) if is_stale => Value::new(bits, width),
                (None, _) => Value::uninit(width),
            };
            m.assign(reg, value);
        }
        Some(Destination::Record(slot, _)) => match (m.state.frame().slots[slot.index()], record) {
            (Some(id), Some(cells)) => m.write_cells(id, 0, cells),
            _ => forget_slot(m, slot),
        },
        None => {}
    }
    m.go_on();
    Ok(())
}

pub(super) fn uninit(m: &mut Machine, variable: Operand) {
    if let Operand::Reg(reg) = variable {
        m.assign(reg, Value::uninit(m.width_of(reg)));
    } else if let Some(id) = m.operand(variable).provenance.object() {
        let stamp = m.state.clock;
        m.state.memory.change(id, |object| object.refill(Fill::Uninit, stamp));
    }
}

/// A slot lives on as a new object with the same bytes, so that only the pointers of its last life dangle.
pub(super) fn end_block(m: &mut Machine, variable: Operand) {
    let Some(id) = m.operand(variable).provenance.object() else { return };
    let (death, object) = (Death { stamp: m.state.clock, point: m.point() }, m.state.memory.object(id));
    let Operand::Slot(slot) = variable else {
        let size = object.size.known().unwrap_or(0) as u64;
        if object.death.is_none() {
            m.state.frame_mut().stack -= size;
            m.state.memory.end(id, death);
        }
        return;
    };
    let mut regs = m.state.frame().regs.iter().zip(&m.body().regs);
    if object.is_stored
        || regs.any(|(held, reg)| reg.variable.is_some() && held.value.provenance.object() == Some(id))
    {
        let successor = Object::clone(object);
        m.state.memory.object_mut(id).is_stored = true;
        m.state.memory.end(id, death);
        let id = m.state.memory.add(successor);
        m.state.memory.object_mut(id).is_stored = false;
        m.state.frame_mut().slots[slot.index()] = Some(id);
    }
}

pub(super) fn alloca(m: &mut Machine, to: RegId, size: Operand, is_array: bool) -> Step {
    let (size, point, stamp) = (m.operand(size), m.point(), m.state.clock);
    m.check_set(size, "is the size of this array")?;
    let array: Option<Pc> = is_array.then_some(point.pc);
    let frame = m.state.frame();
    let earlier = frame.allocas.iter().position(|&(declaration, _)| is_array && declaration == array);
    let index = earlier.unwrap_or(frame.allocas.len());
    if let Some((_, id)) = earlier.map(|index| frame.allocas[index])
        && m.state.memory.object(id).death.is_none()
    {
        m.state.frame_mut().stack -= m.state.memory.object(id).size.known().unwrap_or(0) as u64;
        m.state.memory.end(id, Death { stamp, point });
    }
    check_stack(m, size)?;
    m.state.frame_mut().stack += size.known().unwrap_or(0) as u64;
    check_stack(m, Value::word(m.state.frame().stack))?;
    let base = m.observe_result()?.unwrap_or_default() as u64;
    let name = Name::Alloca { depth: m.state.depth_name(m.state.frames.len() - 1), index: index as u32 };
    let mut object = Object::new(name, base, size, Fill::Uninit, stamp);
    object.made = Some(point);
    let id = m.state.memory.add(object);
    let allocas = &mut m.state.frame_mut().allocas;
    allocas.resize(allocas.len().max(index + 1), (array, id));
    allocas[index] = (array, id);
    m.assign(to, Value::pointer(base, id));
    Ok(())
}

/// The interpreter keeps its own cursor in a `va_list`: the frame, and the register of the next argument.
pub(super) fn va_start(m: &mut Machine, list: Operand) -> Step {
    let (list, depth) = (m.operand(list), m.state.frames.len() as u64 - 1);
    m.store(list, Value::word(depth << 32 | m.body().regs.len() as u64))
}

/// The next argument, unless the list has run out or the library made it.
pub fn next_vararg(m: &mut Machine, list: Value) -> Step<Option<Value>> {
    let cursor = m.load(list, 8)?;
    let (depth, index) = ((cursor.u64() >> 32) as usize, cursor.u64() as u32 as usize);
    if cursor.guessed || m.state.frames.get(depth).is_none_or(|frame| index >= frame.regs.len()) {
        return Ok(None);
    }
    m.store(list, Value::word(cursor.u64() + 1))?;
    Ok(Some(m.register(depth, index)))
}

/// On a machine with words of four bytes, a number of the wrong size also moves all the arguments after it.
pub fn note_vararg_width(m: &mut Machine, given: Value, read: u32) {
    let is_number = given.provenance == crate::value::Provenance::None;
    if m.program().abi.is_narrow() && is_number && (given.width > 32) != (read > 32) {
        let message = format!(
            "an argument of {} bits is read as one of {read}, which was done as on the host",
            given.width
        );
        m.approximate(checks::GapKind::Machine, message);
    }
}

pub(super) fn va_arg(m: &mut Machine, to: Destination, list: Operand) -> Step {
    let list = m.operand(list);
    let argument = next_vararg(m, list)?;
    let bits = m.observe_result()?.unwrap_or_default();
    match (to, argument) {
        (Destination::Scalar(reg), _) => {
            let width = m.width_of(reg);
            if let Some(argument) = argument.filter(|_| m.body().regs[reg.index()].ty != ir::Ty::Ptr) {
                note_vararg_width(m, argument, width);
            }
            let value =
                argument.map(|value| m.resize(value, width, false)).filter(|value| value.bits == bits);
            m.assign(reg, value.unwrap_or(Value::guess(bits, width)));
        }
        (Destination::Record(slot, shape), Some(from)) => {
            let to = m.operand(Operand::Slot(slot));
            m.copy(to, from, Value::word(shape.size))?;
        }
        (Destination::Record(slot, _), None) => forget_slot(m, slot),
    }
    Ok(())
}
