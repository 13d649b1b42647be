//! Works out which files make up which program, reading no more of a project than the request needs.

mod assemble;
pub(crate) mod entries;
mod fixtures;
mod libraries;
mod lifting;
mod loader;
mod reach;
mod remarks;
mod subject;
mod view;
mod words;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use report::Gap;
use report::witness::LearnedBuild;

use self::assemble::{Assembly, Linker};
use self::libraries::Headers;
use self::loader::Loader;
pub(crate) use self::reach::Reach;
use self::subject::Callers;
pub(crate) use self::subject::Fixtures;
pub use self::subject::Subject;
use self::view::View;
use self::words::Mention;
pub(crate) use self::words::Words;
use crate::Error;
use crate::project::{Interest, Origin, Project, Role};
use crate::units::Units;

/// The programs that hold the requested files, and what was left out or assumed on the way.
pub(crate) struct Programs {
    pub subjects: Vec<Subject>,
    pub gaps: Vec<Gap>,
    pub notes: Vec<String>,
}

/// The entries of some files, by their positions in the project.
type Roots = BTreeMap<usize, Vec<String>>;

/// An excluded file leaves no gap.
pub(crate) fn find(
    project: &Project,
    units: &Units,
    is_excluded: &dyn Fn(&Path) -> bool,
    cancel: &AtomicBool,
) -> Result<Programs, Error> {
    let (mut loader, headers) = (Loader::new(project, units, cancel), Headers::default());
    let has_headers = project.headers().next().is_some();
    let is_wanted = |position: &usize| project.files[*position].interest != Interest::Nearby || has_headers;
    loader
        .load((0..project.files.len()).filter(is_wanted).filter(|&position| may_start(project, position)))?;
    loader.fail_if(|file| file.interest == Interest::Named && file.is_usual)?;

    let mut subjects = programs(&mut loader, is_wanted)?;
    let orphans = orphans(&loader, &subjects);
    if !orphans.is_empty() || has_headers {
        load_users_of(&mut loader, orphans)?;
        subjects = programs(&mut loader, |_| true)?;
        let is_requested = |file: &Path| project.paths.iter().any(|path| file.starts_with(path));
        subjects.retain(|subject| subject.files().any(is_requested));
    }
    let mut gaps = Vec::new();
    if project.settings.entry.is_empty() {
        gaps = add_libraries(&mut loader, &mut subjects, &headers)?;
    }
    if subjects.is_empty() {
        loader.fail_if(|file| file.interest == Interest::InFolder)?;
    }
    entries::require(&subjects, &project.settings)?;
    gaps.retain(|(file, _)| !is_excluded(file));
    let gaps = gaps.into_iter().map(|(_, gap)| gap);
    Ok(Programs {
        gaps: remarks::gaps(&loader, &subjects, &headers, is_excluded).into_iter().chain(gaps).collect(),
        notes: remarks::notes(&loader, &subjects),
        subjects,
    })
}

/// Whether this way to compile a file may start a program: its usual one, or another for a program with this `main`.
fn may_start(project: &Project, position: usize) -> bool {
    let file = &project.files[position];
    let is_linked = |product: &discovery::Linked| {
        product.is_program && file.objects.iter().any(|object| product.objects.contains(object))
    };
    file.is_usual || project.products.iter().any(is_linked) && Words::of(&file.source.path).defines("main")
}

/// A program for each such file that has entries. Those that come out the same count once.
fn programs(loader: &mut Loader, is_wanted: impl Fn(&usize) -> bool) -> Result<Vec<Subject>, Error> {
    let project = loader.project;
    let roots = loader.units().filter(|(position, _)| is_wanted(position));
    let roots = roots.map(|(position, unit)| (position, entries::of(unit, &project.settings)));
    let roots =
        roots.filter(|(position, entries)| !entries.is_empty() && may_start(project, *position)).collect();
    let mut seen = BTreeSet::new();
    let code = |subject: &Subject| {
        (
            subject.units[0].source.path.clone(),
            subject.wrapped.clone(),
            subject.units.iter().map(|unit| unit.code).collect::<BTreeSet<_>>(),
        )
    };
    Ok(assemble(loader, roots)?.into_iter().filter(|subject| seen.insert(code(subject))).collect())
}

