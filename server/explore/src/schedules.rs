//! The schedules that are still to be tried. Each gets a tree of its own, for the decisions after its last switch.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use checks::GapKind;
use instrument::Input;
use instrument::schedule::{self, Switch, ThreadSet};
use rustc_hash::FxHashMap;
use symbolic::{Outcome, Stop, hash};
use threads::{Node, Threads};

use crate::drawing::Leaf;
use crate::host::Runner;
use crate::summary::Summary;
use crate::tree::{Handle, Link, NodeId, Side, Step, Tree, TreePolicy};
use crate::worker::Worker;

const MOST_BYTES: usize = 100 << 20;
/// Once so many have been tried, every other run has its schedule drawn at random. That finds deep faults among many threads.
const ORDERLY_RUNS: u64 = 64;
const KEPT_INPUTS: usize = 64;

/// The run that showed a schedule to be worth trying.
struct Origin {
    input: Input,
    steps: Vec<Step>,
    switches: Vec<Switch>,
}

struct Waiting {
    origin: Arc<Origin>,
    /// With the thread that is to be chosen there.
    node: Node,
    bytes: usize,
}

/// Those that swap the same two places.
#[derive(Default)]
struct Bucket {
    tries: u64,
    waiting: VecDeque<Waiting>,
}

#[derive(Default)]
pub struct Schedules {
    /// By the path to a choice, the threads that have been or will be chosen there.
    tried: FxHashMap<u64, ThreadSet>,
    buckets: FxHashMap<u64, Bucket>,
    /// The buckets that have any, by their tries.
    queue: BTreeSet<(u64, u64)>,
    bytes: usize,
    roots: Vec<Handle>,
    /// Inputs on which the program has had threads.
    inputs: VecDeque<Input>,
    runs: u64,
    pub work: u64,
}

impl Schedules {
    pub fn is_finished(&self, tree: &Tree) -> bool {
        self.queue.is_empty() && self.roots.iter().all(|&root| tree.get(root).is_none())
    }

    pub fn keep_input(&mut self, input: &Input, outcome: &Outcome) {
        let has_threads =
            outcome.environment.ledger::<Threads>().is_some_and(|own| !own.trace().switches.is_empty());
        if has_threads && (self.inputs.is_empty() || !schedule::is_in(input)) {
            self.inputs.truncate(KEPT_INPUTS - 1);
            self.inputs.push_front(input.clone());
        }
    }

    /// Takes what a run of the main trees asks for. Returns whether there was room for all of it.
    pub fn add(&mut self, input: &Input, outcome: &Outcome, steps: &[Step]) -> bool {
        let Some(threads) = outcome.environment.ledger::<Threads>() else { return true };
        let alternatives = threads.alternatives(matches!(outcome.stop, Stop::Exit | Stop::Fault(_)));
        if alternatives.is_empty() || self.bytes + 40 * self.tried.len() > MOST_BYTES {
            return alternatives.is_empty();
        }
        let mut paths = vec![0];
        for step in steps {
            paths.push(hash((paths.last(), step.point, step.kind, step.holds)));
        }
        let switches = threads.trace().switches.clone();
        let mut bytes =
            size_of_val(steps) + size_of_val(&switches[..]) + input.values().map(Vec::len).sum::<usize>();
        let origin = Arc::new(Origin { input: input.clone(), steps: steps.to_vec(), switches });
        for alternative in alternatives {
            let mut node = threads.trace().node(&alternative);
            let Some(path) = paths.get(node.decisions) else { continue };
            let tried = self.tried.entry(hash((path, node.hash))).or_default();
            *tried |= node.switch.asleep | 1 << node.switch.thread;
            if *tried & alternative.threads != 0 {
                continue;
            }
            node.switch = Switch { thread: alternative.best, asleep: *tried, ..node.switch };
            *tried |= 1 << alternative.best;
            let (bucket, bytes) = (
                self.buckets.entry(alternative.kind).or_default(),
                std::mem::take(&mut bytes) + size_of::<Waiting>(),
            );
            self.queue.insert((bucket.tries, alternative.kind));
            bucket.waiting.push_back(Waiting { origin: origin.clone(), node, bytes });
            self.bytes += bytes;
        }
        true
    }

    /// From the bucket that has had least, in turn its oldest, which has few switches, and its newest, which frees memory.
    fn take(&mut self) -> Option<Waiting> {
        let (_, kind) = self.queue.pop_first()?;
        let bucket = self.buckets.get_mut(&kind)?;
        bucket.tries += 1;
        let taken =
            if bucket.tries % 2 == 1 { bucket.waiting.pop_front() } else { bucket.waiting.pop_back() }?;
        self.queue.extend((!bucket.waiting.is_empty()).then_some((bucket.tries, kind)));
        self.bytes -= taken.bytes;
        Some(taken)
    }
}

impl<H: Runner> Worker<'_, '_, '_, H> {
    pub fn add_schedules(&mut self, input: &Input, outcome: &Outcome, steps: &[Step]) {
        if !self.explorer.schedules.add(input, outcome, steps) {
            let message = "some orders of the threads were dropped to keep the search within its memory";
            self.explorer.miss(TreePolicy::Main, GapKind::Memory, message, None);
        }
    }

    /// Tries one schedule. Returns whether there was one.
    pub fn step_schedules(&mut self) -> Result<bool, H::Error> {
        let (before, explorer) = (self.work(), &mut *self.explorer);
        let schedules = &mut explorer.schedules;
        if schedules.queue.is_empty() {
            return Ok(false);
        }
        schedules.runs += 1;
        let seed = hash((schedules.runs, explorer.config.seed));
        let drawn = schedules.inputs.get((seed >> 32) as usize % schedules.inputs.len().max(1));
        if let Some(input) = drawn.filter(|_| schedules.runs > ORDERLY_RUNS && schedules.runs % 2 == 0) {
            let mut input = input.clone();
            input.insert(schedule::source(), schedule::shuffled(seed as u32));
            self.run(input, None)?;
        } else if let Some(Waiting { origin, node, .. }) = schedules.take() {
            let mut input = origin.input.clone();
            let switches = origin.switches[..node.switches].iter().copied();
            input.insert(schedule::source(), schedule::text(switches.chain([node.switch])));
            let root = explorer.tree.add_root(origin.steps[..node.decisions].to_vec(), TreePolicy::Main);
            schedules.roots.retain(|&root| explorer.tree.get(root).is_some());
            schedules.roots.push(explorer.tree.handle(root));
            self.run_from(input, root)?;
        }
        self.explorer.schedules.work += self.work() - before;
        Ok(true)
    }

    fn run_from(&mut self, input: Input, root: NodeId) -> Result<(), H::Error> {
        let (handle, link) = (self.explorer.tree.handle(root), Link::below(root));
        self.run(input, Some(root))?;
        let tree = &self.explorer.tree;
        if tree.get(handle).is_some() && tree.side(link) == Side::Open && self.limit().is_none() {
            let message = "a schedule did not lead the program where it was meant to";
            self.explorer.miss(TreePolicy::Main, GapKind::Divergence, message, None);
            self.end(link, Leaf::Cut, Summary::opaque());
        }
        Ok(())
    }
}
