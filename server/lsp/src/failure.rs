//! Finds the places of a compiler's errors in what it has printed.

use std::path::{Path, PathBuf};

/// A line of the form `FILE:LINE:COLUMN: error: WORDS`.
pub struct Complaint<'a> {
    /// As the compiler has spelt it.
    pub file: &'a Path,
    pub line: u32,
    pub column: u32,
    pub words: &'a str,
}

pub fn complaints(lines: &[String]) -> impl Iterator<Item = Complaint<'_>> {
    lines.iter().filter_map(|line| {
        let (place, words) = line.split_once(": error: ").or_else(|| line.split_once(": fatal error: "))?;
        let mut parts = place.rsplitn(3, ':');
        let (column, line) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        Some(Complaint { file: Path::new(parts.next()?), line, column, words })
    })
}

impl Complaint<'_> {
    /// The compiler has run in some folder above the file that was checked.
    pub fn real_file(&self, checked: &Path) -> Option<PathBuf> {
        let plain: PathBuf = self.file.components().skip_while(|part| part.as_os_str() == "..").collect();
        checked.ancestors().skip(1).find_map(|folder| folder.join(&plain).canonicalize().ok())
    }
}
