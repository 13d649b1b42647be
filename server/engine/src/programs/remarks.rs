//! What was left out or assumed while the programs were put together.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use checks::GapKind;
use discovery::machine::{Fidelity, target_of};
use report::Gap;
use report::text::{count, some_of};

use super::libraries::Headers;
use super::loader::Loader;
use super::{Reach, Subject};
use crate::project::{Interest, Origin, ProjectFile, Role};
use crate::{Error, Unit, threads, units};

fn used<'a>(
    loader: &'a Loader,
    subjects: &[Subject],
) -> impl Iterator<Item = (&'a Arc<Unit>, &'a ProjectFile)> {
    let used: BTreeSet<_> = subjects.iter().flat_map(|subject| &subject.units).map(Arc::as_ptr).collect();
    let units = loader.units().filter(move |(_, unit)| used.contains(&Arc::as_ptr(unit)));
    units.map(|(position, unit)| (unit, &loader.project.files[position]))
}

pub(super) fn gaps(
    loader: &Loader,
    subjects: &[Subject],
    headers: &Headers,
    is_excluded: &dyn Fn(&Path) -> bool,
) -> Vec<Gap> {
    let (project, mut gaps) = (loader.project, Vec::new());
    let mut gap = |kind: GapKind, path: &Path, problem: &str| {
        let message = format!("{} {problem}", project.show(path));
        gaps.extend((!is_excluded(path)).then(|| Gap::new(kind, message, None)));
    };
    // A file that only compiles inside another one is checked there.
    let mut covered: BTreeSet<&Path> = subjects.iter().flat_map(Subject::files).collect();
    let lost: BTreeSet<&String> = subjects.iter().flat_map(|subject| subject.lost.values()).collect();
    let mut failures: Vec<_> =
        loader.failures().map(|(position, error)| (&project.files[position], error)).collect();
    failures.sort_by_key(|(file, _)| (!file.is_built(), file.role));
    for (file, error) in failures {
        let matters = file.interest != Interest::Nearby || lost.contains(&project.show(&file.source.path));
        if matters && covered.insert(&file.source.path) {
            let unbuilt = if file.origin == Origin::Borrowed { "is not in the build, and " } else { "" };
            gap(
                GapKind::NotCompiled,
                &file.source.path,
                &format!("{unbuilt}was not checked: {}", cause(loader, error)),
            );
        }
    }
    // A file that holds only data has nothing to check.
    for unit in super::orphans(loader, subjects).into_iter().filter_map(|position| loader.unit(position)) {
        if unit.program().bodies().any(|(id, _)| unit.program().is_users(id)) {
            gap(GapKind::NoEntry, &unit.source.path, "was not checked: no program with an entry uses it");
        }
    }
    for header in project.headers().filter(|header| !covered.contains(header.as_path())) {
        gap(GapKind::NoEntry, header, "was not checked: no C file includes it");
    }
    for (path, names) in unreached(loader, subjects, headers) {
        let functions = count(names.len() as u64, "function");
        gap(
            GapKind::NoEntry,
            path,
            &format!("exports {functions} that no program or fuzz target reaches: {}", some_of(&names)),
        );
    }
    for (checked, other) in other_configurations(loader, subjects) {
        let extra = |a: &ProjectFile, b: &ProjectFile| {
            a.source
                .flags
                .iter()
                .filter(|flag| !b.source.flags.contains(flag))
                .cloned()
                .collect::<Vec<_>>()
                .join(" ")
        };
        let difference = match extra(other, checked) {
            added if added.is_empty() => format!("without {}", extra(checked, other)),
            added => format!("with {added}"),
        };
        gap(
            GapKind::OtherConfiguration,
            &other.source.path,
            &format!("is also built {difference}, which was not checked"),
        );
    }
    for (_, file) in
        used(loader, subjects).filter(|(_, file)| file.source.flags.iter().any(|flag| flag == "-fopenmp"))
    {
        if super::Words::of(&file.source.path).get("omp").is_some() {
            gap(GapKind::Concurrency, &file.source.path, "uses OpenMP, whose regions ran in one thread");
        }
    }
    gaps
}

/// The line of an error that says why.
fn cause(loader: &Loader, error: &Error) -> String {
    let message = if let Error::Malformed { message, .. } = error { message.clone() } else { error.chain() };
    let first = message.lines().find(|line| line.contains("error:")).or(message.lines().next());
    let homes = loader.project.builds.iter().map(|build| &build.tree).chain([&loader.project.root]);
    homes.fold(first.unwrap_or_default().to_owned(), |line, home| {
        line.replace(&format!("{}/", home.display()), "")
    })
}

