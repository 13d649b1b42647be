//! One thread's part in a search: its own solver and fork server, and its hold on what all share.

use instrument::Input;
use rustc_hash::FxHashSet;
use solver::{Evaluator, Model, Solver};
use symbolic::{Context, Entry, ExecutionState, FaultKey, Guide, Outcome, Ruling};

use crate::budget::Limit;
use crate::drawing::Leaf;
use crate::explorer::{Held, Shared};
use crate::host::{Runner, Start};
use crate::row_search::RowSearch;
use crate::summary::Summary;
use crate::tree::{Link, Run, Step};

/// Work is counted in events, so that a search is the same on every machine. These are about as slow.
const QUERY_WORK: u64 = 20;
const LOOKUPS_PER_WORK: u64 = 6;

/// What a worker decides conditions with.
#[derive(Default)]
pub struct Tools {
    pub solver: Solver,
    pub evaluator: Evaluator,
    /// The faults that were confirmed when it last looked.
    pub settled: FxHashSet<FaultKey>,
}

pub struct Worker<'a, 'c, 'p, H> {
    pub cx: &'a mut Context<'p>,
    pub entry: Entry<'a>,
    pub host: &'a mut H,
    pub explorer: Held<'a, 'c>,
    pub tools: Tools,
    pub fork: Option<ExecutionState>,
    pub rows: RowSearch,
    pub running_work: u64,
    /// Of the last run, unless it had nothing to gain from a merge.
    pub was_merged: Option<bool>,
}

/// Interprets a run from the first input, or from the entry if no run has got that far.
pub fn follow<H: Runner>(
    cx: &mut Context,
    host: &mut H,
    (entry, fork): (Entry, Option<&ExecutionState>),
    input: &Input,
    guide: &mut dyn Guide,
) -> Result<Outcome, H::Error> {
    let mut process = host.launch(if fork.is_some() { Start::Fork } else { Start::Entry }, input)?;
    Ok(symbolic::follow(cx, (entry, fork), input, &mut *process, guide))
}

impl<'a, 'c, 'p, H: Runner> Worker<'a, 'c, 'p, H> {
    pub fn new(shared: &'a Shared<'c>, cx: &'a mut Context<'p>, entry: Entry<'a>, host: &'a mut H) -> Self {
        let (tools, fork, rows, running_work, was_merged) = Default::default();
        Worker { cx, entry, host, explorer: Held::new(shared), tools, fork, rows, running_work, was_merged }
    }

    pub fn leave(mut self) {
        let (stats, solver) = (&mut self.explorer.stats, &self.tools.solver);
        stats.queries += solver.queries;
        stats.z3_queries += solver.z3_queries;
        stats.solving = stats.solving.max(solver.time);
    }

    pub fn work(&self) -> u64 {
        let solver = &self.tools.solver;
        self.running_work
            + self.cx.terms.lookups / LOOKUPS_PER_WORK
            + QUERY_WORK * solver.queries
            + solver.effort
    }

    pub fn limit(&self) -> Option<Limit> {
        self.explorer.budget.limit(self.cx, self.explorer.stats.paths)
    }

    /// Whether the fault is confirmed, or not looked for.
    pub fn is_settled(&self, key: FaultKey) -> bool {
        self.explorer.settled.contains(&key) || !self.cx.checks.contains(key.check)
    }

    pub fn follow(&mut self, input: &Input, guide: &mut dyn Guide) -> Result<Outcome, H::Error> {
        self.explorer.unlocked(|| follow(self.cx, self.host, (self.entry, self.fork.as_ref()), input, guide))
    }

    pub fn input_for(&mut self, run: &Run, changes: Model, depth: usize) -> Input {
        let mut model = run.model.clone();
        model.extend(changes);
        run.reads.input(&self.cx.terms, &mut self.tools.evaluator, (&model, depth), &run.input)
    }

    pub fn end(&mut self, link: Link, leaf: Leaf, summary: Summary) {
        let explorer = &mut *self.explorer;
        if let Some(drawing) = &mut explorer.drawing {
            drawing.leaf(&explorer.tree[link.node], link.side, leaf);
        }
        explorer.close(&mut self.cx.terms, link, summary);
    }

    /// Asks for longer input, if the last of the steps is a capacity.
    pub fn exceed_capacity(&mut self, steps: &[Step], run: &Run, ruling: Ruling) {
        let explorer = &mut *self.explorer;
        explorer.corpus.extended.extend(explorer.lengths.exceed(
            &mut self.cx.terms,
            &mut explorer.tree,
            steps,
            run,
            ruling,
        ));
    }
}
