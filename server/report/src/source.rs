//! The user's files by line, for renderings and fingerprints.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// A file that cannot be read has no lines.
#[derive(Debug, Default)]
pub struct SourceFile {
    bytes: Vec<u8>,
    lines: Vec<Range<usize>>,
}

impl SourceFile {
    /// Lines end where a C compiler ends them: at LF, CRLF or CR.
    pub fn new(bytes: Vec<u8>) -> SourceFile {
        const BOM: &[u8] = "\u{feff}".as_bytes();
        let mut start = if bytes.starts_with(BOM) { BOM.len() } else { 0 };
        let mut lines = Vec::new();
        while start < bytes.len() {
            let length = bytes[start..].iter().position(|byte| matches!(byte, b'\n' | b'\r'));
            let end = length.map_or(bytes.len(), |length| start + length);
            lines.push(start..end);
            start = end + if bytes[end..].starts_with(b"\r\n") { 2 } else { 1 };
        }
        SourceFile { bytes, lines }
    }

    pub fn line_count(&self) -> u32 {
        self.lines.len() as u32
    }

    fn line_bytes(&self, line: u32) -> &[u8] {
        let range = self.lines.get((line as usize).wrapping_sub(1));
        range.map_or(&[], |range| &self.bytes[range.clone()])
    }

    /// Counting from 1, without its ending. A line that the file lacks is empty.
    pub fn line(&self, line: u32) -> Cow<'_, str> {
        String::from_utf8_lossy(self.line_bytes(line))
    }

    /// The text of a line that precedes a [`Location`](crate::Location)'s column.
    pub fn before(&self, line: u32, column: u32) -> Cow<'_, str> {
        let bytes = self.line_bytes(line);
        String::from_utf8_lossy(&bytes[..bytes.len().min(column.saturating_sub(1) as usize)])
    }
}

/// Reads each file once.
#[derive(Debug, Default)]
pub struct Sources(HashMap<PathBuf, Rc<SourceFile>>);

impl Sources {
    pub fn get(&mut self, path: &Path) -> Rc<SourceFile> {
        // A `#line` directive can name anything, such as a device that never ends.
        let read = || path.is_file().then(|| std::fs::read(path).ok()).flatten().unwrap_or_default();
        self.0.entry(path.to_owned()).or_insert_with(|| Rc::new(SourceFile::new(read()))).clone()
    }
}
