//! Opening, closing and moving about in files. A file that the program reads is input.

use checks::{Bound, GapKind};
use instrument::{NOTE_REAL, NOTE_STDIN, Source};
use solver::ValueSet;
use symbolic::{
    Access, Call, Cell, Chunk, FileRole, Fill, Machine, Name, Piece, Returned, Spec, Step, Stop, Trust, Uses,
    Value, spec, unmodelled,
};

use crate::descriptors::{Descriptors, Handle, handle, stream_of};
use crate::library::{Contents, Library, Stream, StreamId};
use crate::stream::{has_met_end, stream};

pub(crate) const SPECS: &[Spec] = &[
    spec("fopen fopen64 freopen freopen64", fopen).input(),
    spec("open open64 openat openat64", open).input(),
    spec("access", access).input(),
    spec("stat stat64 lstat lstat64 fstat fstat64", stat)
        .input()
        .writes(1)
        .pauses()
        .file_role(FileRole::Seeks),
    spec("fdopen fileno", alias),
    spec("fclose close", close),
    spec("fseek fseeko fseeko64 lseek lseek64 rewind", seek).file_role(FileRole::Seeks),
    spec("ftell ftello ftello64", tell).input().file_role(FileRole::Seeks),
    spec("feof", feof).input(),
    spec("clearerr", clearerr),
    spec("ferror fflush fsync", |_, _| Ok(Returned::Observed)),
    spec("mmap mmap64", mmap).input().pauses().file_role(FileRole::Seeks),
    unmodelled(
        "tmpfile tmpfile64 mkstemp mkstemp64 mkstemps mkostemp memfd_create fmemopen pipe pipe2 socketpair",
    )
    .file_role(FileRole::Scratch),
    spec("munmap", munmap),
    spec("socket accept accept4", socket),
    spec("bind connect listen setsockopt shutdown", |_, _| Ok(Returned::Observed)).prints(),
];

const MAX_FILE: u64 = 1 << 30;
const SIZE_IN_STAT: u64 = 48;
const STAT_SIZE: u64 = 144;

/// The position in `sources` of the input file that the runtime names, if the path leads to one.
fn input_file(m: &mut Machine, note: u64) -> Step<Option<usize>> {
    // The file may have been made, renamed or removed, or the folder changed.
    m.depend(Uses::HISTORY);
    let Ok(number) = u32::try_from(note) else { return Ok(None) };
    let source = Source::File(number);
    if let Some(position) = m.part::<Library>().sources.iter().position(|(known, _)| *known == source) {
        return Ok(Some(position));
    }
    let contents = if !m.is_present(&source)? {
        Contents::Absent
    } else if m.part::<Descriptors>().file_use.needs_whole_files {
        let (chunk, always) = (m.take(&source, MAX_FILE, &ValueSet::all(8), None)?, m.terms().boolean(true));
        m.reads().add(&source, Piece::End(always));
        Contents::Whole(chunk)
    } else {
        Contents::Unopened
    };
    m.part::<Library>().sources.push((source, contents));
    Ok(Some(m.part::<Library>().sources.len() - 1))
}

/// Checks the path, and gives the stream that opening it reads, if it is input and exists.
fn open_path(m: &mut Machine, path: Value, mode: impl std::hash::Hash) -> Step<Option<StreamId>> {
    let name = if m.is_null(path)? { None } else { Some(m.text(path, 1, None)?) };
    let note = m.note()?;
    if note == NOTE_REAL {
        let name = name.map(|name| Vec::from_iter(name.chars.iter().map(|char| (char.known(), char.term))));
        m.add_to_history((name, mode));
    }
    let Some(position) = input_file(m, note)? else {
        return Ok((note == NOTE_STDIN).then_some(StreamId(0)));
    };
    let id = StreamId::new(m.part::<Library>().streams.len());
    let (source, contents) = m.part::<Library>().sources[position].clone();
    let whole = match contents {
        Contents::Absent | Contents::Text { .. } => return Ok(None),
        Contents::Whole(chunk) => Some(chunk),
        Contents::Streamed(earlier)
            if m.reads().position(&source) == 0
                && stream(m, earlier).met_end == Value::FALSE
                && !m.part::<Descriptors>().is_open(earlier) =>
        {
            return Ok(Some(earlier));
        }
        Contents::Streamed(_) => {
            return Err(m.cut(GapKind::UnmodelledCall, "a file is read a second time"));
        }
        Contents::Unopened => {
            m.part::<Library>().sources[position].1 = Contents::Streamed(id);
            None
        }
    };
    m.part::<Library>().streams.push(Stream::new(source, whole));
    Ok(Some(id))
}

/// The input stream of the first argument. One that is not whole cannot tell or change its position.
fn whole_file(m: &mut Machine, call: &Call, position: usize) -> Step<Option<(StreamId, Chunk, Value)>> {
    let handle = handle(m, call, position)?;
    let Some(id) = stream_of(m, handle) else { return Ok(None) };
    let whole = stream(m, id).whole.clone();
    let unseekable = || m.cut(GapKind::UnmodelledCall, format!("`{}` is used on standard input", call.name));
    let (chunk, at) = whole.ok_or_else(unseekable)?;
    let pushed = stream(m, id).pushed.len() as i64;
    Ok(Some((id, chunk, m.plus(at, -pushed))))
}

fn fopen(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (path, mode) = (m.pointer(call, 0), m.pointer(call, 1));
    let mode = m.fixed_text(mode, 1)?;
    let (stream, file) = (open_path(m, path, mode)?, m.result(call)? as u64);
    if file != 0 {
        m.part::<Descriptors>().bind(Handle::File(file), stream);
    }
    Ok(Returned::Observed)
}

