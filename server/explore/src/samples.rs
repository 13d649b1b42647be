//! The inputs of a search that are worth keeping.

use instrument::Input;

/// Inputs are kept from the start of a search, and after each one that reached new code, which may have faulted.
const KEPT_AT_FIRST: usize = 200;
const KEPT_AFTER_NEWS: usize = 12;

#[derive(Default)]
pub struct Samples {
    news: Vec<Input>,
    others: Vec<Input>,
    since_news: usize,
}

impl Samples {
    pub fn add(&mut self, input: &Input, is_news: bool) {
        self.since_news = if is_news { 0 } else { self.since_news + 1 };
        if is_news {
            self.news.push(input.clone());
        } else if self.others.len() < KEPT_AT_FIRST || self.since_news <= KEPT_AFTER_NEWS {
            self.others.push(input.clone());
        }
    }

    /// Those that reached new code come first.
    pub fn take(&mut self) -> Vec<Input> {
        self.news.drain(..).chain(self.others.drain(..)).collect()
    }
}
