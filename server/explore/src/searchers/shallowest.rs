//! A pending branch near the root, which keeps inputs short.

use super::{Pool, SAMPLE, Searcher};
use crate::pending::PendingBranch;

#[derive(Default)]
pub struct Shallowest;

impl Searcher for Shallowest {
    fn select(&mut self, pool: &mut Pool) -> Option<PendingBranch> {
        // It stays in the pool, whose order depth-first search needs.
        let tree = pool.tree;
        let drawn = (0..SAMPLE).filter_map(|_| pool.random_position().map(|position| pool.all[position]));
        drawn.filter(|branch| branch.is_open(tree)).min()
    }
}
