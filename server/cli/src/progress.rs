//! A line on the terminal that says how far an analysis has come. Elsewhere it draws next to nothing.

use std::time::Duration;

use engine::{Progress, Stage};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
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
