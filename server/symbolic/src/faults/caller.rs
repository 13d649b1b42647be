//! Tells a function's faults from its caller's, where a driver has made the arguments up.
//!
//! A function answers for the values that it tests. A fault that needs a value which it never tested, or a size
//! that nothing states, is ruled out as an assumption about the caller, which the report names.

use checks::{Check, Excuse, GapKind};
use ir::driver::{Fit, Kind};
use ir::{Op, Operand, Point, Rvalue};
use rustc_hash::FxHashMap;
use solver::{Model, Term, Var};

use super::Access;
use crate::machine::Machine;
use crate::value::{ObjectId, Provenance, Value};
use crate::{DecisionKind, Step, Stop};

/// The most that a made-up number may be where it sizes an allocation.
const SENSIBLE_SIZE: u128 = 1 << 20;

const NO_OVERFLOW: &str =
    "no argument so large that arithmetic on it overflows, unless the function tests it";
const IN_RANGE: &str = "an index, size or divisor that the function never tests is valid";
const SMALL_COUNT: &str = "a shift count that the function does not limit at both ends is valid";
const LARGE_ENOUGH: &str = "an argument whose size nothing states is large enough";
const WELL_FORMED: &str = "arguments and global state are set up as the function expects";

/// What the driver has made up so far.
#[derive(Clone, Default)]
pub(crate) struct Caller {
    pub is_invented: bool,
    numbers: FxHashMap<Var, (Value, Kind)>,
    fits: Vec<(ObjectId, Fit)>,
    /// The user's branches on input, those that the driver's assumptions settle included.
    tests: Vec<Test>,
}

#[derive(Clone, Copy)]
struct Test {
    point: Point,
    condition: Term,
    holds: bool,
}

/// A made-up number, and whether the branches so far rule out its least and its greatest value.
#[derive(Clone, Copy)]
struct Number {
    var: Var,
    value: Value,
    kind: Kind,
    bounded: [bool; 2],
    /// A branch compares it with other input.
    is_related: bool,
}

impl Caller {
    pub fn note_fit(&mut self, id: ObjectId, fit: Fit) {
        self.fits.extend((fit != Fit::Exact).then_some((id, fit)));
    }
}

impl Number {
    fn extremes(&self) -> [u64; 2] {
        let least = 1 << (self.value.width - 1);
        [least, least - 1]
    }

    /// Far below and far above any object, yet not so far that scaling them wraps.
    fn far_values(&self) -> [u64; 2] {
        if self.value.width == 64 { [(-1i64 << 40) as u64, (1 << 40) - 1] } else { self.extremes() }
    }

    fn is_tested(&self) -> bool {
        self.is_related || self.bounded.contains(&true)
    }
}

impl Machine<'_, '_> {
    pub(crate) fn note_invented(&mut self, value: Value, kind: Kind) {
        let caller = &mut self.state.caller;
        if let Some(term) = value.term.filter(|_| kind != Kind::Data) {
            caller.is_invented = true;
            caller.numbers.extend(self.cx.terms.vars(term).iter().map(|&var| (var, (value, kind))));
        }
    }

    /// With other input at its defaults, so that every run down this path gets the same answer.
    fn holds_at(&mut self, term: Term, values: impl IntoIterator<Item = (Var, u64)>) -> bool {
        self.cx.evaluator.forget();
        let holds = self.cx.evaluator.value(&self.cx.terms, &Model::from_iter(values), term) != 0;
        self.cx.evaluator.forget();
        holds
    }

    #[inline]
    pub(crate) fn note_test(&mut self, kind: DecisionKind, condition: Value) {
        if let (true, DecisionKind::Branch(_), Some(term)) =
            (self.state.caller.is_invented, kind, condition.term)
            && self.cx.program.is_users(self.point().function)
        {
            let test = Test { point: self.point(), condition: term, holds: condition.holds() };
            self.state.caller.tests.push(test);
        }
    }

    fn tests(&self) -> Vec<Test> {
        self.state.caller.tests.clone()
    }

