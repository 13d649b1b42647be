//! The shortest input for each feature, and the choice of which to change or to follow next.
//!
//! The less time has gone into runs that show a feature, the likelier its input is drawn. That favours rare edges, as
//! FairFuzz does (Lemieux and Sen, ASE 2018), and keeps slow inputs from taking more than their share.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use fastrand::Rng;
use instrument::fuzzer::{Cost, Executor, FIRST_EDGE, Feature, HANGS, MOST_FUEL, RANGES, length};
use instrument::{Edge, Edges, Input, Source};
use rustc_hash::{FxHashMap, FxHashSet};

/// A change of an entry may go round its loops so many times as often, and this often in any case.
const FUEL_FACTOR: u32 = 8;
const LEAST_FUEL: u32 = 1 << 15;
/// The ticks that every feature counts as having had.
const HEAD_START: f32 = 4e6;
/// What the first feature of an edge weighs against its others, and the same beside an edge that no run has taken.
const EDGE_WEIGHT: f32 = 6.0;
const FRONTIER_WEIGHT: f32 = 16.0;
const BATCHES_PER_WEIGHING: u32 = 4;
/// The interpreter spends no time on an entry that uses more fuel, unless it may fault.
const MOST_FOLLOWED_FUEL: u32 = 20_000;

pub struct Entry {
    pub input: Input,
    pub length: usize,
    /// The input without its failing call, if it has one. That would hide all that follows it.
    unfailing: Option<Input>,
    /// For the runs that start from it.
    pub fuel: u32,
    used_fuel: u32,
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
            fuel: cost.fuel.saturating_mul(FUEL_FACTOR).clamp(LEAST_FUEL, MOST_FUEL),
            used_fuel: cost.fuel,
            ticks: cost.ticks.into(),
            is_trimmed,
            is_studied,
            is_followed,
        }
    }

    pub fn with_input(&self, input: Input) -> Arc<Entry> {
        Arc::new(Entry::new(input, Cost { ticks: self.ticks(), fuel: self.used_fuel }))
    }

    pub fn with_fuel(&self, fuel: u32) -> Arc<Entry> {
        Arc::new(Entry::new(self.input.clone(), Cost { ticks: self.ticks().max(fuel), fuel }))
    }

    pub fn unfailing(&self) -> &Input {
        self.unfailing.as_ref().unwrap_or(&self.input)
    }

    pub fn ticks(&self) -> u32 {
        self.ticks.load(Relaxed)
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

struct Owned {
    feature: Feature,
    entry: Arc<Entry>,
    /// No other count of its counter came before it.
    is_first: bool,
}

/// An input for the interpreter.
pub struct Lead {
    pub input: Input,
    /// It crashes, or shows a sign of a fault.
    pub is_suspect: bool,
    pub may_hang: bool,
}

#[derive(Default)]
pub struct Corpus {
    /// Those of runs that ended well, with the running sum of their weights.
    features: Vec<Owned>,
    weights: Vec<f32>,
    positions: FxHashMap<Feature, usize>,
    unweighed_batches: u32,
    suspects: FxHashMap<Feature, Arc<Entry>>,
    /// The suspects that the interpreter is still to see.
    accused: VecDeque<Feature>,
    /// The counters of the edges that any run has taken, and of those that a run has taken that ended well.
    crossed: FxHashSet<u32>,
    passed: FxHashSet<u32>,
    /// The first features of the edges that the interpreter may be yet to see.
    unfollowed: Vec<Feature>,
    /// By counter: how often the edge was aimed at by replacing operands, and by the solver.
    aims: FxHashMap<u32, [u32; 2]>,
    usual_cost: Cost,
}

impl Corpus {
    /// An entry for an input that has not run yet.
    pub(crate) fn stranger(&self, input: Input) -> Arc<Entry> {
        Arc::new(Entry::new(input, Cost { ticks: self.usual_cost.ticks.max(1 << 16), ..self.usual_cost }))
    }

    /// Says what is new about the feature, if anything is.
    pub(crate) fn add(&mut self, feature: Feature, entry: &Arc<Entry>) -> Option<Novelty> {
        if feature.is_edge() {
            self.crossed.insert(feature.counter());
        }
        let known = match feature.is_suspect() {
            true => self.suspects.get_mut(&feature),
            false => self.positions.get(&feature).map(|&at| &mut self.features[at].entry),
        };
        match known {
            Some(known) if entry.length < known.length => *known = entry.clone(),
            Some(_) => {}
            None if feature.is_suspect() => {
                self.suspects.insert(feature, entry.clone());
                return Some(Novelty::Suspect);
            }
            None => {
                let is_first = self.passed.insert(feature.counter()) && feature.is_edge();
                self.positions.insert(feature, self.features.len());
                self.features.push(Owned { feature, entry: entry.clone(), is_first });
                self.unfollowed.extend(is_first.then_some(feature));
                if self.usual_cost.ticks == 0 || entry.used_fuel < self.usual_cost.fuel {
                    self.usual_cost = Cost { ticks: entry.ticks(), fuel: entry.used_fuel };
                }
                return Some(if is_first { Novelty::Edge } else { Novelty::Count });
            }
        }
        None
    }

    pub(crate) fn shortest(&self, feature: Feature) -> Option<Arc<Entry>> {
        self.positions
            .get(&feature)
            .map(|&at| &self.features[at].entry)
            .or(self.suspects.get(&feature))
            .cloned()
    }

    pub fn is_crossed(&self, counter: u32) -> bool {
        self.crossed.contains(&counter)
    }

    /// The counters of the edges that some run has taken.
    pub fn crossed(&self) -> impl Iterator<Item = u32> {
        self.crossed.iter().copied()
    }

    fn is_frontier(&self, edges: &Edges, counter: u32) -> bool {
        edges.get(counter).is_some_and(|edge| edge.siblings.clone().any(|other| !self.is_crossed(other)))
    }

    /// Whether to try for an edge that no run has taken. The more tries have failed, the less likely.
    pub fn may_aim_at(&mut self, counter: u32, by_solver: bool, rng: &mut Rng) -> bool {
        let tries = &mut self.aims.entry(counter).or_default()[usize::from(by_solver)];
        let free = if by_solver { 2 } else { 24 };
        let may = rng.u32(..(*tries).max(free)) < free;
        *tries += u32::from(may);
        may
    }

    pub(crate) fn weigh(&mut self, edges: &Edges, executor: &dyn Executor) {
        self.unweighed_batches += 1;
        if self.unweighed_batches < BATCHES_PER_WEIGHING && self.weights.len() * 9 > self.features.len() * 8 {
            return;
        }
        let mut sum = 0.0;
        let weight = |Owned { feature, is_first, .. }: &Owned| {
            sum += match is_first {
                true if self.is_frontier(edges, feature.counter()) => FRONTIER_WEIGHT,
                false if feature.is_edge() => 1.0,
                _ => EDGE_WEIGHT,
            } / (HEAD_START + executor.spent(*feature).max(0.0).min(f32::MAX / 2.0));
            sum
        };
        (self.weights, self.unweighed_batches) = (self.features.iter().map(weight).collect(), 0);
    }

    pub(crate) fn draw(&self, rng: &mut Rng) -> Arc<Entry> {
        let Some(sum) = self.weights.last() else { return self.stranger(Input::new()) };
        let drawn = rng.f32() * sum;
        self.features[self.weights.partition_point(|&sum| sum < drawn).min(self.weights.len() - 1)]
            .entry
            .clone()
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

    /// First a suspect, then the way to an edge that the interpreter has not taken or to one that the solver has not
    /// tried for, and then any entry that it has not seen.
    pub fn next_lead(
        &mut self,
        edges: &Edges,
        is_interpreted: impl Fn(&Edge) -> bool,
        rng: &mut Rng,
    ) -> Option<Lead> {
        while let Some(feature) = self.accused.pop_front() {
            if let Some(entry) = self.shortest(feature).filter(|entry| entry.take_follow()) {
                return Some(Lead {
                    input: entry.input.clone(),
                    is_suspect: true,
                    may_hang: entry.used_fuel >= MOST_FUEL,
                });
            }
        }
        let lead = |entry: &Entry| {
            (entry.used_fuel < MOST_FOLLOWED_FUEL + 2 * self.usual_cost.fuel && entry.take_follow())
                .then(|| Lead { input: entry.input.clone(), is_suspect: false, may_hang: false })
        };
        while !self.unfollowed.is_empty() {
            let counter = self.unfollowed.swap_remove(rng.usize(..self.unfollowed.len())).counter();
            let Some(edge) = edges.get(counter) else { continue };
            let is_untried =
                |other| !self.is_crossed(other) && self.aims.get(&other).is_none_or(|aims| aims[1] == 0);
            let entries =
                (0..RANGES - 1).filter_map(|range| self.shortest(Feature(counter * RANGES + range)));
            if (edge.siblings.clone().any(is_untried) || !is_interpreted(edge))
                && let Some(lead) = entries.min_by_key(|entry| entry.length).and_then(|entry| lead(&entry))
            {
                return Some(lead);
            }
        }
        (0..16).filter(|_| !self.weights.is_empty()).find_map(|_| lead(&self.draw(rng)))
    }

    /// Inputs that between them take each edge that a run has taken which ended well.
    pub fn inputs(&self) -> Vec<Input> {
        let mut shortest = FxHashMap::<u32, &Arc<Entry>>::default();
        for Owned { feature, entry, .. } in
            self.features.iter().filter(|own| own.feature.counter() >= FIRST_EDGE)
        {
            let known = shortest.entry(feature.counter()).or_insert(entry);
            let rank = |entry: &Entry| (entry.input.keys().any(Source::is_circumstance), entry.length);
            if rank(entry) < rank(known) {
                *known = entry;
            }
        }
        let inputs: std::collections::BTreeSet<&Input> =
            shortest.into_values().map(|entry| &entry.input).collect();
        inputs.into_iter().cloned().collect()
    }
}
