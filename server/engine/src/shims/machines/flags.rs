//! Tells a read of a device's flags from a read of its data.

use ir::{Body, Op, Operand};

/// By register: whether its value serves only to choose a branch, through temporaries.
pub(super) fn only_tested(body: &Body) -> Vec<bool> {
    let mut is_kept: Vec<bool> = body.regs.iter().map(|reg| reg.variable.is_some()).collect();
    // A temporary is used after it is set, but for the few that a loop carries.
    for instr in body.code.iter().rev() {
        let keeps = match instr.op {
            Op::Branch { .. } => false,
            Op::Assign { to, .. } => is_kept[to.index()],
            _ => true,
        };
        instr.op.for_each_operand(|operand| {
            if let Operand::Reg(reg) = operand {
                is_kept[reg.index()] |= keeps;
            }
        });
    }
    is_kept.into_iter().map(|is_kept| !is_kept).collect()
}
