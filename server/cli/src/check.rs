//! The commands that search a project: `check`, `tests` and `baseline`.

use std::collections::HashSet;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::atomic::Ordering;

use anyhow::{Context, bail};
use clap::Args;
use engine::{Known, Memory, Products, Progress, Request, Sandbox, Scope, Session, Settings, Target};
use report::baseline::{self, Baseline};
use report::changes::State;
use report::text::count;
use report::{Finding, Report, Shard};

use crate::output::{self, Format};
use crate::progress::Spinner;
use crate::{Status, interruption};

/// What to analyse, and how.
#[derive(Args)]
struct Analysis {
    /// C files, headers or folders [default: the working folder]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Write witnesses under this folder [default: $XDG_STATE_HOME/breachpoint/witnesses]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Run the program unconfined, on hostile input, with all your rights [default: off]
    #[arg(long)]
    no_sandbox: bool,
    /// Keep inputs between runs in this folder [default: in $XDG_CACHE_HOME/breachpoint/store]
    #[arg(long, value_name = "DIR")]
    store: Option<PathBuf>,
    /// Start from nothing, and keep nothing [default: off]
    #[arg(long, conflicts_with = "store")]
    no_store: bool,
    #[command(flatten)]
    settings: Settings,
}

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    analysis: Analysis,
    #[command(flatten)]
    verdict: Verdict,
    /// Aim at what differs from this Git revision, and fail only on new findings [default: all programs]
    #[arg(long, value_name = "REV", help_heading = "Project")]
    changed_since: Option<String>,
    /// Find an input that reaches this line [default: none]
    #[arg(long, value_name = "FILE:LINE", conflicts_with_all = ["changed_since", "coverage"], help_heading = "Search")]
    reach: Option<Target>,
    /// Check part K of N of the programs, for `breachpoint merge` [default: 1/1]
    #[arg(long, value_name = "K/N", help_heading = "Project")]
    shard: Option<Shard>,
    /// Write the execution tree as Graphviz [default: none]
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    tree: Option<PathBuf>,
    /// Measure line and branch coverage, and write it as LCOV [default: none]
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    coverage: Option<PathBuf>,
    /// Print counts and times by stage to standard error [default: off]
    #[arg(long, help_heading = "Output")]
    stats: bool,
    /// Compare every instruction of the interpreter with the program
    #[arg(long, hide = true)]
    verify: bool,
}

/// How a report is shown and judged.
#[derive(Args)]
pub struct Verdict {
    /// The form of the report
    #[arg(long, value_enum, default_value = "text", help_heading = "Output")]
    pub format: Format,
    /// Exit with 2 when nothing is found but the search is incomplete [default: off]
    #[arg(long, help_heading = "Output")]
    require_complete: bool,
}

#[derive(Args)]
pub struct WriteBaseline {
    #[command(flatten)]
    analysis: Analysis,
}

#[derive(Args)]
pub struct WriteTests {
    #[command(flatten)]
    analysis: Analysis,
    #[command(flatten)]
    verdict: Verdict,
    /// Write the tests in this folder, in place of those that it wrote before and you have not edited
    #[arg(long, value_name = "DIR", default_value = Products::TESTS, help_heading = "Output")]
    to: PathBuf,
    /// Write their coverage as LCOV [default: none]
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    coverage: Option<PathBuf>,
}

impl Analysis {
    fn request(self) -> Request {
        let sandbox = Sandbox::unless(self.no_sandbox);
        let memory = if self.no_store { Memory::Off } else { self.store.map_or(Memory::Cache, Memory::At) };
        Request {
            paths: self.paths,
            settings: self.settings,
            out: self.out,
            sandbox,
            memory,
            ..Request::default()
        }
    }
}

