//! ```c
//! for (unsigned at = 0; at < sizeof in; at += in[at]) {}
//! ```

use ir::Op;

use crate::rule::{CallerFault, Descriptor, Rule};

pub(super) struct InfiniteLoop;

impl Rule for InfiniteLoop {
    const DESCRIPTOR: Descriptor = Descriptor {
        by_aliasing: true,
        may_answer_failure: true,
        callers: CallerFault::Zero,
        gravity: 7.5,
        ..Descriptor::new(
            "infinite-loop",
            &[835],
            "A loop comes back to a state that it has had, the C library's included, with no input between",
        )
    };

    fn applies_to(op: &Op) -> bool {
        matches!(op, Op::LoopHead)
    }
}
