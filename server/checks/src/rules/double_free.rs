//! ```c
//! if (failed) free(name);
//! free(name);
//! ```

use crate::rule::{Descriptor, Rule, Sight};

pub(super) struct DoubleFree;

impl Rule for DoubleFree {
    const DESCRIPTOR: Descriptor = Descriptor {
        by_aliasing: true,
        sight: Sight::Sure,
        gravity: 9.3,
        ..Descriptor::new("double-free", &[415], "A block is freed twice")
    };
}
