//! The faults that an instruction may have, and those of them that cannot be ruled out.

use ir::{BinaryOp, Cast, Check, Checks, Op, Operand, Overflow, Pc, Rvalue, Ty};

use crate::calls::Callee;
use crate::facts::{Facts, Function};
use crate::flow::{Flow, UNSET};
use crate::interval::{Interval, is_tracked};

pub fn applicable(op: &Op) -> &'static [Check] {
    use BinaryOp::*;
    use Check::*;
    match op {
        Op::Load { .. } => &[OutOfBounds, NullDereference, UseAfterFree, UninitializedRead],
        Op::Store { .. } | Op::Copy { .. } | Op::Zero { .. } => {
            &[OutOfBounds, NullDereference, UseAfterFree, UninitializedRead, Crash]
        }
        Op::Assign { value: Rvalue::Binary(op, ..), .. } => match op {
            Add(overflow) | Sub(overflow) | Mul(overflow) => match overflow {
                Overflow::Undefined => &[IntegerOverflow],
                Overflow::Wraps => &[UnsignedWrap],
                Overflow::Ignored => &[],
            },
            SignedDiv | SignedRem => &[DivisionByZero, IntegerOverflow, UninitializedRead],
            UnsignedDiv | UnsignedRem => &[DivisionByZero, UninitializedRead],
            FloatDiv => &[FloatDivisionByZero],
            _ => &[],
        },
        Op::Assign { value: Rvalue::Cast(Cast::Lossy { .. }, _), .. } => &[LossyConversion],
        Op::Branch { .. } | Op::Switch { .. } => &[UninitializedRead],
        Op::LoopHead => &[InfiniteLoop],
        Op::Alloca { .. } | Op::Unreachable => &[Crash],
        Op::Call(_) => Check::ALL,
        _ => &[],
    }
}

/// Whether these faults may end the real run or spoil its memory, whichever checks are on.
pub fn is_fatal(op: &Op, faults: Checks) -> bool {
    let traps =
        matches!(op, Op::Assign { value: Rvalue::Binary(BinaryOp::SignedDiv | BinaryOp::SignedRem, ..), .. });
    let fatal = [Check::OutOfBounds, Check::DivisionByZero, Check::Crash];
    fatal.into_iter().chain(traps.then_some(Check::IntegerOverflow)).any(|check| faults.contains(check))
}

pub fn remaining(facts: &Facts, flow: &Flow, function: &Function, pc: Pc, op: &Op) -> Checks {
    let all = applicable(op).iter().copied();
    if facts.calls.returns_twice[function.id.index()] {
        return all.collect();
    }
    let proof = Proof { facts, flow, function, pc };
    all.filter(|&check| !proof.rules_out(op, check)).collect()
}

struct Proof<'a> {
    facts: &'a Facts<'a>,
    flow: &'a Flow<'a>,
    function: &'a Function<'a>,
    pc: Pc,
}

impl Proof<'_> {
    fn rules_out(&self, op: &Op, check: Check) -> bool {
        let (function, body) = (self.function, self.function.body);
        let bytes = |operand| u64::from(body.type_of(operand).bytes());
        match *op {
            Op::Load { to, address, .. } => self.access(check, address, bytes(Operand::Reg(to)), false),
            Op::Store { address, value } => self.access(check, address, bytes(value), true),
            Op::Zero { address, size } => self.access(check, address, size, true),
            Op::Copy { to, from, size } => {
                self.access(check, to, size, true) && self.access(check, from, size, false)
            }
            Op::Branch { condition: value, .. } | Op::Switch { value, .. } => self.is_set(value),
            Op::Assign { ref value, .. } if check == Check::UninitializedRead => {
                value.operands().all(|a| self.is_set(a))
            }
            Op::Assign { to, ref value } => {
                self.arithmetic(check, value, body.type_of(Operand::Reg(to))) == Some(true)
            }
            // A head that is on no cycle, or only on those that pass another, needs no check.
            Op::LoopHead => {
                let shape = &function.shape;
                let own = shape.innermost[shape.cfg.block_of(self.pc).index()];
                own.is_none_or(|own| shape.loops[own].head != self.pc || function.most_rounds[own].is_some())
            }
            // Recursion may use up the stack.
            Op::Call(ref call) => match self.facts.calls.callee(call) {
                Callee::Lowered(callee) => !self.facts.calls.is_recursive(function.id, callee),
                _ => false,
            },
            _ => false,
        }
    }

    fn is_set(&self, operand: Operand) -> bool {
        self.flow.of_operand(self.function, self.pc, operand) & UNSET == 0
    }

    fn access(&self, check: Check, address: Operand, bytes: u64, writes: bool) -> bool {
        match (check, self.function.view().object(self.pc, address, bytes)) {
            (Check::UninitializedRead, _) => self.is_set(address),
            (Check::Crash, Some(object)) => !writes || object.is_writable,
            (_, object) => object.is_some(),
        }
    }

    fn arithmetic(&self, check: Check, value: &Rvalue, ty: Ty) -> Option<bool> {
        let range = |operand| self.function.view().operand(self.pc, operand);
        Some(match (check, value) {
            (Check::FloatDivisionByZero, &Rvalue::Binary(_, _, Operand::Const(bits, _))) => {
                bits << (129 - ty.bits()) != 0
            }
            _ if !is_tracked(ty) => false,
            (Check::DivisionByZero, &Rvalue::Binary(_, _, b)) => !range(b)?.contains(0),
            (Check::IntegerOverflow, &Rvalue::Binary(BinaryOp::SignedDiv | BinaryOp::SignedRem, a, b)) => {
                !range(a)?.contains(Interval::of(ty, true).low) || !range(b)?.contains(-1)
            }
            (_, &Rvalue::Binary(op, a, b)) => {
                let signed = check == Check::IntegerOverflow;
                let result = range(a)?.read_as(ty, signed).exact(op, range(b)?.read_as(ty, signed))?;
                result.within(Interval::of(ty, signed))
            }
            (_, &Rvalue::Cast(Cast::Lossy { from_signed, to_signed }, a)) => range(a)?
                .read_as(self.function.body.type_of(a), from_signed)
                .within(Interval::of(ty, to_signed)),
            _ => false,
        })
    }
}
