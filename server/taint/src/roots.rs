//! The instructions that are sites in their own right. The slice adds what they need.

use checks::{Check, Checks};
use instrument::Reason;
use ir::{Op, Operand, Pc, Ty};

use crate::calls::Callee;
use crate::facts::{AllRanges, Facts, Function, Node};
use crate::faults;
use crate::flow::{BLOCK, Flow, INPUT};
use crate::points_to::agrees;
use crate::ssa::ValueId;

#[derive(Clone, Copy)]
pub struct Verdict {
    pub checks: Checks,
    pub root: Option<Reason>,
}

/// By `FunctionId` and `Pc`.
pub type Verdicts = Vec<Vec<Verdict>>;

pub fn judge(facts: &Facts, ranges: &AllRanges, flow: &Flow, wanted: Checks) -> Verdicts {
    let mut verdicts = vec![Vec::new(); facts.program.functions.len()];
    for function in facts.functions() {
        let own = &mut verdicts[function.id.index()];
        own.resize(function.body.code.len(), Verdict { checks: Checks::NONE, root: None });
        let holders = holders(facts, flow, function, wanted);
        for (pc, op) in function.code() {
            let faults = faults::remaining(facts, flow, (function, function.view(ranges)), pc, op);
            let checks = faults.among(wanted);
            // With its check off, a value that nothing set is still a gap.
            let may_fault = !checks.is_empty()
                || faults::is_fatal(op, faults)
                || faults.contains(Check::UninitializedRead);
            let holds = op.defines().is_some_and(|reg| holders[reg.index()])
                || wanted.contains(Check::MemoryLeak)
                    && written(function, pc, op).is_some_and(|node| flow.of_memory(node) & BLOCK != 0);
            let decides = |value| flow.of_operand(function, pc, value) & INPUT != 0;
            let root = match op {
                Op::Jump(_) | Op::LoopExit { .. } => None,
                Op::Call(call) if !matches!(facts.calls.callee(call), Callee::Lowered(_)) => {
                    Some(if reads_input(facts.calls.callee(call)) { Reason::Input } else { Reason::Library })
                }
                _ if may_fault => Some(Reason::Fault),
                &Op::Branch { condition: value, .. } | &Op::Switch { value, .. } if decides(value) => {
                    Some(Reason::Branch)
                }
                Op::End(_) if wanted.contains(Check::UseAfterFree) => Some(Reason::Fault),
                Op::VaStart { .. } | Op::VaArg { .. } => Some(Reason::Library),
                Op::Call(call) if !is_plain(facts, call) || facts.calls.is_watched(call) => {
                    Some(Reason::Library)
                }
                _ if facts.calls.returns_twice[function.id.index()] => Some(Reason::Library),
                _ => holds.then_some(Reason::HoldsBlock),
            };
            own[pc.index()] = Verdict { checks, root };
        }
    }
    verdicts
}

pub fn reads_input(callee: Callee) -> bool {
    matches!(callee, Callee::Unknown | Callee::Modelled(_, instrument::Effects { input: true, .. }))
}

/// Whether it calls a lowered function as that is defined.
pub fn is_plain(facts: &Facts, call: &ir::Call) -> bool {
    matches!(facts.calls.callee(call), Callee::Lowered(id) if agrees(call, facts.function(id).body))
}

/// By `RegId`: whether it may ever keep a block from leaking. Then every assignment counts, since one that
/// overwrites the pointer may be what loses the block.
pub fn holders(facts: &Facts, flow: &Flow, function: &Function, wanted: Checks) -> Vec<bool> {
    let mut holders = vec![false; function.body.regs.len()];
    let holds = |&value: &ValueId| {
        wanted.contains(Check::MemoryLeak)
            && flow.of_value(function, value) & BLOCK != 0
            && [Ty::Ptr, Ty::I64, Ty::I128, facts.program.abi.word()]
                .contains(&function.body.regs[function.ssa.reg(value).index()].ty)
    };
    function.values().filter(holds).for_each(|value| holders[function.ssa.reg(value).index()] = true);
    holders
}

/// The memory that the instruction itself writes. A returned record shares a class with the caller's copy.
pub fn written(function: &Function, pc: Pc, op: &Op) -> Option<Node> {
    match *op {
        Op::Store { address, .. } | Op::Zero { address, .. } | Op::Copy { to: address, .. } => {
            Some(function.address(pc, address))
        }
        Op::Uninit(Operand::Slot(slot)) => Some(function.slot(slot)),
        Op::Return(_) if matches!(function.body.result, Some(ir::Passing::Record(_))) => {
            Some(crate::facts::returned(function.id))
        }
        Op::Call(ref call) => match call.result? {
            ir::Destination::Record(slot, _) => Some(function.slot(slot)),
            ir::Destination::Scalar(_) => None,
        },
        _ => None,
    }
}
