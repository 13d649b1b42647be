//! Arithmetic on ranges of integers.

use crate::{BinaryOp, Comparison, Ty};

/// Inclusive and never empty. A value of the program is kept by its signed reading.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub low: i128,
    pub high: i128,
}

/// Whether ranges are kept for this type.
pub fn is_tracked(ty: Ty) -> bool {
    !ty.is_float() && ty != Ty::I128
}

impl Interval {
    pub fn new(low: i128, high: i128) -> Interval {
        Interval { low, high }
    }

    pub fn exactly(value: i128) -> Interval {
        Interval::new(value, value)
    }

    /// All values of a tracked type, in one of its two readings.
    pub fn of(ty: Ty, signed: bool) -> Interval {
        let half = 1 << (ty.bits() - 1);
        if signed { Interval::new(-half, half - 1) } else { Interval::new(0, 2 * half - 1) }
    }

    pub fn constant(bits: u128, ty: Ty) -> Interval {
        Interval::exactly(ty.signed(bits))
    }

    pub fn contains(self, value: i128) -> bool {
        self.low <= value && value <= self.high
    }

    pub fn within(self, other: Interval) -> bool {
        other.low <= self.low && self.high <= other.high
    }

    pub fn hull(self, other: Interval) -> Interval {
        Interval::new(self.low.min(other.low), self.high.max(other.high))
    }

    pub fn meet(self, other: Interval) -> Option<Interval> {
        let (low, high) = (self.low.max(other.low), self.high.min(other.high));
        (low <= high).then_some(Interval::new(low, high))
    }

    /// The same bit patterns, cut to the type and read as signed or as unsigned.
    pub fn read_as(self, ty: Ty, signed: bool) -> Interval {
        let all = Interval::of(ty, signed);
        if self.within(all) {
            return self;
        }
        let span = 1 << ty.bits();
        let shifted = || {
            let low = self.low.checked_sub(all.low)?.rem_euclid(span) + all.low;
            Some(Interval::new(low, low.checked_add(self.high.checked_sub(self.low)?)?))
        };
        shifted().filter(|shifted| shifted.within(all)).unwrap_or(all)
    }

    fn corners(self, other: Interval, op: fn(i128, i128) -> i128) -> Interval {
        let results = [self.low, self.high].into_iter().flat_map(|a| [op(a, other.low), op(a, other.high)]);
        results.map(Interval::exactly).reduce(Interval::hull).expect("there are four")
    }

    /// The true sum, difference or product, before it is cut to a type.
    pub fn exact(self, op: BinaryOp, other: Interval) -> Option<Interval> {
        Some(match op {
            BinaryOp::Add(_) => self.corners(other, i128::saturating_add),
            BinaryOp::Sub(_) => self.corners(other, i128::saturating_sub),
            BinaryOp::Mul(_) => self.corners(other, i128::saturating_mul),
            _ => return None,
        })
    }

    pub fn binary(self, op: BinaryOp, other: Interval, ty: Ty) -> Interval {
        use BinaryOp::*;
        let (a, b) = (self.read_as(ty, false), other.read_as(ty, false));
        let is_count = other.within(Interval::new(0, i128::from(ty.bits()) - 1));
        let result = match op {
            SignedDiv if !other.contains(0) => self.corners(other, |a, b| a / b),
            UnsignedDiv if b.low > 0 => a.corners(b, |a, b| a / b),
            SignedRem => {
                let most = (other.low.abs().max(other.high.abs()) - 1).max(0);
                Interval::new(self.low.clamp(-most, 0), self.high.clamp(0, most))
            }
            UnsignedRem => Interval::new(0, a.high.min(b.high - 1).max(0)),
            And => Interval::new(0, a.high.min(b.high)),
            Or | Xor => Interval::new(0, (a.high.max(b.high) as u128 + 1).next_power_of_two() as i128 - 1),
            ShiftLeft if is_count => self.corners(other, |a, count| a * (1 << count)),
            SignedShiftRight if is_count => self.corners(other, |a, count| a >> count),
            UnsignedShiftRight if is_count => a.corners(other, |a, count| a >> count),
            _ => self.exact(op, other).unwrap_or(Interval::of(ty, true)),
        };
        result.read_as(ty, true)
    }

