//! Calls that fail or come back short. `runtime/failure.c` brings them about.

use std::fmt;

use crate::{Input, Source};

/// The one call of a run that fails.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub function: String,
    /// Among the calls of that function, from 1.
    pub call: u64,
    pub kind: FailureKind,
    /// The `errno`, or the number of bytes.
    pub amount: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    Error,
    Short,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.kind == FailureKind::Error { "errno" } else { "short" };
        write!(f, "{} {} {kind} {}", self.function, self.call, self.amount)
    }
}

impl Failure {
    pub fn of(input: &Input) -> Option<Failure> {
        let words: Vec<&str> =
            str::from_utf8(input.get(&Source::Failure)?).ok()?.split_whitespace().collect();
        let [function, call, kind, amount] = words[..] else { return None };
        let kind = if kind == "short" { FailureKind::Short } else { FailureKind::Error };
        Some(Failure {
            function: function.to_owned(),
            call: call.parse().ok()?,
            kind,
            amount: amount.parse().ok()?,
        })
    }
}

/// How the runtime makes a function fail.
#[derive(Clone, Copy, Debug)]
pub struct Injection {
    /// `None` if it returns the number of the error.
    pub result: Option<i64>,
    /// Its error indicator gets set.
    pub stream: Option<Stream>,
    /// The argument that a short call has less of.
    pub size: Option<u8>,
    /// The function does its work all the same, as `close` does.
    pub is_late: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Stream {
    Argument(u8),
    Input,
    Output,
}
