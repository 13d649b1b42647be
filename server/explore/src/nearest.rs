//! The open sides that lead towards a protocol violation, the nearest first.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::frontier::{Candidate, Direction};
use crate::tree::Tree;

/// A short way may be one that no input takes, so each try makes it count as this much longer.
const PENALTY: u32 = 2;
/// After so many tries, a direction is left to the other picks.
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
    pub fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    pub fn add(&mut self, candidate: Candidate, direction: Direction, distance: u16) {
        let index = *self.bucket_of.entry((direction, distance)).or_insert_with(|| {
            self.buckets.push(Bucket { distance, tries: 0, candidates: Vec::new() });
            self.buckets.len() - 1
        });
        self.buckets[index].candidates.push(candidate);
        self.enqueue(index);
    }

    fn enqueue(&mut self, index: usize) {
        let bucket = &mut self.buckets[index];
        if bucket.tries >= TRIES {
            bucket.candidates = Vec::new();
        } else if !bucket.candidates.is_empty() {
            self.queue.insert((u32::from(bucket.distance) + PENALTY * bucket.tries, index));
        }
    }

    pub fn take(&mut self, tree: &Tree) -> Option<Candidate> {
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
