//! Translation units, and the caches that spare an unchanged one its lowering and validation.

use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};
use std::time::SystemTime;
use std::{fs, thread};

use frontend::{Layouts, Lowered, Preprocessed, Source};
use ir::Program;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_128, xxh3_128_with_seed};

use crate::harnessed::Harnessed;
use crate::reading::{self, Facts, Reading};
use crate::symbols::Symbols;
use crate::{Error, catch_panic, sealed};

/// Tells one build of Breachpoint from another, whose IR may differ.
static BUILD: LazyLock<String> = LazyLock::new(|| {
    let own = fs::metadata("/proc/self/exe").map(|file| (file.len(), file.modified().ok()));
    format!("{} {own:?}", env!("CARGO_PKG_VERSION"))
});

pub fn build_id() -> &'static str {
    &BUILD
}

type Verdict = Result<(), Arc<frontend::Error>>;

/// One C file, lowered.
pub struct Unit {
    pub source: Source,
    pub(crate) symbols: Symbols,
    pub(crate) harness: Option<Arc<Harnessed>>,
    program: Program,
    /// Of everything that the lowering read.
    pub(crate) key: u128,
    /// Of the code alone, without macro definitions and line markers.
    pub(crate) code: u128,
    verdict: Arc<OnceLock<Verdict>>,
}

/// When the user's compiler checks a unit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Validation {
    Now,
    /// On a thread of its own, which [`Unit::validated`] waits for.
    Later,
}

impl Unit {
    fn new(
        source: &Source,
        (key, code): (u128, u128),
        program: Program,
        verdict: Arc<OnceLock<Verdict>>,
        harness: Option<Harnessed>,
    ) -> Arc<Unit> {
        let (source, symbols, harness) = (source.clone(), Symbols::of(&program), harness.map(Arc::new));
        Arc::new(Unit { source, symbols, harness, program, key, code, verdict })
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    /// The user's files that it was read from.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.program.files.iter().filter(|file| !file.is_system).map(|file| &*file.path)
    }

    /// Waits until the compiler has accepted the unit. Before that, nothing found in it may be shown.
    pub(crate) fn validated(&self) -> Result<(), Error> {
        self.verdict.wait().clone().map_err(Error::Frontend)
    }
}

/// What [`Unit::code`] would be.
pub(crate) fn code_of(source: &Source) -> Option<u128> {
    frontend::preprocess(source).ok().map(|text| code_hash(&text))
}

impl Drop for Unit {
    /// No compiler outlives the analysis that started it.
    fn drop(&mut self) {
        self.verdict.wait();
    }
}

fn code_hash(text: &Preprocessed) -> u128 {
    let mut hasher = Xxh3::new();
    text.text
        .split(|&byte| byte == b'\n')
        .filter(|line| !line.starts_with(b"#"))
        .flat_map(|line| line.split(u8::is_ascii_whitespace))
        .for_each(|word| hasher.update(word));
    hasher.digest128()
}

fn key_of(text: &Preprocessed) -> u128 {
    let mut hasher = Xxh3::new();
    (&*BUILD, &text.source, &text.text).hash(&mut hasher);
    for file in text.files.iter().filter(|file| !file.is_system) {
        hasher.write_u128(xxh3_128(&fs::read(&file.path).unwrap_or_default()));
    }
    hasher.digest128()
}

/// The latest unit of each file and set of flags in memory, and every valid one on disk.
pub(crate) struct Units {
    cache: PathBuf,
    latest: Mutex<FxHashMap<u128, Arc<Unit>>>,
    facts: Facts,
}

/// What a source came to when it was last preprocessed.
#[derive(Serialize, Deserialize)]
struct Read {
    reading: Reading,
    key: u128,
    code: u128,
}

impl Units {
    pub fn new(cache: &Path) -> Units {
        Units { cache: cache.to_owned(), latest: Mutex::default(), facts: Facts::default() }
    }

    /// For a new analysis, before which any file may have changed.
    pub fn refresh(&mut self) -> &Units {
        self.facts = Facts::default();
        self
    }

    fn file(&self, kind: &str, key: u128) -> PathBuf {
        self.cache.join(format!("{kind}/{key:032x}"))
    }

