//! Shares a program's time among its entries.
//!
//! Most functions are done in milliseconds and a few never are. So each first gets a short turn, and those that
//! used it up then start again and share the rest.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

const SHORTEST: Duration = Duration::from_millis(40);
const LONGEST: Duration = Duration::from_millis(300);

/// A fault that is met at the end of a turn may take this long to confirm.
pub const GRACE: Duration = Duration::from_secs(2);

pub struct Turns {
    weights: Vec<u32>,
    end: Instant,
    short: Duration,
    first: VecDeque<usize>,
    second: VecDeque<usize>,
    /// The entry whose short turn this is.
    trying: Option<usize>,
}

impl Turns {
    pub fn of(options: &super::Options, config: &explore::Config, end: Instant) -> Turns {
        let harness = options.harness.as_deref();
        let weight = |entry: &report::Entry| harness.map_or(1, |harness| harness.weight(&entry.function));
        let weights: Vec<u32> = options.entries.iter().map(weight).collect();
        // A limit on paths is meant to give the same search on every machine, which a short turn would not.
        let in_two_rounds = harness.is_some()
            && options.settings.max_paths.is_none()
            && (config.order == explore::Order::Auto || weights.len() > 1);
        let all: VecDeque<usize> = (0..weights.len()).collect();
        let short = end.saturating_duration_since(Instant::now()) / (4 * all.len().max(1) as u32);
        let (first, second) = if in_two_rounds { (all, VecDeque::new()) } else { (VecDeque::new(), all) };
        Turns { weights, end, short: short.clamp(SHORTEST, LONGEST), first, second, trying: None }
    }

    /// Makes up for time that was not spent searching.
    pub fn extend(&mut self, time: Duration) {
        self.end += time;
    }

    pub fn is_short(&self) -> bool {
        self.trying.is_some()
    }

    /// The next entry and its deadline. `ran_out` tells whether the last one was stopped by its own.
    pub fn next(&mut self, ran_out: bool, has_had_turn: impl Fn(usize) -> bool) -> Option<(usize, Instant)> {
        self.second.extend(self.trying.take().filter(|_| ran_out));
        let now = Instant::now();
        if let Some(entry) = self.first.pop_front() {
            self.trying = Some(entry);
            return Some((entry, self.end.min(now + self.short)));
        }
        let left = self.end.saturating_duration_since(now);
        loop {
            let total: u32 = self.second.iter().map(|&entry| self.weights[entry]).sum();
            let share = |entry: usize| left.mul_f64(f64::from(self.weights[entry]) / f64::from(total));
            // A second turn that is hardly longer would only repeat the first, so the others get its time.
            match self.second.back() {
                Some(&last) if has_had_turn(last) && share(last) < 2 * self.short => {
                    _ = self.second.pop_back()
                }
                _ => {
                    let deadline = now + share(*self.second.front()?);
                    return Some((self.second.pop_front()?, deadline));
                }
            }
        }
    }
}
