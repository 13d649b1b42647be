//! ```c
//! snprintf(command, sizeof command, "ping %s", host);
//! system(command);
//! ```

use crate::rule::{Descriptor, Rule};

pub(super) struct CommandInjection;

impl Rule for CommandInjection {
    const DESCRIPTOR: Descriptor = Descriptor {
        is_visible: false,
        by_any_text: true,
        gravity: 9.8,
        ..Descriptor::new(
            "command-injection",
            &[78],
            "Input can add a command of its own to one that is given to the shell",
        )
    };
}
