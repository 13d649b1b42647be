//! What a stretch of code depends on: the state that it read, and the decisions that it relied on.

use rustc_hash::FxHashSet;
use solver::{Interner, Renaming, Term, Terms};

use crate::environment::Uses;
use crate::fault::FaultKey;
use crate::hash;
use crate::memory::{Member, Memory, Name};
use crate::value::Value;

/// More reads than this between two decisions, and no interpolant is made of them.
pub(crate) const MAX_READS: usize = 3000;

/// A place in the state, named so that it means the same on another path: never by an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location(pub(crate) Place);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    Register { depth: u32, index: u32 },
    Memory { object: Name, offset: u64, bytes: u8 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Content {
    /// A hash of all that is concrete: the bits, which are uninitialised, and the object pointed to with its size.
    fixed: u64,
    /// The value, the size of the object pointed to, and the start of the member that bounds it.
    terms: [Option<Term>; 3],
    /// The clock when the object pointed to ended.
    died: Option<u32>,
}

#[derive(Clone, Copy, Debug)]
pub struct Read {
    pub location: Location,
    pub content: Content,
    /// The clock when the location was last written.
    pub stamp: u32,
}

/// An earlier decision that ruled something out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fact {
    pub decision: u32,
    pub ruling: Ruling,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ruling {
    /// It only made a formula smaller.
    Formula,
    Branch,
    Fault(FaultKey),
}

impl Ruling {
    pub fn fault(self) -> Option<FaultKey> {
        if let Ruling::Fault(key) = self { Some(key) } else { None }
    }
}

#[derive(Clone, Debug, Default)]
pub struct ReadSet {
    /// First reads of locations that were written before the last merge point, in order.
    pub reads: Vec<Read>,
    pub facts: Vec<Fact>,
    pub uses: Uses,
    /// It depends on more than is listed here, or something in it was not examined in full.
    pub opaque: bool,
}

#[derive(Default)]
pub(crate) struct Recorder {
    pub read_set: ReadSet,
    pub is_on: bool,
    pub seen: FxHashSet<Place>,
}

impl Recorder {
    pub fn take(&mut self) -> ReadSet {
        self.seen.clear();
        std::mem::take(&mut self.read_set)
    }
}

impl Content {
    pub(crate) fn of(value: Value, memory: &Memory, members: &Interner<Member>) -> Content {
        let object = value.provenance.object().map(|id| memory.object(id));
        let member = value.provenance.member().map(|id| members.get(id.0));
        let target = object.map(|object| (object.name, object.size.known(), object.escaped));
        let bound = member.map(|member| (member.start.is_none().then_some(member.offset), member.size));
        let kind = std::mem::discriminant(&value.provenance);
        Content {
            fixed: hash((value.known(), value.uninit, kind, target, bound)),
            terms: [value.term, object.and_then(|object| object.size.term), member.and_then(|m| m.start)],
            died: object.and_then(|object| object.death).map(|death| death.stamp),
        }
    }

    /// As it was at the merge point that set the clock to `clock`.
    pub fn before(self, clock: u32) -> Content {
        Content { died: self.died.filter(|&stamp| stamp < clock), ..self }
    }

    /// Equal for contents that may match.
    pub fn key(&self, terms: &Terms) -> u64 {
        hash((self.fixed, self.died.is_some(), self.terms.map(|term| term.map(|term| terms.shape(term)))))
    }

    pub fn terms(&self) -> impl Iterator<Item = Term> + use<> {
        self.terms.into_iter().flatten()
    }

    pub fn matches(&self, other: &Content, terms: &Terms, renaming: &mut Renaming) -> bool {
        self.fixed == other.fixed
            && self.died.is_some() == other.died.is_some()
            && self.terms.into_iter().zip(other.terms).all(|pair| match pair {
                (Some(old), Some(new)) => renaming.matches(terms, old, new),
                (old, new) => old == new,
            })
    }
}
