//! The shortest input for each feature, and the choice of which to change or to follow next.
//!
//! The less time has gone into runs that show a feature, the likelier its input is drawn. That favours rare edges, as
//! FairFuzz does (Lemieux and Sen, ASE 2018), and keeps slow inputs from taking more than their share.

use std::cmp::Reverse;
use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use fastrand::Rng;
use fixedbitset::FixedBitSet;
use instrument::fuzzer::{
    Cost, Executor, FIRST_EDGE, Feature, HANGS, MOST_FUEL, RANGES, SLIPS, STARVED, length,
};
use instrument::{Edge, Edges, Input, Source};
use ir::FunctionId;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Code;
use crate::change::{Change, MOST_IN_JOB};
use crate::hinterland::Hinterland;

/// A change of an entry may go round its loops so many times as often, and this often in any case.
const FUEL_FACTOR: u32 = 8;
const LEAST_FUEL: u32 = 1 << 15;
/// The ticks that every feature counts as having had.
const HEAD_START: f32 = 4e6;
/// What the first feature of an edge weighs against its others.
const EDGE_WEIGHT: f32 = 8.0;
/// Beside an edge that no run has taken it gets so many times the time, and once more for each so many edges behind that.
const FRONTIER_SHARE: (f32, f32) = (1.25, 3.0);
/// What an edge weighs that leads straight to the code that is aimed at. Time goes by the root of a weight.
const AIMED_WEIGHT: f32 = 20_000.0;
/// The interpreter first follows the entries of edges that are no further from it.
pub const NEAR: u16 = 3;
/// An entry that is drawn gets changes for so many ticks, and at most so many.
const DRAW_TICKS: u32 = 300_000;
const MOST_CHANGES: u32 = 24;
const JOB_TICKS: u32 = 10_000_000;
/// In a function that has so many edges passed, each counts half.
const CROWD: f32 = 150.0;
/// A weighing comes after so many batches, and one more for each so many features.
const BATCHES_PER_WEIGHING: (usize, usize) = (4, 2000);
/// The interpreter spends no time on an entry that uses more fuel, unless it may fault.
const MOST_FOLLOWED_FUEL: u32 = 20_000;
/// Of so many edges, it takes the one with most behind its branch.
const LEAD_DRAWS: usize = 16;
/// A loop is followed for so many rounds, as ranges of counts.
const FOLLOWED_RANGES: [u32; 2] = [1, 4];

fn is_followed_loop(feature: Feature) -> bool {
    feature.is_edge() && FOLLOWED_RANGES.contains(&(feature.0 % RANGES))
}

fn distance(edges: &Edges, feature: Feature) -> Option<u16> {
    edges.get(feature.counter()).filter(|_| feature.is_edge())?.distance
}

pub struct Entry {
    pub input: Input,
    pub length: usize,
    /// The input without its failing call, if it has one. That would hide all that follows it.
    unfailing: Option<Input>,
    /// For the runs that start from it.
    pub fuel: u32,
    cost: Cost,
    /// What such a run takes, on average.
    ticks: AtomicU32,
    is_trimmed: AtomicBool,
    is_studied: AtomicBool,
    is_followed: AtomicBool,
}

impl Entry {
    pub fn new(input: Input, cost: Cost) -> Entry {
        let without = |input: &Input| {
            input
                .iter()
                .filter(|own| *own.0 != Source::Failure)
                .map(|(a, b)| (a.clone(), b.clone()))
                .collect()
        };
        let (is_trimmed, is_studied, is_followed) = Default::default();
        Entry {
            length: length(&input),
            unfailing: input.contains_key(&Source::Failure).then(|| without(&input)),
            input,
            fuel: cost
                .fuel
                .saturating_mul(if cost.size == STARVED { 1 } else { FUEL_FACTOR })
                .clamp(LEAST_FUEL, MOST_FUEL),
            cost,
            ticks: cost.ticks.into(),
            is_trimmed,
            is_studied,
            is_followed,
        }
    }

    pub fn with_input(&self, input: Input) -> Arc<Entry> {
        Arc::new(Entry::new(input, Cost { ticks: self.ticks(), ..self.cost }))
    }

