//! Values that a program takes in bulk are zero beyond the input, and too many to solve for. They are tried once at random.

use instrument::{Input, Source};
use symbolic::Reads;

use crate::host::Runner;
use crate::worker::Worker;

/// A run takes values in bulk if so many of their bytes lie beyond its input.
const LEAST_BYTES: usize = 1 << 16;
const TRIED_BYTES: usize = 2 << 20;

impl<H: Runner> Worker<'_, '_, '_, H> {
    pub fn try_random_bulk(&mut self, input: &Input, reads: &Reads) -> Result<(), H::Error> {
        let given = input.get(&Source::Values).map_or(0, Vec::len);
        let is_bulk = reads.position(&Source::Values) + reads.held > given + LEAST_BYTES;
        if !is_bulk
            || !self.explorer.config.fuzzes
            || std::mem::replace(&mut self.explorer.has_tried_bulk, true)
        {
            return Ok(());
        }
        let (mut longer, mut rng) = (input.clone(), fastrand::Rng::with_seed(self.explorer.config.seed));
        let tail = std::iter::repeat_with(|| rng.u8(..)).take(TRIED_BYTES.saturating_sub(given));
        longer.entry(Source::Values).or_default().extend(tail);
        self.examine(longer, true).map(drop)
    }
}
