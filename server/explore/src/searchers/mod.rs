//! Searchers choose the next branch to take, after those of KLEE (Cadar, Dunbar and Engler, OSDI 2008).
//!
//! Unlike KLEE's, they are not told when a branch closes. One that they hold may have been taken or subsumed since, so
//! they skip those. A searcher is one file here and one line in the registry.

use std::collections::VecDeque;

use fastrand::Rng;
use solver::Effort;
use symbolic::Context;

use crate::pending::{Candidate, Offer};
use crate::tree::Tree;

/// The shallowest of so many candidates stands for the shallowest of all.
const SAMPLE: usize = 16;

/// What all searchers share.
pub struct Pool<'a, 'p> {
    /// Every candidate, oldest first.
    pub all: &'a mut VecDeque<Candidate>,
    pub tree: &'a Tree,
    pub cx: &'a Context<'p>,
    pub rng: &'a mut Rng,
}

pub trait Searcher: Send {
    /// Hears of each new candidate, if the order uses this searcher.
    fn add(&mut self, _: &Context, _: Offer) {}

    /// Hears of a candidate that the solver could not decide with less than this effort.
    fn put_off(&mut self, _: Candidate, _: Effort) {}

    /// `None` if it has nothing to offer now.
    fn select(&mut self, pool: &mut Pool) -> Option<Candidate>;

    /// Whether `select` is sure to give nothing.
    fn is_idle(&self) -> bool {
        false
    }

    /// Drops the candidates that have closed.
    fn sweep(&mut self, _: &Tree) {}

    /// What the solver may spend on its candidates.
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

        /// By [`SearcherId`].
        pub fn all() -> Vec<Box<dyn Searcher>> {
            vec![$($(Box::<$file::$searcher>::default(),)+)+]
        }
    };
}

registry! {
    deferred::{Hard, Hardest},
    depth_first::{DepthFirst},
    generational::{BreadthFirst, Generational},
    nearest::{Nearest},
    oldest::{Oldest},
    random::{Random},
    rarest::{Rarest},
    shallowest::{Shallowest},
    untried::{Untried},
}

impl Pool<'_, '_> {
    fn random_position(&mut self) -> Option<usize> {
        (!self.all.is_empty()).then(|| self.rng.usize(..self.all.len()))
    }
}
