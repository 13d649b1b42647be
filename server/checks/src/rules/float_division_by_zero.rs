//! ```c
//! double mean = sum / count;
//! ```

use ir::{BinaryOp, Comparison, Op, Operand, Rvalue, Ty};

use crate::rule::{CallerFault, Descriptor, Number, Operation, Ranges, Rule, Run, operator};

pub(super) struct FloatDivisionByZero;

impl Rule for FloatDivisionByZero {
    const DESCRIPTOR: Descriptor = Descriptor {
        opt_in_kind: Some("division-by-zero"),
        callers: CallerFault::Zero,
        ..Descriptor::new("float-division-by-zero", &[369], "Flags a floating-point division by zero")
    };

    fn applies_to(op: &Op) -> bool {
        operator(op) == Some(BinaryOp::FloatDiv)
    }

    fn is_ruled_out(value: &Rvalue, to: Ty, _: &impl Ranges) -> bool {
        matches!(*value, Rvalue::Binary(_, _, Operand::Const(bits, _)) if bits.get() << (129 - to.bits()) != 0)
    }

    #[inline]
    fn check<R: Run>(run: &mut R, operation: Operation<R::Value>) -> Result<(), R::Stop> {
        match operation {
            Operation::Binary(BinaryOp::FloatDiv, _, divisor) if run.is_watched() => {
                let is_zero = run.compare(Comparison::FloatEqual, divisor, divisor.like(0));
                run.fault_if(is_zero, || (369, "divides a floating-point number by zero".to_owned()))
            }
            _ => Ok(()),
        }
    }
}
