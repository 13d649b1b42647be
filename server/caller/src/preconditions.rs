//! Rules out a fault that needs a value which the function never tested, or a size that nothing states.

use checks::{Bound, CallerFault, Check, GapKind, Precondition};
use ir::harness::{Fit, Kind};
use ir::{BinaryOp, Op, Operand, Pc, Point, Rvalue};
use solver::Term;
use symbolic::{Access, Machine, ObjectId, Provenance, Step, Stop, Value};

use crate::numbers::{Caller, Number, holds_at, invented_in, tests};

const SENSIBLE_SIZE: u128 = ir::harness::SENSIBLE_SIZE as u128;

/// Goes on only where the condition does not hold. If it always does, the rest of the path is a gap.
fn rule_out(m: &mut Machine, condition: Value, assumption: Precondition) -> Step {
    m.note_bound(Bound::Precondition(assumption));
    let is_fixed =
        |m: &mut Machine, term| invented_in(m, term).iter().any(|number| number.kind == Kind::Initial);
    let settled = m.settle(condition);
    if settled.holds() && settled.term.is_none_or(|term| is_fixed(m, term)) {
        return Err(needs_caller(m));
    }
    // Another path may have tested the value, and must not be merged with this one.
    if settled.term.is_some() && assumption != Precondition::NoOverflow {
        m.forbid_interpolant();
    }
    let is_safe = m.not(settled);
    m.assume(is_safe)
}

pub(crate) fn needs_caller(m: &Machine) -> Stop {
    m.cut(
        GapKind::NeedsCaller,
        "a path was left here, since it needs arguments or state that only a real caller has",
    )
}

/// Whether the fault would be the caller's. If so, the path goes on without it.
pub(crate) fn rules_out(m: &mut Machine, check: Check, condition: Value) -> Step<bool> {
    let Some(term) = condition.term.filter(|_| !m.ledger::<Caller>().numbers.is_empty()) else {
        return Ok(false);
    };
    let numbers = invented_in(m, term);
    let assumption = match check.descriptor().callers {
        _ if numbers.is_empty() => None,
        CallerFault::Huge => {
            let may_be_huge = |number: &Number| {
                (number.value.width > 16 || number.kind != Kind::Argument) && number.bounded != [true; 2]
            };
            let huge: Vec<Number> = numbers.iter().copied().filter(may_be_huge).collect();
            // The solver is slow to keep a long sum from overflowing, and quick to keep its terms small.
            for number in huge.iter().filter(|number| huge.len() > 2 && number.value.width >= 32) {
                let shifted = m.add(number.value, number.value.like(SENSIBLE_SIZE));
                let is_large = m.below(shifted.like(2 * SENSIBLE_SIZE), shifted);
                if number.kind != Kind::Initial {
                    rule_out(m, is_large, Precondition::NoOverflow)?;
                }
            }
            (!huge.is_empty()).then_some(Precondition::NoOverflow)
        }
        CallerFault::Unbounded => {
            numbers.iter().any(|number| number.bounded != [true; 2]).then_some(Precondition::SmallCount)
        }
        CallerFault::Malformed => Some(Precondition::WellFormed),
        CallerFault::Zero => {
            let untested: Vec<_> = numbers.iter().filter(|number| number.bounded == [false; 2]).collect();
            let needs_zero = !untested.is_empty() && holds_at(m, term, untested.iter().map(|n| (n.var, 0)));
            (needs_zero || untested.iter().any(|number| number.kind != Kind::Argument))
                .then_some(Precondition::InRange)
        }
        CallerFault::Untested => is_unchecked_index(m, term, &numbers)?.then_some(Precondition::InRange),
    };
    // That a member stays in range is a guess, which the library's own calls may prove wrong.
    let is_guess =
        assumption == Some(Precondition::InRange) && numbers.iter().any(|own| own.kind == Kind::Field);
    if is_guess && m.case(condition)? {
        m.forbid_interpolant();
        return Err(needs_caller(m));
    }
    assumption.map_or(Ok(false), |assumption| rule_out(m, condition, assumption).map(|()| true))
}

