//! ```c
//! int bytes = width * height;
//! ```

use ir::harness::Kind;
use ir::{BinaryOp, Interval, Op, Overflow, Rvalue, Ty, is_tracked};

use crate::rule::{CallerFault, Descriptor, Number, Operation, Ranges, Rule, Run, Sight, operator};

pub(super) struct IntegerOverflow;

impl Rule for IntegerOverflow {
    const DESCRIPTOR: Descriptor = Descriptor {
        by_counting: &[Kind::Argument, Kind::Field],
        callers: CallerFault::Huge,
        sight: Sight::OutsideLibrary,
        gravity: 7.5,
        ..Descriptor::new(
            "integer-overflow",
            &[190, 191],
            "A signed sum, difference, product or quotient does not fit",
        )
    };

    fn applies_to(op: &Op) -> bool {
        operator(op).is_some_and(|op| is_signed_division(op) || op.overflow() == Some(Overflow::Undefined))
    }

    fn is_ruled_out(value: &Rvalue, to: Ty, ranges: &impl Ranges) -> bool {
        let lacks = |operand, number| ranges.range(operand).is_some_and(|range| !range.contains(number));
        match *value {
            Rvalue::Binary(op, a, b) if is_signed_division(op) => {
                is_tracked(to) && (lacks(a, Interval::of(to, true).low) || lacks(b, -1))
            }
            Rvalue::Binary(op, a, b) => ranges.fits(op, (a, b), true),
            _ => false,
        }
    }

    #[inline]
    fn check<R: Run>(run: &mut R, operation: Operation<R::Value>) -> Result<(), R::Stop> {
        match operation {
            // The program would die of this one, so it is decided even where it is not reported.
            Operation::Binary(op, a, b) if is_signed_division(op) => {
                let (is_least, is_minus_one) = (run.is(a, 1 << (a.width() - 1)), run.is(b, u128::MAX));
                let overflows = run.compute(BinaryOp::And, is_least, is_minus_one);
                run.fault_if(overflows, || {
                    (
                        190,
                        format!("{} / -1 does not fit in a signed integer of {} bits", a.signed(), a.width()),
                    )
                })
            }
            Operation::Binary(op, a, b) if op.overflow() == Some(Overflow::Undefined) => {
                check_fit(run, op, true, (a, b))
            }
            _ => Ok(()),
        }
    }
}

fn is_signed_division(op: BinaryOp) -> bool {
    matches!(op, BinaryOp::SignedDiv | BinaryOp::SignedRem)
}

/// For a sum, a difference or a product.
#[inline]
pub(super) fn check_fit<R: Run>(
    run: &mut R,
    op: BinaryOp,
    is_signed: bool,
    (a, b): (R::Value, R::Value),
) -> Result<(), R::Stop> {
    if !run.is_watched() || !a.is_set() || !b.is_set() {
        return Ok(());
    }
    let overflows = run.overflows(op, is_signed, a, b);
    run.fault_if(overflows, || {
        let (x, y) = (a.read_as(is_signed), b.read_as(is_signed));
        let (sign, exact) = match op {
            BinaryOp::Add(_) => ('+', x.saturating_add(y)),
            BinaryOp::Sub(_) => ('-', x.saturating_sub(y)),
            _ => ('*', x.saturating_mul(y)),
        };
        let [x, y] = [a, b].map(|n| if is_signed { n.signed().to_string() } else { n.bits().to_string() });
        let kind = if is_signed { "a signed" } else { "an unsigned" };
        let message = format!("{x} {sign} {y} does not fit in {kind} integer of {} bits", a.width());
        (if exact < 0 { 191 } else { 190 }, message)
    })
}
