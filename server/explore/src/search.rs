//! The concolic loop: pick an open side, solve for it, run the program, and add the run to the tree.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::atomic::Ordering;

use ir::{FunctionId, Input, Point};
use rustc_hash::{FxHashMap, FxHashSet};
use solver::{Answer, Evaluator, Model, Query, Solver, Term};
use symbolic::{Context, DecisionKind, FaultKey, Gap, State, Stop};

use crate::drawing::{Drawing, Leaf};
use crate::frontier::{Candidate, Direction, Frontier, Pick};
use crate::growth::{Growth, Seed};
use crate::guards::Guards;
use crate::revisit::Visited;
use crate::summary::{Premise, Summary};
use crate::tree::{Kind, Link, NodeId, Run, Tree};
use crate::walk::{Trail, Walk};
use crate::{Config, Host, Order, Searched, Start, Stats};

/// Work is counted in events, so that a search is the same on every machine. These are about as slow.
const RUN_WORK: u64 = 400;
const QUERY_WORK: u64 = 20;
const LOOKUPS_PER_WORK: u64 = 6;

/// Optional trees get this much work, as much again for each run that takes a new branch, and one part in eight.
const OPTIONAL_WORK: u64 = 60_000;
const OPTIONAL_SHARE: u64 = 8;
/// After this many visits to one site on a path, its input is tried much longer.
const STRETCH_VISITS: u32 = 24;
/// After this many, a length that it tests is tried at its greatest.
const LEAP_VISITS: u32 = 3;
/// Up to here, each number of times that a path has gone one way makes a direction of its own.
const COUNTED_REPEATS: u32 = 12;
const MAX_TREE_BYTES: usize = 400 << 20;

/// What the search and a walk both work on.
pub struct Explorer<'c> {
    pub config: &'c Config,
    pub tree: Tree,
    pub guards: Guards,
    pub visited: Visited,
    pub growth: Growth,
    pub solver: Solver,
    pub evaluator: Evaluator,
    /// The faults that are confirmed.
    pub settled: FxHashSet<FaultKey>,
    /// Some pick has left the depth-first order.
    pub has_left_nodes: bool,
    pub drawing: Option<Drawing>,
    pub stats: Stats,
    pub gaps: BTreeSet<Gap>,
}

pub struct Search<'a, 'p, H> {
    pub cx: &'a mut Context<'p>,
    pub entry: FunctionId,
    pub host: &'a mut H,
    pub explorer: Explorer<'a>,
    pub fork: Option<State>,
    pub attempts: FxHashMap<FaultKey, u32>,
    pub rows: crate::database::RowSearch,
    /// Of the main tree, then of the optional ones.
    frontiers: [Frontier; 2],
    main: (NodeId, u64),
    events: u64,
    /// The events up to the first input, which later runs skip.
    fork_events: u64,
    optional_work: u64,
    was_merged: Option<bool>,
}

/// Searches the paths from `entry` until none is left or a limit is met.
pub fn search<H: Host>(
    cx: &mut Context,
    entry: FunctionId,
    config: &Config,
    host: &mut H,
) -> Result<Searched, H::Error> {
    let mut explorer = Explorer {
        config,
        tree: Tree::default(),
        guards: Guards::default(),
        visited: Visited::default(),
        growth: Growth::default(),
        solver: Solver::default(),
        evaluator: Evaluator::default(),
        settled: FxHashSet::default(),
        has_left_nodes: config.seeds.len() > 1,
        drawing: config.draws_tree.then(Drawing::default),
        stats: Stats::default(),
        gaps: BTreeSet::new(),
    };
    let root = explorer.tree.add_root(Vec::new(), false);
    let mut search = Search {
        cx,
        entry,
        host,
        main: (root, explorer.tree[root].serial),
        explorer,
        fork: None,
        attempts: FxHashMap::default(),
        rows: Default::default(),
        frontiers: [Frontier::new(config.order, config.seed), Frontier::new(Order::Auto, config.seed)],
        events: 0,
        fork_events: 0,
        optional_work: OPTIONAL_WORK,
        was_merged: None,
    };
    search.explore()?;
    let rows = search.finish_rows();
    let Explorer { mut stats, gaps, solver, drawing, .. } = search.explorer;
    (stats.queries, stats.z3_queries, stats.solving) = (solver.queries, solver.z3_queries, solver.time);
    Ok(Searched { stats, gaps, rows, drawing: drawing.map(|drawing| drawing.finish(cx.program)) })
}

