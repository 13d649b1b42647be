//! Turns a fault into a proof: a plain witness, and a fresh run on it under the debugger.

use std::time::Instant;

use checks::GapKind;
use instrument::{Input, Source};
use solver::{Answer, Effort, Query, Solver, Terms};
use symbolic::{
    Decision, DecisionKind, Fault, FaultKey, Gap, Guide, MergeKind, Outcome, ReadSet, Stop, View,
};

use crate::row_search::queries;
use crate::tree::Run;
use crate::walk::Trail;
use crate::worker::Worker;
use crate::{Proof, Runner, Start};

const SHOWN_BRANCHES: usize = 4;
/// After so many inputs that do not show a fault again, it is left as a gap.
const ATTEMPTS: u32 = 3;
/// A longer input is shortened, with at most so many runs and events.
const SHORT_INPUT: usize = 12;
const SHORTENING_RUNS: u64 = 16;
const SHORTENING_WORK: u64 = 64_000;

/// Lets a run go its own way.
#[derive(Default)]
pub struct Bystander {
    /// For a trial that may miss the fault and never end.
    decisions_left: Option<usize>,
    /// A race does not end a run, and threads may never end.
    sought: Option<FaultKey>,
}

impl Bystander {
    fn seeking(key: FaultKey) -> Bystander {
        Bystander { sought: Some(key), ..Bystander::default() }
    }
}

impl Guide for Bystander {
    fn decide(&mut self, _: &mut Terms, _: Decision, _: ReadSet) -> Result<(), Stop> {
        if let Some(left) = &mut self.decisions_left {
            *left = left.checked_sub(1).ok_or(Stop::Guided)?;
        }
        Ok(())
    }

    fn merge_point(&mut self, _: MergeKind, _: &mut View, _: ReadSet) -> Result<(), Stop> {
        Ok(())
    }

    fn next_split(&self) -> Option<u128> {
        None
    }

    fn seeks(&self, key: FaultKey) -> bool {
        self.sought == Some(key)
    }

    fn is_patient(&self) -> bool {
        self.decisions_left.is_none()
    }

    fn wants_read_set(&self) -> bool {
        false
    }
}

pub fn fault_in(outcome: &Outcome, key: FaultKey) -> Option<&Fault> {
    let fatal = if let Stop::Fault(fault) = &outcome.stop { Some(&**fault) } else { None };
    fatal.into_iter().chain(&outcome.nonfatal).find(|fault| fault.key == key)
}

