//! Proves that a loop ends: some counter moves the same way on every round, and never wraps.

use ir::{BinaryOp, Cast, Comparison, Interval, Op, Operand, Pc, Rvalue, is_tracked};

use crate::ranges::View;
use crate::shape::Shape;
use crate::ssa::{Definition, Term, Test, ValueId};

/// How many definitions are followed from the end of a round back to its counter.
const EFFORT: u32 = 200;

/// The most rounds that this loop of the shape can make, if it surely ends.
pub fn most_rounds(view: View, shape: &Shape, index: usize) -> Option<u64> {
    let rounds = |&counter: &ValueId| {
        let Definition::Join(_, inputs) = view.ssa.definition(counter) else { return None };
        let ty = Some(view.ty(counter)).filter(|&ty| is_tracked(ty))?;
        let mut walk = Walk { view, counter, effort: EFFORT, signed: true };
        let is_inside =
            |block: Option<_>| block.is_some_and(|block| shape.loops_around(block).any(|l| l == index));
        let mut step = |signed| {
            walk.signed = signed;
            let repeating = inputs.iter().filter(|(block, _)| is_inside(*block));
            let steps: Option<Vec<Interval>> = repeating.map(|&(_, input)| walk.distance(input)).collect();
            steps?.into_iter().reduce(Interval::hull).filter(|step| !step.contains(0))
        };
        let step = step(true).or_else(|| step(false))?;
        let range = view.interval(Term::Value(counter), ty);
        Some(((range.high - range.low) / step.low.abs().min(step.high.abs())) as u64)
    };
    view.ssa.joins[shape.cfg.block_of(shape.loops[index].head).index()].iter().filter_map(rounds).min()
}

struct Walk<'a> {
    view: View<'a>,
    counter: ValueId,
    effort: u32,
    /// How all values on the way are read.
    signed: bool,
}

impl Walk<'_> {
    /// How far the value is from the counter's value in this round.
    fn distance(&mut self, value: ValueId) -> Option<Interval> {
        if value == self.counter {
            return Some(Interval::exactly(0));
        }
        self.effort = self.effort.checked_sub(1)?;
        let ssa = self.view.ssa;
        match *ssa.definition(value) {
            Definition::Entry => None,
            Definition::Join(..) | Definition::Tested(..) => {
                let distances: Option<Vec<Interval>> =
                    ssa.inputs(value).map(|input| self.distance(input)).collect();
                distances?.into_iter().reduce(Interval::hull)
            }
            Definition::At(pc) => self.computed(pc, value),
        }
    }

    fn computed(&mut self, pc: Pc, result: ValueId) -> Option<Interval> {
        let view = self.view;
        let Op::Assign { value, .. } = &view.body.code[pc.index()].op else { return None };
        let ty = Some(view.ty(result)).filter(|&ty| is_tracked(ty))?;
        let (signed, all) = (self.signed, Interval::of(ty, self.signed));
        let read =
            |operand: Operand| Some(view.operand(pc, operand)?.read_as(view.body.type_of(operand), signed));
        let a = value.operands().next()?;
        let Term::Value(source) = view.ssa.term(pc, a) else { return None };
        let keeps_value = match *value {
            Rvalue::Use(_) => true,
            Rvalue::Cast(Cast::Truncate | Cast::Lossy { .. }, _) => read(a)?.within(all),
            Rvalue::Cast(cast @ (Cast::SignExtend | Cast::ZeroExtend), _) => {
                signed == (cast == Cast::SignExtend) || view.operand(pc, a)?.low >= 0
            }
            Rvalue::Binary(op @ (BinaryOp::Add(_) | BinaryOp::Sub(_)), _, b) => {
                let step = Interval::exactly(0).exact(op, view.operand(pc, b)?)?;
                let add = BinaryOp::Add(ir::Overflow::Ignored);
                let fits = read(a)?.exact(add, step)?.within(all) || !signed && self.has_room(source, step);
                return self.distance(source).filter(|_| fits)?.exact(add, step);
            }
            _ => false,
        };
        keeps_value.then(|| self.distance(source))?
    }

    /// Whether a test shows that an unsigned step of one cannot wrap, which a signed range cannot say.
    fn has_room(&self, mut value: ValueId, step: Interval) -> bool {
        while let Definition::Tested(of, ref test) = *self.view.ssa.definition(value) {
            if let Test::Compared { comparison, is_left, outcome, .. } = **test
                && comparison
                    == if outcome { Comparison::UnsignedLess } else { Comparison::UnsignedLessEqual }
                && step == Interval::exactly(if is_left == outcome { 1 } else { -1 })
            {
                return true;
            }
            value = of;
        }
        false
    }
}