    /// What is left, given that the comparison gave `outcome`. `None` if it cannot.
    pub fn given(
        self,
        comparison: Comparison,
        other: Interval,
        is_left: bool,
        outcome: bool,
        ty: Ty,
    ) -> Option<Self> {
        use Comparison::*;
        let (signed, strict) = match comparison {
            Equal | NotEqual if outcome == (comparison == Equal) => return self.meet(other),
            Equal | NotEqual if other.low == other.high => {
                let (low, high) = (i128::from(self.low == other.low), i128::from(self.high == other.low));
                return self.meet(Interval::new(self.low + low, self.high - high));
            }
            SignedLess => (true, outcome),
            SignedLessEqual => (true, !outcome),
            UnsignedLess => (false, outcome),
            UnsignedLessEqual => (false, !outcome),
            _ => return Some(self),
        };
        let (other, strict) = (other.read_as(ty, signed), i128::from(strict));
        let allowed = match is_left == outcome {
            true => Interval::new(i128::MIN, other.high - strict),
            false => Interval::new(other.low + strict, i128::MAX),
        };
        self.meet(self.read_as(ty, signed).meet(allowed)?.read_as(ty, true))
    }
}

#[cfg(test)]
mod tests {
    use crate::Overflow::Wraps;

    use super::*;

    fn random_pair(random: &mut fastrand::Rng) -> (Interval, i8) {
        let reach = [3, 9, 127][random.usize(..3)];
        let mut three = [(); 3].map(|()| random.i8(-reach - 1..=reach));
        three.sort();
        (Interval::new(three[0].into(), three[2].into()), three[1])
    }

    #[test]
    fn every_result_lies_in_its_range() {
        use BinaryOp::*;
        let random = &mut fastrand::Rng::with_seed(1);
        for _ in 0..50_000 {
            let ((left, a), (right, b)) = (random_pair(random), random_pair(random));
            let (x, y) = (a as u8, b as u8);
            let results = [
                (Add(Wraps), Some(a.wrapping_add(b))),
                (Sub(Wraps), Some(a.wrapping_sub(b))),
                (Mul(Wraps), Some(a.wrapping_mul(b))),
                (SignedDiv, (b != 0).then(|| a.wrapping_div(b))),
                (SignedRem, (b != 0).then(|| a.wrapping_rem(b))),
                (UnsignedDiv, x.checked_div(y).map(u8::cast_signed)),
                (UnsignedRem, x.checked_rem(y).map(u8::cast_signed)),
                (And, Some(a & b)),
                (Or, Some(a | b)),
                (Xor, Some(a ^ b)),
                (ShiftLeft, Some(a << (y % 8))),
                (SignedShiftRight, Some(a >> (y % 8))),
                (UnsignedShiftRight, Some((x >> (y % 8)) as i8)),
            ];
            for (op, result) in results {
                let range = left.binary(op, right, Ty::I8);
                assert!(
                    result.is_none_or(|result| range.contains(result.into())),
                    "{a} {op:?} {b}: {range:?}"
                );
            }
        }
    }

    #[test]
    fn a_comparison_rules_out_no_value_that_passes_it() {
        use Comparison::*;
        let random = &mut fastrand::Rng::with_seed(2);
        for _ in 0..50_000 {
            let ((left, a), (right, b)) = (random_pair(random), random_pair(random));
            let outcomes = [
                (Equal, a == b),
                (NotEqual, a != b),
                (SignedLess, a < b),
                (SignedLessEqual, a <= b),
                (UnsignedLess, (a as u8) < b as u8),
                (UnsignedLessEqual, a as u8 <= b as u8),
            ];
            for (comparison, outcome) in outcomes {
                for (range, other, is_left, value) in [(left, right, true, a), (right, left, false, b)] {
                    let left_over = range.given(comparison, other, is_left, outcome, Ty::I8);
                    assert!(left_over.is_some_and(|r| r.contains(value.into())), "{a} {comparison:?} {b}");
                }
            }
        }
    }
}
