//! Standard input and open files, read by the byte, the block or the line.

use std::rc::Rc;

use instrument::Source;
use solver::ValueSet;

use super::{Chunk, Piece};
use crate::Step;
use crate::fingerprint::fingerprint;
use crate::machine::Machine;
use crate::value::Value;

ir::id!(StreamId);

/// Up to this size, a full read and a short one get paths of their own. A larger read keeps one length for
/// both, so that a parser is searched once, and on input no longer than it needs.
const MAX_RECORD: u64 = 16;

#[derive(Clone, Debug)]
pub(crate) struct Stream {
    pub source: Source,
    /// The source has no more bytes.
    pub is_drained: Value,
    /// A read has met the end, as `feof` tells.
    pub met_end: Value,
    /// Bytes that were looked at and given back, the next one last.
    pub pushed: Vec<Value>,
    /// What a `scanf` that stopped here has seen of the next byte.
    pub follower: Option<ValueSet>,
    /// `feof` has said that there is such a byte.
    pub has_more: bool,
    /// For a program that seeks: the whole file, and the position in it.
    pub whole: Option<(Chunk, Value)>,
}

fingerprint!(Stream { source, is_drained, met_end, pushed, follower, has_more, whole });

impl Stream {
    pub fn new(source: Source, whole: Option<Chunk>) -> Stream {
        let whole = whole.map(|chunk| (chunk, Value::word(0)));
        Stream {
            source,
            is_drained: Value::FALSE,
            met_end: Value::FALSE,
            pushed: Vec::new(),
            follower: None,
            has_more: false,
            whole,
        }
    }

    /// Whether a read may make up what comes next, as opposed to reading bytes that exist already.
    pub fn is_fresh(&self) -> bool {
        self.whole.is_none() && self.pushed.is_empty()
    }
}

impl Machine<'_, '_> {
    pub(crate) fn stream(&mut self, id: StreamId) -> &mut Stream {
        &mut self.library().streams[id.index()]
    }

    /// Whether an earlier read was short, so that nothing can follow.
    pub(crate) fn is_drained(&mut self, id: StreamId) -> Step<bool> {
        let is_drained = self.stream(id).is_drained;
        let is_drained = self.case(is_drained)?;
        self.stream(id).is_drained = Value::truth(is_drained);
        Ok(is_drained)
    }

    /// Whether a read has met the end. `scanf` looks one byte past what it takes, and may have met it there.
    pub(crate) fn has_met_end(&mut self, id: StreamId) -> Step<Value> {
        let stream = self.stream(id);
        let source = stream.source.clone();
        if stream.is_fresh() && stream.follower.is_some() && !stream.has_more && !self.is_drained(id)? {
            let ends = self.fresh_flag(self.unread(&source).is_empty())?;
            self.end_if(id, ends);
            let (ends, follower) = (self.term(ends), self.stream(id).follower.clone().unwrap_or_default());
            self.reads.add(&source, Piece::More(follower, ends));
            let ends = self.is_drained(id)?;
            (self.stream(id).met_end, self.stream(id).has_more) = (Value::truth(ends), !ends);
        }
        Ok(self.stream(id).met_end)
    }

    pub(crate) fn end_if(&mut self, id: StreamId, ends: Value) {
        let (source, term) = (self.stream(id).source.clone(), self.term(ends));
        self.reads.add(&source, Piece::End(term));
        (self.stream(id).is_drained, self.stream(id).met_end) = (ends, ends);
    }

    /// Takes fresh bytes, of which the first honours the follower.
    pub(crate) fn take_from(&mut self, id: StreamId, most: u64, allowed: &ValueSet) -> Step<Chunk> {
        let (source, follower) = (self.stream(id).source.clone(), self.stream(id).follower.take());
        self.take(&source, most, allowed, follower.as_ref())
    }

    /// Has the witness keep to the follower when the condition holds.
    pub(crate) fn note_follower(&mut self, id: StreamId, follower: &ValueSet, when: Value) {
        let (source, when) = (self.stream(id).source.clone(), self.term(when));
        self.reads.add(&source, Piece::Follower(follower.clone(), when));
    }

    /// Ends the run where a terminal in raw mode has no more keys.
    pub(crate) fn await_key(&mut self, id: StreamId, is_at_end: Value) -> Step {
        let waits = self.library().awaits_keys && id == StreamId(0) && self.case(is_at_end)?;
        if waits { Err(crate::Stop::Exit) } else { Ok(()) }
    }

