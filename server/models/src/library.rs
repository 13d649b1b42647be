//! The state of the modelled library.

use instrument::Source;
use ir::Pc;
use solver::ValueSet;
use symbolic::{Chunk, Fingerprint, Sink, Value, fingerprint};

ir::id!(StreamId);
fingerprint!(by hash: StreamId);

/// What the modelled library remembers of the input, and from one call to the next.
#[derive(Clone)]
pub(crate) struct Library {
    /// The first is standard input.
    pub streams: Vec<Stream>,
    /// The files and environment variables asked for, each with its contents if it has been looked into.
    pub sources: Vec<(Source, Contents)>,
    pub argument_count: Option<Value>,
    /// Where `strtok` goes on.
    pub token_end: Value,
    pub jumps: Vec<Jump>,
    /// Standard input is a terminal in raw mode, so the program would wait for ever after its last byte.
    pub awaits_keys: bool,
}
fingerprint!(Library { streams, sources, argument_count, token_end, jumps, awaits_keys });

impl Default for Library {
    fn default() -> Library {
        Library {
            streams: vec![Stream::new(Source::Stdin, None)],
            sources: Vec::new(),
            argument_count: None,
            token_end: Value::NULL,
            jumps: Vec::new(),
            awaits_keys: false,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Stream {
    pub source: Source,
    /// The source has no more bytes.
    pub is_drained: Value,
    /// A read has met the end, as `feof` tells.
    pub met_end: Value,
    /// Bytes that were looked at and given back, the next one last.
    pub pushed: Vec<Value>,
    /// What a `scanf` that stopped here has seen of the next byte.
    pub follower: Option<ValueSet>,
    /// `feof` has said that there is such a byte.
    pub has_more: bool,
    /// For a program that seeks: the whole file, and the position in it.
    pub whole: Option<(Chunk, Value)>,
}

fingerprint!(Stream { source, is_drained, met_end, pushed, follower, has_more, whole });

impl Stream {
    pub fn new(source: Source, whole: Option<Chunk>) -> Stream {
        let whole = whole.map(|chunk| (chunk, Value::word(0)));
        Stream {
            source,
            is_drained: Value::FALSE,
            met_end: Value::FALSE,
            pushed: Vec::new(),
            follower: None,
            has_more: false,
            whole,
        }
    }

    /// Whether a read may make up what comes next, as opposed to reading bytes that exist already.
    pub fn is_fresh(&self) -> bool {
        self.whole.is_none() && self.pushed.is_empty()
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Contents {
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

/// Where a `setjmp` was called.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Jump {
    pub buffer: u64,
    pub depth: usize,
    pub pc: Pc,
    pub serial: u64,
}
// The serial differs from path to path. `longjmp` checks it against the frame.
fingerprint!(Jump { buffer, depth, pc } except { serial });
