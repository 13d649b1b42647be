//! ```c
//! *strchr(line, '=') = 0;
//! ```

use ir::Op;

use crate::rule::{CallerFault, Descriptor, Rule, Sight, is_access};

pub(super) struct NullDereference;

impl Rule for NullDereference {
    const DESCRIPTOR: Descriptor = Descriptor {
        may_answer_failure: true,
        callers: CallerFault::Malformed,
        sight: Sight::OutsideLibrary,
        gravity: 7.5,
        ..Descriptor::new("null-dereference", &[476], "An access or a call goes through a null pointer")
    };

    fn applies_to(op: &Op) -> bool {
        is_access(op)
    }
}
