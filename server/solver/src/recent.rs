//! The terms that recent requests gave. Each run builds most of the terms of the run before it, and finding one
//! here is quicker than simplifying it again.

use crate::{Binary, Compare, Term};

const MOST_SLOTS: usize = 1 << 16;

/// An operation and its operands, or a constant of at most 64 bits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Request(u32, u32, u32);

impl Request {
    pub fn constant(value: u64, width: u32) -> Request {
        Request(width, value as u32, (value >> 32) as u32)
    }

    pub fn binary(op: Binary, a: Term, b: Term) -> Request {
        Request(0x100 | op as u32, a.index() as u32, b.index() as u32)
    }

    pub fn compare(op: Compare, a: Term, b: Term) -> Request {
        Request(0x200 | op as u32, a.index() as u32, b.index() as u32)
    }

    pub fn not(a: Term) -> Request {
        Request(0x300, a.index() as u32, 0)
    }

    fn hash(self) -> usize {
        let word = (u64::from(self.1) << 32 | u64::from(self.2)) ^ u64::from(self.0) << 22;
        (word.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 48) as usize
    }
}

/// It starts small, since most searches are.
#[derive(Default)]
pub(crate) struct Recent {
    slots: Vec<Option<(Request, Term)>>,
    misses: usize,
}

impl Recent {
    #[inline]
    pub fn get(&self, request: Request) -> Option<Term> {
        let (known, term) = (*self.slots.get(request.hash() & self.slots.len().wrapping_sub(1))?)?;
        (known == request).then_some(term)
    }

    pub fn set(&mut self, request: Request, term: Term) {
        self.misses += 1;
        if self.misses > self.slots.len() && self.slots.len() < MOST_SLOTS {
            self.slots = vec![None; (4 * self.slots.len()).max(1024)];
        }
        let slot = request.hash() & (self.slots.len() - 1);
        self.slots[slot] = Some((request, term));
    }
}
