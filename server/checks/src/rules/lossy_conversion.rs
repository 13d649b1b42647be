//! ```c
//! short length = strlen(line);
//! ```

use ir::{BinaryOp, Cast, Comparison, Interval, Op, Overflow, Rvalue, Ty, is_tracked};

use crate::rule::{CallerFault, Descriptor, Number, Operation, Ranges, Rule, Run};

pub(super) struct LossyConversion;

impl Rule for LossyConversion {
    const DESCRIPTOR: Descriptor = Descriptor {
        opt_in_kind: Some("integer-overflow"),
        callers: CallerFault::Huge,
        ..Descriptor::new("lossy-conversion", &[197], "Flags an implicit conversion that changes an integer")
    };

    fn applies_to(op: &Op) -> bool {
        matches!(op, Op::Assign { value: Rvalue::Cast(Cast::Lossy { .. }, _), .. })
    }

    fn is_ruled_out(value: &Rvalue, to: Ty, ranges: &impl Ranges) -> bool {
        let &Rvalue::Cast(Cast::Lossy { from_signed, to_signed }, from) = value else { return false };
        let range = ranges.range(from).filter(|_| is_tracked(to));
        range.is_some_and(|range| {
            range.read_as(ranges.type_of(from), from_signed).within(Interval::of(to, to_signed))
        })
    }

    #[inline]
    fn check<R: Run>(run: &mut R, operation: Operation<R::Value>) -> Result<(), R::Stop> {
        let Operation::Cast(Cast::Lossy { from_signed, to_signed }, from, to) = operation else {
            return Ok(());
        };
        if !run.is_watched() || from.width() > 64 || !from.is_set() {
            return Ok(());
        }
        let (room, needed) = (to.width() - u32::from(to_signed), from.width() - u32::from(from_signed));
        let kept = if room >= needed { from.width() - 1 } else { room };
        let (mut value, mut span) = (from, (1u128 << kept) - 1);
        if from_signed && to_signed {
            value = run.compute(BinaryOp::Add(Overflow::Ignored), value, value.like(1 << kept));
            span = 2 * span + 1;
        }
        let changes = run.compare(Comparison::UnsignedLess, value.like(span), value);
        run.fault_if(changes, || {
            (
                197,
                format!("the conversion turns {} into {}", from.read_as(from_signed), to.read_as(to_signed)),
            )
        })
    }
}
