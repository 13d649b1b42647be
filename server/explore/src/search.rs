//! The loop of each worker: gives the stages their iterations until nothing is left or a limit is met.

use std::collections::BTreeSet;
use std::time::Instant;

use checks::GapKind;
use instrument::Input;
use symbolic::{Context, Entry, Gap};

use crate::budget::{Limit, StageId};
use crate::drawing::Leaf;
use crate::explorer::Shared;
use crate::host::{Host, Runner, Stats};
use crate::row_search::RowsSearched;
use crate::stages::{self, Role, Stage, Stages, Yield};
use crate::summary::Summary;
use crate::tree::TreePolicy;
use crate::worker::Worker;

const MAX_TREE_BYTES: usize = 100 << 20;
/// After a main tree with gaps, a stage goes on until it is this stale.
const LAST_STALENESS: u32 = 3;

pub struct Searched {
    pub stats: Stats,
    /// The search is complete if there are none.
    pub gaps: BTreeSet<Gap>,
    /// Inputs that cover all that it reached, and some more.
    pub inputs: Vec<Input>,
    /// The tree as Graphviz, if it was asked for.
    pub drawing: Option<String>,
}

/// Searches the paths from `entry` until none is left or a limit is met.
pub fn main_worker<H: Host>(
    shared: &Shared,
    cx: &mut Context,
    entry: Entry,
    host: &mut H,
) -> Result<RowsSearched, H::Error> {
    let mut worker = Worker::new(shared, cx, entry, host);
    let mut stages = stages::of(Role::Main);
    for input in &shared.config.suspects {
        if worker.limit().is_none() {
            worker.examine(input.clone(), true)?;
            tell(&mut worker)?;
        }
    }
    worker.explorer.stats.paths = 0;
    let (seeds, empty) = (&shared.config.seeds, Input::new());
    for input in seeds.iter().chain(seeds.iter().all(instrument::schedule::is_in).then_some(&empty)) {
        if worker.explorer.main_root().is_some() && worker.limit().is_none() {
            worker.run(input.clone(), worker.explorer.main_root())?;
            tell(&mut worker)?;
        }
    }
    let mut weigh_at = 1 << 20;
    while worker.limit().is_none() && !worker.explorer.is_over {
        if !iterate(&mut worker, &mut stages)? {
            if worker.explorer.busy == 0 {
                break;
            }
            worker.explorer.wait();
        }
        tell(&mut worker)?;
        if worker.work() > weigh_at {
            weigh_at = worker.work() + (1 << 20);
            shed(&mut worker);
        }
    }
    worker.explorer.is_over = true;
    while worker.explorer.busy > 0 {
        worker.explorer.wait();
    }
    tell(&mut worker)?;
    if !worker.explorer.is_finished() {
        let (kind, message) =
            worker.limit().map_or((GapKind::Lost, "some paths were never tried".to_owned()), Limit::gap);
        worker.explorer.miss(TreePolicy::Main, kind, message, None);
    }
    let ceilings = ceilings(&worker);
    worker.explorer.gaps.extend(ceilings);
    worker.explorer.budget.trace();
    tracing::debug!(edges = shared.fuzzer().corpus.crossed().count(), "fuzzed");
    let rows = worker.finish_rows();
    worker.leave();
    Ok(rows)
}

/// Works on a search that another thread leads, until that is over.
pub fn secondary_worker<H: Runner>(
    shared: &Shared,
    cx: &mut Context,
    entry: Entry,
    host: &mut H,
) -> Result<(), H::Error> {
    let mut worker = Worker::new(shared, cx, entry, host);
    let mut stages = stages::of(Role::Secondary);
    worker.explorer.has_left_nodes = true;
    while !worker.explorer.is_over {
        if worker.limit().is_some() || !iterate(&mut worker, &mut stages)? {
            worker.explorer.wait();
        }
    }
    worker.leave();
    Ok(())
}

impl Shared<'_> {
    /// Once all its workers have returned.
    pub fn finish(&self, program: &ir::Program) -> Searched {
        let mut explorer = self.lock();
        Searched {
            stats: explorer.stats.clone(),
            gaps: std::mem::take(&mut explorer.gaps),
            inputs: explorer.corpus.take_minimised(),
            drawing: explorer.drawing.take().map(|drawing| drawing.finish(program)),
        }
    }
}