    pub fn with_fuel(&self, fuel: u32) -> Arc<Entry> {
        Arc::new(Entry::new(self.input.clone(), Cost { ticks: self.ticks().max(fuel), fuel, ..self.cost }))
    }

    /// The same, with at least so much fuel for the runs that start from it.
    pub fn with_more_fuel(&self, fuel: u32) -> Arc<Entry> {
        Arc::new(Entry { fuel: fuel.max(self.fuel), ..Entry::new(self.input.clone(), self.cost) })
    }

    pub fn with_changed(&self, change: &Change) -> Arc<Entry> {
        Arc::new(Entry { fuel: self.fuel, ..Entry::new(change.apply(&self.input), self.cost) })
    }

    pub fn unfailing(&self) -> &Input {
        self.unfailing.as_ref().unwrap_or(&self.input)
    }

    pub fn ticks(&self) -> u32 {
        self.ticks.load(Relaxed)
    }

    /// So many of the changes as one job has time for.
    pub fn affordable<T>(&self, changes: Vec<T>, rng: &mut Rng) -> Vec<T> {
        rng.choose_multiple(changes, (JOB_TICKS / self.ticks().max(1)).clamp(2, MOST_IN_JOB as u32) as usize)
    }

    /// Whether they have the same sources, with the same lengths.
    pub fn has_shape_of(&self, other: &Entry) -> bool {
        let [own, other] =
            [self, other].map(|entry| entry.input.iter().map(|(source, bytes)| (source, bytes.len())));
        own.eq(other)
    }

    /// Whether its run takes far more fuel or heap than its length accounts for.
    pub fn is_costly(&self) -> bool {
        self.cost.size as usize > 2 * self.length + 32
    }

    pub fn changes_in_draw(&self) -> usize {
        (DRAW_TICKS / self.ticks().max(1)).clamp(1, MOST_CHANGES) as usize
    }

    pub fn note_ticks(&self, ticks: u32) {
        self.ticks.store(self.ticks() - self.ticks() / 16 + ticks / 16, Relaxed);
    }

    /// Whether this is the first time of asking.
    pub fn take_trim(&self) -> bool {
        !self.is_trimmed.swap(true, Relaxed)
    }

    pub fn take_study(&self) -> bool {
        !self.is_studied.swap(true, Relaxed)
    }

    fn take_follow(&self) -> bool {
        !self.is_followed.swap(true, Relaxed)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Novelty {
    Count,
    Edge,
    Suspect,
}

/// A way to try for an edge.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Aim {
    Replace,
    Solve,
    Descend,
}

struct Owned {
    feature: Feature,
    entry: Arc<Entry>,
    /// No other count of its counter came before it.
    is_first: bool,
    /// For such a feature, the edges that no run has taken behind its branch.
    behind: usize,
}

/// An entry that was drawn for random changes.
pub(crate) struct Drawn {
    pub entry: Arc<Entry>,
    /// What it was drawn for.
    pub feature: Option<Feature>,
    /// How many edges that no run has taken lie behind the feature's branch.
    pub behind: usize,
}

impl Drawn {
    /// Whether that is an edge close to the code that is aimed at.
    pub fn is_near_aim(&self, edges: &Edges) -> bool {
        self.feature.and_then(|feature| distance(edges, feature)).is_some_and(|own| own <= NEAR)
    }

