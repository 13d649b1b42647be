//! The newest pending branch. It finishes subtrees, and only a finished one gives an interpolant.

use super::{Phase, Pool, Searcher};
use crate::config::Order;
use crate::pending::PendingBranch;

#[derive(Default)]
pub struct DepthFirst;

impl Searcher for DepthFirst {
    fn weight(&self, order: Order, phase: Phase) -> Option<u64> {
        match (order, phase) {
            (Order::Auto | Order::DepthFirst, Phase::Opening) => Some(0),
            (Order::Auto, Phase::Spreading) => Some(16),
            (Order::Auto | Order::DepthFirst, _) => Some(1),
            _ => None,
        }
    }

    fn select(&mut self, pool: &mut Pool) -> Option<PendingBranch> {
        pool.all.pop_back()
    }
}
