//! One worker's loop: pick an open side, solve for it, and run the program.

use std::sync::atomic::Ordering;
use std::time::Instant;

use checks::GapKind;
use instrument::Input;
use ir::FunctionId;
use rustc_hash::FxHashSet;
use solver::{Answer, Effort, Evaluator, Model, Query, Solver, Term};
use symbolic::{Context, DecisionKind, FaultKey, State};

use crate::database::RowSearch;
use crate::drawing::Leaf;
use crate::explorer::{Held, Shared};
use crate::fuzzing::Corpus;
use crate::growth::Seed;
use crate::pending::PendingBranch;
use crate::searchers::SearcherId;
use crate::shares::Method;
use crate::summary::{CoreLiteral, Summary};
use crate::tree::{Kind, Link, Run, Status, TreePolicy};
use crate::{Host, Runner, Searched};

/// Work is counted in events, so that a search is the same on every machine. These are about as slow.
const QUERY_WORK: u64 = 20;
const LOOKUPS_PER_WORK: u64 = 6;

/// Grown trees get one part in so many of the main tree's work.
const GROWTH_SHARE: u64 = 8;
/// After a main tree with gaps, a method goes on until it is this stale.
const LAST_STALENESS: u32 = 3;
/// However busy the machine is.
const LEAST_NATIVE_RUNS: u64 = 2000;

const MAX_TREE_BYTES: usize = 150 << 20;
/// A term takes so many bytes in the arena and so many more in each worker. The arena only grows.
const TERM_BYTES: (usize, usize) = (130, 200);
const MAX_TERM_BYTES: usize = 300 << 20;

/// What a worker decides conditions with.
#[derive(Default)]
pub struct Tools {
    pub solver: Solver,
    pub evaluator: Evaluator,
    /// The faults that were confirmed when it last looked.
    pub settled: FxHashSet<FaultKey>,
}

pub struct Search<'a, 'c, 'p, H> {
    pub cx: &'a mut Context<'p>,
    pub entry: FunctionId,
    pub host: &'a mut H,
    pub explorer: Held<'a, 'c>,
    pub tools: Tools,
    pub fork: Option<State>,
    pub rows: RowSearch,
    is_main: bool,
    /// Only the main worker fuzzes.
    pub corpus: Option<Corpus>,
    pub running_work: u64,
    /// Of the last run, unless it had nothing to gain from a merge.
    pub was_merged: Option<bool>,
}

/// Searches the paths from `entry` until none is left or a limit is met.
pub fn main_worker<H: Host>(
    shared: &Shared,
    cx: &mut Context,
    entry: FunctionId,
    host: &mut H,
) -> Result<crate::RowsSearched, H::Error> {
    let mut search = Search::new(shared, cx, entry, host);
    search.is_main = true;
    search.corpus = shared.config.fuzzes.then(|| Corpus::new(shared.config));
    let (seeds, empty) = (&shared.config.seeds, Input::new());
    for input in seeds.iter().chain(seeds.is_empty().then_some(&empty)) {
        if search.explorer.main_root().is_some() && search.limit().is_none() {
            search.run(input.clone(), search.explorer.main_root())?;
            search.tell()?;
        }
    }
    let mut weigh_at = 1 << 20;
    while search.limit().is_none() && !search.explorer.is_over {
        if !search.turn()? {
            if search.explorer.busy == 0 {
                break;
            }
            search.explorer.wait();
        }
        search.tell()?;
        if search.work() > weigh_at {
            weigh_at = search.work() + (1 << 20);
            search.shed();
        }
    }
    search.explorer.is_over = true;
    while search.explorer.busy > 0 {
        search.explorer.wait();
    }
    search.tell()?;
    if search.explorer.main_root().is_some() {
        let (kind, message) =
            search.limit().unwrap_or((GapKind::Lost, "some paths were never tried".to_owned()));
        search.explorer.miss(TreePolicy::Main, kind, message, None);
    }
    let rows = search.finish_rows();
    search.leave();
    Ok(rows)
}

