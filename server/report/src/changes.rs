//! The verdict on a change: which of its lines a search has reached.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::lines::Numbers;
use crate::plural::count;

/// Where two searches differ on a line, the later of these holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    /// Every search that could lead there is complete, and none did.
    Unreachable,
    NotReached,
    Reached,
}

impl State {
    const ALL: [State; 3] = [State::Unreachable, State::NotReached, State::Reached];

    pub fn words(self) -> &'static str {
        ["unreachable", "not reached", "reached"][self as usize]
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Changes {
    pub since: String,
    /// How many lines of code have changed, and then how many of those are in each state.
    pub lines: u64,
    pub reached: u64,
    pub unreachable: u64,
    pub not_reached: u64,
    files: BTreeMap<PathBuf, FileChanges>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct FileChanges {
    reached: Numbers,
    unreachable: Numbers,
    not_reached: Numbers,
}

impl FileChanges {
    fn of(&self, state: State) -> &Numbers {
        [&self.unreachable, &self.not_reached, &self.reached][state as usize]
    }
}

impl Changes {
    pub fn new(since: String, lines: impl IntoIterator<Item = (PathBuf, u32, State)>) -> Changes {
        let mut states = BTreeMap::new();
        for (file, line, state) in lines {
            let known = states.entry((file, line)).or_insert(state);
            *known = state.max(*known);
        }
        let mut changes = Changes { since, lines: states.len() as u64, ..Changes::default() };
        for ((file, line), state) in states {
            let own = changes.files.entry(file).or_default();
            let (lines, total) = match state {
                State::Unreachable => (&mut own.unreachable, &mut changes.unreachable),
                State::NotReached => (&mut own.not_reached, &mut changes.not_reached),
                State::Reached => (&mut own.reached, &mut changes.reached),
            };
            lines.0.insert(line);
            *total += 1;
        }
        changes
    }

    pub fn each(&self) -> impl Iterator<Item = (PathBuf, u32, State)> {
        self.files.iter().flat_map(|(file, own)| {
            State::ALL
                .into_iter()
                .flat_map(move |state| own.of(state).0.iter().map(move |&line| (file.clone(), line, state)))
        })
    }

    pub fn state(&self, file: &Path, line: u32) -> Option<State> {
        let own = self.files.get(file)?;
        State::ALL.into_iter().find(|&state| own.of(state).0.contains(&line))
    }

    /// The totals, and then the lines of each file that were not reached. `name` shortens a path.
    pub fn summary(&self, name: impl Fn(&Path) -> String) -> Vec<String> {
        let Changes { since, reached, unreachable, not_reached, .. } = self;
        let mut lines = vec![format!(
            "{} of code since {since}: {reached} reached, {unreachable} unreachable, {not_reached} not reached",
            count(self.lines, "changed line")
        )];
        for state in [State::NotReached, State::Unreachable] {
            for (file, own) in self.files.iter().filter(|(_, own)| !own.of(state).0.is_empty()) {
                lines.push(format!(
                    "{}: {}:{}",
                    state.words(),
                    name(file),
                    String::from(own.of(state).clone())
                ));
            }
        }
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_unreachable_only_if_every_search_says_so() {
        let line = |number, state| (PathBuf::from("a.c"), number, state);
        let lines = [
            line(1, State::Unreachable),
            line(1, State::NotReached),
            line(2, State::Reached),
            line(2, State::NotReached),
            line(3, State::Unreachable),
        ];
        assert_eq!(
            Changes::new("HEAD".to_owned(), lines).summary(|file| file.display().to_string()),
            [
                "3 changed lines of code since HEAD: 1 reached, 1 unreachable, 1 not reached",
                "not reached: a.c:1",
                "unreachable: a.c:3"
            ]
        );
    }
}
