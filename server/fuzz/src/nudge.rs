//! Arithmetic on the numbers of an input, which brings a run to a bound and then over it.

use fastrand::Rng;
use instrument::{Input, Source};

use crate::change::Change;

/// A length is looked for in so many bytes, and may differ by so much from what is left of it.
const HEAD: usize = 512;
const MOST_TAKEN: u16 = 1024;
const MOST_STEPPED: usize = 22;

/// A small step in one byte, and mostly the same in another, since a size and what must fit it tend to go together.
pub fn nudge(rng: &mut Rng, bytes: &mut [u8]) {
    let step = 1 + (rng.i8(0..16) >> rng.u32(..5));
    for _ in 0..if rng.u8(..4) == 0 { 1 } else { 2 } {
        let places = [(); 3].map(|()| rng.usize(..bytes.len().max(1)));
        let at = places.into_iter().find(|&at| stands_out(bytes, at)).unwrap_or(places[0]);
        if let Some(byte) = bytes.get_mut(at) {
            *byte = byte.wrapping_add_signed(if rng.bool() { step } else { -step });
        }
    }
}

/// Every step of one, up or down, in one or two of the bytes that stand out from filler.
pub fn steps(input: &Input, source: &Source, rng: &mut Rng) -> Vec<Change> {
    let bytes = input.get(source).map_or(&[][..], Vec::as_slice);
    let mut places = rng.choose_multiple((0..bytes.len()).filter(|&at| stands_out(bytes, at)), MOST_STEPPED);
    places.sort_unstable();
    let mut changes = Vec::new();
    for (position, &first) in places.iter().enumerate() {
        for &last in &places[position..] {
            for [a, b] in
                [[1, 1], [-1, -1], [1, -1], [-1, 1]].into_iter().take(if first == last { 2 } else { 4 })
            {
                let mut new = bytes[first..=last].to_vec();
                new[0] = bytes[first].wrapping_add_signed(a);
                new[last - first] = bytes[last].wrapping_add_signed(b);
                changes.push(Change { source: source.clone(), part: first..last + 1, bytes: new });
            }
        }
    }
    changes
}

fn stands_out(bytes: &[u8], at: usize) -> bool {
    bytes.get(at) != bytes.get(at + 2)
}

/// What was compared may be what is left of a length. These move a somewhat greater number by as much, give or take one.
pub fn shifts(input: &Input, source: &Source, [seen, wanted]: [u64; 2], rng: &mut Rng) -> Vec<Change> {
    let (Some(bytes), Ok(seen), Ok(wanted)) = (input.get(source), u16::try_from(seen), u16::try_from(wanted))
    else {
        return Vec::new();
    };
    let fields = bytes.windows(2).take(HEAD).enumerate().flat_map(|(at, pair)| {
        let little = u16::from_le_bytes([pair[0], pair[1]]);
        [(little, at, false), (little.swap_bytes(), at, true)]
    });
    let near: Vec<_> =
        fields.filter(|field| (1..=MOST_TAKEN).contains(&field.0.wrapping_sub(seen))).collect();
    let shift = |&(value, at, is_big_endian): &(u16, usize, bool)| {
        [-1, 0, 1].map(|step| {
            let new = value.wrapping_sub(seen).wrapping_add(wanted).wrapping_add_signed(step);
            let bytes = if is_big_endian { new.to_be_bytes() } else { new.to_le_bytes() }.to_vec();
            Change { source: source.clone(), part: at..at + 2, bytes }
        })
    };
    near.iter().min_by_key(|field| field.0).into_iter().chain(rng.choice(&near)).flat_map(shift).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_length_follows_what_is_left_of_it() {
        let input = Input::from([(Source::Stdin, vec![0x90, 0x20, 0x08])]);
        let made = shifts(&input, &Source::Stdin, [0x2000, 4], &mut Rng::with_seed(1));
        assert!(made.iter().any(|change| change.apply(&input)[&Source::Stdin] == [0x90, 0, 12]));
    }

    #[test]
    fn each_pair_of_numbers_takes_each_step() {
        let input = Input::from([(Source::Stdin, vec![5, 0, 9])]);
        let made = steps(&input, &Source::Stdin, &mut Rng::with_seed(1));
        let made: Vec<_> = made.iter().map(|change| change.apply(&input)[&Source::Stdin].clone()).collect();
        assert_eq!(made.len(), 18);
        assert!([[4, 0, 8], [4, 0, 10], [5, 255, 9]].iter().all(|wanted| made.contains(&wanted.to_vec())));
    }

    #[test]
    fn one_byte_moves_or_two_do() {
        let mut rng = Rng::with_seed(1);
        let nudged = |_| {
            let mut bytes = [5, 0, 9];
            nudge(&mut rng, &mut bytes);
            bytes
        };
        let made: Vec<_> = (0..5000).map(nudged).collect();
        assert!([[4, 0, 8], [5, 255, 9], [8, 0, 12]].iter().all(|wanted| made.contains(wanted)));
    }
}
