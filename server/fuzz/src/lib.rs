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
mod learning;
mod mutate;
mod nudge;
mod replace;
mod resize;

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use fastrand::Rng;
use instrument::fuzzer::{Executor, Feature, Mode};
use instrument::{Edges, Input, Sites, Source};
use ir::Program;

pub use self::batch::Batch;
use self::batch::Purpose;
use self::change::{Change, MOST_IN_JOB};
use self::checksums::{Checksums, Repair};
use self::climb::Climbs;
pub use self::corpus::{Aim, Corpus};
use self::corpus::{Drawn, Entry};
use self::descent::Descent;
use self::dictionary::Dictionary;

/// A batch is planned to take so many ticks, of which jobs get at most three quarters.
const BATCH_TICKS: u64 = 12_000_000;
/// One draw in so many has its comparisons logged again, and more of those that have come near to a bound.
const DRAWS_PER_LOG: (u32, u32) = (48, 6);
/// So many branches that no log has shown are looked at in a batch that leaves no job.
const LOGS_IN_BATCH: usize = 2;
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
        // The solver leaves checksums out.
        let modes = if origin == Origin::Solver { self.checksums.modes() } else { &[Mode::Plain] };
        modes.iter().rev().for_each(|&mode| self.jobs.push_front(Job::Run(entry.clone(), origin, mode)));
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
                let ends = [resize::stretches, resize::series, resize::truncations]
                    .map(|of| of(&entry.input, &source));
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
                for &mode in self.checksums.modes() {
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
        let is_near_aim = drawn.is_near_aim(code.edges);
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
            // What a change does may depend on a state that only some other input sets up.
            let prelude = (is_near_aim && rng.u8(..4) == 0).then(|| self.corpus.any(rng)?.input.get(&source));
            if let (Some(Some(prelude)), Purpose::Mutation) = (prelude, purpose.0) {
                batch.add_changed(parent, purpose, &source, |bytes| {
                    if rng.bool() {
                        mutate::havoc(rng, dictionary, bytes, lent);
                    }
                    mutate::join(rng, dictionary, bytes, prelude)
                });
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
}

/// The longer a source is, the likelier.
fn source_of(input: &Input, rng: &mut Rng) -> Source {
    let raw = input.iter().filter(|(source, _)| source.is_raw());
    let drawn = raw.max_by_key(|(_, bytes)| rng.u32(..(bytes.len() as u32 + 2).ilog2() * 64 + 64));
    drawn.map_or(Source::Stdin, |(source, _)| source.clone())
}
