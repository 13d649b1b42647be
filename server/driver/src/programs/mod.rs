//! Works out which files make up which program, reading no more of a project than the request needs.

mod assemble;
mod remarks;
mod symbols;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::sync::Arc;

use ir::Program;
use report::Gap;

use self::assemble::Archive;
pub(crate) use self::symbols::{Symbols, weaken};
use crate::project::{Interest, Origin, Project, ProjectFile};
use crate::units::{Units, Validation};
use crate::{Error, Unit, entries, threads};

/// One program to search.
#[derive(Clone)]
pub struct Subject {
    /// The first one defines the entries.
    pub units: Vec<Arc<Unit>>,
    /// The names of the functions that runs start from.
    pub entries: Vec<String>,
}

impl Subject {
    /// Its units as one program, cut down to what the entries reach.
    pub fn link(&self, settings: &crate::Settings) -> Result<Program, Error> {
        let mut program = self.link_whole()?;
        entries::add(&mut program, &self.entries)?;
        crate::overlay::apply(program, &self.units[0].source, settings)
    }

    pub(crate) fn link_whole(&self) -> Result<Program, Error> {
        let mut taken = BTreeSet::new();
        let mut units = Vec::new();
        for unit in &self.units {
            let mut program = unit.program().clone();
            symbols::weaken(&mut program, &taken);
            taken.extend(&unit.symbols.strong);
            units.push(program);
        }
        Ok(ir::link(units)?)
    }

    /// The user's files that it is made from.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.units.iter().flat_map(|unit| unit.files())
    }
}

/// The programs that hold the requested files, and what was left out or assumed on the way.
pub(crate) struct Programs {
    pub subjects: Vec<Subject>,
    pub gaps: Vec<Gap>,
    pub notes: Vec<String>,
}

struct Finder<'a> {
    project: &'a Project,
    units: &'a Units,
    /// By position in `project.files`.
    loaded: BTreeMap<usize, Result<Arc<Unit>, Error>>,
    /// The words that the files have been searched for.
    sought: BTreeSet<String>,
}

pub(crate) fn find(project: &Project, units: &Units) -> Result<Programs, Error> {
    let mut finder = Finder { project, units, loaded: BTreeMap::new(), sought: BTreeSet::new() };
    finder.load(|file| file.interest != Interest::Nearby || !project.headers.is_empty());
    finder.fail_if(|file| file.interest == Interest::Named)?;

    let mut subjects = finder.programs(|interest| interest != Interest::Nearby);
    let orphans: Vec<Arc<Unit>> = finder.orphans(&subjects).cloned().collect();
    if !orphans.is_empty() || !project.headers.is_empty() {
        finder.load_users_of(orphans.clone());
        subjects = finder.programs(|_| true);
        let requested = project.files.iter().filter(|file| file.interest != Interest::Nearby);
        let requested: BTreeSet<&Path> = requested
            .map(|file| &*file.source.path)
            .chain(project.headers.iter().map(|path| &**path))
            .collect();
        subjects.retain(|subject| subject.files().any(|file| requested.contains(file)));
    }
    if project.settings.entry.is_empty() {
        finder.add_libraries(&mut subjects, &orphans);
    }
    if subjects.is_empty() {
        finder.fail_if(|file| file.interest == Interest::InFolder)?;
    }
    entries::require(&subjects, &project.settings)?;
    Ok(Programs { gaps: finder.gaps(&subjects), notes: finder.notes(&subjects), subjects })
}

/// A suite that `breachpoint tests` wrote has a `main` and includes the file under test, but is no user of it.
fn is_written_suite(file: &ProjectFile) -> bool {
    let is_marked =
        || fs::read(&file.source.path).is_ok_and(|text| text.starts_with(harness::suite::MARK.as_bytes()));
    file.interest != Interest::Named && file.source.path.to_string_lossy().ends_with("_test.c") && is_marked()
}

/// The macros that stand for one of these names, as in `#define inflate z_inflate`.
fn aliases(subjects: &[Subject], names: &BTreeSet<String>) -> Vec<String> {
    let files: BTreeSet<&Path> =
        subjects.iter().flat_map(Subject::files).filter(|_| !names.is_empty()).collect();
    let mut aliases = Vec::new();
    for bytes in files.into_iter().flat_map(fs::read) {
        for line in String::from_utf8_lossy(&bytes).lines().filter_map(|line| line.trim().strip_prefix('#')) {
            if let ["define", alias, name, ..] = line.split_whitespace().collect::<Vec<_>>()[..]
                && names.contains(name)
            {
                aliases.push(alias.to_owned());
            }
        }
    }
    aliases
}

