//! ```c
//! assert(length < sizeof buffer);
//! ```

use crate::rule::{Descriptor, Rule, Sight};

pub(super) struct AssertionFailure;

impl Rule for AssertionFailure {
    const DESCRIPTOR: Descriptor = Descriptor {
        may_answer_failure: true,
        sight: Sight::Sure,
        ..Descriptor::new("assertion-failure", &[617], "An `assert` fails")
    };
}
