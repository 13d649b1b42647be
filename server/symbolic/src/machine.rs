//! Follows one run: takes its events, and makes the decisions that its input makes.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use checks::GapKind;
use instrument::{Ending, Event, Input, Observed, Process};
use ir::{FunctionId, Operand, Pc, Point};
use solver::{Model, Term, ValueSet};

use crate::read_set::Recorder;
use crate::value::Value;
use crate::{Context, Decision, DecisionKind, Fact, Fault, FaultKey, Gap, Guide, MergeKind, ReadSet};
use crate::{Reads, State, Step, Stop, View};

/// How many values of one term get a path of their own.
const MAX_SPLITS: usize = 300;
/// How often a run looks at its limits.
const STEPS_PER_LOOK: u64 = 256;
/// After this many sites, or this long if it is starved, a run may be cut for its time.
const LONG_PATH: u64 = 100_000;
const LONG_STARVED: Duration = Duration::from_millis(100);
/// A starved run is cut once it has made so many terms.
const STARVED_TERMS: usize = 400_000;
/// How often a run may read a stream that has ended: at first, and after many have spun there.
pub(crate) const MOST_PAST_END: u32 = 1 << 17;
const FEWEST_PAST_END: u32 = 1 << 10;

pub(crate) struct Machine<'a, 'p> {
    pub cx: &'a mut Context<'p>,
    pub state: State,
    pub process: &'a mut dyn Process,
    reports_all: bool,
    pub guide: &'a mut dyn Guide,
    pub input: &'a Input,
    pub model: Model,
    pub reads: Reads,
    path: Vec<Term>,
    pub decisions: Vec<Decision>,
    pub recorder: Recorder,
    peeked: Option<Event>,
    /// How long the path was at the last merge point.
    merged_at: usize,
    used: Vec<u32>,
    fork: Option<State>,
    pub leaks: Vec<Fault>,
    /// The arguments of functions with no model that this run has tried at their ends.
    pub probed: Vec<Option<Term>>,
    /// What the running model does, if users wrap such functions.
    pub wrapped: Option<crate::faults::Wrapped>,
    gaps: BTreeSet<Gap>,
    mismatches: u64,
}

/// What one run showed.
pub struct Outcome {
    pub stop: Stop,
    /// The state at the first input, if this run started before that and got there.
    pub fork: Option<State>,
    /// Of the code after the last call of the guide.
    pub read_set: ReadSet,
    pub decisions: Vec<Decision>,
    pub model: Model,
    pub reads: Reads,
    pub leaks: Vec<Fault>,
    pub gaps: BTreeSet<Gap>,
    pub mismatches: u64,
    /// Counted from the start of the program.
    pub events: u64,
}

/// Follows `process`, which runs on `input`, from `fork` or else from the start of `entry`.
pub fn follow(
    cx: &mut Context,
    (entry, fork): (FunctionId, Option<&State>),
    input: &Input,
    process: &mut dyn Process,
    guide: &mut dyn Guide,
) -> Outcome {
    cx.domains.clear();
    cx.evaluator.forget();
    let mut machine = Machine {
        cx,
        state: fork.cloned().unwrap_or_default(),
        reports_all: process.reports_all(),
        process,
        guide,
        input,
        model: Model::default(),
        reads: Reads::default(),
        path: Vec::new(),
        decisions: Vec::new(),
        recorder: Recorder::default(),
        peeked: None,
        merged_at: 0,
        used: Vec::new(),
        fork: None,
        leaks: Vec::new(),
        probed: Vec::new(),
        wrapped: None,
        gaps: BTreeSet::new(),
        mismatches: 0,
    };
    let Err(stop) = machine.run(entry);
    let stop = machine.judge(machine.doubt(stop));
    let Machine { fork, decisions, model, reads, leaks, gaps, mismatches, state, mut recorder, .. } = machine;
    let (read_set, events) = (recorder.take(), state.events);
    Outcome { stop, fork, read_set, decisions, model, reads, leaks, gaps, mismatches, events }
}

