//! The interpolants of finished merge points, indexed so that a state meets only those that it may match.

use std::cmp::Reverse;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use solver::Terms;
use symbolic::{EnvironmentHashes, Location, View};

use crate::summary::Summary;

/// An interpolant is filed under this many of its reads: those written last, which differ most between paths.
const KEY_READS: usize = 10;
/// The work of one look-up: locations read, and interpolants handed over.
const MAX_PROBES: usize = 160;
const MAX_CANDIDATES: usize = 24;
/// All interpolants are dropped when they hold more than this.
const MAX_BYTES: usize = 100 << 20;
/// After so many misses in a row, a merge point is used only now and then.
const PATIENCE: u32 = 192;

pub struct Interpolant {
    pub summary: Summary,
    pub environment: EnvironmentHashes,
    /// Of the node that it came from.
    pub serial: u64,
}

#[derive(Default)]
struct TrieNode {
    locations: SmallVec<[Location; 1]>,
    interpolants: Vec<Arc<Interpolant>>,
}

#[derive(Default)]
struct Point {
    root: Option<usize>,
    count: u32,
    misses: u32,
}

#[derive(Default)]
pub struct Interpolants {
    /// By site and call stack.
    points: FxHashMap<u64, Point>,
    nodes: Vec<TrieNode>,
    edges: FxHashMap<(usize, Location, u64), usize>,
    bytes: usize,
}

impl Interpolants {
    pub fn count(&self, context: u64) -> u32 {
        self.points.get(&context).map_or(0, |point| point.count)
    }

    /// Counts a visit as a miss until [`Self::hit`] says otherwise. Returns whether it is worth the work.
    pub fn visit(&mut self, context: u64) -> bool {
        let point = self.points.entry(context).or_default();
        point.misses += u32::from(point.count > 0);
        // Visits are used in runs, since an interpolant tends to serve the paths right after its own.
        point.misses <= PATIENCE || (point.misses / 16).is_multiple_of((point.misses / PATIENCE + 1).min(32))
    }

    pub fn hit(&mut self, context: u64) {
        self.points.entry(context).or_default().misses = 0;
    }

    pub fn add(&mut self, terms: &Terms, context: u64, mut interpolant: Interpolant) {
        if self.bytes > MAX_BYTES {
            *self = Interpolants::default();
        }
        interpolant.summary.reads.sort_unstable_by_key(|read| Reverse(read.stamp));
        let edge_bytes = 2 * size_of::<((usize, Location, u64), usize)>();
        self.bytes += interpolant.summary.bytes() + KEY_READS * (size_of::<TrieNode>() + edge_bytes);
        let nodes = &mut self.nodes;
        let new_node = |nodes: &mut Vec<TrieNode>| {
            nodes.push(TrieNode::default());
            nodes.len() - 1
        };
        let point = self.points.entry(context).or_default();
        point.count += 1;
        let mut at = *point.root.get_or_insert_with(|| new_node(nodes));
        for read in interpolant.summary.reads.iter().take(KEY_READS) {
            let locations = &mut nodes[at].locations;
            if !locations.iter().rev().take(MAX_PROBES).any(|known| *known == read.location) {
                locations.push(read.location);
            }
            at = *self
                .edges
                .entry((at, read.location, read.content.key(terms)))
                .or_insert_with(|| new_node(nodes));
        }
        nodes[at].interpolants.push(Arc::new(interpolant));
    }

    /// The interpolants whose key the state has.
    pub fn branches(&self, view: &mut View) -> Vec<Arc<Interpolant>> {
        let (mut found, mut probes, environment) = (Vec::new(), 0, view.environment());
        let mut pending: Vec<usize> =
            self.points.get(&view.context()).and_then(|point| point.root).into_iter().collect();
        while let Some(at) = pending.pop() {
            let newest = self.nodes[at].interpolants.iter().rev().take(8 * MAX_CANDIDATES);
            let agreeing = newest
                .filter(|interpolant| interpolant.summary.uses.agree(&interpolant.environment, &environment));
            found.extend(agreeing.take(MAX_CANDIDATES - found.len()).cloned());
            let locations = &self.nodes[at].locations;
            let share = MAX_PROBES.saturating_sub(probes).div_ceil(3);
            for &location in &locations[locations.len().saturating_sub(share)..] {
                probes += 1;
                let key = view.content(location).map(|content| content.key(view.terms));
                pending.extend(key.and_then(|key| self.edges.get(&(at, location, key))));
            }
        }
        found
    }
}
