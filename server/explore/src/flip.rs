//! Takes a pending branch: solves for an input that goes there, and runs it.

use std::time::{Duration, Instant};

use checks::GapKind;
use solver::{Answer, Effort, Query, Term};
use symbolic::{DecisionKind, Ruling};

use crate::drawing::Leaf;
use crate::host::Runner;
use crate::pending::PendingBranch;
use crate::postponed::Postponed;
use crate::running::Reach;
use crate::searchers::SearcherId;
use crate::summary::{CoreLiteral, Summary};
use crate::tree::{Kind, Status, TreePolicy};
use crate::worker::Worker;

impl<H: Runner> Worker<'_, '_, '_, H> {
    /// Tries one pending branch. Returns whether there was one.
    pub fn step(&mut self, policy: TreePolicy) -> Result<bool, H::Error> {
        let turn = self.explorer.turn();
        if self.resume(policy, turn)? {
            return Ok(true);
        }
        let (before, explorer) = (self.work(), &mut *self.explorer);
        let frontier = &mut explorer.frontiers[policy as usize];
        let Some((branch, searcher)) = frontier.next(self.cx, &explorer.tree, explorer.config.random_share)
        else {
            let is_last = policy == TreePolicy::Main || explorer.main_root().is_none();
            return Ok(is_last && !explorer.budget.is_fuzzing_ahead() && self.resume(policy, None)?);
        };
        // Z3 may take seconds over what a few thousand native runs hit upon.
        if searcher == SearcherId::Hardest
            && explorer.config.fuzzes
            && !std::mem::replace(&mut explorer.needs_z3, true)
        {
            frontier.put_off(branch, Effort::Full);
            explorer.budget.give_way();
            return Ok(true);
        }
        explorer.has_left_nodes |=
            searcher != SearcherId::DepthFirst && !frontier.is_deepest(&explorer.tree, branch);
        let effort = frontier.effort(searcher);
        self.was_merged = None;
        self.flip(branch, policy, effort)?;
        let work = self.work() - before;
        tracing::trace!(?policy, ?searcher, depth = branch.depth, work, merged = ?self.was_merged, "branch");
        self.explorer.frontier(policy).charge(searcher, work, self.was_merged);
        Ok(true)
    }

    /// Takes up a postponed run, if one is due. Returns whether one was.
    fn resume(&mut self, policy: TreePolicy, turn: Option<Duration>) -> Result<bool, H::Error> {
        let Some(Postponed { input, place, .. }) = self.explorer.backlog.take(policy, turn) else {
            return Ok(false);
        };
        let Some((root, tip)) = place else { return self.run_for(turn, input, None).map(|_| true) };
        if tip.is_open(&self.explorer.tree)
            && self.run_for(turn, input, Some(root))? != Reach::Postponed
            && tip.is_open(&self.explorer.tree)
            && self.limit().is_none()
        {
            self.explorer.miss(
                policy,
                GapKind::Divergence,
                "an input led the program two different ways",
                None,
            );
            self.end(tip.link(), Leaf::Cut, Summary::opaque());
        }
        Ok(true)
    }

    fn flip(&mut self, branch: PendingBranch, policy: TreePolicy, effort: Effort) -> Result<(), H::Error> {
        let link = branch.link();
        let node = &mut self.explorer.tree[link.node];
        let status = &mut node.statuses[usize::from(link.side)];
        if *status != Status::Waiting(effort) {
            return Ok(());
        }
        *status = Status::Taken;
        let Kind::Decision { point, kind, run: Some(run), .. } = &node.kind else {
            self.end(link, Leaf::Cut, Summary::opaque());
            return Ok(());
        };
        let (point, run) = (*point, run.clone());
        let against =
            if let (DecisionKind::Check(key), true) = (*kind, link.side) { Some(key) } else { None };
        if let Some(key) = against.filter(|&key| self.is_settled(key)) {
            self.end(link, Leaf::Fault(key.check.kind()), Summary::default());
            return Ok(());
        }
        let (root, steps) = self.explorer.tree.steps(link);
        let literals: Vec<Term> = steps.iter().map(|step| step.literal).collect();
        let (path, goal) = (&literals[..literals.len() - 1], literals[literals.len() - 1]);
        let left = self.cx.limits.deadline.saturating_duration_since(Instant::now());
        let turn = self.explorer.turn();
        let left = turn.filter(|_| effort != Effort::Full).map_or(left, |turn| turn.min(left));
        let query =
            Query { path, goal, current: &run.model, timeout: self.explorer.config.query_timeout.min(left) };
        let answer = self.explorer.unlocked(|| self.tools.solver.solve(&mut self.cx.terms, &query, effort));
        match answer {
            _ if !branch.is_open(&self.explorer.tree) => {}
            Answer::Sat(changes) => {
                let input = self.input_for(&run, changes, steps.len());
                let reach = self.run_for(turn, input, Some(root))?;
                if reach != Reach::Postponed && branch.is_open(&self.explorer.tree) && self.limit().is_none()
                {
                    if reach == Reach::End {
                        self.explorer.diverge(point, policy);
                    }
                    self.end(link, Leaf::Cut, Summary::opaque());
                }
            }
            Answer::Unsat(core) => {
                for &decision in &core {
                    self.exceed_capacity(
                        &steps[..=decision as usize],
                        &run,
                        against.map_or(Ruling::Branch, Ruling::Fault),
                    );
                }
                let core_literal =
                    |decision| CoreLiteral { decision, against, literal: path[decision as usize] };
                let core_literals = core.into_iter().map(core_literal).collect();
                self.end(link, Leaf::Infeasible, Summary { core_literals, ..Summary::default() });
            }
            Answer::Unknown if effort != Effort::Full => {
                self.explorer.is_hard = true;
                let more = if effort == Effort::Quick { Effort::Patient } else { Effort::Full };
                self.explorer.tree[link.node].statuses[usize::from(link.side)] = Status::Waiting(more);
                self.explorer.frontier(policy).put_off(branch, more);
            }
            Answer::Unknown if self.limit().is_some() => {}
            Answer::Unknown => {
                let message = "the solver gave up on a condition";
                self.explorer.miss(policy, GapKind::Solver, message, Some(point));
                self.end(link, Leaf::Cut, Summary::opaque());
            }
        }
        Ok(())
    }
}
