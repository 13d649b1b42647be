//! What a search may spend, and how its stages share that. One gets less the longer it has gone without reaching
//! anything new.

use std::sync::atomic::Ordering;
use std::time::Duration;

use checks::GapKind;
use symbolic::Context;

use crate::config::Config;

/// A term takes so many bytes in the arena and so many more in each worker. The arena only grows.
const TERM_BYTES: (usize, usize) = (130, 200);
const MAX_TERM_BYTES: usize = 200 << 20;
/// Extended inputs get one part in so many of the main tree's work.
const EXTENSION_SHARE: u64 = 8;
/// They get this much once the main tree is finished, and as much again for each new branch.
const EXTENSION_WORK: u64 = 60_000;

/// What every stage may spend in vain before it counts as having gone stale.
const BENEFIT: Duration = Duration::from_millis(20);
const MOST_STALE: u32 = 12;
const LONG_GAIN: Duration = Duration::from_millis(100);
const FRUGAL_TERMS: usize = 60_000;
/// What interpreting one corpus entry may take at first.
const ENTRY_TIME: Duration = Duration::from_millis(50);
const LEAST_TURN: Duration = Duration::from_millis(150);
/// A tree that fuzzing has got ahead of in so many batches will not be finished.
const OUTRUN_BATCHES: u32 = 24;
/// What the other stages may spend, weighed, before a step that may take seconds.
const HEAD_START: Duration = Duration::from_millis(300);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StageId {
    /// Taking the pending branches of the main tree, which alone can make the search complete.
    Exhaust,
    /// Following what fuzzing has found, and solving for what it has not.
    Follow,
    /// Running changed inputs natively.
    Fuzz,
}

impl StageId {
    pub const ALL: [StageId; 3] = [StageId::Exhaust, StageId::Follow, StageId::Fuzz];
}

/// How likely the main tree is to be finished. The likelier, the more the other stages yield to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outlook {
    /// Most of its paths merge.
    Merging,
    Finite,
    /// It has gaps, or many pending branches.
    Endless,
}

#[derive(Clone, Copy, Default)]
struct Share {
    spent: Duration,
    /// What it had spent at its last new coverage.
    fruitful: Duration,
    /// How often it has had new coverage.
    gains: u32,
    /// What it has spent, weighed.
    charged: Duration,
}

/// Why a search must end before it is complete.
#[derive(Clone, Copy, Debug)]
pub enum Limit {
    Cancelled,
    Time,
    Memory,
    Paths(u64),
}

impl Limit {
    pub fn gap(self) -> (GapKind, String) {
        match self {
            Limit::Cancelled => (GapKind::Interrupted, "the search was interrupted".to_owned()),
            Limit::Time => (GapKind::Timeout, "the search ran out of time".to_owned()),
            Limit::Memory => (GapKind::Full, "the search filled the memory that it may use".to_owned()),
            Limit::Paths(paths) => (GapKind::Paths, format!("the search stopped at {paths} paths")),
        }
    }
}

pub struct Budget {
    /// By stage.
    shares: [Share; StageId::ALL.len()],
    most_paths: u64,
    most_terms: usize,
    /// What extended inputs get once the main tree is finished.
    extension_work: u64,
    /// Of the runs of a tree that came to the program's end.
    longest_run: Duration,
    /// The host has taken the rest of its time away.
    pub must_yield: bool,
}

impl Budget {
    pub fn new(config: &Config) -> Budget {
        Budget {
            shares: Default::default(),
            most_paths: config.max_paths,
            most_terms: MAX_TERM_BYTES / (TERM_BYTES.0 + config.workers * TERM_BYTES.1),
            extension_work: EXTENSION_WORK,
            longest_run: Duration::ZERO,
            must_yield: false,
        }
    }

    pub fn limit(&self, cx: &Context, paths: u64) -> Option<Limit> {
        if cx.limits.cancel.load(Ordering::Relaxed) {
            Some(Limit::Cancelled)
        } else if cx.limits.is_over() || self.must_yield {
            Some(Limit::Time)
        } else if cx.terms.count() > self.most_terms {
            Some(Limit::Memory)
        } else {
            (paths >= self.most_paths).then_some(Limit::Paths(paths))
        }
    }

    /// The work that extended inputs may have had, given that of the main tree.
    pub fn for_extension(&self, main: u64, is_finished: bool) -> u64 {
        main / EXTENSION_SHARE + if is_finished { self.extension_work } else { 0 }
    }

