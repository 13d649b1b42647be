//! What one run of the preprocessor depended on, so that a warm session need not run it again.

use std::collections::BTreeSet;
use std::fs;
use std::hash::Hash;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use discovery::flags;
use frontend::{Preprocessed, Source};
use xxhash_rust::xxh3::Xxh3;

/// File times lag behind the clock by up to a tick of the kernel.
const LAG: Duration = Duration::from_millis(20);

pub(crate) struct Reading {
    source: Source,
    /// Their contents count, since some file systems keep times in whole seconds.
    own_files: Vec<PathBuf>,
    /// System headers, and the folders where a new header would hide one that was read.
    others: BTreeSet<PathBuf>,
    digest: u128,
}

impl Reading {
    /// There is none if something may have changed since the preprocessor was `started`.
    pub fn of(text: &Preprocessed, started: SystemTime) -> Option<Reading> {
        let paths = |is_system| {
            text.files.iter().filter(move |file| file.is_system == is_system).map(|file| &*file.path)
        };
        let Source { directory, spelling, flags, .. } = &text.source;
        let folders = paths(false).chain([&**spelling]).filter_map(Path::parent).chain(flags::paths(flags));
        let mut reading = Reading {
            source: text.source.clone(),
            own_files: paths(false).map(Into::into).collect(),
            others: paths(true).chain(folders).map(|path| directory.join(path)).collect(),
            digest: 0,
        };
        reading.digest = reading.digest_now();
        let is_recent = |path: &PathBuf| {
            let modified = path.metadata().and_then(|metadata| metadata.modified());
            modified.is_ok_and(|time| time + LAG > started)
        };
        (!reading.own_files.iter().chain(&reading.others).any(is_recent)).then_some(reading)
    }

    pub fn holds_for(&self, source: &Source) -> bool {
        self.source == *source && self.digest == self.digest_now()
    }

    fn digest_now(&self) -> u128 {
        let mut hasher = Xxh3::new();
        for file in &self.own_files {
            fs::read(file).ok().hash(&mut hasher);
        }
        for path in &self.others {
            path.metadata()
                .ok()
                .map(|is| (is.ino(), is.len(), is.ctime(), is.ctime_nsec()))
                .hash(&mut hasher);
        }
        hasher.digest128()
    }
}
