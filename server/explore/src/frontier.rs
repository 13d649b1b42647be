//! The open sides of the tree, and the order in which they are tried.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap, VecDeque};

use fastrand::Rng;
use ir::Point;
use rustc_hash::{FxHashMap, FxHashSet};
use solver::Effort;
use symbolic::{Context, DecisionKind};

use crate::Order;
use crate::nearest::Nearest;
use crate::tree::{Handle, Link, NodeId, Side, Tree};

/// The work, in events, that the default order gives to depth-first search before it shares its time.
const HEAD_START: u64 = 30_000;
/// How much less often a direction is tried once some run has taken it.
const COVERED_PENALTY: u64 = 6;
/// What a unit of work on hard queries counts for.
const HARD_SHARE: u64 = 4;
/// The hardest may take seconds each, so they wait until the others have had this much work, or have none.
const HARDEST_DELAY: u64 = 4_000_000;
/// The shallowest of so many candidates stands for the shallowest of all.
const SAMPLE: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Candidate {
    pub depth: u32,
    pub serial: u64,
    pub node: NodeId,
    pub side: bool,
}

/// Candidates that lead the same way. Going that way once more than any path has may be what fills a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Direction {
    pub point: Point,
    pub caller: Option<Point>,
    pub kind: DecisionKind,
    pub side: bool,
    pub repeats: u32,
    /// How long the run's input is, in powers of four. What a short input has done, a long one may take further.
    pub scale: u32,
}

struct Bucket {
    direction: Direction,
    tries: u64,
    candidates: Vec<Candidate>,
}

/// The ways to pick. An order uses one or more, in shares of its work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pick {
    Deepest,
    Oldest,
    Shallowest,
    Random,
    /// The direction tried least, above all a fault or a branch that no run has taken.
    Rarest,
    /// A child of the run that covered most that was new.
    Fittest,
    /// The side nearest to a protocol violation.
    Nearest,
    /// A check for the first time. It goes before all others.
    Untried,
    /// A side that the solver could not decide quickly.
    Hard,
    /// One that it could not decide with patience either.
    Hardest,
}

impl Pick {
    pub fn effort(self) -> Effort {
        match self {
            Pick::Hard => Effort::Patient,
            Pick::Hardest => Effort::Full,
            _ => Effort::Quick,
        }
    }
}

pub struct Frontier {
    order: Order,
    rng: Rng,
    pub nearest: Nearest,
    /// Entries stay until they are picked or swept, though their side may have closed.
    list: VecDeque<Candidate>,
    ranked: BinaryHeap<(u64, Reverse<Candidate>)>,
    buckets: Vec<Bucket>,
    bucket_of: FxHashMap<Direction, usize>,
    /// The buckets that have candidates, by rank.
    queue: BTreeSet<(u64, usize)>,
    /// The directions that paths have taken, with no count of repeats.
    taken: FxHashSet<Direction>,
    /// The first candidate of each side of a check that no path had taken.
    untried: Vec<Candidate>,
    hard: VecDeque<Candidate>,
    hardest: VecDeque<Candidate>,
    /// By pick, each weighed by its share.
    work: [u64; 10],
    total_work: u64,
    /// Of the last 16 depth-first paths, those that were merged. It starts out hopeful.
    merged: u16,
    /// Some path may have no end, so that depth-first search would never come back.
    pub is_endless: bool,
    sweep_at: usize,
}

impl Candidate {
    pub fn link(self) -> Link {
        Link { node: self.node, side: self.side }
    }

    pub fn is_open(self, tree: &Tree) -> bool {
        tree.get(Handle { node: self.node, serial: self.serial }).is_some()
            && tree.side(self.link()) == Side::Open
    }
}

impl Direction {
    /// Whether no path has gone this way from this caller, on any visit.
    fn is_new(self, taken: &FxHashSet<Direction>) -> bool {
        !taken.contains(&Direction { repeats: 0, ..self })
    }

    fn is_new_branch(self, cx: &Context) -> bool {
        matches!(self.kind, DecisionKind::Branch(target) if !cx.is_covered(self.point, target, self.side))
    }
}

impl Bucket {
    fn rank(&self, cx: &Context, taken: &FxHashSet<Direction>) -> u64 {
        match self.direction {
            direction if direction.is_new_branch(cx) => self.tries,
            direction if direction.is_new(taken) => 2 * self.tries + u64::from(direction.scale > 1),
            _ => COVERED_PENALTY * (self.tries + 1),
        }
    }
}