fn is_unchecked_index(m: &mut Machine, fault: Term, numbers: &[Number]) -> Step<bool> {
    for number in numbers {
        let faults = number.far_values().map(|far| holds_at(m, fault, [(number.var, far)]));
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
            let is_huge = m.below(Value::word(u32::MAX.into()), number.value);
            rule_out(m, is_huge, Precondition::NoOverflow)?;
        }
        if number.kind == Kind::Argument
            && number.value.width == 64
            && number.bounded == [false, true]
            && number.is_related
        {
            let shifted = m.plus(number.value, i32::MAX.into());
            let is_huge = m.is_negative(shifted);
            rule_out(m, is_huge, Precondition::NoOverflow)?;
        }
        let is_trusted = number.kind == Kind::Field
            || number.kind == Kind::Argument && number.is_tested() && !number.is_validated;
        if is_trusted && faults[0] && !number.bounded[0] && number.value.width > 8 {
            let is_negative = m.is_negative(number.value);
            rule_out(m, is_negative, Precondition::InRange)?;
        }
    }
    Ok(false)
}

/// Whether the access would only leave a block whose size was guessed. If so, the path goes on inside it.
pub(crate) fn rules_out_overrun(
    m: &mut Machine,
    bound: Provenance,
    outside: Value,
    access: Access,
) -> Step<bool> {
    let is_guess = |&(id, fit): &(ObjectId, Fit)| {
        bound == Provenance::Object(id)
            && (fit == Fit::Guessed || fit == Fit::Roomy && access == Access::Write)
    };
    let is_guess = m.ledger::<Caller>().fits.iter().any(is_guess);
    if !(is_guess || is_length_ignored(m, bound, outside, access)) {
        return Ok(false);
    }
    rule_out(m, outside, Precondition::LargeEnough).map(|()| true)
}

/// Whether nothing has looked at the length of a made-up array, which must then be long enough. Bytes may come from
/// outside in any number, so for them a flag must have led here, such as one for "up to the NUL".
fn is_length_ignored(m: &mut Machine, bound: Provenance, outside: Value, access: Access) -> bool {
    let Some((id, size)) = bound.object().and_then(|id| Some((id, m.object(id).size.term?))) else {
        return false;
    };
    let (lengths, mut has_flag) = (m.terms().vars(size), false);
    for test in tests(m) {
        let vars = m.terms().vars(test.condition);
        if vars.iter().any(|var| lengths.contains(var)) {
            return false;
        }
        has_flag |=
            vars.iter().all(|var| m.ledger::<Caller>().numbers.contains_key(var)) && tests_bit(m, test.point);
    }
    // An access that the length itself has placed stays outside at any length.
    let needs_more =
        outside.term.is_some_and(|term| !holds_at(m, term, lengths.iter().map(|&var| (var, 64))));
    let caller = m.ledger::<Caller>();
    caller.fits.contains(&(id, Fit::Counted)) && needs_more
        || caller.buffers.contains(&id) && has_flag && access == Access::Read
}

fn tests_bit(m: &Machine, branch: Point) -> bool {
    let before = (branch.pc.index().saturating_sub(2)..branch.pc.index())
        .map(|pc| Point { pc: Pc::new(pc), ..branch });
    before.map(|point| &m.program().instr(point).op).any(|op| {
        matches!(op, Op::Assign { value: Rvalue::Binary(BinaryOp::And, _, Operand::Const(bit, _)), .. } if bit.get().is_power_of_two())
    })
}

/// Keeps the made-up numbers in the size of an allocation sensible, unless the function has bounded them.
pub(crate) fn assume_sensible(m: &mut Machine, size: Value) -> Step {
    let numbers = size.term.map(|term| invented_in(m, term)).unwrap_or_default();
    for number in numbers.iter().filter(|number| number.kind != Kind::Initial && number.bounded != [true; 2])
    {
        if number.value.width > 16 {
            let is_huge = m.below(number.value.like(SENSIBLE_SIZE), number.value);
            rule_out(m, is_huge, Precondition::InRange)?;
        }
        if number.kind == Kind::Argument && !number.is_tested() {
            let is_zero = m.is_zero(number.value);
            rule_out(m, is_zero, Precondition::InRange)?;
        }
    }
    Ok(())
}
