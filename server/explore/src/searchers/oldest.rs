//! The candidate that has waited longest.

use super::{Pool, Searcher};
use crate::pending::Candidate;

#[derive(Default)]
pub struct Oldest;

impl Searcher for Oldest {
    fn select(&mut self, pool: &mut Pool) -> Option<Candidate> {
        pool.all.pop_front()
    }
}
