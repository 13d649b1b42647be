//! Random changes to an input, with the words and numbers that the program tests for.

use std::collections::BTreeSet;

use fastrand::Rng;
use instrument::{Input, Sites, Source};
use ir::{Definition, Op, Operand, POISON_BYTE, Program, Rvalue};

const LONGEST_WORD: usize = 24;
const MOST_WORDS: usize = 4000;
const EDGE_NUMBERS: [u64; 12] =
    [0, 1, 0x7f, 0x80, 0xff, 0x100, 0x7fff, 0x8000, 0xffff, 0x7fff_ffff, 0x8000_0000, u64::MAX];
const EDGE_NUMERALS: [&str; 10] =
    ["0", "1", "-1", "0.5", "1e9", "255", "65536", "2147483647", "4294967296", "0x7f"];

pub struct Mutator {
    bytes: Vec<u8>,
    words: Vec<Vec<u8>>,
}

/// The constants that the sites of a program compare with.
fn tested(program: &Program, sites: &Sites) -> BTreeSet<u64> {
    let mut constants = BTreeSet::new();
    for (id, body) in program.bodies() {
        let sites = sites.of(id).into_iter().flat_map(|function| &function.sites);
        for (instr, _) in
            body.code.iter().zip(sites).filter(|(_, site)| site.as_ref().is_some_and(|site| site.tainted))
        {
            match &instr.op {
                Op::Assign { value: compare @ Rvalue::Compare(..), .. } => {
                    for operand in compare.operands() {
                        if let Operand::Const(bits, _) = operand {
                            constants.insert(bits as u64);
                        }
                    }
                }
                Op::Switch { cases, .. } => constants.extend(cases.iter().map(|case| case.low as u64)),
                _ => {}
            }
        }
    }
    constants
}

impl Mutator {
    pub fn new(program: &Program, sites: &Sites) -> Mutator {
        let tested = tested(program, sites);
        let literals = program.globals.iter().filter_map(|global| match &global.definition {
            Definition::Lowered(initial) if global.read_only && initial.addresses.is_empty() => {
                initial.bytes.split(|&byte| byte == 0).next()
            }
            _ => None,
        });
        let mut words: BTreeSet<Vec<u8>> = literals.map(<[u8]>::to_vec).collect();
        words.retain(|word| (1..=LONGEST_WORD).contains(&word.len()));
        for &number in tested.iter().filter(|&&number| number > 0xff) {
            let bytes = &number.to_le_bytes()[..(number.ilog2() as usize / 8 + 1).next_power_of_two()];
            words.extend([bytes.to_vec(), bytes.iter().rev().copied().collect()]);
            words.extend([number.to_string(), format!("{number:x}")].map(String::into_bytes));
        }
        let numerals = EDGE_NUMERALS.iter().map(|numeral| numeral.as_bytes().to_vec());
        let mut words = Vec::from_iter(words);
        words.sort_by_key(Vec::len);
        words.truncate(MOST_WORDS);
        words.extend(numerals);
        let bytes = tested.iter().filter_map(|&number| u8::try_from(number).ok()).chain(*b"\n a0").collect();
        Mutator { bytes, words }
    }

    /// `other` lends its parts. No source gets longer than `longest`, or than it is.
    pub fn change(&self, rng: &mut Rng, parent: &Input, other: &Input, longest: usize) -> Input {
        let mut input = parent.clone();
        let sources = parent.keys().filter(|source| source.is_raw()).collect::<Vec<_>>();
        let source = rng.choice(sources).unwrap_or(&Source::Stdin);
        // A call that fails on every changed input would hide all that follows it.
        input.remove(&Source::Failure);
        let bytes = input.entry(source.clone()).or_default();
        let (longest, other) = (longest.max(bytes.len()), other.get(source).map_or(&[][..], Vec::as_slice));
        let had_poison = bytes.contains(&POISON_BYTE);
        for _ in 0..1 << rng.u32(..3) {
            self.edit(rng, bytes, other);
        }
        bytes.truncate(longest);
        if matches!(source, Source::Argument(_) | Source::Environment(_)) {
            bytes.retain(|&byte| byte != 0);
        }
        // A run that loads the poison joins the corpus, so only the solver brings that byte in.
        if !had_poison {
            bytes.iter_mut().for_each(|byte| *byte += u8::from(*byte == POISON_BYTE));
        }
        input
    }

    fn byte(&self, rng: &mut Rng) -> u8 {
        match rng.u8(..4) {
            0 => rng.u8(..),
            1 => rng.u8(b' '..=b'~'),
            _ => self.bytes[rng.usize(..self.bytes.len())],
        }
    }

    fn edit(&self, rng: &mut Rng, bytes: &mut Vec<u8>, other: &[u8]) {
        let part = |rng: &mut Rng, length: usize| {
            let start = rng.usize(..=length);
            let most = (length - start).min(1 << rng.u32(1..8));
            start..start + rng.usize(most.min(1)..=most)
        };
        let (own, at) = (part(rng, bytes.len()), rng.usize(..=bytes.len()));
        let new: Vec<u8> = match rng.u8(..16) {
            0..=4 => vec![self.byte(rng)],
            5 | 6 => self.words[rng.usize(..self.words.len())].clone(),
            7 | 8 => other[part(rng, other.len())].to_vec(),
            9 => bytes[own.clone()].to_vec(),
            10 => {
                let repeated = bytes[own.start..own.end.min(own.start + 4)].repeat(1 << rng.u32(..8));
                return drop(bytes.splice(own.start..own.start, repeated));
            }
            11 => EDGE_NUMBERS[rng.usize(..EDGE_NUMBERS.len())].to_le_bytes()[..1 << rng.u32(..3)].to_vec(),
            12 => {
                let Some(byte) = bytes.get_mut(at) else { return };
                return *byte = if rng.bool() {
                    *byte ^ 1 << rng.u32(..8)
                } else {
                    byte.wrapping_add_signed(rng.i8(-8..=8))
                };
            }
            13 => return drop(bytes.splice(at.., other[rng.usize(..=other.len())..].iter().copied())),
            14 if rng.u8(..4) == 0 => return bytes.truncate(at),
            _ => return drop(bytes.drain(own)),
        };
        let replaced = match rng.u8(..5) {
            0 => own,
            1 | 2 => at..at,
            _ => at..bytes.len().min(at + new.len()),
        };
        bytes.splice(replaced, new);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Changes of a parent, by a mutator whose only word is the poison between two letters.
    fn changes(parent: &[u8]) -> Vec<Vec<u8>> {
        let mutator = Mutator { bytes: vec![b'a'], words: vec![vec![b'<', POISON_BYTE, b'>']] };
        let (mut rng, parent) = (Rng::with_seed(1), Input::from([(Source::Stdin, parent.to_vec())]));
        (0..500).map(|_| mutator.change(&mut rng, &parent, &parent, 64)[&Source::Stdin].clone()).collect()
    }

    fn any_has(changes: &[Vec<u8>], part: [u8; 3]) -> bool {
        changes.iter().any(|bytes| bytes.windows(3).any(|window| window == part))
    }

    #[test]
    fn the_poison_is_replaced_without_moving_other_bytes() {
        let changes = changes(b"record");
        assert!(changes.iter().all(|bytes| !bytes.contains(&POISON_BYTE)));
        assert!(any_has(&changes, [b'<', POISON_BYTE + 1, b'>']));
    }

    #[test]
    fn a_magic_number_with_the_poison_survives() {
        let magic = [0x55, POISON_BYTE, 0x01];
        assert!(any_has(&changes(&magic), magic));
    }
}
