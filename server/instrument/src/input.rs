//! Everything that a run reads from outside. A witness is this, as a folder of files.

use std::collections::BTreeMap;
use std::fmt;

/// Where bytes come from. Its `Display` form is its file name in a witness, and its name in the runtime.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Source {
    /// Empty when absent.
    Stdin,
    /// `argv[n]`, from 1, without its terminator. The arguments end at the first absent one.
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
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Source::Stdin => write!(f, "stdin"),
            Source::Argument(n) => write!(f, "arg-{n}"),
            Source::Environment(name) => write!(f, "env-{name}"),
            Source::File(n) => write!(f, "file-{n}"),
            Source::Message(n) => write!(f, "net-{n}"),
            Source::Values => write!(f, "values"),
            Source::Database(name) => write!(f, "db-{name}"),
        }
    }
}

impl Source {
    /// The inverse of `Display`.
    pub fn named(name: &str) -> Option<Source> {
        Some(match name.split_once('-') {
            None if name == "stdin" => Source::Stdin,
            None if name == "values" => Source::Values,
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
