//! What a front door asks of an analysis, and what it hears while that runs.

use std::path::PathBuf;

use report::{Finding, Shard};
use serde::{Deserialize, Serialize};

use crate::Settings;

/// Relative paths start from the working folder. Whatever is here and not in [`Settings`] is beyond the reach
/// of a project's own files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Request {
    /// C files, headers and folders. None means the working folder.
    pub paths: Vec<PathBuf>,
    /// Laid over the project's `breachpoint.toml`.
    pub settings: Settings,
    /// Witness folders to try first. Those that are gone are passed over.
    pub seeds: Vec<PathBuf>,
    /// Where witnesses go, instead of [`crate::folders::witnesses`].
    pub out: Option<PathBuf>,
    /// Where to write the execution tree, as Graphviz.
    pub tree: Option<PathBuf>,
    pub sandbox: Sandbox,
    /// Makes every instruction a site, to test the interpreter against the program.
    pub verify: bool,
    pub scope: Scope,
    pub shard: Option<Shard>,
    pub known: Known,
    pub products: Products,
    pub memory: Memory,
    /// The report's lines are to say which of them were searched in full.
    pub settles_lines: bool,
}

/// Where inputs are kept between analyses.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Memory {
    #[default]
    Cache,
    At(PathBuf),
    Off,
}

/// A program whose files and flags are known, so that no project is looked for.
#[derive(Clone, Debug, Default)]
pub struct Given {
    /// The first defines the entries.
    pub sources: Vec<frontend::Source>,
    pub entries: Vec<String>,
    /// C to add to the first source.
    pub harness: String,
    pub link_flags: Vec<String>,
    pub working_folder: Option<PathBuf>,
}

/// What an analysis yields beside its findings. Either makes it watch every branch, which is slower.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Products {
    pub coverage: bool,
    /// Where to write tests.
    pub tests: Option<PathBuf>,
}

impl Products {
    /// Where tests go unless the user names a folder.
    pub const TESTS: &str = "breachpoint-tests";

    pub fn are_wanted(&self) -> bool {
        self.coverage || self.tests.is_some()
    }
}

/// What becomes of the findings that the baseline lists.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Known {
    #[default]
    Hide,
    Report,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Sandbox {
    #[default]
    On,
    Off,
}

impl Sandbox {
    /// For the command line's `--no-sandbox`, which also frees each compiler and build script of this process.
    pub fn unless(is_waived: bool) -> Sandbox {
        if !is_waived {
            return Sandbox::On;
        }
        sandbox::waive();
        Sandbox::Off
    }
}

impl From<Sandbox> for target::Sandbox {
    fn from(sandbox: Sandbox) -> Self {
        if sandbox == Sandbox::On { target::Sandbox::On } else { target::Sandbox::Off }
    }
}

/// Which of the programs that `paths` lead to are checked.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scope {
    #[default]
    All,
    /// Those with a file that differs from this Git revision.
    ChangedSince(String),
    /// Those that may come to this line.
    Reach(Target),
}

/// A line of a file, written `FILE:LINE`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    pub file: PathBuf,
    pub line: u32,
}

impl std::str::FromStr for Target {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Target, Self::Err> {
        text.rsplit_once(':')
            .and_then(|(file, line)| Some(Target { file: file.into(), line: line.parse().ok()? }))
            .ok_or("expected FILE:LINE, such as parse.c:120")
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[expect(clippy::large_enum_variant, reason = "these are passed on, never stored")]
pub enum Progress {
    /// What the project's own build is doing, in words. It goes on until the next stage.
    Configuring(String),
    Stage(Stage),
    Totals(Totals),
    /// Confirmed, with its witness on disk. The report will hold it too.
    Finding(Finding),
}

/// How far a search has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Totals {
    pub paths: u64,
    pub merged: u64,
    pub native_runs: u64,
    pub lines_run: u64,
    pub lines_reachable: u64,
    pub seconds_left: f64,
}

impl Totals {
    pub(crate) fn with_runs(self, paths: u64, merged: u64, native_runs: u64) -> Totals {
        Totals {
            paths: self.paths + paths,
            merged: self.merged + merged,
            native_runs: self.native_runs + native_runs,
            ..self
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Frontend,
    Taint,
    Build,
    Search,
}

impl Stage {
    /// What is going on, for a progress display.
    pub fn label(self) -> &'static str {
        match self {
            Stage::Frontend => "reading the source",
            Stage::Taint => "choosing sites",
            Stage::Build => "building",
            Stage::Search => "searching",
        }
    }
}
