//! Input-to-state replacement, after Redqueen (Aschermann et al., NDSS 2019): where one operand of a comparison can be
//! found in the input, the other takes its place. Edges that no run has taken come first.

use fastrand::Rng;
use instrument::fuzzer::Compared;
use instrument::{Input, Source, Way, comparison_before};
use ir::{Comparison, Op, Operand, Ty};
use rustc_hash::FxHashSet;

use crate::change::{Change, LONGEST_SOURCE};
use crate::corpus::{Aim, Corpus};
use crate::{Code, nudge};

/// The changes of one input that aim at edges which other runs have taken, by a word and by a single byte.
const MOST_KNOWN: (usize, usize) = (48, 16);
/// Of the places where an operand occurs, the last is tried, and so many others.
const OTHER_PLACES: usize = 3;
/// Of a run's last comparisons, so many say what it expected.
const MOST_EXPECTED: usize = 20;
const LAST_COMPARISONS: usize = 96;
/// So many of its comparisons are taken for tests of a length.
const MOST_SHIFTED: usize = 8;
/// One edge is aimed at from so many of its comparisons in a run.
const AIMS_PER_EDGE: usize = 4;
/// So many tries for an edge do not compete for a slow entry's time with the other changes.
const EARLY_TRIES: u32 = 4;
const MOST_ROOM: u64 = 1024;

/// A number that a comparison got, and one that would have led elsewhere.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Wish {
    seen: u64,
    wanted: u64,
    ty: Ty,
    /// Of the edge that it leads to.
    counter: u32,
    /// The comparison is one of order, and is wider than a byte or a character.
    is_limit: bool,
}

pub fn occurrences<'a>(bytes: &'a [u8], pattern: &'a [u8]) -> impl DoubleEndedIterator<Item = usize> + 'a {
    let windows = bytes.windows(pattern.len().max(1)).enumerate();
    windows
        .filter(move |(_, window)| window.first() == pattern.first() && *window == pattern)
        .map(|(at, _)| at)
}

/// Changes that put `new` where `old` occurs.
fn substitutions(input: &Input, swap: (&[u8], &[u8]), rng: &mut Rng) -> Vec<Change> {
    substitutions_among(1 + OTHER_PLACES, input, swap, rng)
}

/// The same, at so many places of a source at most.
pub fn substitutions_among(
    most: usize,
    input: &Input,
    (old, new): (&[u8], &[u8]),
    rng: &mut Rng,
) -> Vec<Change> {
    let mut changes = Vec::new();
    for (source, bytes) in input.iter().filter(|(source, _)| source.is_raw()) {
        let mut places = occurrences(bytes, old);
        let Some(last) = places.next_back() else { continue };
        let change = |at| Change { source: source.clone(), part: at..at + old.len(), bytes: new.to_vec() };
        changes.extend([last].into_iter().chain(rng.choose_multiple(places, most - 1)).map(change));
    }
    changes
}

/// Both numbers in the fewest bytes that hold either, lowest first and then highest first.
pub fn in_binary(numbers: [u64; 2], ty: Ty) -> Vec<[Vec<u8>; 2]> {
    let bytes_of = |number: u64| {
        let signed = ty.signed(number.into()) as i64;
        (if signed < 0 { 65 - signed.leading_ones() } else { 64 - number.leading_zeros() }).div_ceil(8).max(1)
    };
    let size = bytes_of(numbers[0]).max(bytes_of(numbers[1])) as usize;
    let little = numbers.map(|number| number.to_le_bytes()[..size].to_vec());
    let big = (size > 1).then(|| numbers.map(|number| number.to_be_bytes()[8 - size..].to_vec()));
    [little].into_iter().chain(big).collect()
}

fn in_text(numbers: [u64; 2], ty: Ty) -> impl Iterator<Item = [Vec<u8>; 2]> {
    let chars = numbers.map(|number| u32::try_from(number).ok().and_then(char::from_u32));
    let chars = chars[0]
        .zip(chars[1])
        .filter(|(a, b)| !a.is_ascii() || !b.is_ascii())
        .map(|(a, b)| [a, b].map(String::from));
    let decimal = numbers.map(|number| ty.signed(number.into()).to_string());
    let hexadecimal =
        [numbers.map(|number| format!("{number:x}")), numbers.map(|number| format!("{number:X}"))];
    [decimal].into_iter().chain(hexadecimal).chain(chars).map(|texts| texts.map(String::into_bytes))
}

fn holds(comparison: Comparison, [a, b]: [u64; 2], ty: Ty) -> bool {
    let signed = |number: u64| ty.signed(number.into());
    match comparison {
        Comparison::NotEqual => a != b,
        Comparison::SignedLess => signed(a) < signed(b),
        Comparison::SignedLessEqual => signed(a) <= signed(b),
        Comparison::UnsignedLess => a < b,
        Comparison::UnsignedLessEqual => a <= b,
        _ => a == b,
    }
}

