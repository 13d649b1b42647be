//! Reading bytes, blocks and lines from streams and sockets.

use checks::GapKind;
use instrument::Source;
use solver::{Binary, ValueSet};

use super::{Call, Model, Returned, model, plain_name};
use crate::Step;
use crate::faults::Access;
use crate::input::{Chunk, Line, Piece};
use crate::machine::Machine;
use crate::memory::{Cell, End, Fill, KnownText};
use crate::value::Value;

pub(super) const MODELS: &[Model] = &[
    model("getchar getc fgetc _IO_getc", getc).input(),
    model("ungetc", ungetc).remembers(),
    model("__bp_await_keys", |m, call| {
        let is_raw = m.number(call, 0, 32)?;
        m.library().awaits_keys = m.split(is_raw)? != 0;
        Ok(Returned::Observed)
    }),
    model("fgets gets fgetws", fgets).input().writes(0).pauses(),
    model("getline getdelim __getdelim", getline)
        .input()
        .writes(0)
        .writes(1)
        .allocates()
        .remembers()
        .pauses(),
    model("fread", fread).input().writes(0).pauses(),
    model("read recv recvfrom", read).input().writes(1).writes(4).pauses(),
    model("recvmsg getw getwc fgetwc getwchar wscanf fwscanf", |m, call| {
        m.approximate(
            GapKind::UnmodelledCall,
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
    pub(super) fn write_chunk(&mut self, to: Value, chunk: &Chunk) -> Step {
        self.wish_longer(to, chunk.length);
        let target = self.region(to, chunk.length, Access::Write)?;
        let cells = |_: &mut Self, most| {
            chunk.bytes.iter().take(most as usize).map(|&byte| Cell::of(byte, 0, 0)).collect()
        };
        self.write_region(target, chunk.length, cells)?;
        self.know(target.0, KnownText::new(target.1, 1, chunk.length, End::Open, chunk.bytes.clone()));
        Ok(())
    }

    /// What a line of this body leaves at `at`, in place of `old`, if its body ends before that.
    fn past_body(&mut self, old: Cell, at: u64, length: Value, is_delimited: Value, end: Cell) -> Cell {
        let is_after = if at == 0 { Value::FALSE } else { self.is(length, at - 1) };
        let is_terminator = self.and(is_after, is_delimited);
        let cell = self.choose_cell(is_terminator, Cell::of(Value::byte(0), 0, 0), old, true);
        let is_end = self.is(length, at);
        self.choose_cell(is_end, end, cell, true)
    }

    /// Byte `part` of character `at` of the body, or `other` past its end.
    fn in_body(&mut self, body: &Chunk, (at, part): (u64, u64), other: Cell) -> Cell {
        let Some(&byte) = body.bytes.get(at as usize) else { return other };
        let is_body = self.below(Value::word(at), body.length);
        self.choose_cell(is_body, Cell::of(if part == 0 { byte } else { Value::byte(0) }, 0, 0), other, true)
    }

    /// Each byte is guarded first by the length of the text, which keeps later conditions to one variable.
    fn write_line(
        &mut self,
        to: Value,
        line: &Line,
        (most, delimiter): (u64, u8),
        unit: u64,
        fits: bool,
    ) -> Step {
        let mut total = Value::word(unit);
        if !fits {
            let length = self.line_length(line, most, false);
            let count = self.plus(length, 1);
            total = self.times(count, unit);
        }
        let (object, offset) = self.region(to, total, Access::Write)?;
        let room = self.range(self.state.memory.object(object).size).1.saturating_sub(offset) / unit;
        let longest = line.text.bytes.len().max(line.tail.as_ref().map_or(0, |tail| tail.body.bytes.len()));
        let count = (longest as u64 + 3).min(most + 1).min(room);
        let (zero, text) = (Cell::of(Value::byte(0), 0, 0), &line.text);
        let ending = self.choose_cell(line.is_delimited, Cell::of(Value::byte(delimiter), 0, 0), zero, true);
        let mut cells = self.fetch_cells(object, offset, count * unit);
        for (cell, byte) in cells.iter_mut().zip(0u64..) {
            let (at, part, old) = (byte / unit, byte % unit, *cell);
            let end = if at < most && part == 0 { ending } else { zero };
            *cell = self.past_body(old, at, text.length, line.is_delimited, end);
            if let Some(tail) = &line.tail {
                let rest = self.past_body(old, at, tail.body.length, line.is_delimited, end);
                let (rest, is_nul) = (self.in_body(&tail.body, (at, part), rest), self.is(text.length, at));
                let rest = self.choose_cell(is_nul, zero, rest, true);
                *cell = self.choose_cell(tail.exists, rest, *cell, true);
            }
            if at == most {
                // A full line says nothing of what follows it.
                let is_full = self.is(text.length, most);
                *cell = self.choose_cell(is_full, zero, *cell, true);
            }
            *cell = self.in_body(text, (at, part), *cell);
        }
        self.write_cells(object, offset, cells);
        let mut char = |at: u64| {
            let is_body = self.below(Value::word(at), text.length);
            let body = text.bytes.get(at as usize).copied().unwrap_or(Value::byte(delimiter));
            let char = if line.is_delimited == Value::FALSE {
                body
            } else {
                self.guarded(is_body, body, Value::byte(delimiter))
            };
            self.resize(char, 8 * unit as u32, false)
        };
        let chars: Vec<Value> = (0..count.saturating_sub(1)).map(&mut char).collect();
        let end = if line.tail.is_some() { End::Exact } else { End::Terminated };
        let length = self.line_length(line, most, true);
        self.know(object, KnownText::new(offset, unit, length, end, chars));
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
    if call.unit() > 1 {
        m.cx.bounds.insert("only ASCII where wide characters are read".to_owned());
    }
    let alphabet = ValueSet::all(if call.unit() > 1 { 7 } else { 8 });
    let Some(mut line) = m.read_line(id, most, b'\n', &alphabet)? else {
        return Ok(Returned::Value(Value::NULL));
    };
    if is_gets {
        line.is_delimited = Value::FALSE;
    }
    let fits = m.has_room_for(to, (most + 1) * call.unit());
    if !fits {
        m.wish_longer(to, line.text.length);
    }
    m.write_line(to, &line, (most, b'\n'), call.unit(), fits)?;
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
    let line = m.read_line(id, MAX_LINE, delimiter, &ValueSet::all(8))?;
    let length = line.as_ref().map_or(Value::word(u64::MAX), |line| m.line_length(line, MAX_LINE, false));
    let length = m.choose_length(length, true)?;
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
        let fits = is_new || grows || m.has_room_for(buffer, size.u64());
        m.write_line(buffer, &line, (MAX_LINE, delimiter), 1, fits)?;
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
    let chunk = if call.name != "read" || m.descriptors().is_socket(handle) {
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
        let (chunk, is_wanted) = (m.read_block(id, wanted)?, m.nonzero(wanted));
        let is_empty = m.is_zero(chunk.length);
        let is_at_end = m.and(is_wanted, is_empty);
        m.await_key(id, is_at_end)?;
        chunk
    } else {
        return Ok(Returned::Unmodelled);
    };
    m.write_chunk(to, &chunk)?;
    if let Some(peer) = call.arguments.get(4).and_then(|peer| peer.provenance.object()) {
        m.forget(peer);
    }
    Ok(Returned::Value(chunk.length))
}