impl Machine<'_, '_> {
    fn run(&mut self, entry: FunctionId) -> Step<std::convert::Infallible> {
        if self.state.frames.is_empty() {
            self.start(entry)?;
        }
        let (mut steps, begun, terms) = (0, Instant::now(), self.cx.terms.count());
        let halfway = begun + self.cx.limits.deadline.saturating_duration_since(begun) / 2;
        loop {
            for _ in 0..STEPS_PER_LOOK {
                self.step()?;
            }
            steps += if self.state.forked { STEPS_PER_LOOK } else { 0 };
            if self.cx.limits.is_over() {
                return Err(Stop::Interrupted);
            }
            self.check_spinning()?;
            let is_starved = self.reads.is_starved();
            let is_long = steps > LONG_PATH || is_starved && begun.elapsed() > LONG_STARVED;
            let is_greedy = is_long && Instant::now() > halfway
                || is_starved && self.cx.terms.count() > terms + STARVED_TERMS;
            if steps > self.cx.limits.steps || is_greedy && !self.guide.is_patient() {
                return Err(self.cut(GapKind::LongPath, "a path was too long to follow to its end"));
            }
        }
    }

    /// Cuts a run that keeps reading a stream at its end. One that has done so makes it likely that others will.
    fn check_spinning(&mut self) -> Step {
        if self.reads.past_end <= self.cx.reads_past_end || self.guide.is_patient() {
            return Ok(());
        }
        self.cx.reads_past_end = (self.cx.reads_past_end / 8).max(FEWEST_PAST_END);
        Err(self.cut(GapKind::LongPath, "the program goes on reading after the end of its input"))
    }

    pub fn point(&self) -> Point {
        self.state.frame().point()
    }

    fn gap(&self, kind: GapKind, message: impl Into<String>) -> Gap {
        Gap { kind, message: message.into(), point: self.place() }
    }

    pub fn cut(&self, kind: GapKind, message: impl Into<String>) -> Stop {
        Stop::Cut(Box::new(self.gap(kind, message)))
    }

    /// Notes that the run goes on with a value that other inputs on this path need not have.
    pub fn approximate(&mut self, kind: GapKind, message: impl Into<String>) {
        self.recorder.read_set.opaque = true;
        self.gaps.insert(self.gap(kind, message));
    }

    pub fn peek(&mut self) -> &Event {
        self.peeked.get_or_insert_with(|| self.process.next())
    }

    #[inline]
    pub fn event(&mut self) -> Event {
        self.state.events += 1;
        self.peeked.take().unwrap_or_else(|| self.process.next())
    }

    /// The end of a run that gave this event instead of the one that was due.
    pub fn unexpected(&mut self, event: Event) -> Stop {
        match event {
            Event::End(Ending::Exit) => self.exit(),
            Event::End(Ending::Signal(signal)) => self.crash(signal),
            Event::End(Ending::Timeout) if self.cx.limits.is_over() => Stop::Interrupted,
            Event::End(Ending::Timeout) => {
                self.cut(GapKind::LongPath, "the program ran for too long without reaching a site")
            }
            Event::End(Ending::Lost(reason)) => {
                self.cut(GapKind::Lost, format!("contact with the program was lost: {reason}"))
            }
            _ => self.cut(GapKind::Divergence, "the program went another way than the interpreter"),
        }
    }

    #[inline]
    pub fn probe(&mut self, at: Pc, width: u32) -> Step<u128> {
        let mut half = || match self.event() {
            Event::Probe { pc, value } if pc == at => Ok(u128::from(value)),
            other => Err(self.unexpected(other)),
        };
        Ok(if width > 64 { half()? | half()? << 64 } else { half()? } & solver::mask(width))
    }

    pub fn note(&mut self) -> Step<u64> {
        match self.event() {
            Event::Note(word) => Ok(word),
            other => Err(self.unexpected(other)),
        }
    }

    /// A word of the program's memory, which must be paused or not change.
    pub fn read_word(&mut self, address: u64) -> u64 {
        let mut bytes = [0; 8];
        self.process.read(address, &mut bytes);
        u64::from_le_bytes(bytes)
    }

    pub fn expect_fork(&mut self) -> Step {
        match self.event() {
            Event::Fork => self.state.forked = true,
            other => return Err(self.unexpected(other)),
        }
        self.fork = Some(self.state.clone());
        Ok(())
    }

