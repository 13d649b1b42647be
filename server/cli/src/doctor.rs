//! `breachpoint doctor`: names what is missing, and then proves that a check works.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};
use clap::Args;
use engine::{Request, Session, Settings, SiteMode, folders};

use crate::{Status, interruption, output};

/// It has one fault, which needs input.
const PROBE: &str = include_str!("doctor.c");

#[derive(Args)]
pub struct Doctor {
    /// The C compiler to test
    #[arg(long, value_name = "PROGRAM", default_value = engine::DEFAULT_COMPILER)]
    compiler: PathBuf,
}

impl Doctor {
    pub fn run(self) -> anyhow::Result<Status> {
        let mut status = Status::Clean;
        let mut show = |what: &str, result: anyhow::Result<String>| {
            let (mark, detail) =
                result.map_or_else(|error| ("FAILED", format!("{error:#}")), |detail| ("ok", detail));
            status = if mark == "ok" { status } else { Status::Failed };
            output::print(&format!("{mark:<7}{what}: {}\n", report::printable_line(&detail)))
        };
        show("compiler", version(self.compiler.clone(), "gcc"))?;
        show("assembler", version("as".into(), "binutils"))?;
        show("debugger", version("gdb".into(), "gdb"))?;
        show("cache", writable(folders::cache()))?;
        show("witnesses", writable(folders::witnesses()))?;
        let (mut session, cancel) = (Session::default(), interruption()?);
        for (what, mode) in
            [("a check with tracepoints", SiteMode::Trace), ("a check with breakpoints", SiteMode::Break)]
        {
            let mut probe = || {
                let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
                let file = folder.path().join("probe.c");
                std::fs::write(&file, PROBE)?;
                let settings = Settings {
                    sites: Some(mode),
                    compiler: Some(self.compiler.clone()),
                    ..Settings::default()
                };
                let request = Request {
                    paths: vec![file],
                    settings,
                    out: Some(folder.path().into()),
                    ..Request::default()
                };
                let report = session.analyze(&request, cancel.clone(), &mut |_| {})?;
                ensure!(report.findings.len() == 1 && report.complete, "the planted bug was not found");
                Ok(format!("found the planted bug in the sandbox, in {:.2} s", report.stats.seconds.total))
            };
            show(what, probe())?;
        }
        Ok(status)
    }
}

fn version(program: PathBuf, package: &str) -> anyhow::Result<String> {
    let output = Command::new(&program).arg("--version").stdin(Stdio::null()).output();
    let output =
        output.with_context(|| format!("install {package}, since `{}` cannot be run", program.display()))?;
    Ok(String::from_utf8_lossy(&output.stdout).lines().next().unwrap_or_default().to_owned())
}

fn writable(folder: Result<PathBuf, engine::Error>) -> anyhow::Result<String> {
    let folder = folder?;
    let file = std::fs::create_dir_all(&folder).and_then(|()| tempfile::tempfile_in(&folder));
    file.with_context(|| format!("cannot write to {}", folder.display()))?;
    Ok(folder.display().to_string())
}
