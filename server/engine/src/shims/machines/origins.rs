//! What an address was computed from, as far as one function's text shows.

use ir::{BinaryOp, Body, Op, Operand, Raw, Rvalue};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    /// A global or a slot.
    Variable(Operand),
    /// A number, to which others may have been added.
    Fixed(u64),
    Unknown,
}

/// By register: its value, if just one instruction gives it one.
pub(super) struct Origins(Vec<Option<Rvalue>>);

impl Origins {
    pub fn of(body: &Body) -> Origins {
        let (mut values, mut counts) = (vec![None; body.regs.len()], vec![0; body.regs.len()]);
        for parameter in &body.parameters {
            if let ir::Parameter::Scalar(reg) = parameter {
                counts[reg.index()] = 1;
            }
        }
        for op in body.code.iter().map(|instr| &instr.op).filter(|op| !matches!(op, Op::Uninit(_))) {
            let Some(reg) = op.defines() else { continue };
            counts[reg.index()] += 1;
            values[reg.index()] = match op {
                Op::Assign { value, .. } if counts[reg.index()] == 1 => Some(value.clone()),
                _ => None,
            };
        }
        Origins(values)
    }

    pub fn get(&self, mut operand: Operand) -> Origin {
        // A variable that is set from itself leads round in a circle.
        for _ in 0..=self.0.len() {
            operand = match operand {
                Operand::Const(Raw(address), _) => return Origin::Fixed(address as u64),
                Operand::Reg(reg) => match self.0.get(reg.index()).and_then(Option::as_ref) {
                    Some(&Rvalue::Offset { base, .. } | &Rvalue::Narrow(base, _) | &Rvalue::Widen(base)) => {
                        base
                    }
                    Some(&Rvalue::Use(base) | &Rvalue::Cast(_, base)) => base,
                    Some(&Rvalue::Binary(BinaryOp::Add(_), a, b)) => match (a, b) {
                        (_, Operand::Const(number, _)) if BASES.contains(&number.get()) => b,
                        (Operand::Const(number, _), _) if !BASES.contains(&number.get()) => b,
                        _ => a,
                    },
                    _ => break,
                },
                _ => return Origin::Variable(operand),
            };
        }
        Origin::Unknown
    }
}

/// Any other number in a sum is the offset, which may be negative.
const BASES: std::ops::Range<u128> = 1 << 24..0xff00_0000;
