//! ```c
//! strcpy(line, line + strspn(line, " "));
//! ```
//!
//! A copy of bytes onto themselves is left alone. Compilers make such calls for assignments, so they work.

use ir::{BinaryOp, Comparison, Overflow};

use crate::rule::{Bytes, Descriptor, Number, Operation, Rule, Run, Sight};

pub(super) struct OverlappingCopy;

impl Rule for OverlappingCopy {
    const DESCRIPTOR: Descriptor = Descriptor {
        sight: Sight::Chance,
        ..Descriptor::new(
            "overlapping-copy",
            &[475],
            "`memcpy`, `strcpy`, `strcat` or one of their kin writes over what it copies from",
        )
    };

    #[inline]
    fn check<R: Run>(run: &mut R, operation: Operation<R::Value>) -> Result<(), R::Stop> {
        let Operation::Restricted { written, read } = operation else { return Ok(()) };
        if !run.is_watched() {
            return Ok(());
        }
        let (ahead, behind) = (starts_in(run, written, read), starts_in(run, read, written));
        let meet = run.compute(BinaryOp::Or, ahead, behind);
        let moves = run.compare(Comparison::NotEqual, written.address, read.address);
        let grows = run.compare(Comparison::NotEqual, written.length, read.length);
        let differ = run.compute(BinaryOp::Or, moves, grows);
        let has_bytes = run.compare(Comparison::NotEqual, read.length, read.length.like(0));
        let matters = run.compute(BinaryOp::And, differ, has_bytes);
        let overlaps = run.compute(BinaryOp::And, meet, matters);
        run.fault_if(overlaps, || {
            let (bytes, apart) = (read.length.bits(), written.address.bits().abs_diff(read.address.bits()));
            (475, format!("the source and the destination overlap: it copies {bytes} bytes, and they start {apart} apart"))
        })
    }
}

fn starts_in<R: Run>(run: &mut R, first: Bytes<R::Value>, other: Bytes<R::Value>) -> R::Value {
    let distance = run.compute(BinaryOp::Sub(Overflow::Ignored), first.address, other.address);
    run.compare(Comparison::UnsignedLess, distance, other.length)
}
