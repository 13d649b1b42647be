//! `breachpoint explain`.

use std::path::PathBuf;

use clap::Args;
use engine::explain::Explanation;
use engine::{Request, Sandbox, Settings};

use crate::{Status, output};

#[derive(Args)]
pub struct Explain {
    /// C files, headers or folders [default: the working folder]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Write the control-flow graphs as Graphviz [default: none]
    #[arg(long, value_name = "FILE")]
    cfg: Option<PathBuf>,
    /// The checks to pick sites for, as for `check` [default: default]
    #[arg(long, value_name = "LIST", value_delimiter = ',', allow_hyphen_values = true)]
    checks: Vec<String>,
    /// Start from this function; may be repeated [default: main]
    #[arg(long, value_name = "FUNCTION")]
    entry: Vec<String>,
    /// Run the compiler and the project's build unconfined, with all your rights [default: off]
    #[arg(long)]
    no_sandbox: bool,
    /// Flags for the compiler, after the project's own
    #[arg(last = true, value_name = "COMPILER_FLAG")]
    flags: Vec<String>,
}

impl Explain {
    pub fn run(self) -> anyhow::Result<Status> {
        let settings =
            Settings { checks: self.checks, entry: self.entry, flags: self.flags, ..Settings::default() };
        let explanations = engine::explain::explain(&Request {
            paths: self.paths,
            settings,
            sandbox: Sandbox::unless(self.no_sandbox),
            ..Request::default()
        })?;
        if let Some(file) = self.cfg {
            let graphs: String = explanations.iter().map(Explanation::graph).collect();
            output::write(&file, &graphs)?;
        }
        let printer = output::printer()?;
        for explanation in explanations {
            output::print(&explanation.text(|path| printer.path(path)))?;
        }
        Ok(Status::Clean)
    }
}
