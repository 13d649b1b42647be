//! Opening, closing and moving about in files. A file that the program reads is input.

use ir::{Definition, Op, Operand, Program, Source};
use rustc_hash::FxHashSet;
use solver::ValueSet;

use super::{Call, Model, Returned, model};
use crate::checks::Access;
use crate::input::{Chunk, Piece, Stream, StreamId};
use crate::machine::Machine;
use crate::memory::{Fill, Trust};
use crate::value::Value;
use crate::{Step, Uses, hash};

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

const SEEKING: &[&str] = &[
    "fseek", "fseeko", "fseeko64", "lseek", "lseek64", "rewind", "ftell", "ftello", "ftello64", "stat",
    "stat64", "lstat", "lstat64", "fstat", "fstat64", "mmap", "mmap64",
];

/// Whether the program gets its files whole: it may ask for a file's size, move about in it, or has a function
/// that opens one twice.
pub(crate) fn needs_whole_files(program: &Program) -> bool {
    let mut paths = FxHashSet::default();
    let opens_again = program.bodies().any(|(id, body)| {
        let read = body.code.iter().filter_map(|instr| match &instr.op {
            Op::Call(call) => path_read(program, call),
            _ => None,
        });
        read.map(|path| literal(program, path).map_or_else(|| hash(path), hash))
            .any(|path| !paths.insert((id, path)))
    });
    opens_again || program.functions.iter().any(|function| SEEKING.contains(&function.name.as_str()))
}

/// The path, if the call opens a file to read it.
fn path_read(program: &Program, call: &ir::Call) -> Option<Operand> {
    let (Operand::Function(callee), [path, mode, ..]) = (call.callee, &call.arguments[..]) else {
        return None;
    };
    let reads = match (&*program.function(callee).name, mode.operand()) {
        ("fopen" | "fopen64", mode) => literal(program, mode)?.starts_with(b"r"),
        ("open" | "open64", Operand::Const(flags, _)) => flags as i32 & libc::O_ACCMODE == libc::O_RDONLY,
        _ => false,
    };
    reads.then_some(path.operand())
}

fn literal(program: &Program, operand: Operand) -> Option<&[u8]> {
    let Operand::Global(id) = operand else { return None };
    match &program.global(id).definition {
        Definition::Lowered(initial) if program.global(id).read_only => Some(&initial.bytes),
        _ => None,
    }
}

/// The runtime's notes for what is no input, and for standard input.
pub(super) const NOTE_REAL: u64 = u64::MAX;
const NOTE_STDIN: u64 = u64::MAX - 1;
const MAX_FILE: u64 = 1 << 30;
const SIZE_IN_STAT: u64 = 48;
const STAT_SIZE: u64 = 144;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Handle {
    File(u64),
    Descriptor(u32),
    Socket(u32),
}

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

impl Contents {
    pub fn values(&self) -> Vec<Value> {
        match self {
            Contents::Whole(chunk) => chunk.bytes.iter().copied().chain([chunk.length]).collect(),
            Contents::Text { size, .. } => vec![*size],
            _ => Vec::new(),
        }
    }
}

impl Machine<'_, '_> {
    pub(super) fn stream_of(&mut self, handle: Handle) -> Option<StreamId> {
        self.depend(Uses::LIBRARY);
        let known = |this: &Self| {
            this.state.library.handles.iter().find(|(known, _)| *known == handle).map(|known| known.1)
        };
        known(self).unwrap_or_else(|| {
            let stdin = self.read_word(self.cx.layout.globals[self.cx.stdin?.index()]);
            let stream = (handle == Handle::File(stdin)).then_some(StreamId(0))?;
            self.state.library.handles.push((handle, Some(stream)));
            Some(stream)
        })
    }

    pub(crate) fn is_input_stream(&mut self, value: Value) -> bool {
        value.width == 64 && value.origin.object().is_none() && value.u64() > 1 << 16 && {
            let uses = self.recorder.footprint.uses;
            let is_input = self.stream_of(Handle::File(value.u64())).is_some();
            self.recorder.footprint.uses = uses;
            is_input
        }
    }

    /// The `FILE *` or the descriptor at this position.
    pub(super) fn handle(&mut self, call: &Call, position: usize) -> Step<Handle> {
        let value = call.get(position);
        if value.width < 64 {
            let descriptor = self.number(call, position, 32)?;
            return Ok(Handle::Descriptor(self.split(descriptor)? as u32));
        }
        self.locate(Value { guessed: false, ..value }, Access::Read)?;
        Ok(Handle::File(value.u64()))
    }

    pub(super) fn is_socket(&self, handle: Handle) -> bool {
        let is_it =
            |known: Handle| matches!((known, handle), (Handle::Socket(a), Handle::Descriptor(b)) if a == b);
        self.state.library.handles.iter().any(|&(known, _)| is_it(known))
    }

    fn bind_handle(&mut self, handle: Handle, stream: Option<StreamId>) {
        self.unbind_handle(handle);
        self.state.library.handles.push((handle, stream));
    }

