//! What each operation computes, and the value of a term under a model.

use crate::node::{Model, mask, signed};
use crate::{Binary, Compare, Convert, Kind, Rounding, Term, Terms};

pub(crate) fn float(bits: u128, width: u32) -> f64 {
    if width == 32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits as u64) }
}

/// A double holds enough bits that rounding twice gives the right `float` for the four operations.
fn float_bits(value: f64, width: u32) -> u128 {
    if width == 32 { (value as f32).to_bits().into() } else { value.to_bits().into() }
}

impl Binary {
    #[inline]
    pub fn apply(self, a: u128, b: u128, width: u32) -> u128 {
        let count = || b.min(width.into()) as u32;
        let result = match self {
            Binary::Add => a.wrapping_add(b),
            Binary::Sub => a.wrapping_sub(b),
            Binary::Mul => a.wrapping_mul(b),
            Binary::UnsignedDiv => a.checked_div(b).unwrap_or(u128::MAX),
            Binary::UnsignedRem => a.checked_rem(b).unwrap_or(a),
            Binary::SignedDiv if b == 0 && signed(a, width) < 0 => 1,
            Binary::SignedDiv if b == 0 => u128::MAX,
            Binary::SignedDiv => signed(a, width).wrapping_div(signed(b, width)) as u128,
            Binary::SignedRem if b == 0 => a,
            Binary::SignedRem => signed(a, width).wrapping_rem(signed(b, width)) as u128,
            Binary::And => a & b,
            Binary::Or => a | b,
            Binary::Xor => a ^ b,
            Binary::ShiftLeft => a.unbounded_shl(count()),
            Binary::UnsignedShiftRight => a.unbounded_shr(count()),
            Binary::SignedShiftRight => signed(a, width).unbounded_shr(count()) as u128,
            Binary::FloatAdd => float_bits(float(a, width) + float(b, width), width),
            Binary::FloatSub => float_bits(float(a, width) - float(b, width), width),
            Binary::FloatMul => float_bits(float(a, width) * float(b, width), width),
            Binary::FloatDiv => float_bits(float(a, width) / float(b, width), width),
        };
        result & mask(width)
    }
}

impl Compare {
    #[inline]
    pub fn apply(self, a: u128, b: u128, width: u32) -> bool {
        match self {
            Compare::Equal => a == b,
            Compare::UnsignedLess => a < b,
            Compare::SignedLess => signed(a, width) < signed(b, width),
            Compare::FloatEqual => float(a, width) == float(b, width),
            Compare::FloatLess => float(a, width) < float(b, width),
            Compare::FloatLessEqual => float(a, width) <= float(b, width),
        }
    }
}

impl Convert {
    pub fn apply(self, value: u128, from: u32, to: u32) -> u128 {
        match self {
            Convert::SignedToFloat if to == 32 => (signed(value, from) as f32).to_bits().into(),
            Convert::SignedToFloat => float_bits(signed(value, from) as f64, to),
            Convert::UnsignedToFloat if to == 32 => (value as f32).to_bits().into(),
            Convert::UnsignedToFloat => float_bits(value as f64, to),
            Convert::FloatToFloat => float_bits(float(value, from), to),
            Convert::FloatToSigned if float(value, from).abs() < 2f64.powi(to as i32 - 1) => {
                float(value, from) as i128 as u128 & mask(to)
            }
            Convert::FloatToSigned => 1 << (to - 1),
            // A NaN comes back quiet.
            Convert::Round(_) if float(value, from).is_nan() => value | 1 << if to == 32 { 22 } else { 51 },
            Convert::Round(rounding) => {
                let round = match rounding {
                    Rounding::Down => f64::floor,
                    Rounding::Up => f64::ceil,
                    Rounding::TowardsZero => f64::trunc,
                    Rounding::HalfAway => f64::round,
                    Rounding::HalfEven => f64::round_ties_even,
                };
                float_bits(round(float(value, from)), to)
            }
            Convert::SquareRoot => float_bits(float(value, from).sqrt(), to),
        }
    }
}

/// Remembers the values of terms until it is told that the model has changed.
#[derive(Default)]
pub struct Evaluator {
    /// The values are current where the epoch beside them is one more than `epoch`.
    known: Vec<(u64, [u64; 2])>,
    epoch: u64,
}

impl Evaluator {
    pub fn forget(&mut self) {
        self.epoch += 1;
    }

    pub fn holds(&mut self, terms: &Terms, model: &Model, condition: Term) -> bool {
        self.value(terms, model, condition) != 0
    }

    pub fn value(&mut self, terms: &Terms, model: &Model, term: Term) -> u128 {
        match self.known.get(term.index()) {
            Some(&(epoch, [low, high])) if epoch == self.epoch + 1 => {
                return u128::from(high) << 64 | u128::from(low);
            }
            Some(_) => {}
            None => self.known.resize(terms.count(), Default::default()),
        }
        let width = terms.width(term);
        let mut of = |operand| self.value(terms, model, operand);
        let value = match terms.kind(term) {
            Kind::Constant(low, high) => u128::from(high) << 64 | u128::from(low),
            Kind::Uninit(value) => value.into(),
            Kind::Var(var) => terms.value_in(model, var).into(),
            Kind::Not(a) => !of(a),
            Kind::Binary(op, a, b) => op.apply(of(a), of(b), width),
            Kind::Compare(op, a, b) => op.apply(of(a), of(b), terms.width(a)).into(),
            Kind::Ite(condition, a, b) | Kind::Guarded(condition, a, b) => {
                let chosen = if of(condition) != 0 { a } else { b };
                of(chosen)
            }
            Kind::Extract(a, low) => of(a) >> low,
            Kind::Concat(high, low) => of(high) << terms.width(low) | of(low),
            Kind::ZeroExtend(a) => of(a),
            Kind::SignExtend(a) => signed(of(a), terms.width(a)) as u128,
            Kind::Convert(op, a) => op.apply(of(a), terms.width(a), width),
            Kind::Table(table, index) => {
                let entries = terms.entries(table);
                entries[of(index).min(entries.len() as u128 - 1) as usize].into()
            }
            Kind::Numeral(numeral, part, text) => {
                numeral.parse(terms.text(text).iter().map(|&byte| of(byte) as u8)).part(part).into()
            }
        } & mask(width);
        self.known[term.index()] = (self.epoch + 1, [value as u64, (value >> 64) as u64]);
        value
    }
}
