//! The interpreter as models and extensions see it: one run's state, behind methods that record what is read.

mod decide;
mod events;
mod ops;
mod registers;

use std::collections::BTreeSet;

use checks::{Bound, Check, GapKind};
use instrument::{Event, Input, Process, Sites};
use ir::{FunctionId, GlobalId, Point, Program};
pub(crate) use ops::operator;
use solver::Terms;

use crate::context::Context;
use crate::decision::{Decision, DecisionKind};
use crate::environment::{Environment, Ledger, Part, Uses};
use crate::fault::{Access, Fault};
use crate::guide::{Gap, Guide, Step, Stop};
use crate::memory::{Memory, Object};
use crate::read_set::{Content, Location, MAX_READS, Place, Read, Recorder};
use crate::reads::Reads;
use crate::state::{ExecutionState, Frame};
use crate::value::{ObjectId, Provenance, Value};

pub struct Machine<'a, 'p> {
    pub(crate) cx: &'a mut Context<'p>,
    pub(crate) state: ExecutionState,
    pub(crate) extensions: &'a [Box<dyn Extension>],
    pub(crate) guide: &'a mut dyn Guide,
    pub(crate) recorder: Recorder,
    /// How many of the innermost frames are thin wrappers of the library function that is running.
    pub(crate) wrappers: usize,
    pub(crate) findings: Findings,
    pub(crate) failed_condition: Option<Value>,
    process: &'a mut dyn Process,
    input: &'a Input,
    reports_all: bool,
    /// The guide has [steered](Guide::steer) the run away from the program.
    pub(crate) is_detached: bool,
    peeked: Option<Event>,
    /// Room for the decisions that settle a condition.
    used: Vec<u32>,
}

/// What a run has shown so far, beside its state.
#[derive(Default)]
pub(crate) struct Findings {
    pub fork: Option<ExecutionState>,
    pub nonfatal: Vec<Fault>,
    pub gaps: BTreeSet<Gap>,
    pub mismatches: u64,
}

/// A way to fail, which an extension may put down to a broken precondition.
#[derive(Clone, Copy)]
pub enum Hazard {
    /// A check whose condition depends on input.
    Check(Check),
    /// An access may leave what bounds it.
    Overrun(Provenance, Access),
}

/// Adds meaning that the interpreter does not know of. It is shared by all runs, and keeps its state in theirs.
pub trait Extension: Send + Sync {
    /// Adds its state to that of a new run.
    fn start(&self, environment: &mut Environment);

    /// The program is about to call a function. An argument is `None` if only the program has it.
    fn call(&self, _: &mut Machine, _: FunctionId, _arguments: &[Option<Value>]) -> Step {
        Ok(())
    }

    /// The library has called a function of the program, which is now the innermost frame.
    fn callback(&self, _: &mut Machine, _: FunctionId) -> Step {
        Ok(())
    }

    /// A call has been made, or has returned or jumped.
    fn resume(&self, _: &mut Machine) -> Step {
        Ok(())
    }

    /// Follows one stage of the library call that the innermost frame waits for. Returns whether there was one.
    fn serve(&self, _: &mut Machine) -> Step<bool> {
        Ok(false)
    }

    /// The program branches on input.
    fn branch(&self, _: &mut Machine, _condition: Value) {}

    /// Input has decided for this side.
    fn decided(&self, _: &mut Machine, _: DecisionKind, _side: bool) {}

    /// How many branches lie between this side of the current decision and something worth reaching.
    fn distance(&self, _: &Machine, _: DecisionKind, _side: bool) -> Option<u16> {
        None
    }

    /// The program asks for a heap block.
    fn allocation(&self, _: &mut Machine, _size: Value) -> Step {
        Ok(())
    }

    /// Whether code with no model can reach input through this value.
    fn leads_to_input(&self, _: &mut Machine, _: Value) -> bool {
        false
    }

    /// Whether the fault would break a precondition. If so, it has assumed that the condition does not hold.
    fn rules_out(&self, _: &mut Machine, _: Hazard, _condition: Value) -> Step<bool> {
        Ok(false)
    }

