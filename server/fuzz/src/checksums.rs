//! Checksums, as Redqueen treats them: a run may take each to be right, and an input that then shows something new is
//! repaired, one checksum at a time.

use fastrand::Rng;
use instrument::fuzzer::{Compared, Mode};
use instrument::{Input, comparison_before};
use ir::{Comparison, Operand, Ty};
use rustc_hash::FxHashMap;

use crate::Code;
use crate::replace::{in_binary, occurrences, substitutions_among};

/// A comparison is given up once its repairs have failed so many times more often than they have worked.
const PATIENCE: u32 = 64;
const MOST_PATCHES: u8 = 24;
/// A stored sum that is taken to be right may become anything, such as zeros, and is then tried at so many places.
const MOST_PLACES: usize = 32;

/// A comparison of two values that vary, for equality.
#[derive(Default)]
struct Evidence {
    /// The most bytes, up to three, that the two had when they were equal and stood in the input, and when only one did.
    passed: u8,
    failed: u8,
    /// The first operands that were seen, and whether each has had another value since. What `htons` makes of a constant has not.
    first: Option<[u64; 2]>,
    varies: [bool; 2],
    repairs: u32,
    failures: u32,
}

impl Evidence {
    fn note(&mut self, operands: [u64; 2]) {
        let first = *self.first.get_or_insert(operands);
        self.varies = [0, 1].map(|side| self.varies[side] || operands[side] != first[side]);
    }

    /// Offsets are small too. But so is the sum of no bytes, which may be the only one that passes by chance.
    fn is_checksum(&self) -> bool {
        self.passed + self.failed >= 4
            && self.varies == [true; 2]
            && self.failures < PATIENCE * (self.repairs + 1)
    }
}

/// How far the repair of an input has come.
#[derive(Clone, Copy, Debug, Default)]
pub struct Repair {
    /// The most checksums that it has passed before one failed.
    passed: usize,
    /// The last patch gained nothing. That is as it must be where one checksum covers another.
    has_stalled: bool,
    patches: u8,
    /// The last patch was one of several guesses, whose failures count as one.
    is_spare: bool,
}

#[derive(Default)]
pub struct Checksums {
    /// By the first counter of the branch.
    evidence: FxHashMap<u32, Evidence>,
    counters: Vec<u32>,
}

fn stands_in(input: &Input, number: u64) -> bool {
    let spellings = in_binary([number; 2], Ty::I64);
    input.values().any(|bytes| spellings.iter().any(|[own, _]| occurrences(bytes, own).next().is_some()))
}

/// A stored sum that lies in filler could be at many places. With random bytes at all of them, the next run tells which.
fn without_filler(input: &Input, sum: &[u8], rng: &mut Rng) -> Option<Input> {
    let (source, places) = input
        .iter()
        .filter(|(source, _)| source.is_raw() && sum.len() > 1)
        .map(|(source, bytes)| (source, occurrences(bytes, sum).collect::<Vec<_>>()))
        .find(|(_, places)| places.len() > MOST_PLACES)?;
    let mut coloured = input.clone();
    let bytes = coloured.get_mut(source)?;
    places.into_iter().for_each(|at| rng.fill(&mut bytes[at..at + sum.len()]));
    Some(coloured)
}

impl Checksums {
    pub fn counters(&self) -> Vec<u32> {
        self.counters.clone()
    }

    pub fn are_known(&self) -> bool {
        !self.counters.is_empty()
    }

