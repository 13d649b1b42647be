//! The lines that a search is steered to, and how they follow from two versions of a file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use ir::{Distances, Line, Outliner, Program};
use similar::{Algorithm, DiffTag};

use crate::store::Outline;

pub type LineSets = BTreeMap<PathBuf, BTreeSet<u32>>;

#[derive(Default)]
pub struct Aim {
    /// The lines of code that are new or differ.
    pub changed: LineSets,
    /// Those, and each that follows a line which is gone.
    lines: LineSets,
    /// The functions that hold them.
    pub functions: BTreeSet<String>,
    /// They differ from a revision, whose word counts on what the functions must accept.
    pub has_revision: bool,
    /// The functions of which a line is gone or differs, so that they may have lost a test.
    pub reduced: BTreeSet<String>,
    /// The user has asked about them. Otherwise they only differ from the last analysis.
    pub is_asked: bool,
}

/// The lines of each of the user's functions in a unit.
pub struct Version<'a> {
    unit: &'a Program,
    functions: BTreeMap<&'a str, Vec<Line>>,
}

impl<'a> Version<'a> {
    pub fn of(unit: &'a Program) -> Version<'a> {
        let mut outliner = Outliner::new(unit);
        let own = unit.bodies().filter(|&(id, _)| unit.is_users(id));
        Version {
            unit,
            functions: own.map(|(id, body)| (&*unit.function(id).name, outliner.lines(body))).collect(),
        }
    }

    pub fn outline(&self) -> Outline {
        let outline = |lines: &[Line]| lines.iter().map(|line| (line.digest, line.shape)).collect();
        self.functions.iter().map(|(name, lines)| ((*name).to_owned(), outline(lines))).collect()
    }
}

/// What tells the lines of two versions apart. A new line changes the shapes of others, so those count only where nothing else does.
fn keys(old: &[(u32, u32)], new: &[Line]) -> [Vec<u32>; 2] {
    let (digests, shapes): (Vec<_>, Vec<_>) = old.iter().copied().unzip();
    let of = |key: fn(&Line) -> u32| Vec::from_iter(new.iter().map(key));
    if digests == of(|line| line.digest) {
        [shapes, of(|line| line.shape)]
    } else {
        [digests, of(|line| line.digest)]
    }
}

impl Aim {
    pub fn asked() -> Aim {
        Aim { is_asked: true, ..Aim::default() }
    }

    pub fn add_line(&mut self, function: &str, file: &Path, line: u32) {
        self.functions.insert(function.to_owned());
        self.lines.entry(file.to_owned()).or_default().insert(line);
    }

    pub fn add_changes(&mut self, old: &Outline, new: &Version) {
        for (&name, lines) in &new.functions {
            let [before, now] = keys(old.get(name).map_or(&[][..], Vec::as_slice), lines);
            let edits = similar::capture_diff_slices(Algorithm::Myers, &before, &now);
            for (_, gone, range) in
                edits.iter().map(|edit| edit.as_tag_tuple()).filter(|edit| edit.0 != DiffTag::Equal)
            {
                self.reduced.extend((!gone.is_empty()).then(|| name.to_owned()));
                let path = |line: &Line| &new.unit.files[line.file.index()].path;
                let mut own: Vec<_> = lines[range.clone()].iter().filter(|line| line.is_code).collect();
                own.iter().for_each(|line| {
                    _ = self.changed.entry(path(line).clone()).or_default().insert(line.number)
                });
                let mut beside = lines[range.end..].iter().chain(lines.iter().rev());
                own.extend(beside.find(|line| line.is_code).filter(|_| own.is_empty()));
                own.into_iter().for_each(|line| self.add_line(name, path(line), line.number));
            }
        }
    }

    /// `None` if the program has none of the lines.
    pub fn distances(&self, program: &Program) -> Option<Distances> {
        let lines: Vec<_> = program.files.iter().map(|file| self.lines.get(&file.path)).collect();
        let is_goal = |span: ir::Span| lines[span.file.index()].is_some_and(|own| own.contains(&span.line));
        lines.iter().any(Option::is_some).then(|| Distances::of(program, is_goal))
    }
}
