//! The whole states met at the heads of loops that read input. One that comes again is not unrolled again.

use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};
use solver::Solver;
use symbolic::{Read, Uses, View};

use crate::interpolants::Interpolant;
use crate::summary::{CoreLiteral, Summary};

/// No state is added once they hold this much.
const MAX_BYTES: usize = 50 << 20;
const MAX_ALIKE: usize = 16;

/// Each state is an interpolant on everything that is live, made before its subtree is finished.
#[derive(Default)]
pub struct Visited {
    states: FxHashMap<u64, Vec<Arc<Interpolant>>>,
    bytes: usize,
    /// Ends when the subtree of a state is cut short, which voids all that rested on the states.
    pub epoch: u32,
}

/// The live registers, and a hash that is equal for states that may match.
pub struct LiveState {
    reads: Vec<Read>,
    key: u64,
}

impl LiveState {
    pub fn of(view: &View) -> LiveState {
        let reads = view.live_registers();
        let keys: Vec<u64> = reads.iter().map(|read| read.content.key(view.terms)).collect();
        LiveState { key: FxBuildHasher.hash_one((view.context(), view.environment(), keys)), reads }
    }
}

impl Visited {
    pub fn branches(&self, state: &LiveState) -> Vec<Arc<Interpolant>> {
        self.states.get(&state.key).cloned().unwrap_or_default()
    }

    /// Returns whether there was room for it.
    pub fn add(&mut self, view: &mut View, state: LiveState, serial: u64) -> bool {
        if self.bytes > MAX_BYTES || self.branches(&state).len() >= MAX_ALIKE {
            return false;
        }
        let held = state
            .reads
            .iter()
            .flat_map(|read| read.content.terms())
            .chain(view.environment_terms(Uses::all()));
        let core_literal =
            |decision| CoreLiteral { decision, against: None, literal: view.path[decision as usize] };
        let core_literals =
            Solver::relevant(view.terms, view.path, held).into_iter().map(core_literal).collect();
        let summary = Summary {
            reads: state.reads,
            core_literals,
            uses: Uses::all(),
            opaque: false,
            provisional: Some(self.epoch),
        };
        self.bytes += size_of::<Interpolant>() + summary.bytes();
        self.states.entry(state.key).or_default().push(Arc::new(Interpolant {
            summary,
            environment: view.environment(),
            serial,
        }));
        true
    }

    pub fn void(&mut self) {
        *self = Visited { epoch: self.epoch + 1, ..Visited::default() };
    }
}
