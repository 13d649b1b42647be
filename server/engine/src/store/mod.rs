//! What one analysis leaves for the next: the inputs of each entry, and the outline of each file.
//!
//! Nothing here is believed. Inputs are only run again, and an outline only says where to look first. Files go by their
//! paths within the project. Each run writes a new pack and removes those that it has read, so runs side by side need no
//! lock, and two stores are merged by copying one into the other.

pub mod results;
mod sketch;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use instrument::fuzzer::length;
use instrument::{Input, Source};
use report::Entry;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

pub use self::sketch::Sketch;
use crate::{Memory, cache, sealed};

/// A later format gets another folder.
const FORMAT: &str = "breachpoint-store-1";
/// The most bytes of inputs for one entry. The shortest are kept.
const MOST_BYTES: usize = 4 << 20;
const MOST_WITNESSES: usize = 64;
/// A store may take one part in so many of the cache's limit.
const SHARE: u64 = 4;

/// By function, the digest and the shape of each line.
pub type Outline = BTreeMap<String, Vec<(u32, u32)>>;

/// Sources go by the names that they have in a witness.
type Stored = Vec<(String, Vec<u8>)>;

#[derive(Serialize, Deserialize)]
struct Pack {
    sketch: Sketch,
    runs: u32,
    corpus: Vec<Stored>,
    witnesses: Vec<Stored>,
}

#[derive(Clone, Default)]
pub struct Recalled {
    /// How many searches it comes from.
    pub runs: u32,
    pub corpus: Vec<Input>,
    pub witnesses: Vec<Input>,
    packs: Vec<PathBuf>,
}

pub struct Store {
    folder: PathBuf,
    root: PathBuf,
}

fn stored(input: &Input) -> Stored {
    input.iter().map(|(source, bytes)| (source.to_string(), bytes.clone())).collect()
}

fn restored(stored: Stored) -> Input {
    stored.into_iter().filter_map(|(name, bytes)| Some((Source::named(&name)?, bytes))).collect()
}

fn within_limit<'a>(inputs: impl IntoIterator<Item = &'a Input>) -> Vec<Stored> {
    let (mut inputs, mut bytes): (Vec<_>, _) = (inputs.into_iter().collect(), 0);
    inputs.sort_by_key(|input| (length(input), *input));
    inputs.dedup();
    let fits = |input: &&Input| {
        bytes += length(input) + 16 * input.len();
        bytes <= MOST_BYTES
    };
    inputs.into_iter().take_while(fits).map(stored).collect()
}

/// Another run's file has another extension until it is whole.
fn whole_files(folder: &Path, extension: &'static str) -> impl Iterator<Item = PathBuf> + use<> {
    let files = fs::read_dir(folder).into_iter().flatten().flatten().map(|file| file.path());
    files.filter(move |file| file.extension().is_some_and(|own| own == extension))
}

impl Store {
    pub fn open(memory: &Memory, cache: &Path, root: &Path) -> Option<Store> {
        let home = match memory {
            Memory::Cache => cache.join("store"),
            Memory::At(folder) => folder.clone(),
            Memory::Off => return None,
        };
        Some(Store { folder: home.join(FORMAT), root: root.to_owned() })
    }

    pub fn is_writable(&self) -> bool {
        fs::create_dir_all(&self.folder).is_ok() && tempfile::tempfile_in(&self.folder).is_ok()
    }

    fn item(&self, file: &Path, function: &str) -> PathBuf {
        let name = format!("{} {function}", report::portable(file, &self.root).display());
        self.folder.join(format!("{:016x}", xxh3_64(name.as_bytes())))
    }

    /// Packs from programs that are unlike this one are left alone.
    pub fn recall(&self, entry: &Entry, sketch: &Sketch) -> Recalled {
        let (mut recalled, [mut corpus, mut witnesses]) =
            (Recalled::default(), [(); 2].map(|()| BTreeSet::new()));
        for file in whole_files(&self.item(&entry.file, &entry.function), "pack") {
            if let Some(pack) = sealed::read::<Pack>(&file) {
                if !pack.sketch.is_like(sketch) {
                    continue;
                }
                recalled.runs = recalled.runs.max(pack.runs);
                corpus.extend(pack.corpus.into_iter().map(restored));
                witnesses.extend(pack.witnesses.into_iter().map(restored));
            }
            recalled.packs.push(file);
        }
        Recalled { corpus: Vec::from_iter(corpus), witnesses: Vec::from_iter(witnesses), ..recalled }
    }

    /// In place of what was `recalled`.
    pub fn keep(
        &self,
        (entry, sketch): (&Entry, &Sketch),
        recalled: &Recalled,
        corpus: BTreeSet<&Input>,
        witnesses: &[Input],
    ) {
        let mut pack = Pack {
            sketch: sketch.clone(),
            runs: recalled.runs.wrapping_add(1),
            corpus: within_limit(corpus),
            witnesses: within_limit(witnesses),
        };
        pack.witnesses.truncate(MOST_WITNESSES);
        let bytes = sealed::encode(&pack);
        let file = self.item(&entry.file, &entry.function).join(format!("{:032x}.pack", xxh3_128(&bytes)));
        if pack.corpus.is_empty() && pack.witnesses.is_empty() || sealed::write(&file, &bytes) {
            recalled.packs.iter().filter(|old| **old != file).for_each(|old| _ = fs::remove_file(old));
        }
    }

    /// One that is like the outline that the file has `now`, and where it lies. Other projects may have such a file too.
    fn find_outline(&self, file: &Path, now: &Outline) -> Option<(PathBuf, Outline)> {
        let sketch = |outline: &Outline| {
            Sketch::of(outline.values().flatten().map(|(digest, _)| digest.to_le_bytes()))
        };
        let mut kept: Vec<(_, Outline)> = whole_files(&self.item(file, ""), "outline")
            .filter_map(|path| Some((path.clone(), sealed::read(&path)?)))
            .collect();
        let same = kept.iter().position(|(_, old)| old == now);
        let found = same.or_else(|| {
            let now = sketch(now);
            kept.iter().position(|(_, old)| sketch(old).is_like(&now))
        });
        found.map(|position| kept.swap_remove(position))
    }

    pub fn outline(&self, file: &Path, now: &Outline) -> Option<Outline> {
        self.find_outline(file, now).map(|(_, outline)| outline)
    }

    /// In place of the one that is like it.
    pub fn keep_outline(&self, file: &Path, outline: &Outline) {
        let (old, bytes) = (self.find_outline(file, outline), sealed::encode(outline));
        let new = self.item(file, "").join(format!("{:032x}.outline", xxh3_128(&bytes)));
        if sealed::write(&new, &bytes) {
            old.filter(|(old, _)| *old != new).inspect(|(old, _)| _ = fs::remove_file(old));
        }
    }

    pub fn trim(&self, cache_limit: u64) {
        cache::trim_now_and_then(&self.folder, cache_limit / SHARE);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_of_one_name_keep_an_outline_each() {
        let (cache, file) = (tempfile::tempdir().unwrap(), Path::new("/project/main.c"));
        let store = Store::open(&Memory::Cache, cache.path(), Path::new("/project")).unwrap();
        let outline =
            |lines: std::ops::Range<u32>| Outline::from([("main".into(), lines.zip(0..).collect())]);
        [0..50, 100..150, 1..51].into_iter().for_each(|lines| store.keep_outline(file, &outline(lines)));
        let found = [0..50, 101..151, 200..250].map(|lines| store.outline(file, &outline(lines)));
        assert_eq!(found, [Some(outline(1..51)), Some(outline(100..150)), None]);
    }
}
