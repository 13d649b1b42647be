//! Build products, kept by the hash of what they were made from.
//!
//! An item is a folder that appears whole, by one rename, so that runs side by side need no lock.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use crate::Error;
use crate::error::Context;

const UNFINISHED: &str = "unfinished";

/// An unfinished item that has not changed for this long was left by a run that was killed.
const ABANDONED: Duration = Duration::from_secs(600);

#[derive(Default)]
pub struct Key(Xxh3);

impl Key {
    pub fn add(&mut self, bytes: &[u8]) {
        self.0.update(&bytes.len().to_le_bytes());
        self.0.update(bytes);
    }
}

pub struct Item {
    pub product: PathBuf,
    pub notes: Vec<String>,
}

/// `make` gets an empty folder and the path of the product, and returns lines to keep with it.
pub fn obtain(
    kind: &Path,
    key: &Key,
    make: impl FnOnce(&Path, &Path) -> Result<Vec<String>, Error>,
) -> Result<Item, Error> {
    let writing = || format!("write to the cache in {}", kind.display());
    let kind = std::path::absolute(kind).cannot(writing())?;
    let home = kind.join(format!("{:032x}", key.0.digest128()));
    let existed = home.exists();
    if let Some(item) = intact(&home) {
        return Ok(item);
    }
    if existed {
        // Another run may be removing the damaged item too.
        _ = fs::remove_dir_all(&home);
    }
    let workshop = kind.join(UNFINISHED);
    fs::create_dir_all(&workshop).cannot(writing())?;
    sweep(&workshop);
    let work = tempfile::tempdir_in(&workshop).cannot(writing())?;
    // The tools that `make` runs may leave links in their folder, so only a plain file comes out of it.
    let (bench, item) = (work.path().join("bench"), work.path().join("item"));
    fs::create_dir(&bench).and_then(|()| fs::create_dir(&item)).cannot(writing())?;
    let notes = make(&bench, &bench.join("product"))?;
    fs::rename(bench.join("product"), item.join("product")).cannot(writing())?;
    if !item.join("product").symlink_metadata().cannot(writing())?.is_file() {
        return Err(Error::Build {
            action: "build the program",
            message: "the compiler made no plain file".to_owned(),
        });
    }
    fs::set_permissions(item.join("product"), fs::Permissions::from_mode(0o755)).cannot(writing())?;
    let sum = xxh3_64(&fs::read(item.join("product")).cannot(writing())?);
    let lines: String = notes.iter().map(|note| format!("{note}\n")).collect();
    fs::write(item.join("notes"), format!("{lines}{sum}")).cannot(writing())?;
    match fs::rename(&item, &home) {
        Ok(()) => Ok(Item { product: home.join("product"), notes }),
        Err(cause) => intact(&home).ok_or(cause).cannot(writing()),
    }
}

fn intact(home: &Path) -> Option<Item> {
    let mut notes: Vec<String> =
        fs::read_to_string(home.join("notes")).ok()?.lines().map(String::from).collect();
    let product = home.join("product");
    // Trimming spares what is in use, and a read seldom changes a file's times.
    _ = fs::File::open(home).and_then(|folder| folder.set_modified(SystemTime::now()));
    (notes.pop()?.parse() == Ok(xxh3_64(&fs::read(&product).ok()?))).then_some(Item { product, notes })
}

fn sweep(workshop: &Path) {
    for entry in fs::read_dir(workshop).into_iter().flatten().flatten() {
        let modified = entry.metadata().and_then(|metadata| metadata.modified());
        if modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > ABANDONED)) {
            _ = fs::remove_dir_all(entry.path());
        }
    }
}
