//! What the workers of a search share, behind one lock. Each solves and interprets without it.

use std::collections::BTreeSet;
use std::ops::{Deref, DerefMut};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use checks::GapKind;
use fuzz::{Code, Fuzzer, Origin};
use instrument::Edges;
use ir::Point;
use rustc_hash::{FxHashMap, FxHashSet};
use solver::lock;
use symbolic::{Context, FaultKey, Gap};

use crate::budget::{Budget, Outlook, StageId};
use crate::corpus::Corpus;
use crate::drawing::Drawing;
use crate::frontier::Frontier;
use crate::interpolants::Interpolants;
use crate::lengths::Lengths;
use crate::postponed::Backlog;
use crate::revisit::Visited;
use crate::schedules::Schedules;
use crate::tree::{Handle, NodeId, Tree, TreePolicy};
use crate::{Config, Order, Proof, Stats};

/// A search that is done within this much work has one worker and no fuzzing, so it is always the same.
const SOLO_WORK: u64 = 150_000;
/// Some paths are slow for all their few steps.
const SOLO_TIME: std::time::Duration = std::time::Duration::from_millis(700);
/// For so long, a search is taken to merge before it has.
const HOPE: Duration = Duration::from_millis(500);
/// Finished subtrees are freed, so a tree of this size is still spreading.
const MANY_NODES: usize = 2000;
/// A worker with nothing to do looks at the clock this often.
const PATIENCE: Duration = Duration::from_millis(20);

pub struct Explorer<'c> {
    pub config: &'c Config,
    pub tree: Tree,
    pub interpolants: Interpolants,
    pub visited: Visited,
    pub lengths: Lengths,
    pub schedules: Schedules,
    /// By tree policy.
    pub frontiers: [Frontier; 2],
    pub backlog: Backlog,
    pub budget: Budget,
    pub corpus: Corpus,
    main: Handle,
    /// The faults that are confirmed.
    pub settled: FxHashSet<FaultKey>,
    /// The [ways](symbolic::Fault::ways) of their witnesses.
    pub ways: FxHashSet<(FaultKey, symbolic::Way)>,
    pub attempts: FxHashMap<FaultKey, u32>,
    /// Those that the host has not heard of yet.
    pub proofs: Vec<Proof>,
    /// Some pick has left the depth-first order.
    pub has_left_nodes: bool,
    /// The turn has come of a side that only Z3 can decide.
    pub needs_z3: bool,
    begun: std::time::Instant,
    /// The solver has had to put a side off.
    pub is_hard: bool,
    pub has_tried_bulk: bool,
    pub drawing: Option<Drawing>,
    pub stats: Stats,
    pub gaps: BTreeSet<Gap>,
    /// The workers that are in the middle of a step, and those that wait for one.
    pub busy: u32,
    waiting: u32,
    pub is_over: bool,
}

impl<'c> Explorer<'c> {
    fn new(config: &'c Config) -> Self {
        let mut tree = Tree::default();
        let root = tree.add_root(Vec::new(), TreePolicy::Main);
        Explorer {
            config,
            main: tree.handle(root),
            tree,
            interpolants: Interpolants::default(),
            visited: Visited::default(),
            lengths: Lengths::default(),
            schedules: Schedules::default(),
            frontiers: [config.order, Order::Auto].map(|order| Frontier::new(order, config.seed)),
            backlog: Backlog::default(),
            budget: Budget::new(config),
            corpus: Corpus::default(),
            settled: FxHashSet::default(),
            ways: FxHashSet::default(),
            attempts: FxHashMap::default(),
            proofs: Vec::new(),
            has_left_nodes: config.seeds.len() > 1,
            needs_z3: false,
            begun: std::time::Instant::now(),
            is_hard: false,
            has_tried_bulk: false,
            drawing: config.draws_tree.then(Drawing::default),
            stats: Stats::default(),
            gaps: BTreeSet::new(),
            busy: 0,
            waiting: 0,
            is_over: false,
        }
    }

    /// `None` once the main tree is finished.
    pub fn main_root(&self) -> Option<NodeId> {
        self.tree.get(self.main).map(|_| self.main.node)
    }

    /// Whether the main tree is, and those of all other schedules.
    pub fn is_finished(&self) -> bool {
        self.main_root().is_none() && self.schedules.is_finished(&self.tree)
    }

    pub fn frontier(&mut self, policy: TreePolicy) -> &mut Frontier {
        &mut self.frontiers[policy as usize]
    }

    /// Whether the search has proved too large for one worker and one method.
    pub fn is_large(&self) -> bool {
        let main = &self.frontiers[TreePolicy::Main as usize];
        let work = self.frontiers.iter().map(Frontier::total_work).sum::<u64>() + self.schedules.work;
        self.needs_z3
            || self.backlog.was_used
            || self.config.fuzzes && self.begun.elapsed() > SOLO_TIME
            || work
                >= if main.is_merging() && self.main_root().is_some() && !self.is_hard {
                    16 * SOLO_WORK
                } else {
                    SOLO_WORK
                }
    }

    /// How long a run or a query of a tree may keep the other stages waiting, if there are any.
    pub fn turn(&self) -> Option<Duration> {
        self.config.fuzzes.then(|| self.budget.turn())
    }

