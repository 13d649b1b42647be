//! The state outside the program's memory: what the C library and the system remember between calls.
//!
//! Its parts are private to this file. The only way to one records the read, so merging cannot forget it, and
//! the check for endless loops sees all of them.

use std::cell::Cell;
use std::collections::BTreeSet;

use ir::FunctionId;
use solver::Term;

use crate::fingerprint::{Digest, Fingerprint, fingerprint};
use crate::machine::Machine;
use crate::models::{Descriptors, Library, Sqlite};
use crate::{Uses, hash};

/// A piece of state, with its hash if that is up to date.
#[derive(Clone, Default)]
struct Tracked<T> {
    state: T,
    digest: Cell<Option<u64>>,
}

impl<T: Fingerprint> Tracked<T> {
    fn open(&mut self) -> &mut T {
        self.digest.set(None);
        &mut self.state
    }

    fn digest(&self) -> u64 {
        let digest = self.digest.get().unwrap_or_else(|| {
            let mut digest = Digest::default();
            self.state.feed(&mut digest);
            digest.0
        });
        self.digest.set(Some(digest));
        digest
    }
}

/// The library functions that were handed one of the program's, and may call it at any later time.
type Handlers = BTreeSet<FunctionId>;
fingerprint!(by hash: Handlers);

macro_rules! parts {
    ($($name:ident: $state:ty = $part:ident,)+) => {
        #[derive(Clone, Default)]
        pub(crate) struct Environment {
            /// A hash of the calls whose effects have no model. It stands for all that they may have changed.
            history: u64,
            $($name: Tracked<$state>,)+
        }

        impl Environment {
            pub fn digests(&self) -> impl Iterator<Item = (Uses, u64)> + use<> {
                [(Uses::HISTORY, self.history), $((Uses::$part, self.$name.digest()),)+].into_iter()
            }

            pub fn terms(&self, uses: Uses, terms: &mut Vec<Term>) {
                $(if uses.contains(Uses::$part) {
                    self.$name.state.feed(terms);
                })+
            }
        }

        impl Machine<'_, '_> {
            $(pub(crate) fn $name(&mut self) -> &mut $state {
                self.depend(Uses::$part);
                self.state.environment.$name.open()
            })+
        }
    };
}

parts! {
    library: Library = LIBRARY,
    descriptors: Descriptors = DESCRIPTORS,
    sqlite: Sqlite = SQLITE,
    handlers: Handlers = HANDLERS,
}

impl Environment {
    pub fn digest(&self) -> u64 {
        self.digests().fold(0, |all, (_, digest)| hash((all, digest)))
    }

    /// Notes an effect that has no model. Whatever may see it depends on [`Uses::HISTORY`].
    pub fn add_to_history(&mut self, effect: impl std::hash::Hash) {
        self.history = hash((self.history, effect));
    }
}
