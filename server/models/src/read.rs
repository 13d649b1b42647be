//! Reading bytes, blocks and lines from streams and sockets.

use checks::{Bound, GapKind};
use instrument::{FailureKind, Stream};
use solver::{Binary, ValueSet};
use symbolic::{
    Access, Call, Cell, Chunk, End, Fill, KnownText, Machine, Piece, Returned, Shows, Spec, Step, Uses,
    Value, spec,
};

use crate::contents::stream;
use crate::descriptors::{Descriptors, Open, handle, input_stream, is_readable, open_or_inherited};
use crate::errors::{Habits, READING};
use crate::failures::{self, Failures, Numbered};
use crate::library::{Library, StreamId};
use crate::line::{Line, line_length, read_line};
use crate::stream::{await_key, is_drained, is_empty_pipe, read_block, read_byte};

/// A read from a stream, which returns `result` if it fails.
pub(crate) const fn reading(
    names: &'static str,
    model: fn(&mut Machine, &mut Call) -> Step<Returned>,
    result: i64,
    stream: Stream,
) -> Spec {
    spec(names, model).input().fails_with(Some(result), READING).shows(Shows::InStream).on_stream(stream)
}

pub(crate) const SPECS: &[Spec] = &[
    reading("getchar", getc, -1, Stream::Input),
    reading("getc fgetc _IO_getc", getc, -1, Stream::Argument(0)),
    spec("ungetc", ungetc).remembers(),
    spec("__bp_await_keys", |m, call| {
        let is_raw = m.number(call, 0, 32)?;
        m.part::<Library>().awaits_keys = m.split(is_raw)? != 0;
        Ok(Returned::Observed)
    }),
    reading("fgets", fgets, 0, Stream::Argument(2)).wide("fgetws").writes(0).pauses(),
    reading("gets", fgets, 0, Stream::Input).writes(0).pauses(),
    reading("getline", getline, -1, Stream::Argument(2)).writes(0).writes(1).allocates().remembers().pauses(),
    reading("getdelim __getdelim", getline, -1, Stream::Argument(3))
        .writes(0)
        .writes(1)
        .allocates()
        .remembers()
        .pauses(),
    reading("fread", fread, 0, Stream::Argument(3)).writes(0).pauses(),
    spec("read", read).input().writes(1).pauses().fails(READING).or_short(2),
    spec("getw getwc fgetwc getwchar wscanf fwscanf", |m, call| {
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

/// What a line of this body leaves at `at`, in place of `old`, if its body ends before that.
fn past_body(m: &mut Machine, old: Cell, at: u64, length: Value, is_delimited: Value, end: Cell) -> Cell {
    let is_after = if at == 0 { Value::FALSE } else { m.is(length, at - 1) };
    let is_terminator = m.and(is_after, is_delimited);
    let cell = m.choose_cell(is_terminator, Cell::of(Value::byte(0), 0, 0), old, true);
    let is_end = m.is(length, at);
    m.choose_cell(is_end, end, cell, true)
}

/// Byte `part` of character `at` of the body, or `other` past its end.
fn in_body(m: &mut Machine, body: &Chunk, (at, part): (u64, u64), other: Cell) -> Cell {
    let Some(&byte) = body.bytes.get(at as usize) else { return other };
    let is_body = m.below(Value::word(at), body.length);
    m.choose_cell(is_body, Cell::of(if part == 0 { byte } else { Value::byte(0) }, 0, 0), other, true)
}

/// Each byte is guarded first by the length of the text, which keeps later conditions to one variable.
fn write_line(
    m: &mut Machine,
    to: Value,
    line: &Line,
    (most, delimiter): (u64, u8),
    unit: u64,
    fits: bool,
) -> Step {
    let mut total = Value::word(unit);
    if !fits {
        let length = line_length(m, line, most, false);
        let count = m.plus(length, 1);
        total = m.times(count, unit);
    }
    let (object, offset) = m.region(to, total, Access::Write)?;
    // The terms of a very long line would fill the memory, so its shape is decided and its sure part is plain.
    let (mut line, mut least) = (line.clone(), 0);
    if line.text.bytes.len() as u64 > symbolic::CAPACITIES[2] {
        let has_tail = m.case(line.tail.as_ref().map_or(Value::FALSE, |tail| tail.exists))?;
        line.tail.take_if(|_| !has_tail);
        line.is_delimited = Value::truth(m.case(line.is_delimited)?);
        if let Some(tail) = &mut line.tail {
            (tail.exists, tail.body.length) = (Value::TRUE, m.concretise(tail.body.length)?);
            line.text.length = m.concretise(line.text.length)?;
        }
        least = m.range(line.text.length).0;
    }
    let line = &line;
    let room = m.range(m.object(object).size).1.saturating_sub(offset) / unit;
    let longest = line.text.bytes.len().max(line.tail.as_ref().map_or(0, |tail| tail.body.bytes.len()));
    let count = (longest as u64 + 3).min(most + 1).min(room);
    let (zero, text) = (Cell::of(Value::byte(0), 0, 0), &line.text);
    let ending = m.choose_cell(line.is_delimited, Cell::of(Value::byte(delimiter), 0, 0), zero, true);
    let mut cells = m.fetch_cells(object, offset, count * unit);
    for (cell, byte) in cells.iter_mut().zip(0u64..) {
        let (at, part, old) = (byte / unit, byte % unit, *cell);
        if at < least {
            *cell = Cell::of(if part == 0 { text.bytes[at as usize] } else { Value::byte(0) }, 0, 0);
            continue;
        }
        let end = if at < most && part == 0 { ending } else { zero };
        *cell = past_body(m, old, at, text.length, line.is_delimited, end);
        if let Some(tail) = &line.tail {
            let rest = past_body(m, old, at, tail.body.length, line.is_delimited, end);
            let (rest, is_nul) = (in_body(m, &tail.body, (at, part), rest), m.is(text.length, at));
            let rest = m.choose_cell(is_nul, zero, rest, true);
            *cell = m.choose_cell(tail.exists, rest, *cell, true);
        }
        if at == most {
            // A full line says nothing of what follows it.
            let is_full = m.is(text.length, most);
            *cell = m.choose_cell(is_full, zero, *cell, true);
        }
        *cell = in_body(m, text, (at, part), *cell);
    }
    m.write_cells(object, offset, cells);
    let mut char = |at: u64| {
        let is_body = if at < least { Value::TRUE } else { m.below(Value::word(at), text.length) };
        let body = text.bytes.get(at as usize).copied().unwrap_or(Value::byte(delimiter));
        let char = if line.is_delimited == Value::FALSE {
            body
        } else {
            m.guarded(is_body, body, Value::byte(delimiter))
        };
        m.resize(char, 8 * unit as u32, false)
    };
    let chars: Vec<Value> = (0..count.saturating_sub(1)).map(&mut char).collect();
    let end = if line.tail.is_some() { End::Exact } else { End::Terminated };
    let length = line_length(m, line, most, true);
    m.know(object, KnownText::new(offset, unit, length, end, chars));
    Ok(())
}

fn getc(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let position = (call.name != "getchar").then_some(0);
    let Some(id) = input_stream(m, call, position)? else { return Ok(Returned::Unmodelled) };
    Ok(Returned::Value(read_byte(m, id)?.map_or(Value::int(-1), |byte| m.resize(byte, 32, false))))
}

fn ungetc(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let char = m.number(call, 0, 32)?;
    let Some(id) = input_stream(m, call, Some(1))? else { return Ok(Returned::Unmodelled) };
    let is_end = m.is(char, u32::MAX);
    if m.case(is_end)? {
        return Ok(Returned::Value(char));
    }
    let byte = m.resize(char, 8, false);
    stream(m, id).pushed.push(byte);
    stream(m, id).met_end = Value::FALSE;
    Ok(Returned::Value(m.resize(byte, 32, false)))
}

fn fgets(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (to, is_gets) = (m.pointer(call, 0), call.name == "gets");
    let Some(id) = input_stream(m, call, (!is_gets).then_some(2))? else { return Ok(Returned::Unmodelled) };
    let size = if is_gets { Value::int(MAX_LINE as i32) } else { m.number(call, 1, 32)? };
    let Ok(most) = u64::try_from(m.concretise(size)?.i64() - 1) else {
        return Ok(Returned::Value(Value::NULL));
    };
    if call.unit > 1 {
        m.note_bound(Bound::AsciiWideInput);
    }
    let alphabet = ValueSet::all(if call.unit > 1 { 7 } else { 8 });
    let Some(mut line) = read_line(m, id, most, b'\n', &alphabet)? else {
        return Ok(Returned::Value(Value::NULL));
    };
    if is_gets {
        line.is_delimited = Value::FALSE;
    }
    let fits = m.has_room_for(to, (most + 1) * call.unit);
    if !fits {
        m.note_capacities(to, line.text.length);
    }
    write_line(m, to, &line, (most, b'\n'), call.unit, fits)?;
    Ok(Returned::Value(to))
}

fn getline(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (buffer_at, size_at, is_line) = (m.pointer(call, 0), m.pointer(call, 1), call.name == "getline");
    let delimiter = if is_line { Value::byte(b'\n') } else { m.number(call, 2, 8)? };
    let delimiter = m.split(delimiter)? as u8;
    let Some(id) = input_stream(m, call, Some(if is_line { 2 } else { 3 }))? else {
        return Ok(Returned::Unmodelled);
    };
    let old = m.load(buffer_at, 8)?;
    let mut size = if m.is_null(old)? { Value::word(0) } else { m.load(size_at, 8)? };
    let is_new = m.split(size)? == 0;
    size = if is_new { Value::word(FIRST_LINE_BUFFER) } else { Value::word(size.u64()) };
    let line = read_line(m, id, MAX_LINE, delimiter, &ValueSet::all(8))?;
    let length = line.as_ref().map_or(Value::word(u64::MAX), |line| line_length(m, line, MAX_LINE, false));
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
        let (base, real) = (m.read_word(buffer_at.u64()), m.read_word(size_at.u64()));
        if real != size.u64() {
            m.approximate(GapKind::Concretised, "the size of the buffer of a long line was held as it was");
            size = Value::word(real);
        }
        buffer = m.add_block(base, size, Fill::Uninit);
        m.store(buffer_at, buffer)?;
        m.store(size_at, size)?;
    }
    if let Some(line) = line {
        let fits = is_new || grows || m.has_room_for(buffer, size.u64());
        write_line(m, buffer, &line, (MAX_LINE, delimiter), 1, fits)?;
    }
    Ok(Returned::Value(length))
}

fn fread(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (to, size, count) = (m.pointer(call, 0), m.size(call, 1)?, m.size(call, 2)?);
    let Some(id) = input_stream(m, call, Some(3))? else { return Ok(Returned::Unmodelled) };
    let wanted = m.binary(Binary::Mul, size, count);
    let is_nothing = m.is_zero(wanted);
    if m.case(is_nothing)? {
        return Ok(Returned::Value(Value::word(0)));
    }
    let chunk = read_block(m, id, wanted)?;
    m.write_chunk(to, &chunk)?;
    Ok(Returned::Value(if chunk.length == wanted {
        count
    } else {
        m.binary(Binary::UnsignedDiv, chunk.length, size)
    }))
}

fn read(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (handle, to, wanted) = (handle(m, call, 0)?, m.pointer(call, 1), m.size(call, 2)?);
    let id = match open_or_inherited(m, handle)? {
        Some(Open::Socket(_)) => return crate::sockets::receive(m, call, 0),
        Some(Open::Stream(id)) if is_readable(m, id) => id,
        Some(Open::Stream(id)) if !stream(m, id).reads => return Ok(Returned::Observed),
        None if call.get(0).bits as i32 == -1 => return Ok(Returned::Observed),
        _ => return Ok(Returned::Unmodelled),
    };
    // The kernel refuses a size that no buffer has.
    let (is_absurd, is_empty) = (m.below(Value::word(1 << 46), wanted), is_empty_pipe(m, id));
    if m.case(is_absurd)? {
        return Ok(Returned::Value(Value::word(u64::MAX)));
    } else if m.case(is_empty)? {
        return read_empty_pipe(m, id);
    }
    let may_be_short = stream(m, id).file.is_none() && m.sites().failing.contains_key(&call.callee);
    if may_be_short {
        resume_if_short(m, id)?;
    }
    let (chunk, is_wanted) = (read_block(m, id, wanted)?, m.nonzero(wanted));
    stream(m, id).gets_now = None;
    stream(m, id).last_length =
        Some(chunk.length).filter(|_| may_be_short && wanted.known().is_none_or(|wanted| wanted > 1));
    let is_empty = m.is_zero(chunk.length);
    let is_at_end = m.and(is_wanted, is_empty);
    await_key(m, id, is_at_end)?;
    m.write_chunk(to, &chunk)?;
    Ok(Returned::Value(chunk.length))
}

/// A terminal or a pipe may give fewer bytes than were asked for, and more later.
fn resume_if_short(m: &mut Machine, id: StreamId) -> Step {
    let (number, source) = (m.ledger::<Numbered>().0, stream(m, id).source.clone());
    let earlier = std::mem::replace(&mut stream(m, id).last_call, number);
    if let Some(length) = stream(m, id).last_length.take()
        && m.part::<Failures>().may_yet_fail()
        && is_drained(m, id)?
    {
        let has_bytes = m.nonzero(length);
        let is_offered = m.case(has_bytes)?;
        let resume = |m: &mut Machine, _, choice| {
            m.reads().add(&source, Piece::Resume(choice));
            Ok(length)
        };
        if failures::decide(m, ("read", earlier, FailureKind::Short), is_offered, resume)?.is_some() {
            (stream(m, id).is_drained, stream(m, id).met_end) = (Value::FALSE, Value::FALSE);
        }
    }
    stream(m, id).gets_now = failures::chosen(m, "read", number, FailureKind::Short);
    Ok(())
}

fn read_empty_pipe(m: &mut Machine, id: StreamId) -> Step<Returned> {
    let (file, open) = (stream(m, id).file, Vec::from_iter(m.part::<Descriptors>().streams()));
    let has_writer = open.into_iter().any(|other| stream(m, other).file == file && !stream(m, other).reads);
    if has_writer && !m.part::<Habits>().is_nonblocking {
        return Err(m.cut(
            GapKind::Concurrency,
            "the program waits on a pipe that only another thread or process could fill",
        ));
    }
    m.depend(Uses::HISTORY);
    Ok(Returned::Observed)
}
