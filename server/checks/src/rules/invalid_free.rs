//! ```c
//! free(text + strspn(text, " "));
//! ```

use crate::rule::{Descriptor, Rule, Sight};

pub(super) struct InvalidFree;

impl Rule for InvalidFree {
    const DESCRIPTOR: Descriptor = Descriptor {
        sight: Sight::Chance,
        gravity: 8.1,
        ..Descriptor::new("invalid-free", &[590, 761], "What is freed is not the start of a heap block")
    };
}
