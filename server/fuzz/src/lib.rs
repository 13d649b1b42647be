//! Coverage-guided fuzzing in the manner of AFL++ (Fioraldi et al., WOOT 2020).
//!
//! Unlike in AFL++, a crash is no finding: only when the interpreter has followed an input is anything concluded. All
//! workers share one [`Fuzzer`]. Each takes a [`Batch`] from it, runs that on its own executor, and brings back the results.

mod arguments;
mod batch;
mod change;
mod checksums;
mod chunks;
mod climb;
mod corpus;
mod descent;
mod dictionary;
mod focus;
mod hinterland;
mod mutate;
mod nudge;
mod replace;
mod resize;

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use fastrand::Rng;
use instrument::fuzzer::{Compared, Executor, Feature, MOST_FUEL, Mode, Results};
use instrument::{Edges, Input, Sites, Source};
use ir::Program;

pub use self::batch::Batch;
use self::batch::Purpose;
use self::change::{Change, MOST_IN_JOB};
use self::checksums::{Checksums, Repair};
use self::climb::Climbs;
pub use self::corpus::{Aim, Corpus};
use self::corpus::{Drawn, Entry, NEAR, Novelty};
use self::descent::Descent;
use self::dictionary::Dictionary;

/// A batch is planned to take so many ticks, of which jobs get at most three quarters.
const BATCH_TICKS: u64 = 12_000_000;
/// One draw in so many has its comparisons logged again, and more of those that have come near to a bound.
const DRAWS_PER_LOG: (u32, u32) = (48, 6);
/// So many branches that no log has shown are looked at in a batch that leaves no job.
const LOGS_IN_BATCH: usize = 2;
/// How often the shortest input of a new edge is trimmed, and that of a possible fault.
const TRIMS: (u8, u8) = (3, 24);

/// After so many batches with no new edge, insertions are tried in pairs, and comparisons are descended.
const PATIENCE: u32 = 8;
const COVER: Purpose = Purpose::Cover(Origin::Fuzzer);

/// The program that is fuzzed.
#[derive(Clone, Copy)]
pub struct Code<'a> {
    pub program: &'a Program,
    pub sites: &'a Sites,
    pub edges: &'a Edges,
}

/// Who has made an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Fuzzer,
    /// The search of the tree, or the user.
    Tree,
    /// The solver, from a corpus entry.
    Solver,
}

/// Work that goes before random changes.
enum Job {
    Run(Arc<Entry>, Origin, Mode),
    /// Logs the comparisons of the feature's entry, and tries what they suggest.
    Study(Feature),
    Try(Arc<Entry>, Vec<Change>),
    /// Tries each both with the checksums as they are, and taken to be right.
    Insist(Arc<Entry>, Vec<Change>),
    Continue(Arc<Entry>, Vec<Change>),
    Descend(Descent),
    Trim(Feature, u8),
    Repair(Arc<Entry>, Repair),
}

pub struct Fuzzer {
    rng: Rng,
    dictionary: Option<Dictionary>,
    pub corpus: Corpus,
    checksums: Checksums,
    climbs: Climbs,
    jobs: VecDeque<Job>,
    batches_in_vain: u32,
}

impl Fuzzer {
    pub fn new(seed: u64) -> Fuzzer {
        let (dictionary, corpus, checksums, climbs, jobs, batches_in_vain) = Default::default();
        Fuzzer { rng: Rng::with_seed(seed), dictionary, corpus, checksums, climbs, jobs, batches_in_vain }
    }

    /// Has the input run soon.
    pub fn offer(&mut self, input: Input, origin: Origin) {
        let entry = self.corpus.stranger(input);
        // The solver leaves checksums out, but what seems to be one may be none.
        if origin == Origin::Solver && self.checksums.are_known() {
            self.jobs.push_front(Job::Run(entry.clone(), origin, Mode::Forging));
        }
        self.jobs.push_front(Job::Run(entry, origin, Mode::Plain));
    }

    /// The first counter of each branch that seems to test one.
    pub fn checksums(&self) -> Vec<u32> {
        self.checksums.counters()
    }

