//! How a program is run.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use crate::error::Context;
use crate::{Error, system};
pub use modes::SiteMode;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sandbox {
    #[default]
    On,
    /// Only the limits on memory, files and time hold.
    Off,
}

impl Sandbox {
    /// The words to put before a binary and its channel. The binary confines itself more tightly, but the compiler that
    /// linked it may have left that out.
    pub(crate) fn launcher(self) -> Result<[String; 3], Error> {
        sandbox::program_launcher(self == Sandbox::On).cannot("prepare the sandbox")
    }

    pub(crate) fn command(
        self,
        binary: &Path,
        channel: impl AsRef<std::ffi::OsStr>,
    ) -> Result<Command, Error> {
        let [launcher, words @ ..] = self.launcher()?;
        let mut command = Command::new(launcher);
        command.args(words).arg(binary).arg(channel);
        command.env_clear().envs(system::kept_variables(&["LD_LIBRARY_PATH"]));
        Ok(command)
    }
}

#[derive(Clone, Debug)]
pub struct Options {
    pub mode: SiteMode,
    pub sandbox: Sandbox,
    /// How long the program may run without handing over any event.
    pub stall: Duration,
    pub deadline: Instant,
    pub cancel: Arc<AtomicBool>,
    pub real_files: RealFiles,
}

/// What the program reads as it is, and not as input.
#[derive(Clone, Debug, Default)]
pub struct RealFiles {
    /// Absolute paths of files and folders.
    pub paths: Vec<PathBuf>,
    /// Where the program's relative paths start, if not from our working folder.
    pub folder: Option<PathBuf>,
}

impl Options {
    /// Whether the time is up, or the run is cancelled.
    pub fn is_over(&self) -> bool {
        Instant::now() >= self.deadline || self.cancel.load(std::sync::atomic::Ordering::Relaxed)
    }

    pub fn until(deadline: Instant) -> Options {
        Options {
            mode: SiteMode::default(),
            sandbox: Sandbox::default(),
            stall: Duration::from_secs(2),
            deadline,
            cancel: Arc::default(),
            real_files: RealFiles::default(),
        }
    }
}