impl<H: Runner> Worker<'_, '_, '_, H> {
    pub fn needs_proof(&self, fault: &Fault) -> bool {
        !self.is_settled(fault.key)
            || fault.ways.iter().any(|&way| !self.explorer.ways.contains(&(fault.key, way)))
    }

    /// Reports the fault, which the run met at this event. Returns whether it needs no more looking for.
    pub fn confirm(
        &mut self,
        fault: &Fault,
        run: &Run,
        trail: &Trail,
        events: u64,
    ) -> Result<bool, H::Error> {
        let key = fault.key;
        if !self.needs_proof(fault) {
            return Ok(true);
        }
        let attempts = self.explorer.attempts.entry(key).or_default();
        *attempts += 1;
        if *attempts > ATTEMPTS {
            return Ok(false);
        }
        let start = Instant::now();
        let deadline = self.cx.limits.deadline;
        self.cx.limits.deadline = deadline.max(start + self.explorer.config.grace);
        let (input, events) = self.clarify(fault, run, &trail.path)?.unwrap_or((run.input.clone(), events));
        let (mut input, events) = self.shorten(fault, input, events, trail.path.len())?;
        let is_elsewhere = key.check.descriptor().is_seen_elsewhere;
        let has_place = !fault.is_signal() && !is_elsewhere;
        self.cx.counted = Some((key.point, 0));
        let (outcome, stack) = self.explorer.unlocked(|| {
            let mut process =
                self.host.launch(Start::Debugged(if has_place { events } else { u64::MAX }), &input)?;
            let outcome = symbolic::follow(
                self.cx,
                (self.entry, None),
                &input,
                &mut *process,
                &mut Bystander::seeking(key),
            );
            let has_stack = fault_in(&outcome, key).is_some() && !is_elsewhere;
            Ok::<_, H::Error>((outcome, has_stack.then(|| process.stack()).flatten()))
        })?;
        self.cx.limits.deadline = deadline;
        let visits = self.cx.counted.take().map_or(0, |(_, visits)| visits);
        self.explorer.stats.confirming += start.elapsed();

        let message = format!("a possible `{}` did not happen again in a fresh run", key.check.kind());
        let unconfirmed = Gap { kind: GapKind::Unconfirmed, message, point: Some(key.point) };
        let Some(fault) = fault_in(&outcome, key).cloned() else {
            if !matches!(outcome.stop, Stop::Interrupted) && !self.explorer.settled.contains(&key) {
                self.explorer.gaps.insert(unconfirmed);
            }
            return Ok(false);
        };
        self.explorer.gaps.remove(&unconfirmed);
        // The key of a signal is only the last site before it, which other crashes may share.
        if !fault.is_signal() {
            self.explorer.settled.insert(key);
            self.explorer.attempts.remove(&key);
            self.explorer.ways.extend(fault.ways.iter().map(|&way| (key, way)));
        }
        // A changed input may hold parts that this run never asked for.
        input
            .retain(|source, _| matches!(source, Source::Database(_)) || outcome.reads.has_asked_for(source));
        input.extend(fault.timeline.input.clone());
        let reads = outcome.reads.places().map(|(point, source)| (point, source.clone())).collect();
        let branches = branches(&mut self.cx.terms, &outcome.decisions, key);
        self.explorer.proofs.push(Proof {
            fault,
            input,
            stack,
            visits,
            reads,
            queries: queries(&outcome).to_vec(),
            branches,
        });
        Ok(true)
    }

    /// An input that shows the fault more plainly, with the event where it does.
    fn clarify(
        &mut self,
        fault: &Fault,
        run: &Run,
        path: &[solver::Term],
    ) -> Result<Option<(Input, u64)>, H::Error> {
        for &goal in &fault.clearer {
            let query =
                Query { path, goal, current: &run.model, timeout: self.explorer.config.query_timeout };
            let answer =
                self.explorer.unlocked(|| self.tools.solver.solve(&mut self.cx.terms, &query, Effort::Quick));
            let Answer::Sat(changes) = answer else { continue };
            let input = self.input_for(run, changes, usize::MAX);
            let outcome = self.follow(&input, &mut Bystander::default())?;
            if fault_in(&outcome, fault.key).is_some() {
                return Ok(Some((input, outcome.events)));
            }
        }
        Ok(None)
    }

    /// Leaves out stretches of a long input, for as long as the fault stays and is no less plain.
    fn shorten(
        &mut self,
        fault: &Fault,
        mut input: Input,
        mut events: u64,
        decisions: usize,
    ) -> Result<(Input, u64), H::Error> {
        let mut work = 0;
        let trial =
            || Bystander { decisions_left: Some(2 * decisions + SHORT_INPUT), sought: Some(fault.key) };
        let is_as_plain =
            |again: &&Fault| again.cwe == fault.cwe && again.clearer.is_empty() && again.ways == fault.ways;
        // A fault that needs no failure and no odd machine must not be shown with them.
        let circumstances: Vec<Source> =
            input.keys().filter(|source| source.is_circumstance()).cloned().collect();
        for source in circumstances.into_iter().take(SHORTENING_RUNS as usize) {
            let mut plainer = input.clone();
            plainer.remove(&source);
            let outcome = self.follow(&plainer, &mut trial())?;
            if fault_in(&outcome, fault.key)
                .is_some_and(|again| is_as_plain(&again) || source == Source::Failure)
            {
                (input, events) = (plainer, outcome.events);
            }
        }
        for source in input
            .keys()
            .filter(|source| source.is_raw() && **source != Source::Values)
            .cloned()
            .collect::<Vec<_>>()
        {
            let (mut size, mut end) = (input[&source].len() / 2, input[&source].len());
            while size > 0
                && input[&source].len() > SHORT_INPUT
                && work < SHORTENING_WORK
                && !self.cx.limits.is_over()
            {
                let mut shorter = input.clone();
                shorter.entry(source.clone()).or_default().drain(end - size..end);
                let outcome = self.follow(&shorter, &mut trial())?;
                work += SHORTENING_WORK / SHORTENING_RUNS + outcome.events;
                if fault_in(&outcome, fault.key).filter(is_as_plain).is_some() {
                    (input, events) = (shorter, outcome.events);
                }
                end -= size;
                if end < size {
                    (size, end) = (size / 2, input[&source].len());
                }
            }
        }
        Ok((input, events))
    }
}

/// The last branches that share input with the fault's condition, or with no such condition the last of all.
fn branches(terms: &mut Terms, decisions: &[Decision], key: FaultKey) -> Vec<(ir::Point, bool)> {
    let path: Vec<_> = decisions.iter().map(|decision| decision.condition).collect();
    let positions = match decisions.last() {
        Some(last) if last.kind == DecisionKind::Check(key) && last.holds => {
            Solver::relevant(terms, &path, [last.condition])
        }
        _ => (0..path.len() as u32).collect(),
    };
    let mut shown: Vec<(ir::Point, bool)> = Vec::new();
    for decision in positions.into_iter().rev().map(|position| decisions[position as usize]) {
        let is_new = shown.len() < SHOWN_BRANCHES && shown.iter().all(|known| known.0 != decision.point);
        if is_new && matches!(decision.kind, DecisionKind::Branch(_)) {
            shown.insert(0, (decision.point, decision.holds));
        }
    }
    shown
}
