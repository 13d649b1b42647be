//! Random changes to the bytes of one source.

use std::ops::Range;

use fastrand::Rng;

use crate::change::{LONGEST_SOURCE, replace, token};
use crate::chunks;
use crate::dictionary::Dictionary;

const EDGE_NUMBERS: [u64; 16] = [
    0,
    1,
    2,
    8,
    16,
    0x7f,
    0x80,
    0xff,
    0x100,
    0x400,
    0x7fff,
    0x8000,
    0xffff,
    0x7fff_ffff,
    0x8000_0000,
    u64::MAX,
];

/// A few edits in a row. `other` lends its parts.
pub fn havoc(rng: &mut Rng, dictionary: &Dictionary, bytes: &mut Vec<u8>, other: &[u8]) {
    for _ in 0..[1, 1, 1, 2, 2, 3, 4, 8][rng.usize(..8)] {
        edit(rng, dictionary, bytes, other);
    }
    if rng.u8(..) == 0 {
        widen(bytes, rng.bool());
    }
}

/// Puts all of `other` before the bytes or after them. A shortest input has lost the separator that would follow it.
pub fn join(rng: &mut Rng, dictionary: &Dictionary, bytes: &mut Vec<u8>, other: &[u8]) {
    let separator = [b'\n', dictionary.byte(rng)];
    let separator = &separator[rng.usize(..=1)..rng.usize(1..=2)];
    *bytes = if rng.bool() { [other, separator, bytes] } else { [bytes, separator, other] }.concat();
}

/// A shortest input tends to end where the program gave up, so its end is changed most.
fn position(rng: &mut Rng, length: usize) -> usize {
    match rng.u8(..8) {
        0 => length,
        1 => length.saturating_sub(rng.usize(1..4)),
        _ => rng.usize(..=length),
    }
}

fn part(rng: &mut Rng, length: usize) -> Range<usize> {
    let start = rng.usize(..length.max(1));
    let most = (length - start).min(1 << rng.u32(..7));
    start..start + rng.usize(most.min(1)..=most)
}

/// Inserts the bytes, or puts them in place of as many or of some part.
fn put(rng: &mut Rng, bytes: &mut Vec<u8>, new: &[u8]) {
    let at = position(rng, bytes.len());
    let old = match rng.u8(..8) {
        0 => part(rng, bytes.len()),
        1 => token(bytes, at),
        2..5 => at..at,
        _ => at..bytes.len().min(at + new.len()),
    };
    replace(bytes, old, new);
}

/// Puts the word at this position, over it, or in place of the word that is there.
pub fn plant(rng: &mut Rng, bytes: &mut Vec<u8>, at: usize, word: &[u8]) {
    let at = at.min(bytes.len());
    let start = at.saturating_sub(rng.usize(..word.len()) * usize::from(rng.bool()));
    let old = match rng.u8(..8) {
        0..3 => token(bytes, at),
        3 => at..at,
        _ => start..bytes.len().min(start + word.len()),
    };
    replace(bytes, old, word);
}

/// Mostly a few times, and now and then often enough to fill a buffer.
fn repeat(rng: &mut Rng, bytes: &mut Vec<u8>) {
    let mut own = part(rng, bytes.len());
    own.end = own.end.min(own.start + [1, 1, 2, 3, 4, 8, 64, 64][rng.usize(..8)]);
    // One more item of a list, with its separator.
    if own.start < bytes.len() && rng.u8(..4) == 0 {
        own.end = token(bytes, own.start + 1).end;
    }
    // What stands twice already is likely to be one round of a loop.
    let twice = |&size: &usize| {
        bytes.get(own.start + size..own.start + 2 * size) == Some(&bytes[own.start..own.start + size])
    };
    if let Some(size) = (2..=(bytes.len() - own.start).min(32) / 2).find(twice).filter(|_| rng.bool()) {
        own.end = own.start + size;
    }
    let times = match rng.u8(..32) {
        0 => (rng.usize(..=LONGEST_SOURCE / 2) >> rng.u32(..3)) / own.len().max(1),
        1..4 => rng.usize(..300) / own.len().div_ceil(4).max(1),
        4..12 => rng.usize(1..40),
        _ => rng.usize(1..5),
    };
    let repeated = bytes[own.clone()].repeat(times);
    replace(bytes, own.start..own.start, &repeated);
}

fn number(rng: &mut Rng, bytes: &mut Vec<u8>) {
    let size = 1 << rng.u32(..3);
    let value = match rng.u8(..4) {
        0 => bytes.len().saturating_sub(rng.usize(..=bytes.len().min(32))) as u64,
        1 => rng.u64(..32),
        _ => EDGE_NUMBERS[rng.usize(..EDGE_NUMBERS.len())],
    };
    let new = if rng.bool() { &value.to_le_bytes()[..size] } else { &value.to_be_bytes()[8 - size..] };
    let at = rng.usize(..=bytes.len());
    let old = at..bytes.len().min(at + size);
    replace(bytes, old, new);
}

