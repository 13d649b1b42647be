//! What the results of a batch add to the corpus, and the jobs that follow from them.

use std::sync::Arc;

use instrument::fuzzer::{Compared, Feature, MOST_FUEL, Mode, Results};

use crate::batch::{Batch, Purpose};
use crate::checksums::Repair;
use crate::corpus::{Aim, Entry, NEAR, Novelty};
use crate::descent::{self, Descent};
use crate::{Code, Fuzzer, Job, Origin, replace, source_of};

/// How often the shortest input of a new edge is trimmed, and that of a possible fault.
const TRIMS: (u8, u8) = (3, 24);

/// After so many batches with no new edge, insertions are tried in pairs, and comparisons are descended.
const PATIENCE: u32 = 8;

impl Fuzzer {
    /// Gives the origin of each input that has taken a new edge.
    pub fn learn(&mut self, code: Code, batch: Batch, results: Results) -> Vec<Origin> {
        batch.note_costs(&results.costs);
        let entry_of = |trial| {
            Arc::new(Entry::new(batch.input(trial), results.costs.get(trial).copied().unwrap_or_default()))
        };
        let mut finders = Vec::new();
        for shown in results.sightings.chunk_by(|a, b| a.0 == b.0) {
            let trial = shown[0].0;
            let entry = entry_of(trial);
            let news =
                shown.iter().filter_map(|&(_, feature)| Some((self.corpus.add(feature, &entry)?, feature)));
            let news: Vec<(Novelty, Feature)> = news.collect();
            for edge in news
                .iter()
                .filter(|new| new.0 == Novelty::Edge)
                .filter_map(|new| code.edges.get(new.1.counter()))
            {
                let (line, by) = (code.program.instr(edge.point).span.line, batch.purpose(trial));
                tracing::trace!(line, way = ?edge.way, ?by, bytes = entry.length, "edge");
            }
            match news.iter().max_by_key(|(novelty, _)| novelty) {
                Some(&(Novelty::Suspect, feature)) => self.jobs.push_front(Job::Trim(feature, TRIMS.1)),
                Some(&(Novelty::Count, feature)) if self.rng.u8(..4) == 0 => {
                    self.jobs.push_back(Job::Trim(feature, 1))
                }
                _ => {}
            }
            let size =
                news.iter().find(|&&(novelty, feature)| novelty == Novelty::Count && !feature.is_edge());
            self.jobs.extend(size.map(|&(_, feature)| Job::Trim(feature, TRIMS.0)));
            if let Some(&(_, feature)) = news.iter().find(|(novelty, _)| *novelty == Novelty::Edge) {
                let is_studied = self.rng.f32() < 2.0 * self.corpus.elbow_room(code.edges, feature.counter());
                let distance = |&(_, own): &(Novelty, Feature)| code.edges.get(own.counter())?.distance;
                match news
                    .iter()
                    .find(|new| new.0 == Novelty::Edge && distance(new).is_some_and(|own| own <= NEAR))
                {
                    Some(&(_, near)) => self.jobs.push_front(Job::Trim(near, TRIMS.0)),
                    None => self.jobs.extend(is_studied.then_some(Job::Trim(feature, TRIMS.0))),
                }
                finders.push(if let Purpose::Cover(origin) = batch.purpose(trial) {
                    origin
                } else {
                    Origin::Fuzzer
                });
            }
        }
        for &trial in &results.unproven {
            let entry = entry_of(trial);
            self.jobs.push_back(match batch.mode(trial) {
                Mode::Forging | Mode::Probing | Mode::Watching(_) if self.checksums.are_known() => {
                    Job::Repair(entry, Repair::default())
                }
                _ => Job::Run(entry.with_fuel(MOST_FUEL), Origin::Fuzzer, Mode::Plain),
            });
        }
        for logged in results.comparisons.chunk_by(|a, b| a.0 == b.0) {
            let (trial, log) = (logged[0].0, logged.iter().map(|(_, compared)| compared));
            if matches!(batch.purpose(trial), Purpose::Descend | Purpose::Probe | Purpose::Climb(_)) {
                continue;
            }
            let entry = entry_of(trial);
            match batch.purpose(trial) {
                Purpose::Repair(repair) => {
                    let repairs = self.checksums.repair(&entry.input, log, repair, &mut self.rng);
                    repairs.into_iter().for_each(|(input, repair)| {
                        self.jobs.push_front(Job::Repair(entry.with_input(input), repair))
                    });
                }
                Purpose::Continue => {
                    let changes =
                        replace::insertions(code, &entry.input, &log.collect::<Vec<_>>(), &mut self.rng);
                    self.jobs.push_front(Job::Try(entry, changes));
                }
                _ => self.study(code, entry, &log.collect::<Vec<_>>()),
            }
        }
        for (trial, &cost) in results.costs.iter().enumerate() {
            if let Purpose::Climb(goal) = batch.purpose(trial) {
                self.climbs
                    .judge((code, goal), cost, log_of(&results.comparisons, trial), || batch.input(trial));
            }
        }
        if let Some((first, goal, probes)) = batch.probes {
            let focus = probes.focus((first..).map(|trial| log_of(&results.comparisons, trial).collect()));
            self.climbs.set_focus(goal, &probes.entry, focus);
        }
        for (first, descent) in batch.descents {
            self.descend(code, descent, first, &results.comparisons);
        }
        for (feature, before, rounds) in batch.trims {
            let has_shrunk = self.corpus.smallest(feature).is_some_and(|now| !Arc::ptr_eq(&now, &before));
            match (has_shrunk && rounds > 1, feature.is_suspect()) {
                (true, _) => self.jobs.push_front(Job::Trim(feature, rounds - 1)),
                (false, true) => self.corpus.accuse(feature),
                (false, false) => self.jobs.push_front(Job::Study(feature)),
            }
        }
        self.batches_in_vain = if finders.is_empty() { self.batches_in_vain + 1 } else { 0 };
        finders
    }

