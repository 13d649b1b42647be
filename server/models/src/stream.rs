//! Standard input and open files, read by the byte, the block or the line.

use std::rc::Rc;

use checks::GapKind;
use solver::ValueSet;
use symbolic::{Chunk, Machine, Piece, Step, Stop, Value};

use crate::contents::{self, stream};
use crate::library::{Library, StreamId, Supply};

/// A read of a device that never ends gets at most so many bytes followed.
const MAX_ENDLESS: u64 = 1 << 16;
/// Up to this size, a full read and a short one get paths of their own. A larger read keeps one length for
/// both, so that a parser is searched once, and on input no longer than it needs.
const MAX_RECORD: u64 = 16;

/// Whether an earlier read was short, so that nothing can follow.
pub(crate) fn is_drained(m: &mut Machine, id: StreamId) -> Step<bool> {
    let is_drained = stream(m, id).is_drained;
    let is_drained = m.case(is_drained)?;
    stream(m, id).is_drained = Value::truth(is_drained);
    Ok(is_drained)
}

/// Whether a read has met the end. `scanf` looks one byte past what it takes, and may have met it there.
pub(crate) fn has_met_end(m: &mut Machine, id: StreamId) -> Step<Value> {
    let own = stream(m, id);
    let source = own.source.clone();
    if own.is_fresh() && own.follower.is_some() && !own.has_more && !is_drained(m, id)? {
        let ends = m.fresh_flag(m.unread(&source).is_empty())?;
        end_if(m, id, ends);
        let (ends, follower) = (m.term(ends), stream(m, id).follower.clone().unwrap_or_default());
        m.reads().add(&source, Piece::More(follower, ends));
        let ends = is_drained(m, id)?;
        (stream(m, id).met_end, stream(m, id).has_more) = (Value::truth(ends), !ends);
    }
    Ok(stream(m, id).met_end)
}

pub(crate) fn end_if(m: &mut Machine, id: StreamId, ends: Value) {
    let (source, term) = (stream(m, id).source.clone(), m.term(ends));
    m.reads().add(&source, Piece::End(term));
    (stream(m, id).is_drained, stream(m, id).met_end) = (ends, ends);
}

/// Takes fresh bytes, of which the first honours the follower.
pub(crate) fn take_from(m: &mut Machine, id: StreamId, most: u64, allowed: &ValueSet) -> Step<Chunk> {
    let (source, follower) = (stream(m, id).source.clone(), stream(m, id).follower.take());
    let now = stream(m, id).gets_now.take().unwrap_or(most);
    m.take_at_most(&source, (most, now), allowed, follower.as_ref())
}

/// Has the witness keep to the follower when the condition holds.
pub(crate) fn note_follower(m: &mut Machine, id: StreamId, follower: &ValueSet, when: Value) {
    let (source, when) = (stream(m, id).source.clone(), m.term(when));
    m.reads().add(&source, Piece::Follower(follower.clone(), when));
}

/// Ends the run where a terminal in raw mode has no more keys.
pub(crate) fn await_key(m: &mut Machine, id: StreamId, is_at_end: Value) -> Step {
    let waits = m.part::<Library>().awaits_keys && id == StreamId(0) && m.case(is_at_end)?;
    if waits { Err(Stop::Exit) } else { Ok(()) }
}

pub(crate) fn read_byte(m: &mut Machine, id: StreamId) -> Step<Option<Value>> {
    if let Some(byte) = stream(m, id).pushed.pop() {
        return Ok(Some(byte));
    }
    let chunk = read_block(m, id, Value::word(1))?;
    let is_empty = m.is_zero(chunk.length);
    let is_empty = m.case(is_empty)?;
    await_key(m, id, Value::truth(is_empty))?;
    stream(m, id).met_end = Value::truth(is_empty);
    Ok(chunk.bytes.first().copied().filter(|_| !is_empty))
}

/// As many of the `wanted` bytes as there are.
pub(crate) fn read_block(m: &mut Machine, id: StreamId, wanted: Value) -> Step<Chunk> {
    if !stream(m, id).pushed.is_empty() {
        return read_pushed(m, id, wanted);
    }
    match stream(m, id).supply {
        Supply::Unread => {}
        Supply::File | Supply::Pipe => return read_whole(m, id, wanted),
        Supply::Random | Supply::Zeros => return read_endless(m, id, wanted),
    }
    let most = m.range(wanted).1.min(1 << 40);
    if most == 0 || is_drained(m, id)? {
        m.reads().note_past_end();
        stream(m, id).met_end = Value::truth(most > 0);
        return Ok(Chunk { bytes: Rc::new([]), length: Value::word(0) });
    }
    if wanted.term.is_some() {
        return read_some(m, id, wanted, most);
    }
    let chunk = take_from(m, id, most, &ValueSet::all(8))?;
    expect_more(m, id, &chunk)?;
    let is_short = m.below(chunk.length, wanted);
    end_if(m, id, is_short);
    if most > MAX_RECORD {
        return Ok(chunk);
    }
    let is_short = Value::truth(m.case(is_short)?);
    (stream(m, id).is_drained, stream(m, id).met_end) = (is_short, is_short);
    Ok(if is_short.holds() { chunk } else { Chunk { length: wanted, ..chunk } })
}

