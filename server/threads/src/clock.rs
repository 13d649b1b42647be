//! Vector clocks.

use std::rc::Rc;

/// For each thread, the latest of its steps that is known to have come before. Copies share their numbers.
#[derive(Clone, Default)]
pub(crate) struct Clock(Rc<Vec<u32>>);

impl Clock {
    pub fn get(&self, thread: usize) -> u32 {
        self.0.get(thread).copied().unwrap_or(0)
    }

    pub fn raise(&mut self, thread: usize, time: u32) {
        if self.get(thread) < time {
            let times = Rc::make_mut(&mut self.0);
            times.resize(times.len().max(thread + 1), 0);
            times[thread] = time;
        }
    }

    pub fn join(&mut self, other: &Clock) {
        other.0.iter().enumerate().for_each(|(thread, &time)| self.raise(thread, time));
    }

    /// Whether it knows of a step after `time` by any thread but one.
    pub fn knows_after(&self, time: u32, except: usize) -> bool {
        self.0.iter().enumerate().any(|(thread, &own)| thread != except && own > time)
    }
}