    /// The ways to run an input that must get its chance: what seems to be a checksum may be none.
    pub fn modes(&self) -> &'static [Mode] {
        if self.are_known() { &[Mode::Plain, Mode::Forging] } else { &[Mode::Plain] }
    }

    fn update(&mut self, counter: u32, change: impl FnOnce(&mut Evidence)) {
        let evidence = self.evidence.entry(counter).or_default();
        change(evidence);
        self.counters.retain(|&own| own != counter);
        self.counters.extend(evidence.is_checksum().then_some(counter));
    }

    pub fn observe(
        &mut self,
        Code { program, edges, .. }: Code,
        input: &Input,
        counter: u32,
        [a, b]: [u64; 2],
    ) {
        let width = a.min(b).checked_ilog2().map_or(1, |bits| bits as u8 / 8 + 1).min(3);
        if self.evidence.get(&counter).is_some_and(|own| own.varies != [true; 2]) {
            self.update(counter, |own| own.note([a, b]));
        }
        let known = |own: &Evidence| if a == b { own.passed } else { own.failed };
        if a != b && width == 1 || self.evidence.get(&counter).is_some_and(|own| known(own) >= width) {
            return;
        }
        let point = edges.get(counter).map(|edge| edge.point);
        let body = point.and_then(|point| Some((program.function(point.function).body()?, point.pc.index())));
        let Some((body, pc)) = body else { return };
        if let Some((Comparison::Equal | Comparison::NotEqual, [side @ Operand::Reg(_), Operand::Reg(_)])) =
            comparison_before(body, pc)
            && body.type_of(side) != Ty::Ptr
        {
            let stored = [a, b].map(|number| stands_in(input, number));
            if a == b && stored[0] || stored[0] != stored[1] {
                self.update(counter, |own| {
                    *(if a == b { &mut own.passed } else { &mut own.failed }) = width;
                    own.note([a, b]);
                });
            }
        }
    }

    /// The inputs that may mend the first checksum that fails in this log of a run.
    pub fn repair<'a>(
        &mut self,
        input: &Input,
        log: impl Iterator<Item = &'a Compared>,
        before: Repair,
        rng: &mut Rng,
    ) -> Vec<(Input, Repair)> {
        let tests = log.filter_map(|compared| match *compared {
            Compared::Numbers { counter, operands } if self.counters.contains(&counter) => {
                Some((counter, operands))
            }
            _ => None,
        });
        let tests: Vec<(u32, [u64; 2])> = tests.collect();
        let passed = tests.iter().take_while(|(_, [a, b])| a == b).count();
        let has_gained = passed > before.passed || passed == tests.len();
        if let Some(&(counter, _)) = tests.get(before.passed).filter(|_| before.patches > 0 && has_gained) {
            self.update(counter, |own| own.repairs += 1);
        }
        let Some(&(counter, [a, b])) = tests.get(passed) else { return Vec::new() };
        let has_stalled = before.patches > 0 && !has_gained;
        if has_stalled && (before.has_stalled || passed == before.passed) || before.patches >= MOST_PATCHES {
            self.update(counter, |own| own.failures += u32::from(!before.is_spare));
            return Vec::new();
        }
        let spellings = [[a, b], [b, a]].map(|numbers| in_binary(numbers, Ty::I64)).concat();
        let patches: Vec<_> = spellings
            .iter()
            .flat_map(|[old, new]| substitutions_among(MOST_PLACES, input, (old, new), rng))
            .collect();
        self.update(counter, |own| own.failures += u32::from(patches.is_empty()));
        let next = Repair {
            passed: passed.max(before.passed),
            has_stalled,
            patches: before.patches + 1,
            is_spare: false,
        };
        let coloured = spellings.iter().find_map(|[old, _]| without_filler(input, old, rng));
        patches
            .iter()
            .enumerate()
            .map(|(at, patch)| (patch.apply(input), Repair { is_spare: at > 0, ..next }))
            .chain(coloured.map(|own| (own, before)))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use instrument::Source;

    use super::*;

    #[test]
    fn a_side_that_never_varies_is_no_sum() {
        let is_checksum = |seen: &[[u64; 2]]| {
            let mut evidence = Evidence { passed: 2, failed: 2, ..Evidence::default() };
            seen.iter().for_each(|&operands| evidence.note(operands));
            evidence.is_checksum()
        };
        assert!(!is_checksum(&[[0x6161, 0x608], [0x608, 0x608]]));
        assert!(is_checksum(&[[0x6161, 0x1234], [0x608, 0x608]]));
    }

    #[test]
    fn filler_that_hides_a_sum_is_coloured() {
        let colour = |bytes: &[u8]| {
            without_filler(&Input::from([(Source::Stdin, bytes.to_vec())]), b"aa", &mut Rng::with_seed(1))
        };
        let bytes = &colour(&[&b"TAG"[..], &[b'a'; 40], b"!"].concat()).unwrap()[&Source::Stdin];
        assert_eq!((&bytes[..3], occurrences(bytes, b"aa").count(), bytes[43]), (&b"TAG"[..], 0, b'!'));
        assert_eq!(colour(b"TAGaa!"), None);
    }
}
