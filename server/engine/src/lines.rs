//! Which of the lines that the entries may reach have run, and what that leaves of the request unsearched.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Mutex;

use ir::{Program, Span};
use report::lines::Lines;
use report::{Entry, GapKind, Report, Unsearched};

use crate::programs::Reach;
use crate::project::Project;
use crate::{Request, Scope, Subject};

/// The lines that have run, in any program. That a test has run a line makes it no less new to a search.
#[derive(Default)]
pub struct Tally {
    by_tests: Mutex<Lines>,
    by_others: Mutex<Lines>,
}

impl Tally {
    /// Takes what the binary has run since the last call, and adds it to the program's `own` too. Returns whether any
    /// line of that is new.
    pub fn add(&self, binary: &target::Binary, program: &Program, is_test: bool, own: &mut Lines) -> bool {
        let lines = if is_test { &self.by_tests } else { &self.by_others };
        let new = of(program, binary.coverage().take_new(program));
        let add = |(file, new): (_, BTreeSet<u32>)| {
            own.add_ran(file, new.clone());
            solver::lock(lines).add_ran(file, new)
        };
        new.map(add).sum::<usize>() > 0
    }

    /// At least so many lines have run.
    pub fn count(&self) -> u64 {
        [&self.by_tests, &self.by_others]
            .map(|lines| solver::lock(lines).totals().0)
            .into_iter()
            .max()
            .unwrap_or(0)
    }
}

/// The lines of these places that are in the user's files.
fn of(program: &Program, spans: impl Iterator<Item = Span>) -> impl Iterator<Item = (&Path, BTreeSet<u32>)> {
    let mut lines = BTreeMap::<usize, BTreeSet<u32>>::new();
    spans.for_each(|span| _ = lines.entry(span.file.index()).or_default().insert(span.line));
    let files = lines
        .into_iter()
        .map(|(file, lines)| (&program.files[file], lines))
        .filter(|(file, _)| !file.is_system);
    files.map(|(file, lines)| (&*file.path, lines))
}

pub(crate) fn reachable(subjects: &[Subject]) -> Lines {
    let (mut lines, mut functions) = (Lines::default(), Reach::of(subjects).functions);
    functions.sort_by_key(|(unit, _)| std::ptr::from_ref(*unit));
    for functions in functions.chunk_by(|a, b| std::ptr::eq(a.0, b.0)) {
        let program = functions[0].0.program();
        let bodies = functions
            .iter()
            .filter(|(_, id)| program.is_users(*id))
            .filter_map(|(_, id)| program.function(*id).body());
        let spans = bodies.flat_map(|body| {
            (0..body.code.len()).filter(|&pc| body.is_code(pc)).map(|pc| body.code[pc].span)
        });
        of(program, spans).for_each(|(file, own)| lines.add_reachable(file, own));
    }
    lines
}

/// Tells of a line whether every search that could lead there is complete. `finished` are the entries of those that are.
pub(crate) fn settled(
    subjects: &[Subject],
    finished: &[Entry],
    project: &Project,
    report: &Report,
) -> impl Fn(&Path, u32) -> bool + use<> {
    let mut open = subjects.to_vec();
    for subject in &mut open {
        let file = &subject.units[0].source.path;
        subject
            .entries
            .retain(|name| !finished.iter().any(|entry| entry.function == *name && entry.file == *file));
    }
    open.retain(|subject| !subject.entries.is_empty());
    // Code that was not read, that another shard has, or that no entry stands for, may call anything, and a false fault ends its path.
    let hides_callers = [
        GapKind::Failed,
        GapKind::NotCompiled,
        GapKind::NoEntry,
        GapKind::OtherConfiguration,
        GapKind::SourceChanged,
        GapKind::Unconfirmed,
    ];
    let (is_whole, open) = (
        report.part.is_none() && !hides_callers.into_iter().any(|kind| report.has_gap(kind)),
        reachable(&open),
    );
    let (known, is_complete) = (report.lines.clone(), report.gaps.is_empty());
    // The programs outside a folder were not looked for.
    let mut known_callers = project.paths.clone();
    known_callers.retain(|path| path.is_file() || *path == project.root);
    known_callers.extend(
        subjects
            .iter()
            .filter(|subject| subject.entries == ["main"])
            .map(|subject| subject.units[0].source.path.clone()),
    );
    move |file, line| {
        known_callers.iter().any(|path| file.starts_with(path))
            && is_whole
            && open.ran(file, line).is_none()
            && (is_complete || known.ran(file, line).is_some())
    }
}

/// What the user named and no run came to. `subjects` are as they were before any entry was refused.
pub(crate) fn unsearched(
    request: &Request,
    project: &Project,
    subjects: &[Subject],
    report: &Report,
) -> Vec<Unsearched> {
    let has_run = |subject: &Subject, function: &String| {
        report
            .entries
            .iter()
            .any(|entry| entry.function == *function && entry.file == subject.units[0].source.path)
    };
    if !project.settings.entry.is_empty() {
        let entries = subjects
            .iter()
            .flat_map(|subject| subject.entries.iter().map(move |function| (subject, function)));
        let unsearched = entries.filter(|(subject, function)| !has_run(subject, function));
        return unsearched
            .map(|(subject, function)| Unsearched {
                path: subject.units[0].source.path.clone(),
                function: Some(function.clone()),
            })
            .collect();
    }
    let is_unsearched = |path: &Path| {
        let users: Vec<&Subject> =
            subjects.iter().filter(|subject| subject.files().any(|file| file.starts_with(path))).collect();
        let has_code = users.iter().flat_map(|user| &user.units).any(|unit| {
            let program = unit.program();
            program
                .bodies()
                .any(|(id, _)| program.files[program.function(id).span.file.index()].path.starts_with(path))
        });
        match users[..] {
            // The request itself has left its programs out.
            [] => request.scope == Scope::All && request.shard.is_none(),
            _ if has_code && !discovery::is_header(path) => true,
            _ => !users.iter().any(|user| user.entries.iter().any(|function| has_run(user, function))),
        }
    };
    let paths = project.paths.iter().filter(|path| !report.lines.has_run(path) && is_unsearched(path));
    paths.map(|path| Unsearched { path: path.clone(), function: None }).collect()
}
