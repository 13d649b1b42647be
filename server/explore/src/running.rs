//! Runs one input, confirms its faults, and adds the run to the tree.

use std::sync::Arc;
use std::time::{Duration, Instant};

use fuzz::Origin;
use instrument::Input;
use symbolic::{Decision, DecisionKind, Fault, Outcome, Stop};

use crate::budget::StageId;
use crate::drawing::Leaf;
use crate::pending::{Edge, Offer, PendingBranch};
use crate::postponed::Postponed;
use crate::row_search::queries;
use crate::summary::Summary;
use crate::tree::{Kind, NodeId, Run, TreePolicy};
use crate::walk::{Added, Trail, Walk};
use crate::worker::{Worker, follow};
use crate::{Order, Runner};

/// Starting a run is about as slow as so many events.
const RUN_WORK: u64 = 400;
/// After this many visits to one site on a path, its input is tried much longer.
const REPEAT_VISITS: u32 = 24;
/// After this many, a length that it tests is tried at its greatest.
const MAXIMISE_VISITS: u32 = 3;
/// Up to here, each number of times that a path has gone one way makes an edge of its own.
const COUNTED_REPEATS: u32 = 12;

/// What a run is for, which sets how far it is followed.
#[derive(Clone, Copy)]
enum Purpose {
    /// With the time after which it is postponed.
    Tree(Option<Duration>),
    Entry {
        is_patient: bool,
    },
}

/// How far a run has come.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    End,
    Cut,
    Postponed,
}

