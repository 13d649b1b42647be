//! The functions of `<math.h>`. Roots and rounding are exact, and the others are tried where they are most likely to fault.

use checks::GapKind;
use solver::{Binary, Compare, Convert, Rounding, ValueSet};

use super::{Call, Model, Returned, model};
use crate::Step;
use crate::machine::Machine;
use crate::value::Value;

pub(super) const MODELS: &[Model] = &[
    model("fabs fabsf", |m, call| {
        let value = m.number(call, 0, call.get(0).width)?;
        Ok(Returned::Value(m.binary(Binary::And, value, value.like((1 << (value.width - 1)) - 1))))
    }),
    model("sqrt sqrtf", sqrt),
    model("floor floorf", |m, call| round(m, call, Rounding::Down)),
    model("ceil ceilf", |m, call| round(m, call, Rounding::Up)),
    model("trunc truncf", |m, call| round(m, call, Rounding::TowardsZero)),
    model("round roundf lround lroundf llround llroundf", |m, call| round(m, call, Rounding::HalfAway)),
    model("rint rintf nearbyint nearbyintf lrint lrintf llrint llrintf", |m, call| {
        round(m, call, Rounding::HalfEven)
    }),
    model(
        "sqrtl fabsl pow powf exp expf exp2 exp2f log logf log2 log2f log10 log10f sin sinf cos cosf tan tanf asin acos \
         atan atan2 atan2f sinh cosh tanh fmod fmodf fmin fminf fmax fmaxf ldexp hypot hypotf cbrt difftime",
        pure,
    ),
];

/// An argument that has at most so many values gets a path for each.
const FEW_VALUES: u128 = 32;
/// So many arguments of one run are tried at their ends.
const MOST_PROBED: usize = 3;

fn operand(m: &mut Machine, call: &Call) -> Step<Value> {
    m.number(call, 0, if call.name.ends_with('f') { 32 } else { 64 })
}

fn sqrt(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let value = operand(m, call)?;
    let is_negative = m.compare(Compare::FloatLess, value, value.like(0));
    m.set_errno(is_negative, libc::EDOM)?;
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
    if m.cx.is_result_used(m.point()) {
        for &argument in call.arguments.iter().filter(|argument| argument.term.is_some()) {
            is_exact &= m.tell_apart(argument)?;
        }
    }
    if !is_exact {
        let message = format!("`{}` has no model, and was given data that depends on input", call.name);
        m.approximate(GapKind::UnmodelledCall, message);
    }
    Ok(Returned::Observed)
}

impl Machine<'_, '_> {
    /// Gives each value of the argument a path, or else the least and greatest of either sign: most of these
    /// functions only rise or fall. Returns whether the path now leaves it one value.
    fn tell_apart(&mut self, argument: Value) -> Step<bool> {
        let Some((root, values)) = self.root_of(argument) else { return Ok(false) };
        if values.count() <= FEW_VALUES {
            return self.split(root).map(|_| true);
        }
        if self.probed.len() == MOST_PROBED || self.probed.contains(&root.term) {
            return Ok(false);
        }
        self.probed.push(root.term);
        let positive = ValueSet::all(root.width - 1);
        for half in [values.intersect(&positive), values.intersect(&positive.complement(root.width))] {
            let (first, last) = (half.intervals().first(), half.intervals().last());
            for end in last.map(|last| last.1).into_iter().chain(first.map(|first| first.0)) {
                let is_end = self.is(root, end);
                if self.case(is_end)? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}
