//! Finds the files of a project that its build's outcome rests on.
//!
//! Every file that the build opens counts, but for C files that are only compiled: an edit of one changes no command
//! and no generated file, and must not cost a new build.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{fs, io};

use regex::bytes::Regex;
use rustix::fs::inotify;

use super::mirror::{self, Kind, Listing};

pub const BUILD_FILES: [&str; 8] = [
    "CMakeLists.txt",
    "meson.build",
    "configure",
    "configure.ac",
    "configure.in",
    "GNUmakefile",
    "makefile",
    "Makefile",
];

/// What compilers read, whether people or programs write it.
const SOURCES: [&str; 12] = ["c", "h", "inc", "inl", "def", "cc", "cpp", "cxx", "hpp", "hh", "s", "S"];
/// What else a build may find by a wildcard, or use only if it is there.
const RULES: [&str; 9] = ["mk", "mak", "cmake", "am", "ac", "in", "y", "l", "build"];

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|extension| own == *extension))
}

pub(super) fn is_source(path: &Path) -> bool {
    has_extension(path, &SOURCES)
}

/// Whether a build may change when a file of this name comes or goes.
pub(super) fn counts_by_name(path: &Path) -> bool {
    is_source(path) || is_rule(path)
}

/// Whether a build may take flags from a file of this name, or make a source from it.
pub fn is_rule(path: &Path) -> bool {
    has_extension(path, &RULES)
        || has_extension(path, &["rsp"])
        || BUILD_FILES.iter().any(|name| path.ends_with(name))
}

/// Hears of each file that is opened in the copy of a project.
pub(super) struct Opened {
    queue: OwnedFd,
    folders: HashMap<i32, PathBuf>,
    /// By relative path.
    files: BTreeSet<PathBuf>,
    has_missed_some: bool,
}

impl Opened {
    pub fn watch(tree: &Path, listing: &Listing) -> io::Result<Opened> {
        let queue = inotify::init(inotify::CreateFlags::CLOEXEC | inotify::CreateFlags::NONBLOCK)?;
        let mut opened =
            Opened { queue, folders: HashMap::new(), files: BTreeSet::new(), has_missed_some: false };
        let folders = listing.0.iter().filter(|(_, kind)| **kind == Kind::Folder).map(|(path, _)| &**path);
        for folder in folders.chain([Path::new("")]) {
            match inotify::add_watch(&opened.queue, tree.join(folder), inotify::WatchFlags::ACCESS) {
                Ok(watch) => _ = opened.folders.insert(watch, folder.to_owned()),
                Err(_) => opened.has_missed_some = true,
            }
        }
        Ok(opened)
    }

    /// The kernel's queue is short, so this must be called often.
    pub fn listen(&mut self) {
        let mut buffer = [MaybeUninit::uninit(); 8192];
        let mut events = inotify::Reader::new(&self.queue, &mut buffer);
        while let Ok(event) = events.next() {
            self.has_missed_some |= event.events().contains(inotify::ReadFlags::QUEUE_OVERFLOW);
            if let (Some(folder), Some(name)) = (self.folders.get(&event.wd()), event.file_name()) {
                self.files.insert(folder.join(OsStr::from_bytes(name.to_bytes())));
            }
        }
    }

    /// Those since the last call.
    pub fn take(&mut self, listing: &Listing) -> BTreeSet<PathBuf> {
        self.listen();
        let files = std::mem::take(&mut self.files);
        if std::mem::take(&mut self.has_missed_some) { listing.0.keys().cloned().collect() } else { files }
    }
}

/// The files, and those of the project that they may include, going by the last part of each name.
pub(super) fn with_includes(
    mut files: BTreeSet<PathBuf>,
    root: &Path,
    listing: &Listing,
) -> BTreeSet<PathBuf> {
    static INCLUDE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"#\s*include\s*["<](?:[^">\n]*/)?([^">\n/]+)"#).expect("it is valid"));
    let mut pending: Vec<PathBuf> = files.iter().cloned().collect();
    while let Some(file) = pending.pop() {
        for include in INCLUDE.captures_iter(&fs::read(root.join(file)).unwrap_or_default()) {
            let named =
                listing.0.keys().filter(|path| path.file_name() == Some(OsStr::from_bytes(&include[1])));
            pending.extend(named.filter(|path| files.insert((*path).clone())).cloned());
        }
    }
    files
}

/// What the project's own generated files were made from, by the trace of a `make --debug=verbose` in `tree`.
pub(super) fn prerequisites(trace: &str, root: &Path, tree: &Path, listing: &Listing) -> BTreeSet<PathBuf> {
    static LINE: LazyLock<Regex> = LazyLock::new(|| {
        let pattern =
            "Entering directory '(.*)'|Leaving directory|Prerequisite '(.*)' is .* than target '(.*)'";
        Regex::new(pattern).expect("it is valid")
    });
    let (mut folders, mut found) = (Vec::<PathBuf>::new(), BTreeSet::new());
    for line in LINE.captures_iter(trace.as_bytes()) {
        let name = |group| line.get(group).map(|name| Path::new(OsStr::from_bytes(name.as_bytes())));
        let own = |group| {
            let path = frontend::normalize(&folders.last()?.join(name(group)?));
            let path = path.strip_prefix(tree).ok().filter(|path| listing.0.contains_key(*path))?;
            (!mirror::is_product(&root.join(path))).then(|| path.to_owned())
        };
        if let Some(folder) = name(1) {
            folders.push(folder.to_owned());
        } else if name(2).is_none() {
            folders.pop();
        } else if let Some((target, prerequisite)) = own(3).and_then(|target| Some((target, own(2)?))) {
            // What else is made from C files is a list of dependencies or a program.
            found.extend((is_source(&target) || !is_source(&prerequisite)).then_some(prerequisite));
        }
    }
    found
}

/// The environment variables that these build files may read. Those that differ from shell to shell are left out.
pub(super) fn variables<'a>(files: impl Iterator<Item = &'a PathBuf>, root: &Path) -> BTreeSet<String> {
    const INCIDENTAL: &str =
        "PATH PWD OLDPWD SHELL SHLVL TERM LANG LC_ALL TMPDIR MAKE MAKEFLAGS MAKELEVEL MFLAGS _";
    static USE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u)(?:\$[({]|\bENV\{|\bifn?def\s+)(\w+)").expect("it is valid"));
    let mut names = BTreeSet::new();
    for file in files.filter(|file| counts_by_name(file) && !is_source(file) && !file.ends_with("configure"))
    {
        let text = fs::read(root.join(file)).unwrap_or_default();
        names.extend(USE.captures_iter(&text).map(|used| String::from_utf8_lossy(&used[1]).into_owned()));
    }
    names.retain(|name| INCIDENTAL.split(' ').all(|incidental| incidental != name));
    names
}