fn open(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let first = usize::from(call.name.starts_with("openat"));
    let (path, flags) = (m.pointer(call, first), m.number(call, first + 1, 32)?);
    let flags = m.split(flags)?;
    let stream = open_path(m, path, flags)?;
    if let Ok(descriptor) = u32::try_from(m.result(call)? as i32) {
        m.part::<Descriptors>().bind(Handle::Descriptor(descriptor), stream);
    }
    Ok(Returned::Observed)
}

fn access(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let path = m.pointer(call, 0);
    m.text(path, 1, None)?;
    let note = m.note()?;
    input_file(m, note)?;
    Ok(Returned::Observed)
}

fn stat(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let to = m.pointer(call, 1);
    let (object, offset) = m.region(to, Value::word(STAT_SIZE), Access::Write)?;
    let size = if call.name.starts_with('f') {
        whole_file(m, call, 0)?.map(|(_, chunk, _)| chunk.length)
    } else {
        let path = m.pointer(call, 0);
        m.text(path, 1, None)?;
        let note = m.note()?;
        match input_file(m, note)?.map(|position| &m.part::<Library>().sources[position].1) {
            Some(Contents::Whole(chunk)) => Some(chunk.length),
            _ => None,
        }
    };
    if m.result(call)? == 0 {
        let mut bytes = [0; STAT_SIZE as usize];
        m.read_memory(to.u64(), &mut bytes);
        m.write_cells(object, offset, bytes.map(|byte| Cell::plain(byte, Trust::Guessed, 0)));
        size.into_iter().for_each(|size| m.write_value(object, offset + SIZE_IN_STAT, size));
    }
    Ok(Returned::Observed)
}

fn alias(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let handle = handle(m, call, 0)?;
    if m.part::<Descriptors>().is_socket(handle) {
        m.approximate(
            GapKind::UnmodelledCall,
            "a socket is used through `fdopen`, so what it receives is not input",
        );
    }
    let (stream, result) = (stream_of(m, handle), m.result(call)?);
    m.part::<Descriptors>().bind(
        if call.name == "fdopen" { Handle::File(result as u64) } else { Handle::Descriptor(result as u32) },
        stream,
    );
    Ok(Returned::Observed)
}

fn close(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let handle = handle(m, call, 0)?;
    m.part::<Descriptors>().unbind(handle);
    Ok(Returned::Observed)
}

fn seek(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let Some((id, file, position)) = whole_file(m, call, 0)? else { return Ok(Returned::Unmodelled) };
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
    let stream = stream(m, id);
    (stream.whole, stream.met_end, stream.pushed) = (Some((file, target)), Value::FALSE, Vec::new());
    Ok(Returned::Value(if call.name.starts_with("lseek") { target } else { Value::int(0) }))
}

fn tell(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    Ok(whole_file(m, call, 0)?.map_or(Returned::Unmodelled, |(.., position)| Returned::Value(position)))
}

fn feof(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let handle = handle(m, call, 0)?;
    let Some(id) = stream_of(m, handle) else { return Ok(Returned::Unmodelled) };
    let met_end = has_met_end(m, id)?;
    Ok(Returned::Value(m.resize(met_end, 32, false)))
}

fn clearerr(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let handle = handle(m, call, 0)?;
    if let Some(id) = stream_of(m, handle) {
        has_met_end(m, id)?;
        stream(m, id).met_end = Value::FALSE;
    }
    Ok(Returned::Observed)
}

fn mmap(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (length, offset) = (m.size(call, 1)?, m.size(call, 5)?);
    let Some((_, file, _)) = whole_file(m, call, 4)? else { return Ok(Returned::Unmodelled) };
    let (is_empty, skipped) = (m.is_zero(length), m.split(offset)? as usize);
    if m.case(is_empty)? || m.result(call)? as i64 == -1 {
        return Ok(Returned::Observed);
    }
    // A mapping is whole pages, and zeros follow the end of the file.
    let last = m.plus(length, -1);
    let last = m.binary(solver::Binary::Or, last, Value::word(4095));
    let (base, size) = (m.result(call)? as u64, m.plus(last, 1));
    if let Some(earlier) = m.memory().id_of(Name::Library(base)) {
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
    let file = start.known().and_then(|base| m.memory().id_of(Name::Library(base as u64)));
    let Some(file) = file else { return Ok(Returned::Unmodelled) };
    let (length, size) = (m.size(call, 1)?, m.object(file).size);
    let length = m.plus(length, 4096);
    let is_whole = m.below(size, length);
    if !m.case(is_whole)? {
        return Ok(Returned::Unmodelled);
    }
    m.release(file);
    Ok(Returned::Observed)
}

fn socket(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    m.note_activity();
    if call.name != "socket" {
        m.note_bound(Bound::Connections(2));
        // The runtime ends the program at a third connection, where what it still holds is no leak.
        if matches!(m.peek(), instrument::Event::End(instrument::Ending::Exit)) {
            return Err(Stop::Exit);
        }
        let peer = m.pointer(call, 1);
        if let Some(id) = peer.provenance.object() {
            m.forget(id);
        }
        m.add_to_history(call.name);
        m.depend(Uses::HISTORY);
    }
    if let Ok(descriptor) = u32::try_from(m.result(call)? as i32) {
        m.part::<Descriptors>().unbind(Handle::Descriptor(descriptor));
        m.part::<Descriptors>().bind(Handle::Socket(descriptor), None);
    }
    Ok(Returned::Observed)
}
