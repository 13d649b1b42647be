//! Lines of input. One is made up as text, then perhaps a NUL and other bytes, so that its length as a string
//! is a variable and no formula.

use checks::GapKind;
use solver::ValueSet;
use symbolic::{Chunk, Machine, Piece, Step, Value};

use crate::contents::stream;
use crate::library::{Stream, StreamId};
use crate::stream::{end_if, is_drained, read_byte, take_from};

/// A body, and then the delimiter if `is_delimited`. A body of the greatest length never has one.
#[derive(Clone)]
pub(crate) struct Line {
    /// The body. With a `tail`, its part before any NUL.
    pub text: Chunk,
    pub tail: Option<Tail>,
    pub is_delimited: Value,
}

/// Says whether a NUL follows the text. If one does, the body is these bytes from there on.
#[derive(Clone)]
pub(crate) struct Tail {
    pub exists: Value,
    pub body: Chunk,
}

/// Up to `most` bytes of `alphabet`, ending at the delimiter. `None` at the end of the input.
pub(crate) fn read_line(
    m: &mut Machine,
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
        let Stream { follower, has_more, .. } = stream(m, id);
        let is_restricted = *has_more || follower.as_ref().is_some_and(|set| !set.contains(delimiter.into()));
        if head.len() as u64 == most {
            return Ok(Some(line(head, Value::FALSE)));
        } else if stream(m, id).is_fresh() && !is_restricted && !is_drained(m, id)? {
            break;
        }
        let Some(byte) = read_byte(m, id)? else {
            return Ok(Some(head).filter(|head| !head.is_empty()).map(|head| line(head, Value::FALSE)));
        };
        let ends = m.is(byte, delimiter);
        if m.case(ends)? {
            return Ok(Some(line(head, Value::TRUE)));
        }
        head.push(byte);
    }
    let allowed = ValueSet::single(delimiter.into()).complement(8).intersect(alphabet);
    let mut line = fresh_line(m, id, most - head.len() as u64, delimiter, &allowed, head.is_empty())?;
    let (is_empty, is_open) = (m.is_zero(line.text.length), m.not(line.is_delimited));
    let has_no_tail = m.not(line.tail.as_ref().map_or(Value::FALSE, |tail| tail.exists));
    let is_nothing = m.and(is_empty, is_open);
    let is_nothing = m.and(is_nothing, has_no_tail);
    if head.is_empty() && m.case(is_nothing)? {
        (stream(m, id).is_drained, stream(m, id).met_end) = (Value::TRUE, Value::TRUE);
        return Ok(None);
    }
    let length = m.plus(line.text.length, head.len() as i64);
    line.text = Chunk { bytes: head.iter().chain(&*line.text.bytes).copied().collect(), length };
    Ok(Some(line))
}

fn fresh_line(
    m: &mut Machine,
    id: StreamId,
    room: u64,
    delimiter: u8,
    allowed: &ValueSet,
    may_split: bool,
) -> Step<Line> {
    let source = stream(m, id).source.clone();
    let may_start_with_nul = stream(m, id).follower.as_ref().is_none_or(|set| set.contains(0));
    let is_split = may_split && may_start_with_nul && allowed.contains(0);
    let unread = m.unread(&source);
    let current = &unread
        [..unread.iter().take(room as usize).take_while(|&&byte| allowed.contains(byte.into())).count()];
    let text = take_from(m, id, room, &allowed.intersect(&ValueSet::between(is_split.into(), 255)))?;
    let mut line = Line { text, tail: None, is_delimited: Value::FALSE };
    if is_split {
        let (start, has_nul) = (line.text.length, current.len() as u64 > line.text.length.u64());
        let exists = m.fresh_flag(has_nul)?;
        let end = m.fresh(
            64,
            ValueSet::between(0, room),
            if current.len() as u64 > start.u64() + 1 { current.len() as u64 } else { 0 },
        )?;
        let length = m.ite(exists, end, Value::word(0));
        let capacity = m.capacity(length, room)?;
        let (vars, bytes) = m.byte_variables(capacity, allowed, None, if has_nul { current } else { &[] })?;
        let after_nul = m.plus(start, 1);
        let is_short = m.below(end, after_nul);
        line.tail = Some(Tail { exists, body: Chunk { bytes, length: m.ite(is_short, after_nul, end) } });
        let whole = body_length(m, &line, room);
        let (start, end) = (m.term(start), m.term(whole));
        m.reads().add(&source, Piece::Tail { vars, start, end });
        m.reads().consume(&source, current.len() - line.text.length.u64() as usize);
    }
    let length = body_length(m, &line, room);
    let has_room = m.below(length, Value::word(room));
    let next = unread.get(current.len()).filter(|_| has_room.holds());
    if next.is_some_and(|&next| next != delimiter) {
        return Err(m.cut(GapKind::UnmodelledCall, "wide characters are read from input that is not ASCII"));
    }
    m.reads().consume(&source, next.is_some().into());
    line.is_delimited = m.fresh_flag(next.is_some())?;
    let (is_written, is_open) = (m.and(line.is_delimited, has_room), m.not(line.is_delimited));
    let written = m.resize(is_written, 64, false);
    let length = m.term(written);
    m.reads().add(&source, Piece::Bytes { vars: Default::default(), length, filler: delimiter });
    let ends = m.and(is_open, has_room);
    end_if(m, id, ends);
    Ok(line)
}

fn body_length(m: &mut Machine, line: &Line, most: u64) -> Value {
    let Some(tail) = &line.tail else { return line.text.length };
    let has_room = m.below(line.text.length, Value::word(most));
    let goes_on = m.and(tail.exists, has_room);
    m.ite(goes_on, tail.body.length, line.text.length)
}

/// The length with the delimiter, as a guarded choice. As a string, a line ends where its tail starts.
pub(crate) fn line_length(m: &mut Machine, line: &Line, most: u64, as_string: bool) -> Value {
    let mut delimited = |length: Value| {
        let (has_room, longer) = (m.below(length, Value::word(most)), m.plus(length, 1));
        let (has_room, longer) = (m.settle(has_room), m.guarded(line.is_delimited, longer, length));
        m.guarded(has_room, longer, length)
    };
    let plain = delimited(line.text.length);
    let Some(tail) = &line.tail else { return plain };
    let with_tail = if as_string { line.text.length } else { delimited(tail.body.length) };
    let has_room = m.below(line.text.length, Value::word(most));
    let (has_room, unless_full) = (m.settle(has_room), m.guarded(tail.exists, with_tail, plain));
    m.guarded(has_room, unless_full, line.text.length)
}
