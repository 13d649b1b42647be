//! Interprets the fuzzer's corpus entries, and solves for the edges that no run has taken and for the faults on the way.
//!
//! It is the hybrid scheme of QSYM (Yun et al., USENIX Security 2018). A solved input runs natively, and is interpreted
//! only if it shows something new. Where the path rules an edge out, the conditions to blame are dropped. So are
//! checksums, which the fuzzer repairs.

use std::sync::Arc;
use std::time::{Duration, Instant};

use fastrand::Rng;
use fuzz::{Aim, Corpus, Origin};
use instrument::{Edge, Edges, Way};
use ir::{FunctionId, Op, Pc, Point};
use rustc_hash::FxHashMap;
use solver::{Answer, Effort, Query, Term};
use symbolic::{Context, Decision, DecisionKind};

use super::{Stage, Yield};
use crate::chains;
use crate::host::Runner;
use crate::tree::Run;
use crate::worker::Worker;

/// How often conditions are dropped for one edge.
const RELAXATIONS: usize = 2;
/// Where the whole path is too hard, the conditions on the goal's own bytes stay if they have no more variables than this.
const NEIGHBOURHOOD: usize = 4;
/// A decision that is no edge is tried in so many runs, and then ever more seldom.
const FREE_TRIES: u32 = 3;
const SLOW_GOAL: Duration = Duration::from_millis(25);

/// A run whose other sides are being solved for.
struct Followed {
    run: Arc<Run>,
    decisions: Vec<Decision>,
    path: Vec<Term>,
    /// Positions among the decisions.
    goals: Vec<usize>,
}

#[derive(Default)]
pub struct Follow {
    rng: Option<Rng>,
    followed: Option<Followed>,
    /// By site, kind and side: the runs in which that was a goal.
    tries: FxHashMap<(Point, DecisionKind, bool), u32>,
}

/// The edge that the other side of a branch leads to. That of a switch is any that no run has taken.
fn other_edge(cx: &Context, edges: &Edges, decision: &Decision) -> Option<u32> {
    let DecisionKind::Branch(target) = decision.kind else { return None };
    let way = match (&cx.program.instr(decision.point).op, decision.holds) {
        (Op::Switch { .. }, false) => Way::Target(Pc(target)),
        (&Op::Switch { default, .. }, true) => Way::Target(default),
        (_, holds) => Way::Side(!holds),
    };
    edges.counter(decision.point, way)
}

fn is_interpreted(cx: &Context, edge: &Edge) -> bool {
    match edge.way {
        Way::Entry => false,
        Way::Side(side) => cx.is_covered(edge.point, 0, side),
        Way::Target(target) => cx.is_covered(edge.point, target.0, true),
    }
}

/// The last visit of each check in the function. A loop that overruns does so in its last round.
fn last_checks(decisions: &[Decision], function: FunctionId) -> Vec<usize> {
    let is_check = |decision: &Decision| {
        decision.point.function == function
            && matches!(decision.kind, DecisionKind::Check(_))
            && !decision.holds
    };
    let checks = decisions.iter().enumerate().filter(|(_, decision)| is_check(decision));
    checks
        .map(|(position, decision)| (decision.kind, position))
        .collect::<FxHashMap<_, _>>()
        .into_values()
        .collect()
}

impl Follow {
    /// Of the decisions at one site, the last is tried and perhaps the first, and of a branch both and one other.
    fn goals(
        &mut self,
        (cx, edges): (&Context, &Edges),
        corpus: &mut Corpus,
        decisions: &[Decision],
        rng: &mut Rng,
    ) -> Vec<usize> {
        let mut visits = FxHashMap::<_, Vec<usize>>::default();
        for (position, decision) in decisions.iter().enumerate() {
            visits
                .entry((decision.point, decision.kind.family(), decision.holds))
                .or_default()
                .push(position);
        }
        let mut goals = Vec::new();
        for (key, positions) in visits {
            let is_goal = match (key.1, other_edge(cx, edges, &decisions[positions[0]])) {
                (_, Some(counter)) => {
                    !corpus.is_crossed(counter) && corpus.may_aim_at(counter, Aim::Solve, rng)
                }
                (DecisionKind::Assumption | DecisionKind::Capacity(_), _) if key.2 => false,
                (DecisionKind::Check(_), _) if key.2 => false,
                _ => self.is_due(key, rng),
            };
            let chosen = [positions.len() - 1, 0, rng.usize(..positions.len())];
            let count =
                if matches!(key.1, DecisionKind::Branch(_)) { 3 } else { 1 + usize::from(rng.bool()) };
            goals.extend(chosen.into_iter().take(count).filter(|_| is_goal).map(|at| positions[at]));
        }
        goals.sort_unstable();
        goals.dedup();
        goals.sort_by_key(|&position| matches!(decisions[position].kind, DecisionKind::Check(_)));
        goals
    }

    fn follow<H: Runner>(&mut self, worker: &mut Worker<H>) -> Result<Yield, H::Error> {
        let (shared, mut rng) = (
            worker.explorer.shared,
            self.rng.take().unwrap_or_else(|| Rng::with_seed(worker.explorer.config.seed)),
        );
        let lead =
            shared.fuzzer().corpus.next_lead(shared.edges, |edge| is_interpreted(worker.cx, edge), &mut rng);
        self.rng = Some(rng.fork());
        let Some(lead) = lead else { return Ok(Yield::Idle) };
        let (mut run, mut decisions) = worker.examine(lead.input, lead.is_crash)?;
        if let (Some(link), Some(source)) =
            (chains::last_link(worker.cx.program, &decisions), run.reads.last_source())
            && self.is_due((link, DecisionKind::Case, true), &mut rng)
            && let Some(further) = worker.climb(&run.input, source, link)?
        {
            worker.explorer.corpus.offer(further.clone(), Origin::Solver);
            let beyond = worker.examine(further, true)?;
            if beyond.1.len() > 2 * decisions.len() {
                (run, decisions) = beyond;
            }
        }
        let goals = match lead.looping {
            Some(function) => last_checks(&decisions, function),
            None => self.goals((worker.cx, shared.edges), &mut shared.fuzzer().corpus, &decisions, &mut rng),
        };
        let path = decisions
            .iter()
            .map(|decision| worker.cx.terms.literal(decision.condition, decision.holds))
            .collect();
        self.followed = Some(Followed { run, decisions, path, goals });
        Ok(Yield::Worked)
    }

