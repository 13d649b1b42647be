//! The inputs of a search: those worth keeping, and those that one stage has for another.

use std::collections::VecDeque;

use fuzz::Urgency;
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
    /// The interpreter has followed them, and the fuzzer has not seen them.
    followed: VecDeque<Input>,
    /// The fuzzer's entries that crash, read poison, or take a new edge.
    urgent: VecDeque<Input>,
    /// Those that take an edge a new number of times.
    counted: VecDeque<Input>,
    taken: u32,
    pub extended: Vec<Extended>,
}

impl Corpus {
    pub fn add_followed(&mut self, input: &Input, is_new_coverage: bool, is_fuzzed: bool) {
        self.since_new_coverage = if is_new_coverage { 0 } else { self.since_new_coverage + 1 };
        if is_new_coverage {
            self.new_coverage.push(input.clone());
        } else if self.others.len() < KEPT_AT_FIRST || self.since_new_coverage <= KEPT_AFTER_NEW_COVERAGE {
            self.others.push(input.clone());
        }
        if is_fuzzed && self.followed.len() < MOST_WAITING {
            self.followed.push_back(input.clone());
        }
    }

    pub fn take_followed(&mut self, most: usize) -> Vec<Input> {
        self.followed.drain(..self.followed.len().min(most)).collect()
    }

    pub fn add_fuzzed(&mut self, input: Input, urgency: Urgency) {
        match urgency {
            Urgency::Crash => self.urgent.push_front(input),
            Urgency::Edge => self.urgent.extend((self.urgent.len() < MOST_WAITING).then_some(input)),
            Urgency::Count => self.counted.extend((self.counted.len() < MOST_WAITING).then_some(input)),
        }
    }

    pub fn has_urgent(&self) -> bool {
        !self.urgent.is_empty()
    }

    /// An entry that is not urgent comes only at every third call.
    pub fn take_fuzzed(&mut self) -> Option<Input> {
        self.taken += 1;
        self.urgent.pop_front().or_else(|| self.taken.is_multiple_of(3).then(|| self.counted.pop_front())?)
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
