//! Which lines and branches the runs that ended without a fault have covered.

use std::fmt::Write;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// Where two searches differ, the later of these holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reach {
    /// Every search that could lead there is complete, and none did. It holds within the report's bounds.
    Unreachable,
    NotReached,
    Covered,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FileCoverage {
    pub file: PathBuf,
    /// In order.
    pub lines: Vec<Line>,
    pub branches: Vec<Branch>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Line {
    pub line: u32,
    pub reach: Reach,
}

/// One direction of a condition or a `switch`. `block` tells those on one line apart.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Branch {
    pub line: u32,
    pub block: u32,
    pub direction: u32,
    pub reach: Reach,
}

impl FileCoverage {
    pub fn add_line(&mut self, line: u32, reach: Reach) {
        match self.lines.binary_search_by_key(&line, |known| known.line) {
            Ok(at) => self.lines[at].reach = self.lines[at].reach.max(reach),
            Err(at) => self.lines.insert(at, Line { line, reach }),
        }
    }

    pub fn has_line(&self, line: u32) -> bool {
        self.lines.binary_search_by_key(&line, |known| known.line).is_ok()
    }

    fn add_branch(&mut self, branch: Branch) {
        let key = |branch: &Branch| (branch.line, branch.block, branch.direction);
        match self.branches.binary_search_by_key(&key(&branch), key) {
            Ok(at) => self.branches[at].reach = self.branches[at].reach.max(branch.reach),
            Err(at) => self.branches.insert(at, branch),
        }
    }
}

pub fn merge(files: &mut Vec<FileCoverage>, more: Vec<FileCoverage>) {
    for new in more {
        let at = files.binary_search_by(|known| known.file.cmp(&new.file)).unwrap_or_else(|at| {
            files.insert(at, FileCoverage { file: new.file.clone(), ..FileCoverage::default() });
            at
        });
        new.lines.into_iter().for_each(|line| files[at].add_line(line.line, line.reach));
        new.branches.into_iter().for_each(|branch| files[at].add_branch(branch));
    }
}

/// A tracefile for `genhtml` and the like. A count is 1 or 0.
pub fn lcov(files: &[FileCoverage]) -> String {
    let mut out = String::new();
    let hits = |reach: Reach| u32::from(reach == Reach::Covered);
    for file in files {
        _ = writeln!(out, "TN:\nSF:{}", crate::printable_line(&file.file.to_string_lossy()));
        for branch in &file.branches {
            _ = writeln!(
                out,
                "BRDA:{},{},{},{}",
                branch.line,
                branch.block,
                branch.direction,
                hits(branch.reach)
            );
        }
        let taken: u32 = file.branches.iter().map(|branch| hits(branch.reach)).sum();
        _ = writeln!(out, "BRF:{}\nBRH:{taken}", file.branches.len());
        file.lines.iter().for_each(|line| _ = writeln!(out, "DA:{},{}", line.line, hits(line.reach)));
        let run: u32 = file.lines.iter().map(|line| hits(line.reach)).sum();
        _ = writeln!(out, "LF:{}\nLH:{run}\nend_of_record", file.lines.len());
    }
    out
}

/// One line for the lines, and one for the branches.
pub fn summary(files: &[FileCoverage]) -> Vec<String> {
    let of = |noun: &str, all: Vec<Reach>| {
        let count = |reach| all.iter().filter(|&&own| own == reach).count();
        let [covered, unreachable, rest] = [Reach::Covered, Reach::Unreachable, Reach::NotReached].map(count);
        format!(
            "{covered} of {} {noun} covered, {unreachable} proved unreachable, {rest} not reached",
            all.len()
        )
    };
    let lines = files.iter().flat_map(|file| &file.lines).map(|line| line.reach).collect();
    let branches = files.iter().flat_map(|file| &file.branches).map(|branch| branch.reach).collect();
    if files.is_empty() { Vec::new() } else { vec![of("lines", lines), of("branches", branches)] }
}
