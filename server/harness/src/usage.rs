//! What a function, and all that it calls, does with its arguments and with what they point to.
//!
//! It follows values through registers, variables and calls, whatever the order of the instructions, and loses
//! sight of one that is stored elsewhere. Only the choice of arguments rests on it.

use std::collections::BTreeSet;

use ir::BinaryOp::{SignedDiv, SignedRem, UnsignedDiv, UnsignedRem};
use ir::{Argument, Body, Comparison, FunctionId, Op, Operand, Parameter, Program, Raw};
use ir::{RegId, Rvalue, TypeId, TypeKind};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::conventions;
use crate::types::{RecordKey, Types};
use crate::uses::*;

/// The most pointers that are followed one through another. A list of `void *` cells has no end in its types.
pub const LONGEST_CHAIN: u8 = 5;

/// A parameter, a member of all structs of one type, or with `depth` what such a pointer to pointers holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Node {
    base: Base,
    depth: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Base {
    Parameter(usize),
    Member(RecordKey, u64),
}

impl Node {
    pub fn parameter(position: usize) -> Node {
        Node { base: Base::Parameter(position), depth: 0 }
    }

    pub fn member(record: RecordKey, offset: u64) -> Node {
        Node { base: Base::Member(record, offset), depth: 0 }
    }

    pub fn element(self) -> Node {
        Node { depth: self.depth.saturating_add(1), ..self }
    }

    /// Whether what it points to is no longer followed.
    pub fn is_deepest(self) -> bool {
        self.depth >= LONGEST_CHAIN - 1
    }
}

#[derive(Default)]
pub struct Usage {
    flags: FxHashMap<Node, u16>,
    /// The type that a `void *` is converted to.
    pub casts: FxHashMap<Node, TypeId>,
    /// Structs whose links are compared with others from the same parameter, and with those from another.
    pub cyclic: FxHashSet<RecordKey>,
    pub shared: FxHashSet<RecordKey>,
    /// The most elements in the arrays that it has, or that it compares a parameter with.
    pub largest: u64,
    /// It writes to something that its arguments lead to.
    pub writes: bool,
}

impl Usage {
    /// Whether it reads or writes through a pointer that it has loaded from a record.
    pub fn follows_members(&self) -> bool {
        self.flags
            .iter()
            .any(|(node, flags)| matches!(node.base, Base::Member(..)) && flags & (READ | WRITTEN) != 0)
    }

    pub fn has(&self, node: Node, flags: u16) -> bool {
        self.flags.get(&node).is_some_and(|own| own & flags != 0)
    }
}

/// What a variable may hold.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Fact {
    node: Node,
    /// The parameter that it was reached from.
    root: usize,
    what: What,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum What {
    Pointer {
        to: TypeId,
        offset: u64,
        is_guarded: bool,
    },
    Number,
    /// A byte that was read through the node.
    Byte,
}

/// Arrays beyond this are not matched in length.
const LARGEST: u64 = 1100;

struct Analysis<'a> {
    program: &'a Program,
    types: Types<'a>,
    usage: Usage,
    /// `None` stands for the function's result, and a slot for what it holds.
    facts: FxHashMap<(FunctionId, Option<Operand>), BTreeSet<Fact>>,
    /// What [`tests_parameter`] has said.
    tested: FxHashMap<(FunctionId, RegId), bool>,
    /// Those with a fact that is new since their last visit.
    changed: BTreeSet<FunctionId>,
    callers: FxHashMap<FunctionId, FxHashSet<FunctionId>>,
}

