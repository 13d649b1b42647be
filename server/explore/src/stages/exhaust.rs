//! Takes the pending branches of the main tree, which alone can make the search complete. Extended inputs get a part
//! of its work.

use super::{Role, Stage, Yield};
use crate::corpus::Extended;
use crate::explorer::Explorer;
use crate::host::Runner;
use crate::lengths::NEEDED_STEPS;
use crate::searchers::SearcherId;
use crate::tree::TreePolicy;
use crate::worker::Worker;

pub struct Exhaust(pub Role);

impl<H: Runner> Stage<H> for Exhaust {
    fn step(&mut self, worker: &mut Worker<H>) -> Result<Yield, H::Error> {
        let explorer = &mut *worker.explorer;
        // A second worker would take a side before the interpolant that it needs is made.
        if self.0 == Role::Secondary && explorer.frontier(TreePolicy::Main).is_merging() {
            return Ok(Yield::Idle);
        }
        let [main, extended] = explorer.frontiers.each_ref().map(|frontier| frontier.total_work());
        let may_extend = extended < explorer.budget.for_extension(main, explorer.main_root().is_none());
        if explorer.main_root().is_none() && explorer.lengths.owed_steps > 0 {
            explorer.lengths.owed_steps -= 1;
            if worker.step(TreePolicy::Extended)? {
                return Ok(Yield::of(true));
            }
        }
        if worker.explorer.schedules.work < main && worker.step_schedules()? {
            return Ok(Yield::of(true));
        }
        let explorer = &*worker.explorer;
        // Once nothing else is left, each input that a ceiling calls for is run, whatever it costs.
        let is_needed = |input: &Extended| matches!(*input, Extended::Beyond(_, Some(root)) if explorer.lengths.is_needed(root));
        if !may_extend && explorer.main_root().is_none() && explorer.corpus.extended.iter().any(is_needed) {
            return run_extended(worker).map(Yield::of);
        }
        Ok(Yield::of(
            may_extend && (run_extended(worker)? || worker.step(TreePolicy::Extended)?)
                || worker.step(TreePolicy::Main)? | worker.step_rows()?
                || worker.step_schedules()?,
        ))
    }

    fn may_rest(&self, _: &Explorer) -> bool {
        false
    }
}

/// Runs one of the longer inputs that wait. Returns whether there was one.
fn run_extended<H: Runner>(worker: &mut Worker<H>) -> Result<bool, H::Error> {
    let (before, main, turn) = (worker.work(), worker.explorer.main_root(), worker.explorer.turn());
    match worker.explorer.corpus.take_extended(main.is_some()) {
        Some(Extended::Within(input)) => {
            worker.explorer.has_left_nodes = true;
            worker.run_for(turn, input, main)?;
        }
        Some(Extended::Beyond(input, root)) if root.or(main).is_some() => {
            let lengths = &mut worker.explorer.lengths;
            lengths.owed_steps +=
                if root.is_some_and(|root| lengths.is_needed(root)) { NEEDED_STEPS } else { 0 };
            worker.run_for(turn, input, root)?;
        }
        Some(Extended::Beyond(..)) => {}
        None => return Ok(false),
    }
    let work = worker.work() - before;
    worker.explorer.frontier(TreePolicy::Extended).charge(SearcherId::Random, work, None);
    Ok(true)
}
