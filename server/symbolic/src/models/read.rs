//! Reading bytes, blocks and lines from streams and sockets.

use ir::Source;
use solver::{Binary, ValueSet};

use super::{Call, Model, Returned, model, plain_name};
use crate::Step;
use crate::checks::Access;
use crate::input::{Chunk, Line, Piece, StreamId};
use crate::machine::Machine;
use crate::memory::{Cell, End, Fill, KnownText};
use crate::value::Value;

pub(super) const MODELS: &[Model] = &[
    model("getchar getc fgetc _IO_getc", getc).input(),
    model("ungetc", ungetc).remembers(),
    model("fgets gets", fgets).input().writes(0).pauses(),
    model("getline getdelim __getdelim", getline)
        .input()
        .writes(0)
        .writes(1)
        .allocates()
        .remembers()
        .pauses(),
    model("fread", fread).input().writes(0).pauses(),
    model("read recv recvfrom", read).input().writes(1).writes(4).pauses(),
    model("readv pread pread64 recvmsg getw getwc fgetwc getwchar fgetws wscanf fwscanf", |m, call| {
        m.approximate(
            "unmodelled-call",
            format!("`{}` has no model, so what it reads is not input", call.name),
        );
        Ok(Returned::Unmodelled)
    })
    .input()
    .writes_from(0)
    .pauses(),
];

/// The longest line that a function with no limit of its own reads.
const MAX_LINE: u64 = 1 << 30;
/// The size of the buffer that `getline` starts with.
const FIRST_LINE_BUFFER: u64 = 120;

impl Machine<'_, '_> {
    /// The input stream of this argument, or standard input for a function that takes none.
    pub(super) fn input_stream(&mut self, call: &Call, position: Option<usize>) -> Step<Option<StreamId>> {
        let Some(position) = position else { return Ok(Some(StreamId(0))) };
        let handle = self.handle(call, position)?;
        let stream = self.stream_of(handle);
        if stream.is_none() && self.state.library.wrote_input {
            self.approximate("unmodelled-call", "the program may read back input that it wrote to a file");
        }
        Ok(stream)
    }

    pub(super) fn write_chunk(&mut self, to: Value, chunk: &Chunk) -> Step {
        self.wish_longer(to, chunk.length);
        let target = self.region(to, chunk.length, Access::Write)?;
        let cells = |_: &mut Self, most| {
            chunk.bytes.iter().take(most as usize).map(|&byte| Cell::of(byte, 0, 0)).collect()
        };
        self.write_region(target, chunk.length, cells)?;
        let known = KnownText { offset: target.1, unit: 1, length: chunk.length, end: End::Open };
        self.state.memory.object_mut(target.0).text = Some(known);
        Ok(())
    }

    /// The length of the line with its delimiter, which a body of `most` bytes does not get.
    fn line_length(&mut self, line: &Line, most: u64) -> Value {
        let has_room = self.below(line.body.length, Value::word(most));
        let has_room = self.settle(has_room);
        let is_delimited = self.and(line.is_delimited, has_room);
        let extra = self.resize(is_delimited, 64, false);
        self.add(line.body.length, extra)
    }

    /// Each byte is guarded by the length of the body alone, which keeps later conditions to one variable.
    fn write_line(&mut self, to: Value, line: &Line, (most, delimiter): (u64, u8)) -> Step {
        let length = self.line_length(line, most);
        let total = self.plus(length, 1);
        self.wish_longer(to, length);
        let (object, offset) = self.region(to, total, Access::Write)?;
        let room = self.range(self.state.memory.object(object).size).1.saturating_sub(offset);
        let count = (line.body.bytes.len() as u64 + 2).min(most + 1).min(room);
        let (zero, body) = (Cell::of(Value::byte(0), 0, 0), line.body.length);
        let end = self.ite(line.is_delimited, Value::byte(delimiter), Value::byte(0));
        let mut cells = self.fetch_cells(object, offset, count);
        for (cell, at) in cells.iter_mut().zip(0u64..) {
            let is_after = if at == 0 { Value::FALSE } else { self.is(body, at - 1) };
            let is_terminator = self.and(is_after, line.is_delimited);
            *cell = self.choose_cell(is_terminator, zero, *cell, true);
            let is_end = self.is(body, at);
            *cell = self.choose_cell(is_end, if at < most { Cell::of(end, 0, 0) } else { zero }, *cell, true);
            if let Some(&byte) = line.body.bytes.get(at as usize) {
                let is_body = self.below(Value::word(at), body);
                *cell = self.choose_cell(is_body, Cell::of(byte, 0, 0), *cell, true);
            }
        }
        self.write_cells(object, offset, cells);
        self.state.memory.object_mut(object).text =
            Some(KnownText { offset, unit: 1, length: body, end: End::Terminated });
        Ok(())
    }
}

fn getc(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let position = (plain_name(call.name) != "getchar").then_some(0);
    let Some(id) = m.input_stream(call, position)? else { return Ok(Returned::Unmodelled) };
    Ok(Returned::Value(m.read_byte(id)?.map_or(Value::int(-1), |byte| m.resize(byte, 32, false))))
}

