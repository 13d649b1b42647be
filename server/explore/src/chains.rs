//! Chains of tests, such as a comparison of each byte with a key, which would take a run for each link.
//!
//! The interpreter leaves the program at the first test that fails, solves for it, and goes on alone. So one run passes
//! the whole chain. What it gives is only an input, which then runs as any other does.

use std::time::{Duration, Instant};

use instrument::{Input, comparison_before};
use ir::{Comparison, Point, Program};
use rustc_hash::FxHashSet;
use solver::{Answer, Effort, Model, Query, Solver, Term, Terms, Var};
use symbolic::{Decision, DecisionKind, Guide, MergeKind, ReadSet, Stop, View};

use crate::host::Runner;
use crate::worker::Worker;

/// So many tests for equality that hold in a row make a chain.
const LEAST_LINKS: u32 = 4;
/// One that takes the same few values so often is a run of blanks or the like, which a mutation can lengthen.
const MOST_ALIKE: u32 = 32;
/// An input first gets so many more bytes to pass its tests with, and then so many times that.
const FIRST_ROOM: usize = 64;
const GROWTH: usize = 8;
const MOST_ROOM: usize = 1 << 15;
/// What a climb may take for each byte of its input, beside the time of one corpus entry.
const BYTE_TIME: Duration = Duration::from_micros(400);
const QUERY_TIME: Duration = Duration::from_millis(50);

/// Whether a test for equality has held, if the decision is one.
fn has_matched(program: &Program, decision: &Decision) -> Option<bool> {
    let body = program
        .function(decision.point.function)
        .body()
        .filter(|_| decision.kind == DecisionKind::Branch(0))?;
    match comparison_before(body, decision.point.pc.index())?.0 {
        Comparison::Equal => Some(decision.holds),
        Comparison::NotEqual => Some(!decision.holds),
        _ => None,
    }
}

/// The last link of the chain that the run ends in, or fails at.
pub fn last_link(program: &Program, decisions: &[Decision]) -> Option<Point> {
    let mut tests =
        decisions.iter().rev().filter_map(|own| Some((own.point, has_matched(program, own)?))).peekable();
    tests.next_if(|&(_, has_matched)| !has_matched);
    let links: Vec<_> =
        tests.take(LEAST_LINKS as usize).take_while(|&(_, has_matched)| has_matched).collect();
    (links.len() == LEAST_LINKS as usize).then(|| links[0].0)
}

struct Climber<'a> {
    program: &'a Program,
    solver: &'a mut Solver,
    start: Point,
    /// The tests that have held in a row, if the chain's is among them.
    links: u32,
    has_started: bool,
    steered: u32,
    values: FxHashSet<u64>,
    /// Those of the decisions so far.
    vars: FxHashSet<Var>,
}

impl Guide for Climber<'_> {
    fn decide(&mut self, terms: &mut Terms, decision: Decision, _: ReadSet) -> Result<(), Stop> {
        self.vars.extend(terms.vars(decision.condition).iter());
        match has_matched(self.program, &decision) {
            Some(true) => {
                (self.links, self.has_started) =
                    (self.links + 1, self.has_started || decision.point == self.start)
            }
            Some(false) if self.steered > 0 => return Err(Stop::Guided),
            Some(false) => (self.links, self.has_started) = (0, false),
            None => {}
        }
        Ok(())
    }

    fn steer(
        &mut self,
        terms: &mut Terms,
        decision: &Decision,
        path: &[Term],
        current: &Model,
    ) -> Option<Model> {
        let is_dull = self.steered >= MOST_ALIKE && self.values.len() <= 2;
        if has_matched(self.program, decision)? || self.links < LEAST_LINKS || !self.has_started || is_dull {
            return None;
        }
        let goal = terms.literal(decision.condition, !decision.holds);
        // Slicing the path would make the chain quadratic.
        let is_apart = terms.vars(goal).iter().all(|var| !self.vars.contains(var));
        let query = Query { path: if is_apart { &[] } else { path }, goal, current, timeout: QUERY_TIME };
        let Answer::Sat(changes) = self.solver.solve(terms, &query, Effort::Quick) else { return None };
        self.steered += 1;
        self.values.extend(changes.values());
        Some(changes)
    }

    fn merge_point(&mut self, _: MergeKind, _: &mut View, _: ReadSet) -> Result<(), Stop> {
        Ok(())
    }

    fn next_split(&self) -> Option<u128> {
        None
    }

    fn wants_read_set(&self) -> bool {
        false
    }

    fn is_frugal(&self) -> bool {
        true
    }
}

impl<H: Runner> Worker<'_, '_, '_, H> {
    /// The input that passes as much of the chain as it can, and how many tests were solved for.
    fn climb_once(&mut self, input: &Input, start: Point) -> Result<(Input, u32), H::Error> {
        let mut solver = std::mem::take(&mut self.tools.solver);
        let (links, has_started, steered, values, vars) = Default::default();
        let mut climber = Climber {
            program: self.cx.program,
            solver: &mut solver,
            start,
            links,
            has_started,
            steered,
            values,
            vars,
        };
        let time =
            self.explorer.budget.for_one_entry() + BYTE_TIME * instrument::fuzzer::length(input) as u32;
        let deadline = self.cx.limits.deadline;
        self.cx.limits.deadline = deadline.min(Instant::now() + time);
        let (outcome, steered) = (self.follow(input, &mut climber), climber.steered);
        self.cx.limits.deadline = deadline;
        self.tools.solver = solver;
        let outcome = outcome?;
        let model = (&outcome.model, outcome.decisions.len());
        Ok((outcome.reads.input(&self.cx.terms, &mut self.tools.evaluator, model, input), steered))
    }

    /// `source` is the one that the run read last, and `start` is a link of the chain. Gives an input that gets further.
    pub fn climb(
        &mut self,
        input: &Input,
        source: &instrument::Source,
        start: Point,
    ) -> Result<Option<Input>, H::Error> {
        let (mut best, mut room) = (None, FIRST_ROOM);
        while room <= MOST_ROOM && self.limit().is_none() {
            let mut longer = Input::clone(best.as_ref().unwrap_or(input));
            longer.entry(source.clone()).or_default().extend(std::iter::repeat_n(b'a', room));
            let (further, steered) = self.climb_once(&longer, start)?;
            best = if steered > 0 { Some(further) } else { best };
            if (steered as usize) < room * 3 / 4 {
                break;
            }
            room *= GROWTH;
        }
        // The program may insist on the length.
        Ok(if best.is_some() {
            best
        } else {
            Some(self.climb_once(input, start)?).filter(|own| own.1 > 0).map(|own| own.0)
        })
    }
}
