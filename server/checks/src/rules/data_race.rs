//! ```c
//! pthread_create(&thread, NULL, count, NULL);
//! total++;
//! ```

use crate::rule::{Descriptor, Rule, Sight};

pub(super) struct DataRace;

impl Rule for DataRace {
    const DESCRIPTOR: Descriptor = Descriptor {
        is_visible: false,
        sight: Sight::Chance,
        gravity: 7.0,
        is_seen_elsewhere: true,
        ..Descriptor::new(
            "data-race",
            &[362],
            "Two threads touch the same bytes, one of them to write, and nothing orders the two",
        )
    };
}
