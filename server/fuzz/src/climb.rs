//! Hill climbing towards the edges that no run has taken, after Angora (Chen and Chen, S&P 2018).
//!
//! Coverage throws away an input that comes nearer to such an edge through code that other inputs have covered. Each of
//! these branches therefore keeps the best inputs of its own.

use std::sync::Arc;

use fastrand::Rng;
use instrument::fuzzer::{Compared, Cost, Feature, Mode, STARVED};
use instrument::{Input, any_comparison_before};
use ir::{Operand, Raw};
use rustc_hash::FxHashMap;

use crate::batch::{Batch, Purpose};
use crate::change::MOST_IN_JOB;
use crate::corpus::{Drawn, Entry};
use crate::dictionary::{Dictionary, words_in};
use crate::focus::{Focus, Probes, SHORT};
use crate::{Code, descent, mutate};

/// An entry is probed after so many random changes for each probe, and again after so many.
const CHANGES_PER_PROBE: (usize, usize) = (2, 64);
/// After so many changes that were no better, for each edge behind its branch, a climb takes every second turn, and so on.
const PATIENCE: usize = 256;
const LEAST_SHARE: usize = 8;
/// After so many, it starts again from the corpus.
const HOPELESS: usize = 1 << 14;
/// A turn has the changes of one draw, and of one more for each so many edges behind the branch.
const EDGES_PER_DRAW: usize = 16;
/// A longer input takes more edges whatever it holds, so each must be worth its bytes.
const BYTES_PER_EDGE: f64 = 4.0;
/// A branch has at most one climb for each so many edges behind it, beside its first.
const EDGES_PER_CLIMB: usize = 6;

/// What makes one input better than another.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Measure {
    /// The difference of the branch's operands.
    Distance,
    /// The edges that its run takes.
    Breadth,
    /// The same, among the runs in which the branch tests this value against zero. Each error code is a step of its own.
    Status(u64),
}

/// Names a climb.
#[derive(Clone, Copy, Debug)]
pub struct Goal {
    feature: Feature,
    position: usize,
}

struct Climb {
    measure: Measure,
    entry: Arc<Entry>,
    focus: Option<Focus>,
    /// Less is better. It is `None` until a run has shown it, which none may.
    score: Option<f64>,
    has_left_corpus: bool,
    /// Its changes that were no better, and those since it was last probed.
    in_vain: usize,
    unprobed: usize,
}

/// A branch that has only ever gone some of its ways.
struct Gate {
    /// Its first counter.
    branch: u32,
    behind: usize,
    tests_status: bool,
    /// Those of its own block, and those of its function. Where a helper does the comparing, its edges were covered
    /// long ago for other words.
    words: [Vec<Vec<u8>>; 2],
    climbs: Vec<Climb>,
}

/// By the feature of an edge that the branch has taken.
#[derive(Default)]
pub struct Climbs(FxHashMap<Feature, Gate>);

impl Climb {
    fn new(measure: Measure, entry: Arc<Entry>, in_vain: usize) -> Climb {
        Climb { measure, entry, focus: None, score: None, has_left_corpus: false, in_vain, unprobed: 0 }
    }

    fn is_worth_probing(&self) -> bool {
        let factor = if self.focus.is_some() { CHANGES_PER_PROBE.1 } else { CHANGES_PER_PROBE.0 };
        self.entry.length > SHORT && self.unprobed > factor * self.entry.length.min(MOST_IN_JOB)
    }

    fn change(
        &self,
        rng: &mut Rng,
        (dictionary, words): (&Dictionary, &[Vec<Vec<u8>>; 2]),
        bytes: &mut Vec<u8>,
        lent: &[u8],
    ) {
        let words = match rng.u8(..8) {
            0..4 => &words[0][..],
            4 => &words[1],
            _ => &[],
        };
        match &self.focus {
            focus if !words.is_empty() => {
                let at = focus
                    .as_ref()
                    .filter(|_| rng.u8(..4) > 0)
                    .map_or(rng.usize(..=bytes.len()), |focus| focus.place(rng));
                let word = &words[rng.usize(..words.len())];
                mutate::plant(rng, bytes, at, word);
            }
            Some(focus) if rng.bool() => focus.change(rng, bytes),
            _ => mutate::havoc(rng, dictionary, bytes, lent),
        }
    }

    fn offer(&mut self, score: f64, entry: impl FnOnce() -> Arc<Entry>) {
        if score < *self.score.get_or_insert(score) {
            let entry = entry();
            self.focus = self.focus.take().filter(|_| entry.has_shape_of(&self.entry));
            (self.entry, self.score, self.has_left_corpus) = (entry, Some(score), true);
            (self.in_vain, self.unprobed) = (self.in_vain / 2, self.unprobed + MOST_IN_JOB);
        }
    }
}

