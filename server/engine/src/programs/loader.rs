//! Turns a project's files into units, as they are asked for.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use frontend::Source;
use rustc_hash::FxHashMap;

use super::words::Index;
use crate::project::{Interest, Origin, Project, ProjectFile};
use crate::units::{Units, Validation};
use crate::{Error, Unit, threads};

/// Files go by their positions in the project.
pub(super) struct Loader<'a> {
    pub project: &'a Project,
    cache: &'a Units,
    cancel: &'a AtomicBool,
    /// `None` for a file that is passed over.
    read: BTreeMap<usize, Option<Result<Arc<Unit>, Error>>>,
    definers: FxHashMap<String, Vec<usize>>,
    index: OnceCell<Index>,
}

/// A suite that `breachpoint tests` wrote has a `main` and includes the file under test, but is no user of it.
fn is_written_suite(file: &ProjectFile) -> bool {
    let is_marked = || {
        fs::read(&file.source.path)
            .is_ok_and(|text| String::from_utf8_lossy(&text).contains(harness::suite::MARK))
    };
    let name = file.source.path.to_string_lossy();
    file.interest != Interest::Named
        && (name.ends_with("_test.c") || name.ends_with("_fuzz.c"))
        && is_marked()
}

fn load(file: &ProjectFile, cache: &Units) -> Result<Arc<Unit>, Error> {
    match &file.origin {
        Origin::Broken(why) => Err(Error::Malformed { file: file.source.path.clone(), message: why.clone() }),
        Origin::Borrowed => cache.load(&file.source, Validation::Now).or_else(|error| {
            // A test or a fuzz target is often in a later dialect than the library beside it.
            let is_dialect = |flag: &&String| flag.starts_with("-std=") || *flag == "-ansi";
            let flags: Vec<String> =
                file.source.flags.iter().filter(|flag| !is_dialect(flag)).cloned().collect();
            if flags.len() == file.source.flags.len() {
                return Err(error);
            }
            cache.load(&Source { flags, ..file.source.clone() }, Validation::Now)
        }),
        // An error in a named file ends the analysis, so the search need not wait for the compiler.
        _ if file.interest == Interest::Named && file.is_usual => cache.load(&file.source, Validation::Later),
        _ => cache.load(&file.source, Validation::Now),
    }
}

impl<'a> Loader<'a> {
    pub fn new(project: &'a Project, cache: &'a Units, cancel: &'a AtomicBool) -> Loader<'a> {
        Loader {
            project,
            cache,
            cancel,
            read: BTreeMap::new(),
            definers: FxHashMap::default(),
            index: OnceCell::new(),
        }
    }

    /// Reads those that are unread, and gives the ones that compile.
    pub fn load(&mut self, positions: impl IntoIterator<Item = usize>) -> Result<Vec<usize>, Error> {
        let mut positions: Vec<usize> =
            positions.into_iter().filter(|&position| self.is_unread(position)).collect();
        positions.sort();
        positions.dedup();
        let (files, cache, cancel) = (&self.project.files, self.cache, self.cancel);
        let results = threads::map(&positions, self.project.settings.jobs(), |&position| {
            let file = &files[position];
            (!is_written_suite(file) && !cancel.load(Ordering::Relaxed)).then(|| load(file, cache))
        });
        if cancel.load(Ordering::Relaxed) {
            return Err(Error::Request("interrupted while the source was read".to_owned()));
        }
        for (&position, result) in positions.iter().zip(results) {
            for symbol in result.iter().flatten().flat_map(|unit| &unit.symbols.defined) {
                self.definers.entry(symbol.clone()).or_default().push(position);
            }
            self.read.insert(position, result);
        }
        Ok(positions.into_iter().filter(|&position| self.unit(position).is_some()).collect())
    }

    pub fn is_unread(&self, position: usize) -> bool {
        !self.read.contains_key(&position)
    }

    pub fn has_unread(&self) -> bool {
        self.read.len() < self.project.files.len()
    }

    pub fn unit(&self, position: usize) -> Option<&Arc<Unit>> {
        self.read.get(&position)?.as_ref()?.as_ref().ok()
    }

    pub fn units(&self) -> impl Iterator<Item = (usize, &Arc<Unit>)> {
        self.read.keys().filter_map(|&position| Some((position, self.unit(position)?)))
    }

    pub fn failures(&self) -> impl Iterator<Item = (usize, &Error)> {
        self.read.iter().filter_map(|(position, result)| Some((*position, result.as_ref()?.as_ref().err()?)))
    }

    /// Gives the error of the first such file that does not compile.
    pub fn fail_if(&mut self, matters: impl Fn(&ProjectFile) -> bool) -> Result<(), Error> {
        let failed = self
            .failures()
            .map(|(position, _)| position)
            .find(|&position| matters(&self.project.files[position]));
        failed.and_then(|position| self.read.remove(&position)?).transpose().map(drop)
    }

    pub fn definers(&self, symbol: &str) -> impl Iterator<Item = (usize, &Arc<Unit>)> + use<'_, 'a> {
        self.definers
            .get(symbol)
            .into_iter()
            .flatten()
            .filter_map(|&position| Some((position, self.unit(position)?)))
    }

    pub fn index(&self) -> &Index {
        self.index.get_or_init(|| Index::of(&self.project.files))
    }
}