impl Finder<'_> {
    /// Loads the files that `wants` and that are not loaded yet, and gives the new units.
    fn load(&mut self, wants: impl Fn(&ProjectFile) -> bool) -> Vec<Arc<Unit>> {
        let files = &self.project.files;
        let positions: Vec<usize> =
            (0..files.len()).filter(|i| !self.loaded.contains_key(i) && wants(&files[*i])).collect();
        let positions: Vec<usize> = positions.into_iter().filter(|&i| !is_written_suite(&files[i])).collect();
        let units = self.units;
        let results = threads::map(&positions, self.project.settings.jobs(), |&i| {
            // An error in a named file ends the analysis, so the search need not wait for the compiler.
            let validation =
                if files[i].interest == Interest::Named { Validation::Later } else { Validation::Now };
            units.load(&files[i].source, validation)
        });
        let new = results.iter().flatten().cloned().collect();
        self.loaded.extend(positions.into_iter().zip(results));
        new
    }

    fn load_mentioning(&mut self, words: impl IntoIterator<Item = String>) -> Vec<Arc<Unit>> {
        let words: BTreeSet<String> =
            words.into_iter().filter(|word| self.sought.insert(word.clone())).collect();
        let mentions = |file: &ProjectFile| {
            let text = fs::read(&file.source.path).unwrap_or_default();
            let mut identifiers = text.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_');
            identifiers.any(|word| str::from_utf8(word).is_ok_and(|word| words.contains(word)))
        };
        self.load(|file| !words.is_empty() && mentions(file))
    }

    /// Loads the files that use `used`, directly or not, as far as the first entries.
    fn load_users_of(&mut self, mut used: Vec<Arc<Unit>>) {
        while !used.is_empty() {
            let stem =
                |unit: &Unit| unit.source.path.file_stem().map(|stem| stem.to_string_lossy().into_owned());
            let words = used.iter().flat_map(|unit| unit.symbols.defined.iter().cloned().chain(stem(unit)));
            let mut users = self.load_mentioning(words);
            users.retain(|user| {
                entries::of(user, &self.project.settings).is_empty()
                    && used.iter().any(|unit| !user.symbols.needed.is_disjoint(&unit.symbols.defined))
            });
            used = users;
        }
    }

    fn fail_if(&mut self, matters: impl Fn(&ProjectFile) -> bool) -> Result<(), Error> {
        let failed =
            self.loaded.iter().find(|(i, result)| result.is_err() && matters(&self.project.files[**i]));
        let position = failed.map(|(i, _)| *i);
        position.and_then(|i| self.loaded.remove(&i)).transpose().map(drop)
    }

    fn good(&self) -> impl Iterator<Item = (&Arc<Unit>, &ProjectFile)> {
        self.loaded.iter().filter_map(|(i, result)| Some((result.as_ref().ok()?, &self.project.files[*i])))
    }

    /// A program for each unit that has entries and whose interest `may_start` one.
    fn programs(&mut self, may_start: impl Fn(Interest) -> bool) -> Vec<Subject> {
        let settings = &self.project.settings;
        self.subjects(
            |unit, interest| if may_start(interest) { entries::of(unit, settings) } else { Vec::new() },
        )
    }

    /// Puts first the requested files whose functions are checked one by one: those in no program, and those that
    /// are named without a `main`. `orphans` are in no requested program.
    fn add_libraries(&mut self, subjects: &mut Vec<Subject>, orphans: &[Arc<Unit>]) {
        let unused: Vec<Arc<Unit>> = self.orphans(subjects).cloned().collect();
        let fuzzed = subjects.iter().filter(|subject| subject.entries == [harness::FUZZ_TARGET]);
        let named: Vec<Arc<Unit>> = fuzzed.map(|subject| &subject.units[0]).chain(orphans).cloned().collect();
        let libraries = self.subjects(|unit, interest| {
            let is_among = |units: &[Arc<Unit>]| units.iter().any(|other| Arc::ptr_eq(other, unit));
            if is_among(&unused) || interest == Interest::Named && is_among(&named) {
                entries::exported(unit)
            } else {
                Vec::new()
            }
        });
        subjects.retain(|subject| {
            libraries.iter().all(|library| !Arc::ptr_eq(&library.units[0], &subject.units[0]))
        });
        subjects.sort_by_key(|subject| subject.entries != [harness::FUZZ_TARGET]);
        subjects.splice(..0, libraries);
    }

    /// A program for each unit that is given entries.
    fn subjects(&mut self, entries: impl Fn(&Arc<Unit>, Interest) -> Vec<String>) -> Vec<Subject> {
        loop {
            let archive = Archive::new(self.good().map(|(unit, file)| (unit, file.interest)));
            let mut missing = BTreeSet::new();
            let mut subjects = Vec::new();
            for (root, file) in self.good() {
                let entries = entries(root, file.interest);
                if !entries.is_empty() {
                    let assembly = archive.assemble(root, file.interest);
                    missing.extend(assembly.missing.into_iter().map(str::to_owned));
                    subjects.push(Subject { units: assembly.units.into_iter().cloned().collect(), entries });
                }
            }
            missing.extend(aliases(&subjects, &missing));
            // A macro may paste a definition's name. That is worth reading a whole build for, but not any folder.
            let is_built = |file: &ProjectFile| matches!(file.origin, Origin::Stated | Origin::Foreign(_));
            if missing.is_empty()
                || self.load_mentioning(missing).is_empty() && self.load(is_built).is_empty()
            {
                return subjects;
            }
        }
    }

    /// The requested units that are in none of `subjects`, and hold code.
    fn orphans(&self, subjects: &[Subject]) -> impl Iterator<Item = &Arc<Unit>> {
        let covered: BTreeSet<_> = subjects.iter().flat_map(Subject::files).map(Path::to_owned).collect();
        let requested =
            self.good().filter(|(_, file)| file.interest != Interest::Nearby).map(|(unit, _)| unit);
        requested.filter(move |unit| !covered.contains(&unit.source.path) && !unit.symbols.defined.is_empty())
    }
}
