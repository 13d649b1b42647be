//! Which of the project's functions make a handle, going by their types and names.

use ir::{FunctionId, Linkage, Op, Operand, Parameter, Raw, Rvalue, TypeId};

use super::Planner;
use crate::conventions;
use crate::usage::Node;
use crate::uses::WRITTEN;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Making {
    Returns,
    /// It returns the object itself.
    ByValue,
    /// It initialises the caller's object at this position.
    FillsIn(usize),
    /// It stores the handle through the argument at this position.
    Stores(usize),
}

/// The names of the pointers to bytes before which the code finds a header.
pub fn headed_types(program: &ir::Program) -> Vec<&str> {
    let (types, mut names) = (crate::Types(&program.types), Vec::new());
    for (id, body) in program.bodies() {
        for ((_, ty), parameter) in types.parameters(program.function(id).ty).iter().zip(&body.parameters) {
            let name = &*types.get(*ty).name;
            let is_raw = types.pointee(*ty).is_some_and(|to| types.is_byte(to) || types.is_void(to));
            let (&Parameter::Scalar(reg), true) =
                (parameter, is_raw && !name.is_empty() && !names.contains(&name))
            else {
                continue;
            };
            let mut copies = vec![Operand::Reg(reg)];
            let looks_behind = body.code.iter().any(|instr| match instr.op {
                Op::Assign { to, value: Rvalue::Use(from) | Rvalue::Widen(from) } => {
                    copies.extend(
                        (copies.contains(&from) && body.regs[to.index()].variable.is_none())
                            .then_some(Operand::Reg(to)),
                    );
                    false
                }
                Op::Assign {
                    value: Rvalue::Offset { base, index: Operand::Const(Raw(index), ty), scale },
                    ..
                } => copies.contains(&base) && ty.signed(index) * i128::from(scale) < 0,
                _ => false,
            });
            names.extend(looks_behind.then_some(name));
        }
    }
    names
}

/// The functions that a harness in the first unit can call.
pub fn exported(program: &ir::Program, set_up: &[String]) -> Vec<FunctionId> {
    let is_exported = |id: &FunctionId| {
        let function = program.function(*id);
        let is_reachable =
            function.linkage != Linkage::Internal || function.unit.0 == 0 && set_up.contains(&function.name);
        is_reachable && program.is_users(*id)
    };
    let mut functions: Vec<_> = program.bodies().map(|(id, _)| id).filter(is_exported).collect();
    functions.sort_by_key(|&id| program.function(id).span);
    functions
}

