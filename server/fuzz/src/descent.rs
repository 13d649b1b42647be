//! Newton's method on the difference of a comparison's operands, after Eclipser (Choi et al., ICSE 2019).
//!
//! It needs no formula, so it passes what a solver finds hard: floats, tables, and the result of a long loop.

use std::sync::Arc;

use fastrand::Rng;
use instrument::fuzzer::Compared;
use instrument::{Source, any_comparison_before};
use ir::{Comparison, Ty};

use crate::Code;
use crate::change::Change;
use crate::corpus::Entry;

const MOST_PROBES: usize = 32;
/// So many of the bytes that have a slope are guessed at.
const MOST_SLOPES: usize = 12;
const ROUNDS: u8 = 16;
/// A guess may set the count of a loop.
const FUEL: u32 = 1 << 19;
/// A number in the input takes at most so many bytes or digits.
const WIDEST: usize = 8;

pub struct Descent {
    pub entry: Arc<Entry>,
    /// The first counter of the branch.
    pub counter: u32,
    /// The runs that it needs next.
    pub changes: Vec<Change>,
    /// Each of those adds one to a byte. Otherwise they are guesses.
    is_probing: bool,
    source: Source,
    distance: f64,
    rounds: u8,
}

/// The least difference of the operands that the branch with this first counter had in a run.
pub fn distance<'a>(code: Code, counter: u32, log: impl Iterator<Item = &'a Compared>) -> Option<f64> {
    let point = code.edges.get(counter)?.point;
    let body = code.program.function(point.function).body()?;
    let (comparison, [side, _]) = any_comparison_before(body, point.pc.index())?;
    let difference = |[a, b]: [u64; 2]| match (body.type_of(side), comparison) {
        (Ty::F32, _) => f64::from(f32::from_bits(a as u32)) - f64::from(f32::from_bits(b as u32)),
        (Ty::F64, _) => f64::from_bits(a) - f64::from_bits(b),
        (_, Comparison::UnsignedLess | Comparison::UnsignedLessEqual) => {
            (i128::from(a) - i128::from(b)) as f64
        }
        (ty, _) => (ty.signed(a.into()) - ty.signed(b.into())) as f64,
    };
    let own = log.filter_map(|compared| match *compared {
        Compared::Numbers { counter: own, operands } if own == counter => Some(difference(operands)),
        _ => None,
    });
    own.filter(|distance| distance.is_finite()).min_by(|a, b| a.abs().total_cmp(&b.abs()))
}

/// Adds to the byte at `at`, with a carry into the bytes after it, into those before it, or into the digits before it.
fn sums(bytes: &[u8], at: usize, step: i64) -> impl Iterator<Item = (usize, Vec<u8>)> {
    let add = |digits: &mut dyn Iterator<Item = &mut u8>| {
        digits.fold(step, |carry, digit| {
            let sum = carry.saturating_add(i64::from(*digit));
            *digit = sum as u8;
            sum >> 8
        })
    };
    let start = (at + 1).saturating_sub(WIDEST);
    let (mut little, mut big) =
        (bytes[at..bytes.len().min(at + WIDEST)].to_vec(), bytes[start..=at].to_vec());
    add(&mut little.iter_mut());
    add(&mut big.iter_mut().rev());
    [(at, little), (start, big)].into_iter()
}

fn decimal_sum(bytes: &[u8], at: usize, step: i64) -> Option<(std::ops::Range<usize>, Vec<u8>)> {
    let part = at + 1 - bytes[..=at].iter().rev().take_while(|byte| byte.is_ascii_digit()).count()..at + 1;
    let number: i64 = str::from_utf8(&bytes[part.clone()]).ok()?.parse().ok()?;
    Some((part, number.checked_add(step)?.to_string().into_bytes()))
}

impl Descent {
    pub fn new(entry: &Arc<Entry>, source: Source, counter: u32, distance: f64, rng: &mut Rng) -> Descent {
        let entry = entry.with_more_fuel(FUEL);
        Descent { entry, counter, changes: Vec::new(), is_probing: true, source, distance, rounds: ROUNDS }
            .probe(rng)
    }

