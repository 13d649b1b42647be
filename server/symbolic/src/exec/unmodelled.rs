//! Calls of code that the interpreter cannot see. It runs for real, may call back, and what it changed is
//! read from the program afterwards.

use checks::GapKind;
use instrument::Event;
use ir::{Definition, FunctionId, Operand, Program, TypeId, TypeKind};

use super::denial::{name_of, note_denial, note_ending};
use super::frame::enter;
use super::result::return_from_call;
use crate::fault::Access;
use crate::machine::Machine;
use crate::memory::{FOREIGN, Trust};
use crate::state::{Handlers, Waiting};
use crate::value::{ObjectId, Value};
use crate::{Step, Stop, Uses, hash};

/// How many objects one call is taken to reach, nearest first.
const MAX_REACHED: usize = 64;
/// A handler is a pointer to a function, or lies in a struct that a parameter points to.
const MAX_POINTERS: u32 = 2;

pub(super) fn call_unmodelled(
    m: &mut Machine,
    callee: Option<FunctionId>,
    arguments: &[Option<Value>],
) -> Step {
    let function = callee.map(|id| m.cx.program.function(id));
    let mut values: Vec<Value> = arguments.iter().flatten().copied().collect();
    for &value in &values {
        if value.provenance.object().is_some_and(|id| m.state.memory.object(id).death.is_some()) {
            m.locate(value, Access::Read)?;
        }
    }
    if let Some(Definition::Native { mentions, .. }) = function.map(|function| &function.definition) {
        let globals = mentions.iter().filter(|operand| matches!(operand, Operand::Global(_)));
        values.extend(globals.map(|&global| m.operand(global)).collect::<Vec<_>>());
    }
    let reached = note_effect(m, callee, &values);
    let mut swallows = values.iter().any(|value| {
        value.term.is_some() || m.extensions.iter().any(|extension| extension.leads_to_input(m, *value))
    });
    for &id in &reached {
        let object = m.state.memory.object_mut(id);
        object.escaped = true;
        swallows |= object.written().any(|(_, cell)| cell.term.is_some());
    }
    if swallows {
        let is_native = function.is_some_and(|f| matches!(f.definition, Definition::Native { .. }));
        let why = if is_native { "runs as written" } else { "has no model" };
        let name = callee
            .map_or("a function called through a pointer".to_owned(), |id| format!("`{}`", name_of(m, id)));
        m.approximate(
            GapKind::UnmodelledCall,
            format!("{name} {why}, and was given data that depends on input"),
        );
    }
    if let Some(callee) = callee.filter(|&callee| takes_functions(m, callee)) {
        m.part::<Handlers>().insert(callee);
    }
    m.state.activity += 1;
    wait(m, callee, reached);
    Ok(())
}

/// Adds a call, and all that it can see, to the history. Gives the objects that it reaches.
pub fn note_effect(m: &mut Machine, callee: impl std::hash::Hash, values: &[Value]) -> Vec<ObjectId> {
    let reached = reach(m, values);
    let mut seen = hash((callee, values.iter().map(|value| value.bits).collect::<Vec<_>>()));
    for &id in &reached {
        let object = m.state.memory.object(id);
        seen ^= object.digest;
        if !object.read_only {
            m.depend(Uses::MEMORY);
        }
    }
    m.state.environment.add_to_history(seen);
    reached
}

/// Whether it can be handed a function, as `atexit` and `sigaction` can.
fn takes_functions(m: &mut Machine, callee: FunctionId) -> bool {
    let program = m.cx.program;
    *m.cx.takes_functions.entry(callee).or_insert_with(|| {
        let function = program.function(callee);
        match (&function.definition, &program.ty(function.ty).kind) {
            (Definition::Native { mentions, .. }, _)
                if mentions.iter().any(|named| matches!(named, Operand::Function(_))) =>
            {
                true
            }
            (_, TypeKind::Function { parameters, .. }) => {
                parameters.iter().any(|&(_, ty)| leads_to_function(program, ty, MAX_POINTERS))
            }
            _ => true,
        }
    })
}