    pub fn load(&self, source: &Source, validation: Validation) -> Result<Arc<Unit>, Error> {
        let mut hasher = Xxh3::new();
        (&*BUILD, reading::command(source)).hash(&mut hasher);
        let (name, record) = (hasher.digest128(), self.file("readings", hasher.digest128()));
        let known = solver::lock(&self.latest).get(&name).cloned();
        // A compiler that was interrupted has rejected a file that is good.
        let known = |key| known.clone().filter(|known| known.key == key && known.validated().is_ok());
        let unchanged = sealed::read(&record).filter(|read: &Read| read.reading.holds(&self.facts)).and_then(
            |Read { key, code, .. }| {
                let stored = || {
                    Some(Unit::new(
                        source,
                        (key, code),
                        sealed::read(&self.file("units", key))?,
                        accepted(),
                        None,
                    ))
                };
                known(key).or_else(stored)
            },
        );
        let unit = match unchanged {
            Some(unit) => unit,
            None => {
                let (started, text) = (SystemTime::now(), frontend::preprocess(source)?);
                let key = key_of(&text);
                let reading = Reading::of(&text, &self.facts, started);
                let unit = known(key).map_or_else(|| self.lower(text, key), Ok)?;
                let read = reading.map(|reading| Read { reading, key, code: unit.code });
                read.inspect(|read| _ = sealed::write(&record, &sealed::encode(read)));
                unit
            }
        };
        if validation == Validation::Now {
            unit.validated()?;
        }
        solver::lock(&self.latest).insert(name, unit.clone());
        Ok(unit)
    }

    /// The unit with a harness for each plan added.
    pub fn load_harnessed(&self, unit: &Arc<Unit>, harness: Harnessed) -> Result<Arc<Unit>, Error> {
        let harnesses: String = harness.plans.iter().map(|plan| plan.harness(harness.observes)).collect();
        self.load_with(unit, &format!("{}{harnesses}", harness::PRELUDE), Some(harness))
    }

    /// The unit with this text after its own.
    pub fn load_with(
        &self,
        unit: &Arc<Unit>,
        added: &str,
        harness: Option<Harnessed>,
    ) -> Result<Arc<Unit>, Error> {
        let hashes = [unit.key, unit.code].map(|own| xxh3_128_with_seed(added.as_bytes(), own as u64) ^ own);
        let (file, verdict) = (self.file("units", hashes[0]), Arc::new(OnceLock::new()));
        let added = match sealed::read(&file) {
            Some(added) => {
                _ = verdict.set(Ok(()));
                added
            }
            None => {
                let mut text = frontend::preprocess(&unit.source)?;
                // What an edit in between has brought about must not be kept for the unit as it was.
                let file = (key_of(&text) == unit.key).then_some(file);
                text.append(added);
                let lowered = catch_panic(|| frontend::lower_added(&text).map_err(Error::from));
                // The compiler's word on the user's own code goes before ours on the harness.
                let Lowered { program, layouts } =
                    lowered.or_else(|error| unit.validated().and(Err(error)))?;
                let (bytes, earlier, verdict) =
                    (sealed::encode(&program), unit.verdict.clone(), verdict.clone());
                thread::spawn(move || {
                    let own = frontend::validate(&text, &layouts).map_err(Arc::new);
                    let all = earlier.wait().clone().and(own);
                    file.filter(|_| all.is_ok()).inspect(|file| _ = sealed::write(file, &bytes));
                    verdict.set(all)
                });
                program
            }
        };
        Ok(Unit::new(&unit.source, hashes.into(), unit.program.clone().graft(added)?, verdict, harness))
    }

    /// Lets go of the other units in memory.
    pub fn keep_only(&self, units: &[Arc<Unit>]) {
        solver::lock(&self.latest).retain(|_, latest| units.iter().any(|unit| Arc::ptr_eq(unit, latest)));
    }

    fn lower(&self, text: Preprocessed, key: u128) -> Result<Arc<Unit>, Error> {
        let (file, hashes) = (self.file("units", key), (key, code_hash(&text)));
        Ok(match sealed::read(&file) {
            Some(program) => Unit::new(&text.source, hashes, program, accepted(), None),
            None => {
                let Lowered { program, layouts } =
                    catch_panic(|| frontend::lower(&text).map_err(Error::from))?;
                let (bytes, verdict) = (sealed::encode(&program), Arc::new(OnceLock::new()));
                let unit = Unit::new(&text.source, hashes, program, verdict.clone(), None);
                thread::spawn(move || verdict.set(validate(&text, &layouts, &file, &bytes)));
                unit
            }
        })
    }
}

fn accepted() -> Arc<OnceLock<Verdict>> {
    Arc::new(OnceLock::from(Ok(())))
}

fn validate(text: &Preprocessed, layouts: &Layouts, file: &Path, bytes: &[u8]) -> Verdict {
    frontend::validate(text, layouts)?;
    sealed::write(file, bytes);
    Ok(())
}
