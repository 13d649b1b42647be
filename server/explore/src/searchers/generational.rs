//! Generational search (Godefroid, Levin and Molnar, NDSS 2008): the children of the run that covered most that was new
//! go first, the shallowest first. With no score that is breadth-first search.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use symbolic::Context;

use super::{Phase, Pool, Searcher};
use crate::config::Order;
use crate::pending::{Offer, PendingBranch};
use crate::tree::Tree;

pub type Generational = Ranked<true>;
pub type BreadthFirst = Ranked<false>;

#[derive(Default)]
pub struct Ranked<const IS_SCORED: bool>(BinaryHeap<(u64, Reverse<PendingBranch>)>);

impl<const IS_SCORED: bool> Searcher for Ranked<IS_SCORED> {
    fn weight(&self, order: Order, _: Phase) -> Option<u64> {
        (order == if IS_SCORED { Order::Generational } else { Order::BreadthFirst }).then_some(0)
    }

    fn add(&mut self, _: &Context, offer: Offer) {
        self.0.push((if IS_SCORED { offer.novelty } else { 0 }, Reverse(offer.branch)));
    }

    fn select(&mut self, _: &mut Pool) -> Option<PendingBranch> {
        self.0.pop().map(|(_, Reverse(branch))| branch)
    }

    fn sweep(&mut self, tree: &Tree) {
        self.0.retain(|(_, Reverse(branch))| branch.is_open(tree));
    }
}
