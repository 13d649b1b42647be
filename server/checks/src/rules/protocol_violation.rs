//! ```c
//! fclose(log);
//! fputs("done", log);
//! ```

use crate::rule::{Descriptor, Rule};

pub(super) struct ProtocolViolation;

impl Rule for ProtocolViolation {
    const DESCRIPTOR: Descriptor = Descriptor {
        is_visible: false,
        ..Descriptor::new(
            "protocol-violation",
            &[696, 772],
            "Calls break a rule on their order, which may name a CWE of its own",
        )
    };
}
