//! The copy of a project that its build runs in.
//!
//! The build gets real files, since it may change them. Afterwards each file that it left alone becomes a link to the
//! user's own. So the build's commands hold as they are, see each later edit, and find generated headers beside the
//! sources, while a report names the user's files.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use walkdir::{DirEntry, WalkDir};
use xxhash_rust::xxh3::xxh3_64;

const MOST_FILES: usize = 200_000;
const MOST_BYTES: u64 = 1 << 30;
/// A larger file is data, and is linked from the start.
const LARGE: u64 = 16 << 20;
const MOST_SIBLINGS: usize = 200;

/// They are linked whole. Builds ask Git for a version.
const LINKED_FOLDERS: [&str; 4] = [".git", ".hg", ".svn", "node_modules"];
/// A folder with one of these holds only the products of some earlier build.
const BUILD_MARKS: [&str; 3] = ["CMakeCache.txt", "meson-private", "CACHEDIR.TAG"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Folder,
    File,
    Link,
}

/// What a project's folder holds, by relative path.
pub(super) struct Listing(pub BTreeMap<PathBuf, Kind>);

/// The hash of each file that was copied, by relative path.
pub(super) type Hashes = BTreeMap<PathBuf, u64>;

impl Listing {
    /// Fails, with the reason, for a folder that is too large to copy.
    pub fn of(root: &Path, cache: &Path) -> Result<Listing, String> {
        let (mut items, mut bytes) = (BTreeMap::new(), 0);
        let mut walk =
            WalkDir::new(root).min_depth(1).into_iter().filter_entry(|item| !is_left_out(item, cache));
        while let Some(item) = walk.next() {
            let Ok(item) = item else { continue };
            let size = item.metadata().map_or(0, |metadata| metadata.len());
            let kind = match item.file_type() {
                kind if kind.is_dir() && LINKED_FOLDERS.iter().any(|name| item.file_name() == *name) => {
                    walk.skip_current_dir();
                    Kind::Link
                }
                kind if kind.is_dir() => Kind::Folder,
                kind if kind.is_file() && size <= LARGE => Kind::File,
                kind if kind.is_symlink() || kind.is_file() && !is_product(item.path()) => Kind::Link,
                _ => continue,
            };
            bytes += if kind == Kind::File { size } else { 0 };
            items.insert(item.path().strip_prefix(root).unwrap_or(item.path()).to_owned(), kind);
            if items.len() > MOST_FILES || bytes > MOST_BYTES {
                let limit = format!("{MOST_FILES} files or {} GiB", MOST_BYTES >> 30);
                return Err(format!(
                    "the project's build was not run, since its folder holds more than {limit}"
                ));
            }
        }
        Ok(Listing(items))
    }
}

fn is_left_out(item: &DirEntry, cache: &Path) -> bool {
    let is_build = || {
        let has = |name: &str| item.path().join(name).exists();
        BUILD_MARKS.into_iter().any(has) && !has("CMakeLists.txt")
    };
    item.file_name() == BUILD_MARKS[0] || item.file_type().is_dir() && (item.path() == cache || is_build())
}

/// Whether a compiler, a linker or libtool made the file.
pub(super) fn is_product(path: &Path) -> bool {
    let mut magic = [0; 4];
    let is_read = File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok();
    is_read && [b"\x7fELF", b"!<ar", b"!<th", b"BC\xc0\xde"].contains(&&magic)
        || path.extension().is_some_and(|extension| extension == "lo" || extension == "la")
}

/// A build may leave folders that even their owner cannot change.
fn unlock(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, fs::Permissions::from_mode(0o755))?;
    let folders =
        folder.read_dir()?.flatten().filter(|item| item.file_type().is_ok_and(|kind| kind.is_dir()));
    folders.into_iter().try_for_each(|item| unlock(&item.path()))
}

pub(super) fn remove(work: &Path) -> io::Result<()> {
    fs::create_dir_all(work).and_then(|()| unlock(work)).and_then(|()| fs::remove_dir_all(work))
}

