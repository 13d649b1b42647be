//! Which variables can be used after their block has ended.

use ir::{Body, Instr, Op, Operand, Rvalue};
use rustc_hash::{FxHashMap, FxHashSet};

/// Drops the end of each slot whose address only serves accesses on the spot, since nothing can outlive that one.
pub fn drop_idle_ends(blocks: &mut [Vec<Instr>], regs: &[ir::Reg]) {
    let (mut within, mut escaping) = (FxHashMap::default(), FxHashSet::default());
    for Instr { op, .. } in blocks.iter().flatten() {
        if let Op::Assign { to, value: Rvalue::Offset { base, .. } | Rvalue::Narrow(base, _) } = *op
            && regs[to.index()].variable.is_none()
        {
            within.insert(Operand::Reg(to), base);
            continue;
        }
        match *op {
            Op::Store { value, .. } => _ = escaping.insert(value),
            Op::Load { .. } | Op::Copy { .. } | Op::Zero { .. } | Op::Uninit(_) | Op::End(_) => {}
            _ => op.for_each_operand(|operand| _ = escaping.insert(operand)),
        }
    }
    let mut pending: Vec<Operand> = escaping.iter().copied().collect();
    while let Some(operand) = pending.pop() {
        pending.extend(within.get(&operand).filter(|&&base| escaping.insert(base)));
    }
    for block in blocks {
        block.retain(|instr| !matches!(instr.op, Op::End(address) if !escaping.contains(&address)));
    }
}

pub fn mark_brief_slots(body: &mut Body) {
    for instr in &body.code {
        if let Op::End(Operand::Slot(slot)) = instr.op {
            body.slots[slot.index()].is_brief = true;
        }
    }
}
