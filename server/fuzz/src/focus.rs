//! Finds the bytes that decide a branch, by changing each in turn, as GreyOne does (Gan et al., USENIX Security 2020).
//!
//! Changes at those bytes pass what no replacement can: bit fields, remainders and codes in the middle of a container.

use std::cmp::Reverse;
use std::sync::Arc;

use fastrand::Rng;
use instrument::Source;
use instrument::fuzzer::Compared;

use crate::change::{Change, MOST_IN_JOB, replace};
use crate::chunks;
use crate::corpus::Entry;

const MOST_PLACES: usize = 12;
/// Random changes hit every byte of a source that is no longer.
pub const SHORT: usize = 12;

/// The runs that show which bytes lead to a branch.
pub struct Probes {
    pub entry: Arc<Entry>,
    /// The first counter of the branch.
    branch: u32,
    /// Each flips one bit of its own byte.
    pub changes: Vec<Change>,
}

pub struct Focus {
    pub source: Source,
    /// Those that the run has tested last on its way to the branch come first.
    places: Vec<usize>,
}

fn site(compared: &Compared) -> Option<u32> {
    if let Compared::Numbers { counter, .. } = compared { Some(*counter) } else { None }
}

/// The last of the comparisons that a probe has changed, before its run went another way.
fn last_change(plain: &[&Compared], probed: &[&Compared]) -> Option<usize> {
    let shared = plain.iter().zip(probed).take_while(|(a, b)| site(a) == site(b)).count();
    (0..shared).rfind(|&at| plain[at] != probed[at])
}

impl Probes {
    pub fn new(branch: u32, entry: Arc<Entry>, source: Source, rng: &mut Rng) -> Option<Probes> {
        let bytes = entry.input.get(&source).filter(|bytes| bytes.len() > SHORT)?;
        let places = rng.choose_multiple(0..bytes.len(), MOST_IN_JOB);
        let flip = |at: usize| Change {
            source: source.clone(),
            part: at..at + 1,
            bytes: vec![bytes[at] ^ 1 << rng.u32(..8)],
        };
        let changes = entry.affordable(places.into_iter().map(flip).collect(), rng);
        Some(Probes { entry, branch, changes })
    }

    /// Takes the log of the entry itself, and then that of each change.
    pub fn focus<'a>(&self, mut logs: impl Iterator<Item = Vec<&'a Compared>>) -> Option<Focus> {
        let mut plain = logs.next()?;
        // A branch on a result compares nothing itself, and a run that it stops is soon over.
        plain.truncate(
            plain.iter().rposition(|own| site(own) == Some(self.branch)).map_or(usize::MAX, |at| at + 1),
        );
        let changed = self.changes.iter().zip(logs);
        let mut places: Vec<_> = changed
            .filter_map(|(change, log)| Some((last_change(&plain, &log)?, change.part.start)))
            .collect();
        places.sort_by_key(|&place| Reverse(place));
        let places: Vec<usize> = places.into_iter().take(MOST_PLACES).map(|(_, at)| at).collect();
        (!places.is_empty()).then(|| Focus { source: self.changes[0].source.clone(), places })
    }
}

impl Focus {
    /// Mostly one of the first few places, or the byte beside it.
    pub fn place(&self, rng: &mut Rng) -> usize {
        let most = self.places.len().min([2, 3, 6, MOST_PLACES][rng.usize(..4)]);
        self.places[rng.usize(..most)].saturating_add_signed([0, 0, 0, 0, 0, -1, 1, 2][rng.usize(..8)])
    }

    /// Changes a few of its bytes, or those that the program would read next.
    pub fn change(&self, rng: &mut Rng, bytes: &mut Vec<u8>) {
        if rng.u8(..3) == 0 {
            // One test may tie several bytes together, so that a change of fewer fails it.
            let count = [1, 2, 2, 3][rng.usize(..4)];
            return self.places.iter().take(count).for_each(|&at| bytes[at] = rng.u8(..));
        }
        for _ in 0..[1, 1, 2, 2, 3, 4][rng.usize(..6)] {
            let at = self.place(rng);
            if at >= bytes.len() {
                bytes.resize(at + 1, 0);
            }
            match rng.u8(..8) {
                0 | 1 => bytes[at] ^= 1 << rng.u32(..8),
                2 => bytes[at] = rng.u8(..) >> rng.u32(..8),
                kind @ (3 | 4) => {
                    let mut new = [0; 16];
                    rng.fill(&mut new);
                    let new = &new[..1 << rng.u32(1..5)];
                    match kind {
                        3 => replace(bytes, at..bytes.len().min(at + new.len()), new),
                        _ => chunks::grow_at(rng, bytes, at + 1, new),
                    }
                }
                _ => bytes[at] = rng.u8(..),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use instrument::Input;
    use instrument::fuzzer::Cost;

    use super::*;

    #[test]
    fn the_bytes_that_were_tested_last_before_the_branch_come_first() {
        // Byte 15 is tested, then byte 3 at the branch, and then byte 9.
        let log = |bytes: &[u8]| {
            [(1, 15), (2, 3), (3, 9)]
                .map(|(counter, at)| Compared::Numbers { counter, operands: [bytes[at].into(), 0] })
        };
        let entry = Arc::new(Entry::new(Input::from([(Source::Stdin, vec![0; 20])]), Cost::default()));
        let probes = Probes::new(2, entry.clone(), Source::Stdin, &mut Rng::with_seed(1)).unwrap();
        let inputs =
            [entry.input.clone()].into_iter().chain(probes.changes.iter().map(|own| own.apply(&entry.input)));
        let logs: Vec<_> = inputs.map(|input| log(&input[&Source::Stdin])).collect();
        assert_eq!(probes.focus(logs.iter().map(|log| log.iter().collect())).unwrap().places, [3, 15]);
    }
}
