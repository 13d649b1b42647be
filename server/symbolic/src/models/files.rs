//! Opening, closing and moving about in files. A file that the program reads is input.

use checks::GapKind;
use instrument::Source;
use solver::ValueSet;

use super::descriptors::Handle;
use super::{Call, Model, Returned, model};
use crate::faults::Access;
use crate::fingerprint::{Fingerprint, Sink};
use crate::input::{Chunk, Piece, Stream, StreamId};
use crate::machine::Machine;
use crate::memory::{Fill, Trust};
use crate::value::Value;
use crate::{Step, Uses};

pub(super) const MODELS: &[Model] = &[
    model("fopen fopen64 freopen freopen64", fopen).input(),
    model("open open64 openat openat64", open).input(),
    model("access", access).input(),
    model("stat stat64 lstat lstat64 fstat fstat64", stat).input().writes(1).pauses(),
    model("fdopen fileno", alias),
    model("fclose close", close),
    model("fseek fseeko fseeko64 lseek lseek64 rewind", seek),
    model("ftell ftello ftello64", tell).input(),
    model("feof", feof).input(),
    model("clearerr", clearerr),
    model("ferror fflush fsync", |_, _| Ok(Returned::Observed)),
    model("mmap mmap64", mmap).input().pauses(),
    model("munmap", munmap),
    model("socket accept accept4", socket),
    model("bind connect listen setsockopt shutdown", |_, _| Ok(Returned::Observed)).prints(),
];

/// The runtime's notes for what is no input, and for standard input.
pub(super) const NOTE_REAL: u64 = u64::MAX;
const NOTE_STDIN: u64 = u64::MAX - 1;
const MAX_FILE: u64 = 1 << 30;
const SIZE_IN_STAT: u64 = 48;
const STAT_SIZE: u64 = 144;

#[derive(Clone, Debug)]
pub(super) enum Contents {
    Absent,
    Unopened,
    /// Its bytes are made up as one stream reads them.
    Streamed(StreamId),
    Whole(Chunk),
    Text {
        pointer: Value,
        size: Value,
    },
}

impl Fingerprint for Contents {
    fn feed(&self, sink: &mut impl Sink) {
        sink.plain(std::mem::discriminant(self));
        match self {
            Contents::Absent | Contents::Unopened => {}
            Contents::Streamed(stream) => stream.feed(sink),
            Contents::Whole(chunk) => chunk.feed(sink),
            Contents::Text { pointer: _, size } => size.feed(sink),
        }
    }
}

impl Machine<'_, '_> {
    /// The position in `sources` of the input file that the runtime names, if the path leads to one.
    fn input_file(&mut self, note: u64) -> Step<Option<usize>> {
        // The file may have been made, renamed or removed, or the folder changed.
        self.depend(Uses::HISTORY);
        let Ok(number) = u32::try_from(note) else { return Ok(None) };
        let source = Source::File(number);
        if let Some(position) = self.library().sources.iter().position(|(known, _)| *known == source) {
            return Ok(Some(position));
        }
        let contents = if !self.is_present(&source)? {
            Contents::Absent
        } else if self.cx.file_use.needs_whole_files {
            let (chunk, always) =
                (self.take(&source, MAX_FILE, &ValueSet::all(8), None)?, self.cx.terms.boolean(true));
            self.reads.add(&source, Piece::End(always));
            Contents::Whole(chunk)
        } else {
            Contents::Unopened
        };
        self.library().sources.push((source, contents));
        Ok(Some(self.library().sources.len() - 1))
    }

