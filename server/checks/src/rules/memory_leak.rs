//! ```c
//! char *copy = malloc(16);
//! if (line[0] == 'q') return 0;
//! ```

use crate::rule::{Descriptor, Rule};

pub(super) struct MemoryLeak;

impl Rule for MemoryLeak {
    const DESCRIPTOR: Descriptor = Descriptor {
        gravity: 3.3,
        is_seen_elsewhere: true,
        ..Descriptor::new(
            "memory-leak",
            &[401],
            "Nothing reaches a block at exit. It is reported where it was allocated",
        )
    };
}