impl Explorer<'_> {
    pub fn diverge(&mut self, point: Point, is_optional: bool) {
        self.stats.divergences += 1;
        if !is_optional {
            let message = "an input did not lead the program where it was solved to".to_owned();
            self.gaps.insert(Gap { kind: "divergence", message, point: Some(point) });
        }
    }
}

impl<H: Host> Search<'_, '_, H> {
    fn main_root(&self) -> Option<NodeId> {
        self.explorer.tree.get(self.main.0, self.main.1).map(|_| self.main.0)
    }

    fn work(&self) -> u64 {
        let Explorer { stats, solver, .. } = &self.explorer;
        self.events
            + self.cx.terms.lookups / LOOKUPS_PER_WORK
            + RUN_WORK * stats.paths
            + QUERY_WORK * solver.queries
            + solver.effort
    }

    pub fn limit(&self) -> Option<(&'static str, String)> {
        let paths = self.explorer.stats.paths;
        if self.cx.limits.cancel.load(Ordering::Relaxed) {
            Some(("interrupted", "the search was interrupted".to_owned()))
        } else if self.cx.limits.is_over() {
            Some(("timeout", "the search ran out of time; `--timeout` gives it more".to_owned()))
        } else {
            (paths >= self.explorer.config.max_paths)
                .then(|| ("paths", format!("the search stopped at {paths} paths")))
        }
    }

    fn explore(&mut self) -> Result<(), H::Error> {
        let (config, empty) = (self.explorer.config, Input::new());
        for input in config.seeds.iter().chain(config.seeds.is_empty().then_some(&empty)) {
            if self.main_root().is_some() && self.limit().is_none() {
                self.run(input.clone(), self.main_root())?;
            }
        }
        let mut weigh_at = 1 << 20;
        while self.limit().is_none() {
            let [main, optional] = self.frontiers.each_ref().map(Frontier::total_work);
            let allowance =
                main / OPTIONAL_SHARE + if self.main_root().is_none() { self.optional_work } else { 0 };
            if !(optional < allowance && self.step(true)? || self.step(false)? | self.step_rows()?) {
                break;
            }
            if self.work() > weigh_at {
                weigh_at = self.work() + (1 << 20);
                self.shed();
            }
        }
        if self.main_root().is_some() {
            let (kind, message) = self.limit().unwrap_or(("lost", "some paths were never tried".to_owned()));
            self.explorer.gaps.insert(Gap { kind, message, point: None });
        }
        Ok(())
    }

    /// Tries one candidate. Returns whether there was one.
    fn step(&mut self, is_optional: bool) -> Result<bool, H::Error> {
        let (before, frontier) = (self.work(), usize::from(is_optional));
        self.was_merged = None;
        let pick = if is_optional
            && let Some(root) = self.main_root()
            && let Some(input) = self.explorer.growth.leaps.pop()
        {
            self.explorer.has_left_nodes = true;
            self.run(input, Some(root))?;
            Pick::Random
        } else if let Some(Seed { input, root }) =
            is_optional.then(|| self.explorer.growth.seeds.pop()).flatten()
        {
            if root.is_some() || self.main_root().is_some() {
                self.run(input, root)?;
            }
            Pick::Random
        } else if let Some((candidate, pick)) =
            self.frontiers[frontier].next(self.cx, &self.explorer.tree, self.explorer.config.random_share)
        {
            let is_deepest =
                pick == Pick::Deepest || self.frontiers[frontier].is_deepest(&self.explorer.tree, candidate);
            self.explorer.has_left_nodes |= !is_deepest;
            self.flip(candidate, is_optional, pick == Pick::Hard)?;
            pick
        } else {
            return Ok(false);
        };
        let work = self.work() - before;
        self.frontiers[frontier].charge(pick, work, self.was_merged);
        Ok(true)
    }

    pub fn input_for(&mut self, run: &Run, changes: Model) -> Input {
        let mut model = run.model.clone();
        model.extend(changes);
        run.reads.input(&self.cx.terms, &mut self.explorer.evaluator, &model, &run.input)
    }

