//! Tries a witness on the source as it is now.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use checks::Check;
use discovery::build::{Host, Recipe};
use instrument::{Failure, schedule};
use report::Finding;
use report::witness::{self, Witness};
use serde::Deserialize;
pub use target::{Call, Halt, Inspector, Motion, Variable};
use target::{Observed, Replayed, Toolchain};

use crate::job::Debuggable;
use crate::shims::{environment, machines};
use crate::{Error, Given, Request, Sandbox, Session, Settings, Source, folders};

/// The paths that the interpreter may take: the witness, the empty input, and a few that lie near them.
const PATHS: u64 = 4;

const HARNESS_FILE: &str = "harness.c";

/// A witness, and its program built with sanitizers.
pub struct Replay {
    folder: std::path::PathBuf,
    witness: Witness,
    sources: Vec<Source>,
    sandbox: Sandbox,
    /// `None` for another machine, which only the interpreter's build stands in for.
    build: Option<target::Replay>,
    /// That one for a debugger, once it is wanted.
    emulation: OnceLock<target::Replay>,
}

pub enum Verdict {
    /// What the sanitizer said.
    Faults(String),
    /// No sanitizer sees it, but the interpreter finds it again.
    Remains(Box<Finding>),
    Gone,
}

/// Runs each of the project's builds again if the cache has lost it or the project has changed. The commands then name
/// the files where they now lie.
fn with_builds_renewed(
    build: &witness::Build,
    folder: &Path,
    cancel: &AtomicBool,
) -> Result<witness::Build, Error> {
    let malformed = |error: serde_json::Error| Error::Malformed {
        file: folder.join(witness::METADATA),
        message: error.to_string(),
    };
    let in_json = |path: &Path| {
        serde_json::Value::from(path.to_string_lossy()).to_string().trim_matches('"').to_owned()
    };
    let mut text = serde_json::to_string(build).map_err(malformed)?;
    for old in &build.learned {
        let host = &mut Host {
            cache: &folders::cache()?,
            jobs: Settings::default().jobs(),
            cancel,
            progress: &mut |_| {},
        };
        let new = Recipe::deserialize(&old.recipe).map_err(malformed)?.learn(host)?;
        text = text.replace(&in_json(&old.work), &in_json(&new.work));
    }
    serde_json::from_str(&text).map_err(malformed)
}

/// The lines on which ThreadSanitizer is to see the accesses.
pub(crate) fn watched_lines(finding: &Finding) -> Vec<u32> {
    let other =
        finding.path.iter().rfind(|step| step.role == report::Role::Schedule).map(|step| step.location.line);
    match Check::of_kind(&finding.kind) {
        Some(Check::DataRace) => other.into_iter().chain([finding.location.line]).collect(),
        Some(Check::UseAfterFree) => vec![finding.location.line],
        _ => Vec::new(),
    }
}

/// The lines at whose accesses the input has a switch of threads or a signal.
fn switching_lines(input: &instrument::Input) -> Vec<u32> {
    let texts = [schedule::source(), schedule::signals()].into_iter().filter_map(|source| input.get(&source));
    texts.flat_map(|text| schedule::lines(text)).collect()
}

impl Replay {
    pub fn build(folder: &Path, sandbox: Sandbox, cancel: &AtomicBool) -> Result<Replay, Error> {
        let mut witness = witness::read(folder)?;
        witness.metadata.build = with_builds_renewed(&witness.metadata.build, folder, cancel)?;
        Replay::of(folder, witness, sandbox, &mut target::Builder::new(&|| cancel.load(Ordering::Relaxed))?)
    }