    /// What another fuzzer needs to go on from here: the corpus, and the offers that have not run.
    pub fn legacy(&self) -> BTreeSet<&Input> {
        let offers = self
            .jobs
            .iter()
            .filter_map(|job| if let Job::Run(entry, ..) = job { Some(&entry.input) } else { None });
        self.corpus.entries().chain(offers).collect()
    }

    pub fn plan(&mut self, code: Code, executor: &dyn Executor) -> Batch {
        self.dictionary.get_or_insert_with(|| Dictionary::of(code));
        let mut batch = Batch::new(self.checksums.counters());
        while batch.has_room(BATCH_TICKS * 3 / 4)
            && let Some(job) = self.jobs.pop_front()
        {
            self.start(job, &mut batch);
        }
        if self.jobs.is_empty() {
            for entry in std::iter::from_fn(|| self.corpus.next_unlogged(code.edges)).take(LOGS_IN_BATCH) {
                batch.add(&entry, Purpose::Study, Mode::Logging);
            }
        }
        self.corpus.weigh(code, executor);
        while batch.has_room(BATCH_TICKS) {
            self.mutate(code, &mut batch);
        }
        batch
    }

    fn start(&mut self, job: Job, batch: &mut Batch) {
        match job {
            Job::Run(entry, origin, mode) => batch.add(&entry, Purpose::Cover(origin), mode),
            Job::Study(feature) => {
                let Some(entry) = self.corpus.smallest(feature) else { return };
                let source = source_of(&entry.input, &mut self.rng);
                if !feature.is_edge() {
                    for steps in nudge::steps(&entry.input, &source, &mut self.rng).chunks(MOST_IN_JOB) {
                        let steps = entry.affordable(steps.to_vec(), &mut self.rng);
                        self.jobs.push_back(Job::Try(entry.clone(), steps));
                    }
                }
                if !entry.take_study() {
                    return;
                }
                batch.add(&entry, Purpose::Study, Mode::Logging);
                for zeros in [0, self.rng.usize(1..8)] {
                    batch.add_changed(&entry, (Purpose::Study, Mode::Probing), &source, |bytes| {
                        mutate::colour_tail(&mut self.rng, bytes, zeros)
                    });
                }
                let ends = [resize::stretches, resize::truncations].map(|of| of(&entry.input, &source));
                for change in entry.affordable(ends.concat(), &mut self.rng) {
                    batch.add_change(&entry, change, (COVER, Mode::Plain));
                }
                let swaps = self.dictionary.as_ref().expect("planning makes it").swaps(
                    &entry.input,
                    &source,
                    &mut self.rng,
                );
                for swap in entry.affordable(swaps, &mut self.rng) {
                    batch.add_change(&entry, swap, (COVER, Mode::Plain));
                }
                for is_big_endian in [false, true] {
                    let purpose = (COVER, Mode::Plain);
                    batch.add_changed(&entry, purpose, &source, |bytes| mutate::widen(bytes, is_big_endian));
                }
            }
            Job::Try(entry, changes) => {
                changes.into_iter().for_each(|change| batch.add_change(&entry, change, (COVER, self.mode())))
            }
            Job::Insist(entry, changes) => {
                for mode in
                    [Mode::Plain].into_iter().chain(self.checksums.are_known().then_some(Mode::Forging))
                {
                    changes.iter().for_each(|change| batch.add_change(&entry, change.clone(), (COVER, mode)));
                }
            }
            Job::Continue(entry, changes) => changes
                .into_iter()
                .for_each(|change| batch.add_change(&entry, change, (Purpose::Continue, Mode::Probing))),
            Job::Descend(descent) => batch.add_descent(descent),
            Job::Trim(feature, rounds) => {
                let Some(entry) = self.corpus.smallest(feature) else { return };
                if entry.take_trim() {
                    for input in entry
                        .affordable(resize::without_one_source(&entry.input), &mut self.rng)
                        .into_iter()
                        .take(8)
                    {
                        batch.add(&entry.with_input(input), COVER, Mode::Plain);
                    }
                    let mut changes = resize::cuts(&entry.input, &mut self.rng);
                    if entry.is_costly() {
                        changes.extend(resize::clearings(&entry.input, &mut self.rng));
                    }
                    for change in entry.affordable(changes, &mut self.rng) {
                        batch.add_change(&entry, change, (COVER, self.mode()));
                    }
                }
                batch.trims.push((feature, entry, rounds));
            }
            Job::Repair(entry, repair) => batch.add(&entry, Purpose::Repair(repair), Mode::Logging),
        }
    }

