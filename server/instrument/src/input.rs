//! Everything that a run reads from outside. A witness is this, as a folder of files.

use std::collections::BTreeMap;
use std::fmt;

/// Where bytes come from. Its `Display` form is its file name in a witness, and its name in the runtime.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Source {
    /// Empty when absent.
    Stdin,
    /// `argv[n]` without its terminator. The name is `program` when absent, and the others end at the first absent one.
    Argument(u32),
    /// An environment variable, unset when absent.
    Environment(String),
    /// The nth distinct path that the program reads, from 0. Opening an absent one fails.
    File(u32),
    /// What the nth receive on any socket gets, from 0. When absent, the peer has closed.
    Message(u32),
    /// Bytes handed out in order to `rand` and other sources of plain values; zeros once they run out.
    Values,
    /// Part of what SQLite gives, as [`database`](crate::database) describes.
    Database(String),
    /// What the nth file held that the program opens in a way that would create it, from 0.
    Kept(u32),
    /// What comes through a descriptor that the program was started with. It is not open when absent.
    Inherited(u32),
    /// The one call that fails, as a [`Failure`](crate::Failure).
    Failure,
    /// A fact about the machine, such as the time. It has a usual value when absent.
    World(String),
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Source::Stdin => write!(f, "stdin"),
            Source::Argument(n) => write!(f, "arg-{n}"),
            Source::Environment(name) => write!(f, "env-{name}"),
            Source::File(n) => write!(f, "file-{n}"),
            Source::Message(n) => write!(f, "net-{n}"),
            Source::Kept(n) => write!(f, "kept-{n}"),
            Source::Inherited(n) => write!(f, "fd-{n}"),
            Source::Failure => write!(f, "failure"),
            Source::World(name) => write!(f, "world-{name}"),
            Source::Values => write!(f, "values"),
            Source::Database(name) => write!(f, "db-{name}"),
        }
    }
}

impl Source {
    /// One of a series of facts, counted from 1. The first has no number.
    pub fn world(name: &str, number: u64) -> Source {
        Source::World(if number == 1 { name.to_owned() } else { format!("{name}-{number}") })
    }

    /// Whether any bytes make sense here, so that they may be changed blindly.
    pub fn is_raw(&self) -> bool {
        !matches!(self, Source::Database(_) | Source::Failure | Source::World(_))
    }

    /// Whether it tells how the machine behaves, as opposed to what the program is given.
    pub fn is_circumstance(&self) -> bool {
        matches!(self, Source::Failure | Source::World(_) | Source::Argument(0))
    }

    /// The inverse of `Display`.
    pub fn named(name: &str) -> Option<Source> {
        Some(match name.split_once('-') {
            None if name == "stdin" => Source::Stdin,
            None if name == "values" => Source::Values,
            None if name == "failure" => Source::Failure,
            Some(("kept", n)) => Source::Kept(n.parse().ok()?),
            Some(("fd", n)) => Source::Inherited(n.parse().ok()?),
            Some(("world", name)) => Source::World(name.to_owned()),
            Some(("arg", n)) => Source::Argument(n.parse().ok()?),
            Some(("db", name)) => Source::Database(name.to_owned()),
            Some(("env", name)) => Source::Environment(name.to_owned()),
            Some(("file", n)) => Source::File(n.parse().ok()?),
            Some(("net", n)) => Source::Message(n.parse().ok()?),
            _ => return None,
        })
    }
}

pub type Input = BTreeMap<Source, Vec<u8>>;