    pub(crate) fn of(
        folder: &Path,
        mut witness: Witness,
        sandbox: Sandbox,
        builder: &mut target::Builder,
    ) -> Result<Replay, Error> {
        let sources: Vec<Source> =
            witness.metadata.build.sources.iter().cloned().map(crate::job::source_of).collect();
        let malformed = || Error::Malformed {
            file: folder.join(witness::METADATA),
            message: "it names no source".to_owned(),
        };
        let toolchain = Toolchain {
            compiler: sources.first().ok_or_else(malformed)?.compiler.clone(),
            link_flags: witness.metadata.build.link_flags.clone(),
            cache: folders::cache()?,
            jobs: 1,
        };
        for source in &sources {
            source.path.metadata().map_err(|error| Error::Read(source.path.clone(), error))?;
        }
        if sources.iter().any(machines::needs_emulation) {
            discovery::machine::install_headers(&toolchain.cache)
                .map_err(|error| Error::Write(toolchain.cache, error))?;
            return Ok(Replay {
                folder: folder.to_owned(),
                witness,
                sources,
                sandbox,
                build: None,
                emulation: OnceLock::new(),
            });
        }
        let mut compiles: Vec<_> = sources.iter().map(|source| source.command(&[])).collect();
        let (harness, mut entry) = (&witness.metadata.build.driver, witness.metadata.entry.function.clone());
        let scratch = tempfile::tempdir().map_err(|error| Error::Write(std::env::temp_dir(), error))?;
        if !harness.is_empty() {
            let path = scratch.path().join(HARNESS_FILE);
            std::fs::write(&path, harness).map_err(|error| Error::Write(path.clone(), error))?;
            // The source is read as it stands, ahead of the harness, which may call its static functions.
            compiles[0] = Source { spelling: path.clone(), path, ..sources[0].clone() }.command(&[]);
            compiles[0].arg("-include").arg(&sources[0].spelling);
            entry = harness::entry_name(&entry);
        }
        let failing = |failure: Failure| {
            Some((failure.function.clone(), models::find(&failure.function)?.spec.failing?.injection))
        };
        let has_real_files = !witness.metadata.build.real_files.is_empty();
        let (watched, switching) =
            (watched_lines(&witness.metadata.finding), switching_lines(&witness.input));
        let library = target::Library {
            sees_accesses: witness.metadata.finding.kind == Check::DataRace.kind() || !switching.is_empty(),
            source: environment::source(has_real_files),
            played: environment::symbols(has_real_files),
            failing: Failure::of(&witness.input).and_then(failing),
        };
        let build = builder.build(
            compiles,
            &entry,
            &library,
            Check::of_kind(&witness.metadata.finding.kind),
            &toolchain,
        )?;
        if library.sees_accesses {
            let wanted = |line| {
                (watched.contains(&line) || switching.contains(&line)).then(|| watched.contains(&line))
            };
            witness.input.insert(instrument::Source::World("lines".to_owned()), build.lines(wanted)?);
        }
        Ok(Replay {
            folder: folder.to_owned(),
            witness,
            sources,
            sandbox,
            build: Some(build),
            emulation: OnceLock::new(),
        })
    }

    pub fn finding(&self) -> &Finding {
        &self.witness.metadata.finding
    }

    fn options(&self, cancel: Arc<AtomicBool>) -> Result<target::Options, Error> {
        Ok(target::Options {
            sandbox: self.sandbox.into(),
            real_files: crate::job::real_files(&self.witness.metadata.build),
            cancel,
            ..target::Options::until(Instant::now() + Settings::default().timeout()?)
        })
    }

    /// What the sanitizers make of the witness, under GDB/MI.
    pub(crate) fn observe(
        &self,
        cancel: Arc<AtomicBool>,
        debugger: target::Debugger,
    ) -> Result<Observed, Error> {
        let Some(build) = &self.build else { return Ok(Observed::Nothing) };
        Ok(build.observe(&self.witness.input, &self.options(cancel)?, debugger)?)
    }

    pub fn run(&self, cancel: Arc<AtomicBool>) -> Result<Verdict, Error> {
        let options = self.options(cancel.clone())?;
        // Waiting proves nothing about a loop that never ends, and one process without the others may fail for that alone.
        let is_beyond_build = self.finding().kind == Check::InfiniteLoop.kind()
            || self.witness.input.contains_key(&schedule::sides());
        let replayed = match self.build.as_ref().filter(|_| !is_beyond_build) {
            Some(build) => build.run(&self.witness.input, &options)?,
            None => Replayed::Exit,
        };
        if let Replayed::Fault(report) = replayed {
            return Ok(Verdict::Faults(report));
        }
        match (self.interpret(cancel.clone(), None)?, replayed) {
            (Some(finding), _) => Ok(Verdict::Remains(Box::new(finding))),
            _ if cancel.load(Ordering::Relaxed) => Err(Error::Request("interrupted".to_owned())),
            (None, Replayed::Exit) => Ok(Verdict::Gone),
            _ => Err(Error::Request("the program ran out of time or memory on the witness".to_owned())),
        }
    }

