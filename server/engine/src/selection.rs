//! Which of a project's programs one analysis searches.

use std::fs;
use std::hash::Hash;

use report::{Part, Report};
use xxhash_rust::xxh3::Xxh3;

use crate::changes::Difference;
use crate::project::Project;
use crate::{Error, Request, Settings, Subject};

/// Keeps the programs that the request's scope and shard ask for.
pub(crate) fn select(
    mut subjects: Vec<Subject>,
    request: &Request,
    (project, difference): (&Project, Option<&Difference>),
    report: &mut Report,
) -> Result<Vec<Subject>, Error> {
    if request.tree.is_some() && subjects.len() > 1 {
        return Err(Error::Request(format!("--tree draws one program, but there are {}", subjects.len())));
    }
    if let Some(difference @ Difference { revision, .. }) = difference {
        let (is_rebuilt, before) = (difference.steers(project), subjects.len());
        subjects.retain(|subject| is_rebuilt || subject.files().any(|file| difference.holds(file)));
        if subjects.len() < before {
            let left_out = report::text::count((before - subjects.len()) as u64, "program");
            report.notes.push(format!("left out {left_out} with no change since {revision}"));
        }
    }
    let Some(shard) = request.shard else { return Ok(subjects) };
    // Shards run on different machines, so nothing here may depend on where the project lies.
    let mut hasher = Xxh3::new();
    let settings = Settings { jobs: None, ..project.settings.clone() };
    format!("{settings:?}").replace(&*project.root.to_string_lossy(), "").hash(&mut hasher);
    for file in subjects.iter().flat_map(Subject::files) {
        // A generated file may hold the paths of its build.
        let text = if project.is_generated(file) { Vec::new() } else { fs::read(file).unwrap_or_default() };
        (project.show(file), text).hash(&mut hasher);
    }
    report.part = Some(Part { shard, job: format!("{:016x}", hasher.digest()) });
    // With more shards than programs, several search each.
    let count = subjects.len();
    Ok(subjects
        .into_iter()
        .enumerate()
        .filter(|(position, _)| shard.holds(*position) || (shard.index - 1) % count == *position)
        .map(|(_, subject)| subject)
        .collect())
}