    /// Checks the path, and gives the stream that opening it reads, if it is input and exists.
    fn open_path(&mut self, path: Value, mode: impl std::hash::Hash) -> Step<Option<StreamId>> {
        let name = if self.is_null(path)? { None } else { Some(self.text(path, 1, None)?) };
        let note = self.note()?;
        if note == NOTE_REAL {
            let name =
                name.map(|name| Vec::from_iter(name.chars.iter().map(|char| (char.known(), char.term))));
            self.state.environment.add_to_history((name, mode));
        }
        let Some(position) = self.input_file(note)? else {
            return Ok((note == NOTE_STDIN).then_some(StreamId(0)));
        };
        let id = StreamId::new(self.library().streams.len());
        let (source, contents) = self.library().sources[position].clone();
        let whole = match contents {
            Contents::Absent | Contents::Text { .. } => return Ok(None),
            Contents::Whole(chunk) => Some(chunk),
            Contents::Streamed(earlier)
                if self.reads.position(&source) == 0
                    && self.stream(earlier).met_end == Value::FALSE
                    && !self.descriptors().is_open(earlier) =>
            {
                return Ok(Some(earlier));
            }
            Contents::Streamed(_) => {
                return Err(self.cut(GapKind::UnmodelledCall, "a file is read a second time"));
            }
            Contents::Unopened => {
                self.library().sources[position].1 = Contents::Streamed(id);
                None
            }
        };
        self.library().streams.push(Stream::new(source, whole));
        Ok(Some(id))
    }

    /// The input stream of the first argument. One that is not whole cannot tell or change its position.
    fn whole_file(&mut self, call: &Call, position: usize) -> Step<Option<(StreamId, Chunk, Value)>> {
        let handle = self.handle(call, position)?;
        let Some(id) = self.stream_of(handle) else { return Ok(None) };
        let whole = self.stream(id).whole.clone();
        let unseekable =
            || self.cut(GapKind::UnmodelledCall, format!("`{}` is used on standard input", call.name));
        let (chunk, at) = whole.ok_or_else(unseekable)?;
        let pushed = self.stream(id).pushed.len() as i64;
        Ok(Some((id, chunk, self.plus(at, -pushed))))
    }
}

fn fopen(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (path, mode) = (m.pointer(call, 0), m.pointer(call, 1));
    let mode = m.fixed_text(mode, 1)?;
    let (stream, file) = (m.open_path(path, mode)?, m.result(call)? as u64);
    if file != 0 {
        m.descriptors().bind(Handle::File(file), stream);
    }
    Ok(Returned::Observed)
}

fn open(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let first = usize::from(call.name.starts_with("openat"));
    let (path, flags) = (m.pointer(call, first), m.number(call, first + 1, 32)?);
    let flags = m.split(flags)?;
    let stream = m.open_path(path, flags)?;
    if let Ok(descriptor) = u32::try_from(m.result(call)? as i32) {
        m.descriptors().bind(Handle::Descriptor(descriptor), stream);
    }
    Ok(Returned::Observed)
}

fn access(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let path = m.pointer(call, 0);
    m.text(path, 1, None)?;
    let note = m.note()?;
    m.input_file(note)?;
    Ok(Returned::Observed)
}

fn stat(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let to = m.pointer(call, 1);
    let (object, offset) = m.region(to, Value::word(STAT_SIZE), Access::Write)?;
    let size = if call.name.starts_with('f') {
        m.whole_file(call, 0)?.map(|(_, chunk, _)| chunk.length)
    } else {
        let path = m.pointer(call, 0);
        m.text(path, 1, None)?;
        let note = m.note()?;
        match m.input_file(note)?.map(|position| &m.library().sources[position].1) {
            Some(Contents::Whole(chunk)) => Some(chunk.length),
            _ => None,
        }
    };
    if m.result(call)? == 0 {
        let mut bytes = [0; STAT_SIZE as usize];
        m.process.read(to.u64(), &mut bytes);
        m.write_cells(object, offset, bytes.map(|byte| crate::memory::Cell::plain(byte, Trust::Guessed, 0)));
        size.into_iter().for_each(|size| m.write_value(object, offset + SIZE_IN_STAT, size));
    }
    Ok(Returned::Observed)
}

fn alias(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let handle = m.handle(call, 0)?;
    if m.descriptors().is_socket(handle) {
        m.approximate(
            GapKind::UnmodelledCall,
            "a socket is used through `fdopen`, so what it receives is not input",
        );
    }
    let (stream, result) = (m.stream_of(handle), m.result(call)?);
    m.descriptors().bind(
        if call.name == "fdopen" { Handle::File(result as u64) } else { Handle::Descriptor(result as u32) },
        stream,
    );
    Ok(Returned::Observed)
}

fn close(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let handle = m.handle(call, 0)?;
    m.descriptors().unbind(handle);
    Ok(Returned::Observed)
}

