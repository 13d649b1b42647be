//! ```c
//! char *name = "fixed";
//! name[0] = 'F';
//! ```

use ir::Op;
use ir::harness::Kind;

use crate::rule::{Descriptor, Rule, Sight};

pub(super) struct Crash;

impl Rule for Crash {
    const DESCRIPTOR: Descriptor = Descriptor {
        by_counting: &[Kind::Argument, Kind::Field],
        by_aliasing: true,
        may_answer_failure: true,
        sight: Sight::Chance,
        gravity: 7.5,
        ..Descriptor::new(
            "crash",
            &[119, 617, 674, 789],
            "The program gets a fatal signal, aborts, writes to a constant, or needs more than 8 MiB of stack",
        )
    };

    fn applies_to(op: &Op) -> bool {
        matches!(
            op,
            Op::Store { .. } | Op::Copy { .. } | Op::Zero { .. } | Op::Alloca { .. } | Op::Unreachable
        )
    }
}
