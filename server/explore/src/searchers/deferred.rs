//! The pending branches that the solver could not decide quickly, and those that patience did not settle either.

use std::collections::VecDeque;

use solver::Effort;

use super::{Phase, Pool, Searcher};
use crate::config::Order;
use crate::pending::PendingBranch;

pub type Hard = Deferred<false>;
pub type Hardest = Deferred<true>;

#[derive(Default)]
pub struct Deferred<const IS_LAST: bool>(VecDeque<PendingBranch>);

impl<const IS_LAST: bool> Searcher for Deferred<IS_LAST> {
    fn weight(&self, _: Order, _: Phase) -> Option<u64> {
        Some(4)
    }

    fn put_off(&mut self, branch: PendingBranch, effort: Effort) {
        self.0.extend((effort == self.effort()).then_some(branch));
    }

    fn select(&mut self, _: &mut Pool) -> Option<PendingBranch> {
        self.0.pop_front()
    }

    fn effort(&self) -> Effort {
        if IS_LAST { Effort::Full } else { Effort::Patient }
    }
}
