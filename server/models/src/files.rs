//! Opening, copying, closing and moving about in files and pipes.

use checks::GapKind;
use instrument::{NOTE_STDIN, Opened, Origin, Source};
use libc::{EACCES, EINTR, EIO, EMFILE, ENOENT, ENOSPC};
use symbolic::{Access, Call, Chunk, FileRole, Machine, Returned, Shows, Spec, Step, Trust, Value, spec};

use crate::contents::{self, stream};
use crate::descriptors::{
    Descriptors, Handle, Open, add_stream, file_handle, handle, open_of, open_or_inherited, stream_of,
};
use crate::errors::{self, OPENING, WRITING};
use crate::failures::Failures;
use crate::library::{Contents, File, IN_MEMORY, Library, NAMELESS, Stream, StreamId, Supply};
use crate::paths;
use crate::stream::has_met_end;

const OWN_STREAM: instrument::Stream = instrument::Stream::Argument(0);

pub(crate) const SPECS: &[Spec] = &[
    spec("fopen fopen64 freopen freopen64", fopen).input().fails_with(Some(0), OPENING),
    spec("open open64 openat openat64 creat creat64", open).input().fails(OPENING),
    spec("tmpfile tmpfile64", nameless)
        .input()
        .file_role(FileRole::Scratch)
        .fails_with(Some(0), &[EACCES, EMFILE]),
    spec("memfd_create", nameless).input().file_role(FileRole::Scratch).fails(&[EMFILE]),
    spec("mkstemp mkstemp64 mkstemps mkostemp", mkstemp)
        .input()
        .writes(0)
        .pauses()
        .file_role(FileRole::Scratch)
        .fails(&[ENOENT, EACCES, EMFILE]),
    spec("fmemopen", fmemopen).input().remembers().pauses(),
    spec("open_memstream", |m, call| mirror(m, call, &[call.get(0), call.get(1)])).remembers().pauses(),
    spec("pipe pipe2", pipe)
        .input()
        .writes(0)
        .pauses()
        .file_role(FileRole::Scratch)
        .fails(&[EMFILE])
        .shows(Shows::Always),
    spec("dup", copy).input().fails(&[EMFILE]),
    spec("dup2 dup3", copy).input().fails(&[EINTR, libc::EBUSY]),
    spec("fdopen", copy).input(),
    spec("fileno", copy),
    spec("fcntl fcntl64", fcntl).writes(2).pauses().fails(&[libc::EAGAIN, EACCES]),
    spec("close", close).fails(&[EIO, EINTR]).late(),
    spec("fclose", close).pauses().fails(WRITING).late(),
    spec("fflush", flush).pauses().fails(WRITING),
    spec("fsync fdatasync", |_, _| Ok(Returned::Observed)).fails(&[EIO, ENOSPC]),
    spec("ftruncate ftruncate64", truncate).fails(&[EIO, libc::EFBIG]),
    spec("fseek fseeko fseeko64 lseek lseek64", seek).file_role(FileRole::Seeks).fails(&[libc::ESPIPE]),
    spec("rewind", seek).file_role(FileRole::Seeks),
    spec("ftell ftello ftello64", tell).input().file_role(FileRole::Seeks).fails(&[libc::ESPIPE]),
    spec("feof", feof).input(),
    spec("clearerr", clearerr),
    // An earlier write may have failed, which nothing tested.
    spec("ferror", ferror).fails_with(Some(1), WRITING).on_stream(OWN_STREAM),
    spec("setvbuf setbuf setbuffer setlinebuf", set_buffer).remembers(),
];

