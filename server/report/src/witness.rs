//! Witnesses on disk: a folder with one plain file for each source of input, and `witness.json`.

use std::path::{Path, PathBuf};
use std::{fs, io};

use instrument::{Input, Source};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::{Entry, Finding};

/// The `version` of `witness.json`.
pub const VERSION: u32 = 1;
pub const METADATA: &str = "witness.json";

/// What the name of an environment variable may hold and a file name should not.
const ESCAPED: &AsciiSet = &CONTROLS.add(b'/').add(b'%');

#[derive(Clone, Debug, PartialEq)]
pub struct Witness {
    pub input: Input,
    pub metadata: Metadata,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Metadata {
    pub version: u32,
    pub finding: Finding,
    pub entry: Entry,
    pub build: Build,
}

/// How to build the program again from the user's source.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Build {
    pub sources: Vec<BuildSource>,
    pub link_flags: Vec<String>,
    /// The C text that follows the first source and calls the entry, unless that is `main`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub driver: String,
    /// The `checks` setting of the search.
    #[serde(default)]
    pub checks: Vec<String>,
    /// Its `protocol` setting.
    #[serde(default)]
    pub protocols: Vec<serde_json::Value>,
    /// The `real-files` setting, and a test's fixtures.
    #[serde(default)]
    pub real_files: Vec<PathBuf>,
    /// Where the program runs, if not in the project's folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub working_folder: Option<PathBuf>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub learned: Vec<LearnedBuild>,
}

/// A build of the project's that was run in the cache, where the commands name its files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LearnedBuild {
    /// How to run it again.
    pub recipe: serde_json::Value,
    pub work: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BuildSource {
    pub path: PathBuf,
    /// Where the compiler runs.
    pub directory: PathBuf,
    pub compiler: PathBuf,
    pub flags: Vec<String>,
    /// The file as its build names it, if not by its path.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spelling: Option<PathBuf>,
    /// The folders whose headers are the project's, however they are found.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub own_folders: Vec<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot write a witness under {}", .0.display())]
    Write(PathBuf, #[source] io::Error),
    #[error("cannot read the witness {}", .0.display())]
    Read(PathBuf, #[source] io::Error),
}

impl Metadata {
    /// With an empty `build`, for the harness to fill in.
    pub fn new(finding: Finding, entry: Entry) -> Metadata {
        Metadata { version: VERSION, finding, entry, build: Build::default() }
    }
}

/// The name of a source's file in a witness.
pub fn file_name(source: &Source) -> String {
    utf8_percent_encode(&source.to_string(), ESCAPED).to_string()
}

/// The same in every run for one kind, place and entry, and safe to paste into a shell. Another entry needs another
/// input, so its check must not replace this one's.
fn folder_name(Metadata { finding, entry, .. }: &Metadata) -> String {
    let file = &finding.location.file;
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    let stem: String =
        stem.chars().take(40).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    let path_hash = xxh3_64(format!("{file:?} {entry:?}").as_bytes()) as u32;
    format!("{stem}-{}-{}-{path_hash:08x}", finding.location.line, finding.kind)
}

/// Writes the witness of `metadata.finding` under `out`, in place of any earlier one, and gives its absolute
/// folder, which the stored finding names too. A reader never sees half a witness.
pub fn write(out: &Path, input: &Input, metadata: &Metadata) -> Result<PathBuf, Error> {
    write_folder(out, input, metadata.clone()).map_err(|error| Error::Write(out.to_owned(), error))
}

fn write_folder(out: &Path, input: &Input, mut metadata: Metadata) -> io::Result<PathBuf> {
    fs::create_dir_all(out)?;
    let folder = std::path::absolute(out)?.join(folder_name(&metadata));
    metadata.finding.witness = folder.clone();

    let staging = tempfile::tempdir_in(out)?;
    let (new, old) = (staging.path().join("new"), staging.path().join("old"));
    fs::create_dir(&new)?;
    fs::write(new.join(file_name(&Source::Stdin)), b"")?;
    for (source, bytes) in input {
        fs::write(new.join(file_name(source)), bytes)?;
    }
    fs::write(new.join(METADATA), serde_json::to_string_pretty(&metadata)? + "\n")?;

    match fs::rename(&folder, old) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
        _ => {}
    }
    match fs::rename(new, &folder) {
        // Another run has just put its own witness of the same fault there.
        Err(error) if error.kind() == io::ErrorKind::DirectoryNotEmpty => Ok(folder),
        result => result.map(|()| folder),
    }
}

pub fn read(folder: &Path) -> Result<Witness, Error> {
    let metadata = crate::versioned::read(&folder.join(METADATA), "version", VERSION)
        .map_err(|error| Error::Read(folder.to_owned(), error))?;
    Ok(Witness { input: read_input(folder)?, metadata })
}

/// The input in a folder laid out as a witness. It needs no `witness.json`.
pub fn read_input(folder: &Path) -> Result<Input, Error> {
    let read_files = || {
        let mut input = Input::new();
        for file in fs::read_dir(folder)? {
            let file = file?;
            let name = file.file_name();
            let name = percent_decode_str(&name.to_string_lossy()).decode_utf8_lossy().into_owned();
            if let Some(source) = Source::named(&name) {
                input.insert(source, fs::read(file.path())?);
            }
        }
        Ok(input)
    };
    read_files().map_err(|error| Error::Read(folder.to_owned(), error))
}
