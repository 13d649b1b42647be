//! Gives each C file of a project its flags: those of its build, of a neighbour, or a guess.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use discovery::{Compilation, DEFAULT_COMPILER, Linked, flags, is_c, is_header};
use frontend::{Source, is_hidden, normalize};
use walkdir::WalkDir;

use super::{Build, Role, closeness};

/// One way to compile one file. A build may have several for a file, of which the first is its usual one.
pub(crate) struct ProjectFile {
    pub source: Source,
    pub interest: Interest,
    pub origin: Origin,
    pub role: Role,
    /// The object files that the build makes in this way.
    pub objects: Vec<PathBuf>,
    pub is_usual: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Interest {
    /// The request names it.
    Named,
    /// The request names a folder that holds it.
    InFolder,
    /// It is read only if another file needs it.
    Nearby,
}

/// Where a file's flags come from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    /// The build, or a file of flags.
    Stated,
    /// The build's command for a neighbour.
    Borrowed,
    Guessed,
    /// Nowhere, for this reason.
    Broken(String),
}

impl ProjectFile {
    pub fn new(source: Source, origin: Origin) -> ProjectFile {
        ProjectFile {
            source,
            interest: Interest::Nearby,
            origin,
            role: Role::Product,
            objects: Vec::new(),
            is_usual: true,
        }
    }

    pub fn is_built(&self) -> bool {
        self.origin == Origin::Stated
    }

    /// Marks the project's own include folders, which lie in one of `homes`.
    pub fn find_own_folders(&mut self, homes: &[&Path]) {
        let folders =
            flags::paths(&self.source.flags).map(|folder| normalize(&self.source.directory.join(folder)));
        let is_own = |folder: &PathBuf| {
            !Path::new("/usr/include").starts_with(folder)
                && !folder.starts_with("/usr/include")
                && homes.iter().any(|home| folder.strip_prefix(home).is_ok_and(|rest| !is_hidden(rest)))
        };
        self.source.own_folders = folders.filter(is_own).collect::<BTreeSet<_>>().into_iter().collect();
    }
}

/// The C files and headers under `folder`, down to `depth`: by its real path, the path where each was met. Hidden
/// folders, caches and the probes of CMake and Meson are left out.
pub(super) fn walk(folder: &Path, depth: usize) -> BTreeMap<PathBuf, PathBuf> {
    let items = WalkDir::new(folder).max_depth(depth).sort_by_file_name().into_iter().filter_entry(|item| {
        let name = item.file_name().to_string_lossy();
        let is_cache = item.file_type().is_dir() && item.path().join("CACHEDIR.TAG").exists();
        item.depth() == 0
            || !(name.starts_with('.') || name == "CMakeFiles" || name == "meson-private" || is_cache)
    });
    let paths = items.flatten().map(walkdir::DirEntry::into_path);
    let mut found = BTreeMap::new();
    for path in paths.filter(|path| (is_c(path) || is_header(path)) && path.is_file()) {
        let Ok(real) = path.canonicalize() else { continue };
        if real == path || !found.contains_key(&real) {
            found.insert(real, path);
        }
    }
    found
}

/// The build's files. The usual way to compile one is that for a library, and else the first.
pub(super) fn listed(mut compilations: Vec<Compilation>, products: &[Linked]) -> Vec<ProjectFile> {
    let in_libraries: BTreeSet<&PathBuf> =
        products.iter().filter(|product| !product.is_program).flat_map(|product| &product.objects).collect();
    compilations.sort_by_cached_key(|compilation| {
        (compilation.source.path.clone(), !in_libraries.contains(&compilation.object))
    });
    let mut files: Vec<ProjectFile> = Vec::new();
    for Compilation { source, object } in compilations {
        let first = files.partition_point(|file| file.source.path < source.path);
        let is_same = |file: &&mut ProjectFile| {
            (&file.source.flags, &file.source.directory) == (&source.flags, &source.directory)
        };
        if let Some(file) = files[first..].iter_mut().find(is_same) {
            file.objects.push(object);
        } else {
            let file = ProjectFile::new(source, Origin::Stated);
            files.push(ProjectFile { objects: vec![object], is_usual: first == files.len(), ..file });
        }
    }
    files
}

/// Has flags for the files that the build lacks.
pub(super) struct Lender<'a> {
    pub root: &'a Path,
    pub listed: &'a [ProjectFile],
    pub builds: &'a [Build],
    /// For a project with no listed file.
    pub fallback: (Vec<String>, Origin),
    /// Where to look for the headers that a neighbour does not need.
    pub last_resort: Vec<String>,
}

impl<'a> Lender<'a> {
    /// The include folders of the whole build, and then all that hold headers.
    pub fn last_resort(listed: &[ProjectFile], with_headers: &[PathBuf]) -> Vec<String> {
        let of_file = |file: &ProjectFile| -> Vec<PathBuf> {
            flags::paths(&file.source.flags)
                .map(|folder| normalize(&file.source.directory.join(folder)))
                .collect()
        };
        let mut seen = BTreeSet::new();
        let folders =
            listed.iter().filter(|file| file.is_usual).flat_map(of_file).chain(with_headers.iter().cloned());
        folders
            .filter(|folder| seen.insert(folder.clone()) && folder.is_dir())
            .map(|folder| format!("-idirafter{}", folder.display()))
            .collect()
    }

    /// `met` is the path where the file was found, which may be a link.
    pub fn lend(&self, path: PathBuf, met: &Path) -> ProjectFile {
        let own = self.listed.iter().filter(|file| file.is_usual && file.source.path.starts_with(self.root));
        let nearest =
            own.rev().max_by_key(|file| (closeness(&file.source.path, &path), std::cmp::Reverse(file.role)));
        let (mut source, origin) = match nearest.or(self.listed.first()) {
            Some(neighbour) => (Source { path, ..neighbour.source.clone() }, Origin::Borrowed),
            None => {
                let (flags, origin) = self.fallback.clone();
                (Source::new(path, self.root.to_owned(), DEFAULT_COMPILER.into(), flags), origin)
            }
        };
        if origin == Origin::Borrowed {
            source.flags.extend(self.last_resort.iter().cloned());
        }
        // In the build's copy of the project, generated headers lie beside it.
        let build = self.builds.iter().find(|build| source.directory.starts_with(&build.work));
        let met = build
            .zip(met.strip_prefix(self.root).ok())
            .map_or(met.to_owned(), |(build, inside)| build.tree.join(inside));
        source.spelling = met.strip_prefix(&source.directory).unwrap_or(&met).to_owned();
        ProjectFile::new(source, origin)
    }
}
