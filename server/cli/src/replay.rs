//! `breachpoint replay`.

use std::path::PathBuf;

use clap::Args;
use engine::Sandbox;
use engine::replay::Verdict;
use report::printable_line;

use crate::{Status, interrupt, output};

#[derive(Args)]
#[command(after_help = "Exit status: 0 the fault is gone, 1 the witness still faults, 2 could not replay.")]
pub struct Replay {
    /// The folder that a finding names.
    #[arg(value_name = "WITNESS")]
    witness: PathBuf,
    /// Open GDB at the fault [default: off]
    #[arg(long)]
    debug: bool,
    /// Run the program unconfined, with all your rights [default: off]
    #[arg(long)]
    no_sandbox: bool,
}

impl Replay {
    pub fn run(self) -> anyhow::Result<Status> {
        let (cancel, signals) = interrupt::listen()?;
        let replay = engine::replay::Replay::build(&self.witness, Sandbox::unless(self.no_sandbox), &cancel)?;
        let verdict = replay.run(cancel)?;
        let (old, mut printer) = (replay.finding(), output::printer()?);
        let was = printable_line(&format!(
            "{} at {}:{}",
            old.kind,
            printer.path(&old.location.file),
            old.location.line
        ));
        output::print(&match &verdict {
            Verdict::Faults(report) => {
                let lines: String =
                    report.trim_end().lines().map(|line| printable_line(line) + "\n").collect();
                format!("{lines}\nstill faults: the sanitizer build faults on the witness of the {was}\n")
            }
            Verdict::Remains(finding) => {
                format!(
                    "{}still there: no sanitizer sees the {was}, but Breachpoint finds it again\n",
                    printer.finding(finding)
                )
            }
            Verdict::Gone => format!("the fault is gone: the witness no longer triggers the {was}\n"),
        })?;
        if let Verdict::Gone = verdict {
            return Ok(Status::Clean);
        }
        if self.debug {
            // Ctrl-C now belongs to GDB, however often it is pressed.
            signals.close();
            replay.debug(&verdict)?;
        }
        Ok(Status::Findings)
    }
}
