//! The state outside the program's memory: what the C library and the system remember between calls, and what
//! extensions note about the run.
//!
//! The only way to a part records the read, so merging cannot forget it, and the check for endless loops sees all parts.

use std::any::Any;
use std::cell::Cell;

use dyn_clone::DynClone;
use solver::Term;

use crate::fingerprint::{Digest, Fingerprint};
use crate::hash;
use crate::memory::Memory;

bitflags::bitflags! {
    /// Which of the [`EnvironmentHashes`] matter. Each [`Part`] has one of the further bits.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Uses: u16 {
        /// The calls whose effects have no model.
        const HISTORY = 1;
        /// Which blocks are allocated.
        const HEAP = 2;
        const MEMORY = 4;
        const LEDGERS = 8;
        const _ = !0;
    }
}

const FIRST_PART: usize = 4;
const MOST_PARTS: usize = 6;

/// A hash for each piece of the state that has no locations, at the position of its bit in [`Uses`].
pub type EnvironmentHashes = [u64; FIRST_PART + MOST_PARTS];

impl Uses {
    pub fn agree(self, a: &EnvironmentHashes, b: &EnvironmentHashes) -> bool {
        (0..a.len()).all(|part| self.bits() >> part & 1 == 0 || a[part] == b[part])
    }

    fn of_part(position: usize) -> Uses {
        Uses::from_bits_retain(1 << (FIRST_PART + position))
    }
}

/// State that the program can see through the library. Anything with a [`Fingerprint`] is one.
pub trait Part: Any + DynClone {
    fn digest(&self) -> u64;
    fn terms(&self, terms: &mut Vec<Term>);
}

impl<T: Any + Clone + Fingerprint> Part for T {
    fn digest(&self) -> u64 {
        let mut digest = Digest::default();
        self.feed(&mut digest);
        digest.0
    }

    fn terms(&self, terms: &mut Vec<Term>) {
        self.feed(terms);
    }
}

/// What an extension notes about a run. The program cannot see it.
pub trait Ledger: Any + DynClone {
    /// A hash of all in it that decides later findings.
    fn digest(&self, _: &Memory) -> u64 {
        0
    }

    fn terms(&self, _: &mut Vec<Term>) {}

    /// Whether each process has its own.
    fn is_private(&self) -> bool {
        false
    }
}

dyn_clone::clone_trait_object!(Part);
dyn_clone::clone_trait_object!(Ledger);

/// A part, with its hash if that is up to date.
#[derive(Clone)]
struct Tracked {
    part: Box<dyn Part>,
    digest: Cell<Option<u64>>,
}

impl Tracked {
    fn digest(&self) -> u64 {
        let digest = self.digest.get().unwrap_or_else(|| Part::digest(&*self.part));
        self.digest.set(Some(digest));
        digest
    }
}

#[derive(Clone, Default)]
pub struct Environment {
    /// A hash of the calls whose effects have no model. It stands for all that they may have changed.
    history: u64,
    parts: Vec<Tracked>,
    ledgers: Vec<Box<dyn Ledger>>,
}

impl Environment {
    pub fn add_part(&mut self, part: impl Part) {
        assert!(self.parts.len() < MOST_PARTS, "`Uses` has a bit for each part");
        self.parts.push(Tracked { part: Box::new(part), digest: Cell::new(None) });
    }

    pub fn add_ledger(&mut self, ledger: impl Ledger) {
        self.ledgers.push(Box::new(ledger));
    }

    /// `None` if the run has no extension that keeps one of this type.
    pub fn ledger<T: Ledger>(&self) -> Option<&T> {
        self.ledgers.iter().find_map(|ledger| (&**ledger as &dyn Any).downcast_ref())
    }

    pub(crate) fn ledger_mut<T: Ledger>(&mut self) -> &mut T {
        let own = self.ledgers.iter_mut().find_map(|ledger| (&mut **ledger as &mut dyn Any).downcast_mut());
        own.expect("an extension adds its ledger at the start")
    }

    pub(crate) fn private_ledgers(&mut self) -> impl Iterator<Item = &mut Box<dyn Ledger>> {
        self.ledgers.iter_mut().filter(|ledger| ledger.is_private())
    }

    pub(crate) fn open<T: Part>(&mut self) -> (Uses, &mut T) {
        let own = self.parts.iter_mut().enumerate().find_map(|(position, Tracked { part, digest })| {
            let part = (&mut **part as &mut dyn Any).downcast_mut()?;
            digest.set(None);
            Some((Uses::of_part(position), part))
        });
        own.expect("an extension adds its parts at the start")
    }

    pub(crate) fn add_to_history(&mut self, effect: impl std::hash::Hash) {
        self.history = hash((self.history, effect));
    }

    /// Of all that the program can see.
    pub(crate) fn digest(&self) -> u64 {
        self.parts.iter().fold(self.history, |all, part| hash((all, part.digest())))
    }

    pub(crate) fn hashes(&self, memory: &Memory) -> EnvironmentHashes {
        let ledgers = self.ledgers.iter().fold(0, |all, ledger| hash((all, ledger.digest(memory))));
        let fixed: [u64; FIRST_PART] = [self.history, memory.heap_digest, memory.digest, ledgers];
        let mut hashes = fixed.into_iter().chain(self.parts.iter().map(Tracked::digest));
        std::array::from_fn(|_| hashes.next().unwrap_or_default())
    }

    pub(crate) fn terms(&self, uses: Uses, terms: &mut Vec<Term>) {
        let used =
            self.parts.iter().enumerate().filter(|&(position, _)| uses.contains(Uses::of_part(position)));
        used.for_each(|(_, tracked)| Part::terms(&*tracked.part, terms));
        if uses.contains(Uses::LEDGERS) {
            self.ledgers.iter().for_each(|ledger| ledger.terms(terms));
        }
    }
}