fn wishes(
    Code { program, edges, .. }: Code,
    counter: u32,
    operands: [u64; 2],
    mut wish: impl FnMut(Wish),
) -> Option<()> {
    let point = edges.get(counter)?.point;
    let body = program.function(point.function).body()?;
    if let Op::Switch { value, cases, .. } = &program.instr(point).op {
        for case in cases {
            let counter = edges.counter(point, Way::Target(case.target))?;
            wish(Wish {
                seen: operands[0],
                wanted: case.low as u64,
                ty: body.type_of(*value),
                counter,
                is_limit: false,
            });
        }
        return Some(());
    }
    let (comparison, sides) = comparison_before(body, point.pc.index())?;
    let ty = body.type_of(sides[0]);
    let is_limit = !matches!(comparison, Comparison::Equal | Comparison::NotEqual)
        && (ty == Ty::I64 || operands.iter().any(|&operand| operand > 0xff));
    let held = holds(comparison, operands, ty);
    for side in (0..2).filter(|&side| !matches!(sides[side], Operand::Const(..))) {
        let near = [0, 1, -1]
            .map(|step| operands[1 - side].wrapping_add_signed(step) & u64::MAX >> (64 - ty.bits()));
        let flips = |&wanted: &u64| {
            let mut changed = operands;
            changed[side] = wanted;
            holds(comparison, changed, ty) != held
        };
        let wanted = near.into_iter().find(flips)?;
        wish(Wish { seen: operands[side], wanted, ty, counter: counter + u32::from(!held), is_limit });
    }
    Some(())
}

/// The number may be a length, or what is left of one.
fn lengthenings(input: &Input, wish: Wish, rng: &mut Rng) -> Vec<Change> {
    let more = wish.wanted.wrapping_sub(wish.seen) as usize;
    let source = crate::source_of(input, rng);
    let own = input.get(&source).map_or(&[][..], Vec::as_slice);
    if more > LONGEST_SOURCE || wish.seen > own.len() as u64 && wish.ty != Ty::Ptr {
        return Vec::new();
    }
    let at = rng.usize(..=own.len());
    let grow = |at: usize, bytes| Change { source: source.clone(), part: at..at, bytes };
    let stretched = vec![own.get(at).or(own.last()).copied().unwrap_or(b'a'); more];
    vec![grow(own.len(), (0..more).map(|_| rng.u8(..)).collect()), grow(at, stretched)]
}

/// The number that a change has raised may be the length of what follows, which then needs as many more bytes.
fn with_room(input: &Input, change: &Change, wish: Wish, rng: &mut Rng) -> Option<Change> {
    let more = wish.wanted.checked_sub(wish.seen).filter(|&more| more <= MOST_ROOM)?;
    let own = input.get(&change.source).filter(|own| wish.seen < own.len() as u64 && own.contains(&0))?;
    let rest = own[change.part.end..].iter().copied().chain((0..more).map(|_| rng.u8(..)));
    let bytes = change.bytes.iter().copied().chain(rest).collect();
    Some(Change { source: change.source.clone(), part: change.part.start..own.len(), bytes })
}

fn for_strings(input: &Input, strings: &[Vec<u8>; 2], rng: &mut Rng) -> Vec<Change> {
    let mut changes = Vec::new();
    for (old, new) in [(&strings[0], &strings[1]), (&strings[1], &strings[0])] {
        changes.extend(substitutions(input, (old, new), rng));
        // The program may have read past the end of its input, or compare only the start of what it has found.
        for (source, bytes) in
            input.iter().filter(|(source, _)| source.is_raw() && **source != Source::Values)
        {
            let start = (1..old.len().min(bytes.len() + 1)).rev().find(|&size| bytes.ends_with(&old[..size]));
            let part = start.or(old.is_empty().then_some(0)).map(|size| bytes.len() - size..bytes.len());
            changes.extend(part.map(|part| Change { source: source.clone(), part, bytes: new.clone() }));
        }
    }
    changes
}

/// A parser that gives up has just compared a byte, or the end of its input, with what it expects there. These changes
/// insert that, as pFuzzer does (Mathis et al., PLDI 2019).
pub fn insertions(code: Code, input: &Input, log: &[&Compared], rng: &mut Rng) -> Vec<Change> {
    let source = crate::source_of(input, rng);
    let (bytes, mut changes) = (input.get(&source).map_or(&[][..], Vec::as_slice), Vec::new());
    for compared in log.iter().rev().take(LAST_COMPARISONS) {
        let &&Compared::Numbers { counter, operands } = compared else { continue };
        wishes(code, counter, operands, |wish| {
            let at = bytes.iter().rposition(|&byte| u64::from(byte) == wish.seen);
            let at = at.or([0, u64::from(u32::MAX)].contains(&wish.seen).then_some(bytes.len()));
            if let (Some(at), Ok(wanted @ b'\t'..)) = (at, u8::try_from(wish.wanted)) {
                let change = Change { source: source.clone(), part: at..at, bytes: vec![wanted] };
                changes
                    .extend((changes.len() < MOST_EXPECTED && !changes.contains(&change)).then_some(change));
            }
        });
    }
    changes
}

