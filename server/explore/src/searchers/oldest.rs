//! The pending branch that has waited longest.

use super::{Phase, Pool, Searcher};
use crate::config::Order;
use crate::pending::PendingBranch;

#[derive(Default)]
pub struct Oldest;

impl Searcher for Oldest {
    /// A loop that never ends must not starve the rest of a depth-first search.
    fn weight(&self, order: Order, phase: Phase) -> Option<u64> {
        (order == Order::DepthFirst && phase != Phase::Opening).then_some(32)
    }

    fn select(&mut self, pool: &mut Pool) -> Option<PendingBranch> {
        pool.all.pop_front()
    }
}
