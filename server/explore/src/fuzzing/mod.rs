//! Coverage-guided fuzzing in the manner of AFL, a hundred times as fast as the interpreter follows a run.
//!
//! An input with new coverage becomes a corpus entry. Unlike in AFL, a crash is no finding: only when the interpreter has
//! followed an entry is anything concluded.

mod mutate;

use std::collections::VecDeque;
use std::rc::Rc;
use std::time::{Duration, Instant};

use fastrand::Rng;
use instrument::Input;
use instrument::fuzzer::{Feature, Fuzzer, Sighting, length};
use rustc_hash::{FxHashMap, FxHashSet};

use self::mutate::Mutator;
use crate::search::Search;
use crate::{Config, Runner};

/// A batch is sized to take this long.
const BATCH_TIME: Duration = Duration::from_millis(4);
const MOST_IN_BATCH: usize = 512;
const MOST_WAITING: usize = 2048;
/// The rarest of so many features gives the next input to change, which is changed so many times.
const DRAWN: usize = 4;
const CHANGES: usize = 8;
/// Inputs start this long at most, and may get longer whenever so many runs have shown nothing new.
const FIRST_LENGTH: usize = 24;
const MOST_LENGTH: usize = 8000;
const RUNS_PER_LENGTHENING: usize = 2000;

/// Why an input is a corpus entry. The last is followed first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Urgency {
    Count,
    Edge,
    Crash,
}

/// The inputs that fuzzing and the interpreter have for each other.
#[derive(Default)]
pub struct CorpusQueue {
    /// They have been followed, and may be worth changing.
    followed: VecDeque<Input>,
    /// They crash, read something unset, or take a new edge.
    urgent: VecDeque<Input>,
    /// They take an edge a new number of times.
    others: VecDeque<Input>,
    turns: u32,
}

impl CorpusQueue {
    pub fn offer(&mut self, followed: &Input) {
        if self.followed.len() < MOST_WAITING {
            self.followed.push_back(followed.clone());
        }
    }

    pub fn is_urgent(&self) -> bool {
        !self.urgent.is_empty()
    }

    fn next(&mut self) -> Option<Input> {
        self.turns += 1;
        self.urgent.pop_front().or_else(|| self.turns.is_multiple_of(3).then(|| self.others.pop_front())?)
    }
}

/// The shortest input for each feature.
pub struct Corpus {
    rng: Rng,
    mutator: Option<Mutator>,
    seed_corpus: Vec<Input>,
    shortest: FxHashMap<Feature, Rc<Input>>,
    /// Those of runs that ended well.
    features: Vec<Feature>,
    counters: FxHashSet<u32>,
    batch: usize,
    longest: usize,
    runs_in_vain: usize,
}

impl Corpus {
    pub fn new(config: &Config) -> Corpus {
        Corpus {
            rng: Rng::with_seed(config.seed),
            mutator: None,
            seed_corpus: config.seed_corpus.iter().rev().cloned().collect(),
            shortest: FxHashMap::default(),
            features: Vec::new(),
            counters: FxHashSet::default(),
            batch: CHANGES,
            longest: FIRST_LENGTH,
            runs_in_vain: 0,
        }
    }

    fn draw(&mut self, fuzzer: &dyn Fuzzer, drawn: usize) -> Rc<Input> {
        let features = (0..drawn).filter_map(|_| self.rng.choice(&self.features));
        let rarest = features.min_by_key(|&&feature| fuzzer.sightings(feature));
        rarest.map_or_else(Rc::default, |feature| self.shortest[feature].clone())
    }

    fn fill(&mut self, inputs: &mut Vec<Input>, fuzzer: &dyn Fuzzer, mutator: &Mutator) {
        while inputs.len() < self.batch {
            inputs.extend(self.seed_corpus.pop());
            let (parent, other) = (self.draw(fuzzer, DRAWN), self.draw(fuzzer, 1));
            for _ in 0..if self.seed_corpus.is_empty() { CHANGES } else { 0 } {
                inputs.push(mutator.change(&mut self.rng, &parent, &other, self.longest));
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
        let mut corpus_queue = Vec::new();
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
            corpus_queue.extend(
                urgency.filter(|_| shown[0].input >= followed).map(|urgent| ((*input).clone(), urgent)),
            );
        }
        if self.runs_in_vain > RUNS_PER_LENGTHENING * self.longest.ilog2() as usize / 4 {
            (self.longest, self.runs_in_vain) = (MOST_LENGTH.min(self.longest + self.longest / 8), 0);
        }
        corpus_queue
    }
}

impl<H: Runner> Search<'_, '_, '_, H> {
    /// Runs one batch, if this worker fuzzes. Returns whether it gave an urgent corpus entry.
    pub fn fuzz(&mut self) -> Option<bool> {
        let mut corpus = self.corpus.take()?;
        let waiting = &mut self.explorer.corpus_queue.followed;
        let mut inputs: Vec<Input> = waiting.drain(..waiting.len().min(corpus.batch)).collect();
        let (corpus_queue, runs) = self.explorer.unlocked(|| {
            let (begun, followed, fuzzer) = (Instant::now(), inputs.len(), self.host.fuzzer());
            let mutator =
                corpus.mutator.take().unwrap_or_else(|| Mutator::new(self.cx.program, self.cx.sites));
            corpus.fill(&mut inputs, fuzzer, &mutator);
            corpus.mutator = Some(mutator);
            let (sightings, runs) = (fuzzer.run(&inputs)?, inputs.len());
            let fitting = (runs as f64 * BATCH_TIME.div_duration_f64(begun.elapsed())) as usize;
            corpus.batch = fitting.clamp(1, MOST_IN_BATCH.min(2 * runs));
            Some((corpus.learn(inputs, &sightings, followed), runs))
        })?;
        self.corpus = Some(corpus);
        self.explorer.stats.native_runs += runs as u64;
        let has_new_coverage = corpus_queue.iter().any(|&(_, urgency)| urgency > Urgency::Count);
        let CorpusQueue { urgent, others, .. } = &mut self.explorer.corpus_queue;
        for (input, urgency) in corpus_queue {
            match urgency {
                Urgency::Crash => urgent.push_front(input),
                Urgency::Edge => urgent.extend((urgent.len() < MOST_WAITING).then_some(input)),
                Urgency::Count => others.extend((others.len() < MOST_WAITING).then_some(input)),
            }
        }
        Some(has_new_coverage)
    }

    /// Returns whether it was a corpus entry's turn, and there was one.
    pub fn follow_corpus_entry(&mut self) -> Result<bool, H::Error> {
        let Some(input) = self.explorer.corpus_queue.next() else { return Ok(false) };
        let root = self.explorer.fuzzed_root();
        self.run(input, Some(root))?;
        Ok(true)
    }
}
