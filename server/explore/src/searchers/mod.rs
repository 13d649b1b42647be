//! Searchers choose the next branch to take, after those of KLEE (Cadar, Dunbar and Engler, OSDI 2008).
//!
//! Unlike KLEE's, they are not told when a branch closes. One that they hold may have been taken or subsumed since, so
//! they skip those. A searcher is one file here and one line in the registry.

use std::collections::VecDeque;

use fastrand::Rng;
use solver::Effort;
use symbolic::Context;

use crate::config::Order;
use crate::pending::{Offer, PendingBranch};
use crate::tree::Tree;

/// The shallowest of so many pending branches stands for the shallowest of all.
const SAMPLE: usize = 16;

/// What all searchers share.
pub struct Pool<'a, 'p> {
    /// Every pending branch, oldest first.
    pub all: &'a mut VecDeque<PendingBranch>,
    pub tree: &'a Tree,
    pub cx: &'a Context<'p>,
    pub rng: &'a mut Rng,
}

/// How a search is going.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// It has done little work so far.
    Opening,
    /// Most of its latest depth-first paths were merged.
    Merging,
    Spreading,
}

pub trait Searcher: Send {
    /// What a unit of its work counts for. Of those that have a weight, the one that has had least selects next.
    fn weight(&self, _: Order, _: Phase) -> Option<u64> {
        None
    }

    /// Whether the order uses it at all.
    fn serves(&self, order: Order) -> bool {
        [Phase::Opening, Phase::Merging, Phase::Spreading]
            .into_iter()
            .any(|phase| self.weight(order, phase).is_some())
    }

    /// Hears of each new pending branch, if the order uses this searcher.
    fn add(&mut self, _: &Context, _: Offer) {}

    /// Hears of a pending branch that the solver could not decide with less than this effort.
    fn put_off(&mut self, _: PendingBranch, _: Effort) {}

    /// `None` if it has nothing to offer now.
    fn select(&mut self, pool: &mut Pool) -> Option<PendingBranch>;

    /// Whether `select` is sure to give nothing.
    fn is_idle(&self) -> bool {
        false
    }

    /// Drops the pending branches that have closed.
    fn sweep(&mut self, _: &Tree) {}

    /// What the solver may spend on its pending branches.
    fn effort(&self) -> Effort {
        Effort::Quick
    }
}

macro_rules! registry {
    ($($file:ident::{$($searcher:ident),+},)+) => {
        $(mod $file;)+

        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum SearcherId {
            $($($searcher,)+)+
        }

        impl SearcherId {
            pub const ALL: &[SearcherId] = &[$($(SearcherId::$searcher,)+)+];
        }

        /// By [`SearcherId`].
        pub fn all() -> Vec<Box<dyn Searcher>> {
            vec![$($(Box::<$file::$searcher>::default(),)+)+]
        }
    };
}

// Of those that have had the same work, the first here goes next.
registry! {
    depth_first::{DepthFirst},
    generational::{BreadthFirst, Generational},
    rarest::{Rarest},
    shallowest::{Shallowest},
    oldest::{Oldest},
    random::{Random},
    nearest::{Nearest},
    untried::{Untried},
    deferred::{Hard, Hardest},
}

impl Pool<'_, '_> {
    fn random_position(&mut self) -> Option<usize> {
        (!self.all.is_empty()).then(|| self.rng.usize(..self.all.len()))
    }
}
