//! Computes instructions whose operands are constants. Values are bit patterns, zero-extended.

use std::cmp::Ordering;

use ir::{BinaryOp, Cast, Comparison, Overflow, Ty, UnaryOp};
use rustc_apfloat::ieee::{Double, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert, Round};

/// Evaluates `$body` with `$F` as the float type that `$ty` names.
macro_rules! with_float {
    ($ty:expr, $F:ident => $body:expr) => {
        match $ty {
            Ty::F32 => {
                type $F = Single;
                $body
            }
            Ty::F64 => {
                type $F = Double;
                $body
            }
            _ => {
                type $F = X87DoubleExtended;
                $body
            }
        }
    };
}

pub fn truncate(bits: u128, ty: Ty) -> u128 {
    bits & (u128::MAX >> (128 - ty.bits()))
}

/// Every float of the three types is exact as a quad.
fn quad(bits: u128, ty: Ty) -> Quad {
    with_float!(ty, F => F::from_bits(bits).convert(&mut false).value)
}

pub fn parse_float(text: &str, ty: Ty) -> Option<u128> {
    with_float!(ty, F => Some(F::from_str_r(text, Round::NearestTiesToEven).ok()?.value.to_bits()))
}

pub fn unary(op: UnaryOp, a: u128, ty: Ty) -> u128 {
    match op {
        UnaryOp::Not => truncate(!a, ty),
        UnaryOp::FloatNegate => a ^ 1 << (ty.bits() - 1),
        UnaryOp::ByteSwap => a.swap_bytes() >> (128 - ty.bits()),
        UnaryOp::LeadingZeros => (a.leading_zeros() - (128 - ty.bits())).into(),
        UnaryOp::TrailingZeros => a.trailing_zeros().min(ty.bits()).into(),
        UnaryOp::CountOnes => a.count_ones().into(),
    }
}

/// Whether the operation is a signed overflow or an invalid shift, which must stay in the code to be found.
pub fn overflows(op: BinaryOp, a: u128, b: u128, ty: Ty) -> bool {
    if op.shifts() {
        return b >= ty.bits().into();
    }
    let (a, b) = (ty.signed(a), ty.signed(b));
    let exact = match op {
        BinaryOp::Add(Overflow::Undefined) => a.checked_add(b),
        BinaryOp::Sub(Overflow::Undefined) => a.checked_sub(b),
        BinaryOp::Mul(Overflow::Undefined) => a.checked_mul(b),
        BinaryOp::SignedDiv | BinaryOp::SignedRem => a.checked_div(b),
        _ => return false,
    };
    exact.is_none_or(|exact| ty.signed(exact as u128) != exact)
}

/// `None` for an integer division by zero.
pub fn binary(op: BinaryOp, a: u128, b: u128, ty: Ty) -> Option<u128> {
    let count = b as u32 % ty.bits();
    let divisor = (b != 0).then(|| ty.signed(b));
    let bits = match op {
        BinaryOp::Add(_) => a.wrapping_add(b),
        BinaryOp::Sub(_) => a.wrapping_sub(b),
        BinaryOp::Mul(_) => a.wrapping_mul(b),
        BinaryOp::SignedDiv => ty.signed(a).wrapping_div(divisor?) as u128,
        BinaryOp::SignedRem => ty.signed(a).wrapping_rem(divisor?) as u128,
        BinaryOp::UnsignedDiv => a.checked_div(b)?,
        BinaryOp::UnsignedRem => a.checked_rem(b)?,
        BinaryOp::And => a & b,
        BinaryOp::Or => a | b,
        BinaryOp::Xor => a ^ b,
        BinaryOp::ShiftLeft => a << count,
        BinaryOp::SignedShiftRight => (ty.signed(a) >> count) as u128,
        BinaryOp::UnsignedShiftRight => a >> count,
        BinaryOp::FloatAdd => with_float!(ty, F => (F::from_bits(a) + F::from_bits(b)).value.to_bits()),
        BinaryOp::FloatSub => with_float!(ty, F => (F::from_bits(a) - F::from_bits(b)).value.to_bits()),
        BinaryOp::FloatMul => with_float!(ty, F => (F::from_bits(a) * F::from_bits(b)).value.to_bits()),
        BinaryOp::FloatDiv => with_float!(ty, F => (F::from_bits(a) / F::from_bits(b)).value.to_bits()),
    };
    Some(truncate(bits, ty))
}

pub fn compare(op: Comparison, a: u128, b: u128, ty: Ty) -> bool {
    let order = || quad(a, ty).partial_cmp(&quad(b, ty));
    match op {
        Comparison::Equal => a == b,
        Comparison::NotEqual => a != b,
        Comparison::SignedLess => ty.signed(a) < ty.signed(b),
        Comparison::SignedLessEqual => ty.signed(a) <= ty.signed(b),
        Comparison::UnsignedLess => a < b,
        Comparison::UnsignedLessEqual => a <= b,
        Comparison::FloatEqual => order() == Some(Ordering::Equal),
        Comparison::FloatNotEqual => order() != Some(Ordering::Equal),
        Comparison::FloatLess => order() == Some(Ordering::Less),
        Comparison::FloatLessEqual => order().is_some_and(Ordering::is_le),
    }
}

pub fn cast(op: Cast, a: u128, from: Ty, to: Ty) -> u128 {
    let bits = match op {
        Cast::ZeroExtend | Cast::Truncate | Cast::Lossy { .. } => a,
        Cast::SignExtend => from.signed(a) as u128,
        Cast::SignedToFloat => with_float!(to, F => F::from_i128(from.signed(a)).value.to_bits()),
        Cast::UnsignedToFloat => with_float!(to, F => F::from_u128(a).value.to_bits()),
        Cast::FloatToSigned => quad(a, from).to_i128(to.bits() as usize).value as u128,
        Cast::FloatToUnsigned => quad(a, from).to_u128(to.bits() as usize).value,
        Cast::FloatToFloat => {
            with_float!(to, F => FloatConvert::<F>::convert(quad(a, from), &mut false).value.to_bits())
        }
    };
    truncate(bits, to)
}
