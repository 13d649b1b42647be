//! A change to the bytes of an input.

use std::ops::Range;

use instrument::{Input, Source};

/// No source gets longer by a change.
pub const LONGEST_SOURCE: usize = 8192;
/// One job tries no more changes.
pub const MOST_IN_JOB: usize = 256;

/// Other bytes in place of a part of a source.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Change {
    pub source: Source,
    pub part: Range<usize>,
    pub bytes: Vec<u8>,
}

impl Change {
    pub fn apply(&self, input: &Input) -> Input {
        let mut input = input.clone();
        input.entry(self.source.clone()).or_default().splice(self.part.clone(), self.bytes.iter().copied());
        input
    }
}

/// The word or the number at this position.
pub fn token(bytes: &[u8], at: usize) -> Range<usize> {
    let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_';
    at - bytes[..at].iter().rev().take_while(is_part).count()
        ..at + bytes[at..].iter().take_while(is_part).count()
}

pub fn replace(bytes: &mut Vec<u8>, old: Range<usize>, new: &[u8]) {
    let length = bytes.len();
    bytes.resize(length + new.len().saturating_sub(old.len()), 0);
    bytes.copy_within(old.end..length, old.start + new.len());
    bytes[old.start..][..new.len()].copy_from_slice(new);
    bytes.truncate(length + new.len() - old.len());
}
