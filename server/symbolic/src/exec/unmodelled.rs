//! Calls of code that the interpreter cannot see. It runs for real, may call back, and what it changed is
//! read from the program afterwards.

use checks::GapKind;
use instrument::Event;
use ir::{Definition, FunctionId, Operand, Program, TypeId, TypeKind};

use crate::faults::Access;
use crate::machine::Machine;
use crate::memory::{FOREIGN, Trust};
use crate::value::{ObjectId, Value};
use crate::{Step, Uses, hash};

/// How many objects one call is taken to reach, nearest first.
const MAX_REACHED: usize = 64;
/// A handler is a pointer to a function, or lies in a struct that a parameter points to.
const MAX_POINTERS: u32 = 2;

/// A call that the library has not returned from.
#[derive(Clone, Debug)]
pub(crate) struct Waiting {
    /// The objects that it may write, each with whether it was shared before.
    reached: Vec<(ObjectId, bool)>,
    /// If it is a function with no model.
    callee: Option<FunctionId>,
}

impl Machine<'_, '_> {
    pub(super) fn call_unmodelled(
        &mut self,
        callee: Option<FunctionId>,
        arguments: &[Option<Value>],
    ) -> Step {
        let function = callee.map(|id| self.cx.program.function(id));
        let mut values: Vec<Value> = arguments.iter().flatten().copied().collect();
        for &value in &values {
            if value.provenance.object().is_some_and(|id| self.state.memory.object(id).death.is_some()) {
                self.locate(value, Access::Read)?;
            }
        }
        if let Some(Definition::Native { mentions, .. }) = function.map(|function| &function.definition) {
            let globals = mentions.iter().filter(|operand| matches!(operand, Operand::Global(_)));
            values.extend(globals.map(|&global| self.operand(global)).collect::<Vec<_>>());
        }
        let reached = self.note_effect(callee, &values);
        let mut swallows = values.iter().any(|value| value.term.is_some() || self.is_input_stream(*value));
        for &id in &reached {
            let object = self.state.memory.object_mut(id);
            object.escaped = true;
            swallows |= object.written().any(|(_, cell)| cell.term.is_some());
        }
        if swallows {
            let is_native = function.is_some_and(|f| matches!(f.definition, Definition::Native { .. }));
            let why = if is_native { "runs as written" } else { "has no model" };
            let name = callee.map_or("a function called through a pointer".to_owned(), |id| {
                format!("`{}`", self.name_of(id))
            });
            self.approximate(
                GapKind::UnmodelledCall,
                format!("{name} {why}, and was given data that depends on input"),
            );
        }
        if let Some(callee) = callee.filter(|&callee| self.takes_functions(callee)) {
            self.handlers().insert(callee);
        }
        self.state.activity += 1;
        self.wait(callee, reached);
        Ok(())
    }

    /// Adds a call, and all that it can see, to the history. Gives the objects that it reaches.
    pub(crate) fn note_effect(&mut self, callee: impl std::hash::Hash, values: &[Value]) -> Vec<ObjectId> {
        let reached = self.reach(values);
        let mut seen = hash((callee, values.iter().map(|value| value.bits).collect::<Vec<_>>()));
        for &id in &reached {
            let object = self.state.memory.object(id);
            seen ^= object.digest;
            if !object.read_only {
                self.depend(Uses::MEMORY);
            }
        }
        self.state.environment.add_to_history(seen);
        reached
    }

    /// Whether it can be handed a function, as `atexit` and `sigaction` can.
    fn takes_functions(&mut self, callee: FunctionId) -> bool {
        let program = self.cx.program;
        *self.cx.takes_functions.entry(callee).or_insert_with(|| {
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
    fn reach(&self, values: &[Value]) -> Vec<ObjectId> {
        let mut reached: Vec<ObjectId> = Vec::new();
        let add = |reached: &mut Vec<ObjectId>, id: Option<ObjectId>| {
            let is_new =
                |id: &ObjectId| *id != FOREIGN && reached.len() < MAX_REACHED && !reached.contains(id);
            reached.extend(id.filter(is_new).filter(|&id| self.state.memory.object(id).death.is_none()));
        };
        for value in values.iter().filter(|value| value.width == 64) {
            add(&mut reached, value.provenance.object().or_else(|| self.state.memory.at(value.u64())));
        }
        let mut next = 0;
        while let Some(&id) = reached.get(next) {
            let cells = self.state.memory.object(id).written();
            cells
                .filter(|(at, _)| at % 8 == 0)
                .for_each(|(_, cell)| add(&mut reached, cell.provenance.object()));
            next += 1;
        }
        reached
    }

    pub(super) fn wait(&mut self, callee: Option<FunctionId>, reached: Vec<ObjectId>) {
        let share = |id| (id, std::mem::replace(&mut self.state.memory.object_mut(id).is_shared, true));
        let reached = reached.into_iter().map(share).collect();
        self.state.frame_mut().waiting = Some(Box::new(Waiting { reached, callee }));
    }

    pub(super) fn await_library(&mut self) -> Step {
        if self.await_sqlite()? {
            return Ok(());
        }
        let mut note = 0;
        while let Event::Note(_) = self.peek() {
            note = self.note()?;
        }
        match *self.peek() {
            Event::Enter(address) => {
                // What the library passes, and how often it calls, may depend on anything that it was told.
                self.depend(Uses::HISTORY);
                self.forget_reached_texts();
                let function = self.cx.function_at.get(&address).copied();
                let function = function.ok_or_else(|| self.unexpected(Event::Fork))?;
                self.enter(function, &[])?;
                self.watch_callback(function)?;
            }
            _ => {
                let waiting = self.state.frame_mut().waiting.take();
                let pauses = self.site().probes.after.pauses;
                let callee = waiting.as_ref().and_then(|waiting| waiting.callee);
                // No handler ran. For `exit` that shows there is none, and for the rest it may rest on any call.
                if !self.handlers().is_empty() && callee.is_some() {
                    self.depend(Uses::HISTORY);
                }
                callee.into_iter().for_each(|callee| self.note_ending(callee));
                let result = self.observe_result()?.unwrap_or_default();
                callee.into_iter().for_each(|callee| self.note_refusal(callee, note, result));
                self.return_from_call(None, result);
                for (id, was_shared) in waiting.into_iter().flat_map(|waiting| waiting.reached) {
                    self.state.memory.object_mut(id).is_shared = was_shared;
                    if pauses { self.resync(id, Trust::Guessed) } else { self.forget(id) }
                }
            }
        }
        Ok(())
    }

    /// The library may have changed the strings that it reaches before it calls back.
    fn forget_reached_texts(&mut self) {
        let waiting = self.state.frame().waiting.iter().flat_map(|waiting| &waiting.reached);
        for id in waiting.map(|&(id, _)| id).collect::<Vec<_>>() {
            self.state.memory.object_mut(id).texts.clear();
        }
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
