//! The direction that has been tried least, above all a branch that no run has taken. It is a form of subpath-guided
//! search (Li, Su, Wang and Li, OOPSLA 2013), with one branch and its caller in place of a subpath.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use symbolic::{Context, DecisionKind};

use super::{Pool, SAMPLE, Searcher};
use crate::pending::{Candidate, Direction, Offer};
use crate::tree::Tree;

/// How much less often a direction is tried once some run has taken it.
const COVERED_PENALTY: u64 = 6;

struct Bucket {
    direction: Direction,
    tries: u64,
    candidates: Vec<Candidate>,
}

#[derive(Default)]
pub struct Rarest {
    buckets: Vec<Bucket>,
    bucket_of: FxHashMap<Direction, usize>,
    /// The buckets that have candidates, by rank.
    queue: BTreeSet<(u64, usize)>,
    /// The directions that paths have taken, uncounted.
    taken: FxHashSet<Direction>,
}

impl Bucket {
    fn rank(&self, cx: &Context, taken: &FxHashSet<Direction>) -> u64 {
        let Direction { point, kind, side, scale, .. } = self.direction;
        match kind {
            DecisionKind::Branch(target) if !cx.is_covered(point, target, side) => self.tries,
            _ if !taken.contains(&self.direction.uncounted()) => 2 * self.tries + u64::from(scale > 1),
            _ => COVERED_PENALTY * (self.tries + 1),
        }
    }
}

impl Searcher for Rarest {
    fn add(&mut self, cx: &Context, Offer { candidate, direction, .. }: Offer) {
        self.taken.insert(direction.opposite().uncounted());
        let index = *self.bucket_of.entry(direction).or_insert_with(|| {
            self.buckets.push(Bucket { direction, tries: 0, candidates: Vec::new() });
            self.buckets.len() - 1
        });
        let bucket = &mut self.buckets[index];
        if bucket.candidates.is_empty() {
            self.queue.insert((bucket.rank(cx, &self.taken), index));
        }
        bucket.candidates.push(candidate);
    }

    fn select(&mut self, Pool { cx, tree, rng, .. }: &mut Pool) -> Option<Candidate> {
        loop {
            let (rank, index) = self.queue.pop_first()?;
            let bucket = &mut self.buckets[index];
            let mut taken = None;
            // Its direction may have been covered since it was ranked.
            while taken.is_none() && bucket.rank(cx, &self.taken) <= rank && !bucket.candidates.is_empty() {
                let length = bucket.candidates.len();
                let drawn =
                    (0..SAMPLE).map(|_| rng.usize(..length)).min_by_key(|&at| bucket.candidates[at].depth);
                let at = drawn.filter(|_| bucket.tries % 4 != 3).unwrap_or(length - 1);
                taken = Some(bucket.candidates.swap_remove(at)).filter(|candidate| candidate.is_open(tree));
            }
            bucket.tries += u64::from(taken.is_some());
            if !bucket.candidates.is_empty() {
                self.queue.insert((bucket.rank(cx, &self.taken), index));
            }
            if taken.is_some() {
                return taken;
            }
        }
    }

    fn sweep(&mut self, tree: &Tree) {
        self.buckets
            .iter_mut()
            .for_each(|bucket| bucket.candidates.retain(|candidate| candidate.is_open(tree)));
        self.queue.retain(|&(_, index)| !self.buckets[index].candidates.is_empty());
    }
}
