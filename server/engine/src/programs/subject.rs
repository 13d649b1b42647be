//! One program to search.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use harness::Manner;
use ir::Program;
use report::witness::LearnedBuild;

use super::Reach;
use crate::programs::entries;
use crate::project::Role;
use crate::store::Sketch;
use crate::{Error, Settings, Unit, symbols};

#[derive(Clone)]
pub struct Subject {
    /// The first one defines the entries.
    pub units: Vec<Arc<Unit>>,
    /// The names of the functions that runs start from.
    pub entries: Vec<String>,
    /// Those of them that may come to a line that is aimed at.
    pub(crate) aimed: BTreeSet<String>,
    /// What the first unit is to the project.
    pub(crate) role: Role,
    /// Its `main` only tests its other entries.
    pub(crate) is_self_test: bool,
    /// How its harnesses call the entries.
    pub(crate) manner: Manner,
    /// The project's build does not compile the first unit, whose flags are a neighbour's.
    pub(crate) is_unbuilt: bool,
    /// The libraries that the build links it with, if it needs any.
    pub(crate) libraries: Vec<String>,
    /// The symbols that its link replaces with `__wrap_` and their name.
    pub(crate) wrapped: Vec<String>,
    /// By symbol, the file that seems to define it and does not compile.
    pub(crate) lost: BTreeMap<String, String>,
    pub(crate) fixtures: Fixtures,
    /// Until its harnesses are made.
    pub(crate) callers: Callers,
    /// The builds whose folders in the cache its commands name.
    pub(crate) builds: Vec<LearnedBuild>,
}

/// The files of the project that a test reads as they are, and the folder where its relative paths start.
#[derive(Clone, Default)]
pub(crate) struct Fixtures {
    pub paths: Vec<PathBuf>,
    pub folder: Option<PathBuf>,
}

/// The files that may show how its functions are called, each with whether it is a test, an example or a program.
#[derive(Clone, Default)]
pub(crate) struct Callers(pub Vec<(Arc<Unit>, bool)>);

impl Callers {
    pub fn evidence(&self) -> harness::Evidence<'_> {
        let callers = self
            .0
            .iter()
            .map(|(unit, is_client)| harness::Caller { program: unit.program(), is_client: *is_client });
        harness::Evidence::new(callers.collect())
    }
}

impl Subject {
    pub fn new(units: Vec<Arc<Unit>>, entries: Vec<String>) -> Subject {
        let (libraries, wrapped, lost, fixtures, callers, builds) = Default::default();
        Subject {
            units,
            entries,
            aimed: BTreeSet::new(),
            role: Role::Product,
            is_self_test: false,
            manner: Manner::Fair,
            is_unbuilt: false,
            libraries,
            wrapped,
            lost,
            fixtures,
            callers,
            builds,
        }
    }

    /// Its units as one program, cut down to what the entries reach.
    pub fn link(&self, settings: &Settings) -> Result<Program, Error> {
        let mut program = self.link_whole()?;
        entries::add(&mut program, &self.entries)?;
        let has_real_files = !settings.real_files.is_empty() || !self.fixtures.paths.is_empty();
        crate::shims::apply(program, &self.units[0].source, settings, has_real_files)
    }

    pub(crate) fn link_whole(&self) -> Result<Program, Error> {
        let mut taken = BTreeSet::new();
        let mut units = Vec::new();
        for unit in &self.units {
            let mut program = unit.program().clone();
            symbols::weaken(&mut program, &taken);
            symbols::wrap(&mut program, &self.wrapped);
            taken.extend(&unit.symbols.strong);
            units.push(program);
        }
        Ok(ir::link(units)?)
    }

    /// Waits until the compiler has accepted each unit.
    pub(crate) fn validated(&self) -> Result<(), Error> {
        self.units.iter().try_for_each(|unit| unit.validated())
    }

    /// The user's files that it is made from.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.units.iter().flat_map(|unit| unit.files())
    }

    /// Of the lines of its first file, and the names that its files define.
    pub(crate) fn sketch(&self) -> Sketch {
        let text = std::fs::read(&self.units[0].source.path).unwrap_or_default();
        let names = self.units.iter().flat_map(|unit| &unit.symbols.defined).map(String::as_bytes);
        Sketch::of(text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).chain(names))
    }

    /// Whether only the findings that the revision lacked count.
    pub(crate) fn is_probe(&self) -> bool {
        self.manner != Manner::Fair
    }

    pub(crate) fn is_fuzzed(&self) -> bool {
        self.entries.iter().any(|entry| entry == harness::FUZZ_TARGET)
    }

    /// Whether its calls of the library may fail.
    pub(crate) fn may_fail(&self) -> bool {
        !self.entries.iter().all(|entry| self.is_test(entry))
    }

    pub(crate) fn is_test(&self, entry: &str) -> bool {
        entry != harness::FUZZ_TARGET && self.role == Role::Test || entry == "main" && self.is_self_test
    }

    /// Whether it uses the code that it calls as the project's users do: on input, and not only on its author's cases.
    pub(crate) fn stands_for_callers(&self) -> bool {
        self.is_fuzzed()
            || match self.role {
                _ if self.is_self_test => false,
                Role::Product => true,
                Role::Extra => self.takes_input(),
                // A test's arguments choose among its cases.
                Role::Test => self.fixtures.paths.is_empty() && Reach::of([self]).takes_input,
            }
    }

    pub(crate) fn takes_input(&self) -> bool {
        let main = entries::defined(self.units[0].program(), "main").and_then(|(_, main)| main.body());
        self.units[0].program().abi.is_bare
            || main.is_some_and(ir::Body::uses_parameters)
            || Reach::of([self]).takes_input
    }

    /// Whether one of its units is among these files.
    pub(crate) fn holds_any(&self, files: &[PathBuf]) -> bool {
        self.units.iter().any(|unit| files.contains(&unit.source.path))
    }
}