fn tell<H: Host>(worker: &mut Worker<H>) -> Result<(), H::Error> {
    let (proofs, stats) = (std::mem::take(&mut worker.explorer.proofs), worker.explorer.stats.clone());
    let flow = worker.explorer.unlocked(|| {
        let flow = worker.host.progress(&stats);
        proofs.into_iter().try_for_each(|proof| worker.host.found(proof)).map(|()| flow)
    })?;
    worker.explorer.budget.must_yield |= flow.is_break();
    Ok(())
}

/// Counts a worker as busy, even if its step panics.
struct Busy<'s, 'a, 'c, 'p, H>(&'s mut Worker<'a, 'c, 'p, H>);

impl<H> Drop for Busy<'_, '_, '_, '_, H> {
    fn drop(&mut self) {
        self.0.explorer.hold().busy -= 1;
    }
}

/// Takes one step. Returns whether there was one.
fn iterate<H: Runner>(worker: &mut Worker<H>, stages: &mut Stages<H>) -> Result<bool, H::Error> {
    worker.explorer.busy += 1;
    let has_stepped = step_next(Busy(worker).0, stages)?;
    if has_stepped {
        worker.explorer.wake_others();
    }
    Ok(has_stepped)
}

/// Of the stages that have something to do, the one that has had least takes a step.
fn step_next<H: Runner>(worker: &mut Worker<H>, stages: &mut Stages<H>) -> Result<bool, H::Error> {
    let explorer = &worker.explorer;
    let is_finished = explorer.is_finished();
    let has_more_to_find = if is_finished {
        !explorer.gaps.is_empty() || explorer.is_large() && explorer.lengths.owes_search(&explorer.tree)
    } else {
        explorer.is_large() || !explorer.config.seed_corpus.is_empty()
    };
    if !(explorer.config.fuzzes && has_more_to_find) {
        if stages[StageId::Exhaust as usize].step(worker)? != Yield::Idle {
            return Ok(true);
        }
        // The tree has had its share of the longer inputs, and the other stages may get further with them.
        if !(is_finished && worker.explorer.config.fuzzes) || ceilings(worker).is_empty() {
            return Ok(false);
        }
    }
    let explorer = &worker.explorer;
    let mut order = explorer.budget.order();
    if explorer.shared.fuzzer().corpus.has_suspects() && explorer.budget.may_hurry() {
        order.sort_by_key(|&id| id != StageId::Follow);
    }
    for (position, &id) in order.iter().enumerate() {
        let (stage, begun) = (&mut stages[id as usize], Instant::now());
        if is_finished && is_spent(worker, id, &**stage) {
            continue;
        }
        let has_new_coverage = match stage.step(worker)? {
            Yield::Idle => continue,
            done => done == Yield::Fruitful,
        };
        let outlook = worker.explorer.outlook();
        let (budget, took) = (&mut worker.explorer.budget, begun.elapsed());
        order[..position].iter().for_each(|&idle| budget.pass(idle, id));
        budget.charge(id, took, has_new_coverage, outlook);
        tracing::trace!(stage = ?id, ?took, has_new_coverage, ?outlook, staleness = budget.staleness(id), "step");
        return Ok(true);
    }
    Ok(false)
}

fn ceilings<H: Runner>(worker: &Worker<H>) -> Vec<Gap> {
    worker.explorer.lengths.gaps(&worker.explorer.tree, |key| worker.is_settled(key))
}

fn is_spent<H: Runner>(worker: &Worker<H>, id: StageId, stage: &dyn Stage<H>) -> bool {
    let explorer = &worker.explorer;
    stage.may_rest(explorer)
        && !explorer.shared.fuzzer().corpus.has_suspects()
        && explorer.budget.staleness(id) >= LAST_STALENESS
}

/// Gives up the deeper half of the pending branches, if the tree has outgrown its memory.
fn shed<H: Runner>(worker: &mut Worker<H>) {
    for policy in [TreePolicy::Extended, TreePolicy::Main] {
        if worker.explorer.tree.bytes() < MAX_TREE_BYTES {
            return;
        }
        worker.explorer.miss(
            policy,
            GapKind::Memory,
            "some paths were dropped to keep the search within its memory",
            None,
        );
        for branch in worker.explorer.frontiers[policy as usize].deeper_half(&worker.explorer.tree) {
            if branch.is_open(&worker.explorer.tree) {
                worker.end(branch.link(), Leaf::Cut, Summary::opaque());
            }
        }
    }
}