impl Gate {
    fn new(code: Code, feature: Feature, entry: &Arc<Entry>) -> Option<Gate> {
        let edge = code.edges.get(feature.counter())?;
        let (body, pc) = (code.program.function(edge.point.function).body()?, edge.point.pc.index());
        let comparison = any_comparison_before(body, pc);
        let block = body.code[..pc].iter().rev().take_while(|instr| instr.op.targets().is_none());
        let measures = [Measure::Breadth].into_iter().chain(comparison.map(|_| Measure::Distance));
        Some(Gate {
            branch: edge.siblings.start,
            behind: 0,
            tests_status: comparison.is_none_or(|(_, [_, other])| matches!(other, Operand::Const(Raw(0), _))),
            words: [words_in(code.program, block), words_in(code.program, body.code.iter())],
            climbs: measures.map(|measure| Climb::new(measure, entry.clone(), 0)).collect(),
        })
    }
}

impl Climbs {
    /// Adds changes that aim at the branch which the entry was drawn for, or the probes that find the bytes for those.
    pub fn plan(
        &mut self,
        (code, dictionary): (Code, &Dictionary),
        Drawn { entry, feature, behind }: &Drawn,
        other: &Entry,
        batch: &mut Batch,
        rng: &mut Rng,
    ) -> Option<()> {
        let feature = (*feature)?;
        let gate = match self.0.entry(feature) {
            std::collections::hash_map::Entry::Occupied(known) => known.into_mut(),
            std::collections::hash_map::Entry::Vacant(new) => new.insert(Gate::new(code, feature, entry)?),
        };
        gate.behind = *behind;
        let drawn = [(); 2].map(|()| rng.usize(..gate.climbs.len()));
        let position = drawn.into_iter().min_by_key(|&at| gate.climbs[at].in_vain)?;
        let (goal, own) = (Goal { feature, position }, &mut gate.climbs[position]);
        if rng.usize(..(1 + own.in_vain / (PATIENCE * behind)).min(LEAST_SHARE)) > 0 {
            return None;
        }
        let is_stale = !Arc::ptr_eq(&own.entry, entry) && (!own.has_left_corpus || own.in_vain > HOPELESS);
        if is_stale && !matches!(own.measure, Measure::Status(_)) {
            *own = Climb::new(own.measure, entry.clone(), own.in_vain.min(HOPELESS / 2));
        }
        let changes = (own.entry.changes_in_draw() * (1 + behind / EDGES_PER_DRAW)).min(MOST_IN_JOB);
        (own.in_vain, own.unprobed) = (own.in_vain + changes, own.unprobed + changes);
        let source = own
            .focus
            .as_ref()
            .map_or_else(|| crate::source_of(&own.entry.input, rng), |own| own.source.clone());
        if own.is_worth_probing() && batch.probes.is_none() {
            own.unprobed = 0;
            return Probes::new(gate.branch, own.entry.clone(), source, rng)
                .map(|own| batch.add_probes(goal, own));
        }
        let how = (Purpose::Climb(goal), Mode::Watching(gate.branch));
        if own.score.is_none() {
            batch.add(&own.entry, how.0, how.1);
        }
        let lent = other.input.get(&source).map_or(&[][..], Vec::as_slice);
        for _ in 0..changes {
            batch.add_changed(&own.entry, how, &source, |bytes| {
                own.change(rng, (dictionary, &gate.words), bytes, lent)
            });
        }
        Some(())
    }

    /// Keeps the input of a run if it is the best for its climb, or the first with its status.
    pub fn judge<'a>(
        &mut self,
        (code, goal): (Code, Goal),
        cost: Cost,
        log: impl Iterator<Item = &'a Compared> + Clone,
        input: impl Fn() -> Input,
    ) -> Option<()> {
        let gate = self.0.get_mut(&goal.feature).filter(|_| cost.size < STARVED && cost.breadth > 0)?;
        let entry = || Arc::new(Entry::new(input(), cost));
        let narrowness = f64::from(cost.size) / BYTES_PER_EDGE - f64::from(cost.breadth);
        if let (true, Some(&Compared::Numbers { operands: [status, _], .. })) =
            (gate.tests_status, log.clone().last())
        {
            let (measure, has_room) =
                (Measure::Status(status), gate.climbs.len() <= gate.behind / EDGES_PER_CLIMB);
            match gate.climbs.iter_mut().find(|own| own.measure == measure) {
                Some(own) => own.offer(narrowness, entry),
                None if has_room => {
                    gate.climbs.push(Climb { score: Some(narrowness), ..Climb::new(measure, entry(), 0) })
                }
                None => {}
            }
        }
        let own = &mut gate.climbs[goal.position];
        match own.measure {
            Measure::Distance => own.offer(descent::distance(code, gate.branch, log)?.abs(), entry),
            Measure::Breadth => own.offer(narrowness, entry),
            Measure::Status(_) => {}
        }
        Some(())
    }

    pub fn set_focus(&mut self, goal: Goal, probed: &Entry, focus: Option<Focus>) {
        let own = self.0.get_mut(&goal.feature).map(|gate| &mut gate.climbs[goal.position]);
        if let Some(own) = own.filter(|own| own.entry.has_shape_of(probed)) {
            own.focus = focus;
        }
    }
}