    /// A slow goal counts as many tries. Its run is a hard one, and so from then on only its edges are worth the time.
    fn charge(&mut self, position: usize, time: Duration) {
        let Some(Followed { decisions, goals, .. }) = self.followed.as_mut().filter(|_| time > SLOW_GOAL)
        else {
            return;
        };
        let Decision { point, kind, holds, .. } = decisions[position];
        *self.tries.entry((point, kind.family(), holds)).or_default() +=
            time.div_duration_f32(SLOW_GOAL) as u32;
        let is_edge = |goal: &usize| matches!(decisions[*goal].kind, DecisionKind::Branch(_));
        for dropped in goals.extract_if(.., |goal| !is_edge(goal)).map(|goal| &decisions[goal]) {
            let tries = self.tries.entry((dropped.point, dropped.kind.family(), dropped.holds)).or_default();
            *tries = tries.saturating_sub(1);
        }
    }

    fn is_due(&mut self, goal: (Point, DecisionKind, bool), rng: &mut Rng) -> bool {
        let tries = self.tries.entry(goal).or_default();
        let odds = if let DecisionKind::Check(_) = goal.1 { *tries / 2 } else { *tries * *tries };
        let is_due = rng.u32(..odds.max(FREE_TRIES)) < FREE_TRIES;
        *tries += u32::from(is_due);
        is_due
    }
}

/// Solves for the other side of one decision.
fn solve<H: Runner>(worker: &mut Worker<H>, followed: &Followed, position: usize) -> Result<(), H::Error> {
    let (shared, decision, run) = (worker.explorer.shared, &followed.decisions[position], &followed.run);
    let (edge, fault) = (
        other_edge(worker.cx, shared.edges, decision),
        if let DecisionKind::Check(key) = decision.kind { Some(key) } else { None },
    );
    if fault.is_some_and(|key| worker.is_settled(key))
        || edge.is_some_and(|counter| shared.fuzzer().corpus.is_crossed(counter))
    {
        return Ok(());
    }
    let (mut path, goal) = (followed.path[..position].to_vec(), worker.cx.terms.not(followed.path[position]));
    if edge.is_some() {
        let (sums, mut decisions) = (shared.fuzzer().checksums(), followed.decisions.iter());
        path.retain(|_| {
            decisions.next().is_some_and(|own| !sums.contains(&shared.edges.at(own.point).start))
        });
    }
    for relaxations in 0..=RELAXATIONS {
        let left = worker.cx.limits.deadline.saturating_duration_since(Instant::now());
        let query = Query {
            path: &path,
            goal,
            current: &run.model,
            timeout: worker
                .explorer
                .config
                .query_timeout
                .min(left)
                .min(worker.explorer.budget.for_one_entry()),
        };
        let answer = worker
            .explorer
            .unlocked(|| worker.tools.solver.solve(&mut worker.cx.terms, &query, Effort::Quick));
        tracing::trace!(line = worker.cx.program.instr(decision.point).span.line, kind = ?decision.kind, position, relaxations, is_sat = matches!(answer, Answer::Sat(_)), "goal");
        match answer {
            Answer::Sat(changes) => {
                let input = worker.input_for(run, changes, position + 1);
                // A native run may not show the fault, and an assumption ends it unseen.
                if relaxations == 0 && (fault.is_some() || decision.kind == DecisionKind::Assumption) {
                    worker.examine(input.clone(), fault.is_some())?;
                }
                worker.explorer.corpus.offer(input, Origin::Solver);
                break;
            }
            Answer::Unsat(_) if edge.is_none() => break,
            Answer::Unsat(core) if !core.is_empty() && relaxations == 0 => {
                _ = path.remove(core[core.len() - 1] as usize)
            }
            Answer::Unsat(core) if !core.is_empty() => path.clear(),
            Answer::Unknown if edge.is_some() && relaxations == 0 => {
                let (terms, own) = (&mut worker.cx.terms, &mut Vec::new());
                own.extend(terms.vars(goal).iter());
                path.retain(|&condition| {
                    let vars = terms.vars(condition);
                    vars.len() <= NEIGHBOURHOOD && vars.iter().any(|var| own.contains(var))
                });
            }
            Answer::Unknown if edge.is_some() && !path.is_empty() => path.clear(),
            _ => break,
        }
    }
    Ok(())
}

impl<H: Runner> Stage<H> for Follow {
    fn step(&mut self, worker: &mut Worker<H>) -> Result<Yield, H::Error> {
        let has_suspects = worker.explorer.shared.fuzzer().corpus.has_suspects();
        let goal = self.followed.as_mut().filter(|_| !has_suspects).and_then(|followed| followed.goals.pop());
        match (goal, &self.followed) {
            (Some(position), Some(followed)) => {
                let started = Instant::now();
                solve(worker, followed, position)?;
                self.charge(position, started.elapsed());
                Ok(Yield::Worked)
            }
            _ => self.follow(worker),
        }
    }
}
