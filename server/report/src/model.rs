//! What an analysis produces. The JSON form of these types is a contract: fields are only ever added.

use std::path::PathBuf;

use checks::GapKind;
use serde::{Deserialize, Serialize};

use crate::location::Location;

/// The `schema` of a report.
pub const SCHEMA: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub schema: u32,
    /// No input within `bounds` can give a further finding. It holds exactly when there are no `gaps`.
    pub complete: bool,
    pub stats: Stats,
    pub findings: Vec<Finding>,
    /// What could not be examined.
    pub gaps: Vec<Gap>,
    /// The limits on input under which the search ran, in words.
    pub bounds: Vec<String>,
    /// Assumptions that leave no gap, such as guessed compiler flags.
    pub notes: Vec<String>,
    /// The functions that runs started from.
    pub entries: Vec<Entry>,
    /// Every file that the result depends on, system headers excepted.
    pub files: Vec<PathBuf>,
    /// The project's folder. Fingerprints name files from here.
    #[serde(default)]
    pub root: PathBuf,
    #[serde(default)]
    pub suppressed: Suppressed,
    /// By file, the lines that the entries may reach and those that ran.
    #[serde(default, skip_serializing_if = "crate::lines::Lines::is_empty")]
    pub lines: crate::lines::Lines,
    /// What the request named and no run came to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unsearched: Vec<Unsearched>,
    /// The entries that were called with made-up arguments.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub functions: Vec<Frame>,
    /// Present when it was asked for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub coverage: Vec<crate::coverage::FileCoverage>,
    /// The test programs and folders of inputs that were written.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tests: Vec<PathBuf>,
    /// Present when rows came from a real database.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub database: Option<crate::database::Database>,
    /// Present when a change was checked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changes: Option<crate::changes::Changes>,
    /// Present when one line was to be reached.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reach: Option<crate::goal::Goal>,
    /// Present when this is one shard's result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub part: Option<crate::Part>,
}

/// A file, a folder, or a function of a file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unsearched {
    pub path: PathBuf,
    pub function: Option<String>,
}

/// How many findings were left out of a report, by cause.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Suppressed {
    pub by_comment: u64,
    pub by_baseline: u64,
    pub by_exclude: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Stats {
    /// Runs explored, merged ones included.
    pub paths: u64,
    /// Runs cut by an interpolant.
    pub merged: u64,
    /// Runs of changed inputs that no interpreter followed.
    pub native_runs: u64,
    /// Questions of satisfiability, and how many of them needed Z3.
    pub queries: u64,
    pub z3_queries: u64,
    /// Values that the interpreter computed and the program contradicted.
    pub mismatches: u64,
    pub divergences: u64,
    pub sites: u64,
    /// Directions of the branches that are sites, and how many some run took.
    pub branches: u64,
    pub branches_covered: u64,
    /// The totals of the report's `lines`.
    pub lines_reachable: u64,
    pub lines_run: u64,
    pub seconds: Seconds,
}

/// Wall time by stage.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Seconds {
    pub frontend: f64,
    pub taint: f64,
    pub build: f64,
    /// Running and interpreting.
    pub run: f64,
    pub solve: f64,
    pub confirm: f64,
    pub total: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub function: String,
    pub file: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: String,
    pub cwe: u32,
    pub severity: Severity,
    #[serde(flatten)]
    pub location: Location,
    pub function: String,
    pub message: String,
    /// The folder that holds the input.
    pub witness: PathBuf,
    /// The input, for showing.
    pub input: Vec<InputPart>,
    /// How the run got here, in order.
    pub path: Vec<Step>,
    /// The calls in progress at the fault, innermost first.
    pub stack: Vec<Frame>,
    /// Variables of the faulting function.
    pub values: Vec<Value>,
    /// The arguments that were made up, when the entry is not `main`.
    pub assumes: Vec<String>,
    /// The same as lines of C.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub caller: Vec<String>,
    /// Lines for the `contract` setting, each of which withdraws a size that was assumed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub corrections: Vec<String>,
    /// Where the fault happens, if that is in a thin wrapper that this place calls.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wrapper: Option<Frame>,
    /// What has seen the fault happen on the witness.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub confirmed_by: Vec<Confirmer>,
    /// When a change was checked: whether its witness lacks this fault before the change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub new: Option<bool>,
    /// The thread that has the fault, where a run has several. The main thread is 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub thread: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Confirmer {
    /// A fresh run of Breachpoint's own build.
    Interpreter,
    /// The user's source, built by the user's compiler with sanitizers.
    Sanitizer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Reached from `main`.
    Error,
    /// Rests on `assumes`.
    Warning,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InputPart {
    /// Its file in the witness folder, such as `stdin`.
    pub name: String,
    /// What it is to the program, such as `standard input`, `argv[1]` or `file "a.txt"`.
    pub label: String,
    /// Its bytes as a C string literal in printable ASCII, quotes included. Long input is shortened.
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub role: Role,
    #[serde(flatten)]
    pub location: Location,
    pub message: String,
    /// The thread that it is about, where a run has several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub thread: Option<usize>,
}

impl Step {
    pub fn new(role: Role, location: Location, message: String) -> Step {
        Step { role, location, message, thread: None }
    }

    /// The message for a list, where the `code` that it is about does not stand beside it.
    pub fn listed(&self, code: &str) -> String {
        match self.message.strip_prefix("this ") {
            Some(rest) if !code.is_empty() && self.location.line == self.location.end_line => {
                format!("`{code}` {rest}")
            }
            _ => self.message.clone(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// Where the object was declared or allocated.
    Object,
    /// Where it was freed.
    Release,
    Input,
    Branch,
    /// A call that led to the fault.
    Call,
    /// What a thread did, or where a signal came.
    Schedule,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    pub function: String,
    pub file: PathBuf,
    pub line: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Value {
    pub name: String,
    pub value: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gap {
    /// The name of a [`GapKind`]. A report that is read may have one from a later release.
    pub kind: String,
    pub message: String,
    pub location: Option<Location>,
}

impl Gap {
    pub fn new(kind: GapKind, message: String, location: Option<Location>) -> Gap {
        Gap { kind: kind.name().to_owned(), message, location }
    }
}
