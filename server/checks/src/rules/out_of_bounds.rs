//! ```c
//! seen[getchar()] = 1;
//! ```

use ir::Op;
use ir::harness::Kind;

use crate::rule::{Descriptor, Rule, Sight, is_access};

pub(super) struct OutOfBounds;

impl Rule for OutOfBounds {
    const DESCRIPTOR: Descriptor = Descriptor {
        by_counting: &[Kind::Field],
        sight: Sight::OutsideLibrary,
        gravity: 9.3,
        ..Descriptor::new(
            "out-of-bounds",
            &[121, 122, 124, 126, 127, 787],
            "An access leaves the object, or the array member, that its pointer came from",
        )
    };

    fn applies_to(op: &Op) -> bool {
        is_access(op)
    }
}
