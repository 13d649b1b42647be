//! Shorter and longer versions of an input.

use fastrand::Rng;
use instrument::{Input, Source};

use crate::change::Change;

/// How many parts of one size are left out, each in a trial of its own.
const CUTS_PER_SIZE: usize = 8;
const MOST_CUTS: usize = 64;
const STRETCHED_END: usize = 6;
const TRUNCATED_END: usize = 32;
const LONGEST_ITEM: usize = 16;
const ROUNDS: usize = 36;

/// Leaves out ends and parts, of half a source's length down to one byte.
pub fn cuts(input: &Input, rng: &mut Rng) -> Vec<Change> {
    let mut cuts = Vec::new();
    for (source, bytes) in input.iter().filter(|(source, _)| source.is_raw()) {
        let length = bytes.len();
        for size in
            std::iter::successors(Some(length / 2), |size| Some(size / 2)).take_while(|&size| size > 0)
        {
            let starts = rng.choose_multiple((0..length - size).step_by(size), CUTS_PER_SIZE);
            let cut = |start| Change { source: source.clone(), part: start..start + size, bytes: Vec::new() };
            cuts.extend(starts.into_iter().chain([length - size]).map(cut));
        }
    }
    rng.choose_multiple(cuts, MOST_CUTS)
}

/// Clears up to three bytes in a row. A large count or size makes a run slow, and tells no more than a small one.
pub fn clearings(input: &Input, rng: &mut Rng) -> Vec<Change> {
    let sources = input.iter().filter(|(source, _)| source.is_raw());
    let places = sources.flat_map(|(source, bytes)| {
        (0..bytes.len()).filter(|&at| bytes[at] != 0).map(move |at| (source, bytes.len(), at))
    });
    let clear = |(source, length, at): (&Source, usize, usize)| {
        [1, 3].map(|size| {
            let part = at..length.min(at + size);
            Change { source: source.clone(), bytes: vec![0; part.len()], part }
        })
    };
    rng.choose_multiple(places, MOST_CUTS).into_iter().flat_map(clear).collect()
}

/// Repeats each short part near the end of a source, once and many times. That is where the bytes that have led to a new edge tend to be.
pub fn stretches(input: &Input, source: &Source) -> Vec<Change> {
    let bytes = input.get(source).map_or(&[][..], Vec::as_slice);
    let parts = (bytes.len().saturating_sub(STRETCHED_END)..bytes.len())
        .flat_map(|start| (start + 1..=bytes.len().min(start + 4)).map(move |end| start..end));
    parts
        .flat_map(|part| [(part.clone(), 1), (part, ROUNDS)])
        .map(|(part, rounds)| Change {
            source: source.clone(),
            part: part.start..part.start,
            bytes: bytes[part].repeat(rounds),
        })
        .collect()
}

/// Repeats all of a short source, with a space or a line break between. A shortest input has lost the separator that would follow it.
pub fn series(input: &Input, source: &Source) -> Vec<Change> {
    let Some(bytes) = input.get(source).filter(|bytes| bytes.len() <= LONGEST_ITEM) else {
        return Vec::new();
    };
    let repeated = |separator: u8| [bytes, &[separator][..]].concat().repeat(ROUNDS);
    [b' ', b'\n']
        .map(|separator| Change { source: source.clone(), part: 0..0, bytes: repeated(separator) })
        .into()
}

/// Ends a source at each of its last bytes. A parser that has just seen what it expected may not ask whether there is more.
pub fn truncations(input: &Input, source: &Source) -> Vec<Change> {
    let length = input.get(source).map_or(0, Vec::len);
    let cut = |start| Change { source: source.clone(), part: start..length, bytes: Vec::new() };
    (length.saturating_sub(TRUNCATED_END)..length).map(cut).collect()
}

pub fn without_one_source(input: &Input) -> Vec<Input> {
    let without = |source| {
        let mut rest = input.clone();
        rest.remove(source);
        rest
    };
    input.keys().filter(|_| input.len() > 1).map(without).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_item_is_repeated_with_separators_and_cut_short() {
        let input = Input::from([(Source::Stdin, b"2.".to_vec())]);
        let texts = |changes: Vec<Change>| {
            Vec::from_iter(
                changes
                    .iter()
                    .map(|own| String::from_utf8(own.apply(&input)[&Source::Stdin].clone()).unwrap()),
            )
        };
        assert_eq!(
            texts(series(&input, &Source::Stdin)),
            ["2. ", "2.\n"].map(|item| item.repeat(ROUNDS) + "2.")
        );
        assert_eq!(texts(truncations(&input, &Source::Stdin)), ["", "2"]);
    }

    #[test]
    fn halves_and_single_bytes_go() {
        let input =
            Input::from([(Source::Stdin, b"abcd".to_vec()), (Source::Failure, b"read 1 errno 5".to_vec())]);
        let mut left: Vec<_> = cuts(&input, &mut Rng::with_seed(1))
            .iter()
            .map(|cut| cut.apply(&input)[&Source::Stdin].clone())
            .collect();
        left.sort();
        assert_eq!(left, ["ab", "abc", "abd", "acd", "bcd", "cd"].map(str::as_bytes));
    }
}
