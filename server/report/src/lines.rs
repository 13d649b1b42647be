//! The lines that the entries may reach, and which of them ran.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Lines(BTreeMap<PathBuf, FileLines>);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct FileLines {
    reachable: Numbers,
    ran: Numbers,
    /// Every search that could lead to these is complete. Only an editor asks for them.
    #[serde(default, skip_serializing_if = "Numbers::is_empty")]
    settled: Numbers,
}

/// Written as `1-4,7`, since a project has many.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub(crate) struct Numbers(pub BTreeSet<u32>);

impl Numbers {
    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl From<Numbers> for String {
    fn from(numbers: Numbers) -> String {
        let numbers: Vec<u32> = numbers.0.into_iter().collect();
        let range = |run: &[u32]| match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run[0].to_string(),
        };
        numbers.chunk_by(|a, b| a + 1 == *b).map(range).collect::<Vec<_>>().join(",")
    }
}

impl TryFrom<String> for Numbers {
    type Error = String;

    fn try_from(text: String) -> Result<Numbers, String> {
        const LONGEST_RANGE: u32 = 1 << 24;
        let range = |range: &str| {
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            let (first, last): (u32, u32) = (first.parse().ok()?, last.parse().ok()?);
            (last.checked_sub(first)? < LONGEST_RANGE).then_some(first..=last)
        };
        let ranges: Option<Vec<_>> = text.split_terminator(',').map(range).collect();
        Ok(Numbers(ranges.ok_or("expected lines such as `1-4,7`")?.into_iter().flatten().collect()))
    }
}

impl Lines {
    pub fn add_reachable(&mut self, file: &Path, lines: BTreeSet<u32>) {
        self.0.entry(file.to_owned()).or_default().reachable.0.extend(lines);
    }

    /// Gives how many of them had not run before.
    pub fn add_ran(&mut self, file: &Path, lines: BTreeSet<u32>) -> usize {
        let FileLines { reachable, ran, .. } = self.0.entry(file.to_owned()).or_default();
        reachable.0.extend(&lines);
        lines.into_iter().filter(|&line| ran.0.insert(line)).count()
    }

    pub fn absorb(&mut self, other: Lines) {
        for (file, lines) in other.0 {
            self.add_reachable(&file, lines.reachable.0);
            self.add_ran(&file, lines.ran.0);
        }
    }

    pub fn retain(&mut self, is_wanted: impl Fn(&Path) -> bool) {
        self.0.retain(|file, _| is_wanted(file));
    }

    /// Whether any line of the file, or under the folder, has run.
    pub fn has_run(&self, path: &Path) -> bool {
        self.0.iter().any(|(file, lines)| file.starts_with(path) && !lines.ran.0.is_empty())
    }

    /// Whether the line has run, if it is reachable.
    pub fn ran(&self, file: &Path, line: u32) -> Option<bool> {
        let lines = self.0.get(file)?;
        lines.reachable.0.contains(&line).then(|| lines.ran.0.contains(&line))
    }

    pub fn settle(&mut self, is_settled: impl Fn(&Path, u32) -> bool) {
        for (file, lines) in &mut self.0 {
            lines.settled.0 =
                lines.reachable.0.iter().copied().filter(|&line| is_settled(file, line)).collect();
        }
    }

    /// Each reachable line of the file, with whether it has run and whether it is settled.
    pub fn of(&self, file: &Path) -> impl Iterator<Item = (u32, bool, bool)> {
        self.0.get(file).into_iter().flat_map(|FileLines { reachable, ran, settled }| {
            reachable.0.iter().map(|line| (*line, ran.0.contains(line), settled.0.contains(line)))
        })
    }

    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.0.keys().map(|file| &**file)
    }

    pub(crate) fn rename(&mut self, new: impl Fn(&Path) -> PathBuf) {
        self.0 = std::mem::take(&mut self.0).into_iter().map(|(file, lines)| (new(&file), lines)).collect();
    }

    /// How many ran, and how many are reachable.
    pub fn totals(&self) -> (u64, u64) {
        let total = |numbers: fn(&FileLines) -> &Numbers| {
            self.0.values().map(|file| numbers(file).0.len() as u64).sum()
        };
        (total(|file| &file.ran), total(|file| &file.reachable))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
