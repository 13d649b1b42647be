//! Keeps bytes and names from the checked program from acting on a terminal.

use std::fmt::Write;

/// Of longer input, this many bytes are shown from the start, and half as many from the end.
const HEAD: usize = 80;
const TAIL: usize = HEAD / 2;

/// The bytes as a C string literal in printable ASCII. The middle of long input is left out.
pub fn quote(bytes: &[u8]) -> String {
    if bytes.len() <= 2 * HEAD {
        return literal(bytes);
    }
    let (head, tail) = (&bytes[..HEAD], &bytes[bytes.len() - TAIL..]);
    format!("{} ... {} ({} bytes)", literal(head), literal(tail), bytes.len())
}

fn literal(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    for (i, &byte) in bytes.iter().enumerate() {
        let digit_follows = bytes.get(i + 1).is_some_and(u8::is_ascii_hexdigit);
        match byte {
            b'"' | b'\\' | b'\n' | b'\r' | b'\t' => text.extend(byte.escape_ascii().map(char::from)),
            b' '..=b'~' => text.push(byte.into()),
            // A hexadecimal escape would swallow the digit; an octal one ends after three.
            _ if digit_follows => _ = write!(text, "\\{byte:03o}"),
            0 => text.push_str("\\0"),
            _ => _ = write!(text, "\\x{byte:02x}"),
        }
    }
    text + "\""
}

fn acts_on_terminal(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text with its control characters, newlines included, spelt out.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if acts_on_terminal(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// A line of source or of a compiler's message. It keeps its tabs, and one character for each that it had.
pub fn printable_line(line: &str) -> String {
    line.replace(|c| c != '\t' && acts_on_terminal(c), "\u{fffd}")
}
