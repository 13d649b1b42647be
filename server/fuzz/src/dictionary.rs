//! The bytes, words and numbers that the program tests for.

use std::collections::BTreeSet;

use fastrand::Rng;
use instrument::{Input, Source};
use ir::{Definition, Global, GlobalId, Instr, Op, Operand, Program, Raw, Rvalue};
use rustc_hash::FxHashSet;

use crate::Code;
use crate::change::{Change, token};
use crate::replace::occurrences;

const LONGEST_WORD: usize = 32;
const MOST_WORDS: usize = 4000;
const MOST_LEARNED: usize = 512;
const MOST_SWAPS: usize = 24;
const NUMERALS: [&str; 12] = [
    "0",
    "1",
    "-1",
    "0.5",
    "1e9",
    "255",
    "65536",
    "2147483647",
    "4294967296",
    "0x7f",
    "-0",
    "99999999999999999999",
];

#[derive(Default)]
pub struct Dictionary {
    pub(crate) bytes: Vec<u8>,
    /// The strings that its code names, and those in its tables, which may be thousands.
    pub(crate) strings: Vec<Vec<u8>>,
    pub(crate) listed: Vec<Vec<u8>>,
    /// Its wider constants, in their usual encodings.
    pub(crate) numbers: Vec<Vec<u8>>,
    /// Those of both that are made of letters and digits, in order.
    keywords: Vec<Vec<u8>>,
    /// What it was seen to compare its input with.
    learned: Vec<Vec<u8>>,
}

/// The constants that the sites of a program compare with.
fn tested(Code { program, sites, .. }: Code) -> BTreeSet<u64> {
    let mut constants = BTreeSet::new();
    for (id, body) in program.bodies() {
        let sites = sites.of(id).into_iter().flat_map(|function| &function.sites);
        for (instr, _) in
            body.code.iter().zip(sites).filter(|(_, site)| site.as_ref().is_some_and(|site| site.tainted))
        {
            match &instr.op {
                Op::Assign { value: compare @ Rvalue::Compare(..), .. } => {
                    for operand in compare.operands() {
                        if let Operand::Const(Raw(bits), _) = operand {
                            constants.insert(bits as u64);
                        }
                    }
                }
                // A helper may do the comparing.
                Op::Call(call) => {
                    constants.extend(call.arguments.iter().filter_map(|argument| match argument.operand() {
                        Operand::Const(Raw(char @ 0x21..0x7f), _) => Some(char as u64),
                        _ => None,
                    }))
                }
                Op::Switch { cases, .. } => constants.extend(cases.iter().map(|case| case.low as u64)),
                _ => {}
            }
        }
    }
    constants
}

fn string_of(global: &Global) -> Option<&[u8]> {
    let Definition::Lowered(initial) = &global.definition else { return None };
    let word = initial.bytes.split(|&byte| byte == 0).next().unwrap_or_default();
    // Several words in a row are a message.
    let is_word =
        (1..=LONGEST_WORD).contains(&word.len()) && word.iter().filter(|&&byte| byte == b' ').count() < 2;
    (global.read_only && initial.addresses.is_empty() && is_word).then_some(word)
}

/// The strings that these instructions name, and the characters that they pass to calls.
pub fn words_in<'a>(program: &Program, code: impl Iterator<Item = &'a Instr>) -> Vec<Vec<u8>> {
    let mut words = BTreeSet::new();
    for instr in code {
        instr.op.for_each_operand(|operand| match (operand, &instr.op) {
            (Operand::Global(id), _) => words.extend(string_of(program.global(id)).map(<[u8]>::to_vec)),
            (Operand::Const(Raw(char @ 0x21..0x7f), _), Op::Call(_)) => _ = words.insert(vec![char as u8]),
            _ => {}
        });
    }
    words.into_iter().collect()
}

fn shortest(words: BTreeSet<Vec<u8>>) -> Vec<Vec<u8>> {
    let mut words = Vec::from_iter(words);
    words.sort_by_key(Vec::len);
    words.truncate(MOST_WORDS);
    words
}

