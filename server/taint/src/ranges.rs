//! The range of each integer in a function, and of each address that lies in a live slot or a global.

use ir::{
    BinaryOp, Body, Cast, GlobalId, Interval, Op, Operand, Overflow, Pc, Program, Raw, RegId, Rvalue, SlotId,
    Ty, is_tracked,
};

use crate::shape::Shape;
use crate::ssa::{Definition, Ssa, Term, Test, ValueId};

/// A function that has not settled after this many sweeps gets no ranges.
const MOST_SWEEPS: usize = 40;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Range {
    /// No run has been seen to get here.
    Unreached,
    Integer(Bounds),
    /// `offset` counts from the start of `size` bytes that lie within `object`, and that bound an access.
    Address {
        object: Object,
        size: u64,
        offset: Bounds,
    },
    Any,
}

/// An interval of signed readings in half the room, since there is one for each value of the program.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Bounds(i64, i64);

impl From<Interval> for Bounds {
    fn from(interval: Interval) -> Bounds {
        let Interval { low, high } = interval.read_as(Ty::I64, true);
        Bounds(low as i64, high as i64)
    }
}

impl Bounds {
    fn interval(self) -> Interval {
        Interval::new(self.0.into(), self.1.into())
    }

    fn hull(self, other: Bounds) -> Bounds {
        Bounds(self.0.min(other.0), self.1.max(other.1))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Name {
    Slot(SlotId),
    Global(GlobalId),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Object {
    name: Option<Name>,
    pub is_writable: bool,
    /// It may end before the call does.
    is_brief: bool,
}

impl Object {
    /// Absent for a caller's slot, and for one of several objects.
    pub fn name(self) -> Option<Operand> {
        self.name.map(|name| match name {
            Name::Slot(slot) => Operand::Slot(slot),
            Name::Global(id) => Operand::Global(id),
        })
    }
}

#[derive(Default)]
pub struct Ranges(Vec<Range>);

/// A function's ranges, with what they are about.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub program: &'a Program,
    pub body: &'a Body,
    pub ssa: &'a Ssa,
    pub ranges: &'a Ranges,
}

impl Ranges {
    pub fn unknown(ssa: &Ssa) -> Ranges {
        Ranges(vec![Range::Any; ssa.values.len()])
    }

    /// `given` holds the ranges of some parameters.
    pub fn of(program: &Program, body: &Body, shape: &Shape, ssa: &Ssa, given: &[(RegId, Range)]) -> Ranges {
        let closes_loop = |value| match ssa.definition(value) {
            Definition::Join(block, _) => shape
                .predecessors(*block)
                .any(|before| shape.rank[before.index()] >= shape.rank[block.index()]),
            _ => false,
        };
        let first = |(_, definition): &(RegId, Definition)| match definition {
            Definition::Entry => Range::Any,
            _ => Range::Unreached,
        };
        let mut ranges = Ranges(ssa.values.iter().map(first).collect());
        given.iter().for_each(|&(reg, range)| ranges.0[ssa.on_entry(reg).index()] = range);
        let sweep = |ranges: &mut Ranges, values: &[ValueId], widens: bool| {
            let mut changed = false;
            for &value in values {
                let (view, old) = (View { program, body, ssa, ranges }, ranges.0[value.index()]);
                let mut new = view.evaluate(value);
                if widens && new != old && closes_loop(value) {
                    new = old.widen(old.join(new), view.ty(value));
                }
                changed |= new != old;
                ranges.0[value.index()] = new;
            }
            changed
        };
        sweep(&mut ranges, &ssa.order, false);
        // What comes before the first loop is settled.
        let Some(first) = ssa.order.iter().position(|&value| closes_loop(value)) else { return ranges };
        if (0..MOST_SWEEPS).all(|_| sweep(&mut ranges, &ssa.order[first..], true)) {
            return Ranges::unknown(ssa);
        }
        // What is computed from sound ranges is sound, and takes back some of the widening.
        (0..2).all(|_| sweep(&mut ranges, &ssa.order[first..], false));
        ranges
    }
}

impl Range {
    fn integer(interval: Interval) -> Range {
        Range::Integer(interval.into())
    }

    pub fn join(self, other: Range) -> Range {
        match (self, other) {
            (Range::Unreached, range) | (range, Range::Unreached) => range,
            (Range::Integer(a), Range::Integer(b)) => Range::Integer(a.hull(b)),
            (
                Range::Address { object: a, size, offset },
                Range::Address { object: b, size: room, offset: other },
            ) => {
                let object = Object {
                    name: a.name.filter(|_| a.name == b.name),
                    is_writable: a.is_writable && b.is_writable,
                    is_brief: a.is_brief || b.is_brief,
                };
                Range::Address { object, size: size.min(room), offset: offset.hull(other) }
            }
            _ => Range::Any,
        }
    }

    fn widen(self, grown: Range, ty: Ty) -> Range {
        match (self, grown) {
            (Range::Integer(old), Range::Integer(new)) => {
                let all = Bounds::from(Interval::of(ty, true));
                let low = if new.0 < old.0 { all.0 } else { old.0 };
                Range::Integer(Bounds(low, if new.1 > old.1 { all.1 } else { old.1 }))
            }
            _ if self == Range::Unreached || self == grown => grown,
            _ => Range::Any,
        }
    }
}

impl View<'_> {
    pub fn ty(&self, value: ValueId) -> Ty {
        self.body.regs[self.ssa.reg(value).index()].ty
    }

    fn range(&self, term: Term) -> Range {
        let start = |name, size, is_writable, is_brief| Range::Address {
            object: Object { name: Some(name), is_writable, is_brief },
            size,
            offset: Bounds(0, 0),
        };
        match term {
            Term::Value(value) => self.ranges.0[value.index()],
            Term::Fixed(Operand::Const(bits, ty)) if is_tracked(ty) => {
                Range::integer(Interval::constant(bits.get(), ty))
            }
            Term::Fixed(Operand::Slot(id)) => {
                let slot = &self.body.slots[id.index()];
                start(Name::Slot(id), slot.size, true, slot.is_brief)
            }
            Term::Fixed(Operand::Global(id)) => match self.program.global(id) {
                global @ ir::Global { definition: ir::Definition::Lowered(_), .. } => {
                    start(Name::Global(id), global.size, !global.read_only, false)
                }
                _ => Range::Any,
            },
            Term::Fixed(_) => Range::Any,
        }
    }

    /// The range of an argument as its callee sees it.
    pub fn passed(&self, pc: Pc, argument: Operand) -> Range {
        let mut range = self.range(self.ssa.term(pc, argument));
        if let Range::Address { object, .. } = &mut range {
            object.name = object.name.filter(|name| matches!(name, Name::Global(_)));
            object.is_brief = false;
        }
        range
    }

    /// The type must be tracked.
    pub fn interval(&self, term: Term, ty: Ty) -> Interval {
        if let Range::Integer(bounds) = self.range(term) { bounds.interval() } else { Interval::of(ty, true) }
    }

    /// `None` for a type that is not tracked.
    pub fn operand(&self, pc: Pc, operand: Operand) -> Option<Interval> {
        let ty = self.body.type_of(operand);
        is_tracked(ty).then(|| self.interval(self.ssa.term(pc, operand), ty))
    }

    /// The slot or global that holds all `bytes` at this address, if one surely does.
    pub fn object(&self, pc: Pc, address: Operand, bytes: u64) -> Option<Object> {
        let Range::Address { object, size, offset } = self.range(self.ssa.term(pc, address)) else {
            return None;
        };
        offset.interval().within(Interval::new(0, size.checked_sub(bytes)?.into())).then_some(object)
    }

    fn evaluate(&self, value: ValueId) -> Range {
        let ty = self.ty(value);
        if !is_tracked(ty) {
            return Range::Any;
        }
        match *self.ssa.definition(value) {
            Definition::Entry => self.ranges.0[value.index()],
            Definition::Join(..) => self
                .ssa
                .inputs(value)
                .map(|input| self.ranges.0[input.index()])
                .fold(Range::Unreached, Range::join),
            Definition::Tested(of, ref test) => self.tested(of, **test, ty),
            Definition::At(pc) => match &self.body.code[pc.index()].op {
                Op::Assign { value, to } => match self.assigned(pc, value, ty) {
                    // A variable may keep the address beyond the block.
                    Some(Range::Address { object, .. })
                        if object.is_brief && self.body.regs[to.index()].variable.is_some() =>
                    {
                        Range::Any
                    }
                    range => range.unwrap_or(Range::Any),
                },
                _ => Range::Any,
            },
        }
    }

    fn tested(&self, of: ValueId, test: Test, ty: Ty) -> Range {
        let (range, interval) = (self.ranges.0[of.index()], self.interval(Term::Value(of), ty));
        let left = match test {
            _ if matches!(range, Range::Unreached | Range::Address { .. }) => return range,
            Test::Compared { other, .. } if self.range(other) == Range::Unreached => None,
            Test::Compared { comparison, other, is_left, outcome } => {
                interval.given(comparison, self.interval(other, ty), is_left, outcome, ty)
            }
            Test::Copied { to, zero_extended } => match self.ranges.0[to.index()] {
                Range::Unreached => None,
                Range::Integer(copy) if zero_extended => interval.meet(copy.interval().read_as(ty, true)),
                Range::Integer(copy) => interval.meet(copy.interval()),
                _ => return range,
            },
        };
        left.map_or(Range::Unreached, Range::integer)
    }

    fn assigned(&self, pc: Pc, value: &Rvalue, ty: Ty) -> Option<Range> {
        let range = |operand| self.range(self.ssa.term(pc, operand));
        if value.operands().any(|operand| range(operand) == Range::Unreached) {
            return Some(Range::Unreached);
        }
        Some(match *value {
            Rvalue::Use(a) => range(a),
            Rvalue::Compare(..) => Range::integer(Interval::new(0, 1)),
            Rvalue::Binary(op, a, b) => {
                Range::integer(self.operand(pc, a)?.binary(op, self.operand(pc, b)?, ty))
            }
            Rvalue::Cast(Cast::ZeroExtend, a) => {
                Range::integer(self.operand(pc, a)?.read_as(self.body.type_of(a), false).read_as(ty, true))
            }
            Rvalue::Cast(Cast::SignExtend | Cast::Truncate | Cast::Lossy { .. }, a) => {
                Range::integer(self.operand(pc, a)?.read_as(ty, true))
            }
            Rvalue::Offset { base, index, scale } => {
                let Range::Address { object, size, offset } = range(base) else { return None };
                let distance = self
                    .operand(pc, index)?
                    .exact(BinaryOp::Mul(Overflow::Ignored), Interval::exactly(scale.into()))?;
                let offset = offset.interval().exact(BinaryOp::Add(Overflow::Ignored), distance)?;
                Range::Address { object, size, offset: offset.into() }
            }
            Rvalue::Narrow(a, ref member) => {
                let Operand::Const(Raw(size), _) = member.size else { return None };
                let object = self.object(pc, a, size as u64)?;
                Range::Address { object, size: size as u64, offset: Bounds(0, 0) }
            }
            Rvalue::Unary(..) | Rvalue::Cast(..) | Rvalue::Widen(_) => return None,
        })
    }
}
