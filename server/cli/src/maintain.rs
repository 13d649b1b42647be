//! The small commands: `clean`, `completions` and `man`.

use std::fs;
use std::path::PathBuf;

use anyhow::Context;
use clap::{Args, CommandFactory};
use engine::{cache, folders};

use crate::{Cli, Status, output};

#[derive(Args)]
pub struct Clean {
    /// Remove the witnesses in the default folder too [default: off]
    #[arg(long)]
    witnesses: bool,
}

#[derive(Args)]
pub struct Completions {
    /// The shell that will read the script
    shell: clap_complete::Shell,
}

#[derive(Args)]
pub struct Man {
    /// The folder for the pages, one for each command
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

impl Clean {
    pub fn run(self) -> anyhow::Result<Status> {
        let witnesses = self.witnesses.then(folders::witnesses).transpose()?;
        for folder in [folders::cache()?].into_iter().chain(witnesses) {
            let megabytes = cache::remove(&folder)? as f64 / f64::from(1 << 20);
            output::print(&format!("removed {megabytes:.1} MB from {}\n", output::printer()?.path(&folder)))?;
        }
        Ok(Status::Clean)
    }
}

impl Completions {
    pub fn run(self) -> anyhow::Result<Status> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "breachpoint", &mut script);
        output::print(&String::from_utf8(script)?)?;
        Ok(Status::Clean)
    }
}

impl Man {
    pub fn run(self) -> anyhow::Result<Status> {
        fs::create_dir_all(&self.folder)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &self.folder))
            .with_context(|| format!("cannot write to {}", self.folder.display()))?;
        Ok(Status::Clean)
    }
}
