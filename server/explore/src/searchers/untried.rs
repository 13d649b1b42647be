//! The first pending branch for each side of a check that no path has taken.

use rustc_hash::FxHashSet;
use symbolic::{Context, DecisionKind};

use super::{Pool, Searcher};
use crate::config::Order;
use crate::pending::{Edge, Offer, PendingBranch};

#[derive(Default)]
pub struct Untried {
    branches: Vec<PendingBranch>,
    offered: FxHashSet<Edge>,
    taken: FxHashSet<Edge>,
}

impl Searcher for Untried {
    fn serves(&self, order: Order) -> bool {
        matches!(order, Order::Auto | Order::Priority)
    }

    fn add(&mut self, _: &Context, Offer { branch, edge, .. }: Offer) {
        if matches!(edge.kind, DecisionKind::Check(_)) {
            self.taken.insert(edge.opposite().uncounted());
            if !self.taken.contains(&edge.uncounted()) && self.offered.insert(edge) {
                self.branches.push(branch);
            }
        }
    }

    fn select(&mut self, _: &mut Pool) -> Option<PendingBranch> {
        self.branches.pop()
    }
}