/// Loads what the roots need, round by round, so that the files of all of them are read side by side.
fn assemble(loader: &mut Loader, roots: Roots) -> Result<Vec<Subject>, Error> {
    let project = loader.project;
    let views = |(position, entries): (usize, Vec<String>)| {
        let views = View::all(project, position, entries.iter().any(|entry| entry == "main"));
        views.into_iter().map(move |view| (position, view, entries.clone()))
    };
    let mut pending: Vec<_> = roots.into_iter().flat_map(views).enumerate().collect();
    let mut subjects = BTreeMap::new();
    let is_harnessed =
        |entries: &[String]| entries.iter().any(|entry| entry != "main" && entry != harness::FUZZ_TARGET);
    let has_harnesses = pending.iter().any(|(_, (_, _, entries))| is_harnessed(entries));
    let callers = if has_harnesses { libraries::callers(loader) } else { Callers::default() };
    let evidence = callers.evidence();
    while !pending.is_empty() {
        let mut wanted = BTreeSet::new();
        pending.retain(|(number, (position, view, entries))| {
            let Some(unit) = loader.unit(*position) else { return false };
            let user = |symbol: String| {
                let user = callers
                    .0
                    .iter()
                    .find(|(unit, is_client)| *is_client && unit.symbols.needed.contains_key(&symbol))?;
                Some((symbol, &*user.0))
            };
            let preparers: Vec<_> = evidence.preparers(entries).into_iter().filter_map(user).collect();
            let assembly = Linker { loader, view }.assemble(*position, unit, &preparers);
            wanted.extend(&assembly.wanted);
            if assembly.wanted.is_empty() {
                let subject = subject(loader, view, &assembly, entries.clone());
                subjects.insert(*number, Subject { callers: callers.clone(), ..subject });
            }
            !assembly.wanted.is_empty()
        });
        loader.load(wanted)?;
    }
    Ok(subjects.into_values().collect())
}

fn subject(loader: &Loader, view: &View, assembly: &Assembly, entries: Vec<String>) -> Subject {
    let project = loader.project;
    let mut subject = Subject::new(assembly.units.iter().map(|(_, unit)| (*unit).clone()).collect(), entries);
    subject.role = project.files[assembly.units[0].0].role;
    subject.is_unbuilt = project.files[assembly.units[0].0].origin == Origin::Borrowed;
    subject.wrapped = view.wrapped().to_vec();
    let files = || assembly.units.iter().map(|(position, _)| &project.files[*position]);
    let is_used =
        |build: &&crate::project::Build| files().any(|file| file.source.directory.starts_with(&build.work));
    let learned = |build: &crate::project::Build| LearnedBuild {
        recipe: serde_json::json!(build.recipe),
        work: build.work.clone(),
    };
    subject.builds = project.builds.iter().filter(is_used).map(learned).collect();
    if subject.role == Role::Test && !subject.is_fuzzed() {
        subject.fixtures = fixtures::of(&subject, project);
    }
    if assembly.missing.is_empty() {
        return subject;
    }
    let holds = |product: &&discovery::Linked| {
        files().flat_map(|file| &file.objects).any(|object| product.members.contains_key(object))
    };
    let products: Vec<_> = view
        .product
        .filter(|_| view.is_exact)
        .map_or_else(|| project.products.iter().filter(holds).collect(), |own| vec![own]);
    let openmp = files().flat_map(|file| &file.source.flags).filter(|flag| *flag == "-fopenmp");
    for flag in products.into_iter().flat_map(|product| &product.libraries).chain(openmp) {
        if !subject.libraries.contains(flag) {
            subject.libraries.push(flag.clone());
        }
    }
    let failures: BTreeSet<usize> = loader.failures().map(|(position, _)| position).collect();
    for symbol in assembly.expected.iter().filter(|_| !failures.is_empty()) {
        let definers =
            loader.index().files(symbol, Mention::Outer).filter(|position| failures.contains(position));
        let definer = definers.min_by_key(|&position| view.standing[position]);
        subject.lost.extend(
            definer
                .map(|position| ((*symbol).to_owned(), project.show(&project.files[position].source.path))),
        );
    }
    subject
}

