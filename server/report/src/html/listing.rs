//! The source on a page: along a finding's path, and whole with its coverage.

use std::fmt::Write;

use super::{Page, name, text};
use crate::{Finding, Location};

/// So many lines are shown before each step.
const CONTEXT: u32 = 2;

impl Page<'_> {
    /// A table for each run of steps in one file, with each step under its line.
    pub(super) fn path(&mut self, finding: &Finding) {
        let steps = finding.path.iter().map(|step| (&step.location, "step", &step.message));
        let steps: Vec<(usize, (&Location, _, _))> =
            (1..).zip(steps.chain([(&finding.location, "fault", &finding.message)])).collect();
        for run in steps.chunk_by(|a, b| a.1.0.file == b.1.0.file) {
            let last = run[run.len() - 1].1.0;
            let (source, mut shown) = (self.sources.get(&last.file), 0);
            _ = writeln!(self.out, "<table>\n<caption>{}</caption>", self.link(&last.file, last.line));
            for &(number, (at, class, message)) in run {
                let first = at.line.saturating_sub(CONTEXT).max(if at.line < shown { 1 } else { shown + 1 });
                for line in first..=at.line {
                    _ = writeln!(self.out, "<tr><th>{line}</th><td>{}</td></tr>", text(&source.line(line)));
                }
                shown = at.line;
                let start = source.before(at.line, at.column).len();
                let end =
                    source.before(at.line, if at.end_line == at.line { at.end_column } else { u32::MAX });
                let code = end.get(start..).unwrap_or_default();
                let words =
                    message.strip_prefix("this ").map_or(message.clone(), |rest| format!("`{code}` {rest}"));
                _ = writeln!(
                    self.out,
                    "<tr class=\"{class}\"><th></th><td>{number}. {}</td></tr>",
                    text(&words)
                );
            }
            self.out += "</table>\n";
        }
    }

    pub(super) fn listing(&mut self, position: usize) {
        let (report, file) = (self.report, self.files[position]);
        let source = self.sources.get(file);
        let (mut rows, mut counts, mut is_changed) = (String::new(), [0, 0], false);
        for line in 1..=source.line_count() {
            let ran = report.lines.ran(file, line);
            ran.into_iter().for_each(|ran| counts[usize::from(ran)] += 1);
            let change = report.changes.as_ref().and_then(|changes| changes.state(file, line));
            is_changed |= change.is_some();
            let (class, mark) = ran.map_or(("", ""), |ran| if ran { ("ran", "✓") } else { ("missed", "✗") });
            let change = change.map_or(String::new(), |state| format!("changed, {} ", state.words()));
            _ = writeln!(
                rows,
                "<tr id=\"f{position}-{line}\" class=\"{class}\"><th>{change}{mark} {line}</th><td>{}</td></tr>",
                text(&source.line(line))
            );
        }
        let (title, open) = (text(&name(report, file)), if is_changed { " open" } else { "" });
        let (ran, all) = (counts[1], counts[0] + counts[1]);
        _ = writeln!(
            self.out,
            "<details{open}>\n<summary>{title}: {ran} of {all}</summary>\n<table>\n{rows}</table>\n</details>"
        );
    }
}
