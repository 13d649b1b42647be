//! ```c
//! size_t left = size - used;
//! ```

use ir::{Op, Overflow, Rvalue, Ty};

use crate::rule::{CallerFault, Descriptor, Operation, Ranges, Rule, Run, operator};

pub(super) struct UnsignedWrap;

impl Rule for UnsignedWrap {
    const DESCRIPTOR: Descriptor = Descriptor {
        opt_in_kind: Some("integer-overflow"),
        callers: CallerFault::Huge,
        ..Descriptor::new(
            "unsigned-wrap",
            &[190, 191],
            "Flags unsigned arithmetic that wraps, except under a cast to a signed type, as in `(int)(now - then)`",
        )
    };

    fn applies_to(op: &Op) -> bool {
        operator(op).is_some_and(|op| op.overflow() == Some(Overflow::Wraps))
    }

    fn is_ruled_out(value: &Rvalue, _: Ty, ranges: &impl Ranges) -> bool {
        matches!(*value, Rvalue::Binary(op, a, b) if ranges.fits(op, (a, b), false))
    }

    #[inline]
    fn check<R: Run>(run: &mut R, operation: Operation<R::Value>) -> Result<(), R::Stop> {
        match operation {
            Operation::Binary(op, a, b) if op.overflow() == Some(Overflow::Wraps) => {
                super::integer_overflow::check_fit(run, op, false, (a, b))
            }
            _ => Ok(()),
        }
    }
}