    fn invented_in(&mut self, term: Term) -> Vec<Number> {
        let (vars, known) = (self.cx.terms.vars(term), &self.state.caller.numbers);
        let number = |var: &Var| {
            known.get(var).map(|&(value, kind)| Number {
                var: *var,
                value,
                kind,
                bounded: [false; 2],
                is_related: false,
            })
        };
        let mut numbers: Vec<Number> = vars.iter().filter_map(number).collect();
        let tests = if numbers.is_empty() { Vec::new() } else { self.tests() };
        let tests: Vec<_> =
            tests.into_iter().map(|test| (test, self.cx.terms.vars(test.condition))).collect();
        for number in &mut numbers {
            let own: Vec<_> = tests.iter().filter(|(_, vars)| vars.contains(&number.var)).collect();
            let mut visits: FxHashMap<Point, u32> = FxHashMap::default();
            own.iter().for_each(|(test, _)| *visits.entry(test.point).or_default() += 1);
            for (test, vars) in own {
                number.is_related |= vars.len() > 1;
                // A loop that has counted up to it has found its value, and has not limited it.
                for side in (0..2).filter(|_| vars.len() == 1 && visits[&test.point] < 3) {
                    let extreme = [(number.var, number.extremes()[side])];
                    number.bounded[side] |= self.holds_at(test.condition, extreme) != test.holds;
                }
            }
        }
        numbers
    }

    /// Goes on only where the condition does not hold. If it always does, the rest of the path is a gap.
    fn rule_out(&mut self, condition: Value, assumption: &str) -> Step {
        self.cx.bounds.insert(assumption.to_owned());
        let is_fixed =
            |m: &mut Self, term| m.invented_in(term).iter().any(|number| number.kind == Kind::Initial);
        let settled = self.settle(condition);
        if settled.holds() && settled.term.is_none_or(|term| is_fixed(self, term)) {
            return Err(self.needs_caller());
        }
        // Another path may have tested the value, and must not be merged with this one.
        self.recorder.read_set.opaque |= settled.term.is_some() && assumption != NO_OVERFLOW;
        let is_safe = self.not(settled);
        self.assume(is_safe)
    }

    fn needs_caller(&self) -> Stop {
        self.cut(
            GapKind::NeedsCaller,
            "a path was left here, since it needs arguments or state that only a real caller has",
        )
    }

    /// Whether the fault would be the caller's. If so, the path goes on without it.
    pub(super) fn excuses(&mut self, check: Check, condition: Value) -> Step<bool> {
        let Some(term) = condition.term.filter(|_| !self.state.caller.numbers.is_empty()) else {
            return Ok(false);
        };
        let numbers = self.invented_in(term);
        let assumption = match check.descriptor().excuse {
            _ if numbers.is_empty() => None,
            Excuse::Huge => {
                let may_be_huge = |number: &Number| {
                    (number.value.width > 16 || number.kind != Kind::Argument) && number.bounded != [true; 2]
                };
                let huge: Vec<Number> = numbers.iter().copied().filter(may_be_huge).collect();
                // The solver is slow to keep a long sum from overflowing, and quick to keep its terms small.
                for number in huge.iter().filter(|number| huge.len() > 2 && number.value.width >= 32) {
                    let shifted = self.add(number.value, number.value.like(SENSIBLE_SIZE));
                    let is_large = self.below(shifted.like(2 * SENSIBLE_SIZE), shifted);
                    if number.kind != Kind::Initial {
                        self.rule_out(is_large, NO_OVERFLOW)?;
                    }
                }
                (!huge.is_empty()).then_some(NO_OVERFLOW)
            }
            Excuse::Unbounded => {
                numbers.iter().any(|number| number.bounded != [true; 2]).then_some(SMALL_COUNT)
            }
            Excuse::Malformed => Some(WELL_FORMED),
            Excuse::Zero => {
                let untested: Vec<_> = numbers.iter().filter(|number| number.bounded == [false; 2]).collect();
                let needs_zero =
                    !untested.is_empty() && self.holds_at(term, untested.iter().map(|n| (n.var, 0)));
                (needs_zero || untested.iter().any(|number| number.kind != Kind::Argument))
                    .then_some(IN_RANGE)
            }
            Excuse::Untested => self.is_unchecked_index(term, &numbers)?.then_some(IN_RANGE),
        };
        assumption.map_or(Ok(false), |assumption| self.rule_out(condition, assumption).map(|()| true))
    }

