//! What is known of the text that an object holds, which spares the models a formula over all of its bytes.

use std::rc::Rc;

use solver::Term;

use crate::value::Value;

/// A run of characters that are all set.
#[derive(Clone, Debug)]
pub struct KnownText {
    pub offset: u64,
    pub unit: u64,
    /// It may be a guarded choice, which [`choose_length`](crate::Machine::choose_length) resolves.
    pub length: Value,
    pub end: End,
    /// Each is right where its position is less than the length, and there are enough for any length.
    pub chars: Option<Rc<[Value]>>,
    /// Offsets in the object where a zero may have been stored since. It holds only behind all of them.
    pub holes: Vec<Value>,
    /// An offset in the object that a search has found, and so is not past the first terminator.
    pub found: Option<Term>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Open,
    /// A terminator follows the characters, and they may hold others.
    Terminated,
    /// A terminator follows, and it is the first.
    Exact,
}

impl KnownText {
    pub fn new(offset: u64, unit: u64, length: Value, end: End, chars: impl Into<Rc<[Value]>>) -> KnownText {
        KnownText { offset, unit, length, end, chars: Some(chars.into()), holes: Vec::new(), found: None }
    }

    pub(crate) fn for_each_value(&mut self, visit: impl FnMut(&mut Value)) {
        let chars = self.chars.iter_mut().flat_map(|chars| Rc::make_mut(chars).iter_mut());
        chars.chain(&mut self.holes).chain([&mut self.length]).for_each(visit);
    }

    /// The offset after the last byte that it or its terminator may take.
    pub fn limit(&self) -> u64 {
        let most = self
            .length
            .known()
            .map(|length| length as u64)
            .or(self.chars.as_ref().map(|chars| chars.len() as u64));
        most.map_or(u64::MAX, |most| self.offset.saturating_add((most + 1) * self.unit))
    }
}
