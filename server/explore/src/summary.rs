//! What a finished subtree depends on. An interpolant is the summary of a merge point.

use rustc_hash::FxHashSet;
use solver::Term;
use symbolic::{FaultKey, Read, ReadSet, Uses};

/// A larger summary costs more to match than it is likely to save.
const MAX_SIZE: usize = 6000;

/// A decision on the way to the subtree that rules out something in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CoreLiteral {
    pub decision: u32,
    /// The fault that it rules out, if not a branch. It is not needed once that fault is confirmed.
    pub against: Option<FaultKey>,
    pub literal: Term,
}

#[derive(Clone, Debug, Default)]
pub struct Summary {
    pub reads: Vec<Read>,
    pub core_literals: Vec<CoreLiteral>,
    pub uses: Uses,
    /// Part of the subtree was cut short, or depends on more than is listed. It then gives no interpolant.
    pub opaque: bool,
    /// It rests on loop states that may be unfinished, and holds only in this [epoch](crate::revisit::Visited).
    pub provisional: Option<u32>,
}

impl Summary {
    pub fn opaque() -> Summary {
        Summary { opaque: true, ..Summary::default() }
    }

    pub fn of(read_set: ReadSet, path: &[Term]) -> Summary {
        let core_literal = |fact: &symbolic::Fact| CoreLiteral {
            decision: fact.decision,
            against: fact.ruling.fault(),
            literal: path[fact.decision as usize],
        };
        let core_literals = read_set.facts.iter().map(core_literal).collect();
        Summary {
            reads: read_set.reads,
            core_literals,
            uses: read_set.uses,
            opaque: read_set.opaque,
            provisional: None,
        }
    }

    pub fn add(&mut self, mut other: Summary) {
        if self.opaque || other.opaque {
            *self = Summary::opaque();
            return;
        }
        if other.reads.len() > self.reads.len() {
            std::mem::swap(self, &mut other);
        }
        self.reads.append(&mut other.reads);
        self.core_literals.append(&mut other.core_literals);
        self.uses.insert(other.uses);
        self.provisional = self.provisional.into_iter().chain(other.provisional).min();
        if self.reads.len() + self.core_literals.len() > 8 * MAX_SIZE {
            *self = Summary::opaque();
        }
    }

    /// Keeps what was there at a merge point, which has this clock and so many decisions before it.
    pub fn restrict(&mut self, clock: u32, depth: u32) {
        let mut seen = FxHashSet::with_capacity_and_hasher(self.reads.len(), Default::default());
        self.reads.retain_mut(|read| {
            read.content = read.content.before(clock);
            read.stamp < clock && seen.insert(read.location)
        });
        self.core_literals.retain(|core_literal| core_literal.decision < depth);
        self.core_literals.sort_unstable();
        // A core literal against a branch sorts first, and is needed whatever becomes of the faults.
        self.core_literals.dedup_by(|next, kept| {
            next.decision == kept.decision && (kept.against.is_none() || kept.against == next.against)
        });
        if self.reads.len() + self.core_literals.len() > MAX_SIZE {
            *self = Summary::opaque();
        }
    }

    pub fn bytes(&self) -> usize {
        self.reads.capacity() * size_of::<Read>() + self.core_literals.capacity() * size_of::<CoreLiteral>()
    }
}