    /// Those of the operands that the program reports. Each must be [observed](Self::observe) in turn.
    #[inline]
    pub fn reported<'o>(&self, observed: &'o Observed) -> &'o [Operand] {
        if observed.required || self.reports_all { &observed.operands } else { &[] }
    }

    /// The operand as the program has it.
    #[inline]
    pub fn observe(&mut self, operand: Operand) -> Step<u128> {
        self.probe(self.point().pc, self.body().type_of(operand).bits())
    }

    /// The result of this site as the program has it, if it reports that.
    #[inline]
    pub fn observe_result(&mut self) -> Step<Option<u128>> {
        let mut result = None;
        for &operand in self.reported(&self.site().probes.after) {
            result = result.or(Some(self.observe(operand)?));
        }
        Ok(result)
    }

    /// Makes the registers among the operands agree with the program.
    #[inline]
    pub fn compare_operands(&mut self, observed: &Observed) -> Step {
        for &operand in self.reported(observed) {
            let bits = self.observe(operand)?;
            if let Operand::Reg(reg) = operand {
                let value = self.state.frame().regs[reg.index()].value;
                if value.bits != bits {
                    self.state.frame_mut().regs[reg.index()].value = self.reconcile(value, bits);
                }
            }
        }
        Ok(())
    }

    /// The program is right. Where the interpreter differs, something unseen has had a hand in the value.
    pub fn reconcile(&mut self, value: Value, observed: u128) -> Value {
        let term = value.term.filter(|_| self.cx.verifies);
        if value.bits == observed && term.is_none_or(|term| self.lift(term).bits == observed) {
            return value;
        }
        if value.unset != 0 && value.term.is_none() && (value.u64() ^ observed as u64) & !value.unset == 0 {
            return value.like(observed);
        }
        self.mismatches += 1;
        self.approximate(
            GapKind::Mismatch,
            "a value differs from what the interpreter computed; the program's was taken",
        );
        Value::guess(observed, value.width)
    }

    fn note_facts(&mut self, against: Option<FaultKey>) {
        // Capacities grow by these facts, so they are kept even where no interpolant is wanted.
        let facts = &mut self.recorder.read_set.facts;
        for fact in self
            .used
            .drain(..)
            .filter(|&label| label != solver::SUPPOSED)
            .map(|decision| Fact { decision, against })
        {
            if !facts.iter().rev().take(4).any(|known| *known == fact) {
                facts.push(fact);
            }
        }
    }

    /// The condition as a constant, if the decisions so far settle it.
    pub fn settle(&mut self, condition: Value) -> Value {
        self.settle_against(condition, None)
    }

    fn settle_against(&mut self, condition: Value, against: Option<FaultKey>) -> Value {
        let Some(term) = condition.term else { return condition };
        let Some(truth) = self.cx.domains.truth(&mut self.cx.terms, term, &mut self.used) else {
            return condition;
        };
        self.note_facts(against.filter(|_| !truth));
        Value { term: None, bits: truth.into(), ..condition }
    }

    /// Runs `act`, which must make no decision, as if the path had the condition too.
    pub fn supposing(&mut self, condition: Term, act: impl FnOnce(&mut Self)) {
        let before = self.cx.domains.suppose(&mut self.cx.terms, condition);
        act(self);
        self.cx.domains.restore(before);
    }

    /// The position of the first condition that holds, or else `last`, if that is one term plus a constant.
    pub fn first_stop(&mut self, stops: &[(u64, Value)], last: Value) -> Option<Value> {
        let terms: Vec<(u64, Term)> =
            stops.iter().map(|(at, stop)| Some((*at, stop.term?))).collect::<Option<_>>()?;
        let term =
            self.cx.domains.first_of(&mut self.cx.terms, &terms, last.known()? as u64, &mut self.used)?;
        self.note_facts(None);
        Some(self.lift(term))
    }

    /// The least and the greatest value that it may have on this path.
    pub fn range(&mut self, value: Value) -> (u64, u64) {
        let Some(term) = value.term else { return (value.u64(), value.u64()) };
        let range = self.cx.domains.range(&self.cx.terms, term, &mut self.used);
        self.note_facts(None);
        range.unsigned(value.width)
    }

    /// The number that the value is computed from, and the values that the path leaves it.
    pub fn root_of(&mut self, value: Value) -> Option<(Value, ValueSet)> {
        let term = value.term.filter(|_| value.width <= 64)?;
        let (root, values) = self.cx.domains.root_of(&self.cx.terms, term);
        Some((self.lift(root), values))
    }

    /// As [`Self::range`], for an offset that a check has kept from being negative.
    pub fn offset_range(&mut self, offset: Value) -> (u64, u64) {
        let Some(term) = offset.term else { return (offset.u64(), offset.u64()) };
        let range = self.cx.domains.range(&self.cx.terms, term, &mut self.used);
        self.note_facts(None);
        let ((low, high), (least, greatest)) = (range.unsigned(64), range.signed(64));
        (low.max(least.max(0) as u64), high.min(greatest.max(0) as u64))
    }

    /// Whether the condition holds in this run. From here on, the path assumes so.
    #[inline]
    pub fn decide(&mut self, kind: DecisionKind, condition: Value) -> Step<bool> {
        self.rely_on(condition);
        if condition.term.is_some() { self.decide_symbolic(kind, condition) } else { Ok(condition.holds()) }
    }

    fn decide_symbolic(&mut self, kind: DecisionKind, value: Value) -> Step<bool> {
        self.note_test(kind, value);
        let against = if let DecisionKind::Check(key) = kind { Some(key) } else { None };
        let (settled, holds) = (self.settle_against(value, against), value.holds());
        let Some(condition) = settled.term else { return Ok(holds) };
        let distance = self.distance_beyond(kind, !holds);
        let decision = Decision {
            point: self.point(),
            caller: self.state.frames.iter().nth_back(1).map(|frame| frame.point()),
            kind,
            condition,
            holds,
            distance,
            is_starved: self.reads.is_starved(),
        };
        self.decisions.push(decision);
        self.guide.decide(&mut self.cx.terms, decision, self.recorder.take())?;
        self.recorder.is_on = self.guide.wants_read_set();
        let literal = self.cx.terms.literal(condition, holds);
        self.cx.domains.assume(&mut self.cx.terms, literal, self.path.len() as u32);
        self.path.push(literal);
        Ok(holds)
    }

    pub fn case(&mut self, condition: Value) -> Step<bool> {
        self.decide(DecisionKind::Case, condition)
    }

    pub fn assume(&mut self, condition: Value) -> Step {
        if self.decide(DecisionKind::Assumption, condition)? { Ok(()) } else { Err(Stop::Excluded) }
    }

    /// The value in this run. Its other values get paths of their own.
    pub fn split(&mut self, value: Value) -> Step<u128> {
        self.rely_on(value);
        for _ in 0..MAX_SPLITS {
            let own = self.is(value, value.bits);
            if self.settle(own).term.is_none() {
                return Ok(value.bits);
            }
            let tried = self.guide.next_split().unwrap_or(value.bits);
            let (condition, before) = (self.is(value, tried), self.path.len());
            if self.decide(DecisionKind::Split(tried), condition)? {
                return Ok(value.bits);
            }
            if self.path.len() == before {
                break;
            }
        }
        self.approximate(
            GapKind::Concretised,
            "a value that depends on input has too many cases to try each",
        );
        Ok(value.bits)
    }

    /// The value as a constant of the same provenance.
    pub fn pin(&mut self, value: Value) -> Step<Value> {
        if value.term.is_some() {
            self.split(value)?;
        }
        Ok(Value { term: None, ..value })
    }

    /// Whether the decisions so far leave the condition open. It notes no fact.
    pub fn is_open(&mut self, condition: Value) -> bool {
        condition
            .term
            .is_some_and(|term| self.cx.domains.truth(&mut self.cx.terms, term, &mut Vec::new()).is_none())
    }

    pub fn has_decided_since_merge_point(&self) -> bool {
        self.path.len() > self.merged_at
    }

    pub fn merge_point(&mut self, kind: MergeKind) -> Step {
        self.state.clock += 1;
        self.merged_at = self.path.len();
        let cx = &mut *self.cx;
        let mut view = View {
            terms: &mut cx.terms,
            domains: &mut cx.domains,
            model: &self.model,
            path: &self.path,
            state: &self.state,
            members: &cx.common.members,
            program: cx.program,
            sites: cx.sites,
        };
        self.guide.merge_point(kind, &mut view, self.recorder.take())?;
        self.recorder.is_on = self.guide.wants_read_set();
        Ok(())
    }
}