    pub(crate) fn read_byte(&mut self, id: StreamId) -> Step<Option<Value>> {
        if let Some(byte) = self.stream(id).pushed.pop() {
            return Ok(Some(byte));
        }
        let chunk = self.read_block(id, Value::word(1))?;
        let is_empty = self.is_zero(chunk.length);
        let is_empty = self.case(is_empty)?;
        self.await_key(id, Value::truth(is_empty))?;
        self.stream(id).met_end = Value::truth(is_empty);
        Ok(chunk.bytes.first().copied().filter(|_| !is_empty))
    }

    /// As many of the `wanted` bytes as there are.
    pub(crate) fn read_block(&mut self, id: StreamId, wanted: Value) -> Step<Chunk> {
        if !self.stream(id).pushed.is_empty() {
            return self.read_pushed(id, wanted);
        }
        if let Some((file, position)) = self.stream(id).whole.clone() {
            return self.read_whole(id, &file, position, wanted);
        }
        let most = self.range(wanted).1.min(1 << 40);
        if most == 0 || self.is_drained(id)? {
            self.reads.past_end += 1;
            self.stream(id).met_end = Value::truth(most > 0);
            return Ok(Chunk { bytes: Rc::new([]), length: Value::word(0) });
        }
        if wanted.term.is_some() {
            return self.read_some(id, wanted, most);
        }
        let chunk = self.take_from(id, most, &ValueSet::all(8))?;
        self.expect_more(id, &chunk)?;
        let is_short = self.below(chunk.length, wanted);
        self.end_if(id, is_short);
        if most > MAX_RECORD {
            return Ok(chunk);
        }
        let is_short = Value::truth(self.case(is_short)?);
        (self.stream(id).is_drained, self.stream(id).met_end) = (is_short, is_short);
        Ok(if is_short.holds() { chunk } else { Chunk { length: wanted, ..chunk } })
    }

    /// The chunk holds the byte that `feof` has promised, if it has.
    pub(crate) fn expect_more(&mut self, id: StreamId, chunk: &Chunk) -> Step {
        if std::mem::take(&mut self.stream(id).has_more) {
            let has_bytes = self.nonzero(chunk.length);
            self.assume(has_bytes)?;
        }
        Ok(())
    }

    /// A read whose size depends on input: the bytes taken are as many as were asked for, or the last ones.
    fn read_some(&mut self, id: StreamId, wanted: Value, most: u64) -> Step<Chunk> {
        let source = self.stream(id).source.clone();
        let follower = self.stream(id).follower.take();
        let chunk = self.take_at_most(&source, (most, wanted.u64()), &ValueSet::all(8), follower.as_ref())?;
        let fits = self.at_most(chunk.length, wanted);
        self.assume(fits)?;
        self.expect_more(id, &chunk)?;
        let is_short = self.below(chunk.length, wanted);
        self.end_if(id, is_short);
        Ok(if self.is_drained(id)? { chunk } else { Chunk { length: wanted, ..chunk } })
    }

    fn read_pushed(&mut self, id: StreamId, wanted: Value) -> Step<Chunk> {
        let mut bytes = Vec::new();
        while let Some(&byte) = self.stream(id).pushed.last() {
            let wants_more = self.below(Value::word(bytes.len() as u64), wanted);
            if !self.case(wants_more)? {
                return Ok(Chunk { length: Value::word(bytes.len() as u64), bytes: bytes.into() });
            }
            bytes.push(byte);
            self.stream(id).pushed.pop();
        }
        let rest = self.plus(wanted, -(bytes.len() as i64));
        let rest = self.read_block(id, rest)?;
        let length = self.plus(rest.length, bytes.len() as i64);
        Ok(Chunk { bytes: bytes.iter().chain(&*rest.bytes).copied().collect(), length })
    }

    fn read_whole(&mut self, id: StreamId, file: &Chunk, position: Value, wanted: Value) -> Step<Chunk> {
        let has_more = self.below(position, file.length);
        if !self.case(has_more)? {
            self.stream(id).met_end = self.nonzero(wanted);
            return Ok(Chunk { bytes: Rc::new([]), length: Value::word(0) });
        }
        let start = self.pin(position)?;
        let left = self.sub(file.length, start);
        let is_short = match wanted.known() {
            Some(wanted) => self.below(file.length, Value::word(start.u64().saturating_add(wanted as u64))),
            None => self.below(left, wanted),
        };
        let is_short = self.case(is_short)?;
        let length = if is_short { left } else { wanted };
        let (most, end) = (self.range(length).1 as usize, self.add(start, length));
        self.stream(id).whole = Some((file.clone(), end));
        self.stream(id).met_end = Value::truth(is_short);
        Ok(Chunk {
            bytes: file.bytes.iter().skip(start.u64() as usize).take(most).copied().collect(),
            length,
        })
    }
}
