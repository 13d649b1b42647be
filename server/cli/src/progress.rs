//! A line on the terminal that says how far an analysis has come. Elsewhere it draws nothing.

use std::time::Duration;

use driver::{Progress, Stage};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use report::text::count;

pub struct Spinner {
    bar: ProgressBar,
    findings: u64,
}

impl Spinner {
    pub fn start() -> anyhow::Result<Spinner> {
        let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {wide_msg}")?;
        let bar = ProgressBar::new_spinner().with_style(style).with_finish(ProgressFinish::AndClear);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        Ok(Spinner { bar, findings: 0 })
    }

    pub fn show(&mut self, progress: &Progress) {
        match progress {
            Progress::Stage(stage) => self.bar.set_message(stage.label()),
            Progress::Paths { paths, merged } => {
                let (paths, findings) = (count(*paths, "path"), count(self.findings, "finding"));
                self.bar
                    .set_message(format!("{}: {paths} ({merged} merged), {findings}", Stage::Search.label()));
            }
            Progress::Finding(_) => self.findings += 1,
        }
    }

    /// Takes the line away while `write` uses the terminal.
    pub fn suspend<T>(&self, write: impl FnOnce() -> T) -> T {
        self.bar.suspend(write)
    }
}