    /// Whether that is a size that it has come to.
    pub fn is_near_bound(&self) -> bool {
        self.feature.is_some_and(|feature| !feature.is_edge())
    }
}

/// An input for the interpreter.
pub struct Lead {
    pub input: Input,
    /// It has crashed, or has made a slip.
    pub is_crash: bool,
    /// It was chosen for the many rounds of a loop in this function.
    pub looping: Option<FunctionId>,
}

#[derive(Default)]
pub struct Corpus {
    /// Those of runs that ended well, with the running sum of their weights.
    features: Vec<Owned>,
    weights: Vec<f32>,
    positions: FxHashMap<Feature, usize>,
    unweighed_batches: usize,
    suspects: FxHashMap<Feature, Arc<Entry>>,
    /// The suspects that the interpreter is still to see.
    accused: VecDeque<Feature>,
    /// The counters of the edges that any run has taken, and of those that a run has taken that ended well.
    crossed: FixedBitSet,
    passed: FxHashSet<u32>,
    /// The first features of the edges that the interpreter may be yet to see.
    unfollowed: Vec<Feature>,
    /// Those whose branches may not have been in any log.
    unlogged: Vec<Feature>,
    /// Those of edges that a run has taken several times, which the interpreter is yet to see.
    looping: Vec<Feature>,
    /// Those of edges near the code that is aimed at, which it is yet to see, the nearest last.
    near: Vec<(Reverse<u16>, Feature)>,
    /// By counter: how often the edge was aimed at, by [`Aim`].
    aims: FxHashMap<u32, [u32; 3]>,
    hinterland: Hinterland,
    /// How many edges were crossed when that was last measured.
    surveyed: usize,
    usual_cost: Cost,
    /// How many edges of each function have been passed.
    crowds: FxHashMap<FunctionId, u32>,
}

impl Corpus {
    /// An entry for an input that has not run yet.
    pub(crate) fn stranger(&self, input: Input) -> Arc<Entry> {
        Arc::new(Entry::new(input, Cost { ticks: self.usual_cost.ticks.max(1 << 16), ..self.usual_cost }))
    }

    /// Says what is new about the feature, if anything is.
    pub(crate) fn add(&mut self, feature: Feature, entry: &Arc<Entry>) -> Option<Novelty> {
        if feature.is_edge() {
            self.crossed.grow_and_insert(feature.counter() as usize);
        }
        let known = match feature.is_suspect() {
            true => self.suspects.get_mut(&feature),
            false => self.positions.get(&feature).map(|&at| &mut self.features[at].entry),
        };
        match known {
            Some(known) if entry.cost.size < known.cost.size => {
                // The solver may have failed on what has now been cut away.
                let is_worth_again = known.is_followed.load(Relaxed) && entry.length * 4 < known.length * 3;
                self.looping.extend((is_worth_again && is_followed_loop(feature)).then_some(feature));
                *known = entry.clone();
            }
            Some(_) => {}
            None if feature.is_suspect() => {
                self.suspects.insert(feature, entry.clone());
                return Some(Novelty::Suspect);
            }
            None => {
                let is_first = self.passed.insert(feature.counter()) && feature.is_edge();
                self.positions.insert(feature, self.features.len());
                self.features.push(Owned { feature, entry: entry.clone(), is_first, behind: 0 });
                self.unfollowed.extend(is_first.then_some(feature));
                self.unlogged.extend(is_first.then_some(feature));
                self.looping.extend(is_followed_loop(feature).then_some(feature));
                if entry.cost.size < STARVED
                    && (self.usual_cost.ticks == 0 || entry.cost.fuel < self.usual_cost.fuel)
                {
                    self.usual_cost = entry.cost;
                }
                return Some(if is_first { Novelty::Edge } else { Novelty::Count });
            }
        }
        None
    }

    pub(crate) fn smallest(&self, feature: Feature) -> Option<Arc<Entry>> {
        self.positions
            .get(&feature)
            .map(|&at| &self.features[at].entry)
            .or(self.suspects.get(&feature))
            .cloned()
    }

    pub fn is_crossed(&self, counter: u32) -> bool {
        self.crossed.contains(counter as usize)
    }

    /// The counters of the edges that some run has taken.
    pub fn crossed(&self) -> impl Iterator<Item = u32> {
        self.crossed.ones().map(|counter| counter as u32)
    }

    pub(crate) fn is_frontier(&self, edges: &Edges, counter: u32) -> bool {
        edges.get(counter).is_some_and(|edge| edge.siblings.clone().any(|other| !self.is_crossed(other)))
    }

    pub(crate) fn tries(&self, counter: u32, aim: Aim) -> u32 {
        self.aims.get(&counter).map_or(0, |aims| aims[aim as usize])
    }

    /// Whether its branch has a side that no run has taken, and that nothing has tried for in this way.
    fn is_untried(&self, edge: &Edge, aim: Aim) -> bool {
        edge.siblings.clone().any(|other| !self.is_crossed(other) && self.tries(other, aim) == 0)
    }