    fn bytes(&self) -> &[u8] {
        self.entry.input.get(&self.source).map_or(&[], Vec::as_slice)
    }

    fn probe(self, rng: &mut Rng) -> Descent {
        let probe = |(at, byte): (usize, &u8)| Change {
            source: self.source.clone(),
            part: at..at + 1,
            bytes: vec![if matches!(byte, 0xff | b'9') { byte - 1 } else { byte + 1 }],
        };
        let probes = rng.choose_multiple(self.bytes().iter().enumerate(), MOST_PROBES).into_iter().map(probe);
        Descent { changes: self.entry.affordable(probes.collect(), rng), is_probing: true, ..self }
    }

    /// Takes the distances that its changes have led to. `None` once it gets no nearer.
    pub fn advance(self, distances: &[Option<f64>], rng: &mut Rng) -> Option<Descent> {
        let seen =
            self.changes.iter().zip(distances).filter_map(|(change, distance)| Some((change, (*distance)?)));
        if !self.is_probing {
            let (change, distance) = seen.min_by(|a, b| a.1.abs().total_cmp(&b.1.abs()))?;
            let entry = self.entry.with_changed(change);
            let is_nearer = distance.abs() < self.distance.abs() && self.rounds > 0;
            return is_nearer
                .then(|| Descent { entry, distance, rounds: self.rounds - 1, ..self }.probe(rng));
        }
        let (bytes, mut changes) = (self.bytes(), Vec::new());
        for (probe, distance) in rng.choose_multiple(seen.filter(|seen| seen.1 != self.distance), MOST_SLOPES)
        {
            let at = probe.part.start;
            let slope = (distance - self.distance) * (f64::from(probe.bytes[0]) - f64::from(bytes[at]));
            let whole = -self.distance / slope;
            for step in [whole.floor() - f64::from(whole == 0.0), whole.floor() + 1.0, whole / 2.0]
                .map(|step| step as i64)
            {
                let binary = sums(bytes, at, step).map(|(start, sum)| (start..start + sum.len(), sum));
                for (part, new) in binary.chain(decimal_sum(bytes, at, step)) {
                    changes.extend((bytes[part.clone()] != new).then(|| Change {
                        source: self.source.clone(),
                        part,
                        bytes: new,
                    }));
                }
            }
        }
        (!changes.is_empty()).then(|| Descent {
            changes: self.entry.affordable(changes, rng),
            is_probing: false,
            ..self
        })
    }
}

#[cfg(test)]
mod tests {
    use instrument::Input;
    use instrument::fuzzer::Cost;

    use super::*;

    /// Whether some run of a descent from `start` has a distance of zero.
    fn solves(start: &[u8], distance: impl Fn(&[u8]) -> Option<f64>) -> bool {
        let entry = Arc::new(Entry::new(Input::from([(Source::Stdin, start.to_vec())]), Cost::default()));
        let mut rng = Rng::with_seed(1);
        let mut next = Some(Descent::new(&entry, Source::Stdin, 0, distance(start).unwrap(), &mut rng));
        while let Some(descent) = next {
            let run = |change: &Change| distance(&change.apply(&descent.entry.input)[&Source::Stdin]);
            let distances: Vec<_> = descent.changes.iter().map(run).collect();
            if distances.contains(&Some(0.0)) {
                return true;
            }
            next = descent.advance(&distances, &mut rng);
        }
        false
    }

    #[test]
    fn a_square_is_solved_in_either_byte_order() {
        for read in [u32::from_le_bytes, u32::from_be_bytes] {
            assert!(solves(&[1; 4], |bytes| Some(
                f64::from(read(bytes.try_into().ok()?)).powi(2) - 5e6f64.powi(2)
            )));
        }
    }

    #[test]
    fn a_numeral_grows() {
        assert!(solves(b"n=7", |bytes| Some(
            3.0 * str::from_utf8(&bytes[2..]).ok()?.parse::<f64>().ok()? - 233_331.0
        )));
    }

    #[test]
    fn no_slope_ends_it() {
        assert!(!solves(b"abc", |_| Some(5.0)));
    }
}
