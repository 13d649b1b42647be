//! Lines of input. One is made up as text, then perhaps a NUL and other bytes, so that its length as a string
//! is a variable and no formula.

use checks::GapKind;
use solver::ValueSet;

use super::{Chunk, Piece, Stream, StreamId};
use crate::Step;
use crate::machine::Machine;
use crate::value::Value;

/// A body, and then the delimiter if `is_delimited`. A body of the greatest length never has one.
pub(crate) struct Line {
    /// The body. With a `tail`, its part before any NUL.
    pub text: Chunk,
    pub tail: Option<Tail>,
    pub is_delimited: Value,
}

/// Says whether a NUL follows the text. If one does, the body is these bytes from there on.
pub(crate) struct Tail {
    pub exists: Value,
    pub body: Chunk,
}

impl Machine<'_, '_> {
    /// Up to `most` bytes of `alphabet`, ending at the delimiter. `None` at the end of the input.
    pub(crate) fn read_line(
        &mut self,
        id: StreamId,
        most: u64,
        delimiter: u8,
        alphabet: &ValueSet,
    ) -> Step<Option<Line>> {
        let mut head = Vec::new();
        let line = |head: Vec<Value>, is_delimited| Line {
            text: Chunk { length: Value::word(head.len() as u64), bytes: head.into() },
            tail: None,
            is_delimited,
        };
        loop {
            let Stream { follower, has_more, .. } = self.stream(id);
            let is_restricted =
                *has_more || follower.as_ref().is_some_and(|set| !set.contains(delimiter.into()));
            if head.len() as u64 == most {
                return Ok(Some(line(head, Value::FALSE)));
            } else if self.stream(id).is_fresh() && !is_restricted && !self.is_drained(id)? {
                break;
            }
            let Some(byte) = self.read_byte(id)? else {
                return Ok(Some(head).filter(|head| !head.is_empty()).map(|head| line(head, Value::FALSE)));
            };
            let ends = self.is(byte, delimiter);
            if self.case(ends)? {
                return Ok(Some(line(head, Value::TRUE)));
            }
            head.push(byte);
        }
        let allowed = ValueSet::single(delimiter.into()).complement(8).intersect(alphabet);
        let mut line = self.fresh_line(id, most - head.len() as u64, delimiter, &allowed, head.is_empty())?;
        let (is_empty, is_open) = (self.is_zero(line.text.length), self.not(line.is_delimited));
        let has_no_tail = self.not(line.tail.as_ref().map_or(Value::FALSE, |tail| tail.exists));
        let is_nothing = self.and(is_empty, is_open);
        let is_nothing = self.and(is_nothing, has_no_tail);
        if head.is_empty() && self.case(is_nothing)? {
            (self.stream(id).is_drained, self.stream(id).met_end) = (Value::TRUE, Value::TRUE);
            return Ok(None);
        }
        let length = self.plus(line.text.length, head.len() as i64);
        line.text = Chunk { bytes: head.iter().chain(&*line.text.bytes).copied().collect(), length };
        Ok(Some(line))
    }

    fn fresh_line(
        &mut self,
        id: StreamId,
        room: u64,
        delimiter: u8,
        allowed: &ValueSet,
        may_split: bool,
    ) -> Step<Line> {
        let source = self.stream(id).source.clone();
        let may_start_with_nul = self.stream(id).follower.as_ref().is_none_or(|set| set.contains(0));
        let is_split = may_split && may_start_with_nul && allowed.contains(0);
        let unread = self.unread(&source);
        let current = &unread
            [..unread.iter().take(room as usize).take_while(|&&byte| allowed.contains(byte.into())).count()];
        let text = self.take_from(id, room, &allowed.intersect(&ValueSet::between(is_split.into(), 255)))?;
        let mut line = Line { text, tail: None, is_delimited: Value::FALSE };
        if is_split {
            let (start, has_nul) = (line.text.length, current.len() as u64 > line.text.length.u64());
            let exists = self.fresh_flag(has_nul)?;
            let end = self.fresh(
                64,
                ValueSet::between(0, room),
                if current.len() as u64 > start.u64() + 1 { current.len() as u64 } else { 0 },
            )?;
            let length = self.ite(exists, end, Value::word(0));
            let capacity = self.capacity(length, room)?;
            let (vars, bytes) =
                self.byte_variables(capacity, allowed, None, if has_nul { current } else { &[] })?;
            let after_nul = self.plus(start, 1);
            let is_short = self.below(end, after_nul);
            line.tail =
                Some(Tail { exists, body: Chunk { bytes, length: self.ite(is_short, after_nul, end) } });
            let whole = self.body_length(&line, room);
            let (start, end) = (self.term(start), self.term(whole));
            self.reads.add(&source, Piece::Tail { vars, start, end });
            self.reads.consume(&source, current.len() - line.text.length.u64() as usize);
        }
        let length = self.body_length(&line, room);
        let has_room = self.below(length, Value::word(room));
        let next = unread.get(current.len()).filter(|_| has_room.holds());
        if next.is_some_and(|&next| next != delimiter) {
            return Err(
                self.cut(GapKind::UnmodelledCall, "wide characters are read from input that is not ASCII")
            );
        }
        self.reads.consume(&source, next.is_some().into());
        line.is_delimited = self.fresh_flag(next.is_some())?;
        let (is_written, is_open) = (self.and(line.is_delimited, has_room), self.not(line.is_delimited));
        let written = self.resize(is_written, 64, false);
        let length = self.term(written);
        self.reads.add(&source, Piece::Bytes { vars: Default::default(), length, filler: delimiter });
        let ends = self.and(is_open, has_room);
        self.end_if(id, ends);
        Ok(line)
    }

    fn body_length(&mut self, line: &Line, most: u64) -> Value {
        let Some(tail) = &line.tail else { return line.text.length };
        let has_room = self.below(line.text.length, Value::word(most));
        let goes_on = self.and(tail.exists, has_room);
        self.ite(goes_on, tail.body.length, line.text.length)
    }

    /// The length with the delimiter, as a guarded choice. As a string, a line ends where its tail starts.
    pub(crate) fn line_length(&mut self, line: &Line, most: u64, as_string: bool) -> Value {
        let mut delimited = |length: Value| {
            let (has_room, longer) = (self.below(length, Value::word(most)), self.plus(length, 1));
            let (has_room, longer) = (self.settle(has_room), self.guarded(line.is_delimited, longer, length));
            self.guarded(has_room, longer, length)
        };
        let plain = delimited(line.text.length);
        let Some(tail) = &line.tail else { return plain };
        let with_tail = if as_string { line.text.length } else { delimited(tail.body.length) };
        let has_room = self.below(line.text.length, Value::word(most));
        let (has_room, unless_full) = (self.settle(has_room), self.guarded(tail.exists, with_tail, plain));
        self.guarded(has_room, unless_full, line.text.length)
    }
}
