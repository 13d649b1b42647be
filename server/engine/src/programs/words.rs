//! The identifiers in each file's text. They tell which files are worth compiling to find a symbol.

use std::fs;
use std::hash::BuildHasher;
use std::path::Path;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::project::ProjectFile;

/// How a file has a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Mention {
    /// Outside all braces, as the name of a definition is.
    Outer,
    Inner,
}

/// By hash.
pub(crate) struct Words(FxHashMap<u64, Mention>);

fn hash(word: &[u8]) -> u64 {
    FxBuildHasher.hash_one(word)
}

impl Words {
    pub fn of(file: &Path) -> Words {
        Words::in_text(&fs::read(file).unwrap_or_default())
    }

    fn in_text(text: &[u8]) -> Words {
        let is_word = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
        let (mut words, mut depth, mut at) = (FxHashMap::default(), 0_u32, 0);
        while let Some(rest) = text.get(at..).filter(|rest| !rest.is_empty()) {
            let until = |from: usize, end: &[u8]| {
                rest[from..]
                    .windows(end.len())
                    .position(|window| window == end)
                    .map_or(rest.len(), |at| from + at + end.len())
            };
            let mut length = 1;
            match rest {
                [b'/', b'*', ..] => length = until(2, b"*/"),
                [b'/', b'/', ..] => length = until(2, b"\n"),
                [b'\'', _, b'\'', ..] => length = 3,
                [b'{', ..] => depth += 1,
                // Branches of `#if` may each open a brace, so one at the start of a line closes them all.
                [b'}', ..] => depth = if text[..at].ends_with(b"\n") { 0 } else { depth.saturating_sub(1) },
                [first, ..] if is_word(*first) => {
                    length = rest.iter().position(|&byte| !is_word(byte)).unwrap_or(rest.len());
                    let mention = if depth == 0 { Mention::Outer } else { Mention::Inner };
                    let known = words.entry(hash(&rest[..length])).or_insert(mention);
                    *known = mention.min(*known);
                }
                _ => {}
            }
            at += length;
        }
        Words(words)
    }

    pub fn defines(&self, word: &str) -> bool {
        self.get(word) == Some(Mention::Outer)
    }

    pub(super) fn get(&self, word: &str) -> Option<Mention> {
        self.0.get(&hash(word.as_bytes())).copied()
    }
}

/// The files that have each word, by their positions in the project.
pub(super) struct Index(FxHashMap<u64, Vec<(usize, Mention)>>);

impl Index {
    pub fn of(files: &[ProjectFile]) -> Index {
        let (mut index, mut words) = (FxHashMap::<_, Vec<_>>::default(), Words::in_text(&[]));
        for (position, file) in files.iter().enumerate() {
            if file.is_usual {
                words = Words::of(&file.source.path);
            }
            words
                .0
                .iter()
                .for_each(|(word, mention)| index.entry(*word).or_default().push((position, *mention)));
        }
        Index(index)
    }

    /// Those that have it at least as far out as this.
    pub fn files(&self, word: &str, least: Mention) -> impl Iterator<Item = usize> + use<'_> {
        let files = self.0.get(&hash(word.as_bytes())).into_iter().flatten();
        files.filter(move |(_, mention)| *mention <= least).map(|(position, _)| *position)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn definitions_stand_outside_braces() {
        let text = b"/* said { */ int first(void) {\n#if A\n if (a) {\n#else\n if (b) {\n#endif\n called('}'); }\n}\nint second;";
        let words = Words::in_text(text);
        let (outer, inner) = (Some(Mention::Outer), Some(Mention::Inner));
        assert_eq!(
            ["first", "second", "called", "said"].map(|word| words.get(word)),
            [outer, outer, inner, None]
        );
    }
}