    /// `first` is the position of its first trial.
    fn descend(&mut self, code: Code, descent: Descent, first: usize, log: &[(usize, Compared)]) {
        let distance = |trial| descent::distance(code, descent.counter, log_of(log, trial));
        if self.corpus.is_frontier(code.edges, descent.counter) {
            let distances: Vec<_> = (first..first + descent.changes.len()).map(distance).collect();
            descent
                .advance(&distances, &mut self.rng)
                .into_iter()
                .for_each(|next| self.jobs.push_front(Job::Descend(next)));
        }
    }

    /// Aims at one of the comparisons in the log that have only ever gone one way.
    fn start_descent(&mut self, code: Code, entry: &Arc<Entry>, log: &[&Compared]) -> Option<Descent> {
        let open = log.iter().filter_map(|compared| match **compared {
            Compared::Numbers { counter, operands: [a, b] } if a.max(b) > 0xff => Some(counter),
            _ => None,
        });
        let open = open.filter(|&counter| self.corpus.is_frontier(code.edges, counter));
        let counter = self.rng.choose_multiple(open, 1).pop()?;
        let distance = descent::distance(code, counter, log.iter().copied())?;
        let source = source_of(&entry.input, &mut self.rng);
        self.corpus
            .may_aim_at(counter, Aim::Descend, &mut self.rng)
            .then(|| Descent::new(entry, source, counter, distance, &mut self.rng))
    }

    fn study(&mut self, code: Code, entry: Arc<Entry>, log: &[&Compared]) {
        for compared in log {
            match compared {
                Compared::Bytes(strings) => {
                    self.dictionary.iter_mut().for_each(|own| own.learn(strings, &entry.input))
                }
                &&Compared::Numbers { counter, operands } => {
                    self.checksums.observe(code, &entry.input, counter, operands)
                }
            }
        }
        if self.batches_in_vain > PATIENCE
            && let Some(descent) = self.start_descent(code, &entry, log)
        {
            self.jobs.push_back(Job::Descend(descent));
        }
        if self.batches_in_vain > PATIENCE && self.rng.bool() {
            let insertions =
                entry.affordable(replace::insertions(code, &entry.input, log, &mut self.rng), &mut self.rng);
            self.jobs.push_back(Job::Continue(entry.clone(), insertions));
        }
        let [early, others] = replace::changes(code, &mut self.corpus, &entry.input, log, &mut self.rng)
            .map(|changes| entry.affordable(changes, &mut self.rng));
        self.jobs.push_front(Job::Try(entry.clone(), others));
        self.jobs.push_front(Job::Insist(entry, early));
    }
}

fn log_of(log: &[(usize, Compared)], trial: usize) -> impl Iterator<Item = &Compared> + Clone {
    let rest = log[log.partition_point(|logged| logged.0 < trial)..].iter();
    rest.take_while(move |logged| logged.0 == trial).map(|logged| &logged.1)
}