/// Fills `tree`, which must not exist.
pub(super) fn copy(root: &Path, listing: &Listing, tree: &Path) -> io::Result<Hashes> {
    fs::create_dir_all(tree)?;
    // A build may name a folder beside its project.
    for sibling in root
        .parent()
        .and_then(|parent| parent.read_dir().ok())
        .into_iter()
        .flatten()
        .flatten()
        .take(MOST_SIBLINGS)
    {
        if sibling.path() != root {
            symlink(sibling.path(), tree.with_file_name(sibling.file_name()))?;
        }
    }
    let mut hashes = Hashes::new();
    for (path, kind) in &listing.0 {
        let (from, to) = (root.join(path), tree.join(path));
        match kind {
            Kind::Folder => fs::create_dir(to)?,
            Kind::Link => symlink(target(&from, root), to)?,
            Kind::File => {
                // A file that cannot be read is no more use to the real build.
                let (Ok(metadata), Ok(bytes)) = (from.metadata(), fs::read(&from)) else { continue };
                fs::write(&to, &bytes)?;
                // What the user has built already must look out of date, or its commands would not run.
                let long_ago = SystemTime::UNIX_EPOCH + Duration::from_secs(1);
                let copy = File::open(to)?;
                copy.set_modified(if is_product(&from) { long_ago } else { metadata.modified()? })?;
                copy.set_permissions(fs::Permissions::from_mode(
                    metadata.permissions().mode() & 0o777 | 0o600,
                ))?;
                hashes.insert(path.clone(), xxh3_64(&bytes));
            }
        }
    }
    Ok(hashes)
}

/// Where the copy of `original` should lead. A link that stays in the project stays in the copy.
fn target(original: &Path, root: &Path) -> PathBuf {
    let stays = |target: &PathBuf| {
        target.is_relative() && frontend::normalize(&original.with_file_name(target)).starts_with(root)
    };
    original.read_link().ok().filter(stays).unwrap_or_else(|| original.to_owned())
}

/// Turns the files under `work` that are the user's, or copies of them, into links, and drops objects and libraries.
/// Gives the files that the build made or changed.
pub(super) fn link_back(root: &Path, hashes: &Hashes, tree: &Path, work: &Path) -> io::Result<Vec<PathBuf>> {
    unlock(work)?;
    let mut by_contents = HashMap::new();
    for (path, hash) in hashes {
        by_contents.entry((path.file_name(), *hash)).and_modify(|only| *only = None).or_insert(Some(path));
    }
    let mut made = Vec::new();
    let files: Vec<DirEntry> =
        WalkDir::new(work).into_iter().flatten().filter(|item| item.file_type().is_file()).collect();
    for file in files {
        let Ok(hash) = fs::read(file.path()).map(|bytes| xxh3_64(&bytes)) else { continue };
        let own = file.path().strip_prefix(tree).ok().filter(|path| hashes.get(*path) == Some(&hash));
        let copied = || by_contents.get(&(Some(file.file_name()), hash))?.map(PathBuf::as_path);
        if let Some(original) = own.or_else(copied) {
            fs::remove_file(file.path())?;
            symlink(root.join(original), file.path())?;
        } else if is_product(file.path()) {
            fs::remove_file(file.path())?;
        } else {
            made.push(file.into_path());
        }
    }
    Ok(made)
}

/// Links what the project has gained since it had the `known` files.
pub(super) fn link_new(
    root: &Path,
    listing: &Listing,
    known: &BTreeSet<PathBuf>,
    tree: &Path,
) -> io::Result<()> {
    for path in listing.0.keys().filter(|path| !known.contains(*path)) {
        let link = tree.join(path);
        // The build may have put a link in a folder's place, and a new folder is linked whole.
        let is_plain = |folder: &Path| folder.canonicalize().is_ok_and(|real| real == folder);
        if link.parent().is_some_and(is_plain) && link.symlink_metadata().is_err() {
            symlink(root.join(path), link)?;
        }
    }
    Ok(())
}
