//! The open sides that lead towards a protocol violation, the nearest first.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use symbolic::Context;

use super::{Pool, Searcher};
use crate::pending::{Candidate, Direction, Offer};

/// A short way may be one that no input takes, so each try makes it count as this much longer.
const PENALTY: u32 = 2;
/// After so many tries, a direction is left to the other searchers.
const TRIES: u32 = 16;

/// Candidates that lead the same way from the same distance.
struct Bucket {
    distance: u16,
    tries: u32,
    candidates: Vec<Candidate>,
}

#[derive(Default)]
pub struct Nearest {
    buckets: Vec<Bucket>,
    bucket_of: FxHashMap<(Direction, u16), usize>,
    /// The buckets that have candidates, by rank.
    queue: BTreeSet<(u32, usize)>,
}

impl Nearest {
    fn enqueue(&mut self, index: usize) {
        let bucket = &mut self.buckets[index];
        if bucket.tries >= TRIES {
            bucket.candidates = Vec::new();
        } else if !bucket.candidates.is_empty() {
            self.queue.insert((u32::from(bucket.distance) + PENALTY * bucket.tries, index));
        }
    }
}

impl Searcher for Nearest {
    fn is_idle(&self) -> bool {
        self.queue.is_empty()
    }

    fn add(&mut self, _: &Context, Offer { candidate, direction, distance, .. }: Offer) {
        let Some(distance) = distance else { return };
        let index = *self.bucket_of.entry((direction, distance)).or_insert_with(|| {
            self.buckets.push(Bucket { distance, tries: 0, candidates: Vec::new() });
            self.buckets.len() - 1
        });
        self.buckets[index].candidates.push(candidate);
        self.enqueue(index);
    }

    fn select(&mut self, Pool { tree, .. }: &mut Pool) -> Option<Candidate> {
        loop {
            let (_, index) = self.queue.pop_first()?;
            let bucket = &mut self.buckets[index];
            let taken =
                std::iter::from_fn(|| bucket.candidates.pop()).find(|candidate| candidate.is_open(tree));
            if taken.is_some() {
                bucket.tries += 1;
                self.enqueue(index);
                return taken;
            }
        }
    }
}
