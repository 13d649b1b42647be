//! The pending branches of one tree. An order interleaves [searchers](crate::searchers), each with a share of the work.

use std::collections::VecDeque;

use fastrand::Rng;
use solver::Effort;
use symbolic::Context;

use crate::Order;
use crate::pending::{Offer, PendingBranch};
use crate::searchers::SearcherId::{self, *};
use crate::searchers::{self, Pool, Searcher};
use crate::tree::Tree;

/// The work, in events, that the default order gives to depth-first search before it shares its time.
const HEAD_START: u64 = 30_000;
/// What a unit of work on hard queries counts for.
const HARD_SHARE: u64 = 4;
/// The hardest may take seconds each, so they wait until the others have had this much work, or have none.
const HARDEST_DELAY: u64 = 4_000_000;
const LEAST_SWEPT: usize = 1 << 12;

pub struct Frontier {
    order: Order,
    rng: Rng,
    /// Pending branches stay until they are selected or swept, though they may have closed.
    all: VecDeque<PendingBranch>,
    /// By id, and so is the work of each, weighed by its share.
    searchers: Vec<Box<dyn Searcher>>,
    work: Vec<u64>,
    total_work: u64,
    /// Of the last 16 depth-first paths, those that were merged. It starts out hopeful.
    merged: u16,
    /// Some path may have no end, so that depth-first search would never come back.
    pub is_endless: bool,
    sweep_at: usize,
}

impl Frontier {
    pub fn new(order: Order, seed: u64) -> Frontier {
        let searchers = searchers::all();
        let mut work = vec![0; searchers.len()];
        work[Hardest as usize] = HARDEST_DELAY;
        Frontier {
            order,
            rng: Rng::with_seed(seed),
            all: VecDeque::new(),
            searchers,
            work,
            total_work: 0,
            merged: u16::MAX,
            is_endless: false,
            sweep_at: LEAST_SWEPT,
        }
    }

    pub fn add(&mut self, cx: &Context, offer: Offer) {
        self.all.push_back(offer.branch);
        // Those of the order that keep queues of their own.
        let listeners: &[SearcherId] = match self.order {
            Order::Auto | Order::Priority => &[Untried, Rarest, Nearest],
            Order::BreadthFirst => &[BreadthFirst],
            Order::Generational => &[Generational],
            Order::DepthFirst | Order::Random => &[],
        };
        listeners.iter().for_each(|&id| self.searchers[id as usize].add(cx, offer));
    }

    /// Whether the order is depth-first, and most of its latest paths were merged.
    pub fn is_merging(&self) -> bool {
        matches!(self.order, Order::Auto | Order::DepthFirst)
            && self.merged.count_ones() >= 11
            && !self.is_endless
    }

    /// The searchers of the order, each with what a unit of its work counts for.
    fn shares(&self) -> &'static [(SearcherId, u64)] {
        match self.order {
            Order::Auto | Order::DepthFirst if self.total_work < HEAD_START && !self.is_endless => {
                &[(DepthFirst, 0)]
            }
            Order::Auto if self.is_merging() => &[(DepthFirst, 1), (Rarest, 6), (Shallowest, 24)],
            Order::Auto => &[(DepthFirst, 16), (Rarest, 1), (Shallowest, 8)],
            // A loop that never ends must not starve the rest.
            Order::DepthFirst => &[(DepthFirst, 1), (Oldest, 32)],
            Order::BreadthFirst => &[(BreadthFirst, 0)],
            Order::Generational => &[(Generational, 0)],
            Order::Random => &[(Random, 0)],
            Order::Priority => &[(Rarest, 1), (Random, 8)],
        }
    }

    pub fn next(
        &mut self,
        cx: &Context,
        tree: &Tree,
        random_share: f64,
    ) -> Option<(PendingBranch, SearcherId)> {
        self.sweep(tree);
        for id in self.guide(random_share).into_iter().chain([Untried]) {
            if let Some(branch) = self.select(cx, tree, id) {
                return Some((branch, id));
            }
        }
        let mut ids: Vec<SearcherId> =
            self.shares().iter().map(|share| share.0).chain([Hard, Hardest]).collect();
        ids.sort_by_key(|&id| self.work[id as usize]);
        for (position, &id) in ids.iter().enumerate() {
            if let Some(branch) = self.select(cx, tree, id) {
                // A searcher that had nothing to offer earns no credit by that.
                ids[..position].iter().for_each(|&idle| self.work[idle as usize] = self.work[id as usize]);
                return Some((branch, id));
            }
        }
        None
    }

    fn select(&mut self, cx: &Context, tree: &Tree, id: SearcherId) -> Option<PendingBranch> {
        let (searcher, mut pool) =
            (&mut self.searchers[id as usize], Pool { all: &mut self.all, tree, cx, rng: &mut self.rng });
        std::iter::from_fn(|| searcher.select(&mut pool)).find(|branch| branch.is_open(tree))
    }

    /// The searcher that goes first while a protocol violation is in sight. Random choices keep a greedy search from
    /// neglecting the pending branches near the root.
    fn guide(&mut self, random_share: f64) -> Option<SearcherId> {
        match self.order {
            _ if self.searchers[Nearest as usize].is_idle() => None,
            Order::Priority => Some(if self.rng.f64() < random_share { Random } else { Nearest }),
            Order::Auto if self.total_work >= HEAD_START => (self.rng.u8(..4) == 0).then_some(Nearest),
            _ => None,
        }
    }

    pub fn effort(&self, id: SearcherId) -> Effort {
        self.searchers[id as usize].effort()
    }

    /// Counts the work that a pending branch took, and for one that gave a path, whether that was merged.
    pub fn charge(&mut self, id: SearcherId, work: u64, was_merged: Option<bool>) {
        let weight = self.shares().iter().find(|share| share.0 == id).map_or(HARD_SHARE, |share| share.1);
        self.work[id as usize] += weight * work;
        self.total_work += work;
        if let (DepthFirst, Some(was_merged)) = (id, was_merged) {
            self.merged = self.merged << 1 | u16::from(was_merged);
        }
    }

    /// Keeps the pending branch until the solver may spend this effort on it.
    pub fn put_off(&mut self, branch: PendingBranch, effort: Effort) {
        self.searchers.iter_mut().for_each(|searcher| searcher.put_off(branch, effort));
    }

    /// Whether depth-first search would take the pending branch now.
    pub fn is_deepest(&self, tree: &Tree, branch: PendingBranch) -> bool {
        self.all.iter().rev().take(64).find(|other| other.is_open(tree)) == Some(&branch)
    }

    pub fn total_work(&self) -> u64 {
        self.total_work
    }

    fn sweep(&mut self, tree: &Tree) {
        if self.all.len() >= self.sweep_at {
            self.all.retain(|branch| branch.is_open(tree));
            self.searchers.iter_mut().for_each(|searcher| searcher.sweep(tree));
            self.sweep_at = (2 * self.all.len()).max(LEAST_SWEPT);
        }
    }

    /// The deeper half of the open pending branches.
    pub fn deeper_half(&self, tree: &Tree) -> Vec<PendingBranch> {
        let mut open: Vec<PendingBranch> =
            self.all.iter().copied().filter(|branch| branch.is_open(tree)).collect();
        open.sort_unstable();
        open.split_off(open.len() / 2)
    }
}
