//! Runs a batch of mutated inputs natively, and adds those with new coverage to the corpus.

use fuzz::{Fuzzer, Urgency};

use super::{Role, Stage, Yield};
use crate::explorer::Explorer;
use crate::host::Runner;
use crate::worker::Worker;

/// However busy the machine is.
const LEAST_RUNS: u64 = 2000;

pub struct Fuzz {
    /// Only the main worker fuzzes, and only while the program can be run that way.
    is_on: bool,
    fuzzer: Option<Fuzzer>,
}

impl Fuzz {
    pub fn new(role: Role) -> Fuzz {
        Fuzz { is_on: role == Role::Main, fuzzer: None }
    }
}

impl<H: Runner> Stage<H> for Fuzz {
    fn step(&mut self, worker: &mut Worker<H>) -> Result<Yield, H::Error> {
        if !self.is_on {
            return Ok(Yield::Idle);
        }
        let (config, cx) = (worker.explorer.config, &worker.cx);
        let fuzzer = self.fuzzer.get_or_insert_with(|| {
            worker.explorer.unlocked(|| Fuzzer::new(cx.program, cx.sites, config.seed, &config.seed_corpus))
        });
        let followed = worker.explorer.corpus.take_followed(fuzzer.batch());
        let Some((entries, runs)) = worker.explorer.unlocked(|| fuzzer.run(worker.host.executor(), followed))
        else {
            self.is_on = false;
            return Ok(Yield::Idle);
        };
        worker.explorer.stats.native_runs += runs as u64;
        let has_new_coverage = entries.iter().any(|&(_, urgency)| urgency > Urgency::Count);
        entries.into_iter().for_each(|(input, urgency)| worker.explorer.corpus.add_fuzzed(input, urgency));
        Ok(if has_new_coverage { Yield::NewCoverage } else { Yield::Worked })
    }

    fn may_rest(&self, explorer: &Explorer) -> bool {
        explorer.stats.native_runs >= LEAST_RUNS
    }
}
