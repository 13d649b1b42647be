//! What one run of the preprocessor depended on, so that it need not run again.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::hash::Hash;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use discovery::flags;
use frontend::{Preprocessed, Source};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

/// File times lag behind the clock by up to a tick of the kernel.
const LAG: Duration = Duration::from_millis(20);
/// What a compiler takes from its environment.
const VARIABLES: [&str; 5] = ["CPATH", "C_INCLUDE_PATH", "GCC_EXEC_PREFIX", "COMPILER_PATH", "PATH"];
/// Where the header of a library that is installed later appears.
const SYSTEM_FOLDERS: [&str; 2] = ["/usr/include", "/usr/local/include"];
/// No file with such an ending is included.
const PRODUCTS: [&str; 8] = [".o", ".a", ".d", ".so", ".out", ".json", ".swp", "~"];

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
enum Fact {
    /// Of one of the user's files, since some file systems keep times in whole seconds.
    Contents(PathBuf),
    /// Of a system header or of the compiler.
    Stamp(PathBuf),
    /// Of a folder where a new header would be found, or would hide one that was read.
    Names(PathBuf),
}

/// The digest of each fact, as a rule taken once in an analysis.
#[derive(Default)]
pub(crate) struct Facts {
    /// With the time at which each was taken.
    digests: Mutex<FxHashMap<Fact, (u128, SystemTime)>>,
    spelt: Mutex<FxHashMap<PathBuf, Vec<PathBuf>>>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Reading {
    facts: BTreeSet<Fact>,
    digest: u128,
}

impl Fact {
    fn digest(&self) -> u128 {
        let mut hasher = Xxh3::new();
        match self {
            Fact::Contents(file) => file.is_file().then(|| fs::read(file).ok()).hash(&mut hasher),
            Fact::Stamp(file) => file
                .metadata()
                .ok()
                .map(|is| (is.ino(), is.len(), is.ctime(), is.ctime_nsec()))
                .hash(&mut hasher),
            Fact::Names(folder) => {
                let items = fs::read_dir(folder).into_iter().flatten().flatten();
                let may_be_included = |item: &fs::DirEntry| {
                    !PRODUCTS.iter().any(|end| item.file_name().as_encoded_bytes().ends_with(end.as_bytes()))
                };
                let named = |item: fs::DirEntry| {
                    let is_link = item.file_type().is_ok_and(|kind| kind.is_symlink());
                    (item.file_name(), is_link.then(|| item.path().canonicalize().ok()))
                };
                (
                    folder.canonicalize().ok(),
                    items.filter(may_be_included).map(named).collect::<BTreeSet<_>>(),
                )
                    .hash(&mut hasher)
            }
        }
        hasher.digest128()
    }

    fn is_newer_than(&self, time: SystemTime) -> bool {
        let (Fact::Contents(path) | Fact::Stamp(path) | Fact::Names(path)) = self;
        path.metadata().and_then(|metadata| metadata.modified()).is_ok_and(|modified| modified + LAG > time)
    }
}

/// The folders of what may be names of headers, in quotes or in angle brackets.
fn quoted_folders(line: &str) -> impl Iterator<Item = PathBuf> {
    let names = line.split(['"', '<', '>']).skip(1).filter(|name| !name.contains(char::is_whitespace));
    names.filter_map(|name| Some(name.rsplit_once('/')?.0.into()))
}

impl Facts {
    /// Those in the directives of a file.
    fn spelt_folders(&self, file: &Path) -> Vec<PathBuf> {
        let read = || {
            let bytes = file.is_file().then(|| fs::read(file).ok()).flatten().unwrap_or_default();
            let text = String::from_utf8_lossy(&bytes);
            let is_directive =
                |line: &&str| line.trim_start().starts_with('#') || line.contains("__has_include");
            text.lines().filter(is_directive).flat_map(quoted_folders).collect()
        };
        solver::lock(&self.spelt).entry(file.to_owned()).or_insert_with(read).clone()
    }

