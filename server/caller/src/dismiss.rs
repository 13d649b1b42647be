//! Faults that follow from a harness's guesses without depending on input, and assertions that state preconditions.

use checks::{Bound, Check, Precondition};
use ir::harness::{Fit, Kind};
use ir::{Op, Operand, Point, Rvalue};
use rustc_hash::FxHashMap;
use solver::Var;
use symbolic::{Cause, Fault, Machine, Stop};

use crate::numbers::{Caller, Number, Test, invented_in, tests};
use crate::preconditions::needs_caller;

/// What the run ends with instead, if the fault is the caller's.
pub(crate) fn dismiss(m: &mut Machine, fault: &Fault) -> Option<Stop> {
    let caller = Some(m.ledger::<Caller>()).filter(|caller| caller.is_invented)?;
    let is_goal =
        m.frames().iter().any(|frame| m.program().function(frame.function).name == ir::harness::GOAL);
    if is_goal && !caller.is_preparing {
        return None;
    }
    // Each function that prepares a handle answers for its own faults, as an entry.
    if caller.is_preparing || m.place().is_none() {
        return Some(needs_caller(m));
    }
    // A stub fills each buffer that is not `const`, and one type of callback may serve for reading and for writing.
    if fault.key.check == Check::Crash
        && m.frames()
            .last()
            .is_some_and(|frame| m.program().function(frame.function).role == ir::Role::Generated)
    {
        return Some(needs_caller(m));
    }
    // Whether a handle owns what it points to depends on the call that has filled it in.
    if fault.key.check == Check::InvalidFree && caller.has_handles {
        return Some(needs_caller(m));
    }
    // A function that only passes a call on has the protocol of that call.
    if fault.key.check == Check::ProtocolViolation
        && caller.has_handles
        && m.user_frames().all(|frame| is_first_call(m, frame.point()))
    {
        return Some(exclude(m, Precondition::Asserted));
    }
    let is_shared = caller.fits.iter().any(|&(_, fit)| fit == Fit::Shared);
    if let Some(stop) = (fault.cause == Cause::Abort).then(|| at_precondition(m)).flatten() {
        return Some(stop);
    }
    let descriptor = fault.key.check.descriptor();
    let is_callers = match fault.cause {
        Cause::Signal => has_invented_state(m),
        _ => {
            descriptor.by_any_text
                || is_shared && descriptor.by_aliasing
                || is_counted_by(m, descriptor.by_counting)
        }
    };
    is_callers.then(|| exclude(m, Precondition::InRange))
}

fn exclude(m: &mut Machine, precondition: Precondition) -> Stop {
    m.note_bound(Bound::Precondition(precondition));
    m.forbid_interpolant();
    Stop::Excluded
}

/// An `assert` or `abort` is no fault if it states a precondition.
fn at_precondition(m: &mut Machine) -> Option<Stop> {
    let place = m.place()?;
    // Before anything is changed, it can only speak of the state that the harness's calls have left.
    if m.ledger::<Caller>().has_handles && m.user_frames().all(|frame| has_changed_nothing(m, frame.point()))
    {
        return Some(exclude(m, Precondition::Asserted));
    }
    let line = |point: Point| (point.function, m.program().instr(point).span.line);
    let is_near = |branch: &Test| {
        let ((function, first), (own, last)) = (line(branch.point), line(place));
        function == own && first.abs_diff(last) <= 2
    };
    let deciding = m.ledger::<Caller>().tests.last().copied().filter(is_near);
    let numbers = deciding.map(|branch| invented_in(m, branch.condition)).unwrap_or_default();
    let is_leading = is_leading(m, place) || !numbers.is_empty() && has_left_numbers_alone(m, place);
    // An assertion may guard against sizes that no caller has.
    let is_absurd = |number: &Number| number.value.width == 64 && number.value.u64() > u32::MAX.into();
    let is_precondition =
        numbers.iter().any(|number| is_leading || number.kind != Kind::Argument || is_absurd(number))
            || is_leading && m.user_frames().count() == 1;
    if is_precondition && deciding.is_some() && numbers.iter().all(|number| number.kind != Kind::Initial) {
        Some(exclude(m, Precondition::Asserted))
    } else {
        is_precondition.then(|| needs_caller(m))
    }
}

fn has_changed_nothing(m: &Machine, point: Point) -> bool {
    let body = m.program().function(point.function).body().expect("a point has a body");
    ir::Cfg::of(body).leading_to(point.pc).all(|pc| match body.code[pc].op {
        Op::Store { address, .. } => matches!(address, Operand::Slot(_)),
        ref op => !matches!(op, Op::LoopHead),
    })
}

fn is_first_call(m: &Machine, point: Point) -> bool {
    let body = m.program().function(point.function).body().expect("a point has a body");
    ir::Cfg::of(body)
        .leading_to(point.pc)
        .all(|pc| pc >= point.pc.index() || !matches!(body.code[pc].op, Op::Call(_)))
}

fn has_invented_state(m: &Machine) -> bool {
    m.ledger::<Caller>().numbers.values().any(|&(_, kind)| kind != Kind::Argument)
}

/// Whether the function has run no loop, store or arithmetic before this point, except inside assertions.
fn is_leading(m: &Machine, point: Point) -> bool {
    let body = m.program().function(point.function).body().expect("a point has a body");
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
fn has_left_numbers_alone(m: &Machine, point: Point) -> bool {
    let body = m.program().function(point.function).body().expect("a point has a body");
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

/// Whether a loop or a recursion has gone as far as a made-up number says, which nothing bounds from above.
fn is_counted_by(m: &mut Machine, kinds: &[Kind]) -> bool {
    let mut visits: FxHashMap<(Point, Var), u32> = FxHashMap::default();
    tests(m).into_iter().any(|branch| {
        let &[var] = &*m.terms().visible_vars(branch.condition) else { return false };
        let visits = visits.entry((branch.point, var)).or_default();
        *visits += 1;
        let is_open =
            |number: &Number| kinds.contains(&number.kind) && !number.is_related && !number.bounded[1];
        *visits == 2 && invented_in(m, branch.condition).iter().any(is_open)
    })
}
