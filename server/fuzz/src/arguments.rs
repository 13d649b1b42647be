//! Random changes to a command line as a list of words. Changes to the bytes of one word never add or move any.

use fastrand::Rng;
use instrument::{Input, Source};

use crate::dictionary::Dictionary;

/// The interpreter follows no more.
const MOST: usize = 64;

fn words(input: &Input) -> Vec<Vec<u8>> {
    (1..).map_while(|position| input.get(&Source::Argument(position)).cloned()).collect()
}

/// `other` lends its words.
pub fn rearranged(rng: &mut Rng, dictionary: &Dictionary, input: &Input, other: &Input) -> Input {
    let mut own = words(input);
    let at = rng.usize(..=own.len());
    // An option, or one with its value.
    let part = at..own.len().min(at + rng.usize(1..=2));
    let new = match rng.u8(..8) {
        0 | 1 => {
            let count = part.len() * (1 + (rng.usize(..MOST) >> rng.u32(..6)));
            own[part].iter().cycle().take(count).cloned().collect()
        }
        2 | 3 => {
            let lent = words(other);
            lent[rng.usize(..lent.len().max(1))..].iter().take(rng.usize(1..=4)).cloned().collect()
        }
        4 => vec![dictionary.word(rng).to_vec()],
        5 => vec![vec![b'-', dictionary.byte(rng)]],
        // They go, or come back in another place.
        choice => own.drain(part).filter(|_| choice == 6).collect(),
    };
    let to = if rng.bool() { at } else { rng.usize(..=own.len()) };
    own.splice(to..to, new.into_iter().filter(|word: &Vec<u8>| !word.contains(&0)));

    let mut input = input.clone();
    input.retain(|source, _| !matches!(source, Source::Argument(1..)));
    input.extend((1..).map(Source::Argument).zip(own).take(MOST));
    input
}

#[cfg(test)]
mod tests {
    use super::*;

    fn input(line: &str) -> Input {
        let words = (1..).map(Source::Argument).zip(line.split(' ').map(|word| word.as_bytes().to_vec()));
        words.chain([(Source::Stdin, b"kept".to_vec())]).collect()
    }

    #[test]
    fn words_are_repeated_lent_added_moved_and_dropped() {
        let mut dictionary = Dictionary::default();
        (dictionary.bytes, dictionary.strings, dictionary.numbers) =
            (vec![b'q'], vec![b"--all".to_vec()], vec![vec![1, 0]]);
        let (mut rng, own, other) = (Rng::with_seed(1), input("-I a b"), input("-o c"));
        let changes: Vec<_> = (0..5000).map(|_| rearranged(&mut rng, &dictionary, &own, &other)).collect();
        for line in ["-I a -I a -I a b", "-I a -o c b", "--all -I a b", "-I a b -q", "b -I a", "b"] {
            assert!(changes.contains(&input(line)), "{line}");
        }
        assert_eq!(changes.iter().map(|own| words(own).len()).max(), Some(MOST));
        assert!(changes.iter().flat_map(words).all(|word| !word.contains(&0)));
    }
}
