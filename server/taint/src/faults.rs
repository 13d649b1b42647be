//! The faults that an instruction may have, and those of them that cannot be ruled out.

use checks::{Check, Checks, Ranges};
use ir::{BinaryOp, Interval, Op, Operand, Pc, Rvalue, Ty};

use crate::calls::Callee;
use crate::facts::{Facts, Function};
use crate::flow::{Flow, UNINIT};
use crate::ranges::View;

/// Whether these faults may end the real run or spoil its memory, whichever checks are on.
pub fn is_fatal(op: &Op, faults: Checks) -> bool {
    let traps =
        matches!(op, Op::Assign { value: Rvalue::Binary(BinaryOp::SignedDiv | BinaryOp::SignedRem, ..), .. });
    let fatal = [Check::OutOfBounds, Check::DivisionByZero, Check::Crash];
    fatal.into_iter().chain(traps.then_some(Check::IntegerOverflow)).any(|check| faults.contains(check))
}

pub fn remaining(facts: &Facts, flow: &Flow, (function, view): (&Function, View), pc: Pc, op: &Op) -> Checks {
    let all = Checks::of(op).iter();
    if facts.calls.returns_twice[function.id.index()] {
        return all.collect();
    }
    let proof = Proof { facts, flow, function, view, pc };
    all.filter(|&check| !proof.rules_out(op, check)).collect()
}

struct Proof<'a> {
    facts: &'a Facts<'a>,
    flow: &'a Flow<'a>,
    function: &'a Function<'a>,
    view: View<'a>,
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
            Op::Assign { to, ref value } => check.is_ruled_out(value, body.type_of(Operand::Reg(to)), self),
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
        self.flow.of_operand(self.function, self.pc, operand) & UNINIT == 0
    }

    fn access(&self, check: Check, address: Operand, bytes: u64, writes: bool) -> bool {
        match (check, self.view.object(self.pc, address, bytes)) {
            (Check::UninitializedRead, _) => self.is_set(address),
            (Check::Crash, Some(object)) => !writes || object.is_writable,
            (_, object) => object.is_some(),
        }
    }
}

impl Ranges for Proof<'_> {
    fn type_of(&self, operand: Operand) -> Ty {
        self.function.body.type_of(operand)
    }

    fn range(&self, operand: Operand) -> Option<Interval> {
        self.view.operand(self.pc, operand)
    }
}
