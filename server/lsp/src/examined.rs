//! How far each function and each changed line of a file has been searched, at their places in the present text.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use report::Report;
use report::coverage::Line;
use serde::{Deserialize, Serialize};

use crate::anchor::Follower;
use crate::outline::Function;
use crate::text::Text;
use crate::workspace::Document;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Extent {
    /// Every search that could lead there is complete.
    Complete,
    Partial,
    Unsearched,
    /// Its text has changed since the search, or a search that was complete may no longer be.
    Edited,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct FunctionStatus {
    name: String,
    line: u32,
    state: Extent,
    /// The state in words.
    message: String,
}

/// Lines count from 1.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Marks {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    functions: Vec<FunctionStatus>,
    /// The lines that have changed since the file was first opened, and that no input has reached.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unreached: Vec<u32>,
    /// From when it was asked for until the next save.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    coverage: Vec<Line>,
}

#[derive(Clone, Copy)]
struct Searched {
    has_run: bool,
    is_settled: bool,
}

#[derive(Default)]
pub struct Examined {
    /// The file when it was first opened.
    pub first: Option<Arc<Text>>,
    /// Its programs have changed since.
    pub is_outdated: bool,
    searched: Option<Arc<Text>>,
    /// Those that an entry may reach, from 0.
    lines: BTreeMap<u32, Searched>,
    unreached: Vec<u32>,
}

impl Examined {
    /// `is_whole` unless entries were left out.
    pub fn take(&mut self, report: &Report, (path, text): (&Path, Arc<Text>), is_whole: bool) {
        let is_same = !std::mem::take(&mut self.is_outdated) && self.searched.as_ref() == Some(&text);
        let had_run = |line| is_same && self.lines.get(&line).is_some_and(|old: &Searched| old.has_run);
        let lines = report.lines.of(path).map(|(line, has_run, is_settled)| {
            let line = line.saturating_sub(1);
            (
                line,
                Searched {
                    has_run: has_run || had_run(line),
                    is_settled: is_whole && (is_settled || report.complete),
                },
            )
        });
        self.lines = lines.collect();
        let before = Follower::default().lines(&text, self.first.as_ref().unwrap_or(&text));
        let is_changed = |line: &u32| before.get(*line as usize).is_some_and(Option::is_none);
        let missed = self.lines.iter().filter(|(_, line)| !line.has_run).map(|(&line, _)| line);
        self.unreached = missed.filter(is_changed).collect();
        self.searched = Some(text);
    }

    pub fn marks(&self, document: &Document, coverage: &[Line], follower: &mut Follower) -> Marks {
        let Some(searched) = &self.searched else { return Marks::default() };
        let now = follower.lines(searched, &document.text);
        let moved = |line: u32| Some((*now.get(line as usize)?)? + 1);
        let mut before = vec![None; document.text.lines().count()];
        now.iter().zip(0..).filter_map(|(new, old)| Some(((*new)?, old))).for_each(|(new, old)| {
            before[new as usize] = Some(old);
        });
        let shaded = |own: &Line| Some(Line { line: moved(own.line.checked_sub(1)?)?, ..*own });
        let is_current = !self.is_outdated && searched.lines().eq(document.text.lines());
        Marks {
            functions: document
                .outline
                .functions
                .iter()
                .map(|own| self.status(own, &before, is_current))
                .collect(),
            unreached: self.unreached.iter().filter_map(|&line| moved(line)).collect(),
            coverage: coverage.iter().filter_map(shaded).collect(),
        }
    }

    /// `before` gives each line's number in the text that was searched.
    fn status(&self, function: &Function, before: &[Option<u32>], is_current: bool) -> FunctionStatus {
        let old: Option<Vec<u32>> = function.lines.clone().map(|line| *before.get(line as usize)?).collect();
        let old = old.filter(|old| old.windows(2).all(|pair| pair[0] + 1 == pair[1]));
        let lines: Vec<_> = old.iter().flatten().filter_map(|line| self.lines.get(line)).collect();
        let ran = lines.iter().filter(|line| line.has_run).count();
        let is_settled = lines.iter().all(|line| line.is_settled);
        let (state, message) = match old {
            None => (Extent::Edited, "edited since the search".to_owned()),
            Some(_) if ran == 0 => (Extent::Unsearched, "not searched".to_owned()),
            Some(_) if is_settled && !is_current => {
                (Extent::Edited, "searched before the last edit".to_owned())
            }
            Some(_) if is_settled => (Extent::Complete, "search complete".to_owned()),
            Some(_) => (Extent::Partial, format!("searched in part, {ran} of {} lines ran", lines.len())),
        };
        FunctionStatus { name: function.name.clone(), line: function.line + 1, state, message }
    }
}
