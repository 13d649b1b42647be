//! `breachpoint juliet`.

use std::path::PathBuf;

use anyhow::bail;
use clap::Args;
use engine::{Sandbox, Settings, folders};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use juliet::{Batch, Results, Selection, Suite};
use report::Shard;

use crate::output::{self, Format};
use crate::{Status, interruption};

#[derive(Args)]
#[command(
    mut_arg("timeout", |arg| arg.help("Stop searching a case after this long [default: 10]")),
    mut_arg("jobs", |arg| arg.help("Cases to check at once [default: the number of cores]")),
    mut_arg("seed", |arg| arg.help("Seed for the sample and the search [default: 0]")),
    mut_args(|arg| { let hide = arg.is_hide_set() || FOR_PROJECTS.contains(&arg.get_id().as_str()); arg.hide(hide) }),
    after_help = "Exit status: 0 every case is right, 1 a miss or a false alarm, 2 a case could not be analysed."
)]
pub struct Juliet {
    /// The suite's folder, or one inside it
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Only these CWEs, such as 121,122 [default: all that a check looks for]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    cwe: Vec<u32>,
    /// Only cases whose name holds this text [default: all]
    #[arg(long = "match", value_name = "TEXT")]
    text: Option<String>,
    /// Only these flow variants, such as 1,21 [default: all]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    variant: Vec<u32>,
    /// Only this many of the selected cases, drawn with --seed [default: all]
    #[arg(long, value_name = "N")]
    sample: Option<usize>,
    /// Check part K of N of the cases, for `breachpoint merge` [default: 1/1]
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    /// Keep witnesses and the journal here [default: $XDG_STATE_HOME/breachpoint/witnesses/juliet]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Run the cases unconfined [default: off]
    #[arg(long)]
    no_sandbox: bool,
    /// Compare every instruction of the interpreter with the program
    #[arg(long, hide = true)]
    verify: bool,
    /// The form of the report: text or json
    #[arg(long, value_enum, default_value = "text", hide_possible_values = true, help_heading = "Output")]
    format: Format,
    #[command(flatten)]
    extras: Extras,
    #[command(flatten)]
    settings: Settings,
}

/// Settings that mean nothing for a suite.
const FOR_PROJECTS: &[&str] = &["entry", "seed_input", "compile_commands", "exclude", "baseline"];

/// Further views of a Juliet score.
#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct Extras {
    /// Also write the Juliet score as one web page [default: none]
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    html: Option<PathBuf>,
    /// List the Juliet cases whose result differs from this earlier JSON [default: none]
    #[arg(long, value_name = "OLD.json", help_heading = "Output")]
    compare: Option<PathBuf>,
}

impl Extras {
    pub fn are_wanted(&self) -> bool {
        self.html.is_some() || self.compare.is_some()
    }

    /// Fails on a bad request before `score`, which may take long, is called.
    pub fn show(
        self,
        format: Format,
        score: impl FnOnce() -> anyhow::Result<Results>,
    ) -> anyhow::Result<Status> {
        if !matches!(format, Format::Text | Format::Json) {
            bail!("a Juliet score is text or json");
        }
        let old = self.compare.as_deref().map(Results::read).transpose()?;
        let results = score()?;
        let changes = old.map(|old| juliet::changes(&old, &results)).unwrap_or_default();
        if format == Format::Json {
            output::json(&results)?;
            output::tell(&changes);
        } else {
            output::print(&(juliet::table(&results) + &changes))?;
        }
        if let Some(file) = self.html {
            output::write(&file, &juliet::page(&results))?;
        }
        Ok(match results.totals {
            totals if totals.errors > 0 => Status::Failed,
            totals if totals.missed + totals.false_alarms > 0 => Status::Findings,
            _ => Status::Clean,
        })
    }
}

impl Juliet {
    pub fn run(self) -> anyhow::Result<Status> {
        let Settings { entry, seed_input, compile_commands, exclude, baseline, seed, .. } = &self.settings;
        if entry.len() + seed_input.len() + exclude.len() > 0
            || compile_commands.is_some()
            || baseline.is_some()
        {
            bail!("--{} apply only to projects", FOR_PROJECTS.join(", --").replace('_', "-"));
        }
        let selection = Selection {
            cwes: self.cwe,
            variants: self.variant,
            text: self.text,
            sample: self.sample,
            seed: seed.unwrap_or(0),
        };
        let batch = Batch {
            settings: self.settings.anchored(&std::env::current_dir()?),
            sandbox: Sandbox::unless(self.no_sandbox),
            verify: self.verify,
            shard: self.shard,
            out: self.out.map_or_else(|| folders::witnesses().map(|folder| folder.join("juliet")), Ok)?,
            cancel: interruption()?,
        };
        self.extras.show(self.format, || {
            let suite = Suite::open(&self.folder, &selection)?;
            let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} cases, {eta} left")?;
            let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
            Ok(juliet::run(&suite, &batch, &mut |done, total| {
                let is_first = bar.length().is_none();
                bar.set_length(total as u64);
                bar.set_position(done as u64);
                if is_first && done > 0 {
                    bar.suspend(|| output::tell(&format!("going on after {done} of {total} cases\n")));
                    bar.reset_eta();
                }
            })?)
        })
    }
}
