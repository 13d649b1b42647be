//! The open sides that lead towards a protocol violation, the nearest first.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use symbolic::Context;

use super::{Pool, Searcher};
use crate::config::Order;
use crate::pending::{Edge, Offer, PendingBranch};

/// A short way may be one that no input takes, so each try makes it count as this much longer.
const PENALTY: u32 = 2;
/// After so many tries, an edge is left to the other searchers.
const TRIES: u32 = 16;

/// Pending branches that lead the same way from the same distance.
struct Bucket {
    distance: u16,
    tries: u32,
    branches: Vec<PendingBranch>,
}

#[derive(Default)]
pub struct Nearest {
    buckets: Vec<Bucket>,
    bucket_of: FxHashMap<(Edge, u16), usize>,
    /// The buckets that have pending branches, by rank.
    queue: BTreeSet<(u32, usize)>,
}

impl Nearest {
    fn enqueue(&mut self, index: usize) {
        let bucket = &mut self.buckets[index];
        if bucket.tries >= TRIES {
            bucket.branches = Vec::new();
        } else if !bucket.branches.is_empty() {
            self.queue.insert((u32::from(bucket.distance) + PENALTY * bucket.tries, index));
        }
    }
}

impl Searcher for Nearest {
    fn serves(&self, order: Order) -> bool {
        matches!(order, Order::Auto | Order::Priority)
    }

    fn is_idle(&self) -> bool {
        self.queue.is_empty()
    }

    fn add(&mut self, _: &Context, Offer { branch, edge, distance, .. }: Offer) {
        let Some(distance) = distance else { return };
        let index = *self.bucket_of.entry((edge, distance)).or_insert_with(|| {
            self.buckets.push(Bucket { distance, tries: 0, branches: Vec::new() });
            self.buckets.len() - 1
        });
        self.buckets[index].branches.push(branch);
        self.enqueue(index);
    }

    fn select(&mut self, Pool { tree, .. }: &mut Pool) -> Option<PendingBranch> {
        loop {
            let (_, index) = self.queue.pop_first()?;
            let bucket = &mut self.buckets[index];
            let taken = std::iter::from_fn(|| bucket.branches.pop()).find(|branch| branch.is_open(tree));
            if taken.is_some() {
                bucket.tries += 1;
                self.enqueue(index);
                return taken;
            }
        }
    }
}