pub fn of(program: &Program, function: FunctionId) -> Usage {
    let types = Types(&program.types);
    let (usage, facts, tested, changed, callers) = Default::default();
    let mut analysis = Analysis { program, types, usage, facts, tested, changed, callers };
    let parameters = types.parameters(program.function(function).ty);
    for (root, &(_, ty)) in parameters.iter().enumerate() {
        let what = match types.target(ty).or(Some(ty).filter(|&ty| types.is_record(ty))) {
            Some(to) => What::Pointer { to, offset: 0, is_guarded: false },
            None => What::Number,
        };
        analysis.pass(function, root, Fact { node: Node::parameter(root), root, what });
    }
    while !analysis.changed.is_empty() {
        std::mem::take(&mut analysis.changed).into_iter().for_each(|id| analysis.visit(id));
    }
    analysis.usage
}

/// The lines on which a call does not return, as that of a failed assertion does not.
fn asserting_lines(body: &Body) -> FxHashSet<u32> {
    body.code
        .iter()
        .filter(|instr| matches!(instr.op, Op::Unreachable))
        .map(|instr| instr.span.line)
        .collect()
}

/// The operand that the instruction tests against zero, unless that is part of an assertion.
fn zero_test(asserting: &FxHashSet<u32>, instr: &ir::Instr) -> Option<Operand> {
    let tested = match instr.op {
        Op::Branch { condition, .. } => condition,
        Op::Assign { value: Rvalue::Compare(Comparison::Equal | Comparison::NotEqual, a, b), .. } => {
            match (a, b) {
                (Operand::Const(Raw(0), _), tested) | (tested, Operand::Const(Raw(0), _)) => tested,
                _ => return None,
            }
        }
        _ => return None,
    };
    (!asserting.contains(&instr.span.line)).then_some(tested)
}

/// Whether the body tests the value that the parameter had on entry.
fn tests_parameter(types: Types, body: &Body, parameter: RegId) -> bool {
    let asserting = asserting_lines(body);
    let pointee = |reg: RegId| types.pointee(body.regs[reg.index()].variable.as_ref()?.ty);
    // The address of a struct's first member has the struct's value.
    let is_member = |to: RegId| {
        pointee(parameter).is_some_and(|own| types.is_record(own))
            && pointee(to).is_some_and(|to| !types.is_record(to) && !types.is_void(to))
    };
    let (mut seen, mut pending) = (vec![false; body.code.len()], vec![(0, vec![Operand::Reg(parameter)])]);
    while let Some((pc, mut holders)) = pending.pop() {
        if holders.is_empty() || std::mem::replace(&mut seen[pc], true) {
            continue;
        }
        let instr = &body.code[pc];
        if zero_test(&asserting, instr).is_some_and(|tested| holders.contains(&tested)) {
            return true;
        }
        let copy = match instr.op {
            Op::Assign { to, value: Rvalue::Use(from) | Rvalue::Widen(from) | Rvalue::Cast(_, from) }
            | Op::Load { to, address: from @ Operand::Slot(_), .. } => Some((Operand::Reg(to), from)),
            Op::Store { address: to @ Operand::Slot(_), value } => Some((to, value)),
            _ => None,
        };
        let copy =
            copy.filter(|(_, from)| holders.contains(from) && !instr.op.defines().is_some_and(is_member));
        holders.retain(|&holder| Some(holder) != instr.op.defines().map(Operand::Reg));
        holders.extend(copy.map(|(to, _)| to));
        let next =
            instr.op.targets().map_or(vec![pc + 1], |targets| targets.iter().map(|pc| pc.index()).collect());
        pending.extend(next.into_iter().map(|pc| (pc, holders.clone())));
    }
    false
}