/// What the runtime's note says that the call opens, if it succeeds.
fn noted_opening(m: &mut Machine, call: &mut Call) -> Step<Option<Open>> {
    let note = m.note()?;
    let Some(opened) = Opened::of(note) else {
        return Ok(Some(if note == NOTE_STDIN { Open::Stream(StreamId(0)) } else { Open::Real }));
    };
    paths::see(m, opened)?;
    let result = m.result(call)?;
    if result as u32 == u32::MAX || result == 0 && gives_file(call) {
        return Ok(None);
    }
    if opened.truncates {
        contents::truncate(m, opened.file, Value::word(0))?;
    }
    let (source, id) = (paths::source_of(opened), StreamId::new(m.part::<Library>().streams.len()));
    let supply = match (opened.origin, m.part::<Library>().files[&opened.file].contents.clone()) {
        (Origin::Folder, _) if gives_file(call) => {
            return Err(m.cut(GapKind::UnmodelledCall, "the program lists a folder that it has made"));
        }
        (Origin::Random, _) => Supply::Random,
        (Origin::Zeros, _) => Supply::Zeros,
        (_, Contents::Streamed(earlier)) if opened.reads => {
            let is_open = m.part::<Descriptors>().streams().any(|own| own == earlier);
            if m.reads().position(&source) > 0 || stream(m, earlier).met_end != Value::FALSE || is_open {
                return Err(m.cut(GapKind::UnmodelledCall, "a file is read a second time"));
            }
            return Ok(Some(Open::Stream(earlier)));
        }
        (_, Contents::Unopened) if opened.reads => {
            m.part::<Library>().files.insert(opened.file, File::new(Contents::Streamed(id)));
            Supply::Unread
        }
        _ => Supply::File,
    };
    let mut own = Stream {
        file: Some(opened.file),
        reads: opened.reads,
        writes: opened.writes,
        appends: opened.appends,
        ..Stream::new(source, supply)
    };
    // `fopen` starts at the end, unless the stream reads too.
    if opened.appends && !opened.reads && gives_file(call) {
        own.position = contents::length(m, opened.file).unwrap_or(own.position);
    }
    Ok(Some(Open::Stream(add_stream(m, own))))
}

fn gives_file(call: &Call) -> bool {
    call.name.starts_with('f') && call.name != "fileno" && !call.name.starts_with("fcntl")
        || call.name.starts_with("tmpfile")
}

/// Binds what the call returns, unless it has failed.
fn bind_result(m: &mut Machine, call: &mut Call, open: Option<Open>) -> Step<Returned> {
    let result = m.result(call)?;
    let handle = match u32::try_from(result as i32) {
        _ if gives_file(call) => (result != 0).then(|| file_handle(m, result as u64)),
        descriptor => descriptor.ok().map(Handle::Descriptor),
    };
    handle.into_iter().for_each(|handle| m.part::<Descriptors>().bind(handle, open));
    Ok(Returned::Observed)
}

fn fopen(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (path, mode) = (m.pointer(call, 0), m.pointer(call, 1));
    let mode = m.fixed_text(mode, 1)?;
    m.add_to_history(mode.iter().any(|&letter| !b"rbte".contains(&(letter as u8))).then_some(&mode));
    if m.is_null(path)? {
        m.note()?;
        return Ok(Returned::Observed);
    }
    paths::path(m, path)?;
    let open = noted_opening(m, call)?;
    bind_result(m, call, open)
}

fn open(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let first = usize::from(call.name.starts_with("openat"));
    let (path, flags) = (m.pointer(call, first), m.number(call, first + 1, 32)?);
    let flags = m.split(flags)?;
    m.add_to_history(flags);
    errors::note_flags(m, call, first + 1);
    if !m.is_null(path)? {
        paths::path(m, path)?;
    }
    let open = noted_opening(m, call)?;
    bind_result(m, call, open)
}

fn nameless(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    m.add_to_history(call.name);
    let open = noted_opening(m, call)?;
    bind_result(m, call, open)
}

fn mkstemp(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let template = m.pointer(call, 0);
    let length = m.text(template, 1, None)?.length;
    let object = m.access(template, length, Access::Write)?.object;
    let returned = nameless(m, call)?;
    m.resync(object, Trust::Known);
    Ok(returned)
}

fn add_nameless(m: &mut Machine, contents: Vec<Chunk>) -> Option<u32> {
    let files = &mut m.part::<Library>().files;
    let number = NAMELESS + files.len() as u32;
    files.insert(number, File::new(Contents::Written(contents)));
    Some(number)
}

/// For a stream that writes to these places.
fn mirror(m: &mut Machine, call: &mut Call, places: &[Value]) -> Step<Returned> {
    m.approximate(GapKind::UnmodelledCall, "what is written to a stream in memory was not followed");
    let own = Handle::File(m.result(call)? as u64);
    m.part::<Descriptors>().mirrors.extend(places.iter().map(|&place| (own, place)));
    update_mirrors(m, call, Some(own))
}

