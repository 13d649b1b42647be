//! `breachpoint merge`.

use std::path::PathBuf;

use anyhow::Context;
use clap::Args;
use report::Report;

use crate::check::Verdict;
use crate::{Status, output};

#[derive(Args)]
pub struct Merge {
    /// What `--shard K/N --format json` wrote, one file for each K
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    verdict: Verdict,
}

impl Merge {
    pub fn run(self) -> anyhow::Result<Status> {
        let read =
            |file: &PathBuf| Report::read(file).with_context(|| format!("cannot read {}", file.display()));
        let report = report::merge_shards(self.files.iter().map(read).collect::<anyhow::Result<_>>()?)?;
        output::report(&report, self.verdict.format)?;
        Ok(self.verdict.status(&report))
    }
}