    fn unbind_handle(&mut self, handle: Handle) {
        self.depend(Uses::LIBRARY);
        let socket = if let Handle::Descriptor(number) = handle { Handle::Socket(number) } else { handle };
        self.state.library.handles.retain(|&(known, _)| known != handle && known != socket);
    }

    /// The position in `sources` of the input file that the runtime names, if the path leads to one.
    fn input_file(&mut self, note: u64) -> Step<Option<usize>> {
        self.depend(Uses::LIBRARY);
        let Ok(number) = u32::try_from(note) else { return Ok(None) };
        let source = Source::File(number);
        if let Some(position) = self.state.library.sources.iter().position(|(known, _)| *known == source) {
            return Ok(Some(position));
        }
        let contents = if !self.is_present(&source)? {
            Contents::Absent
        } else if self.cx.has_whole_files {
            let (chunk, always) =
                (self.take(&source, MAX_FILE, &ValueSet::all(8), None)?, self.cx.terms.boolean(true));
            self.reads.add(&source, Piece::End(always));
            Contents::Whole(chunk)
        } else {
            Contents::Unopened
        };
        self.state.library.sources.push((source, contents));
        Ok(Some(self.state.library.sources.len() - 1))
    }

    /// Checks the path, and gives the stream that opening it reads, if it is input and exists.
    fn open_path(&mut self, path: Value) -> Step<Option<StreamId>> {
        if !self.is_null(path)? {
            self.text(path, 1, None)?;
        }
        let note = self.note()?;
        let Some(position) = self.input_file(note)? else {
            return Ok((note == NOTE_STDIN).then_some(StreamId(0)));
        };
        let id = StreamId::new(self.state.library.streams.len());
        let (source, contents) = self.state.library.sources[position].clone();
        let whole = match contents {
            Contents::Absent | Contents::Text { .. } => return Ok(None),
            Contents::Whole(chunk) => Some(chunk),
            Contents::Streamed(earlier)
                if self.reads.position(&source) == 0
                    && self.stream(earlier).met_end == Value::FALSE
                    && self.state.library.handles.iter().all(|handle| handle.1 != Some(earlier)) =>
            {
                return Ok(Some(earlier));
            }
            Contents::Streamed(_) => return Err(self.cut("unmodelled-call", "a file is read a second time")),
            Contents::Unopened => {
                self.state.library.sources[position].1 = Contents::Streamed(id);
                None
            }
        };
        self.state.library.streams.push(Stream::new(source, whole));
        Ok(Some(id))
    }

    /// The input stream of the first argument. One that is not whole cannot tell or change its position.
    fn whole_file(&mut self, call: &Call, position: usize) -> Step<Option<(StreamId, Chunk, Value)>> {
        let handle = self.handle(call, position)?;
        let Some(id) = self.stream_of(handle) else { return Ok(None) };
        let whole = self.stream(id).whole.clone();
        let unseekable = || self.cut("unmodelled-call", format!("`{}` is used on standard input", call.name));
        let (chunk, at) = whole.ok_or_else(unseekable)?;
        let pushed = self.stream(id).pushed.len() as i64;
        Ok(Some((id, chunk, self.plus(at, -pushed))))
    }
}

fn fopen(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (path, mode) = (m.pointer(call, 0), m.pointer(call, 1));
    m.fixed_text(mode, 1)?;
    let (stream, file) = (m.open_path(path)?, m.result(call)? as u64);
    if file != 0 {
        m.bind_handle(Handle::File(file), stream);
    }
    Ok(Returned::Observed)
}

fn open(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let first = usize::from(call.name.starts_with("openat"));
    let (path, flags) = (m.pointer(call, first), m.number(call, first + 1, 32)?);
    m.split(flags)?;
    let stream = m.open_path(path)?;
    if let Ok(descriptor) = u32::try_from(m.result(call)? as i32) {
        m.bind_handle(Handle::Descriptor(descriptor), stream);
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
        match m.input_file(note)?.map(|position| &m.state.library.sources[position].1) {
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
    if m.is_socket(handle) {
        m.approximate(
            "unmodelled-call",
            "a socket is used through `fdopen`, so what it receives is not input",
        );
    }
    let (stream, result) = (m.stream_of(handle), m.result(call)?);
    m.bind_handle(
        if call.name == "fdopen" { Handle::File(result as u64) } else { Handle::Descriptor(result as u32) },
        stream,
    );
    Ok(Returned::Observed)
}

fn close(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let handle = m.handle(call, 0)?;
    m.unbind_handle(handle);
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
        if matches!(m.peek(), ir::Event::End(ir::Ending::Exit)) {
            return Err(crate::Stop::Exit);
        }
        let peer = m.pointer(call, 1);
        if let Some(id) = peer.origin.object() {
            m.forget(id);
        }
        m.state.history = crate::hash((m.state.history, call.name));
        m.depend(Uses::HISTORY);
    }
    if let Ok(descriptor) = u32::try_from(m.result(call)? as i32) {
        m.unbind_handle(Handle::Descriptor(descriptor));
        m.bind_handle(Handle::Socket(descriptor), None);
    }
    Ok(Returned::Observed)
}
