//! ```c
//! free(node);
//! return node->next;
//! ```

use ir::Op;

use crate::rule::{Descriptor, Rule, Sight, is_access};

pub(super) struct UseAfterFree;

impl Rule for UseAfterFree {
    const DESCRIPTOR: Descriptor = Descriptor {
        by_aliasing: true,
        sight: Sight::OutsideLibrary,
        gravity: 9.3,
        ..Descriptor::new(
            "use-after-free",
            &[416, 562],
            "An access goes to a freed block, or to a variable whose block or function has ended",
        )
    };

    fn applies_to(op: &Op) -> bool {
        is_access(op)
    }
}
