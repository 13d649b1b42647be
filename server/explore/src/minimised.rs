//! The inputs of a search that are worth keeping.

use instrument::Input;

/// Inputs are kept from the start of a search, and after each one that reached new code, which may have faulted.
const KEPT_AT_FIRST: usize = 200;
const KEPT_AFTER_NEW_COVERAGE: usize = 12;

#[derive(Default)]
pub struct MinimisedCorpus {
    new_coverage: Vec<Input>,
    others: Vec<Input>,
    since_new_coverage: usize,
}

impl MinimisedCorpus {
    pub fn add(&mut self, input: &Input, is_new_coverage: bool) {
        self.since_new_coverage = if is_new_coverage { 0 } else { self.since_new_coverage + 1 };
        if is_new_coverage {
            self.new_coverage.push(input.clone());
        } else if self.others.len() < KEPT_AT_FIRST || self.since_new_coverage <= KEPT_AFTER_NEW_COVERAGE {
            self.others.push(input.clone());
        }
    }

    /// Those that reached new code come first.
    pub fn take(&mut self) -> Vec<Input> {
        self.new_coverage.drain(..).chain(self.others.drain(..)).collect()
    }
}
