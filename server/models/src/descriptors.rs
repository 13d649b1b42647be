//! The streams, descriptors and sockets that the program has open, and what it writes to them.

use checks::GapKind;
use ir::{GlobalId, Program};
use symbolic::{Access, Call, Machine, Step, Value, fingerprint, note_effect};

use crate::file_use::FileUse;
use crate::library::StreamId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Handle {
    File(u64),
    Descriptor(u32),
    Socket(u32),
}
fingerprint!(by hash: Handle);

#[derive(Clone)]
pub(crate) struct Descriptors {
    /// Each with the input that it reads, if it does.
    open: Vec<(Handle, Option<StreamId>)>,
    /// A file holds something that the search does not tell paths apart by.
    wrote_unseen: bool,
    pub file_use: FileUse,
    /// `stdin`, `stdout` and `stderr`, if the program names them.
    standard: [Option<GlobalId>; 3],
}
// The rest is the same in every run.
fingerprint!(Descriptors { open, wrote_unseen } except { file_use, standard });

impl Descriptors {
    pub fn new(program: &Program, file_use: FileUse) -> Descriptors {
        let named = |name| program.globals.iter().position(|global| global.symbol == name).map(GlobalId::new);
        Descriptors {
            open: vec![(Handle::Descriptor(0), Some(StreamId(0)))],
            wrote_unseen: false,
            file_use,
            standard: ["stdin", "stdout", "stderr"].map(named),
        }
    }

    fn get(&self, handle: Handle) -> Option<Option<StreamId>> {
        self.open.iter().find(|(known, _)| *known == handle).map(|&(_, stream)| stream)
    }

    pub(crate) fn is_socket(&self, handle: Handle) -> bool {
        matches!(handle, Handle::Descriptor(number) if self.get(Handle::Socket(number)).is_some())
    }

    pub(crate) fn is_open(&self, stream: StreamId) -> bool {
        self.open.iter().any(|&(_, own)| own == Some(stream))
    }

    pub(crate) fn bind(&mut self, handle: Handle, stream: Option<StreamId>) {
        self.unbind(handle);
        self.open.push((handle, stream));
    }

    pub(crate) fn unbind(&mut self, handle: Handle) {
        let socket = if let Handle::Descriptor(number) = handle { Handle::Socket(number) } else { handle };
        self.open.retain(|&(known, _)| known != handle && known != socket);
    }
}

/// The `FILE *` or the descriptor at this position.
pub(crate) fn handle(m: &mut Machine, call: &Call, position: usize) -> Step<Handle> {
    let value = call.get(position);
    if value.width < 64 {
        let descriptor = m.number(call, position, 32)?;
        return Ok(Handle::Descriptor(m.split(descriptor)? as u32));
    }
    m.locate(Value { guessed: false, ..value }, Access::Read)?;
    Ok(Handle::File(value.u64()))
}

/// Whether the handle is `stdin`, `stdout` or `stderr`, going by that one's descriptor.
fn is_standard(m: &mut Machine, handle: Handle, descriptor: usize) -> bool {
    let (Handle::File(file), Some(id)) = (handle, m.part::<Descriptors>().standard[descriptor]) else {
        return false;
    };
    m.read_word(m.address_of(id)) == file
}

pub(crate) fn stream_of(m: &mut Machine, handle: Handle) -> Option<StreamId> {
    m.part::<Descriptors>().get(handle).unwrap_or_else(|| {
        let stream = is_standard(m, handle, 0).then_some(StreamId(0))?;
        m.part::<Descriptors>().bind(handle, Some(stream));
        Some(stream)
    })
}

pub(crate) fn is_input_stream(m: &mut Machine, value: Value) -> bool {
    let may_be_file = value.width == 64 && value.provenance.object().is_none() && value.u64() > 1 << 16;
    may_be_file && stream_of(m, Handle::File(value.u64())).is_some()
}

/// The input stream of this argument, or standard input for a function that takes none.
pub(crate) fn input_stream(m: &mut Machine, call: &Call, position: Option<usize>) -> Step<Option<StreamId>> {
    let Some(position) = position else { return Ok(Some(StreamId(0))) };
    let handle = handle(m, call, position)?;
    let stream = stream_of(m, handle);
    if stream.is_none() && m.part::<Descriptors>().wrote_unseen {
        m.approximate(GapKind::UnmodelledCall, "the program may read back what it wrote to a file");
    }
    Ok(stream)
}

/// Checks the stream at this position, and notes what a later read may get from it.
pub(crate) fn output(m: &mut Machine, call: &Call, position: usize, is_symbolic: bool) -> Step {
    let handle = handle(m, call, position)?;
    let is_followed = m.part::<Descriptors>().file_use.reads_back;
    let is_file = match m.part::<Descriptors>().get(handle) {
        Some(_) => true,
        None if !is_followed || m.part::<Descriptors>().is_socket(handle) => false,
        None => {
            !matches!(handle, Handle::Descriptor(..=2))
                && !(0..3).any(|number| is_standard(m, handle, number))
        }
    };
    if is_file && is_followed && !is_symbolic {
        note_effect(m, call.name, &call.arguments);
    } else if is_file {
        m.part::<Descriptors>().wrote_unseen = true;
    }
    Ok(())
}
