//! What the user can ask of one file's functions: to pin an entry, to write tests, and to see coverage.

use std::path::Path;

use engine::{Products, Request};
use report::coverage::Line;
use report::{Frame, Report};

use crate::commands::{COVERAGE, PIN, WRITE_TESTS};
use crate::text::Text;

#[derive(Default)]
pub struct Functions {
    /// Those that the last analysis called with made-up arguments.
    pub checked: Vec<Frame>,
    pub coverage: Vec<Line>,
    /// The only entry, until the file is closed.
    pub pinned: Option<String>,
    /// For the next analysis.
    wish: Option<Wish>,
}

enum Wish {
    Coverage,
    /// Of this function, or of all.
    Tests(Option<String>),
}

impl Functions {
    /// Takes one of the commands on functions.
    pub fn order(&mut self, command: &str, function: Option<&str>) {
        let function = function.map(str::to_owned);
        match command {
            PIN => self.pinned = function,
            COVERAGE => self.wish = Some(Wish::Coverage),
            _ => self.wish = Some(Wish::Tests(function)),
        }
    }

    /// Whether its analysis is an ordinary one, whose result another file of the same programs can share.
    pub fn is_plain(&self) -> bool {
        self.pinned.is_none() && self.wish.is_none() && self.coverage.is_empty()
    }

    /// Adds what has been ordered. Returns whether the analysis then leaves out entries that the file has.
    pub fn shape(&mut self, request: &mut Request) -> bool {
        let (wish, mut is_partial) = (self.wish.take(), false);
        if let Some(pinned) = &self.pinned {
            request.settings.entry = vec![pinned.clone()];
        }
        request.products.coverage = wish.is_some();
        if let Some(Wish::Tests(function)) = wish {
            request.products.tests = Some(engine::project_root(&request.paths[0]).join(Products::TESTS));
            if let Some(function) = function {
                (request.settings.entry, is_partial) = (vec![function], true);
            }
        }
        is_partial
    }

    pub fn take_coverage(&mut self, report: &Report, file: &Path) {
        if let Some(own) = report.coverage.iter().find(|coverage| coverage.file == file) {
            self.coverage = own.lines.clone();
        }
    }

    /// The title, command and function of each action on a line that starts a function, counted from 0.
    pub fn actions(&self, file: &Path, text: &Text, line: u32) -> Vec<(String, &'static str, Option<&str>)> {
        // The name may be on the line after the result's type, and an edit may have moved both.
        let is_here = |frame: &&Frame| {
            frame.file == file
                && (frame.line.saturating_sub(1)..=frame.line).contains(&line)
                && text.line(line as usize).contains(&frame.function)
        };
        let mut actions = Vec::new();
        if let Some(Frame { function, .. }) = self.checked.iter().find(is_here) {
            actions.push((format!("Write tests for {function}"), WRITE_TESTS, Some(&**function)));
            actions.extend(
                self.pinned
                    .is_none()
                    .then(|| (format!("Check only {function} on save"), PIN, Some(&**function))),
            );
        }
        if self.pinned.is_some() && (line == 0 || !actions.is_empty()) {
            actions.push(("Check all entries on save".to_owned(), PIN, None));
        }
        actions
    }
}
