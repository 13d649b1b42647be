//! Changes for formats whose parts start with their length. Any number that would fit as one is taken for one.

use std::ops::Range;

use fastrand::Rng;

use crate::change::replace;

/// So many places are tried for a length.
const PLACES: usize = 24;
/// A length lies at most so far before a position in its part.
const REACH: usize = 128;
/// A tag and a checksum may lie in a part without counting for its length.
const UNCOUNTED: [usize; 4] = [0, 2, 4, 8];

#[derive(Clone, Copy)]
struct Length {
    at: usize,
    size: usize,
    is_big_endian: bool,
    value: usize,
}

impl Length {
    fn read(bytes: &[u8], at: usize, size: usize, is_big_endian: bool) -> Option<Length> {
        let field = bytes.get(at..at + size)?.iter().map(|&byte| usize::from(byte));
        let join = |value, byte| value << 8 | byte;
        let value = if is_big_endian { field.fold(0, join) } else { field.rev().fold(0, join) };
        (at + size + value <= bytes.len()).then_some(Length { at, size, is_big_endian, value })
    }

    /// The wider a number that fits, the less likely that is by chance.
    fn find(rng: &mut Rng, bytes: &[u8]) -> Option<Length> {
        let sizes = &[4, 2, 1][usize::from(rng.u8(..4) == 0)..];
        sizes.iter().find_map(|&size| {
            (0..PLACES).find_map(|_| Length::read(bytes, rng.usize(..=bytes.len()), size, rng.bool()))
        })
    }

    fn write(self, bytes: &mut [u8], value: usize) {
        let field = &mut bytes[self.at..self.at + self.size];
        field.copy_from_slice(&value.to_le_bytes()[..self.size]);
        if self.is_big_endian {
            field.reverse();
        }
    }

    /// From the length to the end of its part, in a source of this size.
    fn part(self, uncounted: usize, size: usize) -> Range<usize> {
        self.at..size.min(self.at + self.size + self.value + uncounted)
    }
}

/// Puts bytes into a part or takes some out, and mends its length.
pub fn resize(rng: &mut Rng, bytes: &mut Vec<u8>, new: &[u8]) {
    let Some(length) = Length::find(rng, bytes) else { return };
    let start = length.at + length.size + [0, 4][rng.usize(..2)];
    let at = bytes.len().min(start + if rng.bool() { length.value } else { rng.usize(..=length.value) });
    let old = at
        .saturating_sub(rng.usize(..=length.value.min(4)) * usize::from(rng.u8(..4) == 0))
        .max(start.min(at))..at;
    length.write(bytes, (length.value + new.len()).saturating_sub(old.len()));
    replace(bytes, old, new);
}

/// Puts bytes in at this position, and mends the length of a part that it seems to lie in.
pub fn grow_at(rng: &mut Rng, bytes: &mut Vec<u8>, at: usize, new: &[u8]) {
    let (size, is_big_endian) = ([4, 4, 2, 1][rng.usize(..4)], rng.bool());
    let lengths =
        (at.saturating_sub(REACH)..at).filter_map(|start| Length::read(bytes, start, size, is_big_endian));
    let around =
        lengths.filter(|own| own.value > 0 && own.at + size <= at && at <= own.part(4, bytes.len()).end);
    if let Some(length) = rng.choose_multiple(around, 1).pop() {
        length.write(bytes, length.value + new.len());
    }
    replace(bytes, at..at, new);
}

/// Puts a part of `other` before one of this source, in its place, or at the end.
pub fn graft(rng: &mut Rng, bytes: &mut Vec<u8>, other: &[u8]) {
    let (Some(lent), uncounted) = (Length::find(rng, other), UNCOUNTED[rng.usize(..UNCOUNTED.len())]) else {
        return;
    };
    let own = (0..2 * PLACES)
        .find_map(|_| Length::read(bytes, rng.usize(..=bytes.len()), lent.size, lent.is_big_endian));
    let own = own.map_or(0..bytes.len(), |own| own.part(uncounted, bytes.len()));
    let old = match rng.u8(..4) {
        0 => own,
        1 => own.start..own.start,
        2 => own.end..own.end,
        _ => bytes.len()..bytes.len(),
    };
    replace(bytes, old, &other[lent.part(uncounted, other.len())]);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn can_give(parent: &[u8], wanted: &[u8], change: impl Fn(&mut Rng, &mut Vec<u8>)) -> bool {
        let mut rng = Rng::with_seed(1);
        (0..500).any(|_| {
            let mut bytes = parent.to_vec();
            change(&mut rng, &mut bytes);
            bytes == wanted
        })
    }

    #[test]
    fn a_part_grows_with_its_length() {
        assert!(can_give(b"sig\0\0\0\x02DATAxysum!", b"sig\0\0\0\x05DATAxynewsum!", |rng, bytes| resize(
            rng, bytes, b"new"
        )));
    }

    #[test]
    fn a_part_grows_at_a_given_place() {
        let grow = |rng: &mut Rng, bytes: &mut Vec<u8>| grow_at(rng, bytes, 12, b"new");
        assert!(can_give(b"sig\0\0\0\x02DATAxysum!", b"sig\0\0\0\x05DATAxnewysum!", grow));
    }

    #[test]
    fn a_whole_part_comes_before_another() {
        let lend = |rng: &mut Rng, bytes: &mut Vec<u8>| graft(rng, bytes, b"sig\0\0\0\x01DATAxsum!rest");
        assert!(can_give(b"sig\0\0\0\0STOPsum?", b"sig\0\0\0\x01DATAxsum!\0\0\0\0STOPsum?", lend));
    }
}
