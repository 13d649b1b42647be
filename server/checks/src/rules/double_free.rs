//! ```c
//! if (failed) free(name);
//! free(name);
//! ```

use crate::rule::{Descriptor, Rule};

pub(super) struct DoubleFree;

impl Rule for DoubleFree {
    const DESCRIPTOR: Descriptor =
        Descriptor { by_aliasing: true, ..Descriptor::new("double-free", &[415], "A block is freed twice") };
}