/// For each requested file, the functions that its headers declare and that only tests reach, if anything.
fn unreached<'a>(
    loader: &'a Loader,
    subjects: &[Subject],
    headers: &Headers,
) -> Vec<(&'a Path, Vec<String>)> {
    let is_requested = |file: &ProjectFile| file.interest != Interest::Nearby && file.role == Role::Product;
    let requested = used(loader, subjects)
        .filter(|(_, file)| is_requested(file) && loader.project.settings.entry.is_empty());
    let mut declared: Vec<_> =
        requested.map(|(unit, _)| (&*unit.source.path, headers.declared(unit))).collect();
    declared.retain(|(_, functions)| !functions.is_empty());
    declared.dedup_by_key(|(path, _)| *path);
    let counts = |subject: &&Subject| {
        subject.stands_for_callers()
            || subject.entries != ["main"]
            || loader.project.paths.contains(&subject.units[0].source.path)
    };
    let reach = Reach::of(subjects.iter().filter(|_| !declared.is_empty()).filter(counts));
    let reached: BTreeSet<&str> =
        reach.functions.iter().map(|(unit, id)| &*unit.program().function(*id).symbol).collect();
    let names = |functions: Vec<&ir::Function>| {
        functions
            .iter()
            .filter(|function| !reached.contains(&*function.symbol))
            .map(|function| format!("`{}`", function.name))
            .collect::<Vec<_>>()
    };
    declared
        .into_iter()
        .map(|(path, functions)| (path, names(functions)))
        .filter(|(_, names)| !names.is_empty())
        .collect()
}

/// The ways to compile a file that give other code than any program has, each after a way that was checked.
fn other_configurations<'a>(
    loader: &'a Loader,
    subjects: &[Subject],
) -> Vec<(&'a ProjectFile, &'a ProjectFile)> {
    let project = loader.project;
    let used: Vec<_> = used(loader, subjects).collect();
    let mut seen: BTreeSet<(&Path, u128)> =
        used.iter().map(|(unit, _)| (&*unit.source.path, unit.code)).collect();
    // Where the build's links are known, each program has the copy that it really uses.
    let matters = |file: &&ProjectFile| file.interest != Interest::Nearby || project.products.is_empty();
    let unused = project
        .files
        .iter()
        .filter(matters)
        .filter(|file| used.iter().all(|(_, own)| !std::ptr::eq(*own, *file)));
    let checked = |file: &'a ProjectFile| {
        Some((used.iter().find(|(_, own)| own.source.path == file.source.path)?.1, file))
    };
    let pairs: Vec<_> = unused.filter_map(checked).collect();
    let codes = threads::map(&pairs, project.settings.jobs(), |(_, other)| units::code_of(&other.source));
    let is_new = |((_, other), code): &((_, &'a ProjectFile), Option<u128>)| {
        seen.insert((&other.source.path, code.unwrap_or(0)))
    };
    pairs.iter().copied().zip(codes).filter(is_new).map(|(pair, _)| pair).collect()
}

pub(super) fn notes(loader: &Loader, subjects: &[Subject]) -> Vec<String> {
    let (project, mut borrowers) = (loader.project, Vec::new());
    let notes = used(loader, subjects).filter_map(|(unit, file)| match &file.origin {
        Origin::Stated | Origin::Broken(_) => None,
        // A lone file that includes only the system's headers leaves nothing to guess.
        Origin::Guessed
            if unit.files().count() == 1
                || !project.settings.flags.is_empty()
                || !project.gaps.is_empty() =>
        {
            None
        }
        Origin::Guessed => Some(
            "compiler flags were guessed: no build, compile_commands.json or compile_flags.txt gave them"
                .to_owned(),
        ),
        Origin::Borrowed => {
            borrowers.push(project.show(&file.source.path));
            None
        }
    });
    let described = used(loader, subjects).filter_map(|(unit, _)| match target_of(&unit.source)? {
        (triple, Fidelity::Described) => Some(format!(
            "no compiler for {triple} with a C library is installed, so a built-in description and glibc's \
             headers were used"
        )),
        _ => None,
    });
    let notes: BTreeSet<String> = notes.chain(described).collect();
    let borrowed =
        format!("the build does not compile {}, so a neighbour's flags were used", some_of(&borrowers));
    notes.into_iter().chain((!borrowers.is_empty()).then_some(borrowed)).collect()
}
