//! ```c
//! uint32_t rotated = word << count | word >> (32 - count);
//! ```
//!
//! Only the count is checked. Shifting a one into the sign bit is undefined too, but compilers define it.

use ir::harness::Kind;
use ir::{BinaryOp, Comparison, Interval, Op, Rvalue, Ty};

use crate::rule::{CallerFault, Descriptor, Number, Operation, Ranges, Rule, Run, Sight, operator};

pub(super) struct InvalidShift;

impl Rule for InvalidShift {
    const DESCRIPTOR: Descriptor = Descriptor {
        by_counting: &[Kind::Argument, Kind::Field],
        sanitizer: Some("shift-exponent"),
        callers: CallerFault::Unbounded,
        sight: Sight::OutsideLibrary,
        ..Descriptor::new(
            "invalid-shift",
            &[1335],
            "The count of a shift is negative, or at least the width of the value",
        )
    };

    fn applies_to(op: &Op) -> bool {
        operator(op).is_some_and(BinaryOp::shifts)
    }

    fn is_ruled_out(value: &Rvalue, to: Ty, ranges: &impl Ranges) -> bool {
        let &Rvalue::Binary(_, _, count) = value else { return false };
        ranges.range(count).is_some_and(|range| range.within(Interval::new(0, (to.bits() - 1).into())))
    }

    #[inline]
    fn check<R: Run>(run: &mut R, operation: Operation<R::Value>) -> Result<(), R::Stop> {
        match operation {
            Operation::Binary(op, _, count) if op.shifts() && run.is_watched() && count.is_set() => {
                let most = count.like((count.width() - 1).into());
                let is_invalid = run.compare(Comparison::UnsignedLess, most, count);
                run.fault_if(is_invalid, || {
                    let why =
                        if count.signed() < 0 { "negative" } else { "not less than the width of the value" };
                    (1335, format!("shifts by {}, which is {why}", count.signed()))
                })
            }
            _ => Ok(()),
        }
    }
}