impl Dictionary {
    pub fn of(code: Code) -> Dictionary {
        let tested = tested(code);
        let mut named = FxHashSet::default();
        for instr in code.program.bodies().flat_map(|(_, body)| &body.code) {
            instr.op.for_each_operand(|operand| {
                named.extend(matches!(operand, Operand::Global(_)).then_some(operand))
            });
        }
        let mut words = [0, 1].map(|_| BTreeSet::from(NUMERALS.map(|numeral| numeral.as_bytes().to_vec())));
        for (index, global) in code.program.globals.iter().enumerate() {
            let is_named = named.contains(&Operand::Global(GlobalId::new(index)));
            words[usize::from(is_named)].extend(string_of(global).map(<[u8]>::to_vec));
        }
        let is_keyword =
            |word: &&Vec<u8>| word[0].is_ascii_alphabetic() && token(word, 0).len() == word.len();
        let keywords = words[0].union(&words[1]).filter(is_keyword).cloned().collect();
        let [listed, strings] = words.map(shortest);
        let mut numbers = BTreeSet::from([vec![0xff; 2]]);
        for &number in tested.iter().filter(|&&number| number > 0x7f) {
            let bytes = &number.to_le_bytes()[..(number.ilog2() as usize / 8 + 1).next_power_of_two()];
            numbers.extend([bytes.to_vec(), bytes.iter().rev().copied().collect()]);
            let char = u32::try_from(number).ok().and_then(char::from_u32).map(String::from);
            numbers.extend(
                [number.to_string(), format!("{number:x}")].into_iter().chain(char).map(String::into_bytes),
            );
        }
        let bytes =
            tested.iter().filter_map(|&number| u8::try_from(number).ok()).chain(*b"\n\n  a0").collect();
        Dictionary { bytes, strings, listed, keywords, numbers: shortest(numbers), learned: Vec::new() }
    }

    /// Of two strings that were compared, one that is no part of the input is the program's.
    pub fn learn(&mut self, strings: &[Vec<u8>; 2], input: &Input) {
        for word in strings.iter().filter(|word| word.len() > 1) {
            let is_input = || input.values().any(|bytes| occurrences(bytes, word).next().is_some());
            if self.learned.len() < MOST_LEARNED && !self.learned.contains(word) && !is_input() {
                self.learned.push(word.clone());
            }
        }
    }

    /// Puts other keywords in place of the first and the last keyword of a source.
    pub fn swaps(&self, input: &Input, source: &Source, rng: &mut Rng) -> Vec<Change> {
        let bytes = input.get(source).map_or(&[][..], Vec::as_slice);
        let starts = (0..bytes.len()).filter(|&at| at == 0 || !bytes[at - 1].is_ascii_alphanumeric());
        let mut parts = starts.map(|at| token(bytes, at)).filter(|part| {
            part.len() > 1
                && self.keywords.binary_search_by(|word| word[..].cmp(&bytes[part.clone()])).is_ok()
        });
        let mut changes = Vec::new();
        for part in [parts.next(), parts.next_back()].into_iter().flatten() {
            let swap =
                |word: &Vec<u8>| Change { source: source.clone(), part: part.clone(), bytes: word.clone() };
            changes.extend(
                (0..MOST_SWAPS.min(2 * self.keywords.len()))
                    .map(|_| swap(&self.keywords[rng.usize(..self.keywords.len())])),
            );
        }
        changes
    }

    pub fn byte(&self, rng: &mut Rng) -> u8 {
        match rng.u8(..8) {
            0 | 1 => rng.u8(..),
            2 | 3 => rng.u8(b' '..=b'~'),
            _ => self.bytes[rng.usize(..self.bytes.len())],
        }
    }

    pub fn word(&self, rng: &mut Rng) -> &[u8] {
        let words = match rng.u8(..8) {
            0 => &self.numbers,
            1 | 2 if self.listed.len() > NUMERALS.len() => &self.listed,
            3 | 4 if !self.learned.is_empty() => &self.learned,
            _ => &self.strings,
        };
        &words[rng.usize(..words.len())]
    }
}
