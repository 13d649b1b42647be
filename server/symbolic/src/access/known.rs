//! Keeps what is known of an object's text through copies and stored terminators.

use solver::Kind;

use crate::guide::Step;
use crate::machine::Machine;
use crate::memory::{End, KnownText};
use crate::value::{ObjectId, Value};

/// How many texts are kept for one object.
const MAX_TEXTS: usize = 6;

impl Machine<'_, '_> {
    pub fn know(&mut self, id: ObjectId, text: KnownText) {
        let texts = &mut self.state.memory.object_mut(id).texts;
        texts.truncate(MAX_TEXTS - 1);
        texts.insert(0, text);
    }

    /// The text that was last written at the pointer may hold a terminator of its own.
    pub fn forget_length(&mut self, pointer: Value) {
        let object = pointer.provenance.object().map(|id| self.state.memory.object_mut(id));
        if let Some(text) = object.and_then(|object| object.texts.first_mut()) {
            text.end = End::Terminated;
        }
    }

    /// Takes off the guards of a value that the path settles, or with `decide` all of them.
    pub fn choose_length(&mut self, mut length: Value, decide: bool) -> Step<Value> {
        while let Some(Kind::Guarded(guard, a, b)) = length.term.map(|term| self.cx.terms.kind(term))
            && let Some(holds) = self.pass_guard(guard, decide)?
        {
            length = self.with_term(length, if holds { a } else { b });
        }
        Ok(length)
    }

    /// The terminated text that starts at this offset, with the position in the object's list of the text that
    /// it is the end of.
    pub(super) fn text_from(
        &mut self,
        id: ObjectId,
        offset: u64,
        unit: u64,
        decide: bool,
    ) -> Step<Option<(usize, KnownText)>> {
        'texts: for (position, text) in self.state.memory.object(id).texts.clone().into_iter().enumerate() {
            let is_near =
                (text.offset..text.limit()).contains(&offset) && (offset - text.offset).is_multiple_of(unit);
            if text.end == End::Open || text.unit != unit || !is_near {
                continue;
            }
            for &hole in &text.holes {
                let is_behind = self.below(hole, Value::word(offset));
                if !self.case(is_behind)? {
                    continue 'texts;
                }
            }
            let (skipped, length) = ((offset - text.offset) / unit, self.choose_length(text.length, decide)?);
            if skipped == 0 {
                return Ok(Some((position, KnownText { length, ..text })));
            }
            let is_inside = self.at_most(Value::word(skipped), length);
            if self.case(is_inside)? {
                let chars =
                    text.chars.as_ref().map(|chars| chars.get(skipped as usize..).unwrap_or_default().into());
                let length = self.plus(length, -(skipped as i64));
                return Ok(Some((position, KnownText { offset, length, chars, ..text })));
            }
        }
        Ok(None)
    }

    /// What is left of a text once a zero of `bytes` bytes has been stored at this offset.
    pub(super) fn after_zero(&mut self, text: KnownText, offset: Value, bytes: u64) -> Step<Vec<KnownText>> {
        let (low, high) = self.offset_range(offset);
        if high.saturating_add(bytes) <= text.offset || low >= text.limit() {
            return Ok(vec![text]);
        }
        let unsure = KnownText { end: End::Terminated, chars: None, found: None, ..text.clone() };
        let unsure = Vec::from_iter((text.end != End::Open).then_some(unsure));
        if (bytes, text.unit) != (1, 1) {
            return Ok(unsure);
        }
        let at = self.plus(offset, -(text.offset as i64));
        let was_found = offset.term.is_some() && offset.term == text.found;
        let length = self.choose_length(text.length, at.term.is_none())?;
        let before_end =
            self.sub(length, at).known().filter(|&before| before < 1 << 32 && low >= text.offset);
        if at.term.is_none() {
            let is_inside = self.at_most(at, length);
            if !self.case(is_inside)? {
                return Ok(vec![text]);
            }
        } else if !was_found && before_end.is_none() {
            return Ok(unsure);
        }
        let end = if was_found || text.end == End::Exact { End::Exact } else { End::Terminated };
        let front = KnownText { length: at, end, found: None, ..text.clone() };
        let back = KnownText { holes: [&text.holes[..], &[offset]].concat(), found: None, ..text };
        Ok(before_end.is_none_or(|before| before > 1).then_some(back).into_iter().chain([front]).collect())
    }

    /// What is known of a copy of the first `count` bytes of the text.
    pub(super) fn copied(&mut self, text: KnownText, offset: u64, count: Value) -> Step<Option<KnownText>> {
        let length = self.choose_length(text.length, false)?;
        let bytes = self.times(length, text.unit);
        let (is_whole, beyond) = (self.below(bytes, count), self.sub(count, bytes).known());
        let copy = KnownText { offset, length, found: None, ..text };
        Ok(
            if beyond == Some(copy.unit.into()) || copy.unit == 1 && self.settle(is_whole).known() == Some(1)
            {
                Some(copy)
            } else {
                (beyond == Some(0)).then_some(KnownText { end: End::Open, ..copy })
            },
        )
    }
}
