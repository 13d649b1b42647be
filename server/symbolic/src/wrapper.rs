//! Thin wrappers of the allocator and of copies. A fault inside one is its caller's.
//!
//! ```c
//! void give_back(void *block) { if (block) free(block); }
//! ```
//!
//! Every block of a program may pass that one `free`. Placed there, all their faults would be one finding, at a line
//! where nothing is wrong.

use ir::{Body, Comparison, Destination, Op, Operand, Parameter, Point, Program, RegId, Rvalue, Ty};
use rustc_hash::FxHashSet;

/// The instructions of a function that does little else.
const THIN: usize = 48;

/// What a library function does, if users wrap such functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Wrapped {
    Allocation,
    Release,
    Copy,
}

type Registers = FxHashSet<RegId>;

fn is_among(operand: Operand, registers: &Registers) -> bool {
    matches!(operand, Operand::Reg(reg) if registers.contains(&reg))
}

fn reads(op: &Op, registers: &Registers) -> bool {
    let mut reads = false;
    op.for_each_operand(|operand| reads |= is_among(operand, registers));
    reads
}

fn is_move(op: &Op) -> bool {
    matches!(op, Op::Assign { value: Rvalue::Use(_) | Rvalue::Widen(_) | Rvalue::Cast(..), .. })
}

/// The registers, and those that such instructions compute from them. The code has no loop, so one pass finds all.
fn spread(body: &Body, mut registers: Registers, passes: impl Fn(&Op) -> bool) -> Registers {
    for instr in &body.code {
        if passes(&instr.op) && reads(&instr.op, &registers) {
            registers.extend(instr.op.defines());
        }
    }
    registers
}

/// Whether one run can pass both instructions.
fn share_a_path(body: &Body, a: usize, b: usize) -> bool {
    let mut reached = FxHashSet::from_iter([a.min(b)]);
    for pc in a.min(b)..a.max(b) {
        if reached.contains(&pc) {
            let targets =
                body.code[pc].op.targets().map(|targets| targets.into_iter().map(|pc| pc.index()).collect());
            reached.extend(targets.unwrap_or(vec![pc + 1]));
        }
    }
    reached.contains(&a.max(b))
}

/// Whether the call at this point only passes on what its function was given, to a callee that does what is `wrapped`.
pub(crate) fn passes_on(
    program: &Program,
    point: Point,
    wrapped: Wrapped,
    is_copy: impl Fn(Operand) -> bool,
) -> bool {
    let (Some(body), Op::Call(call)) = (program.function(point.function).body(), &program.instr(point).op)
    else {
        return false;
    };
    if body.code.len() > THIN || body.code.iter().any(|instr| matches!(instr.op, Op::LoopHead)) {
        return false;
    }
    let scalar =
        |parameter: &Parameter| if let Parameter::Scalar(reg) = parameter { Some(*reg) } else { None };
    let parameters: Registers = body.parameters.iter().filter_map(scalar).collect();
    let arguments = || call.arguments.iter().map(|argument| argument.operand());
    let others = || {
        let beside =
            |&(pc, _): &(usize, _)| pc != point.pc.index() && share_a_path(body, pc, point.pc.index());
        body.code.iter().map(|instr| &instr.op).enumerate().filter(beside).map(|(_, op)| op)
    };
    let only_looks = |op: &Op| {
        is_move(op)
            || matches!(
                op,
                Op::Branch { .. }
                    | Op::Return(_)
                    | Op::Assign { value: Rvalue::Compare(Comparison::Equal | Comparison::NotEqual, ..), .. }
            )
    };
    let leaves_alone = |registers: &Registers| others().all(|op| only_looks(op) || !reads(op, registers));
    let given = spread(body, parameters.clone(), is_move);
    match (wrapped, call.result) {
        (Wrapped::Allocation, Some(Destination::Scalar(result))) => {
            let derived = spread(body, parameters, |op| !matches!(op, Op::Load { .. }));
            let block = spread(body, Registers::from_iter([result]), is_move);
            let fills = |op: &Op| matches!(op, Op::Call(call) if is_copy(call.callee));
            arguments().any(|argument| is_among(argument, &derived))
                && others().any(|op| matches!(op, Op::Return(_)) && reads(op, &block))
                && others().all(|op| only_looks(op) || fills(op) || !reads(op, &block))
        }
        (Wrapped::Allocation, _) => false,
        (Wrapped::Release, _) => {
            let is_block = |&reg: &RegId| {
                let block = spread(body, Registers::from_iter([reg]), is_move);
                body.type_of(Operand::Reg(reg)) == Ty::Ptr
                    && arguments().next_back().is_some_and(|last| is_among(last, &block))
                    && leaves_alone(&block)
            };
            parameters.iter().any(is_block) && others().all(|op| is_bookkeeping(body, op))
        }
        // One that tests or computes a size has a say in the bounds.
        (Wrapped::Copy, _) => {
            let is_kept = |reg: &RegId| others().all(|op| op.defines() != Some(*reg));
            arguments().all(|argument| is_among(argument, &given))
                && leaves_alone(&given)
                && parameters.iter().all(is_kept)
        }
    }
}

/// Whether the instruction does no more than test a pointer, fetch a hook, or keep a count.
fn is_bookkeeping(body: &Body, op: &Op) -> bool {
    let is_pointer = |operand: &Operand| body.type_of(*operand) == Ty::Ptr;
    match op {
        Op::Assign { value: Rvalue::Compare(_, left, _), .. } => is_pointer(left),
        Op::Branch { condition, .. } => {
            let is_test = |instr: &ir::Instr| matches!(instr.op, Op::Assign { to, value: Rvalue::Compare(..) } if Operand::Reg(to) == *condition);
            is_pointer(condition) || body.code.iter().any(is_test)
        }
        Op::Store { address, .. } => matches!(address, Operand::Global(_)),
        _ => matches!(op, Op::Assign { .. } | Op::Load { .. } | Op::Jump(_) | Op::Return(_)),
    }
}
