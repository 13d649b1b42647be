//! What was left out or assumed while the programs were put together.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use report::Gap;

use super::{Finder, Subject};
use crate::Unit;
use crate::project::{Interest, Origin, ProjectFile};

impl Finder<'_> {
    fn used(&self, subjects: &[Subject]) -> impl Iterator<Item = (&Arc<Unit>, &ProjectFile)> {
        let used: BTreeSet<_> = subjects.iter().flat_map(|subject| &subject.units).map(Arc::as_ptr).collect();
        self.good().filter(move |(unit, _)| used.contains(&Arc::as_ptr(unit)))
    }

    pub(super) fn gaps(&self, subjects: &[Subject]) -> Vec<Gap> {
        let mut gaps = Vec::new();
        let mut gap = |kind: &str, path: &Path, problem: &str| {
            let message = format!("{} {problem}", self.project.show(path));
            gaps.push(Gap { kind: kind.to_owned(), message, location: None });
        };
        // A file that only compiles inside another one is checked there.
        let covered: BTreeSet<&Path> = subjects.iter().flat_map(Subject::files).collect();
        for (i, error) in self.loaded.iter().filter_map(|(i, result)| Some((*i, result.as_ref().err()?))) {
            let file = &self.project.files[i];
            if file.interest != Interest::Nearby && !covered.contains(&*file.source.path) {
                let message = error.chain();
                let first = message.lines().find(|line| line.contains("error")).or(message.lines().next());
                gap(
                    "not-compiled",
                    &file.source.path,
                    &format!("was not checked: {}", first.unwrap_or_default()),
                );
            }
        }
        // A file that holds only data has nothing to check.
        for unit in self
            .orphans(subjects)
            .filter(|unit| unit.program().bodies().any(|(id, _)| unit.program().is_users(id)))
        {
            gap("no-entry", &unit.source.path, "was not checked: no program with an entry uses it");
        }
        for (unit, file) in self.used(subjects) {
            for other in file.other_configurations.iter().filter(|other| !unit.reads_the_same_as(other)) {
                let extra = |a: &[String], b: &[String]| {
                    a.iter().filter(|flag| !b.contains(flag)).cloned().collect::<Vec<_>>().join(" ")
                };
                let difference = match extra(&other.flags, &file.source.flags) {
                    added if added.is_empty() => {
                        format!("without {}", extra(&file.source.flags, &other.flags))
                    }
                    added => format!("with {added}"),
                };
                gap(
                    "other-configuration",
                    &other.path,
                    &format!("is also built {difference}, which was not checked"),
                );
            }
        }
        gaps
    }

    pub(super) fn notes(&self, subjects: &[Subject]) -> Vec<String> {
        let notes = self.used(subjects).filter_map(|(unit, file)| match &file.origin {
            Origin::Stated => None,
            // A lone file that includes only the system's headers leaves nothing to guess.
            Origin::Guessed if unit.files().count() == 1 || !self.project.settings.flags.is_empty() => None,
            Origin::Guessed => {
                Some("compiler flags were guessed: there is no compile_commands.json or compile_flags.txt".to_owned())
            }
            Origin::Borrowed(from) => Some(format!(
                "compiler flags were guessed: {} is not in the compilation database, so it took those of {}",
                self.project.show(&file.source.path),
                self.project.show(from),
            )),
            Origin::Foreign(target) => Some(format!(
                "the build is for {target}, but the code was checked as x86-64 Linux: `long` and pointers have \
                 8 bytes, the byte order is little-endian, and libc is glibc"
            )),
        });
        notes.collect::<BTreeSet<_>>().into_iter().collect()
    }
}