    /// A model reads, writes or frees so many bytes at this offset of the object, in a run that has threads.
    fn touch(&self, _: &mut Machine, _: ObjectId, _offset_and_length: (Value, Value), _: Access) -> Step {
        Ok(())
    }

    /// One of several threads is at the head of a loop that may not end, perhaps in the state that it had there before.
    fn round(&self, _: &mut Machine, _repeats: bool) -> Step {
        Ok(())
    }

    /// Adds what it knows of the way to a fault.
    fn annotate(&self, _: &Machine, _: &mut Fault) {}

    /// The faults that show when the program exits.
    fn exit(&self, _: &mut Machine) -> Vec<Fault> {
        Vec::new()
    }

    /// Whether a fault now would need nothing but a guess of the harness.
    fn is_unprovoked(&self, _: &Machine) -> bool {
        false
    }

    /// What the run ends with instead, if this fault is no finding.
    fn dismiss(&self, _: &mut Machine, _: &Fault) -> Option<Stop> {
        None
    }
}

impl<'a, 'p> Machine<'a, 'p> {
    pub(crate) fn new(
        cx: &'a mut Context<'p>,
        (state, extensions): (ExecutionState, &'a [Box<dyn Extension>]),
        input: &'a Input,
        process: &'a mut dyn Process,
        guide: &'a mut dyn Guide,
    ) -> Self {
        cx.domains.clear();
        cx.domains.names_no_labels = false;
        cx.evaluator.forget();
        let (reports_all, (recorder, wrappers, findings, peeked, used)) =
            (process.reports_all(), Default::default());
        Machine {
            cx,
            state,
            extensions,
            guide,
            recorder,
            wrappers,
            findings,
            failed_condition: None,
            process,
            input,
            reports_all,
            is_detached: false,
            peeked,
            used,
        }
    }

    #[inline]
    pub fn program(&self) -> &'p Program {
        self.cx.program
    }

