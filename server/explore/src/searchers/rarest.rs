//! The edge that has been tried least, above all a branch that no run has taken. It is a form of subpath-guided
//! search (Li, Su, Wang and Li, OOPSLA 2013), with one branch and its caller in place of a subpath.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use symbolic::{Context, DecisionKind};

use super::{Phase, Pool, SAMPLE, Searcher};
use crate::config::Order;
use crate::pending::{Edge, Offer, PendingBranch};
use crate::tree::Tree;

/// How much less often an edge is tried once some run has taken it.
const COVERED_PENALTY: u64 = 6;

struct Bucket {
    edge: Edge,
    tries: u64,
    branches: Vec<PendingBranch>,
}

#[derive(Default)]
pub struct Rarest {
    buckets: Vec<Bucket>,
    bucket_of: FxHashMap<Edge, usize>,
    /// The buckets that have pending branches, by rank.
    queue: BTreeSet<(u64, usize)>,
    /// The edges that paths have taken, uncounted.
    taken: FxHashSet<Edge>,
}

impl Bucket {
    fn rank(&self, cx: &Context, taken: &FxHashSet<Edge>) -> u64 {
        let Edge { point, kind, side, scale, .. } = self.edge;
        match kind {
            DecisionKind::Branch(target) if !cx.is_covered(point, target, side) => self.tries,
            _ if !taken.contains(&self.edge.uncounted()) => 2 * self.tries + u64::from(scale > 1),
            _ => COVERED_PENALTY * (self.tries + 1),
        }
    }
}

impl Searcher for Rarest {
    fn weight(&self, order: Order, phase: Phase) -> Option<u64> {
        match (order, phase) {
            (Order::Auto, Phase::Merging) => Some(6),
            (Order::Auto, Phase::Spreading) | (Order::Priority, _) => Some(1),
            _ => None,
        }
    }

    fn add(&mut self, cx: &Context, Offer { branch, edge, .. }: Offer) {
        self.taken.insert(edge.opposite().uncounted());
        let index = *self.bucket_of.entry(edge).or_insert_with(|| {
            self.buckets.push(Bucket { edge, tries: 0, branches: Vec::new() });
            self.buckets.len() - 1
        });
        let bucket = &mut self.buckets[index];
        if bucket.branches.is_empty() {
            self.queue.insert((bucket.rank(cx, &self.taken), index));
        }
        bucket.branches.push(branch);
    }

    fn select(&mut self, Pool { cx, tree, rng, .. }: &mut Pool) -> Option<PendingBranch> {
        loop {
            let (rank, index) = self.queue.pop_first()?;
            let bucket = &mut self.buckets[index];
            let mut taken = None;
            // Its edge may have been covered since it was ranked.
            while taken.is_none() && bucket.rank(cx, &self.taken) <= rank && !bucket.branches.is_empty() {
                let length = bucket.branches.len();
                let drawn =
                    (0..SAMPLE).map(|_| rng.usize(..length)).min_by_key(|&at| bucket.branches[at].depth);
                let at = drawn.filter(|_| bucket.tries % 4 != 3).unwrap_or(length - 1);
                taken = Some(bucket.branches.swap_remove(at)).filter(|branch| branch.is_open(tree));
            }
            bucket.tries += u64::from(taken.is_some());
            if !bucket.branches.is_empty() {
                self.queue.insert((bucket.rank(cx, &self.taken), index));
            }
            if taken.is_some() {
                return taken;
            }
        }
    }

    fn sweep(&mut self, tree: &Tree) {
        self.buckets.iter_mut().for_each(|bucket| bucket.branches.retain(|branch| branch.is_open(tree)));
        self.queue.retain(|&(_, index)| !self.buckets[index].branches.is_empty());
    }
}
