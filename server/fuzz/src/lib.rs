//! Coverage-guided fuzzing in the manner of AFL, a hundred times as fast as the interpreter follows a run.
//!
//! An input with new coverage becomes a corpus entry. Unlike in AFL, a crash is no finding: only when the interpreter has
//! followed an entry is anything concluded.

mod mutate;

use std::rc::Rc;
use std::time::{Duration, Instant};

use fastrand::Rng;
use instrument::fuzzer::{Executor, Feature, Sighting, length};
use instrument::{Input, Sites};
use ir::Program;
use rustc_hash::{FxHashMap, FxHashSet};

use self::mutate::Mutator;

/// A batch is sized to take this long.
const BATCH_TIME: Duration = Duration::from_millis(4);
const MOST_IN_BATCH: usize = 512;
/// The rarest of so many features gives the next input to change, which is changed so many times.
const DRAWN: usize = 4;
const CHANGES: usize = 8;
/// Inputs start this long at most, and may get longer whenever so many runs have shown nothing new.
const FIRST_LENGTH: usize = 24;
const MOST_LENGTH: usize = 8000;
const RUNS_PER_LENGTHENING: usize = 2000;

/// Why an input is a corpus entry. The last is followed first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    Count,
    Edge,
    Crash,
}

/// Keeps the shortest input for each feature, and mutates those of the rarest.
pub struct Fuzzer {
    rng: Rng,
    mutator: Mutator,
    seed_corpus: Vec<Input>,
    shortest: FxHashMap<Feature, Rc<Input>>,
    /// Those of runs that ended well.
    features: Vec<Feature>,
    counters: FxHashSet<u32>,
    batch: usize,
    longest: usize,
    runs_in_vain: usize,
}

impl Fuzzer {
    pub fn new(program: &Program, sites: &Sites, seed: u64, seed_corpus: &[Input]) -> Fuzzer {
        Fuzzer {
            rng: Rng::with_seed(seed),
            mutator: Mutator::new(program, sites),
            seed_corpus: seed_corpus.iter().rev().cloned().collect(),
            shortest: FxHashMap::default(),
            features: Vec::new(),
            counters: FxHashSet::default(),
            batch: CHANGES,
            longest: FIRST_LENGTH,
            runs_in_vain: 0,
        }
    }

    /// How many inputs the next batch has room for.
    pub fn batch(&self) -> usize {
        self.batch
    }

    /// Runs the inputs that the interpreter has followed, and mutations to fill a batch. Gives the new corpus entries
    /// and the number of runs, or `None` if the program cannot be run this way.
    pub fn run(
        &mut self,
        executor: &mut dyn Executor,
        mut inputs: Vec<Input>,
    ) -> Option<(Vec<(Input, Urgency)>, usize)> {
        let (begun, followed) = (Instant::now(), inputs.len());
        self.fill(&mut inputs, executor);
        let (sightings, runs) = (executor.run(&inputs)?, inputs.len());
        let fitting = (runs as f64 * BATCH_TIME.div_duration_f64(begun.elapsed())) as usize;
        self.batch = fitting.clamp(1, MOST_IN_BATCH.min(2 * runs));
        Some((self.learn(inputs, &sightings, followed), runs))
    }

    fn draw(&mut self, executor: &dyn Executor, drawn: usize) -> Rc<Input> {
        let features = (0..drawn).filter_map(|_| self.rng.choice(&self.features));
        let rarest = features.min_by_key(|&&feature| executor.sightings(feature));
        rarest.map_or_else(Rc::default, |feature| self.shortest[feature].clone())
    }

    fn fill(&mut self, inputs: &mut Vec<Input>, executor: &dyn Executor) {
        while inputs.len() < self.batch {
            inputs.extend(self.seed_corpus.pop());
            let (parent, other) = (self.draw(executor, DRAWN), self.draw(executor, 1));
            for _ in 0..if self.seed_corpus.is_empty() { CHANGES } else { 0 } {
                inputs.push(self.mutator.change(&mut self.rng, &parent, &other, self.longest));
            }
        }
    }

    /// Gives the new corpus entries, each with its urgency. The first `followed` inputs are none.
    fn learn(
        &mut self,
        mut inputs: Vec<Input>,
        sightings: &[Sighting],
        followed: usize,
    ) -> Vec<(Input, Urgency)> {
        let mut entries = Vec::new();
        self.runs_in_vain += inputs.len();
        for shown in sightings.chunk_by(|a, b| a.input == b.input) {
            let (input, mut urgency) = (Rc::new(std::mem::take(&mut inputs[shown[0].input])), None);
            for &Sighting { feature, .. } in shown {
                let known = self.shortest.get(&feature).map(|known| length(known));
                if known.is_some_and(|known| known <= length(&input)) {
                    continue;
                }
                self.shortest.insert(feature, input.clone());
                if known.is_none() {
                    self.features.extend((!feature.is_fatal()).then_some(feature));
                    urgency = urgency.max(Some(match self.counters.insert(feature.counter()) {
                        true if feature.is_fatal() => Urgency::Crash,
                        true => Urgency::Edge,
                        false => Urgency::Count,
                    }));
                    self.runs_in_vain = 0;
                } else if !feature.is_edge() {
                    urgency = urgency.max(Some(Urgency::Count));
                }
            }
            entries.extend(
                urgency.filter(|_| shown[0].input >= followed).map(|urgent| ((*input).clone(), urgent)),
            );
        }
        if self.runs_in_vain > RUNS_PER_LENGTHENING * self.longest.ilog2() as usize / 4 {
            (self.longest, self.runs_in_vain) = (MOST_LENGTH.min(self.longest + self.longest / 8), 0);
        }
        entries
    }
}
