//! The latest accesses of each thread to one object.

use std::collections::BTreeMap;

use instrument::schedule::How;
use ir::Point;
use symbolic::{Name, Value};

/// Longer accesses are not filed by their offset.
const NARROW: u64 = 16;

#[derive(Clone, Copy)]
pub(crate) struct Entry {
    pub offset: Value,
    pub length: Value,
    /// The bytes that it may cover, whatever the input.
    pub start: u64,
    pub end: u64,
    pub thread: usize,
    pub how: How,
    pub time: u32,
    pub step: u32,
    pub place: Option<Point>,
}

#[derive(Clone)]
pub(crate) struct History {
    /// A later variable may get the same id.
    pub name: Name,
    /// The user's own code has touched it.
    pub is_users: bool,
    narrow: BTreeMap<u64, Vec<Entry>>,
    wide: Vec<Entry>,
}

impl Entry {
    pub fn writes(&self) -> bool {
        self.how.contains(How::WRITES)
    }

    fn is_replaced_by(&self, new: &Entry) -> bool {
        let shape = |own: &Entry| {
            let kind = own.how & (How::WRITES | How::ATOMIC | How::ENDS);
            (own.thread, kind, own.start, own.end, own.offset.term, own.length.term)
        };
        shape(self) == shape(new)
    }
}

impl History {
    pub fn new(name: Name) -> History {
        History { name, is_users: false, narrow: BTreeMap::new(), wide: Vec::new() }
    }

    /// Those that may share a byte with this one.
    pub fn near(&self, &Entry { start, end, .. }: &Entry) -> impl Iterator<Item = &Entry> {
        let narrow = self.narrow.range(start.saturating_sub(NARROW)..end.max(start)).flat_map(|(_, all)| all);
        narrow.chain(&self.wide).filter(move |own| own.start < end && start < own.end)
    }

    pub fn add(&mut self, new: Entry) {
        let all = if new.end - new.start <= NARROW {
            self.narrow.entry(new.start).or_default()
        } else {
            &mut self.wide
        };
        match all.iter_mut().rev().take(256).find(|old| old.is_replaced_by(&new)) {
            Some(old) => *old = Entry { step: new.step.max(old.step), ..new },
            None => all.push(new),
        }
    }
}
