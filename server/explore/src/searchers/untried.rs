//! The first candidate for each side of a check that no path has taken.

use rustc_hash::FxHashSet;
use symbolic::{Context, DecisionKind};

use super::{Pool, Searcher};
use crate::pending::{Candidate, Direction, Offer};

#[derive(Default)]
pub struct Untried {
    candidates: Vec<Candidate>,
    offered: FxHashSet<Direction>,
    taken: FxHashSet<Direction>,
}

impl Searcher for Untried {
    fn add(&mut self, _: &Context, Offer { candidate, direction, .. }: Offer) {
        if matches!(direction.kind, DecisionKind::Check(_)) {
            self.taken.insert(direction.opposite().uncounted());
            if !self.taken.contains(&direction.uncounted()) && self.offered.insert(direction) {
                self.candidates.push(candidate);
            }
        }
    }

    fn select(&mut self, _: &mut Pool) -> Option<Candidate> {
        self.candidates.pop()
    }
}
