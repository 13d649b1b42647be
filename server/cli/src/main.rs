//! Finds real bugs in C programs, each with an input that triggers it.

mod check;
mod doctor;
mod explain;
mod interrupt;
mod juliet;
mod maintain;
mod merge;
mod output;
mod progress;
mod replay;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use tracing_subscriber::filter::LevelFilter;

use crate::interrupt::interruption;

/// A search allocates small blocks all the time, on several threads.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Finds real bugs in C programs, each with an input that triggers it
#[derive(Parser)]
#[command(
    name = "breachpoint",
    version,
    after_help = "Exit status: 0 nothing found, 1 findings, 2 could not analyse."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Search C files or a project for bugs
    Check(check::Check),
    /// Accept today's findings, so that `check` reports only new ones
    Baseline(check::WriteBaseline),
    /// Write tests that keep the coverage of a search, and one that fails for each finding
    Tests(check::WriteTests),
    /// Print breachpoint.h, which has bp_input, bp_assume and bp_assert
    Header,
    /// Run a witness on a build of the source with sanitizers
    Replay(replay::Replay),
    /// Show the source with each site and why it was picked
    Explain(explain::Explain),
    /// Check and score the cases of NIST's Juliet suite
    Juliet(juliet::Juliet),
    /// Serve an editor on standard input and output
    Lsp {
        /// Changes nothing: many editors pass it
        #[arg(long, hide = true)]
        stdio: bool,
        /// Changes nothing: `initialize` names the same process
        #[arg(long = "clientProcessId", hide = true)]
        client_process_id: Option<u32>,
    },
    /// Serve an editor's debugger on standard input and output
    Dap,
    /// Run analyses for the language server
    #[command(name = lsp::worker::SUBCOMMAND, hide = true)]
    Worker { scratch: PathBuf },
    /// Join the JSON results of all shards of a job
    Merge(merge::Merge),
    /// Test that this machine has all that a check needs
    Doctor(doctor::Doctor),
    /// Empty the cache
    Clean(maintain::Clean),
    /// Print a completion script for a shell
    Completions(maintain::Completions),
    /// Write the manual pages
    Man(maintain::Man),
}

/// The exit status.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Clean = 0,
    Findings = 1,
    Failed = 2,
}

impl Command {
    fn run(self) -> anyhow::Result<Status> {
        match self {
            Command::Check(command) => command.run(),
            Command::Baseline(command) => command.run(),
            Command::Tests(command) => command.run(),
            Command::Header => output::print(include_str!("breachpoint.h")).map(|()| Status::Clean),
            Command::Explain(command) => command.run(),
            Command::Juliet(command) => command.run(),
            Command::Replay(command) => command.run(),
            Command::Lsp { .. } => Ok(match lsp::serve()? {
                lsp::Ending::AfterShutdown => Status::Clean,
                // LSP asks for 1.
                lsp::Ending::Abrupt => Status::Findings,
            }),
            Command::Dap => Ok(dap::serve().map(|()| Status::Clean)?),
            Command::Worker { scratch } => Ok(lsp::worker::work(scratch).map(|()| Status::Clean)?),
            Command::Merge(command) => command.run(),
            Command::Doctor(command) => command.run(),
            Command::Clean(command) => command.run(),
            Command::Completions(command) => command.run(),
            Command::Man(command) => command.run(),
        }
    }
}

fn main() -> ExitCode {
    let Cli { command } = Cli::parse();
    engine::quiet_panics();
    if let Some(level) =
        std::env::var("BREACHPOINT_LOG").ok().and_then(|level| level.parse::<LevelFilter>().ok())
    {
        tracing_subscriber::fmt().with_max_level(level).with_writer(std::io::stderr).init();
    }
    let status = engine::catch_panic(|| engine::on_large_stack(|| command.run())).unwrap_or_else(|error| {
        output::error(&format!("{error:#}"));
        Status::Failed
    });
    ExitCode::from(status as u8)
}
