//! Finds the project that a request's paths lie in: its settings, its C files and how each is compiled.

mod database;
mod fallback;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use frontend::Source;
use walkdir::WalkDir;

use crate::{Error, Request, SETTINGS_FILE, Settings, flags};

pub const DEFAULT_COMPILER: &str = "cc";

/// Files beside the code that bear on every analysis of a project.
pub const PROJECT_FILES: [&str; 5] = [
    SETTINGS_FILE,
    report::baseline::DEFAULT_FILE,
    database::FILE,
    fallback::COMPILE_FLAGS,
    fallback::CLANGD,
];

type Files = BTreeMap<PathBuf, ProjectFile>;

pub(crate) struct Project {
    pub root: PathBuf,
    /// The request's settings over the project's, with absolute paths.
    pub settings: Settings,
    /// Every C file that may be part of a program, in the order of their paths.
    pub files: Vec<ProjectFile>,
    /// The headers that the request names.
    pub headers: Vec<PathBuf>,
    pub link_flags: Vec<String>,
}

pub(crate) struct ProjectFile {
    pub source: Source,
    pub interest: Interest,
    pub origin: Origin,
    /// The further ways in which the build compiles it.
    pub other_configurations: Vec<Source>,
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
    /// The build, which is for this other machine.
    Foreign(String),
    /// The database's entry for this other file.
    Borrowed(PathBuf),
    Guessed,
}

pub fn is_c(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "c")
}

pub fn is_header(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "h")
}

/// The nearest folder at or above `path` that is marked as a project's, if there is one.
fn marked_root(path: &Path) -> Option<&Path> {
    let holds = |folder: &Path, names: &[&str]| names.iter().any(|name| folder.join(name).exists());
    let marks = [SETTINGS_FILE, database::FILE, fallback::CLANGD, fallback::COMPILE_FLAGS, ".git"];
    let builds = ["CMakeLists.txt", "meson.build", "Makefile", "configure"];
    path.ancestors().find(|folder| {
        holds(folder, &marks)
            || (*folder == path || holds(folder, &builds)) && database::find(folder).is_some()
    })
}

/// The folder whose `breachpoint.toml` and baseline apply to the absolute `path`.
pub fn project_root(path: &Path) -> PathBuf {
    let folder = if path.is_dir() { path } else { path.parent().unwrap_or(path) };
    marked_root(folder).unwrap_or(folder).to_owned()
}

pub(crate) fn own_settings(root: &Path) -> Result<Settings, Error> {
    let file = root.join(SETTINGS_FILE);
    if file.exists() { Settings::read(&file) } else { Ok(Settings::default()) }
}

/// The C files and headers under `folder`, down to `depth`. Hidden folders and CMake's probes are left out.
fn walk(folder: &Path, depth: usize) -> impl Iterator<Item = PathBuf> + use<> {
    let items = WalkDir::new(folder).max_depth(depth).into_iter().filter_entry(|item| {
        let name = item.file_name().to_string_lossy();
        item.depth() == 0 || !(name.starts_with('.') || name == "CMakeFiles" || name == "meson-private")
    });
    let paths = items.flatten().map(walkdir::DirEntry::into_path);
    paths
        .filter(|path| (is_c(path) || is_header(path)) && path.is_file())
        .filter_map(|path| path.canonicalize().ok())
}

/// How many leading components two paths share.
pub(crate) fn closeness(a: &Path, b: &Path) -> usize {
    a.components().zip(b.components()).take_while(|(a, b)| a == b).count()
}

fn resolve(path: &Path) -> Result<PathBuf, Error> {
    let real = path.canonicalize().map_err(|error| Error::Read(path.to_owned(), error))?;
    if real.is_dir() || real.is_file() && (is_c(&real) || is_header(&real)) {
        Ok(real)
    } else {
        Err(Error::Request(format!("{} is not a C file (.c), a header (.h) or a folder", path.display())))
    }
}

