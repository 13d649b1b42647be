//! What has changed: since a Git revision, since the last analysis, or while this one ran.

mod git;
mod meanwhile;
mod novelty;
mod revision;
mod texts;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use report::changes::{Changes, State};
use report::{Report, Unsearched};

pub(crate) use self::git::Difference;
pub(crate) use self::meanwhile::meanwhile;
pub(crate) use self::novelty::Judge;
pub(crate) use self::revision::Revision;
use crate::aim::{Aim, Version};
use crate::project::{Interest, Project};
use crate::store::{Outline, Store};
use crate::units::{Units, Validation};
use crate::{Source, Subject, Unit, threads};

/// The first way in which the subjects compile each file.
fn files(subjects: &[Subject]) -> Vec<&Arc<Unit>> {
    let mut seen = BTreeSet::new();
    subjects.iter().flat_map(|subject| &subject.units).filter(|unit| seen.insert(&unit.source.path)).collect()
}

pub(crate) fn since_revision(
    subjects: &[Subject],
    revision: &Revision,
    project: &Project,
    units: &Units,
) -> Aim {
    let difference = revision.difference;
    let is_rebuilt = difference.steers(project);
    let mut touched: Vec<&Arc<Unit>> = subjects.iter().flat_map(|subject| &subject.units).collect();
    let mut seen = BTreeSet::new();
    touched.retain(|unit| {
        seen.insert(unit.key) && (is_rebuilt || unit.files().any(|file| difference.holds(file)))
    });
    let outlines = threads::map(&touched, project.settings.jobs(), |unit| {
        let old = units.load(&revision.source(&unit.source)?, Validation::Later).ok()?;
        let is_mixed = old.files().any(|file| difference.holds(file));
        (!is_mixed).then(|| Version::of(old.program()).outline())
    });
    let mut aim = Aim::asked();
    aim.has_revision = true;
    for (unit, old) in touched.iter().zip(outlines) {
        aim.add_changes(&old.unwrap_or_default(), &Version::of(unit.program()));
    }
    aim
}

/// The files that compiled at the revision, and do no more.
pub(crate) fn broken(revision: &Revision, project: &Project, units: &Units) -> Vec<Unsearched> {
    let compiles = |source: &Source| units.load(source, Validation::Now).is_ok();
    let asked = project.files.iter().filter(|file| file.is_usual && file.interest != Interest::Nearby);
    let changed = asked.map(|file| &file.source).filter(|source| revision.difference.holds(&source.path));
    let broken = changed
        .filter(|source| !compiles(source) && revision.source(source).is_some_and(|old| compiles(&old)));
    broken.map(|source| Unsearched { path: source.path.clone(), function: None }).collect()
}

/// Also gives the outlines that the store lacks. A file that it has never seen has not changed.
pub(crate) fn since_last_time<'a>(
    subjects: &'a [Subject],
    store: &Store,
) -> (Aim, BTreeMap<&'a Path, Outline>) {
    let (mut aim, mut fresh) = (Aim::default(), BTreeMap::new());
    for unit in files(subjects) {
        let version = Version::of(unit.program());
        let new = version.outline();
        let old = store.outline(&unit.source.path, &new);
        if old.as_ref() != Some(&new) {
            old.iter().for_each(|old| aim.add_changes(old, &version));
            fresh.insert(&*unit.source.path, new);
        }
    }
    (aim, fresh)
}

/// `is_settled` tells of a line that every search which could lead there is complete.
pub(crate) fn verdict(
    revision: &str,
    aim: &Aim,
    report: &Report,
    is_settled: impl Fn(&Path, u32) -> bool,
) -> Changes {
    let state = |file, line| match report.lines.ran(file, line) {
        Some(true) => State::Reached,
        _ if is_settled(file, line) => State::Unreachable,
        _ => State::NotReached,
    };
    let lines = aim.changed.iter().flat_map(|(file, lines)| lines.iter().map(move |&line| (file, line)));
    Changes::new(revision.to_owned(), lines.map(|(file, line)| (file.clone(), line, state(file, line))))
}
