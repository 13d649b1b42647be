//! Interprets the fuzzer's corpus entries in a tree of their own, and takes the pending branches of those runs.

use super::{Stage, Yield};
use crate::host::Runner;
use crate::tree::TreePolicy;
use crate::worker::Worker;

pub struct Follow;

impl<H: Runner> Stage<H> for Follow {
    fn step(&mut self, worker: &mut Worker<H>) -> Result<Yield, H::Error> {
        let Some(input) = worker.explorer.corpus.take_fuzzed() else {
            return worker.step(TreePolicy::Fuzzed).map(Yield::of);
        };
        let root = worker.explorer.fuzzed_root();
        worker.run(input, Some(root))?;
        Ok(Yield::Worked)
    }
}