impl Analysis<'_> {
    fn flag(&mut self, node: Node, flags: u16) {
        *self.usage.flags.entry(node).or_default() |= flags;
        self.usage.writes |= flags & WRITTEN != 0;
    }

    fn add(&mut self, function: FunctionId, holder: Option<Operand>, fact: Fact) {
        if self.facts.entry((function, holder)).or_default().insert(fact) {
            match holder {
                Some(_) => _ = self.changed.insert(function),
                None => self.changed.extend(self.callers.get(&function).into_iter().flatten()),
            }
        }
    }

    fn held(&self, function: FunctionId, holder: Option<Operand>) -> Vec<Fact> {
        self.facts.get(&(function, holder)).into_iter().flatten().copied().collect()
    }

    fn in_register(&self, function: FunctionId, operand: Operand) -> Vec<Fact> {
        if let Operand::Reg(_) = operand { self.held(function, Some(operand)) } else { Vec::new() }
    }

    fn pass(&mut self, callee: FunctionId, position: usize, mut fact: Fact) {
        let body = self.program.function(callee).body();
        let Some((body, parameter)) = body.and_then(|body| Some((body, *body.parameters.get(position)?)))
        else {
            return self.flag(fact.node, ESCAPES | UNGUARDED);
        };
        let holder = match parameter {
            Parameter::Scalar(reg) => Operand::Reg(reg),
            Parameter::Record(..) => return self.flag(fact.node, ESCAPES | READ),
        };
        if let (Parameter::Scalar(reg), Node { base: Base::Parameter(_), depth: 0 }) = (parameter, fact.node)
            && *self.tested.entry((callee, reg)).or_insert_with(|| tests_parameter(self.types, body, reg))
        {
            self.flag(fact.node, TESTED);
            if let What::Pointer { is_guarded, .. } = &mut fact.what {
                *is_guarded = true;
            }
        }
        self.add(callee, Some(holder), fact);
    }

    fn visit(&mut self, id: FunctionId) {
        let Some(body) = self.program.function(id).body() else { return };
        body.slots.iter().for_each(|slot| self.note_array(slot.variable.ty));
        let asserting = asserting_lines(body);
        for instr in &body.code {
            let of = |this: &Self, operand| this.in_register(id, operand);
            instr.op.for_each_operand(|operand| {
                if let Operand::Global(global) = operand {
                    self.note_array(self.program.global(global).ty);
                }
            });
            let mut is_held = false;
            instr.op.for_each_operand(|operand| is_held |= self.facts.contains_key(&(id, Some(operand))));
            if !is_held && !matches!(instr.op, Op::Call(_)) {
                continue;
            }
            for fact in zero_test(&asserting, instr).map(|tested| of(self, tested)).unwrap_or_default() {
                match (fact.what, fact.node) {
                    (What::Byte, node) => self.flag(node, STRING),
                    (_, Node { base: Base::Parameter(_), depth: 0 }) => {}
                    (_, node) => self.flag(node, TESTED),
                }
            }
            match &instr.op {
                Op::Assign { to, value } => self.assign(id, body, *to, value),
                &Op::Load { to, address: slot @ Operand::Slot(_), .. } => self
                    .held(id, Some(slot))
                    .into_iter()
                    .for_each(|fact| self.add(id, Some(Operand::Reg(to)), fact)),
                &Op::Load { to, address, .. } => {
                    for fact in of(self, address) {
                        let loaded = self.load(fact, body.regs[to.index()].ty);
                        loaded.into_iter().for_each(|fact| self.add(id, Some(Operand::Reg(to)), fact));
                    }
                }
                &Op::Store { address, value } => {
                    of(self, address).into_iter().for_each(|fact| self.touch(fact, WRITTEN));
                    for fact in of(self, value) {
                        match address {
                            Operand::Slot(slot) if body.slots[slot.index()].size <= 8 => {
                                self.add(id, Some(address), fact)
                            }
                            _ => self.touch(fact, ESCAPES),
                        }
                    }
                }
                &Op::Copy { to, from, .. } => {
                    of(self, to).into_iter().for_each(|fact| self.touch(fact, WRITTEN));
                    of(self, from).into_iter().for_each(|fact| self.touch(fact, READ | ESCAPES));
                }
                &Op::Zero { address, .. } => {
                    of(self, address).into_iter().for_each(|fact| self.touch(fact, WRITTEN))
                }
                Op::Call(call) => {
                    if let Operand::Function(callee) = call.callee {
                        self.callers.entry(callee).or_default().insert(id);
                    }
                    self.call(id, call);
                }
                &Op::Return(Some(Argument::Scalar(value))) => {
                    of(self, value).into_iter().for_each(|fact| self.add(id, None, fact))
                }
                _ => {}
            }
        }
    }

    fn note_array(&mut self, ty: TypeId) {
        if let TypeKind::Array { element, length: Some(length @ ..=LARGEST) } = self.types.get(ty).kind
            && !self.types.is_char(element)
            && !self.types.get(element).is_const
        {
            self.usage.largest = self.usage.largest.max(length);
        }
    }

    fn touch(&mut self, fact: Fact, flags: u16) {
        if let What::Pointer { is_guarded, .. } = fact.what {
            self.flag(fact.node, flags | if is_guarded { 0 } else { UNGUARDED });
        }
    }

    fn load(&mut self, fact: Fact, ty: ir::Ty) -> Option<Fact> {
        self.touch(fact, READ);
        let What::Pointer { to, offset, .. } = fact.what else { return None };
        let (node, declared) = match self.types.member_at(to, offset) {
            Some((record, field)) => {
                (Node::member(self.types.key(record), field.offset), self.types.innermost(field.ty))
            }
            None if ty == ir::Ty::I8 => return Some(Fact { what: What::Byte, ..fact }),
            None if self.types.size(to) <= 1 && ty != ir::Ty::Ptr => {
                self.flag(fact.node, WIDE);
                return None;
            }
            None if fact.node.is_deepest() => return None,
            None => (fact.node.element(), to),
        };
        self.flag(node, LOADED);
        let what = match self.types.pointee(declared) {
            Some(to) => What::Pointer { to, offset: 0, is_guarded: false },
            None if ty == ir::Ty::Ptr => {
                self.flag(fact.node, PUNNED);
                return None;
            }
            None => What::Number,
        };
        Some(Fact { node, what, ..fact })
    }

    fn assign(&mut self, id: FunctionId, body: &Body, to: RegId, value: &Rvalue) {
        let of = |this: &Self, operand| this.in_register(id, operand);
        let facts = match *value {
            Rvalue::Use(from) | Rvalue::Widen(from) | Rvalue::Cast(_, from) => of(self, from),
            Rvalue::Narrow(from, ref member) => {
                self.note_array(member.variable.ty);
                of(self, from)
            }
            Rvalue::Binary(
                SignedRem | UnsignedRem | SignedDiv | UnsignedDiv,
                number,
                Operand::Const(Raw(10 | 16), _),
            ) => {
                return of(self, number).into_iter().for_each(|fact| self.flag(fact.node, SPELT));
            }
            Rvalue::Binary(ir::BinaryOp::Mul(_), a @ Operand::Reg(_), b @ Operand::Reg(_)) => {
                return [of(self, a), of(self, b)]
                    .concat()
                    .into_iter()
                    .for_each(|fact| self.flag(fact.node, SCALED));
            }
            Rvalue::Offset { base, index, scale } => {
                of(self, base).into_iter().filter_map(|fact| self.moved(fact, index, scale)).collect()
            }
            Rvalue::Compare(comparison, a, b) => {
                return self.compare(comparison, (a, of(self, a)), (b, of(self, b)));
            }
            _ => return,
        };
        let declared =
            body.regs[to.index()].variable.as_ref().and_then(|variable| self.types.pointee(variable.ty));
        for mut fact in facts {
            if let (What::Pointer { to, offset: 0, .. }, Some(declared)) = (fact.what, declared)
                && self.types.is_record(to)
                && self.types.is_record(declared)
                && self.types.size(declared) > self.types.size(to)
            {
                self.flag(fact.node, PUNNED);
            }
            if let (What::Pointer { to, .. }, Some(declared)) = (&mut fact.what, declared)
                && self.types.is_void(*to)
                && !self.types.is_void(declared)
            {
                *to = *self.usage.casts.entry(fact.node).or_insert(declared);
            }
            self.add(id, Some(Operand::Reg(to)), fact);
        }
    }

    fn moved(&mut self, fact: Fact, index: Operand, scale: i64) -> Option<Fact> {
        let What::Pointer { to, offset, is_guarded } = fact.what else { return None };
        let size = self.types.size(to).max(1) as i64;
        let end = match index {
            Operand::Const(Raw(count), _) => (count as i64).wrapping_mul(scale).wrapping_add(offset as i64),
            _ if scale.abs() >= size => offset as i64 + size,
            _ => offset as i64,
        };
        if !(0..size).contains(&end) {
            self.flag(fact.node, INDEXED);
        }
        // A pointer that steps through an array member stays at the start of an element.
        let is_member = |(_, field): (TypeId, &ir::Field)| {
            !matches!(self.types.get(field.ty).kind, TypeKind::Array { .. })
        };
        let end = end.rem_euclid(size) as u64;
        let stays = offset != 0 && !self.types.member_at(to, offset).is_none_or(is_member);
        Some(Fact {
            what: What::Pointer { to, offset: if stays || end > 4096 { offset } else { end }, is_guarded },
            ..fact
        })
    }

    fn compare(
        &mut self,
        comparison: Comparison,
        (a, left): (Operand, Vec<Fact>),
        (b, right): (Operand, Vec<Fact>),
    ) {
        for (constant, facts) in [(a, &right), (b, &left)] {
            if let Operand::Const(Raw(count), _) = constant
                && count <= LARGEST.into()
                && facts
                    .iter()
                    .any(|fact| fact.what == What::Number && fact.node == Node::parameter(fact.root))
            {
                self.usage.largest = self.usage.largest.max(count as u64);
            }
        }
        for (a, b) in left.iter().flat_map(|a| right.iter().map(move |b| (a, b))) {
            if let (What::Pointer { to, offset: 0, .. }, What::Pointer { to: other, offset: 0, .. }) =
                (a.what, b.what)
                && matches!(comparison, Comparison::Equal | Comparison::NotEqual)
                && self.types.is_same_record(to, other)
            {
                let set = if a.root == b.root { &mut self.usage.cyclic } else { &mut self.usage.shared };
                set.insert(self.types.key(to));
                [a, b].into_iter().for_each(|fact| self.flag(fact.node, READ));
            }
        }
    }

    fn call(&mut self, id: FunctionId, call: &ir::Call) {
        let callee = if let Operand::Function(callee) = call.callee { Some(callee) } else { None };
        let callbacks = self.held(id, Some(call.callee));
        callbacks.iter().for_each(|&fact| self.touch(fact, READ));
        for (position, argument) in call.arguments.iter().enumerate() {
            let is_address = matches!(argument.operand(), Operand::Slot(_));
            for fact in self.held(id, Some(argument.operand())) {
                match callee.map(|callee| (callee, self.program.function(callee))) {
                    _ if is_address => self.touch(fact, ESCAPES),
                    Some((callee, function)) if function.body().is_some() => {
                        self.pass(callee, position, fact)
                    }
                    Some(_)
                        if fact.what == What::Number
                            && call.fixed.is_some_and(|fixed| position >= fixed as usize) =>
                    {
                        self.flag(fact.node, SPELT)
                    }
                    Some((_, function)) => match conventions::library_use(&function.name, position) {
                        FREED => self.flag(fact.node, FREED),
                        flags => self.touch(fact, flags),
                    },
                    None if callbacks.is_empty() => self.touch(fact, ESCAPES),
                    None => self.flag(fact.node, DISPATCHED),
                }
            }
        }
        if let (Some(callee), Some(ir::Destination::Scalar(to))) = (callee, call.result) {
            self.held(callee, None).into_iter().for_each(|fact| self.add(id, Some(Operand::Reg(to)), fact));
        }
    }
}
