//! The pending branches of one tree. An order interleaves [searchers](crate::searchers), each with a share of the work.

use std::collections::VecDeque;

use fastrand::Rng;
use solver::Effort;
use symbolic::Context;

use crate::Order;
use crate::pending::{Offer, PendingBranch};
use crate::searchers::SearcherId::{self, *};
use crate::searchers::{self, Phase, Pool, Searcher};
use crate::tree::Tree;

/// The work, in events, that the default order gives to depth-first search before it shares its time.
const HEAD_START: u64 = 30_000;
/// What a unit of work counts for, if its searcher has no weight now.
const OUT_OF_TURN: u64 = 4;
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
    /// Those that the order uses.
    listeners: Vec<SearcherId>,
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
            listeners: SearcherId::ALL
                .iter()
                .copied()
                .filter(|&id| searchers[id as usize].serves(order))
                .collect(),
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
        self.listeners.iter().for_each(|&id| self.searchers[id as usize].add(cx, offer));
    }

    /// Whether the order is depth-first, and most of its latest paths were merged.
    pub fn is_merging(&self) -> bool {
        matches!(self.order, Order::Auto | Order::DepthFirst)
            && self.merged.count_ones() >= 11
            && !self.is_endless
    }

    fn weight(&self, id: SearcherId) -> Option<u64> {
        let phase = match self.is_merging() {
            _ if self.total_work < HEAD_START && !self.is_endless => Phase::Opening,
            true => Phase::Merging,
            false => Phase::Spreading,
        };
        self.searchers[id as usize].weight(self.order, phase)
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
            self.listeners.iter().copied().filter(|&id| self.weight(id).is_some()).collect();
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
        self.work[id as usize] += self.weight(id).unwrap_or(OUT_OF_TURN) * work;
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
