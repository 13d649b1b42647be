//! The pending branch that has waited longest.

use super::{Pool, Searcher};
use crate::pending::PendingBranch;

#[derive(Default)]
pub struct Oldest;

impl Searcher for Oldest {
    fn select(&mut self, pool: &mut Pool) -> Option<PendingBranch> {
        pool.all.pop_front()
    }
}
