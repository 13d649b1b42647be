//! Decides which files are libraries, whose functions are entries of their own.
//!
//! A test calls a function with the arguments that its author thought of, so it does not stand for the other callers.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use ir::{Function, Linkage};

use super::loader::Loader;
use super::subject::Callers;
use super::words::Words;
use super::{Reach, Subject};
use crate::Unit;
use crate::programs::entries;
use crate::project::{Interest, Role};

/// Tells which functions the project's headers declare.
#[derive(Default)]
pub(super) struct Headers(RefCell<HashMap<PathBuf, Words>>);

impl Headers {
    /// The functions of the unit's own file that other files are meant to call.
    pub fn declared<'u>(&self, unit: &'u Unit) -> Vec<&'u Function> {
        self.declared_in(unit, |_| true)
    }

    pub fn declared_in<'u>(&self, unit: &'u Unit, counts: impl Fn(&Path) -> bool) -> Vec<&'u Function> {
        let mut known = self.0.borrow_mut();
        let headers: Vec<&Path> =
            unit.files().filter(|file| discovery::is_header(file) && counts(file)).collect();
        let mut functions = harness::candidates(unit.program());
        functions.retain(|function| {
            let declares = |header: &&Path| {
                known
                    .entry((*header).to_owned())
                    .or_insert_with(|| Words::of(header))
                    .get(&function.name)
                    .is_some()
            };
            function.linkage != Linkage::Internal && is_own(unit, function) && headers.iter().any(declares)
        });
        functions
    }
}

fn is_own(unit: &Unit, function: &Function) -> bool {
    unit.program().files[function.span.file.index()].path == unit.source.path
}

/// A test, an example or a program.
pub(super) fn is_client(loader: &Loader, position: usize, unit: &Unit) -> bool {
    loader.project.files[position].role != Role::Product
        || ["main", harness::FUZZ_TARGET].iter().any(|name| unit.symbols.defined.contains(*name))
}

pub(super) fn callers(loader: &Loader) -> Callers {
    let usual = loader.units().filter(|(position, _)| loader.project.files[*position].is_usual);
    Callers(usual.map(|(position, unit)| (unit.clone(), is_client(loader, position, unit))).collect())
}

/// Whether the line lies between an `#if` and its `#endif`.
fn is_conditional(file: &Path, line: u32) -> bool {
    let text = fs::read(file).unwrap_or_default();
    let lines = text.split(|&byte| byte == b'\n').take(line as usize);
    let directives =
        lines.filter_map(|line| Some(line.trim_ascii_start().strip_prefix(b"#")?.trim_ascii_start()));
    directives
        .map(|word| i32::from(word.starts_with(b"if")) - i32::from(word.starts_with(b"endif")))
        .sum::<i32>()
        > 0
}

/// The functions that a file offers beside its `main`, if that only tests them: it can be compiled out, or takes no
/// input. Those that take no argument have shown all they do once `main` has called them.
pub(super) fn behind_self_test(subject: &Subject, headers: &Headers) -> Vec<String> {
    let unit = &*subject.units[0];
    let Some((_, main)) = entries::defined(unit.program(), "main").filter(|(_, main)| is_own(unit, main))
    else {
        return Vec::new();
    };
    let has_parameters =
        |function: &Function| function.body().is_some_and(|body| !body.parameters.is_empty());
    let is_conditional = is_conditional(&unit.source.path, main.span.line);
    let mut offered = headers.declared(unit);
    if is_conditional && offered.is_empty() {
        offered = harness::candidates(unit.program());
        offered.retain(|function| function.linkage == Linkage::External && is_own(unit, function));
    }
    if offered.is_empty() {
        return Vec::new();
    }
    let reach = Reach::of([subject]);
    let is_called = |function: &Function| {
        reach.functions.iter().any(|(own, id)| std::ptr::eq(own.program().function(*id), function))
    };
    offered.retain(|function| has_parameters(function) || !is_called(function));
    let is_test = is_conditional || !subject.takes_input();
    offered.into_iter().filter(|_| is_test).map(|function| function.name.clone()).collect()
}

/// The entries of each requested file that has no program of its own and no user that stands for its callers.
pub(super) fn choose(
    loader: &Loader,
    programs: &[Subject],
    headers: &Headers,
) -> BTreeMap<usize, Vec<String>> {
    let files_of = |is_wanted: &dyn Fn(&Subject) -> bool| -> BTreeSet<&Path> {
        programs.iter().filter(|program| is_wanted(program)).flat_map(Subject::files).collect()
    };
    let used = files_of(&|_| true);
    let really_used = files_of(&|program| program.stands_for_callers());
    let used_by_named = files_of(&|program| loader.project.paths.contains(&program.units[0].source.path));
    let mut libraries = BTreeMap::new();
    for (position, unit) in loader.units() {
        let (file, path) = (&loader.project.files[position], &*unit.source.path);
        let functions = match file.interest {
            _ if !file.is_usual || !entries::of(unit, &loader.project.settings).is_empty() => continue,
            Interest::Named
                if !used_by_named.contains(path)
                    || programs.iter().any(|program| program.units[0].source.path == path) =>
            {
                harness::candidates(unit.program())
            }
            Interest::InFolder if !used.contains(path) => harness::candidates(unit.program()),
            Interest::InFolder if !really_used.contains(path) && file.role == Role::Product => {
                headers.declared(unit)
            }
            _ => continue,
        };
        if !functions.is_empty() {
            libraries.insert(position, functions.into_iter().map(|function| function.name.clone()).collect());
        }
    }
    libraries
}
