//! The table of what the program has open: each `FILE` and descriptor, with the stream or socket behind it.

use checks::GapKind;
use instrument::{Event, NOTE_INHERITED, Source};
use ir::{GlobalId, Program};
use symbolic::{Access, Call, Machine, Step, Value, fingerprint};

use crate::file_use::FileUse;
use crate::library::{Contents, Library, Stream, StreamId, Supply};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Handle {
    File(u64),
    Descriptor(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Open {
    Stream(StreamId),
    /// By its position in the library's list.
    Socket(usize),
    /// A real file, or a device that takes output.
    Real,
}
fingerprint!(by hash: Handle, Open);

#[derive(Clone)]
pub(crate) struct Descriptors {
    open: Vec<(Handle, Open)>,
    /// What `setvbuf` has lent to streams.
    pub buffers: Vec<(Handle, Value)>,
    /// The memory that each stream in memory brings up to date when it is flushed.
    pub mirrors: Vec<(Handle, Value)>,
    pub file_use: FileUse,
    /// `stdin`, `stdout` and `stderr`, if the program names them.
    standard: [Option<GlobalId>; 3],
}
// The rest is the same in every run.
fingerprint!(Descriptors { open, buffers, mirrors } except { file_use, standard });

impl Descriptors {
    pub fn new(program: &Program, file_use: FileUse) -> Descriptors {
        let named = |name| program.globals.iter().position(|global| global.symbol == name).map(GlobalId::new);
        let open = vec![(Handle::Descriptor(0), Open::Stream(StreamId(0)))];
        Descriptors {
            open,
            buffers: Vec::new(),
            mirrors: Vec::new(),
            file_use,
            standard: ["stdin", "stdout", "stderr"].map(named),
        }
    }

    fn get(&self, handle: Handle) -> Option<Open> {
        self.open.iter().find(|(known, _)| *known == handle).map(|&(_, open)| open)
    }

    pub fn streams(&self) -> impl Iterator<Item = StreamId> {
        self.open.iter().filter_map(|&(_, open)| if let Open::Stream(id) = open { Some(id) } else { None })
    }

    /// Closes one of the descriptors of a stream.
    pub fn release_one(&mut self, id: StreamId) {
        let own = self
            .open
            .iter()
            .position(|&(handle, open)| matches!(handle, Handle::Descriptor(_)) && open == Open::Stream(id));
        own.into_iter().for_each(|position| _ = self.open.remove(position));
    }

    pub fn bind(&mut self, handle: Handle, open: Option<Open>) {
        self.buffers.retain(|&(known, _)| known != handle);
        self.open.retain(|&(known, _)| known != handle);
        self.open.extend(open.map(|open| (handle, open)));
    }
}

/// The `FILE *` or the descriptor at this position. A standard `FILE` stands for its descriptor.
pub(crate) fn handle(m: &mut Machine, call: &Call, position: usize) -> Step<Handle> {
    let value = call.get(position);
    if value.width < 64 {
        let descriptor = m.number(call, position, 32)?;
        return Ok(Handle::Descriptor(m.split(descriptor)? as u32));
    }
    m.locate(Value { guessed: false, ..value }, Access::Read)?;
    let own = file_handle(m, value.u64());
    if !call.name.starts_with("set") {
        check_buffer(m, own)?;
    }
    Ok(own)
}

/// A stream uses the buffer that it was lent last.
pub(crate) fn check_buffer(m: &mut Machine, handle: Handle) -> Step {
    let lent = m.part::<Descriptors>().buffers.iter().rfind(|(own, _)| *own == handle).copied();
    lent.map_or(Ok(()), |(_, buffer)| m.locate(buffer, Access::Write).map(drop))
}

pub(crate) fn file_handle(m: &mut Machine, file: u64) -> Handle {
    let descriptors = m.part::<Descriptors>();
    let standard =
        if descriptors.get(Handle::File(file)).is_some() { [None; 3] } else { descriptors.standard };
    let is_it = |id: &Option<GlobalId>| id.is_some_and(|id| m.read_word(m.address_of(id)) == file);
    standard.iter().position(is_it).map_or(Handle::File(file), |number| Handle::Descriptor(number as u32))
}

pub(crate) fn open_of(m: &mut Machine, handle: Handle) -> Option<Open> {
    m.part::<Descriptors>().get(handle)
}

/// As [`open_of`], in a call whose wrapper tells of a descriptor that the program may have been started with.
pub(crate) fn open_or_inherited(m: &mut Machine, handle: Handle) -> Step<Option<Open>> {
    if let (Handle::Descriptor(number @ 3..), None) = (handle, open_of(m, handle))
        && *m.peek() == Event::Note(NOTE_INHERITED)
    {
        m.note()?;
        let source = Source::Inherited(number);
        if m.is_present(&source)? {
            let id = add_stream(m, Stream::new(source, Supply::Unread));
            m.part::<Descriptors>().bind(handle, Some(Open::Stream(id)));
        }
    }
    Ok(open_of(m, handle))
}

pub(crate) fn add_stream(m: &mut Machine, stream: Stream) -> StreamId {
    let streams = &mut m.part::<Library>().streams;
    streams.push(stream);
    StreamId::new(streams.len() - 1)
}

pub(crate) fn stream_of(m: &mut Machine, handle: Handle) -> Option<StreamId> {
    if let Some(Open::Stream(id)) = open_of(m, handle) { Some(id) } else { None }
}

/// Whether it is a `FILE` whose bytes the models follow.
pub(crate) fn is_followed_stream(m: &mut Machine, value: Value) -> bool {
    let may_be_file = value.width == 64 && value.provenance.object().is_none() && value.u64() > 1 << 16;
    may_be_file && {
        let handle = file_handle(m, value.u64());
        stream_of(m, handle).is_some()
    }
}

/// The stream that this argument reads, or standard input for a function that takes none. `None` if it is not followed.
pub(crate) fn input_stream(m: &mut Machine, call: &Call, position: Option<usize>) -> Step<Option<StreamId>> {
    let handle = position.map_or(Ok(Handle::Descriptor(0)), |position| handle(m, call, position))?;
    Ok(stream_of(m, handle).filter(|&id| is_readable(m, id)))
}

pub(crate) fn is_readable(m: &mut Machine, id: StreamId) -> bool {
    let library = m.part::<Library>();
    let own = &library.streams[id.index()];
    let (reads, file) = (own.reads, own.file.and_then(|file| library.files.get(&file)));
    let is_unseen = file.is_some_and(|file| matches!(file.contents, Contents::Unseen));
    if reads && is_unseen {
        m.approximate(
            GapKind::UnmodelledCall,
            "the program reads back what it wrote to a file, which was not followed",
        );
    }
    reads && !is_unseen
}
