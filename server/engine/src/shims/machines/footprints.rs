//! Which variables each interrupt handler names, itself or through the functions that it calls by name.

use ir::{FunctionId, GlobalId, Op, Operand, Program};
use rustc_hash::FxHashSet;

use super::origins::{Origin, Origins};

/// A bit for each handler.
pub(super) type Handlers = u64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    Read,
    Write,
    /// Its address goes somewhere, so it may be read or written.
    Handed,
}

/// By `GlobalId`.
pub(super) struct Footprints {
    users: Vec<Handlers>,
    writers: Vec<Handlers>,
}

/// What an instruction does with each variable that it names.
pub(super) fn uses(origins: &Origins, op: &Op) -> Vec<(GlobalId, Use)> {
    let operands = match *op {
        Op::Load { address, .. } => vec![(address, Use::Read)],
        Op::Store { address, value } => vec![(address, Use::Write), (value, Use::Handed)],
        Op::Zero { address, .. } => vec![(address, Use::Write)],
        Op::Copy { to, from, .. } => vec![(to, Use::Write), (from, Use::Read)],
        Op::Call(ref call) => {
            call.arguments.iter().map(|argument| (argument.operand(), Use::Handed)).collect()
        }
        Op::Return(Some(value)) => vec![(value.operand(), Use::Handed)],
        // A register with one value leads back to the variable.
        Op::Assign { to, ref value } if origins.get(Operand::Reg(to)) == Origin::Unknown => {
            value.operands().map(|operand| (operand, Use::Handed)).collect()
        }
        _ => Vec::new(),
    };
    let global = |(operand, how)| match origins.get(operand) {
        Origin::Variable(Operand::Global(id)) => Some((id, how)),
        _ => None,
    };
    operands.into_iter().filter_map(global).collect()
}

/// The function, and those that it calls by name.
pub(super) fn reach(program: &Program, start: FunctionId) -> FxHashSet<FunctionId> {
    let (mut reached, mut pending) = (FxHashSet::from_iter([start]), vec![start]);
    while let Some(id) = pending.pop() {
        for instr in program.function(id).body().iter().flat_map(|body| &body.code) {
            if let Op::Call(call) = &instr.op
                && let Operand::Function(callee) = call.callee
            {
                pending.extend(reached.insert(callee).then_some(callee));
            }
        }
    }
    reached
}

impl Footprints {
    pub fn of(program: &Program, handlers: &[FunctionId]) -> Footprints {
        let none = vec![0; program.globals.len()];
        let mut all = Footprints { users: none.clone(), writers: none };
        for (number, &handler) in handlers.iter().enumerate() {
            for body in reach(program, handler).into_iter().filter_map(|id| program.function(id).body()) {
                let origins = Origins::of(body);
                for (id, how) in body.code.iter().flat_map(|instr| uses(&origins, &instr.op)) {
                    let bit = Handlers::from(!program.global(id).read_only) << number;
                    all.users[id.index()] |= bit;
                    all.writers[id.index()] |= if how == Use::Read { 0 } else { bit };
                }
            }
        }
        all
    }

    /// If the order of this use and a handler's may matter, the handlers whose writes it may be waiting for.
    pub fn conflict(&self, id: GlobalId, how: Use) -> Option<Handlers> {
        let (users, writers) = (*self.users.get(id.index())?, self.writers[id.index()]);
        match how {
            Use::Read => (writers != 0).then_some(writers),
            Use::Write => (users != 0).then_some(0),
            Use::Handed => (users != 0).then_some(writers),
        }
    }
}