    /// An entry that comes to a branch whose other side nothing has aimed at. An input is trimmed and studied for one of
    /// its new edges, and may lose the others on the way.
    pub(crate) fn next_unlogged(&mut self, edges: &Edges) -> Option<Arc<Entry>> {
        while let Some(feature) = self.unlogged.pop() {
            if edges.get(feature.counter()).is_some_and(|edge| self.is_untried(edge, Aim::Replace)) {
                return self.smallest(feature);
            }
        }
        None
    }

    /// Whether to try for an edge that no run has taken. The more tries have failed, the less likely.
    pub fn may_aim_at(&mut self, counter: u32, aim: Aim, rng: &mut Rng) -> bool {
        let tries = &mut self.aims.entry(counter).or_default()[aim as usize];
        let free = if aim == Aim::Replace { 24 } else { 2 };
        let may = rng.u32(..(*tries).max(free)) < free;
        *tries += u32::from(may);
        may
    }

    /// From 1 down: a generated scanner has thousands of edges, which must not take all the time from the code around it.
    pub(crate) fn elbow_room(&self, edges: &Edges, counter: u32) -> f32 {
        let crowd = edges.get(counter).and_then(|edge| self.crowds.get(&edge.point.function));
        CROWD / (CROWD + crowd.map_or(0.0, |&crowd| crowd as f32))
    }

    fn survey(&mut self, code: Code) {
        let (crossed, count) = (&self.crossed, self.crossed.count_ones(..));
        if std::mem::replace(&mut self.surveyed, count) == count {
            return;
        }
        self.hinterland.forget_sizes();
        for own in self.features.iter_mut().filter(|own| own.is_first) {
            let size = |edge| self.hinterland.size(code, edge, |counter| crossed.contains(counter as usize));
            own.behind = code.edges.get(own.feature.counter()).map_or(0, size);
        }
    }

    pub(crate) fn weigh(&mut self, code: Code, executor: &dyn Executor) {
        let edges = code.edges;
        self.unweighed_batches += 1;
        let due = BATCHES_PER_WEIGHING.0 + self.features.len() / BATCHES_PER_WEIGHING.1;
        if self.unweighed_batches < due && self.weights.len() * 9 > self.features.len() * 8 {
            return;
        }
        for Owned { feature, .. } in self.features[self.weights.len()..].iter().filter(|own| own.is_first) {
            edges
                .get(feature.counter())
                .into_iter()
                .for_each(|edge| *self.crowds.entry(edge.point.function).or_default() += 1);
        }
        let distance = |feature| distance(edges, feature);
        for &Owned { feature, .. } in &self.features[self.weights.len()..] {
            self.near.extend(distance(feature).filter(|&own| own <= NEAR).map(|own| (Reverse(own), feature)));
        }
        self.near.sort_by_key(|near| near.0);
        self.survey(code);
        let mut sum = 0.0;
        let weight = |Owned { feature, is_first, entry, behind }: &Owned| {
            let worth = match is_first {
                true if *behind > 0 => {
                    EDGE_WEIGHT * (FRONTIER_SHARE.0 + *behind as f32 / FRONTIER_SHARE.1).powi(2)
                }
                false if feature.is_edge() => 1.0,
                _ => EDGE_WEIGHT,
            };
            let worth = worth
                * distance(*feature)
                    .map_or(1.0, |own| 1.0 + AIMED_WEIGHT / f32::from(own.saturating_add(1)).powi(4));
            let spent = HEAD_START + executor.spent(*feature).max(0.0);
            sum += worth * self.elbow_room(edges, feature.counter()) / (spent * (entry.ticks() as f32 + 1.0));
            sum
        };
        (self.weights, self.unweighed_batches) = (self.features.iter().map(weight).collect(), 0);
    }

    pub(crate) fn draw(&self, rng: &mut Rng) -> Drawn {
        let Some(sum) = self.weights.last() else {
            return Drawn { entry: self.stranger(Input::new()), feature: None, behind: 0 };
        };
        let drawn = rng.f32() * sum;
        let own =
            &self.features[self.weights.partition_point(|&sum| sum < drawn).min(self.weights.len() - 1)];
        Drawn { entry: own.entry.clone(), feature: Some(own.feature), behind: own.behind }
    }