impl Verdict {
    pub fn status(&self, report: &Report) -> Status {
        match (report.findings.iter().all(Finding::is_old), report.complete) {
            (false, _) => Status::Findings,
            _ if report.reach.as_ref().is_some_and(|goal| goal.state == State::NotReached) => Status::Failed,
            (true, false) if self.require_complete || report.was_interrupted() => Status::Failed,
            (true, _) if report.misses_its_target() => Status::Failed,
            (true, _) => Status::Clean,
        }
    }
}

/// Calls `found` on each finding as it is confirmed.
fn analyze(request: &Request, mut found: impl FnMut(&Finding)) -> anyhow::Result<Report> {
    let cancel = interruption()?;
    let mut spinner = Spinner::start()?;
    let result = Session::default().analyze(request, cancel.clone(), &mut |progress| {
        spinner.show(&progress);
        if let Progress::Finding(finding) = &progress {
            spinner.suspend(|| found(finding));
        }
    });
    match result {
        Err(_) if cancel.load(Ordering::Relaxed) => bail!("interrupted before the search began"),
        result => Ok(result?),
    }
}

impl Check {
    pub fn run(self) -> anyhow::Result<Status> {
        let mut request = Request {
            tree: self.tree,
            verify: self.verify,
            scope: self
                .changed_since
                .map(Scope::ChangedSince)
                .or(self.reach.map(Scope::Reach))
                .unwrap_or_default(),
            shard: self.shard,
            products: Products { coverage: self.coverage.is_some(), tests: None },
            ..self.analysis.request()
        };
        if let (Scope::Reach(target), true) = (&request.scope, request.paths.is_empty()) {
            request.paths.push(target.file.clone());
        }
        // A person sees each finding at once, unless it is yet to be judged. A file gets them in a stable order.
        let streams = self.verdict.format == Format::Text
            && std::io::stdout().is_terminal()
            && request.scope == Scope::All;
        let mut printer = output::printer()?;
        let mut shown = HashSet::new();
        let mut report = analyze(&request, |finding| {
            if streams && output::print(&printer.finding(finding)).is_ok() {
                shown.insert(finding.place());
            }
        })?;
        write_coverage(&report, self.coverage)?;
        let status = self.verdict.status(&report);
        if streams {
            let ending = printer.ending(&report);
            report.findings.retain(|finding| !shown.contains(&finding.place()));
            let rest: String = report.findings.iter().map(|finding| printer.finding(finding)).collect();
            output::print(&(rest + &ending))?;
        } else {
            output::report(&report, self.verdict.format)?;
        }
        if self.stats {
            output::tell(&report::text::stats(&report.stats));
        }
        Ok(status)
    }
}

fn write_coverage(report: &Report, file: Option<PathBuf>) -> anyhow::Result<()> {
    file.map_or(Ok(()), |file| output::write(&file, &report::coverage::lcov(&report.coverage)))
}

impl WriteTests {
    pub fn run(self) -> anyhow::Result<Status> {
        let products = Products { coverage: true, tests: Some(self.to) };
        let report = analyze(&Request { products, ..self.analysis.request() }, |_| {})?;
        write_coverage(&report, self.coverage)?;
        output::report(&report, self.verdict.format)?;
        Ok(if report.tests.is_empty() { Status::Failed } else { self.verdict.status(&report) })
    }
}

impl WriteBaseline {
    pub fn run(self) -> anyhow::Result<Status> {
        let request = Request { known: Known::Report, ..self.analysis.request() };
        let report = analyze(&request, |_| {})?;
        if report.was_interrupted() {
            bail!("interrupted, so the baseline was left as it was");
        }
        let file =
            engine::settings_of(&request)?.baseline.unwrap_or(report.root.join(baseline::DEFAULT_FILE));
        Baseline::of(&report).write(&file).with_context(|| format!("cannot write {}", file.display()))?;
        let printer = output::printer()?;
        let accepted = count(report.findings.len() as u64, "finding");
        output::print(&format!(
            "{}{} now accepts {accepted}\n",
            printer.ending(&report),
            printer.path(&file)
        ))?;
        Ok(Status::Clean)
    }
}
