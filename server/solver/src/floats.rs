//! The sets of floats, as bit patterns, that pass a comparison or that convert to given values.

use crate::set::max_of;
use crate::{Binary, Compare, Convert, ValueSet};

/// Runs of bit patterns of one kind and sign: zero, the finite numbers, infinity, and the two kinds of NaN.
fn runs(width: u32) -> Vec<(u64, u64)> {
    let (sign, fraction) = (1 << (width - 1), if width == 32 { 23 } else { 52 });
    let infinity = (sign - 1) >> fraction << fraction;
    let quiet = infinity | 1 << (fraction - 1);
    let positive =
        [(0, 0), (1, infinity - 1), (infinity, infinity), (infinity + 1, quiet - 1), (quiet, sign - 1)];
    positive.into_iter().flat_map(|(low, high)| [(low, high), (sign | low, sign | high)]).collect()
}

/// The operands whose result, which has a sign in its highest bit, is in the set. The results keep order along each run.
fn preimage(runs: &[(u64, u64)], set: &ValueSet, width: u32, result: impl Fn(u64) -> u64) -> ValueSet {
    let sign = 1 << (width - 1);
    let rank = |bits: u64| if bits & sign == 0 { i128::from(bits) } else { -1 - i128::from(bits ^ sign) };
    let halves = [ValueSet::between(0, sign - 1), ValueSet::between(sign, max_of(width))]
        .map(|half| half.intersect(set));
    let mut all = ValueSet::default();
    for &(first, last) in halves.iter().flat_map(ValueSet::intervals) {
        let (low, high) = (rank(first).min(rank(last)), rank(first).max(rank(last)));
        for &run in runs {
            let above = passing(run, |at| rank(result(at)) >= low);
            all = all.union(&above.intersect(&passing(run, |at| rank(result(at)) <= high)));
        }
    }
    all
}

/// The part of the run that passes a test whose answer changes at most once along it.
fn passing((low, high): (u64, u64), test: impl Fn(u64) -> bool) -> ValueSet {
    let first = test(low);
    if first == test(high) {
        return ValueSet::of(first.then_some((low, high)));
    }
    let (mut same, mut other) = (low, high);
    while other - same > 1 {
        let middle = same.midpoint(other);
        *(if test(middle) == first { &mut same } else { &mut other }) = middle;
    }
    if first { ValueSet::between(low, same) } else { ValueSet::between(other, high) }
}

impl Compare {
    /// The floats that make this comparison of floats hold against `value`, as its left or right operand.
    pub(crate) fn floats(self, value: u64, width: u32, is_left: bool) -> ValueSet {
        if self == Compare::FloatEqual {
            let [below, above] = [true, false].map(|side| Compare::FloatLessEqual.floats(value, width, side));
            return below.intersect(&above);
        }
        let holds = |other: u64| {
            let (a, b) = if is_left { (other, value) } else { (value, other) };
            self.apply(a.into(), b.into(), width)
        };
        runs(width).into_iter().fold(ValueSet::default(), |all, run| all.union(&passing(run, holds)))
    }
}

impl Convert {
    /// The operands whose result is in the set, if they have at most 64 bits.
    pub(crate) fn preimage(self, set: &ValueSet, from: u32, to: u32) -> Option<ValueSet> {
        let runs = match self {
            _ if from > 64 => return None,
            Convert::FloatToFloat | Convert::Round(_) | Convert::SquareRoot => runs(from),
            Convert::SignedToFloat => vec![(0, max_of(from) >> 1), (1 << (from - 1), max_of(from))],
            Convert::UnsignedToFloat => vec![(0, max_of(from))],
            // The result jumps where the operand reaches one, and where it no longer fits.
            Convert::FloatToSigned => {
                let fits = |at: u64| self.apply(at.into(), from, to) != 1 << (to - 1);
                let is_zero = |at: u64| self.apply(at.into(), from, to) == 0;
                let parts = |run| {
                    let (fitting, zeros) = (passing(run, fits), passing(run, is_zero));
                    let others = passing(run, |at| !fits(at));
                    [fitting.intersect(&zeros.complement(from)), zeros, others]
                };
                runs(from).into_iter().flat_map(parts).flat_map(|part| part.intervals().to_vec()).collect()
            }
        };
        Some(preimage(&runs, set, to, |operand| self.apply(operand.into(), from, to) as u64))
    }
}

impl Binary {
    /// The floats that give a result in the set, with `constant` as the other operand.
    pub(crate) fn float_preimage(
        self,
        set: &ValueSet,
        constant: u128,
        is_left: bool,
        width: u32,
    ) -> ValueSet {
        let operands = |other: u64| if is_left { (other.into(), constant) } else { (constant, other.into()) };
        preimage(&runs(width), set, width, |other| {
            self.apply(operands(other).0, operands(other).1, width) as u64
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Rounding::{Down, HalfAway, HalfEven, Up};

    const FUNCTIONS: [Convert; 5] = [
        Convert::SquareRoot,
        Convert::Round(Down),
        Convert::Round(Up),
        Convert::Round(HalfAway),
        Convert::Round(HalfEven),
    ];

    #[test]
    fn sets_of_floats_hold_exactly_the_right_values() {
        let mut rng = fastrand::Rng::with_seed(1);
        let special = [0.0, -0.0, 1.0, -1.0, 0.5, 3.0, f32::MAX, f32::INFINITY, f32::NEG_INFINITY, f32::NAN];
        let mut float =
            || u64::from(if rng.bool() { rng.u32(..) } else { rng.choice(special).unwrap().to_bits() });
        for turn in 0..3000 {
            let (bound, constant, is_left) = (float(), float(), turn % 2 == 0);
            let compare = [Compare::FloatEqual, Compare::FloatLess, Compare::FloatLessEqual][turn % 3];
            let op = [Binary::FloatAdd, Binary::FloatSub, Binary::FloatMul, Binary::FloatDiv][turn / 6 % 4];
            let results = compare.floats(bound, 32, true);
            let operands = op.float_preimage(&results, constant.into(), is_left, 32);
            let integers = Convert::SignedToFloat.preimage(&results, 32, 32).unwrap();
            let wholes = Convert::FloatToSigned.preimage(&results, 32, 32).unwrap();
            let function = FUNCTIONS[turn / 24 % FUNCTIONS.len()];
            let arguments = function.preimage(&results, 32, 32).unwrap();
            let holds = |result: u128| compare.apply(result, bound.into(), 32);
            let edges = arguments.intervals().iter().flat_map(|&(low, high)| [low.max(1) - 1, low, high]);
            for x in edges.chain((0..20).map(|_| float())) {
                assert_eq!(arguments.contains(x), holds(function.apply(x.into(), 32, 32)), "turn {turn}");
            }
            let edges = operands.intervals().iter().flat_map(|&(low, high)| [low.max(1) - 1, low, high]);
            for x in edges.chain((0..20).map(|_| float())) {
                let (a, b) = if is_left { (x, constant) } else { (constant, x) };
                assert_eq!(operands.contains(x), holds(op.apply(a.into(), b.into(), 32)), "turn {turn}");
                assert_eq!(wholes.contains(x), holds(Convert::FloatToSigned.apply(x.into(), 32, 32)));
                assert_eq!(integers.contains(x), holds(Convert::SignedToFloat.apply(x.into(), 32, 32)));
            }
        }
    }
}
