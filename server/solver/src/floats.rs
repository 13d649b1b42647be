//! The sets of floats, as bit patterns, that pass a comparison or that convert to given values.

use crate::set::max_of;
use crate::{Compare, Convert, ValueSet};

/// Runs of bit patterns along which a float only moves away from zero: the numbers of each sign, then the NaNs.
fn runs(width: u32) -> [(u64, u64); 6] {
    let (sign, fraction) = (1 << (width - 1), if width == 32 { 23 } else { 52 });
    let infinity = (sign - 1) >> fraction << fraction;
    let quiet = infinity | 1 << (fraction - 1);
    let [numbers, loud, quiet] = [(0, infinity), (infinity + 1, quiet - 1), (quiet, sign - 1)];
    let negative = |(low, high)| (sign | low, sign | high);
    [numbers, negative(numbers), loud, negative(loud), quiet, negative(quiet)]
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
        passing(runs(width)[0], holds).union(&passing(runs(width)[1], holds))
    }
}

impl Convert {
    /// The operands whose result is in the set, for the conversions that keep order.
    pub(crate) fn preimage(self, set: &ValueSet, from: u32, to: u32) -> Option<ValueSet> {
        let runs = match self {
            _ if from > 64 => return None,
            Convert::FloatToFloat => runs(from).to_vec(),
            Convert::SignedToFloat => vec![(0, max_of(from) >> 1), (1 << (from - 1), max_of(from))],
            Convert::UnsignedToFloat => vec![(0, max_of(from))],
            Convert::FloatToSigned => return None,
        };
        let result = |operand: u64| self.apply(operand.into(), from, to) as u64;
        let parts = runs.iter().flat_map(|&run| set.intervals().iter().map(move |&interval| (run, interval)));
        Some(parts.fold(ValueSet::default(), |all, (run, (low, high))| {
            all.union(&passing(run, |at| result(at) >= low).intersect(&passing(run, |at| result(at) <= high)))
        }))
    }
}
