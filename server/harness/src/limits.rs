//! Which parameters a function itself uses as the limit of which.

use std::collections::BTreeSet;

use ir::{BinaryOp, Body, Comparison, FunctionId, Op, Operand, Parameter, Program, Raw, Rvalue, Ty};
use rustc_hash::FxHashMap;

/// How many calls deep it looks.
const DEEPEST: u32 = 3;
/// Each with the position of its length, which serves the pointers before it.
const SIZED_CALLS: [(&str, usize); 5] =
    [("memcpy", 2), ("memmove", 2), ("memcmp", 2), ("memchr", 2), ("memset", 2)];

/// By position among the parameters.
#[derive(Default)]
pub struct Limits {
    /// A pointer, and a number that its index stays below.
    pub lengths: BTreeSet<(usize, usize)>,
    /// A pointer and a later one that it runs up to. Either may be passed by its address.
    pub ranges: BTreeSet<(usize, usize)>,
    /// A pointer that has not moved on and is taken back by a constant, so that its caller has something before it.
    pub prefixed: BTreeSet<usize>,
}

/// Where a value comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Root {
    Parameter(usize),
    /// What a parameter points to.
    Behind(usize),
    Variable(Operand),
}

struct Roots<'a> {
    body: &'a Body,
    /// The first instruction that sets a register or a slot, and whether it is the only one.
    first: FxHashMap<Operand, (&'a Op, bool)>,
}

