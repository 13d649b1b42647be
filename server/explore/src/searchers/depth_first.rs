//! The newest pending branch. It finishes subtrees, and only a finished one gives an interpolant.

use super::{Pool, Searcher};
use crate::pending::PendingBranch;

#[derive(Default)]
pub struct DepthFirst;

impl Searcher for DepthFirst {
    fn select(&mut self, pool: &mut Pool) -> Option<PendingBranch> {
        pool.all.pop_back()
    }
}
