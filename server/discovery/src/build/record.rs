//! What is kept of a build, and whether it still holds.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::mirror::{Hashes, Kind, Listing};
use super::{Places, Recipe, inputs};
use crate::command::Command;

/// Raise it whenever a record would come out differently.
const VERSION: u32 = 2;

/// Installing a tool or a library changes one of these.
const INSTALLED: [&str; 5] =
    ["/usr/bin", "/usr/include", sandbox::host::LIBRARIES, "/usr/local/bin", "/usr/local/include"];

#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    version: u32,
    pub commands: Vec<Command>,
    pub failure: Option<String>,
    /// All that the project held.
    pub files: BTreeSet<PathBuf>,
    pub inputs: Hashes,
    /// Where each of its symbolic links leads, and the value of each variable that the build may read.
    links: Hashes,
    variables: BTreeMap<String, Option<u64>>,
    /// The sources that the build made, by absolute path.
    generated: Hashes,
    machine: Machine,
}

/// The tools that a build would find, and when something was last installed.
#[derive(PartialEq, Serialize, Deserialize)]
struct Machine(Vec<Option<PathBuf>>, Vec<Option<SystemTime>>);

impl Machine {
    fn now() -> Machine {
        let tools =
            ["cc", "make", "cmake", "meson", "ninja", "autoreconf"].map(|tool| which::which(tool).ok());
        let times = INSTALLED.map(|folder| fs::metadata(folder).and_then(|folder| folder.modified()).ok());
        Machine(tools.into(), times.into())
    }
}

fn hash(file: &Path) -> Option<u64> {
    fs::read(file).ok().map(|bytes| xxh3_64(&bytes))
}

fn value(variable: &str) -> Option<u64> {
    std::env::var_os(variable).map(|value| xxh3_64(value.as_encoded_bytes()))
}

fn links(root: &Path, listing: &Listing) -> Hashes {
    let links = listing.0.iter().filter(|(path, kind)| **kind == Kind::Link && is_text(path));
    let links = links.filter_map(|(path, _)| Some((path, root.join(path).read_link().ok()?)));
    // The links to a built library come and go with the user's own builds.
    let links = links.filter(|(path, _)| inputs::counts_by_name(path) || root.join(path).is_dir());
    links.map(|(path, target)| (path.clone(), xxh3_64(target.as_os_str().as_encoded_bytes()))).collect()
}

/// JSON holds only such paths.
fn is_text(path: &Path) -> bool {
    path.to_str().is_some()
}

impl Record {
    pub fn new(
        commands: Vec<Command>,
        failure: Option<String>,
        (root, listing): (&Path, &Listing),
        mut inputs: Hashes,
        generated: &[PathBuf],
    ) -> Record {
        inputs.retain(|path, _| is_text(path));
        let generated = generated.iter().filter(|file| is_text(file));
        Record {
            version: VERSION,
            commands: commands.into_iter().filter(|command| is_text(&command.directory)).collect(),
            failure,
            files: listing.0.keys().filter(|path| is_text(path)).cloned().collect(),
            links: links(root, listing),
            variables: inputs::variables(inputs.keys(), root)
                .into_iter()
                .map(|name| (name.clone(), value(&name)))
                .collect(),
            inputs,
            generated: generated.filter_map(|file| Some((file.clone(), hash(file)?))).collect(),
            machine: Machine::now(),
        }
    }

    /// A damaged record is none.
    pub fn read(places: &Places) -> Option<Record> {
        let bytes = fs::read(&places.record).ok()?;
        let (bytes, sum) = bytes.split_last_chunk::<16>()?;
        (format!("{:016x}", xxh3_64(bytes)).as_bytes() == sum).then(|| serde_json::from_slice(bytes).ok())?
    }

    pub fn write(&self, places: &Places) -> io::Result<()> {
        let text = serde_json::to_string(self)?;
        fs::write(&places.record, format!("{text}{:016x}", xxh3_64(text.as_bytes())))
    }

    pub fn remove(places: &Places) -> io::Result<()> {
        fs::write(&places.record, "")
    }

    /// Whether a build file asks if some file exists that has since come or gone.
    fn tests_for_any(&self, recipe: &Recipe, listing: &Listing) -> bool {
        const TESTS: [&str; 5] = ["wildcard", "EXISTS", "test -", "[ -", "fs."];
        let now: BTreeSet<PathBuf> = listing.0.keys().cloned().collect();
        let names: Vec<_> =
            now.symmetric_difference(&self.files).filter_map(|path| path.file_name()?.to_str()).collect();
        let is_test = |line: &str| {
            let mut words = line.split(|char: char| !char.is_alphanumeric() && !"._-".contains(char));
            TESTS.iter().any(|test| line.contains(test)) && words.any(|word| names.contains(&word))
        };
        let mut texts = self
            .inputs
            .keys()
            .filter(|_| !names.is_empty())
            .flat_map(|path| fs::read(recipe.root.join(path)));
        texts.any(|text| String::from_utf8_lossy(&text).lines().any(is_test))
    }

    pub fn holds(&self, recipe: &Recipe, listing: &Listing, places: &Places) -> bool {
        let counts = |path: &&PathBuf| inputs::counts_by_name(path) && is_text(path);
        self.version == VERSION
            && places.source.is_dir()
            && self.files.iter().filter(counts).eq(listing.0.keys().filter(counts))
            && !self.tests_for_any(recipe, listing)
            && self.inputs.iter().all(|(path, known)| hash(&recipe.root.join(path)) == Some(*known))
            && self.links == links(&recipe.root, listing)
            && self.variables.iter().all(|(name, known)| value(name) == *known)
            && self.generated.iter().all(|(file, known)| hash(file) == Some(*known))
            // What failed for want of something may work now.
            && (self.failure.is_none() || self.machine == Machine::now())
    }
}