/// Those of one stream, or of all.
fn update_mirrors(m: &mut Machine, call: &mut Call, own: Option<Handle>) -> Step<Returned> {
    for (_, place) in m
        .part::<Descriptors>()
        .mirrors
        .clone()
        .into_iter()
        .filter(|mirror| own.is_none_or(|own| own == mirror.0))
    {
        if place.provenance.object().is_some() {
            let id = m.locate(place, Access::Write)?.object;
            m.result(call)?;
            m.escape(id);
            m.resync(id, Trust::Guessed);
        }
    }
    Ok(Returned::Observed)
}

/// The stream reads the buffer as it is now.
fn fmemopen(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (buffer, size, mode) = (m.pointer(call, 0), m.size(call, 1)?, m.pointer(call, 2));
    let is_read = m.fixed_text(mode, 1)?.iter().all(|&letter| b"rb".contains(&(letter as u8)));
    if !is_read || m.is_null(buffer)? {
        return mirror(m, call, &[buffer]);
    }
    m.access(buffer, size, Access::Read)?;
    let mut chars = m.raw_chars(buffer, 1)?;
    let most = m.range(size).1;
    m.char_at(&mut chars, most.saturating_sub(1))?;
    let file = add_nameless(m, vec![Chunk { bytes: chars.values.into(), length: size }]);
    let id = add_stream(m, Stream { file, ..Stream::new(IN_MEMORY, Supply::File) });
    bind_result(m, call, Some(Open::Stream(id)))
}

fn pipe(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let to = m.pointer(call, 0);
    m.access(to, Value::word(8), Access::Write)?;
    errors::note_flags(m, call, 1);
    if m.result(call)? == 0 {
        let (ends, file) = (m.read_word(to.u64()), add_nameless(m, Vec::new()));
        m.store(to, Value::word(ends))?;
        for (descriptor, reads) in [(ends as u32, true), ((ends >> 32) as u32, false)] {
            let id = add_stream(
                m,
                Stream { file, reads, writes: !reads, ..Stream::new(Source::Stdin, Supply::Pipe) },
            );
            m.part::<Descriptors>().bind(Handle::Descriptor(descriptor), Some(Open::Stream(id)));
        }
    }
    Ok(Returned::Observed)
}

/// The result is another handle of the first argument.
fn copy(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let handle = handle(m, call, 0)?;
    if call.name.starts_with("dup") && call.arguments.len() > 1 {
        let to = m.number(call, 1, 32)?;
        m.split(to)?;
    }
    let open = if call.name == "fileno" { open_of(m, handle) } else { open_or_inherited(m, handle)? };
    if call.name == "fdopen" && matches!(open, Some(Open::Socket(_))) {
        m.approximate(
            GapKind::UnmodelledCall,
            "a socket is used through `fdopen`, so what it receives is not input",
        );
    }
    bind_result(m, call, open)
}

fn fcntl(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (handle, command) = (handle(m, call, 0)?, m.number(call, 1, 32)?);
    match m.split(command)? as i32 {
        libc::F_DUPFD | libc::F_DUPFD_CLOEXEC => {
            let open = open_of(m, handle);
            return bind_result(m, call, open);
        }
        libc::F_SETFL => errors::note_flags(m, call, 2),
        libc::F_GETFL if matches!(handle, Handle::Descriptor(0..3)) => {
            m.approximate(GapKind::Concretised, "the flags of a standard stream were held as they were");
        }
        libc::F_GETLK => m.approximate(GapKind::Concretised, "no other process held a lock"),
        _ => {}
    }
    Ok(Returned::Unmodelled)
}

fn close(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let handle = handle(m, call, 0)?;
    let open = open_of(m, handle);
    // A `FILE` on a pipe takes its descriptor with it, which may be the last that writes.
    if let (Handle::File(_), Some(Open::Stream(id))) = (handle, open)
        && stream(m, id).supply == Supply::Pipe
    {
        m.part::<Descriptors>().release_one(id);
    }
    update_mirrors(m, call, Some(handle))?;
    m.part::<Descriptors>().mirrors.retain(|&(own, _)| own != handle);
    m.part::<Descriptors>().bind(handle, None);
    Ok(Returned::Observed)
}

