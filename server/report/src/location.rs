//! A place in a source file.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// A range of a source file. Lines and columns count from 1, columns in bytes of the file as saved (a
/// byte-order mark excluded), and the end is exclusive.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Location {
    pub file: PathBuf,
    pub line: u32,
    pub column: u32,
    pub end_line: u32,
    pub end_column: u32,
}