    #[inline]
    pub fn sites(&self) -> &'p Sites {
        self.cx.sites
    }

    pub fn looks_for(&self, check: Check) -> bool {
        self.cx.checks.contains(check)
    }

    pub fn address_of(&self, global: GlobalId) -> u64 {
        self.cx.layout.globals[global.index()]
    }

    pub fn function_at(&self, address: u64) -> Option<FunctionId> {
        self.cx.function_at.get(&address).copied()
    }

    /// Whether any site reads the result of the current call.
    pub fn is_result_used(&mut self) -> bool {
        self.cx.is_result_used(self.point())
    }

    #[inline]
    pub fn terms(&mut self) -> &mut Terms {
        &mut self.cx.terms
    }

    pub fn input(&self) -> &'a Input {
        self.input
    }

    pub fn reads(&mut self) -> &mut Reads {
        &mut self.state.reads
    }

    /// Whether the run has come to its first input.
    pub fn has_forked(&self) -> bool {
        self.state.forked
    }

    #[inline]
    pub fn memory(&self) -> &Memory {
        &self.state.memory
    }

    #[inline]
    pub fn object(&self, id: ObjectId) -> &Object {
        self.state.memory.object(id)
    }

    /// Outermost first.
    #[inline]
    pub fn frames(&self) -> &[Frame] {
        &self.state.frames
    }

    #[inline]
    pub fn point(&self) -> Point {
        self.state.frame().point()
    }

    /// The one that runs. The first is zero.
    #[inline]
    pub fn thread(&self) -> usize {
        self.state.thread
    }

    #[inline]
    pub fn has_threads(&self) -> bool {
        !self.state.parked.is_empty()
    }

    /// Whether the sandbox has refused a call.
    pub fn was_denied(&self) -> bool {
        self.state.was_denied
    }

    pub fn decision_count(&self) -> usize {
        self.state.decisions.len()
    }

    /// The value of each variable in this run.
    pub fn model(&self) -> &solver::Model {
        &self.state.model
    }

    pub fn decisions(&self) -> &[Decision] {
        &self.state.decisions
    }

    /// That of the check which has ended the run, if it has one.
    pub fn failed_condition(&self) -> Option<Value> {
        self.failed_condition
    }

    /// Innermost first.
    pub fn user_frames(&self) -> impl Iterator<Item = &Frame> {
        self.state.frames.iter().rev().filter(|frame| self.cx.program.is_users(frame.function))
    }

    /// The innermost site in the user's own code.
    pub fn place(&self) -> Option<Point> {
        self.user_frames().next().map(|frame| frame.point())
    }

    /// A part of the environment. This is the only way to it, so merging cannot forget that it was read.
    pub fn part<T: Part>(&mut self) -> &mut T {
        let (uses, part) = self.state.environment.open();
        self.recorder.read_set.uses.insert(uses);
        part
    }

    /// Where its contents steer the run, the caller must [depend](Self::depend) on [`Uses::LEDGERS`].
    pub fn ledger<T: Ledger>(&self) -> &T {
        self.state.environment.ledger().expect("an extension adds its ledger at the start")
    }

    pub fn ledger_mut<T: Ledger>(&mut self) -> &mut T {
        self.state.environment.ledger_mut()
    }

    /// Notes an effect that has no model. Whatever may see it depends on [`Uses::HISTORY`].
    pub fn add_to_history(&mut self, effect: impl std::hash::Hash) {
        self.state.environment.add_to_history(effect);
    }

    /// Notes something that may make a loop go differently next time, though no state shows it.
    pub fn note_activity(&mut self) {
        self.state.activity += 1;
    }

    pub fn note_bound(&mut self, bound: Bound) {
        self.cx.bounds.insert(bound);
    }

    fn gap(&self, kind: GapKind, message: impl Into<String>) -> Gap {
        Gap { kind, message: message.into(), point: self.place() }
    }

    pub fn cut(&self, kind: GapKind, message: impl Into<String>) -> Stop {
        Stop::Cut(Box::new(self.gap(kind, message)))
    }

    /// Notes that the run goes on with a value that other inputs on this path need not have.
    pub fn approximate(&mut self, kind: GapKind, message: impl Into<String>) {
        self.forbid_interpolant();
        self.findings.gaps.insert(self.gap(kind, message));
    }

    /// Notes a gap that has no one place, and that any path which is merged with this one has too.
    pub fn approximate_anywhere(&mut self, kind: GapKind, message: &str) {
        self.findings.gaps.insert(Gap { kind, message: message.to_owned(), point: None });
    }

    /// The course of the run depends on more than its read set shows.
    pub fn forbid_interpolant(&mut self) {
        self.recorder.read_set.opaque = true;
    }

    pub fn depend(&mut self, uses: Uses) {
        self.recorder.read_set.uses.insert(uses);
    }

    /// Notes that the course of the run depends on this value.
    #[inline]
    pub fn rely_on(&mut self, value: Value) {
        if value.guessed {
            self.state.follows_guess = true;
            self.depend(Uses::HISTORY);
        }
    }

    #[inline]
    pub(crate) fn is_recorded(&self, stamp: u32) -> bool {
        self.recorder.is_on && stamp < self.state.clock
    }

    pub(crate) fn record(&mut self, place: Place, value: Value, stamp: u32) {
        if self.recorder.seen.len() >= MAX_READS {
            self.forbid_interpolant();
            self.recorder.is_on = false;
        } else if self.recorder.seen.insert(place) {
            let content = Content::of(value, &self.state.memory, &self.cx.common.members);
            self.recorder.read_set.reads.push(Read { location: Location(place), content, stamp });
        }
    }

    /// Asks each extension in turn, until one says yes.
    #[inline]
    pub(crate) fn any_extension(
        &mut self,
        ask: impl Fn(&dyn Extension, &mut Self) -> Step<bool>,
    ) -> Step<bool> {
        for extension in self.extensions {
            if ask(&**extension, self)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    #[inline]
    pub(crate) fn each_extension(&mut self, tell: impl Fn(&dyn Extension, &mut Self) -> Step) -> Step {
        self.extensions.iter().try_for_each(|extension| tell(&**extension, self))
    }
}
