//! A file's text by line, with LSP's positions, which count UTF-16 units.

use std::ops::Range;
use std::path::Path;

use tower_lsp::lsp_types::{self as lsp, Position};

/// Stands for a byte that is not UTF-8. It is one byte long too, so a report's columns still hold.
pub const UNDECODED: char = '\x1a';

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Text {
    text: String,
    /// Without their endings. There is always at least one.
    lines: Vec<Range<usize>>,
}

impl Text {
    pub fn new(text: String) -> Text {
        let mut lines = Vec::new();
        let mut start = 0;
        while let Some(length) = text[start..].find(['\n', '\r']) {
            let end = start + length;
            lines.push(start..end);
            start = end + if text[end..].starts_with("\r\n") { 2 } else { 1 };
        }
        lines.push(start..text.len());
        Text { text, lines }
    }

    pub fn decode(bytes: &[u8]) -> Text {
        let mut text = String::with_capacity(bytes.len());
        for chunk in bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).utf8_chunks() {
            text.push_str(chunk.valid());
            text.extend(chunk.invalid().iter().map(|_| UNDECODED));
        }
        Text::new(text)
    }

    /// What cannot be read is empty. A `#line` directive can name anything, such as a device that never ends.
    pub fn read(path: &Path) -> Text {
        Text::decode(&path.is_file().then(|| std::fs::read(path).ok()).flatten().unwrap_or_default())
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The line of a byte, and the bytes before it there.
    pub fn place(&self, offset: usize) -> (usize, usize) {
        let line = self.lines.partition_point(|line| line.start <= offset) - 1;
        (line, offset - self.lines[line].start)
    }

    pub fn lines(&self) -> impl Iterator<Item = &str> {
        self.lines.iter().map(|range| &self.text[range.clone()])
    }

    /// Counting from 0. A line that the text lacks is empty.
    pub fn line(&self, line: usize) -> &str {
        self.lines.get(line).map_or("", |range| &self.text[range.clone()])
    }

    pub fn line_ending(&self) -> &str {
        self.lines.get(1).map_or("\n", |second| &self.text[self.lines[0].end..second.start])
    }

    /// The position that has this many characters before it on its line.
    pub fn position(&self, line: usize, characters: usize) -> Position {
        let units: usize = self.line(line).chars().take(characters).map(char::len_utf16).sum();
        Position::new(line as u32, units as u32)
    }

    /// A position beyond the end of a line or of the text means that end.
    pub fn offset(&self, position: Position) -> usize {
        let Some(line) = self.lines.get(position.line as usize) else { return self.text.len() };
        let mut units = 0;
        let reached = self.text[line.clone()].char_indices().find(|(_, character)| {
            units += character.len_utf16();
            units > position.character as usize
        });
        reached.map_or(line.end, |(offset, _)| line.start + offset)
    }

    pub fn bytes_of(&self, range: lsp::Range) -> Range<usize> {
        let (a, b) = (self.offset(range.start), self.offset(range.end));
        a.min(b)..a.max(b)
    }

    pub fn edited(&self, range: lsp::Range, new: &str) -> Text {
        let old = self.bytes_of(range);
        Text::new([&self.text[..old.start], new, &self.text[old.end..]].concat())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edit(text: &str, start: (u32, u32), end: (u32, u32), new: &str) -> String {
        let range = lsp::Range::new(Position::new(start.0, start.1), Position::new(end.0, end.1));
        Text::new(text.to_owned()).edited(range, new).text
    }

    #[test]
    fn edits_count_utf16_units() {
        assert_eq!(edit("a😀é=1", (0, 3), (0, 4), "x"), "a😀x=1");
        assert_eq!(edit("a\r\nb\rc\nd", (1, 1), (3, 0), ""), "a\r\nbd");
    }

    #[test]
    fn edits_out_of_range_are_clamped() {
        assert_eq!(edit("ab\r\ncd", (0, 9), (0, 9), "!"), "ab!\r\ncd");
        assert_eq!(edit("ab\ncd", (7, 0), (1, 1), "!"), "ab\nc!");
        assert_eq!(edit("😀", (0, 1), (0, 1), "!"), "!😀");
    }
}
