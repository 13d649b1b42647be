//! ```c
//! int count;
//! sscanf(line, "%d", &count);
//! if (count) start();
//! ```

use ir::{BinaryOp, Op};

use crate::rule::{Descriptor, Rule, is_access, operator};

pub(super) struct UninitializedRead;

impl Rule for UninitializedRead {
    const DESCRIPTOR: Descriptor = Descriptor {
        is_visible: false,
        gravity: 7.5,
        ..Descriptor::new(
            "uninitialized-read",
            &[457],
            "A value that nothing set decides a branch, is an address or a divisor, or goes to the library. Copying one is no fault",
        )
    };

    fn applies_to(op: &Op) -> bool {
        is_access(op)
            || matches!(op, Op::Branch { .. } | Op::Switch { .. })
            || operator(op).is_some_and(BinaryOp::divides)
    }
}