/// Works on a search that another thread leads, until that is over.
pub fn secondary_worker<H: Runner>(
    shared: &Shared,
    cx: &mut Context,
    entry: FunctionId,
    host: &mut H,
) -> Result<(), H::Error> {
    let mut search = Search::new(shared, cx, entry, host);
    search.explorer.has_left_nodes = true;
    while !search.explorer.is_over {
        if search.limit().is_some() || !search.turn()? {
            search.explorer.wait();
        }
    }
    search.leave();
    Ok(())
}

impl Shared<'_> {
    /// Once all its workers have returned.
    pub fn finish(&self, program: &ir::Program) -> Searched {
        let mut explorer = self.lock();
        Searched {
            stats: explorer.stats.clone(),
            gaps: std::mem::take(&mut explorer.gaps),
            inputs: explorer.minimised.take(),
            drawing: explorer.drawing.take().map(|drawing| drawing.finish(program)),
        }
    }
}

impl<H: Host> Search<'_, '_, '_, H> {
    fn tell(&mut self) -> Result<(), H::Error> {
        let (proofs, stats) = (std::mem::take(&mut self.explorer.proofs), self.explorer.stats.clone());
        let flow = self.explorer.unlocked(|| {
            let flow = self.host.progress(&stats);
            proofs.into_iter().try_for_each(|proof| self.host.found(proof)).map(|()| flow)
        })?;
        self.explorer.must_yield |= flow.is_break();
        Ok(())
    }
}

/// Counts a worker as busy, even if its step panics.
struct Busy<'s, 'a, 'c, 'p, H>(&'s mut Search<'a, 'c, 'p, H>);

impl<H> Drop for Busy<'_, '_, '_, '_, H> {
    fn drop(&mut self) {
        self.0.explorer.hold().busy -= 1;
    }
}

impl<'a, 'c, 'p, H: Runner> Search<'a, 'c, 'p, H> {
    fn new(shared: &'a Shared<'c>, cx: &'a mut Context<'p>, entry: FunctionId, host: &'a mut H) -> Self {
        Search {
            cx,
            entry,
            host,
            explorer: Held::new(shared),
            tools: Tools::default(),
            fork: None,
            rows: RowSearch::default(),
            is_main: false,
            corpus: None,
            running_work: 0,
            was_merged: None,
        }
    }

    fn leave(mut self) {
        let (stats, solver) = (&mut self.explorer.stats, &self.tools.solver);
        stats.queries += solver.queries;
        stats.z3_queries += solver.z3_queries;
        stats.solving = stats.solving.max(solver.time);
    }

    fn work(&self) -> u64 {
        let solver = &self.tools.solver;
        self.running_work
            + self.cx.terms.lookups / LOOKUPS_PER_WORK
            + QUERY_WORK * solver.queries
            + solver.effort
    }

    pub fn limit(&self) -> Option<(GapKind, String)> {
        let (paths, config) = (self.explorer.stats.paths, self.explorer.config);
        if self.cx.limits.cancel.load(Ordering::Relaxed) {
            Some((GapKind::Interrupted, "the search was interrupted".to_owned()))
        } else if self.cx.limits.is_over() || self.explorer.must_yield {
            Some((GapKind::Timeout, "the search ran out of time".to_owned()))
        } else if self.cx.terms.count() * (TERM_BYTES.0 + config.workers * TERM_BYTES.1) > MAX_TERM_BYTES {
            Some((GapKind::Full, "the search filled the memory that it may use".to_owned()))
        } else {
            (paths >= config.max_paths)
                .then(|| (GapKind::Paths, format!("the search stopped at {paths} paths")))
        }
    }

    /// Takes one step. Returns whether there was one.
    fn turn(&mut self) -> Result<bool, H::Error> {
        self.explorer.busy += 1;
        let has_stepped = Busy(self).0.take_turn()?;
        if has_stepped {
            self.explorer.wake_others();
        }
        Ok(has_stepped)
    }

