//! Flags for files that no compilation database lists: from clangd's files, or else guessed.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use discovery::flags;
use serde::Deserialize;

use super::closeness;
use crate::Error;

/// GCC passes its options on in one variable, which Linux limits to 128 KiB. A guess names each folder twice.
const MOST_FOLDER_BYTES: usize = 48 << 10;

pub(super) const CLANGD: &str = ".clangd";
pub(super) const COMPILE_FLAGS: &str = "compile_flags.txt";

/// The parts of a fragment of `.clangd` that bear on flags.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Fragment {
    r#if: Option<serde::de::IgnoredAny>,
    compile_flags: CompileFlags,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct CompileFlags {
    add: Option<Words>,
    compilation_database: Option<PathBuf>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Words {
    One(String),
    Many(Vec<String>),
}

/// What a project's `.clangd` says of all its files.
#[derive(Default)]
pub(super) struct Clangd {
    pub flags: Vec<String>,
    /// The folder of the compilation database.
    pub database: Option<PathBuf>,
}

fn text(file: &Path) -> Result<Option<String>, Error> {
    let read = || fs::read(file).map_err(|error| Error::Read(file.to_owned(), error));
    file.is_file().then(|| Ok(String::from_utf8_lossy(&read()?).into_owned())).transpose()
}

fn usable(words: &[String], root: &Path) -> Vec<String> {
    let mut flags = flags::meaningful(words, true);
    flags.extend(
        flags::foreign_target(Path::new("clang"), words).iter().flat_map(|_| flags::for_other_machine(words)),
    );
    flags::anchor(&mut flags, root);
    flags
}

pub(super) fn clangd(root: &Path) -> Result<Clangd, Error> {
    let file = root.join(CLANGD);
    let text = text(&file)?.unwrap_or_default();
    let mut clangd = Clangd::default();
    for document in serde_norway::Deserializer::from_str(&text) {
        let fragment = Option::<Fragment>::deserialize(document)
            .map_err(|error| Error::Malformed { file: file.clone(), message: error.to_string() })?;
        let Some(Fragment { r#if: None, compile_flags }) = fragment else { continue };
        clangd.flags.extend(match compile_flags.add {
            Some(Words::One(flag)) => usable(&[flag], root),
            Some(Words::Many(flags)) => usable(&flags, root),
            None => Vec::new(),
        });
        clangd.database =
            compile_flags.compilation_database.map(|folder| root.join(folder)).or(clangd.database);
    }
    Ok(clangd)
}

pub(super) fn compile_flags(root: &Path) -> Result<Option<Vec<String>>, Error> {
    Ok(text(&root.join(COMPILE_FLAGS))?.map(|text| {
        let words: Vec<String> = text.lines().map(|line| line.trim().to_owned()).collect();
        usable(&words, root)
    }))
}

/// The folders that hold headers, and those above them in the project, as far as they are near to one of `named`. The
/// shallowest come first.
pub(super) fn header_folders(root: &Path, headers: &[PathBuf], named: &[PathBuf]) -> Vec<PathBuf> {
    let above = headers
        .iter()
        .flat_map(|header| header.ancestors().skip(1).take_while(|folder| folder.starts_with(root)));
    let folders: BTreeSet<(usize, &Path)> =
        above.map(|folder| (folder.components().count(), folder)).collect();
    let mut folders = Vec::from_iter(folders);
    let steps_down = |&(depth, folder): &(usize, &Path)| {
        depth - named.iter().map(|path| closeness(path, folder)).max().unwrap_or(0)
    };
    folders.sort_by_cached_key(steps_down);
    let mut bytes = 0;
    folders.retain(|(_, folder)| {
        bytes += folder.as_os_str().len() + "'-idirafter' '' ".len();
        bytes <= MOST_FOLDER_BYTES
    });
    folders.sort();
    folders.into_iter().map(|(_, folder)| folder.to_owned()).collect()
}

/// Flags that let a project find its own headers. The system's folders come first, so that a header such as
/// `compat/stdint.h` hides nothing, and `include` folders before those, so that an installed copy does not.
pub(super) fn guess(root: &Path, folders: &[PathBuf]) -> Vec<String> {
    let (public, others): (Vec<_>, Vec<_>) =
        folders.iter().cloned().partition(|folder| *folder == root.join("include"));
    let flags = |flag: &str, folders: &[PathBuf]| -> Vec<String> {
        folders.iter().map(|folder| format!("{flag}{}", folder.display())).collect()
    };
    // Quoted names are looked up in the project first, as the project's own build would.
    [flags("-I", &public), flags("-iquote", &others), flags("-idirafter", &others)].concat()
}

/// Of a flag that [`guess`] gives for a folder of last resort.
pub(super) fn folder_of(flag: &str) -> Option<&Path> {
    flag.strip_prefix("-iquote").or(flag.strip_prefix("-idirafter")).map(Path::new)
}