/// What the log of a run on `input` suggests: for the edges that have hardly been tried for, and otherwise.
pub fn changes(
    code: Code,
    corpus: &mut Corpus,
    input: &Input,
    log: &[&Compared],
    rng: &mut Rng,
) -> [Vec<Change>; 2] {
    let (mut open, mut known, mut words) = (Vec::<Wish>::new(), [Vec::new(), Vec::new()], Vec::new());
    let (mut seen, mut strings) = (FxHashSet::default(), FxHashSet::default());
    for &compared in log.iter().rev() {
        match compared {
            Compared::Bytes(own) if strings.insert(own) => words.extend(for_strings(input, own, rng)),
            &Compared::Numbers { counter, operands } if seen.insert((counter, operands)) => {
                wishes(code, counter, operands, |wish| match corpus.is_crossed(wish.counter) {
                    true if wish.ty == Ty::Ptr => {}
                    true => known[usize::from(wish.wanted <= 0xff)].push(wish),
                    false => open.push(wish),
                });
            }
            _ => {}
        }
    }
    open.sort_by_key(|wish| wish.counter);
    let source = crate::source_of(input, rng);
    let lengths =
        open.iter().chain(known.iter().flatten()).filter(|wish| wish.is_limit && wish.seen <= 0xffff);
    let mut changes: Vec<Change> = rng
        .choose_multiple(lengths, MOST_SHIFTED)
        .into_iter()
        .flat_map(|wish| nudge::shifts(input, &source, [wish.seen, wish.wanted], rng))
        .collect();
    let mut early = Vec::new();
    for wishes in open.chunk_by(|a, b| a.counter == b.counter) {
        let changes = if corpus.tries(wishes[0].counter, Aim::Replace) < EARLY_TRIES {
            &mut early
        } else {
            &mut changes
        };
        if !corpus.may_aim_at(wishes[0].counter, Aim::Replace, rng) {
            continue;
        }
        for wish in
            [wishes[0]].into_iter().chain(rng.choose_multiple(wishes[1..].iter().copied(), AIMS_PER_EDGE - 1))
        {
            let numbers = [wish.seen, wish.wanted];
            for [old, new] in in_binary(numbers, wish.ty).into_iter().chain(in_text(numbers, wish.ty)) {
                for change in substitutions(input, (&old, &new), rng) {
                    changes.extend(with_room(input, &change, wish, rng));
                    changes.push(change);
                }
            }
            changes.extend(lengthenings(input, wish, rng));
        }
    }
    changes.extend(insertions(code, input, log, rng));
    let [wide, narrow] = known.map(|wishes| {
        let binary = rng
            .choose_multiple(wishes, MOST_KNOWN.0)
            .into_iter()
            .flat_map(|wish| in_binary([wish.seen, wish.wanted], wish.ty));
        binary.flat_map(|[old, new]| substitutions(input, (&old, &new), rng)).collect::<Vec<_>>()
    });
    for (some, most) in [(words, MOST_KNOWN.0), (wide, MOST_KNOWN.0), (narrow, MOST_KNOWN.1)] {
        changes.extend(rng.choose_multiple(some, most));
    }
    [early, changes].map(|own| FxHashSet::from_iter(own).into_iter().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn replaced(text: &[u8], numbers: [u64; 2], ty: Ty) -> Vec<Vec<u8>> {
        let input = Input::from([(Source::Stdin, text.to_vec())]);
        let spellings = in_binary(numbers, ty).into_iter().chain(in_text(numbers, ty));
        let changes =
            spellings.flat_map(|[old, new]| substitutions(&input, (&old, &new), &mut Rng::with_seed(1)));
        changes.map(|change| change.apply(&input)[&Source::Stdin].clone()).collect()
    }

    #[test]
    fn a_number_is_found_in_either_byte_order_and_as_text() {
        assert_eq!(replaced(b"<\x01\x02>", [0x201, 0xbeef], Ty::I32), [b"<\xef\xbe>"]);
        assert_eq!(replaced(b"<\x01\x02>", [0x102, 0xbeef], Ty::I32), [b"<\xbe\xef>"]);
        assert_eq!(replaced(b"n=417;", [417, 0xffff_ffff], Ty::I32), [b"n=-1;"]);
        assert_eq!(replaced(b"<a>", [0x61, 0x20ac], Ty::I32), ["<€>".as_bytes()]);
    }

    #[test]
    fn a_length_that_is_raised_gets_its_bytes() {
        let input = Input::from([(Source::Stdin, b"\0\x01a".to_vec())]);
        let change = Change { source: Source::Stdin, part: 1..2, bytes: vec![9] };
        let wish = Wish { seen: 1, wanted: 9, ty: Ty::I64, counter: 0, is_limit: false };
        let grown = with_room(&input, &change, wish, &mut Rng::with_seed(1)).unwrap().apply(&input);
        assert_eq!((&grown[&Source::Stdin][..3], grown[&Source::Stdin].len()), (&b"\0\x09a"[..], 11));
    }

    #[test]
    fn a_negative_char_is_one_byte() {
        assert_eq!(replaced(b"<a>", [0x61, 0xffff_ffef], Ty::I32), [b"<\xef>"]);
    }
}
