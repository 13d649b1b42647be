//! ```c
//! return 1000 / (count - 77);
//! ```

use ir::{BinaryOp, Op, Rvalue, Ty, is_tracked};

use crate::rule::{CallerFault, Descriptor, Operation, Ranges, Rule, Run, Sight, operator};

pub(super) struct DivisionByZero;

impl Rule for DivisionByZero {
    const DESCRIPTOR: Descriptor = Descriptor {
        callers: CallerFault::Zero,
        sight: Sight::OutsideLibrary,
        gravity: 7.5,
        ..Descriptor::new("division-by-zero", &[369], "An integer is divided by zero")
    };

    fn applies_to(op: &Op) -> bool {
        operator(op).is_some_and(BinaryOp::divides)
    }

    fn is_ruled_out(value: &Rvalue, to: Ty, ranges: &impl Ranges) -> bool {
        let &Rvalue::Binary(_, _, divisor) = value else { return false };
        is_tracked(to) && ranges.range(divisor).is_some_and(|range| !range.contains(0))
    }

    /// The program would die of it, so this is decided even where it is not reported.
    #[inline]
    fn check<R: Run>(run: &mut R, operation: Operation<R::Value>) -> Result<(), R::Stop> {
        match operation {
            Operation::Binary(op, _, divisor) if op.divides() => {
                let is_zero = run.is(divisor, 0);
                run.fault_if(is_zero, || (369, "divides by zero".to_owned()))
            }
            _ => Ok(()),
        }
    }
}