    /// Sanitizers miss leaks, uninitialised values, formats and overflows inside a struct, so their silence is not enough.
    fn interpret(
        &self,
        cancel: Arc<AtomicBool>,
        debuggable: Option<Debuggable>,
    ) -> Result<Option<Finding>, Error> {
        let (old, metadata) = (self.finding(), &self.witness.metadata);
        let rules = Settings::from_json(serde_json::json!({ "protocol": metadata.build.protocols }))?;
        let (checks, real_files) = (metadata.build.checks.clone(), metadata.build.real_files.clone());
        let settings = Settings { max_paths: Some(PATHS), checks, real_files, ..rules };
        let out = tempfile::tempdir().map_err(|error| Error::Write(std::env::temp_dir(), error))?;
        let (seeds, out) = (vec![self.folder.clone()], Some(out.path().to_owned()));
        let given = Given {
            sources: self.sources.clone(),
            entries: vec![metadata.entry.function.clone()],
            harness: metadata.build.driver.clone(),
            link_flags: metadata.build.link_flags.clone(),
            working_folder: metadata.build.working_folder.clone(),
        };
        let request = Request {
            settings: Settings { no_sanitizers: true, ..settings },
            seeds,
            out,
            sandbox: self.sandbox,
            ..Request::default()
        };
        let reports = Session::default().analyze_for_debugger(&request, (given, debuggable), &cancel)?;
        // An edit may have moved the line.
        let findings = reports.into_iter().flat_map(|report| report.findings);
        let findings = findings.flat_map(|new| new.in_wrapper().into_iter().chain([new]));
        let same = findings.filter(|new| new.kind == old.kind && new.function == old.function);
        let nearest = same.min_by_key(|new| new.location.line.abs_diff(old.location.line));
        Ok(nearest.map(|new| match old.assumes.is_empty() {
            true => Finding { witness: old.witness.clone(), ..new },
            false => Finding {
                location: new.location,
                message: new.message,
                path: new.path,
                stack: new.stack,
                ..old.clone()
            },
        }))
    }

    fn debuggable(&self) -> Result<&target::Replay, Error> {
        if let Some(build) = self.build.as_ref().or(self.emulation.get()) {
            return Ok(build);
        }
        let builds = Debuggable::default();
        let finding = self.interpret(Arc::default(), Some(builds.clone()))?;
        let mut builds = std::mem::take(&mut *solver::lock(&builds));
        let gone = || Error::Request("the witness no longer faults".to_owned());
        let place = finding.ok_or_else(gone)?.place();
        // A finding in a wrapper has another place.
        builds.sort_by_key(|(own, _)| *own != place);
        let (_, build) = builds.into_iter().next().ok_or_else(gone)?;
        Ok(self.emulation.get_or_init(|| build))
    }

    /// Whether the debugger stops at the fault by itself, though no sanitizer sees it.
    pub fn is_emulated(&self) -> bool {
        self.build.is_none()
    }

    /// The program under GDB/MI, not yet started. It pauses while `pause` is set.
    pub fn inspect(&self, pause: Arc<AtomicBool>) -> Result<Inspector, Error> {
        const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);
        let options = target::Options { deadline: Instant::now() + YEAR, ..self.options(pause)? };
        Ok(self.debuggable()?.inspect(&self.witness.input, options)?)
    }

    /// Opens GDB at the fault of a verdict.
    pub fn debug(&self, verdict: &Verdict) -> Result<(), Error> {
        let (finding, line) = match verdict {
            Verdict::Remains(finding) => (&**finding, Some((&*finding.location.file, finding.location.line))),
            _ => (self.finding(), None),
        };
        let line = line.filter(|_| !self.is_emulated());
        Ok(self.debuggable()?.debug(
            &self.witness.input,
            &self.options(Arc::default())?,
            &finding.function,
            line,
        )?)
    }
}