impl<'a> Roots<'a> {
    fn of(body: &'a Body) -> Roots<'a> {
        let mut first = FxHashMap::<Operand, (&Op, bool)>::default();
        for op in body.code.iter().map(|instr| &instr.op) {
            let stored =
                if let Op::Store { address: slot @ Operand::Slot(_), .. } = *op { Some(slot) } else { None };
            for place in op.defines().map(Operand::Reg).into_iter().chain(stored) {
                first.entry(place).and_modify(|known| known.1 = false).or_insert((op, true));
            }
        }
        Roots { body, first }
    }

    /// The pointer and the number among the parameters whose sum this is, give or take a constant.
    fn end(&self, mut operand: Operand) -> Option<(usize, usize)> {
        for _ in 0..16 {
            operand = match *self.first.get(&operand).filter(|first| first.1)?.0 {
                Op::Assign { value: Rvalue::Use(from) | Rvalue::Widen(from), .. }
                | Op::Assign {
                    value: Rvalue::Offset { base: from, index: Operand::Const(..), .. }, ..
                } => from,
                Op::Assign { value: Rvalue::Offset { base, index, scale: 1.. }, .. } => {
                    let (Root::Parameter(pointer), Root::Parameter(length)) =
                        (self.root(base), self.root(index))
                    else {
                        return None;
                    };
                    return Some((pointer, length));
                }
                _ => return None,
            };
        }
        None
    }

    /// The parameter of which this is a plain copy.
    fn copied(&self, operand: Operand) -> Option<usize> {
        let source = |operand: &Operand| match *self.first.get(operand).filter(|first| first.1)?.0 {
            Op::Assign { value: Rvalue::Use(from) | Rvalue::Widen(from), .. } => Some(from),
            _ => None,
        };
        std::iter::successors(Some(operand), source).take(16).find_map(|operand| {
            let is_it = |parameter: &Parameter| matches!(*parameter, Parameter::Scalar(reg) if Operand::Reg(reg) == operand);
            self.body.parameters.iter().position(is_it)
        })
    }

    /// A pointer keeps its root as it moves. A number has one only as a copy.
    fn root(&self, mut operand: Operand) -> Root {
        let is_pointer = self.body.type_of(operand) == Ty::Ptr;
        let mut is_behind = false;
        for _ in 0..16 {
            let is_it = |parameter: &Parameter| matches!(*parameter, Parameter::Scalar(reg) if Operand::Reg(reg) == operand);
            if let Some(position) = self.body.parameters.iter().position(is_it) {
                return if is_behind { Root::Behind(position) } else { Root::Parameter(position) };
            }
            operand =
                match self.first.get(&operand).filter(|first| first.1 || is_pointer).map(|first| first.0) {
                    Some(&Op::Assign {
                        value: Rvalue::Use(from) | Rvalue::Cast(_, from) | Rvalue::Widen(from),
                        ..
                    })
                    | Some(&Op::Assign { value: Rvalue::Offset { base: from, .. }, .. })
                    | Some(
                        &(Op::Load { address: from @ Operand::Slot(_), .. } | Op::Store { value: from, .. }),
                    ) => from,
                    Some(&Op::Load { address, .. }) if is_pointer && !is_behind => {
                        is_behind = true;
                        address
                    }
                    _ => break,
                };
        }
        Root::Variable(operand)
    }
}

pub fn of(program: &Program, function: FunctionId) -> Limits {
    within(program, function, DEEPEST)
}

fn within(program: &Program, function: FunctionId, depth: u32) -> Limits {
    let mut limits = Limits::default();
    let Some(body) = program.function(function).body() else { return limits };
    let (roots, has_loop) = (Roots::of(body), body.code.iter().any(|instr| matches!(instr.op, Op::LoopHead)));
    let (mut indices, mut bounds) = (Vec::new(), Vec::new());
    // The parameters that are themselves counted down, and moved on.
    let (mut counted, mut advanced) = (Vec::new(), Vec::new());
    let (mut moved, mut behind) = (Vec::new(), Vec::new());
    let mut has_looped = false;
    for instr in &body.code {
        has_looped |= matches!(instr.op, Op::LoopHead);
        let own = instr.op.defines().and_then(|reg| {
            body.parameters
                .iter()
                .position(|parameter| matches!(*parameter, Parameter::Scalar(own) if own == reg))
        });
        let step = match instr.op {
            Op::Assign { value: Rvalue::Use(from), .. } => roots.first.get(&from).map(|first| first.0),
            ref op => Some(op),
        };
        moved.extend(
            own.filter(|_| step.and_then(taken_back).is_none() && !matches!(step, Some(Op::Call(_)))),
        );
        behind.extend(taken_back(&instr.op).and_then(|base| roots.copied(base)));
        match (own, step) {
            (
                Some(own),
                Some(Op::Assign {
                    value: Rvalue::Binary(BinaryOp::Sub(_), _, Operand::Const(Raw(1), _)),
                    ..
                }),
            ) if !counted.contains(&own) => counted.push(own),
            (
                Some(own),
                Some(Op::Assign { value: Rvalue::Offset { index: Operand::Const(Raw(1), _), .. }, .. }),
            ) => advanced.push(own),
            _ => {}
        }
        match &instr.op {
            &Op::Assign { value: Rvalue::Offset { base, index: index @ Operand::Reg(_), .. }, .. } => {
                indices.push((roots.root(base), roots.root(index)))
            }
            &Op::Assign { value: Rvalue::Compare(_, a, b), .. } if body.type_of(a) == Ty::Ptr => {
                limits.lengths.extend([a, b].into_iter().filter_map(|side| roots.end(side)));
                let sides = [a, b].map(|side| match roots.root(side) {
                    Root::Parameter(position) => Some((position, false)),
                    Root::Behind(position) => Some((position, true)),
                    Root::Variable(_) => None,
                });
                if let [Some(a), Some(b)] = sides
                    && a.0 != b.0
                    && (has_loop || a.1 != b.1)
                {
                    limits.ranges.insert((a.0.min(b.0), a.0.max(b.0)));
                }
            }
            &Op::Assign { value: Rvalue::Compare(comparison, a, b), .. } => {
                let (a, b) = (roots.root(a), roots.root(b));
                match comparison {
                    Comparison::SignedLess | Comparison::UnsignedLess => bounds.push((a, b)),
                    Comparison::SignedLessEqual | Comparison::UnsignedLessEqual => bounds.push((b, a)),
                    _ => bounds.extend([(a, b), (b, a)]),
                }
            }
            Op::Call(call) => {
                let Operand::Function(callee) = call.callee else { continue };
                let own: Vec<_> =
                    call.arguments.iter().map(|argument| parameter(&roots, argument.operand())).collect();
                if own.iter().all(Option::is_none) || depth == 0 {
                    continue;
                }
                let mut inner = within(program, callee, depth - 1);
                let sized = SIZED_CALLS.iter().filter(|(name, _)| *name == program.function(callee).name);
                inner
                    .lengths
                    .extend(sized.flat_map(|&(_, length)| (0..length).map(move |pointer| (pointer, length))));
                let lift = |&(a, b): &(usize, usize)| {
                    Some(((*own.get(a)?)?, (*own.get(b)?)?)).filter(|(a, b)| a != b)
                };
                let passed = inner.prefixed.iter().filter_map(|&at| call.arguments.get(at));
                behind.extend(passed.filter_map(|argument| roots.copied(argument.operand())));
                limits.lengths.extend(inner.lengths.iter().filter_map(lift));
                limits.ranges.extend(inner.ranges.iter().filter_map(lift).filter(|(a, b)| a < b));
            }
            _ => {}
        }
        // Before any loop, a later move does not count.
        limits.prefixed.extend(behind.iter().filter(|own| !has_looped && !moved.contains(own)));
    }
    limits.prefixed.extend(behind.into_iter().filter(|own| !moved.contains(own)));
    if let [count] = counted[..] {
        limits.lengths.extend(advanced.into_iter().map(|pointer| (pointer, count)));
    }
    for (base, index) in indices {
        for &(_, bound) in bounds.iter().filter(|bound| bound.0 == index) {
            if let (Root::Parameter(pointer), Root::Variable(_), Root::Parameter(length)) =
                (base, index, bound)
            {
                limits.lengths.insert((pointer, length));
            }
        }
    }
    limits
}

/// The pointer from which the instruction takes a constant.
fn taken_back(op: &Op) -> Option<Operand> {
    let &Op::Assign { value: Rvalue::Offset { base, index: Operand::Const(Raw(index), ty), scale }, .. } = op
    else {
        return None;
    };
    (ty.signed(index) * i128::from(scale) < 0).then_some(base)
}

/// The parameter that is passed on as it came, or by its address.
fn parameter(roots: &Roots, operand: Operand) -> Option<usize> {
    let is_moved =
        matches!(roots.first.get(&operand), Some((Op::Assign { value: Rvalue::Offset { .. }, .. }, true)));
    match roots.root(operand) {
        Root::Parameter(position) | Root::Behind(position) if !is_moved => Some(position),
        _ => None,
    }
}
