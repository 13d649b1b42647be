//! Objects with invariants, which only the project's own functions can make.

use ir::harness::Fit;
use ir::{FunctionId, Linkage, Op, Operand, Parameter, Rvalue, TypeId, TypeKind};

use super::{Member, Planner, Refusal};
use crate::conventions;
use crate::shape::{Block, Contents, Count, Handle, Shape};
use crate::usage::{self, Node};
use crate::uses::{ESCAPES, FREED, WRITTEN};

/// An object that reaches more kinds of record is a whole machine, whose calls have a protocol of their own.
pub const LARGEST_CLOSURE: usize = 6;
const MOST_CONSTRUCTORS: usize = 4;
const MOST_STEPS: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Making {
    Returns,
    FillsIn,
}

impl Planner<'_> {
    /// The ways to make the record by calls, or `None` if it has no constructor or needs none. If it has some
    /// and they cannot be called, a guess at its contents would be no better.
    pub(crate) fn handle(&mut self, member: &Member, record: TypeId) -> Option<Result<Shape, Refusal>> {
        let is_named = |id: FunctionId| self.set_up.contains(&self.program.function(id).name);
        let mut constructors: Vec<_> =
            self.exported().filter_map(|id| Some((id, self.making(id, record)?))).collect();
        if constructors.iter().any(|&(id, _)| is_named(id)) {
            constructors.retain(|&(id, _)| is_named(id));
        } else {
            let whole = constructors
                .iter()
                .map(|&(id, making)| self.made_type(id, making))
                .find(|&ty| self.types.size(ty) > 0);
            if self.is_plain(record) || self.types.closure(whole.unwrap_or(record)) > LARGEST_CLOSURE {
                return None;
            }
            constructors.retain(|&(id, making)| self.is_constructor(id, making));
            self.rank(&mut constructors);
        }
        self.made_by(member, record, constructors)
    }

    /// Whether it is a pointer to bytes whose type has a name of its own, and before which the code finds a header.
    pub(crate) fn has_header(&self, pointer: TypeId) -> bool {
        let name = &self.types.get(pointer).name;
        let is_it = |&ty: &TypeId| self.types.get(ty).name == *name;
        let looks_behind = |(id, body): (FunctionId, &ir::Body)| {
            let own = self.parameters(id).into_iter().zip(&body.parameters).filter(|(ty, _)| is_it(ty));
            let own: Vec<_> = own
                .filter_map(
                    |(_, parameter)| if let Parameter::Scalar(reg) = parameter { Some(*reg) } else { None },
                )
                .collect();
            body.code.iter().any(|instr| {
                matches!(instr.op, Op::Assign { value: Rvalue::Offset { base: Operand::Reg(base), index: Operand::Const(index, ty), scale }, .. }
                    if own.contains(&base) && ty.signed(index) * i128::from(scale) < 0)
            })
        };
        let is_raw =
            self.types.pointee(pointer).is_some_and(|to| self.types.is_byte(to) || self.types.is_void(to));
        is_raw && !name.is_empty() && self.program.bodies().any(looks_behind)
    }

    /// The ways to make a pointer that [has a header](Self::has_header). No plain buffer would do for it.
    pub(crate) fn headed(&mut self, member: &Member, to: TypeId) -> Result<Shape, Refusal> {
        let is_it = |&ty: &TypeId| self.types.get(ty).name == self.types.get(member.ty).name;
        let takes_one = |id| {
            self.parameters(id)
                .iter()
                .any(|&ty| is_it(&ty) || self.types.target(ty).is_some_and(|to| is_it(&to)))
        };
        let constructors = self.exported().filter(|&id| {
            is_it(&self.result(id)) && !takes_one(id) && self.is_constructor(id, Making::Returns)
        });
        let mut constructors: Vec<_> = constructors.map(|id| (id, Making::Returns)).collect();
        self.rank(&mut constructors);
        self.made_by(member, to, constructors).unwrap_or_else(|| Err(self.needs_handle(member.ty)))
    }

    fn made_by(
        &mut self,
        member: &Member,
        record: TypeId,
        constructors: Vec<(FunctionId, Making)>,
    ) -> Option<Result<Shape, Refusal>> {
        if constructors.is_empty() {
            return None;
        }
        if self.nesting > 1 {
            return Some(Err(self.needs_handle(record)));
        }
        self.nesting += 1;
        let most = if self.nesting > 1 { 2 } else { MOST_CONSTRUCTORS };
        let made = constructors
            .into_iter()
            .take(3 * most)
            .filter_map(|(id, making)| self.make(member, record, id, making));
        let mut shapes: Vec<Shape> = made.take(most).collect();
        self.nesting -= 1;
        Some(if shapes.len() > 1 {
            Ok(Shape::Choice(shapes))
        } else {
            shapes.pop().ok_or_else(|| self.needs_handle(record))
        })
    }

    fn exported(&self) -> impl Iterator<Item = FunctionId> {
        let is_exported = |id: &FunctionId| {
            let function = self.program.function(*id);
            let is_reachable = function.linkage != Linkage::Internal
                || function.unit.0 == 0 && self.set_up.contains(&function.name);
            is_reachable && self.program.is_users(*id)
        };
        let mut functions: Vec<_> = self.program.bodies().map(|(id, _)| id).filter(is_exported).collect();
        functions.sort_by_key(|&id| self.program.function(id).span);
        functions.into_iter()
    }

    fn parameters(&self, id: FunctionId) -> Vec<TypeId> {
        self.types.parameters(self.program.function(id).ty).iter().map(|&(_, ty)| ty).collect()
    }

    fn result(&self, id: FunctionId) -> TypeId {
        self.types.signature(self.program.function(id).ty).expect("a function has a function type").result
    }

    fn made_type(&self, id: FunctionId, making: Making) -> TypeId {
        let pointer = if making == Making::Returns { self.result(id) } else { self.parameters(id)[0] };
        self.types.target(pointer).expect("a maker has a pointer there")
    }

    /// Numbers, or a node of a list or a tree with no more than strings beside its links.
    fn is_plain(&self, record: TypeId) -> bool {
        let (links, others): (Vec<_>, Vec<_>) =
            self.types.pointees(record).into_iter().partition(|&to| self.types.is_same_record(to, record));
        let is_payload = |&to: &TypeId| self.types.is_char(to) || self.types.is_void(to);
        self.types.fields(record).is_some()
            && !self.is_intricate(record)
            && (links.len() + others.len() == 0
                || (1..=2).contains(&links.len()) && others.iter().all(is_payload))
    }

    fn making(&self, id: FunctionId, record: TypeId) -> Option<Making> {
        let (parameters, name) = (self.parameters(id), &self.program.function(id).name);
        let mentions = |&ty: &TypeId| {
            self.types.points_to(ty, record)
                || self.types.target(ty).is_some_and(|to| self.types.points_to(to, record))
        };
        let count = parameters.iter().filter(|ty| mentions(ty)).count();
        let is_initialiser = self.initialises(id, record) || self.set_up.contains(name);
        if count == 0 && self.types.points_to(self.result(id), record) {
            Some(Making::Returns)
        } else {
            let fills_in = count == 1 && is_initialiser && self.types.points_to(parameters[0], record);
            (fills_in && self.types.size(record) > 0).then_some(Making::FillsIn)
        }
    }

    /// Whether it needs nothing that only a real caller could supply, and shows when it fails.
    fn is_constructor(&self, id: FunctionId, making: Making) -> bool {
        let is_foreign =
            |&ty: &TypeId| self.types.target(ty).is_some_and(|to| self.types.signature(to).is_some());
        let name = &self.program.function(id).name;
        !self.parameters(id).iter().any(is_foreign)
            && !conventions::has_word(name, "ref reference view borrow wrap")
            && (making == Making::Returns || usage::of(self.program, id).has(Node::parameter(0), WRITTEN))
    }

    /// Containers first, then one parser, then the rest, each with the fewest parameters first.
    fn rank(&self, constructors: &mut [(FunctionId, Making)]) {
        let name = |id| &self.program.function(id).name;
        let takes_handle = |id| {
            self.parameters(id)
                .iter()
                .any(|&ty| self.types.target(ty).is_some_and(|to| self.types.is_record(to)))
        };
        let is_parser = |id| conventions::is_parser(name(id)) && !conventions::has_word(name(id), "file");
        constructors.sort_by_key(|&(id, making)| {
            (making == Making::Returns && takes_handle(id), self.parameters(id).len())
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

    fn make(
        &mut self,
        member: &Member,
        record: TypeId,
        constructor: FunctionId,
        making: Making,
    ) -> Option<Shape> {
        let id = self.new_block();
        let contents = Contents::Items { count: Count::exactly(1), items: vec![self.blank(record)] };
        let storage =
            Block { id, name: format!("*{}", member.path), element: record, fit: Fit::Guessed, contents };
        let storage = Some(storage).filter(|_| making == Making::FillsIn);
        let Ok(call) = self.call(constructor, storage.as_ref().map(|block| block.id)) else {
            self.blocks = id.0 - 1;
            return None;
        };
        let is_step = |&step: &FunctionId| {
            self.parameters(step).first().is_some_and(|&ty| self.types.points_to(ty, record))
                && self.is_step(step)
        };
        let wants_steps =
            self.nesting == 1 && !conventions::is_parser(&call.function) && member.node == Node::parameter(0);
        let mut steps: Vec<FunctionId> = self.exported().filter(|_| wants_steps).filter(is_step).collect();
        steps.sort_by_key(|&step| self.parameters(step).len());
        // One function may be the only way to add, and then it is called twice.
        let steps: Vec<_> = steps
            .into_iter()
            .cycle()
            .take(MOST_STEPS)
            .filter_map(|step| self.call(step, Some(id)).ok())
            .collect();
        self.bounds
            .insert(format!("handles come from one constructor and at most {MOST_STEPS} further calls"));
        let state = self.scalars(self.made_type(constructor, making));
        Some(Shape::Handle(Box::new(Handle { id, storage, constructor: call, steps, state })))
    }

    /// Whether it adds numbers or text to its first argument, and can be called again with the same.
    pub(crate) fn is_step(&self, id: FunctionId) -> bool {
        let parameters = self.parameters(id);
        let is_value = |&ty: &TypeId| match self.types.get(ty).kind {
            TypeKind::Pointer(to) => self.types.is_byte(to) && self.types.get(to).is_const,
            _ => self.types.is_number(ty),
        };
        conventions::is_adder(&self.program.function(id).name)
            && !parameters.is_empty()
            && parameters[1..].iter().all(is_value)
            && {
                let usage = usage::of(self.program, id);
                usage.has(Node::parameter(0), WRITTEN | ESCAPES)
                    && !(0..parameters.len()).any(|at| usage.has(Node::parameter(at), FREED))
            }
    }
}
