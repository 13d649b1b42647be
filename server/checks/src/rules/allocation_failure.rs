//! ```c
//! *(int *)malloc(sizeof(int)) = 0;
//! ```

use crate::rule::{Descriptor, Rule};

pub(super) struct AllocationFailure;

impl Rule for AllocationFailure {
    const DESCRIPTOR: Descriptor = Descriptor {
        opt_in_kind: Some("null-dereference"),
        ..Descriptor::new(
            "allocation-failure",
            &[476],
            "Lets any one `malloc`, `calloc`, `realloc`, `strdup` or `strndup` of a run fail, and reports whatever follows",
        )
    };
}