fn edit(rng: &mut Rng, dictionary: &Dictionary, bytes: &mut Vec<u8>, other: &[u8]) {
    let (mut room, length) = ([0; 64], bytes.len());
    // Text has no zero, and a binary length mostly has one.
    let has_lengths = rng.u8(..4) == 0 && (bytes.contains(&0) || rng.u8(..8) == 0);
    let new: &[u8] = match rng.u8(..32) {
        21..32 if has_lengths => return chunks::graft(rng, bytes, other),
        0..8 => &[dictionary.byte(rng)],
        8 => &[(); 3].map(|()| dictionary.byte(rng))[rng.usize(..2)..],
        9 | 10 => dictionary.word(rng),
        11 => {
            let new = if rng.bool() {
                dictionary.word(rng)
            } else {
                &other[token(other, rng.usize(..=other.len()))]
            };
            let old = token(bytes, rng.usize(..=length));
            return replace(bytes, old, new);
        }
        12..15 => &other[part(rng, other.len())],
        15 | 16 => &other[..other.len().min(256)],
        17 | 18 => {
            let own = part(rng, bytes.len());
            room[..own.len()].copy_from_slice(&bytes[own.clone()]);
            &room[..own.len()]
        }
        19 => {
            rng.fill(&mut room[..32]);
            &room[..1 << rng.u32(1..6)]
        }
        20 => char::from_u32(0x80 + (rng.u32(..0x11_0000) >> rng.u32(..12)))
            .unwrap_or('\u{feff}')
            .encode_utf8(&mut room)
            .as_bytes(),
        21 | 22 => return repeat(rng, bytes),
        23 | 24 => return number(rng, bytes),
        25..28 => {
            let at = rng.usize(..bytes.len().max(1));
            let Some(byte) = bytes.get_mut(at) else { return };
            return *byte = if rng.bool() {
                *byte ^ 1 << rng.u32(..8)
            } else {
                byte.wrapping_add_signed(rng.i8(-8..=8))
            };
        }
        28 => {
            let (at, rest) = (position(rng, bytes.len()), &other[rng.usize(..=other.len())..]);
            return replace(bytes, at..length, rest);
        }
        29 => return bytes.truncate(position(rng, length)),
        _ => return replace(bytes, part(rng, length), &[]),
    };
    if has_lengths { chunks::resize(rng, bytes, new) } else { put(rng, bytes, new) }
}

/// The same text in UTF-16, with a byte order mark.
pub fn widen(bytes: &mut Vec<u8>, is_big_endian: bool) {
    let spell = if is_big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
    *bytes =
        [0xfeff].into_iter().chain(String::from_utf8_lossy(bytes).encode_utf16()).flat_map(spell).collect();
}

/// Random bytes at the end. What a comparison makes of them can be found in the input again, which zeros cannot. A program
/// may have read zeros past the end so far, so some of those come first.
pub fn colour_tail(rng: &mut Rng, bytes: &mut Vec<u8>, zeros: usize) {
    bytes.resize(bytes.len() + zeros, 0);
    bytes.extend((0..16 << rng.u32(..4)).map(|_| rng.u8(..)));
}

/// The same there, or in place of a part.
pub fn colour(rng: &mut Rng, bytes: &mut Vec<u8>) {
    if rng.bool() {
        let own = part(rng, bytes.len());
        rng.fill(&mut bytes[own]);
    } else {
        let zeros = rng.usize(..128) >> rng.u32(..6);
        colour_tail(rng, bytes, zeros);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn changes(parent: &[u8], other: &[u8]) -> Vec<Vec<u8>> {
        let mut dictionary = Dictionary::default();
        (dictionary.bytes, dictionary.strings, dictionary.numbers) =
            (vec![b'a'], vec![b"<word>".to_vec()], vec![vec![1, 2]]);
        let mut rng = Rng::with_seed(1);
        let change = |_| {
            let mut bytes = parent.to_vec();
            havoc(&mut rng, &dictionary, &mut bytes, other);
            bytes
        };
        (0..20_000).map(change).collect()
    }

    #[test]
    fn words_and_parts_of_other_inputs_come_in() {
        let changes = changes(b"[]", b"other");
        assert!(
            [&b"[<word>]"[..], b"[other]", b"[]a", b"]"]
                .iter()
                .all(|wanted| changes.contains(&wanted.to_vec()))
        );
    }

    #[test]
    fn one_change_can_fill_a_buffer() {
        let is_long = |bytes: &Vec<u8>| {
            bytes.len() > 1024 && bytes[0] == b'[' && bytes[1..].iter().filter(|&&byte| byte != b'a').eq(b"]")
        };
        assert!(changes(b"[a]", b"").iter().any(is_long));
    }

    #[test]
    fn an_empty_input_grows() {
        assert!(changes(b"", b"").contains(&b"<word>".to_vec()));
    }

    #[test]
    fn text_is_widened_in_either_order() {
        let [mut little, mut big] = ["aé"; 2].map(|text| text.as_bytes().to_vec());
        widen(&mut little, false);
        widen(&mut big, true);
        assert_eq!((little, big), (vec![0xff, 0xfe, b'a', 0, 0xe9, 0], vec![0xfe, 0xff, 0, b'a', 0, 0xe9]));
    }
}
