//! Finds where one C token ends, in preprocessed text and in a file as saved alike.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Word,
    Keyword,
    Number,
    Character,
    String,
    Punctuation,
    End,
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

/// The kind and length of the token that starts `text`, which is not empty.
pub fn token(text: &[u8]) -> (Kind, usize) {
    match text {
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Kind::Number, number(text)),
        [b'"' | b'\'', ..] => quoted(text, 0),
        [b'L' | b'u' | b'U', b'"' | b'\'', ..] => quoted(text, 1),
        [b'u', b'8', b'"' | b'\'', ..] => quoted(text, 2),
        [b'.', b'.', b'.', ..] | [b'<', b'<', b'=', ..] | [b'>', b'>', b'=', ..] => (Kind::Punctuation, 3),
        [b'-', b'>' | b'-', ..]
        | [b'+', b'+', ..]
        | [b'<', b'<' | b':' | b'%', ..]
        | [b'>' | b':' | b'%', b'>', ..]
        | [b'&', b'&', ..]
        | [b'|', b'|', ..]
        | [b'+' | b'-' | b'*' | b'/' | b'%' | b'&' | b'|' | b'^' | b'<' | b'>' | b'=' | b'!', b'=', ..] => {
            (Kind::Punctuation, 2)
        }
        _ => match word(text) {
            0 => (Kind::Punctuation, 1),
            length => (Kind::Word, length),
        },
    }
}

pub fn word(text: &[u8]) -> usize {
    let is_escape = |at: usize| matches!(text[at..], [b'\\', b'u' | b'U', ..]);
    (0..text.len()).find(|&at| !is_word(text[at]) && !is_escape(at)).unwrap_or(text.len())
}

fn number(text: &[u8]) -> usize {
    let continues = |at: usize| match text[at] {
        b'+' | b'-' => matches!(text[at - 1], b'e' | b'E' | b'p' | b'P'),
        b'\'' => text.get(at + 1).is_some_and(u8::is_ascii_hexdigit),
        byte => byte == b'.' || is_word(byte),
    };
    (1..text.len()).find(|&at| !continues(at)).unwrap_or(text.len())
}

/// A literal that is not closed ends with its line.
fn quoted(text: &[u8], open: usize) -> (Kind, usize) {
    let kind = if text[open] == b'"' { Kind::String } else { Kind::Character };
    let mut at = open + 1;
    loop {
        match text[at..] {
            [] | [b'\n', ..] => return (kind, at),
            [b'\\', b'\r', b'\n', ..] => at += 3,
            [b'\\', _, ..] => at += 2,
            [byte, ..] if byte == text[open] => return (kind, at + 1),
            _ => at += 1,
        }
    }
}
