//! Follows one run from its start to its end.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::time::{Duration, Instant};

use checks::{Check, GapKind};
use instrument::{Input, Process};
use ir::FunctionId;
use solver::Model;

use crate::context::Context;
use crate::decision::Decision;
use crate::environment::Environment;
use crate::exec;
use crate::fault::Fault;
use crate::guide::{Gap, Guide, Step, Stop};
use crate::machine::{Findings, Machine};
use crate::photographer::{self, Photographer};
use crate::read_set::ReadSet;
use crate::reads::Reads;
use crate::semantics::Semantics;
use crate::state::ExecutionState;
use crate::triage::triage;

/// How often a run looks at its limits.
const STEPS_PER_LOOK: u64 = 256;
/// After this many sites, or this long if it is starved, a run may be cut for its time.
const LONG_PATH: u64 = 100_000;
const LONG_STARVED: Duration = Duration::from_millis(100);
/// A starved run is cut once it has made so many terms.
const STARVED_TERMS: usize = 400_000;
/// And so deep in calls, unless the end of the stack is sought.
const STARVED_CALLS: usize = 256;
/// Once a run has been cut after so many sites with no input and no decision, others are likely to go on for ever too.
const ENDLESS_STEPS: u64 = 1 << 22;
/// They get so many such sites then. Every second one gets twice that, every fourth one four times, and so on.
const IDLE_STEPS: u64 = 1 << 14;
/// How often a run may read a stream that has ended, once many have spun there.
const FEWEST_PAST_END: u32 = 1 << 10;

/// The function that runs start from, and what its program means.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub function: FunctionId,
    pub semantics: &'a Semantics,
}

/// What one run showed.
pub struct Outcome {
    pub stop: Stop,
    /// The state at the first input, if this run started before that and got there.
    pub fork: Option<ExecutionState>,
    /// Of the code after the last call of the guide.
    pub read_set: ReadSet,
    pub decisions: Vec<Decision>,
    pub model: Model,
    pub reads: Reads,
    /// As the run left it, with the ledgers of the extensions.
    pub environment: Environment,
    pub nonfatal: Vec<Fault>,
    pub gaps: BTreeSet<Gap>,
    pub mismatches: u64,
    /// Counted from the start of the program.
    pub events: u64,
    /// The sandbox has refused a call.
    pub was_denied: bool,
}

/// Follows `process`, which runs on `input`, from `fork` or else from the start of `entry`.
pub fn follow(
    cx: &mut Context,
    (entry, fork): (Entry, Option<&ExecutionState>),
    input: &Input,
    process: &mut dyn Process,
    guide: &mut dyn Guide,
) -> Outcome {
    let later = fork.filter(|_| process.reports_all()).and_then(|fork| {
        photographer::best(cx, input, guide).inspect(|state| process.skip(state.events - fork.events))
    });
    let is_resumed = later.is_some();
    let start = (later.or_else(|| fork.cloned()).unwrap_or_default(), &entry.semantics.extensions[..]);
    let mut m = Machine::new(cx, start, input, process, guide);
    let Err(stop) = if is_resumed { m.retell_decisions() } else { Ok(()) }.and_then(|()| run(&mut m, entry));
    let stop = triage(&mut m, stop);
    m.recorder.read_set.opaque |= m.has_threads();
    let Findings { fork, nonfatal, gaps, mismatches } = m.findings;
    let ExecutionState { decisions, model, reads, environment, events, was_denied, .. } = m.state;
    let read_set = m.recorder.read_set;
    Outcome {
        stop,
        fork,
        read_set,
        decisions,
        model,
        reads,
        environment,
        nonfatal,
        gaps,
        mismatches,
        events,
        was_denied,
    }
}

fn run(m: &mut Machine, entry: Entry) -> Step<Infallible> {
    if m.state.frames.is_empty() {
        exec::start(m, entry.function)?;
    }
    let (mut steps, begun, terms) = (0, Instant::now(), m.cx.terms.count());
    let halfway = begun + m.cx.limits.deadline.saturating_duration_since(begun) / 2;
    let (mut photographer, mut busy) = (Photographer::default(), Busy::default());
    loop {
        for _ in 0..STEPS_PER_LOOK {
            exec::step(m, entry.semantics)?;
        }
        steps += if m.state.forked { STEPS_PER_LOOK } else { 0 };
        if m.cx.limits.is_over() {
            return Err(Stop::Interrupted);
        }
        if m.guide.is_overdue() {
            return Err(Stop::Guided);
        }
        check_spinning(m)?;
        photographer.look(m, steps);
        let is_starved = m.state.reads.is_starved();
        if is_starved && m.state.frames.len() > STARVED_CALLS && !m.looks_for(Check::Crash) {
            return Err(
                m.cut(GapKind::LongPath, "the program goes on calling itself after the end of its input")
            );
        }
        let is_long = steps > LONG_PATH || is_starved && begun.elapsed() > LONG_STARVED;
        let most_terms = m.cx.limits.terms.min(if is_starved { STARVED_TERMS } else { usize::MAX });
        let is_greedy = is_long && Instant::now() > halfway || m.cx.terms.count() - terms > most_terms;
        let idle = busy.idle_steps(m, steps);
        let is_stuck = m.cx.idle_cuts > 0 && idle > IDLE_STEPS << m.cx.idle_cuts.trailing_zeros();
        if steps > m.cx.limits.steps || (is_greedy || is_stuck) && !m.guide.is_patient() {
            m.cx.idle_cuts += u32::from(is_stuck || idle > ENDLESS_STEPS);
            return Err(m.cut(GapKind::LongPath, "a path was too long to follow to its end"));
        }
    }
}

/// When a run last read input or made a decision.
#[derive(Default)]
struct Busy {
    counts: (usize, usize, usize),
    steps: u64,
}

impl Busy {
    fn idle_steps(&mut self, m: &Machine, steps: u64) -> u64 {
        let counts = (m.state.decisions.len(), m.state.reads.count(), m.state.reads.held);
        if counts != self.counts {
            *self = Busy { counts, steps };
        }
        steps - self.steps
    }
}

/// Cuts a run that keeps reading a stream at its end. One that has done so makes it likely that others will.
fn check_spinning(m: &mut Machine) -> Step {
    if m.state.reads.past_end <= m.cx.reads_past_end || m.guide.is_patient() {
        return Ok(());
    }
    m.cx.reads_past_end = (m.cx.reads_past_end / 8).max(FEWEST_PAST_END);
    Err(m.cut(GapKind::LongPath, "the program goes on reading after the end of its input"))
}
