//! Sets of unsigned values of at most 64 bits, as sorted intervals.

use smallvec::SmallVec;

/// The intervals are inclusive, and neither overlap nor touch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ValueSet(SmallVec<[(u64, u64); 2]>);

pub(crate) fn max_of(width: u32) -> u64 {
    u64::MAX >> (64 - width.min(64))
}

impl ValueSet {
    pub fn between(low: u64, high: u64) -> ValueSet {
        ValueSet::of([(low, high)])
    }

    pub fn single(value: u64) -> ValueSet {
        ValueSet::between(value, value)
    }

    pub fn all(width: u32) -> ValueSet {
        ValueSet::between(0, max_of(width))
    }

    pub fn bytes(holds: impl Fn(u8) -> bool) -> ValueSet {
        ValueSet::of((0..=255).filter(|&byte| holds(byte)).map(|byte| (byte.into(), byte.into())))
    }

    /// From intervals in any order. Those that end before they start are empty.
    pub fn of(intervals: impl IntoIterator<Item = (u64, u64)>) -> ValueSet {
        let mut parts: SmallVec<[_; 2]> = intervals.into_iter().filter(|(low, high)| low <= high).collect();
        parts.sort_unstable();
        parts.dedup_by(|next, last| {
            let joins = next.0 <= last.1.saturating_add(1);
            if joins {
                last.1 = last.1.max(next.1);
            }
            joins
        });
        parts.shrink_to_fit();
        ValueSet(parts)
    }

    /// The integers of these intervals, modulo two to the `width`.
    pub(crate) fn wrapping(intervals: impl IntoIterator<Item = (i128, i128)>, width: u32) -> ValueSet {
        let max = max_of(width);
        ValueSet::of(intervals.into_iter().filter(|(low, high)| low <= high).flat_map(|(low, high)| {
            let (first, last) = (low as u64 & max, high as u64 & max);
            if high - low >= i128::from(max) {
                [(0, max), (1, 0)]
            } else if first <= last {
                [(first, last), (1, 0)]
            } else {
                [(0, last), (first, max)]
            }
        }))
    }

    pub fn intervals(&self) -> &[(u64, u64)] {
        &self.0
    }

    pub(crate) fn unsigned(&self) -> impl Iterator<Item = (i128, i128)> {
        self.0.iter().map(|&(low, high)| (low.into(), high.into()))
    }

    pub(crate) fn signed(&self, width: u32) -> impl Iterator<Item = (i128, i128)> {
        let half = 1i128 << (width - 1);
        let halves = move |(low, high): (i128, i128)| {
            [(low, high.min(half - 1)), (low.max(half) - 2 * half, high - 2 * half)]
        };
        self.unsigned().flat_map(halves).filter(|(low, high)| low <= high)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, value: u64) -> bool {
        self.0.iter().any(|&(low, high)| low <= value && value <= high)
    }

    pub fn count(&self) -> u128 {
        self.0.iter().map(|&(low, high)| u128::from(high - low) + 1).sum()
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = u64> {
        self.0.iter().flat_map(|&(low, high)| low..=high)
    }

    pub fn intersect(&self, other: &ValueSet) -> ValueSet {
        let (mut a, mut b, mut common) = (&self.0[..], &other.0[..], SmallVec::new());
        while let ([x, rest_a @ ..], [y, rest_b @ ..]) = (a, b) {
            let (low, high) = (x.0.max(y.0), x.1.min(y.1));
            if low <= high {
                common.push((low, high));
            }
            if x.1 < y.1 { a = rest_a } else { b = rest_b }
        }
        ValueSet(common)
    }

    /// `Some(true)` if all its values are in `other`, and `Some(false)` if none is, or if it has none.
    pub(crate) fn lies_in(&self, other: &ValueSet) -> Option<bool> {
        let (mut any_inside, mut any_outside, mut rest) = (false, false, &other.0[..]);
        for &(low, high) in &self.0 {
            while rest.first().is_some_and(|part| part.1 < low) {
                rest = &rest[1..];
            }
            let part = rest.first().filter(|part| part.0 <= high);
            any_inside |= part.is_some();
            any_outside |= part.is_none_or(|part| low < part.0 || part.1 < high);
        }
        (!any_inside || !any_outside).then_some(any_inside)
    }

    pub fn union(&self, other: &ValueSet) -> ValueSet {
        ValueSet::of(self.0.iter().chain(&other.0).copied())
    }

    pub fn complement(&self, width: u32) -> ValueSet {
        let (mut gaps, mut next) = (SmallVec::new(), Some(0));
        for &(low, high) in &self.0 {
            gaps.extend(next.filter(|&start| start < low).map(|start| (start, low - 1)));
            next = high.checked_add(1);
        }
        gaps.extend(next.filter(|&start| start <= max_of(width)).map(|start| (start, max_of(width))));
        ValueSet(gaps)
    }

    /// The member closest to `value`, going round at the ends. A tie goes to the greater.
    pub(crate) fn nearest(&self, value: u64, width: u32) -> Option<u64> {
        if self.contains(value) {
            return Some(value);
        }
        let max = max_of(width);
        let above = self.0.iter().map(|&(low, _)| (low.wrapping_sub(value) & max, low));
        let below = self.0.iter().map(|&(_, high)| (value.wrapping_sub(high) & max, high));
        above.chain(below).min_by_key(|&(distance, _)| distance).map(|(_, member)| member)
    }
}
