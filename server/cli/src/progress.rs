//! A line on the terminal that says how far an analysis has come. Elsewhere it draws next to nothing.

use std::time::Duration;

use engine::{Progress, Totals};
use indicatif::{HumanCount, ProgressBar, ProgressFinish, ProgressStyle};
use report::text::count;

pub struct Spinner {
    bar: ProgressBar,
    findings: u64,
    has_told: bool,
}

impl Spinner {
    pub fn start() -> anyhow::Result<Spinner> {
        let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {wide_msg}")?;
        let bar = ProgressBar::new_spinner().with_style(style).with_finish(ProgressFinish::AndClear);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        Ok(Spinner { bar, findings: 0, has_told: false })
    }

    pub fn show(&mut self, progress: &Progress) {
        match progress {
            Progress::Configuring(step) => {
                // A log gets a line too, since this may take minutes.
                if self.bar.is_hidden() && !std::mem::replace(&mut self.has_told, true) {
                    crate::output::tell("learning the project's build; later checks will reuse it\n");
                }
                self.bar.set_message(format!("learning the build, once: {}", report::printable_line(step)));
            }
            Progress::Stage(stage) => self.bar.set_message(stage.label()),
            Progress::Totals(totals) => self.bar.set_message(line(totals, self.findings)),
            Progress::Finding(_) => self.findings += 1,
        }
    }

    /// Takes the line away while `write` uses the terminal.
    pub fn suspend<T>(&self, write: impl FnOnce() -> T) -> T {
        self.bar.suspend(write)
    }
}

fn line(totals: &Totals, findings: u64) -> String {
    let (paths, findings) = (count(totals.paths, "path"), count(findings, "finding"));
    let (runs, lines) =
        (HumanCount(totals.native_runs), 100 * totals.lines_run / totals.lines_reachable.max(1));
    format!(
        "{findings}, {lines}% of lines, {paths}, {runs} native runs, {:.0} s left",
        totals.seconds_left.ceil()
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_line_says_how_far_the_search_is() {
        let totals = Totals {
            paths: 12,
            merged: 3,
            native_runs: 250_000,
            lines_run: 30,
            lines_reachable: 40,
            seconds_left: 6.2,
        };
        assert_eq!(line(&totals, 1), "1 finding, 75% of lines, 12 paths, 250,000 native runs, 7 s left");
    }
}
