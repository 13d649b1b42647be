//! Runs a batch of the fuzzer's inputs natively. Every worker does, on a process of its own.

use fuzz::Origin;

use super::{Stage, Yield};
use crate::budget::StageId;
use crate::explorer::Explorer;
use crate::host::Runner;
use crate::worker::Worker;

/// However busy the machine is.
const LEAST_RUNS: u64 = 10_000;

#[derive(Default)]
pub struct Fuzz {
    /// The program cannot be run this way.
    is_off: bool,
}

impl<H: Runner> Stage<H> for Fuzz {
    fn step(&mut self, worker: &mut Worker<H>) -> Result<Yield, H::Error> {
        if self.is_off {
            return Ok(Yield::Idle);
        }
        let (shared, offers) = (worker.explorer.shared, worker.explorer.corpus.take_offers());
        let code = shared.code(worker.cx);
        let ran = worker.explorer.unlocked(|| {
            let executor = worker.host.executor();
            let mut fuzzer = shared.fuzzer();
            offers.into_iter().for_each(|(input, origin)| fuzzer.offer(input, origin));
            let batch = fuzzer.plan(code, executor);
            drop(fuzzer);
            let results = batch.run(executor)?;
            Some((results.costs.len(), shared.fuzzer().learn(code, batch, results)))
        });
        let Some((runs, finders)) = ran else {
            self.is_off = true;
            return Ok(Yield::Idle);
        };
        worker.explorer.stats.native_runs += runs as u64;
        for (origin, stage) in [(Origin::Tree, StageId::Exhaust), (Origin::Solver, StageId::Follow)] {
            if finders.contains(&origin) {
                worker.explorer.budget.reward(stage);
            }
        }
        Ok(if finders.contains(&Origin::Fuzzer) { Yield::Fruitful } else { Yield::Worked })
    }

    fn may_rest(&self, explorer: &Explorer) -> bool {
        explorer.stats.native_runs >= LEAST_RUNS && !explorer.corpus.has_solved_offers()
    }
}