    pub fn end(&mut self, link: Link, leaf: Leaf, summary: Summary) {
        if let Some(drawing) = &mut self.explorer.drawing {
            drawing.leaf(&self.explorer.tree[link.node], link.side, leaf);
        }
        self.explorer.close(&mut self.cx.terms, link, summary);
    }

    fn flip(&mut self, candidate: Candidate, is_optional: bool, is_hard: bool) -> Result<(), H::Error> {
        let link = candidate.link();
        if self.explorer.tree[link.node].is_put_off && !is_hard {
            return Ok(());
        }
        let Kind::Decision { point, kind, run: Some(run), .. } = &self.explorer.tree[link.node].kind else {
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
        let left = self.cx.limits.deadline.saturating_duration_since(std::time::Instant::now());
        let query =
            Query { path, goal, current: &run.model, timeout: self.explorer.config.query_timeout.min(left) };
        let solve = if is_hard { Solver::solve } else { Solver::solve_quickly };
        match solve(&mut self.explorer.solver, &mut self.cx.terms, &query) {
            Answer::Sat(changes) => {
                let input = self.input_for(&run, changes);
                self.run(input, Some(root))?;
                if candidate.is_open(&self.explorer.tree) && self.limit().is_none() {
                    self.explorer.diverge(point, is_optional);
                    self.end(link, Leaf::Cut, Summary::opaque());
                }
            }
            Answer::Unsat(core) => {
                for &decision in &core {
                    self.explorer.grow(&mut self.cx.terms, &steps[..=decision as usize], &run);
                }
                let premise = |decision| Premise { decision, against, literal: path[decision as usize] };
                let premises = core.into_iter().map(premise).collect();
                self.end(link, Leaf::Infeasible, Summary { premises, ..Summary::default() });
            }
            Answer::Unknown if !is_hard => {
                self.frontiers[usize::from(is_optional)].put_off(&mut self.explorer.tree, candidate)
            }
            Answer::Unknown if self.limit().is_some() => {}
            Answer::Unknown => {
                let message =
                    "the solver gave up on a condition; `--query-timeout` gives it longer".to_owned();
                self.explorer.gaps.extend((!is_optional).then_some(Gap {
                    kind: "solver",
                    message,
                    point: Some(point),
                }));
                self.end(link, Leaf::Cut, Summary::opaque());
            }
        }
        Ok(())
    }

    /// With no root, the run is checked but joins no tree.
    pub fn run(&mut self, input: Input, root: Option<NodeId>) -> Result<(), H::Error> {
        let covered = self.cx.covered();
        let input = self.answered(input)?;
        let start = if self.fork.is_some() { Start::Fork } else { Start::Entry };
        let (mut process, mut walk) = (self.host.launch(start, &input)?, Walk::new(&mut self.explorer, root));
        let outcome =
            symbolic::follow(self.cx, (self.entry, self.fork.as_ref()), &input, &mut *process, &mut walk);
        drop(process);
        let mut trail = walk.finish();
        if let Some(fork) = outcome.fork {
            (self.fork_events, self.fork) = (fork.events(), Some(fork));
        }
        self.events += outcome.events.saturating_sub(self.fork_events) + trail.steps.len() as u64;
        // A path that ends with no new decision had nothing to gain from a merge.
        self.was_merged =
            Some(trail.merged_with.is_some()).filter(|&merged| merged || !trail.added.is_empty());
        let stats = &mut self.explorer.stats;
        stats.paths += 1;
        stats.covered = self.cx.covered();
        stats.merged += u64::from(trail.merged_with.is_some());
        stats.mismatches += outcome.mismatches;
        self.host.progress(stats);
        trail.note(outcome.footprint);

        let run = Rc::new(Run { input, reads: outcome.reads, model: outcome.model });
        let mut gaps = outcome.gaps;
        let (leaf, fatal) = match outcome.stop {
            Stop::Fault(fault) => (Leaf::Fault(fault.key.check.kind()), Some(*fault)),
            Stop::Cut(gap) => {
                gaps.insert(*gap);
                (Leaf::Cut, None)
            }
            Stop::Interrupted => return Ok(()),
            Stop::Exit | Stop::Excluded | Stop::Guided => {
                (trail.merged_with.map_or(Leaf::Exit, Leaf::Merged), None)
            }
        };
        let mut is_whole = !matches!(leaf, Leaf::Cut);
        for fault in fatal.iter().chain(&outcome.leaks) {
            is_whole &= self.is_real(fault, &run, outcome.decisions.last())?
                && self.confirm(fault, &run, &trail.path, outcome.events)?;
        }
        if !is_whole && self.limit().is_some() {
            return Ok(());
        }
        if trail.is_optional && self.cx.covered() > covered {
            self.optional_work += OPTIONAL_WORK;
        }
        if root.is_some() && !trail.is_optional {
            self.explorer.gaps.append(&mut gaps);
        }
        self.plant(&trail, &run, &outcome.decisions, self.cx.covered() - covered);
        if let Some(link) = trail.end {
            self.end(link, leaf, if is_whole { trail.summary } else { Summary::opaque() });
        }
        Ok(())
    }

    /// Makes candidates of the other sides of the run's new decisions.
    fn plant(&mut self, trail: &Trail, run: &Rc<Run>, decisions: &[symbolic::Decision], novelty: u64) {
        for &wish in &trail.wishes {
            self.explorer.grow(&mut self.cx.terms, &trail.steps[..=wish as usize], run);
        }
        let scale = run.input.values().map(Vec::len).sum::<usize>().max(4).ilog(4);
        for &(id, visits) in &trail.added {
            let (others, visits) = (
                visits[usize::from(!trail.steps[self.explorer.tree[id].depth as usize].holds)],
                visits[0] + visits[1],
            );
            let node = &mut self.explorer.tree[id];
            let (step, serial, depth) = (trail.steps[node.depth as usize], node.serial, node.depth);
            let (side, kind) = (!step.holds, step.kind);
            if let Kind::Decision { run: own, .. } = &mut node.kind {
                *own = Some(run.clone());
            }
            let steps = &trail.steps[..=depth as usize];
            match (kind, side) {
                (DecisionKind::Capacity(limit), false) => {
                    self.cx
                        .bounds
                        .extend((!trail.is_optional).then(|| format!("at most {limit} bytes in one read")));
                    self.explorer.close(&mut self.cx.terms, Link { node: id, side }, Summary::default());
                }
                (DecisionKind::Assumption, false) => {
                    self.explorer.close(&mut self.cx.terms, Link { node: id, side }, Summary::default());
                }
                _ if self.plant_row(Candidate { depth, serial, node: id, side }, steps, run) => {}
                _ => {
                    let kind = kind.family();
                    let direction = Direction {
                        point: step.point,
                        caller: decisions[depth as usize].caller,
                        scale,
                        kind,
                        side,
                        repeats: if others < COUNTED_REPEATS {
                            others
                        } else {
                            COUNTED_REPEATS + others.ilog2()
                        },
                    };
                    let frontier = &mut self.frontiers[usize::from(trail.is_optional)];
                    let candidate = Candidate { depth, serial, node: id, side };
                    frontier.add(self.cx, candidate, direction, novelty);
                    if let Some(distance) = decisions[depth as usize].distance {
                        frontier.nearest.add(candidate, direction, distance);
                    }
                }
            }
            if visits == LEAP_VISITS
                && !trail.is_optional
                && matches!(self.explorer.config.order, Order::Auto | Order::Priority)
            {
                self.explorer.leap(&mut self.cx.terms, step, run);
            }
            if visits == STRETCH_VISITS
                && kind == DecisionKind::Case
                && self.explorer.config.order == Order::Auto
            {
                self.explorer.stretch(step.point, run);
            }
        }
    }

    /// Gives up the deeper half of the open sides, if the tree has outgrown its memory.
    fn shed(&mut self) {
        if self.explorer.tree.bytes() < MAX_TREE_BYTES {
            return;
        }
        let message = "some paths were dropped to keep the search within its memory".to_owned();
        self.explorer.gaps.insert(Gap { kind: "memory", message, point: None });
        for frontier in 0..self.frontiers.len() {
            for candidate in self.frontiers[frontier].deeper_half(&self.explorer.tree) {
                self.end(candidate.link(), Leaf::Cut, Summary::opaque());
            }
        }
    }
}