impl<H: Runner> Worker<'_, '_, '_, H> {
    /// Checks a corpus entry, which joins no tree, and gives its run and its decisions. Unless it is likely to fault, it is
    /// followed only for a part of the time that such runs have had.
    pub fn examine(&mut self, input: Input, is_patient: bool) -> Result<(Arc<Run>, Vec<Decision>), H::Error> {
        let deadline = self.cx.limits.deadline;
        if !is_patient {
            self.cx.limits.deadline = deadline.min(Instant::now() + self.explorer.budget.for_one_entry());
        }
        let begun = Instant::now();
        let walked = self.walk(&input, None, Purpose::Entry { is_patient });
        self.cx.limits.deadline = deadline;
        let (outcome, trail) = walked?;
        tracing::trace!(is_patient, took = ?begun.elapsed(), events = outcome.events, decisions = outcome.decisions.len(), "entry");
        let queries = queries(&outcome).to_vec();
        let Outcome { stop, reads, model, nonfatal, decisions, events, .. } = outcome;
        let run = Arc::new(Run { input, reads, model, queries });
        let fatal = if let Stop::Fault(fault) = &stop { Some(&**fault) } else { None };
        for fault in fatal.into_iter().chain(&nonfatal) {
            if self.needs_proof(fault)
                && self.is_real(fault, &run, decisions.last())?
                && self.confirm(fault, &run, &trail, events)?
            {
                self.explorer.budget.reward(StageId::Follow);
            }
        }
        Ok((run, decisions))
    }

    /// With no root, the run is checked but joins no tree.
    pub fn run(&mut self, input: Input, root: Option<NodeId>) -> Result<Reach, H::Error> {
        self.run_for(None, input, root)
    }

    /// The same, unless it outlasts its turn.
    pub fn run_for(
        &mut self,
        turn: Option<Duration>,
        input: Input,
        root: Option<NodeId>,
    ) -> Result<Reach, H::Error> {
        let discovered = self.cx.discovered;
        let input = self.answered(input)?;
        // The runs of the main tree all have the usual schedule.
        let has_schedule = instrument::schedule::is_in(&input);
        let root = root.filter(|&root| !has_schedule || Some(root) != self.explorer.main_root());
        let (outcome, mut trail) = self.walk(&input, root, Purpose::Tree(turn.filter(|_| !has_schedule)))?;
        let novelty = self.cx.discovered - discovered;
        if !has_schedule {
            self.explorer.corpus.add_followed(&input, novelty > 0);
        }
        if self.explorer.config.fuzzes && !has_schedule {
            self.explorer.corpus.offer(input.clone(), Origin::Tree);
        }
        if root.is_some() && trail.policy == TreePolicy::Main {
            self.add_schedules(&input, &outcome, &trail.steps);
        }
        self.rows.note_fields(&outcome);

        let queries = queries(&outcome).to_vec();
        let Outcome { stop, reads, model, mut gaps, nonfatal, decisions, events, .. } = outcome;
        let run = Arc::new(Run { input, reads, model, queries });
        let is_exit = matches!(stop, Stop::Exit);
        let (leaf, fatal) = match stop {
            Stop::Fault(fault) => (Leaf::Fault(fault.key.check.kind()), Some(*fault)),
            Stop::Cut(gap) => {
                gaps.insert(*gap);
                (Leaf::Cut, None)
            }
            Stop::Interrupted => return Ok(Reach::Cut),
            Stop::Exit | Stop::Excluded | Stop::Guided | Stop::Event(_) => {
                (trail.merged_with.map_or(Leaf::Exit, Leaf::Merged), None)
            }
        };
        let is_cut = matches!(leaf, Leaf::Cut);
        let mut is_whole = !is_cut;
        for (index, fault) in fatal.iter().chain(&nonfatal).enumerate() {
            if index > 0 && self.is_far_past_time() {
                return Ok(Reach::Cut);
            }
            self.try_row_alone(fault, &run)?;
            is_whole &=
                self.is_real(fault, &run, decisions.last())? && self.confirm(fault, &run, &trail, events)?;
        }
        if !is_whole && self.limit().is_some() {
            return Ok(Reach::Cut);
        }
        self.explorer.lengths.is_cut |=
            trail.policy == TreePolicy::Extended && !(is_whole && gaps.is_empty());
        if trail.policy == TreePolicy::Main && root.is_some() {
            self.explorer.gaps.append(&mut gaps);
        }
        for fact in &trail.limiting {
            self.exceed_capacity(&trail.steps[..=fact.decision as usize], &run, fact.ruling);
        }
        if let Some(rest) = trail.rest.take() {
            // A loop that never ends has no deepest side, and its first rounds give the shortest witnesses.
            trail.added.push(rest);
            trail.added.reverse();
            self.explorer.has_left_nodes = true;
            self.explorer.frontier(trail.policy).is_endless = true;
        }
        let mut has_new_coverage = novelty > 0;
        for added in &trail.added {
            let decision = &decisions[added.other.depth as usize];
            self.plant(added, &trail, &run, decision, novelty);
            self.lengthen(added, &trail, &run);
            has_new_coverage |=
                self.explorer.lengths.goes_further(decision.point, added.visits.iter().sum(), trail.policy);
        }
        if trail.policy == TreePolicy::Extended && has_new_coverage {
            self.explorer.budget.reward_extension();
        }
        if let Some(tip) = trail.end.filter(|tip| self.explorer.tree.get(tip.handle).is_some()) {
            self.end(tip.link(), leaf, if is_whole { trail.summary } else { Summary::opaque() });
        }
        // Firmware and servers take values without end.
        if is_exit {
            self.try_random_bulk(&run.input, &run.reads)?;
        }
        let place = root.zip(trail.left_open);
        if let Some(had) = turn.filter(|_| trail.is_overdue && place.is_some() == root.is_some()) {
            let policy = if root.is_some() { trail.policy } else { TreePolicy::Extended };
            self.explorer.backlog.add(policy, Postponed { input: run.input.clone(), place, had });
            self.explorer.has_left_nodes = true;
            self.explorer.budget.give_way();
            return Ok(Reach::Postponed);
        }
        Ok(if is_cut { Reach::Cut } else { Reach::End })
    }

    /// One run may have hundreds of faults that do not end it, and each takes a run to confirm.
    fn is_far_past_time(&self) -> bool {
        Instant::now() > self.cx.limits.deadline + self.explorer.config.grace
    }

    fn try_row_alone(&mut self, fault: &Fault, run: &Run) -> Result<(), H::Error> {
        // That run may fault among the rows of another query, and so on without end.
        if !self.rows.is_trying_alone
            && !self.is_settled(fault.key)
            && let Some(input) = self.row_alone(run)?
        {
            self.rows.is_trying_alone = true;
            self.run(input, None)?;
            self.rows.is_trying_alone = false;
        }
        Ok(())
    }

    fn walk(
        &mut self,
        input: &Input,
        root: Option<NodeId>,
        purpose: Purpose,
    ) -> Result<(Outcome, Trail), H::Error> {
        let (start, begun) = ((self.entry, self.fork.as_ref()), Instant::now());
        self.cx.limits.terms = match purpose {
            Purpose::Entry { is_patient: true } => usize::MAX,
            _ => self.explorer.budget.terms_for_run(),
        };
        let mut walk = Walk::new(&mut self.explorer, &mut self.tools, root);
        match purpose {
            Purpose::Tree(turn) => walk.due = turn.map(|turn| begun + turn),
            Purpose::Entry { is_patient } => walk.make_frugal(is_patient),
        }
        let mut outcome = self.explorer.unlocked(|| follow(self.cx, self.host, start, input, &mut walk))?;
        let mut trail = walk.finish();
        if let (Purpose::Tree(_), Stop::Exit, true) = (purpose, &outcome.stop, self.fork.is_some()) {
            self.explorer.budget.note_whole_run(begun.elapsed());
        }
        self.explorer.schedules.keep_input(input, &outcome);
        self.cx.limits.terms = usize::MAX;
        trail.note(std::mem::take(&mut outcome.read_set));
        self.fork = outcome.fork.take().or(self.fork.take());
        let skipped = self.fork.as_ref().map_or(0, |fork| fork.events());
        self.running_work += RUN_WORK + outcome.events.saturating_sub(skipped) + trail.steps.len() as u64;
        // A path that ends with no new decision had nothing to gain from a merge.
        self.was_merged =
            Some(trail.merged_with.is_some()).filter(|&merged| merged || !trail.added.is_empty());
        let stats = &mut self.explorer.stats;
        stats.paths += 1;
        stats.merged += u64::from(trail.merged_with.is_some());
        stats.mismatches += outcome.mismatches;
        Ok((outcome, trail))
    }

    /// Makes a pending branch of the other side of a new decision, unless another run has been there meanwhile.
    fn plant(&mut self, added: &Added, trail: &Trail, run: &Arc<Run>, decision: &Decision, novelty: u64) {
        let branch: PendingBranch = added.other;
        if !branch.is_open(&self.explorer.tree) {
            return;
        }
        if let Kind::Decision { run: own, .. } = &mut self.explorer.tree[branch.node].kind {
            *own = Some(run.clone());
        }
        let is_bound = matches!(decision.kind, DecisionKind::Capacity(_) | DecisionKind::Assumption);
        if is_bound && !branch.side {
            if let (DecisionKind::Capacity(limit), TreePolicy::Main) = (decision.kind, trail.policy) {
                let is_count = symbolic::ARGUMENT_CAPACITIES.contains(&limit);
                self.cx.bounds.insert(if is_count {
                    checks::Bound::Arguments(limit as u32)
                } else {
                    checks::Bound::BytesInRead(limit)
                });
            }
            return self.explorer.close(&mut self.cx.terms, branch.link(), Summary::default());
        }
        if self.plant_row(branch, &trail.steps[..=branch.depth as usize], run) {
            return;
        }
        let repeats = added.visits[usize::from(branch.side)];
        let edge = Edge {
            point: decision.point,
            caller: decision.caller,
            scale: instrument::fuzzer::length(&run.input).max(4).ilog(4),
            kind: decision.kind.family(),
            side: branch.side,
            repeats: if repeats < COUNTED_REPEATS { repeats } else { COUNTED_REPEATS + repeats.ilog2() },
        };
        let offer = Offer { branch, edge, novelty, distance: decision.distance };
        self.explorer.frontier(trail.policy).add(self.cx, offer);
    }

    /// Asks for longer input, where a new decision shows that a loop goes by its length.
    fn lengthen(&mut self, added: &Added, trail: &Trail, run: &Run) {
        let step = trail.steps[added.other.depth as usize];
        let explorer = &mut *self.explorer;
        let extended = match (added.visits.iter().sum(), explorer.config.order, trail.policy) {
            (MAXIMISE_VISITS, Order::Auto | Order::Priority, TreePolicy::Main) => {
                explorer.lengths.maximise(&mut self.cx.terms, step, run)
            }
            (REPEAT_VISITS, Order::Auto, TreePolicy::Main | TreePolicy::Extended)
                if step.kind == DecisionKind::Case =>
            {
                explorer.lengths.repeat(step.point, run)
            }
            _ => None,
        };
        explorer.corpus.extended.extend(extended);
    }
}
