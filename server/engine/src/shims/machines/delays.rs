//! Firmware waits by counting to a large number. A loop that surely ends and leaves nothing behind goes round only once.

use ir::{BinaryOp, Body, Comparison, Op, Operand, Overflow, Pc, Program, Raw, Role, Rvalue};

use super::each_body;

pub(super) fn shorten(program: &mut Program) {
    each_body(
        program,
        |program, id| program.function(id).role != Role::Generated,
        |_, body| {
            for end in 0..body.code.len() {
                if let Op::Jump(head) = body.code[end].op
                    && head.index() < end
                    && let Some(exit) = exit_of_delay(body, head.index(), end)
                {
                    body.code[end].op = Op::Jump(exit);
                }
            }
        },
    );
}

/// Where the loop from `head` to the jump at `end` leads, if all that it does is to count.
fn exit_of_delay(body: &Body, head: usize, end: usize) -> Option<Pc> {
    let (mut changed, mut steps, mut tests, mut exits) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (pc, instr) in body.code.iter().enumerate().take(end).skip(head) {
        changed.extend(instr.op.defines().map(Operand::Reg));
        match instr.op {
            Op::Load { address: slot @ Operand::Slot(_), .. }
            | Op::Store { address: slot @ Operand::Slot(_), .. } => changed.push(slot),
            Op::Assign { value: Rvalue::Binary(op, a, Operand::Const(Raw(1), _)), .. }
                if changed.contains(&a) =>
            {
                steps.push(op)
            }
            Op::Assign { value: Rvalue::Compare(op, a, b), .. } => tests.push((op, a, b)),
            Op::Branch { condition, then, otherwise }
                if changed.contains(&condition) && then.index() == pc + 1 && otherwise.index() > end =>
            {
                exits.push(otherwise)
            }
            Op::Jump(next) if next.index() == pc + 1 => {}
            Op::Assign { value: Rvalue::Use(Operand::Reg(_)), .. } | Op::LoopHead => {}
            _ => return None,
        }
    }
    let is_variable = |operand: &&Operand| !matches!(operand, Operand::Reg(reg) if body.regs[reg.index()].variable.is_none());
    let counter = *changed.iter().find(is_variable)?;
    let is_stored = body.code[head..end].iter().any(|instr| match instr.op {
        Op::Store { address, .. } => address == counter,
        ref op => op.defines().map(Operand::Reg) == Some(counter),
    });
    let (&[step], &[exit]) = (&steps[..], &exits[..]) else { return None };
    let moves = |operand| changed.contains(&operand);
    let wraps = step.overflow() != Some(Overflow::Undefined);
    let ends = match (step, &tests[..]) {
        (BinaryOp::Add(_), &[(Comparison::SignedLess | Comparison::UnsignedLess, a, b)]) => {
            moves(a) && !moves(b)
        }
        (
            BinaryOp::Sub(_),
            &[(Comparison::SignedLess | Comparison::UnsignedLess, Operand::Const(Raw(0), _), b)],
        ) => moves(b),
        (BinaryOp::Sub(_), &[(Comparison::NotEqual, a, Operand::Const(Raw(0), _))]) => moves(a) && wraps,
        (BinaryOp::Sub(_), []) => wraps,
        _ => false,
    };
    let is_read = |op: &Op| match *op {
        Op::Uninit(_) | Op::End(_) => false,
        Op::Store { value, .. }
            if !moves(value) && matches!(op, Op::Store { address, .. } if *address == counter) =>
        {
            false
        }
        _ => super::mentions(op, moves).is_some(),
    };
    let is_alone = changed.iter().filter(is_variable).all(|own| *own == counter);
    let mut outside = body.code[..head].iter().chain(&body.code[end..]);
    // An outer loop may come back with the counter as this one left it.
    let is_fresh = head > 0 && {
        let before = &body.code[head - 1].op;
        matches!(*before, Op::Store { address, .. } if address == counter)
            || before.defines().map(Operand::Reg) == Some(counter)
            || body.code[end + 1..]
                .iter()
                .all(|instr| instr.op.targets().into_iter().flatten().all(|pc| pc.index() > head))
    };
    (ends && is_stored && is_alone && is_fresh && !outside.any(|instr| is_read(&instr.op))).then_some(exit)
}
