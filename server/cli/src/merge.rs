//! `breachpoint merge`.

use std::path::PathBuf;

use anyhow::Context;
use clap::Args;
use juliet::Results;
use report::Report;

use crate::check::Verdict;
use crate::juliet::Extras;
use crate::{Status, output};

#[derive(Args)]
pub struct Merge {
    /// What `--shard K/N --format json` wrote, one file for each K
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    verdict: Verdict,
    #[command(flatten)]
    extras: Extras,
}

impl Merge {
    pub fn run(self) -> anyhow::Result<Status> {
        let first = std::fs::read(&self.files[0]).ok();
        let first = first.and_then(|text| serde_json::from_slice::<serde_json::Value>(&text).ok());
        if first.is_some_and(|json| json["totals"].is_object()) {
            return self.extras.show(self.verdict.format, || {
                Ok(Results::merge(
                    self.files.iter().map(|file| Results::read(file)).collect::<Result<_, _>>()?,
                )?)
            });
        }
        anyhow::ensure!(
            !self.extras.are_wanted(),
            "--html and --compare apply only to the results of `juliet`"
        );
        let read =
            |file: &PathBuf| Report::read(file).with_context(|| format!("cannot read {}", file.display()));
        let report = report::merge_shards(self.files.iter().map(read).collect::<anyhow::Result<_>>()?)?;
        output::report(&report, self.verdict.format)?;
        Ok(self.verdict.status(&report))
    }
}
