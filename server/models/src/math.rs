//! The functions of `<math.h>`. Roots and rounding are exact, and the others are tried where they are most likely to fault.

use checks::GapKind;
use solver::{Binary, Compare, Convert, Rounding, ValueSet};
use symbolic::{Call, Ledger, Machine, Returned, Spec, Step, Value, spec};

pub(crate) const SPECS: &[Spec] = &[
    spec("fabs fabsf", |m, call| {
        let value = m.number(call, 0, call.get(0).width)?;
        Ok(Returned::Value(m.binary(Binary::And, value, value.like((1 << (value.width - 1)) - 1))))
    }),
    spec("sqrt sqrtf", sqrt),
    spec("floor floorf", |m, call| round(m, call, Rounding::Down)),
    spec("ceil ceilf", |m, call| round(m, call, Rounding::Up)),
    spec("trunc truncf", |m, call| round(m, call, Rounding::TowardsZero)),
    spec("round roundf lround lroundf llround llroundf", |m, call| round(m, call, Rounding::HalfAway)),
    spec("rint rintf nearbyint nearbyintf lrint lrintf llrint llrintf", |m, call| {
        round(m, call, Rounding::HalfEven)
    }),
    spec(
        "sqrtl fabsl pow powf exp expf exp2 exp2f log logf log2 log2f log10 log10f sin sinf cos cosf tan tanf asin acos \
         atan atan2 atan2f sinh cosh tanh fmod fmodf fmin fminf fmax fmaxf ldexp hypot hypotf cbrt difftime",
        pure,
    ),
];

/// An argument that has at most so many values gets a path for each.
const FEW_VALUES: u128 = 32;
/// So many arguments of one run are tried at their ends.
const MOST_PROBED: usize = 3;

/// The arguments that this run has tried at their ends.
#[derive(Clone, Default)]
pub(crate) struct Probed(Vec<Option<solver::Term>>);

impl Ledger for Probed {}

fn operand(m: &mut Machine, call: &Call) -> Step<Value> {
    m.number(call, 0, if call.name.ends_with('f') { 32 } else { 64 })
}

fn sqrt(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let value = operand(m, call)?;
    let is_negative = m.compare(Compare::FloatLess, value, value.like(0));
    crate::errno::set_if(m, is_negative, libc::EDOM)?;
    Ok(Returned::Value(m.convert(Convert::SquareRoot, value, value.width)))
}

fn round(m: &mut Machine, call: &mut Call, rounding: Rounding) -> Step<Returned> {
    let value = operand(m, call)?;
    let whole = m.convert(Convert::Round(rounding), value, value.width);
    let gives_integer = call.name.starts_with('l');
    Ok(Returned::Value(if gives_integer { m.convert(Convert::FloatToSigned, whole, 64) } else { whole }))
}

fn pure(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    call.arguments.iter().for_each(|&argument| m.rely_on(argument));
    let mut is_exact = true;
    if m.is_result_used() {
        for &argument in call.arguments.iter().filter(|argument| argument.term.is_some()) {
            is_exact &= tell_apart(m, argument)?;
        }
    }
    if !is_exact {
        let message = format!("`{}` has no model, and was given data that depends on input", call.name);
        m.approximate(GapKind::UnmodelledCall, message);
    }
    Ok(Returned::Observed)
}

/// Gives each value of the argument a path, or else the least and greatest of either sign: most of these
/// functions only rise or fall. Returns whether the path now leaves it one value.
fn tell_apart(m: &mut Machine, argument: Value) -> Step<bool> {
    let Some((root, values)) = m.root_of(argument) else { return Ok(false) };
    if values.count() <= FEW_VALUES {
        return m.split(root).map(|_| true);
    }
    let Probed(probed) = m.ledger_mut();
    if probed.len() == MOST_PROBED || probed.contains(&root.term) {
        return Ok(false);
    }
    probed.push(root.term);
    let positive = ValueSet::all(root.width - 1);
    for half in [values.intersect(&positive), values.intersect(&positive.complement(root.width))] {
        let (first, last) = (half.intervals().first(), half.intervals().last());
        for end in last.map(|last| last.1).into_iter().chain(first.map(|first| first.0)) {
            let is_end = m.is(root, end);
            if m.case(is_end)? {
                return Ok(true);
            }
        }
    }
    Ok(false)
}