/// The requested files that are in none of `subjects`, and define something.
fn orphans(loader: &Loader, subjects: &[Subject]) -> Vec<usize> {
    let covered: BTreeSet<&Path> = subjects.iter().flat_map(Subject::files).collect();
    let requested =
        loader.units().filter(|(position, _)| loader.project.files[*position].interest != Interest::Nearby);
    let orphans = requested
        .filter(|(_, unit)| !covered.contains(&*unit.source.path) && !unit.symbols.defined.is_empty());
    orphans.map(|(position, _)| position).collect()
}

/// Loads the files that use `used`, directly or not, as far as the first entries.
fn load_users_of(loader: &mut Loader, mut used: Vec<usize>) -> Result<(), Error> {
    let project = loader.project;
    while !used.is_empty() && loader.has_unread() {
        let units = || used.iter().filter_map(|&position| loader.unit(position));
        let defined: BTreeSet<String> = units().flat_map(|unit| unit.symbols.defined.clone()).collect();
        let stems = units().filter_map(|unit| unit.source.path.file_stem()?.to_str());
        let words = defined.iter().map(String::as_str).chain(stems);
        let users: BTreeSet<usize> =
            words.flat_map(|word| loader.index().files(word, Mention::Inner)).collect();
        used = loader.load(users.into_iter().filter(|&position| may_start(project, position)))?;
        used.retain(|&position| {
            let is_user = |unit: &&std::sync::Arc<crate::Unit>| {
                unit.symbols.needed.keys().any(|symbol| defined.contains(symbol))
            };
            loader
                .unit(position)
                .filter(is_user)
                .is_some_and(|unit| entries::of(unit, &project.settings).is_empty())
        });
    }
    Ok(())
}

/// Puts first the functions that are checked one by one, and then the fuzz targets. Gives the files that it leaves out.
fn add_libraries(
    loader: &mut Loader,
    subjects: &mut Vec<Subject>,
    headers: &Headers,
) -> Result<Vec<(PathBuf, Gap)>, Error> {
    let project = loader.project;
    let is_requested =
        |subject: &Subject| project.paths.iter().any(|path| subject.units[0].source.path.starts_with(path));
    let offered = subjects.iter_mut().map(|subject| {
        let is_program =
            subject.entries == ["main"] && subject.role == Role::Product && is_requested(subject);
        let offered = if is_program { libraries::behind_self_test(subject, headers) } else { Vec::new() };
        if !offered.is_empty() {
            (subject.is_self_test, subject.fixtures) = (true, fixtures::of(subject, project));
        }
        offered
    });
    let offered: Vec<Vec<String>> = offered.collect();
    let roots = lifting::lift(loader, headers, libraries::choose(loader, subjects, headers));
    // Firmware is one image, whose build compiles whole kits. What it does not link has no caller and no set-up.
    let is_image = |subject: &Subject| {
        subject.entries == ["main"]
            && subject.role == Role::Product
            && !subject.is_unbuilt
            && subject.units[0].program().abi.is_bare
    };
    let has_image = subjects.iter().any(is_image);
    let (unlinked, roots): (Roots, Roots) = roots
        .into_iter()
        .partition(|&(position, _)| has_image && project.files[position].interest != Interest::Named);
    let gap = |(position, _): (usize, _)| {
        let path = &project.files[position].source.path;
        let message = format!("{} was not checked: the firmware does not call it", project.show(path));
        (path.clone(), Gap::new(checks::GapKind::NoEntry, message, None))
    };
    let gaps = unlinked.into_iter().map(gap).collect();
    let libraries = assemble(loader, roots)?;
    // The build may compile the file without its test too.
    let mut served: BTreeSet<_> =
        libraries.iter().map(|library| library.units[0].source.path.clone()).collect();
    for (subject, offered) in subjects.iter_mut().zip(offered) {
        if subject.is_self_test && served.insert(subject.units[0].source.path.clone()) {
            subject.entries.splice(..0, offered);
        }
    }
    subjects.sort_by_key(|subject| !subject.is_fuzzed());
    subjects.splice(..0, libraries);
    Ok(gaps)
}