    fn mode(&mut self) -> Mode {
        if self.checksums.are_known() && self.rng.u8(..4) > 0 { Mode::Forging } else { Mode::Plain }
    }

    /// Adds random changes of one entry.
    fn mutate(&mut self, code: Code, batch: &mut Batch) {
        let drawn = self.corpus.draw(&mut self.rng);
        let (parent, is_near_bound) = (&drawn.entry, drawn.is_near_bound());
        // Two sizes that each fit may not fit together.
        let mut others = std::iter::repeat_with(|| self.corpus.draw(&mut self.rng));
        let large = others.by_ref().take(if is_near_bound { 4 } else { 0 }).find(Drawn::is_near_bound);
        let other = large.or_else(|| others.next()).expect("there is always another");
        let source = source_of(&parent.input, &mut self.rng);
        let lent = other.entry.input.get(&source).map_or(&[][..], Vec::as_slice);
        let is_logged = self.rng.u32(..if is_near_bound { DRAWS_PER_LOG.1 } else { DRAWS_PER_LOG.0 }) == 0;
        for round in 0..parent.changes_in_draw() {
            let purpose = if is_logged && round == 0 {
                (Purpose::Study, if self.mode() == Mode::Forging { Mode::Probing } else { Mode::Logging })
            } else {
                (Purpose::Mutation, self.mode())
            };
            let (rng, dictionary) = (&mut self.rng, self.dictionary.as_ref().expect("planning makes it"));
            if matches!((&source, purpose.0), (Source::Argument(_), Purpose::Mutation)) && rng.u8(..4) == 0 {
                let input = arguments::rearranged(rng, dictionary, parent.unfailing(), &other.entry.input);
                batch.add(&parent.with_input(input), purpose.0, purpose.1);
                continue;
            }
            batch.add_changed(parent, purpose, &source, |bytes| match purpose.0 {
                Purpose::Study if is_near_bound => mutate::havoc(rng, dictionary, bytes, lent),
                Purpose::Study if rng.u8(..3) == 0 => {}
                Purpose::Study if rng.u8(..4) > 0 => mutate::colour(rng, bytes),
                _ if is_near_bound && other.is_near_bound() && rng.u8(..8) == 0 => {
                    mutate::join(rng, dictionary, bytes, lent)
                }
                _ if is_near_bound && rng.bool() => nudge::nudge(rng, bytes),
                _ => mutate::havoc(rng, dictionary, bytes, lent),
            });
        }
        if drawn.behind > 0 {
            let dictionary = self.dictionary.as_ref().expect("planning makes it");
            self.climbs.plan((code, dictionary), &drawn, &other.entry, batch, &mut self.rng);
        }
    }

    /// Gives the origin of each input that has taken a new edge.
    pub fn learn(&mut self, code: Code, batch: Batch, results: Results) -> Vec<Origin> {
        batch.note_costs(&results.costs);
        let mut finders = Vec::new();
        for shown in results.sightings.chunk_by(|a, b| a.0 == b.0) {
            let trial = shown[0].0;
            let entry = Arc::new(Entry::new(
                batch.input(trial),
                results.costs.get(trial).copied().unwrap_or_default(),
            ));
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
            let entry = Arc::new(Entry::new(
                batch.input(trial),
                results.costs.get(trial).copied().unwrap_or_default(),
            ));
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
            let entry = Arc::new(Entry::new(
                batch.input(trial),
                results.costs.get(trial).copied().unwrap_or_default(),
            ));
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

/// The longer a source is, the likelier.
fn source_of(input: &Input, rng: &mut Rng) -> Source {
    let raw = input.iter().filter(|(source, _)| source.is_raw());
    let drawn = raw.max_by_key(|(_, bytes)| rng.u32(..(bytes.len() as u32 + 2).ilog2() * 64 + 64));
    drawn.map_or(Source::Stdin, |(source, _)| source.clone())
}
