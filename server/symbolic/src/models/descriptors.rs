//! The streams, descriptors and sockets that the program has open, and what it writes to them.

use checks::GapKind;

use super::Call;
use crate::Step;
use crate::faults::Access;
use crate::fingerprint::fingerprint;
use crate::input::StreamId;
use crate::machine::Machine;
use crate::value::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Handle {
    File(u64),
    Descriptor(u32),
    Socket(u32),
}
fingerprint!(by hash: Handle, StreamId);

#[derive(Clone)]
pub(crate) struct Descriptors {
    /// Each with the input that it reads, if it does.
    open: Vec<(Handle, Option<StreamId>)>,
    /// A file holds something that the search does not tell paths apart by.
    wrote_unseen: bool,
}
fingerprint!(Descriptors { open, wrote_unseen });

impl Default for Descriptors {
    fn default() -> Descriptors {
        Descriptors { open: vec![(Handle::Descriptor(0), Some(StreamId(0)))], wrote_unseen: false }
    }
}

impl Descriptors {
    fn get(&self, handle: Handle) -> Option<Option<StreamId>> {
        self.open.iter().find(|(known, _)| *known == handle).map(|&(_, stream)| stream)
    }

    pub(super) fn is_socket(&self, handle: Handle) -> bool {
        matches!(handle, Handle::Descriptor(number) if self.get(Handle::Socket(number)).is_some())
    }

    pub(super) fn is_open(&self, stream: StreamId) -> bool {
        self.open.iter().any(|&(_, own)| own == Some(stream))
    }

    pub(super) fn bind(&mut self, handle: Handle, stream: Option<StreamId>) {
        self.unbind(handle);
        self.open.push((handle, stream));
    }

    pub(super) fn unbind(&mut self, handle: Handle) {
        let socket = if let Handle::Descriptor(number) = handle { Handle::Socket(number) } else { handle };
        self.open.retain(|&(known, _)| known != handle && known != socket);
    }
}

impl Machine<'_, '_> {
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

    /// Whether the handle is `stdin`, `stdout` or `stderr`, going by that one's descriptor.
    fn is_standard(&mut self, handle: Handle, descriptor: usize) -> bool {
        let (Handle::File(file), Some(id)) = (handle, self.cx.standard_streams[descriptor]) else {
            return false;
        };
        self.read_word(self.cx.layout.globals[id.index()]) == file
    }

    pub(super) fn stream_of(&mut self, handle: Handle) -> Option<StreamId> {
        self.descriptors().get(handle).unwrap_or_else(|| {
            let stream = self.is_standard(handle, 0).then_some(StreamId(0))?;
            self.descriptors().bind(handle, Some(stream));
            Some(stream)
        })
    }

    pub(crate) fn is_input_stream(&mut self, value: Value) -> bool {
        let may_be_file = value.width == 64 && value.provenance.object().is_none() && value.u64() > 1 << 16;
        may_be_file && self.stream_of(Handle::File(value.u64())).is_some()
    }

    /// The input stream of this argument, or standard input for a function that takes none.
    pub(super) fn input_stream(&mut self, call: &Call, position: Option<usize>) -> Step<Option<StreamId>> {
        let Some(position) = position else { return Ok(Some(StreamId(0))) };
        let handle = self.handle(call, position)?;
        let stream = self.stream_of(handle);
        if stream.is_none() && self.descriptors().wrote_unseen {
            self.approximate(GapKind::UnmodelledCall, "the program may read back what it wrote to a file");
        }
        Ok(stream)
    }

    /// Checks the stream at this position, and notes what a later read may get from it.
    pub(super) fn output(&mut self, call: &Call, position: usize, is_symbolic: bool) -> Step {
        let handle = self.handle(call, position)?;
        let is_followed = self.cx.file_use.reads_back;
        let is_file = match self.descriptors().get(handle) {
            Some(_) => true,
            None if !is_followed || self.descriptors().is_socket(handle) => false,
            None => {
                !matches!(handle, Handle::Descriptor(..=2))
                    && !(0..3).any(|number| self.is_standard(handle, number))
            }
        };
        if is_file && is_followed && !is_symbolic {
            self.note_effect(call.name, &call.arguments);
        } else if is_file {
            self.descriptors().wrote_unseen = true;
        }
        Ok(())
    }
}
