//! With `uninitialized-read` off, a small array or record that its function only ever reads is input. Any other memory
//! that nothing has set is tried with one value, which is a gap.

use ir::{Body, Definition, FunctionId, Op, Operand, Program, Raw, Rvalue, SlotId, Ty};

const MOST_BYTES: u64 = 256;

fn is_only_read(body: &Body, slot: SlotId) -> bool {
    let (mut addresses, mut is_read) = (vec![Operand::Slot(slot)], false);
    for instr in &body.code {
        let mut mentions = false;
        instr.op.for_each_operand(|operand| mentions |= addresses.contains(&operand));
        match instr.op {
            Op::Call(ref call) if matches!(call.result, Some(ir::Destination::Record(to, _)) if to == slot) =>
            {
                return false;
            }
            _ if !mentions => {}
            Op::Uninit(_) | Op::End(_) => {}
            Op::Load { .. } => is_read = true,
            Op::Assign { to, value: Rvalue::Offset { .. } | Rvalue::Narrow(..) }
                if body.regs[to.index()].variable.is_none() =>
            {
                addresses.push(Operand::Reg(to))
            }
            _ => return false,
        }
    }
    is_read
}

pub(crate) fn make_input(program: &mut Program) {
    let is_input = |body: &Body, op: &Op| match *op {
        Op::Uninit(Operand::Slot(slot)) => Some((slot, body.slots[slot.index()].size))
            .filter(|&(_, size)| size <= MOST_BYTES && is_only_read(body, slot)),
        _ => None,
    };
    let own = program.bodies().filter(|(id, body)| {
        program.is_users(*id) && body.code.iter().any(|instr| is_input(body, &instr.op).is_some())
    });
    let own: Vec<(FunctionId, Body)> = own.map(|(id, body)| (id, body.clone())).collect();
    for (id, old) in own {
        let (unit, span) = (program.function(id).unit, program.function(id).span);
        let (value, mut body) = (program.declare("__bp_value", unit, span), old.clone());
        body.rewrite(|new, op| {
            let input = is_input(&old, &op);
            new.push(op);
            if let Some((slot, size)) = input {
                new.call(value, &[Operand::Slot(slot), Operand::Const(Raw(size.into()), Ty::I64)], None);
            }
        });
        program.functions[id.index()].definition = Definition::Lowered(body);
    }
}