impl Planner<'_> {
    pub(super) fn has_header(&self, pointer: TypeId) -> bool {
        self.known.headed.contains(&&*self.types.get(pointer).name)
    }

    /// Whether a value of the first type can be passed as the handle.
    pub(super) fn is_same_handle(&self, ty: TypeId, handle: TypeId) -> bool {
        match self.has_header(handle) {
            true => self.types.get(ty).name == self.types.get(handle).name,
            false => self.types.target(handle).is_some_and(|record| self.types.points_to(ty, record)),
        }
    }

    pub(super) fn exported(&self) -> impl Iterator<Item = FunctionId> {
        self.known.exported.iter().copied()
    }

    pub(super) fn parameters(&self, id: FunctionId) -> Vec<TypeId> {
        self.types.parameters(self.program.function(id).ty).iter().map(|&(_, ty)| ty).collect()
    }

    pub(super) fn result(&self, id: FunctionId) -> TypeId {
        self.types.signature(self.program.function(id).ty).expect("a function has a function type").result
    }

    /// Numbers, or a node of a list or a tree with no more than strings beside its links.
    pub(super) fn is_plain(&self, record: TypeId) -> bool {
        let (links, others): (Vec<_>, Vec<_>) =
            self.types.pointees(record).into_iter().partition(|&to| self.types.is_same_record(to, record));
        let is_payload = |&to: &TypeId| self.types.is_char(to) || self.types.is_void(to);
        self.types.fields(record).is_some()
            && !self.is_intricate(record)
            && (links.len() + others.len() == 0
                || (1..=2).contains(&links.len()) && others.iter().all(is_payload))
    }

    /// How a function that takes no such handle may give one. `is_seen` if a caller or the settings show that it does.
    pub(super) fn making(&self, id: FunctionId, handle: TypeId, is_seen: bool) -> Option<Making> {
        let (parameters, name) = (self.parameters(id), &self.program.function(id).name);
        let receives = |ty: TypeId| {
            !self.is_same_handle(ty, handle)
                && self.types.target(ty).is_some_and(|to| self.is_same_handle(to, handle))
        };
        let mut mentions =
            parameters.iter().enumerate().filter(|&(_, &ty)| self.is_same_handle(ty, handle) || receives(ty));
        let record = self.types.target(handle)?;
        match (mentions.next(), mentions.next()) {
            (None, _) if self.types.is_same_record(self.result(id), record) => {
                parameters.iter().all(|&ty| !self.types.is_same_record(ty, record)).then_some(Making::ByValue)
            }
            (None, _) => self.is_same_handle(self.result(id), handle).then_some(Making::Returns),
            (Some((at, &ty)), None) if receives(ty) => {
                (is_seen || conventions::is_initialiser(name) || conventions::is_parser(name))
                    .then_some(Making::Stores(at))
            }
            (Some((at, &ty)), None) => {
                let is_room = self.types.target(ty).is_some_and(|to| {
                    self.types.is_record(to) && self.types.size(to) > 0 && !self.types.get(to).is_const
                });
                // As in `new_child(parent)`, which gives another object.
                let makes_other =
                    self.is_same_handle(self.result(id), handle) && conventions::has_word(name, "new create");
                (is_room && !makes_other && (is_seen || at == 0 && self.initialises(id, record)))
                    .then_some(Making::FillsIn(at))
            }
            _ => None,
        }
    }

    /// Whether it makes an object of its own.
    pub(super) fn is_constructor(&self, id: FunctionId, making: Making) -> bool {
        let name = &self.program.function(id).name;
        !conventions::has_word(name, "ref reference view borrow wrap")
            && match making {
                Making::Returns | Making::ByValue => self.sets_anything(id),
                Making::FillsIn(at) | Making::Stores(at) => {
                    self.usage_of(id).has(Node::parameter(at), WRITTEN)
                }
            }
    }

    /// Otherwise it only allocates, and leaves the object to an initialiser.
    fn sets_anything(&self, id: FunctionId) -> bool {
        let sets = |function: &ir::Function| match function.body() {
            Some(body) => body
                .code
                .iter()
                .any(|instr| matches!(instr.op, Op::Store { .. } | Op::Copy { .. } | Op::Zero { .. })),
            None => function.name != "malloc",
        };
        let reached = self.reached_from(id);
        reached.len() == 1 || reached.iter().any(|&id| sets(self.program.function(id)))
    }

    /// Containers first, then one parser, then the rest, each with the fewest parameters first.
    pub(super) fn rank(&self, constructors: &mut [(FunctionId, Making)]) {
        let name = |id| &self.program.function(id).name;
        let takes_handle = |id| {
            self.parameters(id)
                .iter()
                .any(|&ty| self.types.target(ty).is_some_and(|to| self.types.is_record(to)))
        };
        let is_parser = |id| conventions::is_parser(name(id)) && !conventions::has_word(name(id), "file");
        constructors.sort_by_key(|&(id, making)| {
            (!matches!(making, Making::FillsIn(_)) && takes_handle(id), self.parameters(id).len())
        });
        let parser = constructors.iter().map(|&(id, _)| id).find(|&id| is_parser(id));
        constructors.sort_by_key(|&(id, _)| match Some(id) == parser {
            _ if self.parameters(id).is_empty()
                && conventions::has_word(name(id), "object array list map table") =>
            {
                0
            }
            true => 1,
            false if conventions::is_parser(name(id)) => 4,
            false if self.parameters(id).is_empty() => 3,
            false => 2,
        });
    }
}
