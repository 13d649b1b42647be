//! Changes inputs at random and runs them natively, a hundred times as fast as the interpreter follows one.
//!
//! An input that shows something new is a lead. Only when the interpreter has followed it is anything concluded.

mod mutate;

use std::collections::VecDeque;
use std::rc::Rc;
use std::time::{Duration, Instant};

use fastrand::Rng;
use instrument::Input;
use instrument::scout::{Feature, Scout, Sighting, length};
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

/// Why an input is a lead. The last is followed first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Urgency {
    Count,
    Edge,
    Crash,
}

/// The inputs that scouting and the interpreter have for each other.
#[derive(Default)]
pub struct Leads {
    /// They have been followed, and may be worth changing.
    followed: VecDeque<Input>,
    /// They crash, read something unset, or take a new edge.
    urgent: VecDeque<Input>,
    /// They take an edge a new number of times.
    others: VecDeque<Input>,
    turns: u32,
}

impl Leads {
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
    hints: Vec<Input>,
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
            hints: config.hints.iter().rev().cloned().collect(),
            shortest: FxHashMap::default(),
            features: Vec::new(),
            counters: FxHashSet::default(),
            batch: CHANGES,
            longest: FIRST_LENGTH,
            runs_in_vain: 0,
        }
    }

    fn draw(&mut self, scout: &dyn Scout, drawn: usize) -> Rc<Input> {
        let features = (0..drawn).filter_map(|_| self.rng.choice(&self.features));
        let rarest = features.min_by_key(|&&feature| scout.sightings(feature));
        rarest.map_or_else(Rc::default, |feature| self.shortest[feature].clone())
    }

    fn fill(&mut self, inputs: &mut Vec<Input>, scout: &dyn Scout, mutator: &Mutator) {
        while inputs.len() < self.batch {
            inputs.extend(self.hints.pop());
            let (parent, other) = (self.draw(scout, DRAWN), self.draw(scout, 1));
            for _ in 0..if self.hints.is_empty() { CHANGES } else { 0 } {
                inputs.push(mutator.change(&mut self.rng, &parent, &other, self.longest));
            }
        }
    }

    /// Gives the new leads, each with its urgency. The first `followed` inputs are none.
    fn learn(
        &mut self,
        mut inputs: Vec<Input>,
        sightings: &[Sighting],
        followed: usize,
    ) -> Vec<(Input, Urgency)> {
        let mut leads = Vec::new();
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
            leads.extend(
                urgency.filter(|_| shown[0].input >= followed).map(|urgent| ((*input).clone(), urgent)),
            );
        }
        if self.runs_in_vain > RUNS_PER_LENGTHENING * self.longest.ilog2() as usize / 4 {
            (self.longest, self.runs_in_vain) = (MOST_LENGTH.min(self.longest + self.longest / 8), 0);
        }
        leads
    }
}

impl<H: Runner> Search<'_, '_, '_, H> {
    /// Runs one batch, if this worker scouts. Returns whether it gave an urgent lead.
    pub fn scout(&mut self) -> Option<bool> {
        let mut corpus = self.corpus.take()?;
        let waiting = &mut self.explorer.leads.followed;
        let mut inputs: Vec<Input> = waiting.drain(..waiting.len().min(corpus.batch)).collect();
        let (leads, runs) = self.explorer.unlocked(|| {
            let (begun, followed, scout) = (Instant::now(), inputs.len(), self.host.scout());
            let mutator =
                corpus.mutator.take().unwrap_or_else(|| Mutator::new(self.cx.program, self.cx.sites));
            corpus.fill(&mut inputs, scout, &mutator);
            corpus.mutator = Some(mutator);
            let (sightings, runs) = (scout.run(&inputs)?, inputs.len());
            let fitting = (runs as f64 * BATCH_TIME.div_duration_f64(begun.elapsed())) as usize;
            corpus.batch = fitting.clamp(1, MOST_IN_BATCH.min(2 * runs));
            Some((corpus.learn(inputs, &sightings, followed), runs))
        })?;
        self.corpus = Some(corpus);
        self.explorer.stats.native_runs += runs as u64;
        let has_news = leads.iter().any(|&(_, urgency)| urgency > Urgency::Count);
        let Leads { urgent, others, .. } = &mut self.explorer.leads;
        for (input, urgency) in leads {
            match urgency {
                Urgency::Crash => urgent.push_front(input),
                Urgency::Edge => urgent.extend((urgent.len() < MOST_WAITING).then_some(input)),
                Urgency::Count => others.extend((others.len() < MOST_WAITING).then_some(input)),
            }
        }
        Some(has_news)
    }

    /// Returns whether it was a lead's turn, and there was one.
    pub fn follow_lead(&mut self) -> Result<bool, H::Error> {
        let Some(input) = self.explorer.leads.next() else { return Ok(false) };
        let root = self.explorer.scouted_root();
        self.run(input, Some(root))?;
        Ok(true)
    }
}
