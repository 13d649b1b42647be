//! Which of the lines that the entries may reach have run, and what that leaves of the request unsearched.

use std::collections::BTreeSet;
use std::path::Path;

use ir::{Program, Span};
use report::lines::Lines;
use report::{Report, Unsearched};

use crate::programs::Reach;
use crate::project::Project;
use crate::{Request, Scope, Subject};

/// The lines of these places that are in the user's files.
pub(crate) fn of(
    program: &Program,
    spans: impl Iterator<Item = Span>,
) -> impl Iterator<Item = (&Path, BTreeSet<u32>)> {
    let mut lines = vec![BTreeSet::new(); program.files.len()];
    spans.for_each(|span| _ = lines[span.file.index()].insert(span.line));
    let files = program.files.iter().zip(lines).filter(|(file, lines)| !file.is_system && !lines.is_empty());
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