    /// The entry of any feature, whatever its weight.
    pub(crate) fn any(&self, rng: &mut Rng) -> Option<&Arc<Entry>> {
        rng.choice(&self.features).map(|own| &own.entry)
    }

    /// Queues the suspect for the interpreter, now that it is trimmed. Crashes go first, and hangs last.
    pub(crate) fn accuse(&mut self, feature: Feature) {
        if feature.counter() < HANGS.start {
            self.accused.push_front(feature)
        } else {
            self.accused.push_back(feature)
        }
    }

    pub fn has_suspects(&self) -> bool {
        !self.accused.is_empty()
    }

    /// First a suspect, then what is near the code that is aimed at, then the way to an edge that the interpreter has not taken or to one that the solver has not
    /// tried for, then the rounds of a loop, and then any entry that it has not seen.
    pub fn next_lead(
        &mut self,
        edges: &Edges,
        is_interpreted: impl Fn(&Edge) -> bool,
        rng: &mut Rng,
    ) -> Option<Lead> {
        while let Some(feature) = self.accused.pop_front() {
            if let Some(entry) = self.smallest(feature).filter(|entry| entry.take_follow()) {
                return Some(Lead {
                    input: entry.input.clone(),
                    is_crash: entry.cost.size < STARVED
                        && (feature.is_fatal() || SLIPS.contains(&feature.counter())),
                    looping: None,
                });
            }
        }
        let lead = |entry: &Entry| {
            (entry.cost.fuel < MOST_FOLLOWED_FUEL + 2 * self.usual_cost.fuel && entry.take_follow())
                .then(|| Lead { input: entry.input.clone(), is_crash: false, looping: None })
        };
        while let Some((_, feature)) = self.near.pop() {
            if let Some(lead) = self.smallest(feature).and_then(|entry| lead(&entry)) {
                return Some(lead);
            }
        }
        while !self.unfollowed.is_empty() {
            let behind = |&at: &usize| self.features[self.positions[&self.unfollowed[at]]].behind;
            let drawn = (0..LEAD_DRAWS).map(|_| rng.usize(..self.unfollowed.len())).max_by_key(behind);
            let counter = self.unfollowed.swap_remove(drawn.expect("some were drawn")).counter();
            let Some(edge) = edges.get(counter) else { continue };
            let entries =
                (0..RANGES - 1).filter_map(|range| self.smallest(Feature(counter * RANGES + range)));
            if (self.is_untried(edge, Aim::Solve) || !is_interpreted(edge))
                && let Some(lead) = entries.min_by_key(|entry| entry.cost.size).and_then(|entry| lead(&entry))
            {
                return Some(lead);
            }
        }
        while !self.looping.is_empty() {
            let feature = self.looping.swap_remove(rng.usize(..self.looping.len()));
            let looping = edges.get(feature.counter()).map(|edge| edge.point.function);
            if let Some(lead) = self.smallest(feature).and_then(|entry| lead(&entry)) {
                return Some(Lead { looping, ..lead });
            }
        }
        (0..16).filter(|_| !self.weights.is_empty()).find_map(|_| lead(&self.draw(rng).entry))
    }

    /// The shortest input for each feature.
    pub(crate) fn entries(&self) -> impl Iterator<Item = &Input> {
        self.features.iter().map(|own| &own.entry.input)
    }

    /// Inputs that between them take each edge that a run has taken which ended well.
    pub fn inputs(&self) -> Vec<Input> {
        let mut shortest = FxHashMap::<u32, &Arc<Entry>>::default();
        for Owned { feature, entry, .. } in
            self.features.iter().filter(|own| own.feature.counter() >= FIRST_EDGE)
        {
            let known = shortest.entry(feature.counter()).or_insert(entry);
            let rank = |entry: &Entry| {
                (entry.input.keys().any(Source::is_circumstance), entry.input.len(), entry.cost.size)
            };
            if rank(entry) < rank(known) {
                *known = entry;
            }
        }
        let inputs: BTreeSet<&Input> = shortest.into_values().map(|entry| &entry.input).collect();
        inputs.into_iter().cloned().collect()
    }
}