    fn take_turn(&mut self) -> Result<bool, H::Error> {
        let explorer = &self.explorer;
        let is_finished = explorer.main_root().is_none();
        let has_more_to_find = if is_finished {
            !explorer.gaps.is_empty()
        } else {
            explorer.is_large() || !explorer.config.seed_corpus.is_empty()
        };
        if !(explorer.config.fuzzes && has_more_to_find) {
            return self.exhaust();
        }
        let methods = explorer.shares.by_turn();
        for (position, &method) in methods.iter().enumerate() {
            let (begun, discovered) = (Instant::now(), self.cx.discovered);
            let outcome = match method {
                Method::Exhaust => self.exhaust()?.then_some(false),
                _ if is_finished && self.is_spent(method) => None,
                Method::Follow => {
                    (self.follow_corpus_entry()? || self.step(TreePolicy::Fuzzed)?).then_some(false)
                }
                Method::Fuzz => self.fuzz(),
            };
            let Some(has_new_coverage) = outcome else { continue };
            let is_merging = !is_finished && self.explorer.frontier(TreePolicy::Main).is_merging();
            let shares = &mut self.explorer.shares;
            methods[..position].iter().for_each(|&idle| shares.pass(idle, method));
            shares.charge(
                method,
                begun.elapsed(),
                has_new_coverage || self.cx.discovered > discovered,
                is_merging,
            );
            return Ok(true);
        }
        Ok(false)
    }

    fn is_spent(&self, method: Method) -> bool {
        let explorer = &self.explorer;
        let has_tried = method != Method::Fuzz || explorer.stats.native_runs >= LEAST_NATIVE_RUNS;
        has_tried && !explorer.corpus_queue.is_urgent() && explorer.shares.staleness(method) >= LAST_STALENESS
    }

    fn exhaust(&mut self) -> Result<bool, H::Error> {
        let explorer = &mut *self.explorer;
        // A second worker would take a side before the interpolant that it needs is made.
        if !self.is_main && explorer.frontier(TreePolicy::Main).is_merging() {
            return Ok(false);
        }
        let [main, grown, _] = explorer.frontiers.each_ref().map(|frontier| frontier.total_work());
        let allowance =
            main / GROWTH_SHARE + if explorer.main_root().is_none() { explorer.growth_work } else { 0 };
        Ok(grown < allowance && (self.grow()? || self.step(TreePolicy::Grown)?)
            || self.step(TreePolicy::Main)? | self.step_rows()?)
    }

    /// Runs one of the longer inputs that wait. Returns whether there was one.
    fn grow(&mut self) -> Result<bool, H::Error> {
        let (before, main) = (self.work(), self.explorer.main_root());
        if let Some(input) = main.and_then(|_| self.explorer.growth.leaps.pop()) {
            self.explorer.has_left_nodes = true;
            self.run(input, main)?;
        } else if let Some(Seed { input, root }) = self.explorer.growth.seeds.pop() {
            if root.or(main).is_some() {
                self.run(input, root)?;
            }
        } else {
            return Ok(false);
        }
        let work = self.work() - before;
        self.explorer.frontier(TreePolicy::Grown).charge(SearcherId::Random, work, None);
        Ok(true)
    }

    /// Tries one pending branch. Returns whether there was one.
    fn step(&mut self, policy: TreePolicy) -> Result<bool, H::Error> {
        let (before, explorer) = (self.work(), &mut *self.explorer);
        let frontier = &mut explorer.frontiers[policy as usize];
        let Some((branch, searcher)) = frontier.next(self.cx, &explorer.tree, explorer.config.random_share)
        else {
            return Ok(false);
        };
        // Z3 may take seconds over what a few thousand native runs hit upon.
        if searcher == SearcherId::Hardest
            && explorer.config.fuzzes
            && !std::mem::replace(&mut explorer.needs_z3, true)
        {
            frontier.put_off(branch, Effort::Full);
            explorer.shares.give_way();
            return Ok(true);
        }
        explorer.has_left_nodes |= policy != TreePolicy::Fuzzed
            && searcher != SearcherId::DepthFirst
            && !frontier.is_deepest(&explorer.tree, branch);
        let effort = frontier.effort(searcher);
        self.was_merged = None;
        self.flip(branch, policy, effort)?;
        let work = self.work() - before;
        self.explorer.frontier(policy).charge(searcher, work, self.was_merged);
        Ok(true)
    }

    pub fn input_for(&mut self, run: &Run, changes: Model) -> Input {
        let mut model = run.model.clone();
        model.extend(changes);
        run.reads.input(&self.cx.terms, &mut self.tools.evaluator, &model, &run.input)
    }