    /// An extended input has reached something new.
    pub fn reward_extension(&mut self) {
        self.extension_work += EXTENSION_WORK;
    }

    pub fn spent(&self, stage: StageId) -> Duration {
        self.shares[stage as usize].spent
    }

    /// How many times its fruitful time it has since spent in vain, roughly.
    pub fn staleness(&self, stage: StageId) -> u32 {
        let Share { spent, fruitful, .. } = self.shares[stage as usize];
        ((spent - fruitful).div_duration_f64(fruitful / 2 + BENEFIT) as u32).min(MOST_STALE)
    }

    /// The one that has had least comes first.
    pub fn order(&self) -> [StageId; StageId::ALL.len()] {
        let mut stages = StageId::ALL;
        stages.sort_by_key(|&stage| self.shares[stage as usize].charged);
        stages
    }

    /// The terms that one run may make. Where fuzzing has gained for long, no search will be complete, and a run that
    /// fills the memory is not worth its time.
    pub fn terms_for_run(&self) -> usize {
        if self.shares[StageId::Fuzz as usize].fruitful > LONG_GAIN { FRUGAL_TERMS } else { usize::MAX }
    }

    /// What one run or query of a tree may take at its first try.
    pub fn turn(&self) -> Duration {
        LEAST_TURN.max(2 * self.longest_run).max(self.spent(StageId::Exhaust) / 4)
    }

    pub fn note_whole_run(&mut self, time: Duration) {
        self.longest_run = self.longest_run.max(time);
    }

    pub fn is_tree_outrun(&self) -> bool {
        self.shares[StageId::Fuzz as usize].gains >= OUTRUN_BATCHES
    }

    /// Whether it has, and still gains.
    pub fn is_fuzzing_ahead(&self) -> bool {
        self.is_tree_outrun() && self.staleness(StageId::Fuzz) < MOST_STALE / 2
    }

    pub fn for_one_entry(&self) -> Duration {
        ENTRY_TIME + self.shares[StageId::Follow as usize].spent / 32
    }

    /// Whether the interpreter may look at a crash out of its turn.
    pub fn may_hurry(&self) -> bool {
        self.shares[StageId::Follow as usize].spent <= self.shares[StageId::Fuzz as usize].spent
    }

    pub fn charge(&mut self, stage: StageId, time: Duration, is_fruitful: bool, outlook: Outlook) {
        let staleness = self.staleness(stage);
        let is_fuzzing_stale = self.staleness(StageId::Fuzz) >= MOST_STALE / 2;
        let weight = match (stage, outlook, is_fuzzing_stale) {
            (StageId::Exhaust, Outlook::Merging, _) => 1,
            (StageId::Follow, Outlook::Merging, _) => 4 + staleness / 8,
            (StageId::Fuzz, Outlook::Merging, _) => 4 + staleness,
            (StageId::Exhaust, _, false) => 4 + staleness,
            (StageId::Exhaust, Outlook::Finite, true) => 2,
            (StageId::Exhaust, Outlook::Endless, true) => 4 + staleness / 3,
            (StageId::Follow, _, true) => 2 + staleness / 12,
            (StageId::Follow, ..) => 3 + staleness / 2,
            (StageId::Fuzz, _, false) => 1,
            (StageId::Fuzz, Outlook::Finite, true) => 6,
            (StageId::Fuzz, Outlook::Endless, true) => 2,
        };
        let share = &mut self.shares[stage as usize];
        share.spent += time;
        share.charged += weight * time;
        if is_fruitful {
            self.reward(stage);
        }
    }

    /// The stage has led to an edge that no run had taken, or to a finding.
    pub fn reward(&mut self, stage: StageId) {
        let share = &mut self.shares[stage as usize];
        (share.fruitful, share.gains) = (share.spent, share.gains + 1);
    }

    pub fn trace(&self) {
        for (stage, Share { spent, fruitful, .. }) in StageId::ALL.into_iter().zip(self.shares) {
            tracing::debug!(?stage, ?spent, until_last_coverage = ?fruitful, "time");
        }
    }

    /// Lets the other stages go before the main tree's next step.
    pub fn give_way(&mut self) {
        self.shares[StageId::Exhaust as usize].charged += HEAD_START;
    }

    /// A stage that had nothing to do earns no credit by that.
    pub fn pass(&mut self, idle: StageId, taken: StageId) {
        self.shares[idle as usize].charged =
            self.shares[idle as usize].charged.max(self.shares[taken as usize].charged);
    }
}
