//! Any pending branch, each as likely as another.

use super::{Phase, Pool, Searcher};
use crate::config::Order;
use crate::pending::PendingBranch;

#[derive(Default)]
pub struct Random;

impl Searcher for Random {
    fn weight(&self, order: Order, _: Phase) -> Option<u64> {
        match order {
            Order::Random => Some(0),
            Order::Priority => Some(8),
            _ => None,
        }
    }

    fn select(&mut self, pool: &mut Pool) -> Option<PendingBranch> {
        let position = pool.random_position()?;
        pool.all.swap_remove_back(position)
    }
}
