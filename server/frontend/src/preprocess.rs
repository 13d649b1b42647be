//! Runs the user's preprocessor, and reads the line markers that it leaves.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use rustc_hash::FxHashSet;
use sandbox::Tool;

use crate::compiler::{is_hidden, normalize, real};
use crate::{Error, Source};

/// The most bytes in a source file, and in what it expands to. The SQLite amalgamation has 9 MiB.
pub const MAX_BYTES: u64 = 128 << 20;

/// The name of the file that holds what [`Preprocessed::append`] adds. It counts as a system header.
pub const GENERATED_FILE: &str = "<generated>";

#[derive(Clone, Debug)]
pub struct Preprocessed {
    pub source: Source,
    /// With line markers, and with each `#define` in place.
    pub text: Vec<u8>,
    /// Every file that the preprocessor read, the source first. Lowering reads the user's files among them
    /// again for their columns, so its result depends on their bytes as well as on `text`.
    pub files: Vec<ir::File>,
}

pub fn preprocess(source: &Source) -> Result<Preprocessed, Error> {
    let path = source.absolute_path();
    let too_large = |what: &str| Error::Limit {
        path: source.path.clone(),
        reason: format!("{what} is larger than the limit of {} MiB", MAX_BYTES >> 20),
    };
    let unreadable = |error| Error::Read { path: source.path.clone(), source: error };
    if path.metadata().map_err(unreadable)?.len() > MAX_BYTES {
        return Err(too_large("the file"));
    }
    let command = source.command(&["-E", "-dD"]);
    let output =
        Tool::new(&command).file_limit(MAX_BYTES + 1).run().map_err(|error| source.cannot_run(error))?;
    let text = output.stdout;
    if text.len() as u64 > MAX_BYTES {
        return Err(too_large("the preprocessed text"));
    }
    if !output.status.success() {
        return Err(source.rejected(&output.stderr));
    }
    let (mut names, mut seen) = (FxHashSet::default(), FxHashSet::from_iter([path.clone()]));
    let markers = text.split(|&byte| byte == b'\n').filter_map(Marker::parse);
    let included =
        markers.filter(|marker| marker.enters && !marker.is_virtual() && names.insert(marker.name));
    let included = included.map(|marker| marker.file(source)).filter(|file| seen.insert(file.path.clone()));
    let files = [ir::File { path, is_system: false }].into_iter().chain(included).collect();
    Ok(Preprocessed { source: source.clone(), text, files })
}

impl Preprocessed {
    /// Adds C that needs no preprocessing. It sees the whole unit, and its functions get `Role::Generated`.
    pub fn append(&mut self, text: &str) {
        self.text.extend_from_slice(format!("\n# 1 \"{GENERATED_FILE}\"\n{text}\n").as_bytes());
    }
}

/// A line such as `# 12 "a.h" 1 3`.
pub(crate) struct Marker<'a> {
    pub line: u32,
    /// Still escaped.
    pub name: &'a [u8],
    /// The file is being included.
    pub enters: bool,
    /// Also set, in the user's own file, around the expansion of a system header's macro.
    pub is_system: bool,
}

impl Marker<'_> {
    pub fn parse(line: &[u8]) -> Option<Marker<'_>> {
        let rest = line.strip_prefix(b"# ")?;
        let open = rest.iter().position(|&byte| byte == b'"')?;
        let close = rest.iter().rposition(|&byte| byte == b'"')?;
        Some(Marker {
            line: str::from_utf8(&rest[..open]).ok()?.trim().parse().ok()?,
            name: rest.get(open + 1..close)?,
            enters: rest[close..].contains(&b'1'),
            is_system: rest[close..].contains(&b'3'),
        })
    }

    /// Whether it names no file, as `<built-in>` does.
    pub fn is_virtual(&self) -> bool {
        self.name.starts_with(b"<") && self.name.ends_with(b">")
    }

    pub fn file(&self, source: &Source) -> ir::File {
        let mut name = Vec::with_capacity(self.name.len());
        let mut rest = self.name;
        while !rest.is_empty() {
            let (byte, length) = match *rest {
                [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                    ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), 4)
                }
                [b'\\', b'n', ..] => (b'\n', 2),
                [b'\\', b't', ..] => (b'\t', 2),
                [b'\\', byte, ..] => (byte, 2),
                _ => (rest[0], 1),
            };
            name.push(byte);
            rest = &rest[length..];
        }
        let name = PathBuf::from(OsString::from_vec(name));
        if self.is_virtual() {
            return ir::File { path: name, is_system: true };
        }
        let path = normalize(&source.directory.join(name));
        // A hidden folder in a project may hold a whole toolchain.
        let is_own = |folder: &PathBuf| path.strip_prefix(folder).is_ok_and(|rest| !is_hidden(rest));
        let is_system = self.is_system && !source.own_folders.iter().any(is_own);
        ir::File { path: if is_system { path } else { real(path) }, is_system }
    }
}

/// Applies `edits`, which are in order, and blanks the macro definitions, which clang would expand again.
pub(crate) fn edited<'e>(
    text: &[u8],
    edits: impl Iterator<Item = (std::ops::Range<usize>, &'e str)>,
) -> Vec<u8> {
    let (mut changed, mut kept_from) = (Vec::with_capacity(text.len()), 0);
    for (range, new) in edits {
        changed.extend_from_slice(&text[kept_from..range.start]);
        changed.extend_from_slice(new.as_bytes());
        kept_from = range.end;
    }
    changed.extend_from_slice(&text[kept_from..]);
    let is_macro = |line: &[u8]| line.starts_with(b"#define ") || line.starts_with(b"#undef ");
    let lines = changed.split_inclusive(|&byte| byte == b'\n');
    lines.map(|line| if is_macro(line) { b"\n" } else { line }).collect::<Vec<_>>().concat()
}