fn seek(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let Some((id, file, position)) = m.whole_file(call, 0)? else { return Ok(Returned::Unmodelled) };
    let mut target = Value::word(0);
    if call.name != "rewind" {
        let (offset, whence) = (m.size(call, 1)?, m.number(call, 2, 32)?);
        let start = [Value::word(0), position, file.length].get(m.split(whence)? as usize).copied();
        target = start.map_or(Value::word(u64::MAX), |start| m.add(start, offset));
    }
    let is_invalid = m.is_negative(target);
    if m.case(is_invalid)? {
        return Ok(Returned::Value(Value::int(-1)));
    }
    let stream = m.stream(id);
    (stream.whole, stream.met_end, stream.pushed) = (Some((file, target)), Value::FALSE, Vec::new());
    Ok(Returned::Value(if call.name.starts_with("lseek") { target } else { Value::int(0) }))
}

fn tell(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    Ok(m.whole_file(call, 0)?.map_or(Returned::Unmodelled, |(.., position)| Returned::Value(position)))
}

fn feof(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let handle = m.handle(call, 0)?;
    let Some(id) = m.stream_of(handle) else { return Ok(Returned::Unmodelled) };
    let met_end = m.has_met_end(id)?;
    Ok(Returned::Value(m.resize(met_end, 32, false)))
}

fn clearerr(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let handle = m.handle(call, 0)?;
    if let Some(id) = m.stream_of(handle) {
        m.has_met_end(id)?;
        m.stream(id).met_end = Value::FALSE;
    }
    Ok(Returned::Observed)
}

fn mmap(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (length, offset) = (m.size(call, 1)?, m.size(call, 5)?);
    let Some((_, file, _)) = m.whole_file(call, 4)? else { return Ok(Returned::Unmodelled) };
    let (is_empty, skipped) = (m.is_zero(length), m.split(offset)? as usize);
    if m.case(is_empty)? || m.result(call)? as i64 == -1 {
        return Ok(Returned::Observed);
    }
    // A mapping is whole pages, and zeros follow the end of the file.
    let last = m.plus(length, -1);
    let last = m.binary(solver::Binary::Or, last, Value::word(4095));
    let (base, size) = (m.result(call)? as u64, m.plus(last, 1));
    if let Some(earlier) = m.state.memory.id_of(crate::memory::Name::Library(base)) {
        m.release(earlier);
    }
    let pointer = Value::pointer(base, m.library_object(base, "the mapped file", size, Fill::Byte(0)));
    let rest = m.plus(file.length, -(skipped as i64));
    let chunk =
        Chunk { bytes: file.bytes.iter().skip(skipped).copied().collect(), length: m.min(rest, size) };
    m.write_chunk(pointer, &chunk)?;
    Ok(Returned::Value(pointer))
}

fn munmap(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let start = m.pointer(call, 0);
    let file = start.known().and_then(|base| m.state.memory.id_of(crate::memory::Name::Library(base as u64)));
    let Some(file) = file else { return Ok(Returned::Unmodelled) };
    let (length, size) = (m.size(call, 1)?, m.state.memory.object(file).size);
    let length = m.plus(length, 4096);
    let is_whole = m.below(size, length);
    if !m.case(is_whole)? {
        return Ok(Returned::Unmodelled);
    }
    m.release(file);
    Ok(Returned::Observed)
}

fn socket(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    m.state.activity += 1;
    if call.name != "socket" {
        m.cx.bounds.insert("at most 2 connections".to_owned());
        // The runtime ends the program at a third connection, where what it still holds is no leak.
        if matches!(m.peek(), instrument::Event::End(instrument::Ending::Exit)) {
            return Err(crate::Stop::Exit);
        }
        let peer = m.pointer(call, 1);
        if let Some(id) = peer.provenance.object() {
            m.forget(id);
        }
        m.state.environment.add_to_history(call.name);
        m.depend(Uses::HISTORY);
    }
    if let Ok(descriptor) = u32::try_from(m.result(call)? as i32) {
        m.descriptors().unbind(Handle::Descriptor(descriptor));
        m.descriptors().bind(Handle::Socket(descriptor), None);
    }
    Ok(Returned::Observed)
}