    fn is_unchecked_index(&mut self, fault: Term, numbers: &[Number]) -> Step<bool> {
        for number in numbers {
            let faults = number.far_values().map(|far| self.holds_at(fault, [(number.var, far)]));
            let is_unchecked = match number.kind {
                // An index that the function computes, such as `x % 10`, is safe at one extreme at least.
                Kind::Argument => !number.is_tested() && faults == [true; 2],
                Kind::Initial => !number.is_tested(),
                _ => !number.is_related && !number.bounded[1],
            };
            if is_unchecked {
                return Ok(true);
            }
            // A test such as `offset + 4 > length` promises nothing for an offset that makes the sum wrap.
            if number.kind == Kind::Argument
                && number.value.width == 64
                && number.bounded == [false; 2]
                && number.is_related
            {
                let is_huge = self.below(Value::word(u32::MAX.into()), number.value);
                self.rule_out(is_huge, NO_OVERFLOW)?;
            }
            if number.kind == Kind::Argument
                && number.value.width == 64
                && number.bounded == [false, true]
                && number.is_related
            {
                let shifted = self.plus(number.value, i32::MAX.into());
                let is_huge = self.is_negative(shifted);
                self.rule_out(is_huge, NO_OVERFLOW)?;
            }
            if number.kind == Kind::Field && faults[0] && !number.bounded[0] && number.value.width > 8 {
                let is_negative = self.is_negative(number.value);
                self.rule_out(is_negative, IN_RANGE)?;
            }
        }
        Ok(false)
    }

    /// Whether the access would only leave a block whose size was guessed. If so, the path goes on inside it.
    pub(super) fn excuses_overrun(
        &mut self,
        bound: Provenance,
        outside: Value,
        access: Access,
    ) -> Step<bool> {
        let is_guess = |&(id, fit): &(ObjectId, Fit)| {
            bound == Provenance::Object(id)
                && (fit == Fit::Guessed || fit == Fit::Roomy && access == Access::Write)
        };
        if !self.state.caller.fits.iter().any(is_guess) {
            return Ok(false);
        }
        self.rule_out(outside, LARGE_ENOUGH).map(|()| true)
    }

    /// Keeps the made-up numbers in the size of an allocation sensible, unless the function has bounded them.
    pub(crate) fn assume_sensible(&mut self, size: Value) -> Step {
        let numbers = size.term.map(|term| self.invented_in(term)).unwrap_or_default();
        for number in
            numbers.iter().filter(|number| number.kind != Kind::Initial && number.bounded != [true; 2])
        {
            if number.value.width > 16 {
                let is_huge = self.below(number.value.like(SENSIBLE_SIZE), number.value);
                self.rule_out(is_huge, IN_RANGE)?;
            }
            if number.kind == Kind::Argument && !number.is_tested() {
                let is_zero = self.is_zero(number.value);
                self.rule_out(is_zero, IN_RANGE)?;
            }
        }
        Ok(())
    }

    /// The end of a run at an `assert` or `abort`, which is no fault if it states a precondition.
    pub(crate) fn refuse(&mut self, fault: Stop) -> Stop {
        let Some(place) = self.place().filter(|_| self.state.caller.is_invented) else {
            return fault;
        };
        let line = |point: Point| (point.function, self.cx.program.instr(point).span.line);
        let is_near = |branch: &Test| {
            let ((function, first), (own, last)) = (line(branch.point), line(place));
            function == own && first.abs_diff(last) <= 2
        };
        let deciding = self.state.caller.tests.last().copied().filter(is_near);
        let numbers = deciding.map(|branch| self.invented_in(branch.condition)).unwrap_or_default();
        let is_leading = self.is_leading(place) || !numbers.is_empty() && self.has_left_numbers_alone(place);
        let is_precondition = numbers.iter().any(|number| is_leading || number.kind != Kind::Argument)
            || is_leading && self.user_frames().count() == 1;
        if is_precondition && deciding.is_some() && numbers.iter().all(|number| number.kind != Kind::Initial)
        {
            self.cx.bounds.insert("arguments meet the assertions that a function starts with".to_owned());
            self.recorder.read_set.opaque = true;
            Stop::Excluded
        } else if is_precondition {
            self.needs_caller()
        } else {
            fault
        }
    }