/// The objects that the values point to, and those that these point to.
fn reach(m: &Machine, values: &[Value]) -> Vec<ObjectId> {
    let mut reached: Vec<ObjectId> = Vec::new();
    let add = |reached: &mut Vec<ObjectId>, id: Option<ObjectId>| {
        let is_new = |id: &ObjectId| *id != FOREIGN && reached.len() < MAX_REACHED && !reached.contains(id);
        reached.extend(id.filter(is_new).filter(|&id| m.state.memory.object(id).death.is_none()));
    };
    for value in values.iter().filter(|value| value.width == 64) {
        add(&mut reached, value.provenance.object().or_else(|| m.state.memory.at(value.u64())));
    }
    let (mut next, word) = (0, u64::from(m.program().abi.word().bytes()));
    while let Some(&id) = reached.get(next) {
        let cells = m.state.memory.object(id).written();
        cells
            .filter(|(at, _)| at % word == 0)
            .for_each(|(_, cell)| add(&mut reached, cell.provenance.object()));
        next += 1;
    }
    reached
}

pub(super) fn wait(m: &mut Machine, callee: Option<FunctionId>, reached: Vec<ObjectId>) {
    let share = |id| (id, std::mem::replace(&mut m.state.memory.object_mut(id).is_shared, true));
    let reached = reached.into_iter().map(share).collect();
    m.state.frame_mut().waiting = Some(Box::new(Waiting { reached, callee }));
}

pub(super) fn await_library(m: &mut Machine) -> Step {
    if m.any_extension(|extension, m| extension.serve(m))? {
        return Ok(());
    }
    let mut note = 0;
    while let Event::Note(_) = m.peek() {
        note = m.note()?;
    }
    match *m.peek() {
        Event::Enter(address) => {
            // What the library passes, and how often it calls, may depend on anything that it was told.
            m.depend(Uses::HISTORY);
            forget_reached_texts(m);
            let function = m.cx.function_at.get(&address).copied();
            let function = function.ok_or_else(|| Stop::at(Event::Fork))?;
            enter(m, function, &[])?;
            m.each_extension(|extension, m| extension.callback(m, function))?;
        }
        _ => {
            let waiting = m.state.frame_mut().waiting.take();
            let pauses = m.site().probes.after.pauses;
            let callee = waiting.as_ref().and_then(|waiting| waiting.callee);
            // No handler ran. For `exit` that shows there is none, and for the rest it may rest on any call.
            if !m.part::<Handlers>().is_empty() && callee.is_some() {
                m.depend(Uses::HISTORY);
            }
            callee.into_iter().for_each(|callee| note_ending(m, callee));
            let result = m.observe_result()?.unwrap_or_default();
            callee.into_iter().for_each(|callee| note_denial(m, callee, note, result));
            return_from_call(m, None, result);
            for (id, was_shared) in waiting.into_iter().flat_map(|waiting| waiting.reached) {
                m.state.memory.object_mut(id).is_shared = was_shared;
                if pauses { m.resync(id, Trust::Guessed) } else { m.forget(id) }
            }
        }
    }
    Ok(())
}

/// The library may have changed the strings that it reaches before it calls back.
fn forget_reached_texts(m: &mut Machine) {
    let waiting = m.state.frame().waiting.iter().flat_map(|waiting| &waiting.reached);
    for id in waiting.map(|&(id, _)| id).collect::<Vec<_>>() {
        m.state.memory.object_mut(id).texts.clear();
    }
}

fn leads_to_function(program: &Program, ty: TypeId, pointers: u32) -> bool {
    match &program.ty(ty).kind {
        TypeKind::Function { .. } => true,
        TypeKind::Pointer(to) => pointers > 0 && leads_to_function(program, *to, pointers - 1),
        TypeKind::Array { element, .. } => leads_to_function(program, *element, pointers),
        TypeKind::Record { fields, .. } => {
            fields.iter().flatten().any(|field| leads_to_function(program, field.ty, pointers))
        }
        _ => false,
    }
}