fn ungetc(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let char = m.number(call, 0, 32)?;
    let Some(id) = m.input_stream(call, Some(1))? else { return Ok(Returned::Unmodelled) };
    let is_end = m.is(char, u32::MAX);
    if m.case(is_end)? {
        return Ok(Returned::Value(char));
    }
    let byte = m.resize(char, 8, false);
    m.stream(id).pushed.push(byte);
    m.stream(id).met_end = Value::FALSE;
    Ok(Returned::Value(m.resize(byte, 32, false)))
}

fn fgets(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (to, is_gets) = (m.pointer(call, 0), call.name == "gets");
    let Some(id) = m.input_stream(call, (!is_gets).then_some(2))? else { return Ok(Returned::Unmodelled) };
    let size = if is_gets { Value::int(MAX_LINE as i32) } else { m.number(call, 1, 32)? };
    let Ok(most) = u64::try_from(m.pin(size)?.i64() - 1) else { return Ok(Returned::Value(Value::NULL)) };
    let Some(mut line) = m.read_line(id, most, b'\n')? else { return Ok(Returned::Value(Value::NULL)) };
    if is_gets {
        line.is_delimited = Value::FALSE;
    }
    m.write_line(to, &line, (most, b'\n'))?;
    Ok(Returned::Value(to))
}

fn getline(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (buffer_at, size_at, is_line) = (m.pointer(call, 0), m.pointer(call, 1), call.name == "getline");
    let delimiter = if is_line { Value::byte(b'\n') } else { m.number(call, 2, 8)? };
    let delimiter = m.split(delimiter)? as u8;
    let Some(id) = m.input_stream(call, Some(if is_line { 2 } else { 3 }))? else {
        return Ok(Returned::Unmodelled);
    };
    let old = m.load(buffer_at, 8)?;
    let mut size = if m.is_null(old)? { Value::word(0) } else { m.load(size_at, 8)? };
    let is_new = m.split(size)? == 0;
    size = if is_new { Value::word(FIRST_LINE_BUFFER) } else { Value::word(size.u64()) };
    let line = m.read_line(id, MAX_LINE, delimiter)?;
    let length = line.as_ref().map_or(Value::word(u64::MAX), |line| m.line_length(line, MAX_LINE));
    let needed = m.plus(length, 1);
    let grows = m.below(size, needed);
    let grows = m.case(grows)?;
    let mut buffer = old;
    if is_new || grows {
        let doubled = m.times(size, 2);
        let is_double = m.below(needed, doubled);
        size = if grows { m.ite(is_double, doubled, needed) } else { size };
        if let Some(old) = m.check_free(old)?.filter(|_| !is_new) {
            m.release(old);
        }
        m.result(call)?;
        let base = m.read_word(buffer_at.u64());
        buffer = m.add_block(base, size, Fill::Unset);
        m.store(buffer_at, buffer)?;
        m.store(size_at, size)?;
    }
    if let Some(line) = line {
        m.write_line(buffer, &line, (MAX_LINE, delimiter))?;
    }
    Ok(Returned::Value(length))
}

fn fread(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (to, size, count) = (m.pointer(call, 0), m.size(call, 1)?, m.size(call, 2)?);
    let Some(id) = m.input_stream(call, Some(3))? else { return Ok(Returned::Unmodelled) };
    let wanted = m.binary(Binary::Mul, size, count);
    let is_nothing = m.is_zero(wanted);
    if m.case(is_nothing)? {
        return Ok(Returned::Value(Value::word(0)));
    }
    let chunk = m.read_block(id, wanted)?;
    m.write_chunk(to, &chunk)?;
    Ok(Returned::Value(if chunk.length == wanted {
        count
    } else {
        m.binary(Binary::UnsignedDiv, chunk.length, size)
    }))
}

fn read(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (handle, to, wanted) = (m.handle(call, 0)?, m.pointer(call, 1), m.size(call, 2)?);
    // The kernel refuses a size that no buffer has.
    let is_absurd = m.below(Value::word(1 << 46), wanted);
    let chunk = if call.name != "read" || m.is_socket(handle) {
        let source = Source::Message(m.note()? as u32);
        let most = m.range(wanted).1.min(1 << 30);
        let chunk = m.take(&source, most, &ValueSet::all(8), None)?;
        let always = m.cx.terms.boolean(true);
        m.reads.add(&source, Piece::End(always));
        Chunk { length: m.min(chunk.length, wanted), ..chunk }
    } else if let Some(id) = m.input_stream(call, Some(0))? {
        if m.case(is_absurd)? {
            return Ok(Returned::Value(Value::word(u64::MAX)));
        }
        m.read_block(id, wanted)?
    } else {
        return Ok(Returned::Unmodelled);
    };
    m.write_chunk(to, &chunk)?;
    if let Some(peer) = call.arguments.get(4).and_then(|peer| peer.origin.object()) {
        m.forget(peer);
    }
    Ok(Returned::Value(chunk.length))
}
