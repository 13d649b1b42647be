//! A pending branch near the root, which keeps inputs short.

use super::{Phase, Pool, SAMPLE, Searcher};
use crate::config::Order;
use crate::pending::PendingBranch;

#[derive(Default)]
pub struct Shallowest;

impl Searcher for Shallowest {
    fn weight(&self, order: Order, phase: Phase) -> Option<u64> {
        match (order, phase) {
            (Order::Auto, Phase::Merging) => Some(24),
            (Order::Auto, Phase::Spreading) => Some(8),
            _ => None,
        }
    }

    fn select(&mut self, pool: &mut Pool) -> Option<PendingBranch> {
        // It stays in the pool, whose order depth-first search needs.
        let tree = pool.tree;
        let drawn = (0..SAMPLE).filter_map(|_| pool.random_position().map(|position| pool.all[position]));
        drawn.filter(|branch| branch.is_open(tree)).min()
    }
}