impl Project {
    pub fn find(request: &Request) -> Result<Project, Error> {
        let here = resolve(Path::new("."))?;
        let mut paths: Vec<PathBuf> =
            request.paths.iter().map(|path| resolve(path)).collect::<Result<_, _>>()?;
        if paths.is_empty() {
            paths.push(here.clone());
        }
        let root = project_root(&paths[0]);
        let settings = request.settings.clone().anchored(&here).over(own_settings(&root)?);
        for file in &settings.real_files {
            file.metadata().map_err(|error| Error::Read(file.clone(), error))?;
        }

        let clangd = fallback::clangd(&root)?;
        let database = (settings.compile_commands.clone())
            .map(|path| if path.is_dir() { path.join(database::FILE) } else { path })
            .or_else(|| database::find(clangd.database.as_ref()?))
            .or_else(|| database::find(&root));
        let mut files = listed(database.as_deref())?;
        let (unlisted, headers) = unlisted(&root, &paths, &files);
        let fallback = match fallback::compile_flags(&root)? {
            Some(flags) => (flags, Origin::Stated),
            None if !clangd.flags.is_empty() => (Vec::new(), Origin::Stated),
            None => (fallback::guess(&root, &headers), Origin::Guessed),
        };
        let unlisted: Vec<_> = unlisted
            .into_iter()
            .map(|path| (path.clone(), like_neighbour(path, &files, &root, &fallback)))
            .collect();
        files.extend(unlisted);

        let added = [clangd.flags, flags::for_compiler(&settings.flags)].concat();
        for (path, file) in &mut files {
            if paths.contains(path) {
                file.interest = Interest::Named;
            } else if paths.iter().any(|folder| path.starts_with(folder)) {
                file.interest = Interest::InFolder;
            }
            for source in file.other_configurations.iter_mut().chain([&mut file.source]) {
                // What the user says of include folders counts before a guess.
                let at = if file.origin == Origin::Guessed { 0 } else { source.flags.len() };
                source.flags.splice(at..at, added.iter().cloned());
                source.compiler = settings.compiler.clone().unwrap_or_else(|| source.compiler.clone());
            }
        }
        let headers: Vec<PathBuf> =
            paths.iter().filter(|path| path.is_file() && is_header(path)).cloned().collect();
        if headers.is_empty() && files.values().all(|file| file.interest == Interest::Nearby) {
            return Err(Error::Request(format!("there is no C file in {}", paths[0].display())));
        }
        let link_flags = flags::for_linker(&settings.flags);
        Ok(Project { root, settings, files: files.into_values().collect(), headers, link_flags })
    }

    /// A path as a message names it.
    pub fn show(&self, path: &Path) -> String {
        path.strip_prefix(&self.root).unwrap_or(path).display().to_string()
    }
}

impl ProjectFile {
    fn new(source: Source, origin: Origin) -> ProjectFile {
        ProjectFile { source, interest: Interest::Nearby, origin, other_configurations: Vec::new() }
    }

    fn is_built_with(&self, flags: &[String]) -> bool {
        self.other_configurations.iter().chain([&self.source]).any(|source| source.flags == flags)
    }
}

/// The files of a database. The first entry for a file is the one that is checked.
fn listed(database: Option<&Path>) -> Result<Files, Error> {
    let mut files = Files::new();
    for database::Compilation { source, foreign } in
        database.map(database::read).transpose()?.unwrap_or_default()
    {
        match files.get_mut(&source.path) {
            Some(file) if file.is_built_with(&source.flags) => {}
            Some(file) => file.other_configurations.push(source),
            None => {
                let origin = foreign.map_or(Origin::Stated, Origin::Foreign);
                files.insert(source.path.clone(), ProjectFile::new(source, origin));
            }
        }
    }
    Ok(files)
}

/// The C files and the headers that may bear on `paths`, and that the database does not list.
fn unlisted(root: &Path, paths: &[PathBuf], files: &Files) -> (Vec<PathBuf>, Vec<PathBuf>) {
    // Beside a lone file there may be anything, such as all of a home folder.
    let depth = if marked_root(root).is_some() || paths[0].is_dir() { usize::MAX } else { 1 };
    let mut unlisted: BTreeSet<PathBuf> = paths.iter().filter(|path| !path.is_dir()).cloned().collect();
    if files.is_empty() {
        unlisted.extend(walk(root, depth));
    }
    for folder in paths.iter().filter(|path| path.is_dir()) {
        if !files.keys().any(|file| file.starts_with(folder)) {
            unlisted.extend(walk(folder, usize::MAX));
        }
    }
    unlisted.into_iter().filter(|path| !files.contains_key(path)).partition(|path| is_c(path))
}

/// An unlisted file is compiled as the nearest listed one is, or else with the `fallback` flags.
fn like_neighbour(
    path: PathBuf,
    files: &Files,
    root: &Path,
    fallback: &(Vec<String>, Origin),
) -> ProjectFile {
    match files.values().rev().max_by_key(|file| closeness(&file.source.path, &path)) {
        Some(ProjectFile { source, .. }) => ProjectFile::new(
            Source { spelling: path.clone(), path, ..source.clone() },
            Origin::Borrowed(source.path.clone()),
        ),
        None => {
            let (flags, origin) = fallback.clone();
            let (directory, compiler) = (root.to_owned(), DEFAULT_COMPILER.into());
            ProjectFile::new(Source::new(path, directory, compiler, flags), origin)
        }
    }
}
