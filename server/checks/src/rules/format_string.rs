//! ```c
//! printf(line);
//! ```

use crate::rule::{Descriptor, Rule};

pub(super) struct FormatString;

impl Rule for FormatString {
    const DESCRIPTOR: Descriptor = Descriptor {
        is_visible: false,
        gravity: 9.3,
        ..Descriptor::new(
            "format-string",
            &[134, 685],
            "Input chooses a conversion in a format, or a format lacks an argument",
        )
    };
}
