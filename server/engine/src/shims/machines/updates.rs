//! Finds the reads of a register whose value only goes back there with some bits changed, as in `PORT->CR |= ENABLE`.

use instrument::register::Reading;
use ir::{BinaryOp, Body, Op, Operand, Rvalue};

/// The store follows its load within so many instructions, and an address is compared through so many.
const REACH: usize = 32;

/// What the load at `pc` is, if it starts such an update.
pub(super) fn at(body: &Body, pc: usize) -> Option<Reading> {
    let Op::Load { to, address: source, volatile: true } = body.code[pc].op else { return None };
    let (mut derived, mut reading) = (vec![to], Reading::Update);
    for (at, instr) in body.code.iter().enumerate().skip(pc + 1).take(REACH) {
        let mut uses = false;
        instr.op.for_each_operand(|operand| uses |= derived.iter().any(|&reg| operand == Operand::Reg(reg)));
        match instr.op {
            Op::Store { address, .. } if uses => {
                let is_kept = derived.iter().any(|reg| body.regs[reg.index()].variable.is_some());
                return (!is_kept && is_same(body, (source, pc), (address, at))).then_some(reading);
            }
            Op::Assign { to, ref value } if uses => {
                derived.push(to);
                if let Rvalue::Binary(BinaryOp::Or, ..) = value {
                    reading = Reading::Setting;
                }
            }
            _ if uses || instr.op.targets().is_some() => return None,
            _ => {}
        }
    }
    None
}

/// Whether two operands, each before a position, are computed in the same way.
fn is_same(body: &Body, (a, a_at): (Operand, usize), (b, b_at): (Operand, usize)) -> bool {
    let origin = |operand, before: usize| {
        let start = before.saturating_sub(REACH);
        let is_own = |instr: &ir::Instr| instr.op.defines().map(Operand::Reg) == Some(operand);
        let at = start + body.code[start..before].iter().rposition(is_own)?;
        Some((&body.code[at].op, at))
    };
    a == b
        || match (origin(a, a_at), origin(b, b_at)) {
            (Some((&Op::Load { address: x, .. }, x_at)), Some((&Op::Load { address: y, .. }, y_at))) => {
                is_same(body, (x, x_at), (y, y_at))
            }
            (Some((Op::Assign { value: x, .. }, x_at)), Some((Op::Assign { value: y, .. }, y_at))) => {
                std::mem::discriminant(x) == std::mem::discriminant(y)
                    && x.operands().zip(y.operands()).all(|(x, y)| is_same(body, (x, x_at), (y, y_at)))
            }
            _ => false,
        }
}
