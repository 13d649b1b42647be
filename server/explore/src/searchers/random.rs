//! Any pending branch, each as likely as another.

use super::{Pool, Searcher};
use crate::pending::PendingBranch;

#[derive(Default)]
pub struct Random;

impl Searcher for Random {
    fn select(&mut self, pool: &mut Pool) -> Option<PendingBranch> {
        let position = pool.random_position()?;
        pool.all.swap_remove_back(position)
    }
}
