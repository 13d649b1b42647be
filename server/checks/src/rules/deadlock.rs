//! ```c
//! pthread_mutex_lock(&from->lock);
//! pthread_mutex_lock(&to->lock);
//! ```

use crate::rule::{Descriptor, Rule, Sight};

pub(super) struct Deadlock;

impl Rule for Deadlock {
    const DESCRIPTOR: Descriptor = Descriptor {
        sight: Sight::Chance,
        is_seen_elsewhere: true,
        ..Descriptor::new(
            "deadlock",
            &[833],
            "Every thread waits for another, or some wait for each other's mutexes",
        )
    };
}
