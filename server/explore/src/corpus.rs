//! The inputs of a search: those worth keeping, and those that one stage has for another.

use fuzz::Origin;
use instrument::Input;

use crate::tree::NodeId;

/// Inputs are kept from the start of a search, and after each one that reached new code, which may have faulted.
const KEPT_AT_FIRST: usize = 200;
const KEPT_AFTER_NEW_COVERAGE: usize = 12;
const MOST_WAITING: usize = 2048;

/// An input that is longer than flipping one decision would make it.
pub enum Extended {
    /// It has a place in the main tree.
    Within(Input),
    /// With the root of a tree of its own, if it joins one.
    Beyond(Input, Option<NodeId>),
}

#[derive(Default)]
pub struct Corpus {
    /// The minimised corpus.
    new_coverage: Vec<Input>,
    others: Vec<Input>,
    since_new_coverage: usize,
    /// Those that the fuzzer is yet to run.
    offers: Vec<(Input, Origin)>,
    pub extended: Vec<Extended>,
}

impl Corpus {
    pub fn add_followed(&mut self, input: &Input, is_new_coverage: bool) {
        self.since_new_coverage = if is_new_coverage { 0 } else { self.since_new_coverage + 1 };
        if is_new_coverage {
            self.new_coverage.push(input.clone());
        } else if self.others.len() < KEPT_AT_FIRST || self.since_new_coverage <= KEPT_AFTER_NEW_COVERAGE {
            self.others.push(input.clone());
        }
    }

    pub fn offer(&mut self, input: Input, origin: Origin) {
        if self.offers.len() < MOST_WAITING {
            self.offers.push((input, origin));
        }
    }

    pub fn take_offers(&mut self) -> Vec<(Input, Origin)> {
        std::mem::take(&mut self.offers)
    }

    pub fn has_solved_offers(&self) -> bool {
        self.offers.iter().any(|(_, origin)| *origin == Origin::Solver)
    }

    /// The latest, and one for the main tree first if that `is_open`.
    pub fn take_extended(&mut self, is_open: bool) -> Option<Extended> {
        let last = |is_within| {
            self.extended.iter().rposition(|input| matches!(input, Extended::Within(_)) == is_within)
        };
        // A huge one may use up the search's memory.
        let is_modest = |input: &Extended| matches!(input, Extended::Beyond(input, _) if instrument::fuzzer::length(input) as u64 <= 2 * symbolic::CAPACITIES[2]);
        let position = last(true)
            .filter(|_| is_open)
            .or_else(|| self.extended.iter().rposition(is_modest))
            .or_else(|| last(false))?;
        Some(self.extended.remove(position))
    }

    /// Those that reached new code come first.
    pub fn take_minimised(&mut self) -> Vec<Input> {
        self.new_coverage.drain(..).chain(self.others.drain(..)).collect()
    }
}
