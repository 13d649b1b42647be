//! The trials that one worker runs in one go.

use std::ops::Range;
use std::sync::Arc;

use instrument::fuzzer::{Cost, Executor, Feature, MOST_TRIALS, Mode, Results, Trial};
use instrument::{Input, Source};

use crate::Origin;
use crate::change::{Change, LONGEST_SOURCE, MOST_IN_JOB};
use crate::checksums::Repair;
use crate::climb::Goal;
use crate::corpus::Entry;
use crate::descent::Descent;
use crate::focus::Probes;

/// No batch has more changed bytes.
const MOST_BYTES: usize = 4 << 20;
/// What a run costs beside the program's own work.
const TRIAL_TICKS: u64 = 3000;

#[derive(Clone, Copy, Debug)]
pub enum Purpose {
    Mutation,
    Cover(Origin),
    Study,
    /// An insertion whose own log may suggest the next.
    Continue,
    Descend,
    Probe,
    Climb(Goal),
    Repair(Repair),
}

struct Planned {
    /// Its position among the bases.
    base: usize,
    changed: Option<Range<usize>>,
    purpose: Purpose,
    mode: Mode,
}

pub struct Batch {
    /// What trials start from, and the source that they change.
    bases: Vec<(Arc<Entry>, Source)>,
    trials: Vec<Planned>,
    bytes: Vec<u8>,
    scratch: Vec<u8>,
    /// What it is likely to take.
    ticks: u64,
    size: usize,
    checksums: Vec<u32>,
    /// The features whose entries it trims, with the rounds that are left.
    pub(crate) trims: Vec<(Feature, Arc<Entry>, u8)>,
    /// Each with the position of its first trial.
    pub(crate) descents: Vec<(usize, Descent)>,
    pub(crate) probes: Option<(usize, Goal, Probes)>,
}

impl Batch {
    pub(crate) fn new(checksums: Vec<u32>) -> Batch {
        let (bases, trials, bytes, scratch, ticks, size, trims, descents, probes) = Default::default();
        Batch { bases, trials, bytes, scratch, ticks, size, checksums, trims, descents, probes }
    }

    pub(crate) fn has_room(&self, ticks: u64) -> bool {
        self.ticks < ticks && self.trials.len() + 2 * MOST_IN_JOB <= MOST_TRIALS && self.size < MOST_BYTES
    }

    fn push(
        &mut self,
        (entry, source): (&Arc<Entry>, &Source),
        changed: Option<Range<usize>>,
        (purpose, mode): (Purpose, Mode),
    ) {
        if !self.bases.last().is_some_and(|last| Arc::ptr_eq(&last.0, entry) && last.1 == *source) {
            self.bases.push((entry.clone(), source.clone()));
        }
        self.ticks += u64::from(entry.ticks()) + TRIAL_TICKS;
        self.size += entry.length + changed.as_ref().map_or(0, Range::len);
        self.trials.push(Planned { base: self.bases.len() - 1, changed, purpose, mode });
    }

    pub(crate) fn add(&mut self, entry: &Arc<Entry>, purpose: Purpose, mode: Mode) {
        self.push((entry, &Source::Stdin), None, (purpose, mode));
    }

    pub(crate) fn add_changed(
        &mut self,
        entry: &Arc<Entry>,
        how: (Purpose, Mode),
        source: &Source,
        change: impl FnOnce(&mut Vec<u8>),
    ) {
        let bytes = &mut self.scratch;
        bytes.clear();
        bytes.extend(entry.input.get(source).map_or(&[][..], Vec::as_slice));
        let longest = bytes.len().max(LONGEST_SOURCE);
        change(bytes);
        bytes.truncate(longest);
        if matches!(source, Source::Argument(_) | Source::Environment(_)) {
            bytes.retain(|&byte| byte != 0);
        }
        let start = self.bytes.len();
        self.bytes.extend(&*bytes);
        self.push((entry, source), Some(start..self.bytes.len()), how);
    }

    pub(crate) fn add_change(&mut self, entry: &Arc<Entry>, change: Change, how: (Purpose, Mode)) {
        if self.size < 2 * MOST_BYTES {
            let splice = |bytes: &mut Vec<u8>| drop(bytes.splice(change.part, change.bytes));
            self.add_changed(entry, how, &change.source, splice);
        }
    }

    pub(crate) fn add_descent(&mut self, descent: Descent) {
        let first = self.trials.len();
        for change in &descent.changes {
            self.add_change(&descent.entry, change.clone(), (Purpose::Descend, Mode::Probing));
        }
        if self.trials.len() == first + descent.changes.len() {
            self.descents.push((first, descent));
        }
    }

    pub(crate) fn add_probes(&mut self, goal: Goal, probes: Probes) {
        let first = self.trials.len();
        self.add(&probes.entry, Purpose::Probe, Mode::Probing);
        for change in &probes.changes {
            self.add_change(&probes.entry, change.clone(), (Purpose::Probe, Mode::Probing));
        }
        self.probes = Some((first, goal, probes));
    }

    fn trial(&self, position: usize) -> Trial<'_> {
        let Planned { base, ref changed, mode, .. } = self.trials[position];
        let (entry, source) = &self.bases[base];
        let change = changed.clone().map(|range| (source, &self.bytes[range]));
        Trial {
            input: if change.is_some() { entry.unfailing() } else { &entry.input },
            change,
            fuel: entry.fuel,
            mode,
        }
    }

    /// `None` if the program cannot be run this way.
    pub fn run(&self, executor: &mut dyn Executor) -> Option<Results> {
        executor.run(&mut (0..self.trials.len()).map(|position| self.trial(position)), &self.checksums)
    }

    pub(crate) fn input(&self, trial: usize) -> Input {
        self.trial(trial).to_input()
    }

    pub(crate) fn purpose(&self, trial: usize) -> Purpose {
        self.trials[trial].purpose
    }

    pub(crate) fn mode(&self, trial: usize) -> Mode {
        self.trials[trial].mode
    }

    /// Tells each entry what its random changes cost.
    pub(crate) fn note_costs(&self, costs: &[Cost]) {
        for (trial, cost) in self
            .trials
            .iter()
            .zip(costs)
            .filter(|(trial, _)| matches!(trial.purpose, Purpose::Mutation | Purpose::Climb(_)))
        {
            self.bases[trial.base].0.note_ticks(cost.ticks);
        }
    }
}
