//! Shares a search's time among its methods. One gets less the longer it has gone without reaching anything new.

use std::time::Duration;

/// What every method may spend in vain before it counts as having gone stale.
const BENEFIT: Duration = Duration::from_millis(20);
const MOST_STALE: u32 = 12;
/// What the other methods may spend, weighed, before a step that may take seconds.
const HEAD_START: Duration = Duration::from_millis(300);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// Taking the open sides of the main tree, which alone can make the search complete.
    Exhaust,
    /// Following what fuzzing has found, and taking the open sides of those runs.
    Follow,
    /// Running changed inputs natively.
    Fuzz,
}

#[derive(Clone, Copy, Default)]
struct Share {
    spent: Duration,
    /// What it had spent at its last new coverage.
    fruitful: Duration,
    /// What it has spent, weighed.
    charged: Duration,
}

#[derive(Default)]
pub struct Shares([Share; 3]);

impl Shares {
    /// How many times its fruitful time it has since spent in vain, roughly.
    pub fn staleness(&self, method: Method) -> u32 {
        let Share { spent, fruitful, .. } = self.0[method as usize];
        ((spent - fruitful).div_duration_f64(fruitful / 2 + BENEFIT) as u32).min(MOST_STALE)
    }

    pub fn by_turn(&self) -> [Method; 3] {
        let mut methods = [Method::Exhaust, Method::Follow, Method::Fuzz];
        methods.sort_by_key(|&method| self.0[method as usize].charged);
        methods
    }

    /// While paths merge, the main tree is likely to be finished soon, and the others yield to it.
    pub fn charge(&mut self, method: Method, time: Duration, has_new_coverage: bool, is_merging: bool) {
        let weight = match (method, is_merging) {
            (Method::Exhaust, true) => 1,
            (Method::Exhaust, false) => 1 + self.staleness(method).min(1),
            (_, true) => 4 + self.staleness(method),
            (_, false) => 1 + self.staleness(method),
        };
        let share = &mut self.0[method as usize];
        share.spent += time;
        share.charged += weight * time;
        if has_new_coverage {
            share.fruitful = share.spent;
        }
    }

    /// Lets the other methods go before the main tree's next step.
    pub fn give_way(&mut self) {
        self.0[Method::Exhaust as usize].charged += HEAD_START;
    }

    /// A method that had nothing to do earns no credit by that.
    pub fn pass(&mut self, idle: Method, taken: Method) {
        self.0[idle as usize].charged = self.0[idle as usize].charged.max(self.0[taken as usize].charged);
    }
}