fn flush(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let own = m.pointer(call, 0);
    let own = (!m.is_null(own)?).then_some(Handle::File(own.u64()));
    update_mirrors(m, call, own)
}

fn truncate(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (handle, size) = (handle(m, call, 0)?, m.size(call, 1)?);
    let Some(file) = stream_of(m, handle).and_then(|id| stream(m, id).file) else {
        return Ok(Returned::Unmodelled);
    };
    let size = m.concretise(size)?;
    if m.result(call)? == 0 {
        contents::truncate(m, file, size)?;
    }
    Ok(Returned::Observed)
}

/// The stream of the first argument, with its position and its file's length. `None` if it has no such things.
fn seekable(m: &mut Machine, call: &Call) -> Step<Option<(StreamId, Value, Value)>> {
    let handle = handle(m, call, 0)?;
    let Some(id) = stream_of(m, handle) else { return Ok(None) };
    let Stream { supply, file, position, ref pushed, .. } = *stream(m, id);
    let unread = pushed.len() as i64;
    match (supply, file.and_then(|file| contents::length(m, file))) {
        (Supply::File, Some(length)) => Ok(Some((id, m.plus(position, -unread), length))),
        (Supply::Unread, _) => {
            Err(m.cut(GapKind::UnmodelledCall, format!("`{}` is used on standard input", call.name)))
        }
        (Supply::File, None) => {
            m.approximate(
                GapKind::UnmodelledCall,
                "the position in a file that the program writes was not followed",
            );
            Ok(None)
        }
        _ => Ok(None),
    }
}

fn seek(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let Some((id, position, length)) = seekable(m, call)? else { return Ok(Returned::Unmodelled) };
    let mut target = Value::word(0);
    if call.name != "rewind" {
        let (offset, whence) = (m.size(call, 1)?, m.number(call, 2, 32)?);
        let start = [Value::word(0), position, length].get(m.split(whence)? as usize).copied();
        target = start.map_or(Value::word(u64::MAX), |start| m.add(start, offset));
    }
    let mut is_invalid = m.is_negative(target);
    if stream(m, id).source == IN_MEMORY {
        is_invalid = m.below(length, target);
    }
    if m.case(is_invalid)? {
        return Ok(Returned::Value(Value::int(-1)));
    }
    let own = stream(m, id);
    (own.position, own.met_end, own.pushed) = (target, Value::FALSE, Vec::new());
    Ok(Returned::Value(if call.name.starts_with("lseek") { target } else { Value::int(0) }))
}

fn tell(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    Ok(seekable(m, call)?.map_or(Returned::Unmodelled, |(_, position, _)| Returned::Value(position)))
}

fn feof(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let handle = handle(m, call, 0)?;
    let Some(id) = stream_of(m, handle) else { return Ok(Returned::Unmodelled) };
    let met_end = has_met_end(m, id)?;
    Ok(Returned::Value(m.resize(met_end, 32, false)))
}

fn ferror(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    handle(m, call, 0)?;
    m.part::<Failures>();
    Ok(Returned::Observed)
}

fn clearerr(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let handle = handle(m, call, 0)?;
    m.part::<Failures>().clear(handle);
    if let Some(id) = stream_of(m, handle) {
        has_met_end(m, id)?;
        stream(m, id).met_end = Value::FALSE;
    }
    Ok(Returned::Observed)
}

/// The stream keeps the buffer, and writes to it at any time.
fn set_buffer(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let own = handle(m, call, 0)?;
    let buffer = if call.name == "setlinebuf" { Value::NULL } else { m.pointer(call, 1) };
    if let Some(id) = buffer.provenance.object() {
        let size = match call.name {
            "setbuf" => Value::word(libc::BUFSIZ.into()),
            _ => m.size(call, call.arguments.len() - 1)?,
        };
        m.access(buffer, size, Access::Write)?;
        m.escape(id);
        m.forget(id);
        m.part::<Descriptors>().buffers.push((own, buffer));
    }
    Ok(Returned::Observed)
}
