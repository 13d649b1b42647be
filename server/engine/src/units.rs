//! Translation units, and the caches that spare an unchanged one its lowering and validation.

use std::hash::{BuildHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};
use std::time::SystemTime;
use std::{fs, thread};

use frontend::{Layouts, Lowered, Preprocessed, Source};
use ir::Program;
use rustc_hash::{FxBuildHasher, FxHashMap};
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use crate::harnessed::Harnessed;
use crate::reading::Reading;
use crate::symbols::Symbols;
use crate::{Error, catch_panic};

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
    key: u128,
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
        text: &Preprocessed,
        key: u128,
        program: Program,
        verdict: OnceLock<Verdict>,
        harness: Option<Harnessed>,
    ) -> Arc<Unit> {
        let (source, symbols) = (text.source.clone(), Symbols::of(&program));
        let harness = harness.map(Arc::new);
        Arc::new(Unit {
            source,
            symbols,
            harness,
            program,
            key,
            code: code_hash(text),
            verdict: Arc::new(verdict),
        })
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
    folder: PathBuf,
    latest: Mutex<FxHashMap<(PathBuf, u64), Arc<Latest>>>,
}

struct Latest {
    unit: Arc<Unit>,
    reading: Option<Reading>,
}

impl Units {
    pub fn new(cache: &Path) -> Units {
        Units { folder: cache.join("units"), latest: Mutex::default() }
    }

    pub fn load(&self, source: &Source, validation: Validation) -> Result<Arc<Unit>, Error> {
        let latest = || self.latest.lock().expect("no holder of the lock panics");
        let name = (source.path.clone(), FxBuildHasher.hash_one(&source.flags));
        let known = latest().get(&name).cloned();
        // A compiler that was interrupted has rejected a file that is good.
        let known = known.filter(|known| known.unit.validated().is_ok());
        if let Some(Latest { unit, reading: Some(reading) }) = known.as_deref()
            && reading.holds_for(source)
        {
            return Ok(unit.clone());
        }
        let started = SystemTime::now();
        let text = frontend::preprocess(source)?;
        let (key, reading) = (key_of(&text), Reading::of(&text, started));
        let unit = match known.filter(|known| known.unit.key == key) {
            Some(known) => known.unit.clone(),
            None => self.lower(text, key, None)?,
        };
        if validation == Validation::Now {
            unit.validated()?;
        }
        latest().insert(name, Arc::new(Latest { unit: unit.clone(), reading }));
        Ok(unit)
    }

    /// The file with the harnesses of a harness added.
    pub fn load_harnessed(&self, source: &Source, harness: Harnessed) -> Result<Arc<Unit>, Error> {
        let harnesses: String = harness.plans.iter().map(|plan| plan.harness(harness.observes)).collect();
        self.load_with(source, &format!("{}{harnesses}", harness::PRELUDE), Some(harness))
    }

    /// The file with this text after its own.
    pub fn load_with(
        &self,
        source: &Source,
        added: &str,
        harness: Option<Harnessed>,
    ) -> Result<Arc<Unit>, Error> {
        let mut text = frontend::preprocess(source)?;
        text.append(added);
        let key = key_of(&text);
        self.lower(text, key, harness)
    }

    /// Lets go of the other units in memory.
    pub fn keep_only(&self, units: &[Arc<Unit>]) {
        solver::lock(&self.latest)
            .retain(|_, latest| units.iter().any(|unit| Arc::ptr_eq(unit, &latest.unit)));
    }

    fn lower(&self, text: Preprocessed, key: u128, harness: Option<Harnessed>) -> Result<Arc<Unit>, Error> {
        let file = self.folder.join(format!("{key:032x}"));
        Ok(match fs::read(&file).ok().and_then(|bytes| decode(&bytes)) {
            Some(program) => Unit::new(&text, key, program, OnceLock::from(Ok(())), harness),
            None => {
                let Lowered { program, layouts } =
                    catch_panic(|| frontend::lower(&text).map_err(Error::from))?;
                let bytes = encode(&program);
                let unit = Unit::new(&text, key, program, OnceLock::new(), harness);
                let verdict = unit.verdict.clone();
                thread::spawn(move || verdict.set(validate(&text, &layouts, &file, bytes)));
                unit
            }
        })
    }
}

/// The program, followed by a checksum: damage that still decodes would be analysed as the user's code.
fn encode(program: &Program) -> Option<Vec<u8>> {
    let mut bytes = postcard::to_stdvec(program).ok()?;
    bytes.extend(xxh3_128(&bytes).to_le_bytes());
    Some(bytes)
}

fn decode(bytes: &[u8]) -> Option<Program> {
    let (bytes, sum) = bytes.split_last_chunk()?;
    (xxh3_128(bytes) == u128::from_le_bytes(*sum)).then(|| postcard::from_bytes(bytes).ok())?
}

fn validate(text: &Preprocessed, layouts: &Layouts, file: &Path, bytes: Option<Vec<u8>>) -> Verdict {
    frontend::validate(text, layouts)?;
    if let Some((bytes, folder)) = bytes.zip(file.parent()) {
        // A cache that cannot be written only costs time.
        _ = fs::create_dir_all(folder).and_then(|()| report::write_atomically(file, &bytes));
    }
    Ok(())
}
