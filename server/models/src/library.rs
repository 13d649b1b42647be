//! The state of the modelled library.

use std::collections::BTreeMap;

use instrument::Source;
use ir::Pc;
use solver::ValueSet;
use symbolic::{Chunk, Fingerprint, Sink, Value, fingerprint};

ir::id!(StreamId);
fingerprint!(by hash: StreamId);

/// What the modelled library remembers of the input, and from one call to the next.
#[derive(Clone, Default)]
pub(crate) struct Library {
    /// The first is standard input.
    pub streams: Vec<Stream>,
    /// By the runtime's number. Pipes and the like have numbers from [`NAMELESS`] on.
    pub files: BTreeMap<u32, File>,
    /// The paths that input has a part in, and some others that they may turn out to be.
    pub paths: Vec<Vec<Value>>,
    pub sockets: Vec<Socket>,
    /// The environment variables asked for, each with its value and the size of that, if it is set.
    pub variables: BTreeMap<String, Option<(Value, Value)>>,
    /// The strings that `putenv` has put into the environment, by name.
    pub lent_variables: BTreeMap<String, Value>,
    /// How many arguments follow the name, and how many there may be on this path.
    pub arguments: Option<(Value, u64)>,
    /// Where `strtok` goes on.
    pub token_end: Option<Value>,
    pub jumps: Vec<Jump>,
    /// Standard input is a terminal in raw mode, so the program would wait for ever after its last byte.
    pub awaits_keys: bool,
    /// Its value, while the program has not asked where it is.
    pub errno: Option<Value>,
    /// A hash of the seed and of the numbers drawn since, if `rand` has a fixed one.
    pub generator: Option<u64>,
    pub changes_modes: bool,
    /// The seeds that depend on input.
    pub seeds: Vec<Value>,
}
fingerprint!(Library {
    streams,
    files,
    paths,
    sockets,
    variables,
    lent_variables,
    arguments,
    token_end,
    jumps,
    awaits_keys,
    errno,
    generator,
    changes_modes,
    seeds
});

/// What a stream has for a source if it reads the program's own memory.
pub(crate) const IN_MEMORY: Source = Source::Values;

pub(crate) const NAMELESS: u32 = 1 << 16;

impl Library {
    pub fn new() -> Library {
        Library { streams: vec![Stream::new(Source::Stdin, Supply::Unread)], ..Library::default() }
    }
}

/// An open file description, which descriptors and a `FILE` may share.
#[derive(Clone, Debug)]
pub(crate) struct Stream {
    pub source: Source,
    pub supply: Supply,
    pub file: Option<u32>,
    /// For a file that is there whole.
    pub position: Value,
    pub reads: bool,
    pub writes: bool,
    pub appends: bool,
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
    /// What the last `read` got. It may have come back short, and not at the end.
    pub last_length: Option<Value>,
    /// Which call of `read` that was. It only goes into the witness.
    pub last_call: u64,
    /// The most that the read in progress gets in this run.
    pub gets_now: Option<u64>,
}
fingerprint!(Stream {
    source, supply, file, position, reads, writes, appends, is_drained, met_end, pushed, follower, has_more, last_length
} except { last_call, gets_now });

/// Where a stream's bytes come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Supply {
    /// Each read makes them up.
    Unread,
    /// They are its file's contents.
    File,
    Pipe,
    Random,
    Zeros,
}
fingerprint!(by hash: Supply);

impl Stream {
    pub fn new(source: Source, supply: Supply) -> Stream {
        let (file, pushed, follower, has_more, appends, last_length, last_call, gets_now) =
            Default::default();
        let (position, reads, is_drained, met_end) = (Value::word(0), true, Value::FALSE, Value::FALSE);
        Stream {
            source,
            supply,
            file,
            position,
            reads,
            writes: false,
            appends,
            is_drained,
            met_end,
            pushed,
            follower,
            has_more,
            last_length,
            last_call,
            gets_now,
        }
    }

    /// Whether a read may make up what comes next, as opposed to reading bytes that exist already.
    pub fn is_fresh(&self) -> bool {
        self.supply == Supply::Unread && self.pushed.is_empty()
    }
}

#[derive(Clone, Debug)]
pub(crate) struct File {
    pub contents: Contents,
    /// The facts that `stat` has asked for, by name.
    pub facts: BTreeMap<&'static str, Value>,
}
fingerprint!(File { contents, facts });

impl File {
    pub fn new(contents: Contents) -> File {
        File { contents, facts: BTreeMap::new() }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Contents {
    Absent,
    Unopened,
    /// Its bytes are made up as one stream reads them.
    Streamed(StreamId),
    /// What it held before the program ran, as one read.
    Given(Chunk),
    /// One after the other.
    Written(Vec<Chunk>),
    /// The program has written to it, and that was not followed.
    Unseen,
}

impl Fingerprint for Contents {
    fn feed(&self, sink: &mut impl Sink) {
        sink.plain(std::mem::discriminant(self));
        match self {
            Contents::Absent | Contents::Unopened | Contents::Unseen => {}
            Contents::Streamed(stream) => stream.feed(sink),
            Contents::Given(chunk) => chunk.feed(sink),
            Contents::Written(parts) => parts.iter().for_each(|Chunk { bytes, length }| {
                length.feed(sink);
                bytes.feed(sink);
            }),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Socket {
    pub is_stream: bool,
    pub family: u32,
    pub has_ended: Value,
    /// What the program has peeked at, and not yet received.
    pub waiting: Option<Chunk>,
    /// A port and a host, if the program has asked for them.
    pub peer: Option<Vec<Value>>,
}
fingerprint!(Socket { is_stream, family, has_ended, waiting, peer });

/// Where a `setjmp` was called.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Jump {
    pub buffer: u64,
    pub thread: usize,
    pub depth: usize,
    pub pc: Pc,
    pub serial: u64,
}
// The serial differs from path to path. `longjmp` checks it against the frame.
fingerprint!(Jump { buffer, thread, depth, pc } except { serial });
