//! Runs a project's own build, to learn its commands and to make its generated files.
//!
//! It runs confined, on a [copy](mirror) in the cache. Its [record](record) holds until an input changes.

mod inputs;
mod mirror;
mod observe;
mod record;
mod run;
mod systems;

use std::fs::{self, File, TryLockError};
use std::hash::Hash;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use self::mirror::Listing;
use self::record::Record;
pub use self::systems::{System, has_build_file};
use crate::Plan;
pub use crate::build::inputs::{BUILD_FILES, is_rule};

/// The variables by which users steer a build.
const VARIABLES: [&str; 5] = ["CC", "CFLAGS", "CPPFLAGS", "LDFLAGS", "PKG_CONFIG_PATH"];

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot write to the cache in {}", .0.display())]
    Cache(PathBuf, #[source] io::Error),
    #[error(transparent)]
    NoSandbox(sandbox::Error),
    #[error("interrupted while the project's build ran")]
    Interrupted,
}

/// One build of a project. A witness holds it, so that a replay can run it again once the cache has lost it.
#[derive(Clone, Debug, Hash, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    /// The project's folder.
    pub root: PathBuf,
    /// The folder in it that has the build files.
    pub folder: PathBuf,
    pub system: System,
    /// For `cmake`, `meson setup`, `configure` or else `make`.
    pub arguments: Vec<String>,
    pub compiler: Option<PathBuf>,
}

pub struct Host<'a> {
    pub cache: &'a Path,
    pub jobs: usize,
    pub cancel: &'a AtomicBool,
    /// Hears of each step, in words.
    pub progress: &'a mut dyn FnMut(&str),
}

pub struct Learned {
    pub plan: Plan,
    /// The folder of the cache that holds the copy of the project and all generated files.
    pub work: PathBuf,
    /// That copy.
    pub tree: PathBuf,
    /// The project's files that its outcome rests on.
    pub inputs: Vec<PathBuf>,
    /// What went wrong, with its cause. The plan may still hold some of the build.
    pub failure: Option<String>,
}

impl Recipe {
    pub fn learn(&self, host: &mut Host) -> Result<Learned, Error> {
        let mut key = Xxh3::new();
        (self, VARIABLES.map(std::env::var_os)).hash(&mut key);
        let home = host.cache.join("builds").join(format!("{:016x}", key.digest()));
        let unwritable = |error| Error::Cache(home.clone(), error);
        let home = fs::create_dir_all(&home).and_then(|()| home.canonicalize()).map_err(unwritable)?;
        let _lock = lock(&home, host)?;
        let places = Places::of(&home, self);
        let listing = match Listing::of(&self.root, host.cache) {
            Ok(listing) => listing,
            Err(why) => {
                return Ok(Learned {
                    plan: Plan::default(),
                    work: places.work,
                    tree: places.tree,
                    inputs: Vec::new(),
                    failure: Some(why),
                });
            }
        };
        let record = match Record::read(&places).filter(|record| record.holds(self, &listing, &places)) {
            Some(record) => record,
            None => {
                Record::remove(&places).map_err(unwritable)?;
                let record = systems::run(self, &listing, &places, host)?;
                record.write(&places).map_err(unwritable)?;
                record
            }
        };
        mirror::link_new(&self.root, &listing, &record.files, &places.tree).map_err(unwritable)?;
        let mut plan = Plan::of(&record.commands);
        let map = format!("-ffile-prefix-map={}={}", places.tree.display(), self.root.display());
        // The last map that fits is used, so the build's own come first in effect.
        plan.compilations.iter_mut().for_each(|compilation| compilation.source.flags.insert(0, map.clone()));
        let inputs = record.inputs.keys().map(|path| self.root.join(path)).collect();
        Ok(Learned { plan, work: places.work, tree: places.tree, inputs, failure: record.failure })
    }
}

/// The parts of one build's item in the cache. The build can write to `work` alone.
struct Places {
    record: PathBuf,
    log: PathBuf,
    shims: PathBuf,
    work: PathBuf,
    /// The copy of the project's folder, and of the folder that has the build files.
    tree: PathBuf,
    source: PathBuf,
    /// For the systems that build apart from the source.
    build: PathBuf,
}

impl Places {
    fn of(home: &Path, recipe: &Recipe) -> Places {
        let work = home.join(report::BUILD_FOLDER);
        let tree = work.join("tree").join(recipe.root.file_name().unwrap_or("root".as_ref()));
        Places {
            record: home.join("record"),
            log: home.join("log"),
            shims: home.join("shims"),
            source: tree
                .components()
                .chain(recipe.folder.components().skip(recipe.root.components().count()))
                .collect(),
            build: work.join("build"),
            tree,
            work,
        }
    }
}

/// Waits for any other run that is learning the same build.
fn lock(home: &Path, host: &mut Host) -> Result<File, Error> {
    let unwritable = |error| Error::Cache(home.to_owned(), error);
    // Creating it anew also tells the cache that the item is in use.
    let file = File::create(home.join("lock")).map_err(unwritable)?;
    for attempt in 0.. {
        match file.try_lock() {
            Ok(()) => break,
            Err(TryLockError::Error(error)) => return Err(unwritable(error)),
            Err(TryLockError::WouldBlock) if host.cancel.load(Ordering::Relaxed) => {
                return Err(Error::Interrupted);
            }
            Err(TryLockError::WouldBlock) if attempt == 0 => {
                (host.progress)("waiting for another check's build")
            }
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(20)),
        }
    }
    Ok(file)
}
