//! Reads the inputs that a search tries first.

use std::fs;
use std::path::{Path, PathBuf};

use instrument::{Input, Source};
use report::witness;

use crate::Error;

/// `earlier` are witnesses that may have been removed since; each of `given` must exist.
pub(crate) fn read(earlier: &[PathBuf], given: &[PathBuf]) -> Result<Vec<Input>, Error> {
    let mut seeds: Vec<Input> =
        earlier.iter().filter_map(|folder| witness::read_input(folder).ok()).collect();
    for path in given {
        if path.is_dir() && !is_witness(path) {
            let items = fs::read_dir(path).map_err(|error| Error::Read(path.clone(), error))?;
            let mut items: Vec<PathBuf> = items.flatten().map(|item| item.path()).collect();
            items.sort();
            for item in items.iter().filter(|item| item.is_file() || is_witness(item)) {
                seeds.push(read_one(item)?);
            }
        } else {
            seeds.push(read_one(path)?);
        }
    }
    Ok(seeds)
}

fn is_witness(path: &Path) -> bool {
    path.join(witness::file_name(&Source::Stdin)).is_file()
}

fn read_one(path: &Path) -> Result<Input, Error> {
    if path.is_dir() {
        return Ok(witness::read_input(path)?);
    }
    let bytes = fs::read(path).map_err(|error| Error::Read(path.to_owned(), error))?;
    Ok(Input::from([(Source::Stdin, bytes)]))
}