    fn has_invented_state(&self) -> bool {
        self.state.caller.numbers.values().any(|&(_, kind)| kind != Kind::Argument)
    }

    /// Whether the function has run no loop, store or arithmetic before this point, except inside assertions.
    fn is_leading(&self, point: Point) -> bool {
        let body = self.cx.program.function(point.function).body().expect("a point has a body");
        let ends = body.code.iter().filter(|instr| matches!(instr.op, Op::Unreachable));
        let asserting: Vec<_> = ends.map(|instr| instr.span.line..=instr.span.end_line).collect();
        body.code[..point.pc.index()].iter().all(|instr| match instr.op {
            Op::Store { address, .. } => matches!(address, Operand::Slot(_)),
            Op::LoopHead | Op::Assign { value: Rvalue::Binary(..) | Rvalue::Unary(..), .. } => {
                asserting.iter().any(|lines| lines.contains(&instr.span.line))
            }
            _ => true,
        })
    }

    /// Whether the function can have done nothing with its number parameters, and have changed nothing, on the way here.
    /// It may have looked at an object, as for its kind.
    fn has_left_numbers_alone(&self, point: Point) -> bool {
        let body = self.cx.program.function(point.function).body().expect("a point has a body");
        let (cfg, span) = (ir::Cfg::of(body), body.code[point.pc.index()].span);
        let is_number = |operand| {
            let is_it = |parameter: &ir::Parameter| matches!(*parameter, ir::Parameter::Scalar(reg) if Operand::Reg(reg) == operand);
            body.type_of(operand) != ir::Ty::Ptr && body.parameters.iter().any(is_it)
        };
        let is_work = |instr: &ir::Instr| {
            let mut uses_number = false;
            instr.op.for_each_operand(|operand| uses_number |= is_number(operand));
            uses_number || matches!(instr.op, Op::LoopHead | Op::Store { .. } | Op::Call(_))
        };
        let earlier = cfg.leading_to(point.pc).map(|pc| &body.code[pc]);
        body.parameters
            .iter()
            .any(|parameter| matches!(*parameter, ir::Parameter::Scalar(reg) if is_number(Operand::Reg(reg))))
            && !earlier.filter(|instr| !(span.line..=span.end_line).contains(&instr.span.line)).any(is_work)
    }

    /// The end of a run, less the faults that follow from the driver's guesses without depending on input.
    pub(crate) fn judge(&mut self, stop: Stop) -> Stop {
        let Stop::Fault(fault) = &stop else { return stop };
        let caller = &self.state.caller;
        let is_shared = caller.fits.iter().any(|&(_, fit)| fit == Fit::Shared);
        let is_callers = match fault.key.check {
            _ if !caller.is_invented => false,
            _ if fault.is_signal => self.has_invented_state(),
            Check::InfiniteLoop | Check::UseAfterFree | Check::DoubleFree | Check::Crash if is_shared => true,
            Check::IntegerOverflow | Check::InvalidShift | Check::Crash => {
                self.is_counted_by(&[Kind::Argument, Kind::Field])
            }
            Check::OutOfBounds => self.is_counted_by(&[Kind::Field]),
            _ => false,
        };
        if is_callers {
            self.cx.bounds.insert(IN_RANGE.to_owned());
            self.recorder.read_set.opaque = true;
            return Stop::Excluded;
        }
        stop
    }

    /// Whether a loop or a recursion has gone as far as a made-up number says, which nothing bounds from above.
    fn is_counted_by(&mut self, kinds: &[Kind]) -> bool {
        let mut visits: FxHashMap<(Point, Var), u32> = FxHashMap::default();
        self.tests().into_iter().any(|branch| {
            let &[var] = &*self.cx.terms.vars(branch.condition) else { return false };
            let visits = visits.entry((branch.point, var)).or_default();
            *visits += 1;
            let is_open =
                |number: &Number| kinds.contains(&number.kind) && !number.is_related && !number.bounded[1];
            *visits == 2 && self.invented_in(branch.condition).iter().any(is_open)
        })
    }
}
