//! Tells the reads of a device's flags, of its fields and of its data apart, by what the function does with the value.

use instrument::register::Reading;
use ir::{BinaryOp, Body, Cast, Op, Operand, Raw, Rvalue, Ty};

/// Serial lines have characters of seven to nine bits.
const CHARACTERS: [u128; 3] = [0x7f, 0xff, 0x1ff];

/// By register.
pub(super) fn of(body: &Body) -> Vec<Reading> {
    let reading = |((reg, is_tested), cut): ((&ir::Reg, bool), Reading)| match reg.ty {
        _ if is_tested => Reading::Flags,
        Ty::I8 if !matches!(cut, Reading::Field | Reading::Fields) || reg.variable.is_some() => Reading::Byte,
        _ => cut,
    };
    body.regs.iter().zip(only_tested(body)).zip(cuts(body)).map(reading).collect()
}

/// By register: how its value is first cut down. A byte counts before any other field.
fn cuts(body: &Body) -> Vec<Reading> {
    let mut cuts = vec![Reading::Whole; body.regs.len()];
    let mut is_shifted_back = vec![false; body.regs.len()];
    for instr in body.code.iter().rev() {
        let Op::Assign { to, ref value } = instr.op else { continue };
        if let Rvalue::Binary(
            BinaryOp::UnsignedShiftRight | BinaryOp::SignedShiftRight,
            Operand::Reg(from),
            _,
        ) = *value
        {
            is_shifted_back[from.index()] = true;
        }
        let (from, cut) = match *value {
            Rvalue::Binary(BinaryOp::And, from, Operand::Const(Raw(mask), _))
            | Rvalue::Binary(BinaryOp::And, Operand::Const(Raw(mask), _), from) => {
                let is_byte = CHARACTERS.contains(&mask) || (1..8).any(|lane| mask == 0xff << (8 * lane));
                (from, if is_byte { Reading::Byte } else { Reading::Field })
            }
            Rvalue::Cast(Cast::Truncate | Cast::Lossy { .. }, from) if body.regs[to.index()].ty == Ty::I8 => {
                (from, Reading::Byte)
            }
            Rvalue::Use(from) if body.regs[to.index()].ty == Ty::I8 => (from, Reading::Byte),
            // A bit-field is shifted to the top, and back.
            Rvalue::Binary(BinaryOp::ShiftLeft, from, _) if is_shifted_back[to.index()] => {
                (from, Reading::Field)
            }
            Rvalue::Use(from)
            | Rvalue::Cast(_, from)
            | Rvalue::Binary(BinaryOp::UnsignedShiftRight | BinaryOp::SignedShiftRight, from, _) => {
                (from, cuts[to.index()])
            }
            _ => continue,
        };
        if let Operand::Reg(from) = from {
            let own = &mut cuts[from.index()];
            *own =
                if (*own, cut) == (Reading::Field, Reading::Field) { Reading::Fields } else { cut.max(*own) };
        }
    }
    cuts
}

/// By register: whether its value serves only to choose a branch, through temporaries.
fn only_tested(body: &Body) -> Vec<bool> {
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