    pub fn outlook(&self) -> Outlook {
        let main = &self.frontiers[TreePolicy::Main as usize];
        // Where runs are slow, the frontier's first hope would last for seconds.
        let is_borne_out =
            self.budget.spent(StageId::Exhaust) < HOPE || 4 * self.stats.merged >= self.stats.paths;
        match self.main_root() {
            Some(_) if main.is_merging() && !self.is_hard && is_borne_out => Outlook::Merging,
            Some(_) if self.budget.is_tree_outrun() => Outlook::Endless,
            Some(_) if self.gaps.is_empty() && !main.is_endless && self.tree.len() < MANY_NODES => {
                Outlook::Finite
            }
            _ if !self.schedules.is_finished(&self.tree) => Outlook::Finite,
            _ => Outlook::Endless,
        }
    }

    pub fn diverge(&mut self, point: Point, policy: TreePolicy) {
        self.stats.divergences += 1;
        self.miss(
            policy,
            GapKind::Divergence,
            "an input did not lead the program where it was solved to",
            Some(point),
        );
    }

    /// Only the main tree has to be whole for the search to be complete.
    pub fn miss(
        &mut self,
        policy: TreePolicy,
        kind: GapKind,
        message: impl Into<String>,
        point: Option<Point>,
    ) {
        self.lengths.is_cut |= policy == TreePolicy::Extended;
        if policy == TreePolicy::Main {
            self.gaps.insert(Gap { kind, message: message.into(), point });
        }
    }
}

/// One search. It has a [main worker](crate::main_worker), and any number of [others](crate::secondary_worker).
pub struct Shared<'c> {
    pub(crate) config: &'c Config,
    pub(crate) edges: &'c Edges,
    /// It may outlive the search. Its lock is taken after the explorer's, or alone.
    fuzzer: &'c Mutex<Fuzzer>,
    explorer: Mutex<Explorer<'c>>,
    changed: Condvar,
}

impl<'c> Shared<'c> {
    pub fn new(config: &'c Config, edges: &'c Edges, fuzzer: &'c Mutex<Fuzzer>) -> Self {
        config.seed_corpus.iter().for_each(|input| lock(fuzzer).offer(input.clone(), Origin::Fuzzer));
        Shared { config, edges, fuzzer, explorer: Mutex::new(Explorer::new(config)), changed: Condvar::new() }
    }

    pub(crate) fn fuzzer(&self) -> MutexGuard<'_, Fuzzer> {
        lock(self.fuzzer)
    }

    pub(crate) fn code<'a>(&'a self, cx: &Context<'a>) -> Code<'a> {
        Code { program: cx.program, sites: cx.sites, edges: self.edges }
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, Explorer<'c>> {
        lock(&self.explorer)
    }

    /// Waits until the search is large enough for helpers, or over. Returns whether they are wanted.
    pub fn wants_help(&self) -> bool {
        let is_early = |explorer: &mut Explorer| !explorer.is_over && !explorer.is_large();
        !self.changed.wait_while(self.lock(), is_early).unwrap_or_else(PoisonError::into_inner).is_over
    }

    pub fn stop(&self) {
        self.lock().is_over = true;
        self.changed.notify_all();
    }
}

/// The lock as a worker has it: held, except while the worker solves, runs or waits.
pub struct Held<'s, 'c> {
    pub shared: &'s Shared<'c>,
    guard: Option<MutexGuard<'s, Explorer<'c>>>,
    was_large: bool,
}

impl<'s, 'c> Held<'s, 'c> {
    pub fn new(shared: &'s Shared<'c>) -> Self {
        Held { shared, guard: Some(shared.lock()), was_large: false }
    }

    /// Afterwards, any node that the worker knew may be gone.
    pub fn unlocked<T>(&mut self, work: impl FnOnce() -> T) -> T {
        self.guard = None;
        let result = work();
        self.guard = Some(self.shared.lock());
        result
    }

    /// Takes the lock again after a panic inside [`Self::unlocked`].
    pub fn hold(&mut self) -> &mut Explorer<'c> {
        self.guard.get_or_insert_with(|| self.shared.lock())
    }

    /// Until another worker has ended a step.
    pub fn wait(&mut self) {
        self.waiting += 1;
        let woken = self.guard.take().map(|guard| self.shared.changed.wait_timeout(guard, PATIENCE));
        self.guard = woken.map(|woken| woken.unwrap_or_else(PoisonError::into_inner).0);
        self.waiting -= 1;
    }

    pub fn wake_others(&mut self) {
        let is_large = self.is_large();
        if std::mem::replace(&mut self.was_large, is_large) != is_large || self.waiting > 0 {
            self.shared.changed.notify_all();
        }
    }
}

impl<'c> Deref for Held<'_, 'c> {
    type Target = Explorer<'c>;

    fn deref(&self) -> &Explorer<'c> {
        self.guard.as_ref().expect("the lock is let go only inside `unlocked` and `wait`")
    }
}

impl DerefMut for Held<'_, '_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.guard.as_mut().expect("the lock is let go only inside `unlocked` and `wait`")
    }
}

/// However one worker ends, the search ends with it.
impl Drop for Held<'_, '_> {
    fn drop(&mut self) {
        self.guard = None;
        self.shared.stop();
    }
}
