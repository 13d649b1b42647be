//! Runs many inputs natively, in a process of the fuzzing binary that goes back to its first input after each.

use std::sync::atomic::Ordering::Relaxed;

use instrument::fuzzer::{Compared, Executor as _, Feature, Mode, RANGES, Results, Trial};
use instrument::{Edges, Ending, Event, Input, Sites};
use ir::{FunctionId, Program};

use crate::session::Session;
use crate::{Binary, Debugger, Options};

/// A program that takes its process down in so many batches running is given up.
const MOST_DEATHS: u32 = 8;
const UNPROVEN: u32 = u32::MAX;
const DEATH: Feature = Feature(RANGES - 1);

pub struct Executor<'a> {
    binary: &'a Binary,
    source: (&'a Program, &'a Sites, &'a Edges),
    options: Options,
    entry: FunctionId,
    session: Option<Session>,
    deaths: u32,
    /// Those that the process knows of.
    checksums: Vec<u32>,
    batch: Vec<u8>,
}

/// All that one run has shown.
pub struct Profile {
    pub features: Vec<Feature>,
    /// The [stretches](crate::Coverage::stretch) that it has passed.
    pub stretches: Vec<usize>,
    /// The first bytes of each result that the harness has looked at.
    pub observed: Vec<Vec<u8>>,
}

impl<'a> Executor<'a> {
    pub(crate) fn new(
        binary: &'a Binary,
        source: (&'a Program, &'a Sites, &'a Edges),
        options: Options,
        entry: FunctionId,
    ) -> Executor<'a> {
        let (session, deaths, checksums, batch) = Default::default();
        Executor { binary, source, options, entry, session, deaths, checksums, batch }
    }

    /// A process that waits at its first input.
    fn start(&mut self) -> Option<Session> {
        let (program, sites, edges) = self.source;
        let mut session =
            Session::fuzzing(self.binary.for_fuzzing(program, sites, edges)?, &self.options).ok()?;
        let mut entry = [0; 8];
        session.read(session.table() + 8 * self.entry.index() as u64, &mut entry);
        session.enter(u64::from_le_bytes(entry), &Input::new(), u64::MAX).ok()?;
        self.checksums.clear();
        matches!(session.next(&mut Debugger::default(), &self.options), Event::Enter(_)).then_some(session)
    }

    /// The stretches that have run since the last call, which for a new process are those before its first input.
    pub fn take_stretches(&mut self) -> Option<Vec<usize>> {
        self.session = self.session.take().or_else(|| self.start());
        let (marks, coverage) = (&self.session.as_ref()?.channel().near.marks, self.binary.coverage());
        coverage.add(marks);
        let marked: Vec<usize> = (0..coverage.len()).filter(|&at| marks[at].load(Relaxed) != 0).collect();
        marked.iter().for_each(|&at| marks[at].store(0, Relaxed));
        Some(marked)
    }

    /// What the run does from its first input on. It must follow [`Self::take_stretches`] or another profile.
    pub fn profile(&mut self, input: &Input) -> Option<Profile> {
        let results = self.run(&mut std::iter::once(Trial::of(input, Mode::Profiling)), &[])?;
        let features = results.sightings.into_iter().map(|(_, feature)| feature).collect();
        let observed = results.comparisons.into_iter().filter_map(|(_, logged)| match logged {
            Compared::Bytes([result, _]) => Some(result),
            Compared::Numbers { .. } => None,
        });
        Some(Profile { features, observed: observed.collect(), stretches: self.take_stretches()? })
    }
}

impl instrument::fuzzer::Executor for Executor<'_> {
    fn run(&mut self, trials: &mut dyn Iterator<Item = Trial>, checksums: &[u32]) -> Option<Results> {
        let mut session = self.session.take().or_else(|| self.start())?;
        session.follow_host();
        session.collect_marks();
        if self.checksums != checksums {
            self.checksums.drain(..).for_each(|counter| session.channel().set_checksum(counter, false));
            self.checksums.extend(checksums);
            checksums.iter().for_each(|&counter| session.channel().set_checksum(counter, true));
        }
        let count = session.channel().set_batch(trials, &mut self.batch).ok()?;
        let mut results = Results::default();
        let has_survived = loop {
            match session.next(&mut Debugger::default(), &self.options) {
                Event::Note(word) if word as u32 == UNPROVEN => results.unproven.push((word >> 32) as usize),
                Event::Note(word) => results.sightings.push(((word >> 32) as usize, Feature(word as u32))),
                Event::Enter(_) => break true,
                Event::End(Ending::Timeout) if self.options.is_over() => break false,
                _ => {
                    results.sightings.push((session.channel().fuzzed(), DEATH));
                    break false;
                }
            }
        };
        // The program can write anything to the channel.
        let channel = session.channel();
        results.costs = (0..count.min(channel.fuzzed())).map(|trial| channel.cost(trial)).collect();
        results.comparisons = channel.comparisons().filter(|&(trial, _)| trial < count).collect();
        results.sightings.retain(|&(trial, feature)| trial < count && feature.exists());
        results.unproven.retain(|&trial| trial < count);
        self.deaths = if has_survived { 0 } else { self.deaths + 1 };
        self.session = Some(session).filter(|_| has_survived);
        (self.deaths < MOST_DEATHS).then_some(results)
    }

    fn spent(&self, feature: Feature) -> f32 {
        self.session.as_ref().map_or(0.0, |session| session.channel().spent(feature))
    }
}