impl Frontier {
    pub fn new(order: Order, seed: u64) -> Frontier {
        Frontier {
            order,
            rng: Rng::with_seed(seed),
            nearest: Nearest::default(),
            list: VecDeque::new(),
            ranked: BinaryHeap::new(),
            buckets: Vec::new(),
            bucket_of: FxHashMap::default(),
            queue: BTreeSet::new(),
            untried: Vec::new(),
            hard: VecDeque::new(),
            hardest: VecDeque::new(),
            taken: FxHashSet::default(),
            work: std::array::from_fn(|pick| if pick == Pick::Hardest as usize { HARDEST_DELAY } else { 0 }),
            total_work: 0,
            merged: u16::MAX,
            is_endless: false,
            sweep_at: 1 << 12,
        }
    }

    /// `novelty` is how many directions the candidate's run was the first to take.
    pub fn add(&mut self, cx: &Context, candidate: Candidate, direction: Direction, novelty: u64) {
        self.list.push_back(candidate);
        match self.order {
            Order::BreadthFirst => self.ranked.push((0, Reverse(candidate))),
            Order::Generational => self.ranked.push((novelty, Reverse(candidate))),
            _ => {}
        }
        if !matches!(self.order, Order::Auto | Order::Priority) {
            return;
        }
        self.taken.insert(Direction { side: !direction.side, repeats: 0, ..direction });
        let index = *self.bucket_of.entry(direction).or_insert_with(|| {
            if matches!(direction.kind, DecisionKind::Check(_)) && direction.is_new(&self.taken) {
                self.untried.push(candidate);
            }
            self.buckets.push(Bucket { direction, tries: 0, candidates: Vec::new() });
            self.buckets.len() - 1
        });
        let bucket = &mut self.buckets[index];
        if bucket.candidates.is_empty() {
            self.queue.insert((bucket.rank(cx, &self.taken), index));
        }
        bucket.candidates.push(candidate);
    }

    /// Whether the order is depth-first, and most of its latest paths were merged.
    pub fn is_merging(&self) -> bool {
        matches!(self.order, Order::Auto | Order::DepthFirst)
            && self.merged.count_ones() >= 11
            && !self.is_endless
    }