    pub fn end(&mut self, link: Link, leaf: Leaf, summary: Summary) {
        let explorer = &mut *self.explorer;
        if let Some(drawing) = &mut explorer.drawing {
            drawing.leaf(&explorer.tree[link.node], link.side, leaf);
        }
        explorer.close(&mut self.cx.terms, link, summary);
    }

    fn flip(&mut self, branch: PendingBranch, policy: TreePolicy, effort: Effort) -> Result<(), H::Error> {
        let link = branch.link();
        let node = &mut self.explorer.tree[link.node];
        let status = &mut node.statuses[usize::from(link.side)];
        if *status != Status::Waiting(effort) {
            return Ok(());
        }
        *status = Status::Taken;
        let Kind::Decision { point, kind, run: Some(run), .. } = &node.kind else {
            self.end(link, Leaf::Cut, Summary::opaque());
            return Ok(());
        };
        let (point, run) = (*point, run.clone());
        let against =
            if let (DecisionKind::Check(key), true) = (*kind, link.side) { Some(key) } else { None };
        if let Some(key) =
            against.filter(|key| self.explorer.settled.contains(key) || !self.cx.checks.contains(key.check))
        {
            self.end(link, Leaf::Fault(key.check.kind()), Summary::default());
            return Ok(());
        }
        let (root, steps) = self.explorer.tree.steps(link);
        let literals: Vec<Term> = steps.iter().map(|step| step.literal).collect();
        let (path, goal) = (&literals[..literals.len() - 1], literals[literals.len() - 1]);
        let left = self.cx.limits.deadline.saturating_duration_since(Instant::now());
        let query =
            Query { path, goal, current: &run.model, timeout: self.explorer.config.query_timeout.min(left) };
        let answer = self.explorer.unlocked(|| self.tools.solver.solve(&mut self.cx.terms, &query, effort));
        match answer {
            _ if !branch.is_open(&self.explorer.tree) => {}
            Answer::Sat(changes) => {
                let input = self.input_for(&run, changes);
                let is_cut = self.run(input, Some(root))?;
                if branch.is_open(&self.explorer.tree) && self.limit().is_none() {
                    if !is_cut {
                        self.explorer.diverge(point, policy);
                    }
                    self.end(link, Leaf::Cut, Summary::opaque());
                }
            }
            Answer::Unsat(core) => {
                for &decision in core.iter().filter(|_| policy != TreePolicy::Fuzzed) {
                    self.widen(&steps[..=decision as usize], &run);
                }
                let core_literal =
                    |decision| CoreLiteral { decision, against, literal: path[decision as usize] };
                let core_literals = core.into_iter().map(core_literal).collect();
                self.end(link, Leaf::Infeasible, Summary { core_literals, ..Summary::default() });
            }
            Answer::Unknown if effort != Effort::Full => {
                let more = if effort == Effort::Quick { Effort::Patient } else { Effort::Full };
                self.explorer.tree[link.node].statuses[usize::from(link.side)] = Status::Waiting(more);
                self.explorer.frontier(policy).put_off(branch, more);
            }
            Answer::Unknown if self.limit().is_some() => {}
            Answer::Unknown => {
                let message = "the solver gave up on a condition";
                self.explorer.miss(policy, GapKind::Solver, message, Some(point));
                self.end(link, Leaf::Cut, Summary::opaque());
            }
        }
        Ok(())
    }

    /// Gives up the deeper half of the open sides, if the tree has outgrown its memory.
    fn shed(&mut self) {
        for policy in [TreePolicy::Fuzzed, TreePolicy::Grown, TreePolicy::Main] {
            if self.explorer.tree.bytes() < MAX_TREE_BYTES {
                return;
            }
            self.explorer.miss(
                policy,
                GapKind::Memory,
                "some paths were dropped to keep the search within its memory",
                None,
            );
            for branch in self.explorer.frontiers[policy as usize].deeper_half(&self.explorer.tree) {
                if branch.is_open(&self.explorer.tree) {
                    self.end(branch.link(), Leaf::Cut, Summary::opaque());
                }
            }
        }
    }
}