    /// Forgets the digests of those that may have changed since they were taken.
    fn renew(&self, facts: &BTreeSet<Fact>) {
        let mut known = solver::lock(&self.digests);
        for fact in facts {
            if known.get(fact).is_some_and(|&(_, taken)| fact.is_newer_than(taken)) {
                known.remove(fact);
            }
        }
    }

    fn digest(&self, facts: &BTreeSet<Fact>) -> u128 {
        let (mut hasher, mut known) = (Xxh3::new(), solver::lock(&self.digests));
        for fact in facts {
            let take = || {
                let time = SystemTime::now();
                (fact.digest(), time)
            };
            let digest = known.get(fact).copied();
            digest.unwrap_or_else(|| *known.entry(fact.clone()).or_insert(take())).0.hash(&mut hasher);
        }
        hasher.digest128()
    }
}

/// All that a run of the preprocessor is told.
pub(crate) fn command(source: &Source) -> (&Source, [Option<OsString>; VARIABLES.len()]) {
    (source, VARIABLES.map(std::env::var_os))
}

impl Reading {
    /// There is none if something may have changed since the preprocessor was `started`.
    pub fn of(text: &Preprocessed, known: &Facts, started: SystemTime) -> Option<Reading> {
        let Source { directory, spelling, flags, compiler, .. } = &text.source;
        let own =
            text.files.iter().filter(|file| !file.is_system).map(|file| &*file.path).chain([&**spelling]);
        let listed: Vec<PathBuf> = VARIABLES[..2]
            .iter()
            .filter_map(std::env::var_os)
            .flat_map(|list| Vec::from_iter(std::env::split_paths(&list)))
            .collect();
        let searched = own
            .filter_map(Path::parent)
            .chain(flags::paths(flags))
            .chain(listed.iter().map(|folder| &**folder))
            .chain(SYSTEM_FOLDERS.map(Path::new));
        let searched: BTreeSet<PathBuf> = searched.map(|folder| directory.join(folder)).collect();
        // A header may be named with folders before it, as in `sys/types.h`.
        let homes: BTreeSet<&Path> = text.files.iter().filter_map(|file| file.path.parent()).collect();
        let endings = homes
            .into_iter()
            .flat_map(|home| home.ancestors().take(4).filter_map(move |above| home.strip_prefix(above).ok()));
        // It may also be named and not found, or be found by way of `..`.
        let own = text.files.iter().filter(|file| !file.is_system);
        let spelt = own.flat_map(|file| known.spelt_folders(&directory.join(&file.path)));
        let spelt: Vec<PathBuf> = spelt.chain(flags.iter().flat_map(|flag| quoted_folders(flag))).collect();
        let endings: BTreeSet<&Path> = endings.chain(spelt.iter().map(|folder| &**folder)).collect();
        let folders = searched.iter().flat_map(|folder| endings.iter().map(|ending| folder.join(ending)));
        // The listing of the folder above tells when one that is absent appears.
        let folders =
            folders.filter_map(|folder| folder.ancestors().find(|own| own.is_dir()).map(Path::to_owned));
        let read = |file: &ir::File| if file.is_system { Fact::Stamp } else { Fact::Contents }(directory.join(&file.path));
        let compiler = Fact::Stamp(which::which_in(compiler, std::env::var_os("PATH"), directory).ok()?);
        let facts: BTreeSet<Fact> =
            text.files.iter().map(read).chain(folders.map(Fact::Names)).chain([compiler]).collect();
        known.renew(&facts);
        let digest = known.digest(&facts);
        (!facts.iter().any(|fact| fact.is_newer_than(started))).then_some(Reading { facts, digest })
    }

    pub fn holds(&self, known: &Facts) -> bool {
        self.digest == known.digest(&self.facts)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fact_that_changes_during_an_analysis_is_taken_again() {
        let (folder, known) = (tempfile::tempdir().unwrap(), Facts::default());
        let facts = BTreeSet::from([Fact::Names(folder.path().to_owned())]);
        let before = known.digest(&facts);
        fs::write(folder.path().join("new.h"), "").unwrap();
        assert_eq!(known.digest(&facts), before);
        known.renew(&facts);
        assert_eq!(known.digest(&facts), Facts::default().digest(&facts));
        assert_ne!(known.digest(&facts), before);
    }
}