    /// The picks of the order, each with what a unit of its work counts for.
    fn shares(&self) -> &'static [(Pick, u64)] {
        match self.order {
            Order::Auto | Order::DepthFirst if self.total_work < HEAD_START && !self.is_endless => {
                &[(Pick::Deepest, 0)]
            }
            Order::Auto if self.is_merging() => {
                &[(Pick::Deepest, 1), (Pick::Rarest, 6), (Pick::Shallowest, 24)]
            }
            Order::Auto => &[(Pick::Deepest, 16), (Pick::Rarest, 1), (Pick::Shallowest, 8)],
            // A loop that never ends must not starve the rest.
            Order::DepthFirst => &[(Pick::Deepest, 1), (Pick::Oldest, 32)],
            Order::BreadthFirst | Order::Generational => &[(Pick::Fittest, 0)],
            Order::Random => &[(Pick::Random, 0)],
            Order::Priority => &[(Pick::Rarest, 1), (Pick::Random, 8)],
        }
    }

    pub fn next(&mut self, cx: &Context, tree: &Tree, random_share: f64) -> Option<(Candidate, Pick)> {
        self.sweep(tree);
        if let Some(pick) = self.guided_pick(random_share) {
            while let Some(candidate) = self.take(cx, tree, pick) {
                if candidate.is_open(tree) {
                    return Some((candidate, pick));
                }
            }
        }
        while let Some(candidate) = self.untried.pop() {
            if candidate.is_open(tree) {
                return Some((candidate, Pick::Untried));
            }
        }
        let mut picks: Vec<Pick> =
            self.shares().iter().map(|share| share.0).chain([Pick::Hard, Pick::Hardest]).collect();
        picks.sort_by_key(|&pick| self.work[pick as usize]);
        for (position, &pick) in picks.iter().enumerate() {
            while let Some(candidate) = self.take(cx, tree, pick) {
                if candidate.is_open(tree) {
                    // A pick that had nothing to offer earns no credit by that.
                    picks[..position]
                        .iter()
                        .for_each(|&idle| self.work[idle as usize] = self.work[pick as usize]);
                    return Some((candidate, pick));
                }
            }
        }
        None
    }

    /// Random picks keep a greedy search from neglecting the sides near the root.
    fn guided_pick(&mut self, random_share: f64) -> Option<Pick> {
        match self.order {
            _ if self.nearest.is_empty() => None,
            Order::Priority => Some(if self.rng.f64() < random_share { Pick::Random } else { Pick::Nearest }),
            Order::Auto if self.total_work >= HEAD_START => (self.rng.u8(..4) == 0).then_some(Pick::Nearest),
            _ => None,
        }
    }

    /// Counts the work that a candidate took, and for one that gave a path, whether that was merged.
    pub fn charge(&mut self, pick: Pick, work: u64, was_merged: Option<bool>) {
        let weight = self.shares().iter().find(|share| share.0 == pick).map_or(HARD_SHARE, |share| share.1);
        self.work[pick as usize] += weight * work;
        self.total_work += work;
        if let (Pick::Deepest, Some(was_merged)) = (pick, was_merged) {
            self.merged = self.merged << 1 | u16::from(was_merged);
        }
    }

    /// Keeps the candidate until the solver may spend this effort on it.
    pub fn put_off(&mut self, candidate: Candidate, effort: Effort) {
        if effort == Effort::Full { &mut self.hardest } else { &mut self.hard }.push_back(candidate);
    }

    /// Whether depth-first search would take the candidate now.
    pub fn is_deepest(&self, tree: &Tree, candidate: Candidate) -> bool {
        self.list.iter().rev().take(64).find(|other| other.is_open(tree)) == Some(&candidate)
    }

    pub fn total_work(&self) -> u64 {
        self.total_work
    }

    fn take(&mut self, cx: &Context, tree: &Tree, pick: Pick) -> Option<Candidate> {
        let mut any = |length: usize| (length > 0).then(|| self.rng.usize(..length));
        match pick {
            Pick::Deepest => self.list.pop_back(),
            Pick::Oldest => self.list.pop_front(),
            Pick::Fittest => self.ranked.pop().map(|(_, Reverse(candidate))| candidate),
            Pick::Random => self.list.swap_remove_back(any(self.list.len())?),
            Pick::Shallowest => {
                // It stays in the list, whose order the depth-first pick needs.
                let drawn = (0..SAMPLE).filter_map(|_| any(self.list.len())).map(|index| self.list[index]);
                drawn.filter(|candidate| candidate.is_open(tree)).min()
            }
            Pick::Rarest => self.take_rarest(cx, tree),
            Pick::Hard => self.hard.pop_front(),
            Pick::Hardest => self.hardest.pop_front(),
            Pick::Untried => None,
            Pick::Nearest => self.nearest.take(tree),
        }
    }

    fn take_rarest(&mut self, cx: &Context, tree: &Tree) -> Option<Candidate> {
        loop {
            let (rank, index) = self.queue.pop_first()?;
            let bucket = &mut self.buckets[index];
            let mut taken = None;
            // Its direction may have been covered since it was ranked.
            while taken.is_none() && bucket.rank(cx, &self.taken) <= rank && !bucket.candidates.is_empty() {
                let length = bucket.candidates.len();
                let drawn = (0..SAMPLE)
                    .map(|_| self.rng.usize(..length))
                    .min_by_key(|&at| bucket.candidates[at].depth);
                let at = drawn.filter(|_| bucket.tries % 4 != 3).unwrap_or(length - 1);
                taken = Some(bucket.candidates.swap_remove(at)).filter(|candidate| candidate.is_open(tree));
            }
            bucket.tries += u64::from(taken.is_some());
            if !bucket.candidates.is_empty() {
                self.queue.insert((bucket.rank(cx, &self.taken), index));
            }
            if taken.is_some() {
                return taken;
            }
        }
    }

    fn sweep(&mut self, tree: &Tree) {
        let held = self.list.len().max(self.ranked.len());
        if held < self.sweep_at {
            return;
        }
        self.list.retain(|candidate| candidate.is_open(tree));
        self.ranked.retain(|(_, Reverse(candidate))| candidate.is_open(tree));
        self.buckets
            .iter_mut()
            .for_each(|bucket| bucket.candidates.retain(|candidate| candidate.is_open(tree)));
        self.queue.retain(|&(_, index)| !self.buckets[index].candidates.is_empty());
        self.sweep_at = (2 * self.list.len()).max(1 << 12);
    }

    /// The deeper half of the open candidates.
    pub fn deeper_half(&self, tree: &Tree) -> Vec<Candidate> {
        let mut open: Vec<Candidate> =
            self.list.iter().copied().filter(|candidate| candidate.is_open(tree)).collect();
        open.sort_unstable();
        open.split_off(open.len() / 2)
    }
}