/// The chunk holds the byte that `feof` has promised, if it has.
pub(crate) fn expect_more(m: &mut Machine, id: StreamId, chunk: &Chunk) -> Step {
    if std::mem::take(&mut stream(m, id).has_more) {
        let has_bytes = m.nonzero(chunk.length);
        m.assume(has_bytes)?;
    }
    Ok(())
}

/// A read whose size depends on input: the bytes taken are as many as were asked for, or the last ones.
fn read_some(m: &mut Machine, id: StreamId, wanted: Value, most: u64) -> Step<Chunk> {
    let source = stream(m, id).source.clone();
    let follower = stream(m, id).follower.take();
    let now = stream(m, id).gets_now.take().unwrap_or(u64::MAX).min(wanted.u64());
    let chunk = m.take_at_most(&source, (most, now), &ValueSet::all(8), follower.as_ref())?;
    let fits = m.at_most(chunk.length, wanted);
    m.assume(fits)?;
    expect_more(m, id, &chunk)?;
    let is_short = m.below(chunk.length, wanted);
    end_if(m, id, is_short);
    Ok(if is_drained(m, id)? { chunk } else { Chunk { length: wanted, ..chunk } })
}

fn read_pushed(m: &mut Machine, id: StreamId, wanted: Value) -> Step<Chunk> {
    let mut bytes = Vec::new();
    while let Some(&byte) = stream(m, id).pushed.last() {
        let wants_more = m.below(Value::word(bytes.len() as u64), wanted);
        if !m.case(wants_more)? {
            return Ok(Chunk { length: Value::word(bytes.len() as u64), bytes: bytes.into() });
        }
        bytes.push(byte);
        stream(m, id).pushed.pop();
    }
    let rest = m.plus(wanted, -(bytes.len() as i64));
    let rest = read_block(m, id, rest)?;
    let length = m.plus(rest.length, bytes.len() as i64);
    Ok(Chunk { bytes: bytes.iter().chain(&*rest.bytes).copied().collect(), length })
}

fn read_whole(m: &mut Machine, id: StreamId, wanted: Value) -> Step<Chunk> {
    let (file, position) = (stream(m, id).file, stream(m, id).position);
    let Some(file) = file.map_or(Ok(None), |file| contents::whole(m, file))? else {
        return Err(
            m.cut(GapKind::UnmodelledCall, "the program reads a file whose contents were not followed")
        );
    };
    let has_more = m.below(position, file.length);
    if !m.case(has_more)? {
        stream(m, id).met_end = m.nonzero(wanted);
        return Ok(Chunk { bytes: Rc::new([]), length: Value::word(0) });
    }
    let start = m.concretise(position)?;
    let left = m.sub(file.length, start);
    let is_short = match wanted.known() {
        Some(wanted) => m.below(file.length, Value::word(start.u64().saturating_add(wanted as u64))),
        None => m.below(left, wanted),
    };
    let is_short = m.case(is_short)?;
    let length = if is_short { left } else { wanted };
    let (most, end) = (m.range(length).1 as usize, m.add(start, length));
    (stream(m, id).position, stream(m, id).met_end) = (end, Value::truth(is_short));
    Ok(Chunk { bytes: file.bytes.iter().skip(start.u64() as usize).take(most).copied().collect(), length })
}

fn read_endless(m: &mut Machine, id: StreamId, wanted: Value) -> Step<Chunk> {
    let (length, source) = (m.concretise(wanted)?, stream(m, id).source.clone());
    if length.u64() > MAX_ENDLESS {
        return Err(m.cut(GapKind::LargeObject, "a read of over 64 KiB from a device was not followed"));
    }
    let mut bytes = m.unread(&source).to_vec();
    bytes.resize(length.u64() as usize, 0);
    let is_random = stream(m, id).supply == Supply::Random;
    Ok(Chunk {
        bytes: if is_random {
            m.take_exactly(&source, &bytes)?
        } else {
            vec![Value::byte(0); bytes.len()].into()
        },
        length,
    })
}

pub(crate) fn is_empty_pipe(m: &mut Machine, id: StreamId) -> Value {
    let own = stream(m, id);
    let (file, position) = (own.file.filter(|_| own.supply == Supply::Pipe && own.reads), own.position);
    file.and_then(|file| contents::length(m, file)).map_or(Value::FALSE, |length| m.at_most(length, position))
}
