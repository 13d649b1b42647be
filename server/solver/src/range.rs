//! Ranges that may go round the end, so that one serves signed and unsigned values alike.

use crate::set::max_of;
use crate::{Binary, Compare, ValueSet};

/// The values from `start` to `start + span`, wrapping. It says nothing of a term wider than 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub(crate) start: u64,
    pub(crate) span: u64,
}

pub(crate) type Interval = (i128, i128);

impl Range {
    pub(crate) fn full(width: u32) -> Range {
        Range { start: 0, span: max_of(width) }
    }

    pub(crate) fn of((low, high): Interval, width: u32) -> Range {
        match high.checked_sub(low) {
            Some(span) if span < max_of(width).into() => {
                Range { start: low as u64 & max_of(width), span: span as u64 }
            }
            _ => Range::full(width),
        }
    }

    /// The shortest range that holds the set.
    pub(crate) fn around(set: &ValueSet, width: u32) -> Range {
        let parts = set.intervals();
        let ends = parts.iter().cycle().skip(parts.len().saturating_sub(1));
        let ranges = parts
            .iter()
            .zip(ends)
            .map(|(&(start, _), &(_, end))| Range { start, span: end.wrapping_sub(start) & max_of(width) });
        ranges.min_by_key(|range| range.span).unwrap_or(Range::full(width))
    }

    pub(crate) fn set(self, width: u32) -> ValueSet {
        ValueSet::wrapping([self.integers()], width)
    }

    pub(crate) fn single(self) -> Option<u64> {
        (self.span == 0).then_some(self.start)
    }

    pub(crate) fn span(self) -> u64 {
        self.span
    }

    pub(crate) fn integers(self) -> Interval {
        (self.start.into(), i128::from(self.start) + i128::from(self.span))
    }

    pub fn unsigned(self, width: u32) -> (u64, u64) {
        match self.start.checked_add(self.span) {
            Some(end) if end <= max_of(width) => (self.start, end),
            _ => (0, max_of(width)),
        }
    }

    pub fn signed(self, width: u32) -> (i64, i64) {
        let half = 1i128 << (width.min(64) - 1);
        let start = crate::signed(self.start.into(), width.min(64));
        let end = start + i128::from(self.span);
        if end < half { (start as i64, end as i64) } else { (-half as i64, (half - 1) as i64) }
    }

    pub(crate) fn interval(self, is_signed: bool, width: u32) -> Interval {
        if is_signed {
            let (low, high) = self.signed(width);
            (low.into(), high.into())
        } else {
            let (low, high) = self.unsigned(width);
            (low.into(), high.into())
        }
    }

    pub(crate) fn join(self, other: Range, width: u32) -> Range {
        let hull = |is_signed| {
            let (a, b) = (self.interval(is_signed, width), other.interval(is_signed, width));
            Range::of((a.0.min(b.0), a.1.max(b.1)), width)
        };
        hull(false).shorter(hull(true))
    }

    pub(crate) fn shorter(self, other: Range) -> Range {
        if other.span < self.span { other } else { self }
    }
}

pub(crate) fn product(a: Interval, b: Interval) -> Interval {
    let corners = [(a.0, b.0), (a.0, b.1), (a.1, b.0), (a.1, b.1)].map(|(x, y)| x.saturating_mul(y));
    corners.iter().fold((i128::MAX, i128::MIN), |(low, high), &x| (low.min(x), high.max(x)))
}

pub(crate) fn binary(op: Binary, a: Range, b: Range, width: u32) -> Range {
    let (ua, ub) = (a.interval(false, width), b.interval(false, width));
    let (sa, sb) = (a.interval(true, width), b.interval(true, width));
    let (ia, ib) = (a.integers(), b.integers());
    let all_ones = |value: i128| (value as u128 + 1).next_power_of_two() as i128 - 1;
    let multiply = |a, b| match product(a, b) {
        (i128::MIN, _) | (_, i128::MAX) => Range::full(width),
        exact => Range::of(exact, width),
    };
    let shift = b.single().filter(|&count| count < width.into());
    let interval = match (op, shift) {
        (Binary::Add, _) => (ia.0 + ib.0, ia.1 + ib.1),
        (Binary::Sub, _) => (ia.0 - ib.1, ia.1 - ib.0),
        (Binary::Mul, _) => return multiply(ua, ub).shorter(multiply(sa, sb)),
        (Binary::UnsignedDiv, _) if ub.0 > 0 => (ua.0 / ub.1, ua.1 / ub.0),
        (Binary::SignedDiv, _) if sb.0 > 0 => {
            ((sa.0 / sb.0).min(sa.0 / sb.1), (sa.1 / sb.0).max(sa.1 / sb.1))
        }
        (Binary::UnsignedRem, _) => (0, if ub.0 > 0 { ua.1.min(ub.1 - 1) } else { ua.1 }),
        (Binary::SignedRem, _) if sb.0 > 0 => (sa.0.clamp(1 - sb.1, 0), sa.1.clamp(0, sb.1 - 1)),
        (Binary::And, _) => (0, ua.1.min(ub.1)),
        (Binary::Or, _) => (ua.0.max(ub.0), all_ones(ua.1.max(ub.1))),
        (Binary::Xor, _) => (0, all_ones(ua.1.max(ub.1))),
        (Binary::UnsignedShiftRight, Some(count)) => (ua.0 >> count, ua.1 >> count),
        (Binary::UnsignedShiftRight, None) => (0, ua.1),
        (Binary::SignedShiftRight, Some(count)) => (sa.0 >> count, sa.1 >> count),
        _ => return Range::full(width),
    };
    Range::of(interval, width)
}

/// The outcome of the comparison, if the ranges settle it.
pub(crate) fn compare(op: Compare, a: Range, b: Range, width: u32) -> Option<bool> {
    let less = |is_signed, a: Range, b: Range| {
        let (a, b) = (a.interval(is_signed, width), b.interval(is_signed, width));
        if a.1 < b.0 { Some(true) } else { (a.0 >= b.1).then_some(false) }
    };
    match op {
        _ if width > 64 => None,
        Compare::UnsignedLess => less(false, a, b),
        Compare::SignedLess => less(true, a, b),
        Compare::Equal if a.span == 0 && b.span == 0 => Some(a == b),
        Compare::Equal => a.set(width).intersect(&b.set(width)).is_empty().then_some(false),
        _ => None,
    }
}
