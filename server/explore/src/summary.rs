//! What a finished subtree depends on. A guard is the summary of a merge point.

use rustc_hash::FxHashSet;
use solver::Term;
use symbolic::{FaultKey, Footprint, Read, Uses};

/// A larger summary costs more to match than it is likely to save.
const MAX_SIZE: usize = 6000;

/// A decision on the way to the subtree that rules out something in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Premise {
    pub decision: u32,
    /// The fault that it rules out, if not a branch. It is not needed once that fault is confirmed.
    pub against: Option<FaultKey>,
    pub literal: Term,
}

#[derive(Clone, Debug, Default)]
pub struct Summary {
    pub reads: Vec<Read>,
    pub premises: Vec<Premise>,
    pub uses: Uses,
    /// Part of the subtree was cut short, or depends on more than is listed. It then gives no guard.
    pub opaque: bool,
    /// It rests on loop states that may be unfinished, and holds only in this [epoch](crate::revisit::Visited).
    pub provisional: Option<u32>,
}

impl Summary {
    pub fn opaque() -> Summary {
        Summary { opaque: true, ..Summary::default() }
    }

    pub fn of(footprint: Footprint, path: &[Term]) -> Summary {
        let premise = |fact: &symbolic::Fact| Premise {
            decision: fact.decision,
            against: fact.against,
            literal: path[fact.decision as usize],
        };
        let premises = footprint.facts.iter().map(premise).collect();
        Summary {
            reads: footprint.reads,
            premises,
            uses: footprint.uses,
            opaque: footprint.opaque,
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
        self.premises.append(&mut other.premises);
        self.uses.add(other.uses);
        self.provisional = self.provisional.into_iter().chain(other.provisional).min();
        if self.reads.len() + self.premises.len() > 8 * MAX_SIZE {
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
        self.premises.retain(|premise| premise.decision < depth);
        self.premises.sort_unstable();
        // A premise against a branch sorts first, and is needed whatever becomes of the faults.
        self.premises.dedup_by(|next, kept| {
            next.decision == kept.decision && (kept.against.is_none() || kept.against == next.against)
        });
        if self.reads.len() + self.premises.len() > MAX_SIZE {
            *self = Summary::opaque();
        }
    }

    pub fn bytes(&self) -> usize {
        self.reads.capacity() * size_of::<Read>() + self.premises.capacity() * size_of::<Premise>()
    }
}
