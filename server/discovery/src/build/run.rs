//! One attempt at a build: its steps, run confined in a fresh copy of the project.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use regex::Regex;
use sandbox::{Exec, Output, Tool};

use super::inputs::{self, Opened};
use super::mirror::{self, Hashes, Listing};
use super::observe::Observed;
use super::record::Record;
use super::{Error, Host, Places, Recipe};
use crate::Plan;

/// A build that starts no program for this long is waiting for something that the sandbox withholds.
const STALL: Duration = Duration::from_secs(120);
const LONGEST_CAUSE: usize = 240;

/// Why a step did not succeed.
pub(super) enum Stop {
    /// The project's doing, with the cause in a line.
    Failed(String),
    Fatal(Error),
}

/// What a step is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    /// Its compilers only probe the machine.
    Configure,
    Compile,
}

pub(super) struct Run<'a, 'h> {
    pub recipe: &'a Recipe,
    pub places: &'a Places,
    pub jobs: String,
    pub observed: Observed,
    listing: &'a Listing,
    host: &'a mut Host<'h>,
    log: &'a File,
    hashes: Hashes,
    opened: Opened,
    /// By relative path.
    inputs: BTreeSet<PathBuf>,
    /// The sources that were there before anything was compiled.
    configured: Option<BTreeSet<PathBuf>>,
}

fn sources_under(work: &Path) -> BTreeSet<PathBuf> {
    let items = walkdir::WalkDir::new(work).into_iter().flatten();
    items.map(walkdir::DirEntry::into_path).filter(|path| inputs::is_source(path)).collect()
}

impl<'a, 'h> Run<'a, 'h> {
    pub fn start(
        recipe: &'a Recipe,
        listing: &'a Listing,
        places: &'a Places,
        host: &'a mut Host<'h>,
        log: &'a File,
    ) -> io::Result<Self> {
        (host.progress)("copying the project");
        mirror::remove(&places.work)?;
        let hashes = mirror::copy(&recipe.root, listing, &places.tree)?;
        write_shims(&places.shims)?;
        let opened = Opened::watch(&places.tree, listing)?;
        let (jobs, (observed, inputs, configured)) = (format!("-j{}", host.jobs), Default::default());
        Ok(Run { recipe, places, jobs, observed, listing, host, log, hashes, opened, inputs, configured })
    }

    pub fn command(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&self.places.source);
        // The messages are searched for a cause, and a `make` that runs Breachpoint has no say in this one.
        command
            .env("LC_ALL", "C.UTF-8")
            .env("PWD", &self.places.source)
            .env_remove("MAKEFLAGS")
            .env_remove("MAKELEVEL");
        command.env("XDG_CACHE_HOME", self.places.work.join("cache"));
        // Git then takes the copies for unchanged without reading each.
        command.env("GIT_CONFIG_PARAMETERS", "'core.checkStat=minimal' 'core.trustctime=false'");
        command.envs(self.recipe.compiler.iter().map(|compiler| ("CC", compiler)));
        command
    }

    fn execute(&mut self, label: &str, phase: Phase, command: &mut Command) -> Result<Output, Stop> {
        (self.host.progress)(label);
        if phase == Phase::Compile {
            self.configured.get_or_insert_with(|| sources_under(&self.places.work));
            let path = std::env::var_os("PATH").unwrap_or_default();
            let folders = [self.places.shims.clone()].into_iter().chain(std::env::split_paths(&path));
            command.env("PATH", std::env::join_paths(folders).unwrap_or(path.clone()));
        }
        let mut active = Instant::now();
        let mut watch = |exec: Option<Exec>| {
            self.opened.listen();
            if let Some(exec) = exec {
                active = Instant::now();
                let file = (phase == Phase::Compile).then(|| self.observed.note(&exec, &self.places.work));
                file.into_iter().flatten().for_each(|file| (self.host.progress)(&format!("{label}: {file}")));
            }
            let is_over = self.host.cancel.load(Ordering::Relaxed) || active.elapsed() > STALL;
            if is_over { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let outcome = Tool::new(command).writing_to(&self.places.work).watched_by(&mut watch).run();
        let opened = self.opened.take(self.listing).into_iter();
        self.inputs.extend(opened.filter(|path| phase == Phase::Configure || !inputs::is_source(path)));
        let program = command.get_program().to_string_lossy();
        outcome.map_err(|error| match error {
            sandbox::Error::NoSandbox(_) => Stop::Fatal(Error::NoSandbox(error)),
            _ if self.host.cancel.load(Ordering::Relaxed) => Stop::Fatal(Error::Interrupted),
            sandbox::Error::Stopped => {
                Stop::Failed(format!("`{program}` started nothing for {} s", STALL.as_secs()))
            }
            sandbox::Error::Io(error) if error.kind() == io::ErrorKind::NotFound => {
                Stop::Failed(format!("`{program}` is not installed"))
            }
            other => Stop::Failed(format!("`{program}`: {other}")),
        })
    }

    /// Asks Make which files it left alone as up to date. What they were made from is an input, though unread.
    pub fn note_prerequisites(&mut self, make: &mut Command) -> Result<(), Stop> {
        // Make names its folder only once it has something to print.
        make.args(["--dry-run", "--print-directory", "--eval=$(info )", "--debug=verbose"]);
        let output = self.execute("reading the build", Phase::Compile, make)?;
        let trace = String::from_utf8_lossy(&output.stdout);
        self.inputs.extend(inputs::prerequisites(&trace, &self.recipe.root, &self.places.tree, self.listing));
        Ok(())
    }

    /// Gives what the step printed.
    pub fn step(&mut self, label: &str, phase: Phase, command: &mut Command) -> Result<Vec<u8>, Stop> {
        let output = self.execute(label, phase, command)?;
        let program = command.get_program().to_string_lossy();
        let shown: &[u8] =
            if output.status.success() && output.stdout.starts_with(b"[\n") { b"" } else { &output.stdout };
        // The log is for people alone.
        _ = self.log.write_all(&[format!("\n$ {label}\n").as_bytes(), shown, &output.stderr].concat());
        if output.status.success() {
            return Ok(output.stdout);
        }
        let said = String::from_utf8_lossy(&[output.stderr, output.stdout].join(&b'\n')).into_owned();
        let cause = cause(&said.replace(&format!("{}/", self.places.tree.display()), ""));
        Err(Stop::Failed(cause.unwrap_or_else(|| format!("`{program}` ended with {}", output.status))))
    }

    /// The files that this attempt rests on, with their hashes, and the sources that it made.
    pub fn finish(self, failure: Option<String>, earlier: &mut Hashes) -> io::Result<Record> {
        let (root, Places { tree, work, .. }) = (&self.recipe.root, self.places);
        let mut inputs = self.inputs;
        let relative = |path: &PathBuf| path.strip_prefix(tree).ok().map(Path::to_owned);
        let plan = Plan::of(&self.observed.commands);
        let made = mirror::link_back(root, &self.hashes, tree, work)?;
        inputs.extend(made.iter().filter_map(relative));
        let generated: Vec<PathBuf> = made.into_iter().filter(|file| inputs::is_source(file)).collect();
        if self.configured.is_some_and(|before| {
            generated.iter().any(|file| {
                !before.contains(file) || relative(file).is_some_and(|path| self.hashes.contains_key(&path))
            })
        }) {
            let is_generator = |output: &Path| {
                self.observed.own_programs.iter().any(|own| own.file_name() == output.file_name())
            };
            let generators = plan.products().into_iter().filter(|product| is_generator(&product.output));
            let objects: BTreeSet<PathBuf> =
                generators.flat_map(|product| product.members.into_keys()).collect();
            let compiled =
                plan.compilations.iter().filter(|compilation| objects.contains(&compilation.object));
            let sources = compiled.filter_map(|compilation| relative(&compilation.source.path));
            inputs.extend(inputs::with_includes(sources.collect(), root, self.listing));
            inputs.extend(self.observed.handled.iter().filter_map(relative));
        }
        // A build that broke off at a file that did not compile may go further once that is mended.
        inputs.extend(failure.iter().flat_map(|cause| blamed(cause, self.listing)));
        earlier.extend(self.hashes.into_iter().filter(|(path, _)| inputs.contains(path)));
        Ok(Record::new(self.observed.commands, failure, (root, self.listing), earlier.clone(), &generated))
    }
}

/// The project's files that a message names as a compiler does.
fn blamed<'a>(cause: &'a str, listing: &'a Listing) -> impl Iterator<Item = PathBuf> + 'a {
    let is_named = |path: &&PathBuf| {
        path.file_name().is_some_and(|name| cause.contains(&format!("{}:", name.display())))
    };
    listing.0.keys().filter(|path| inputs::is_source(path)).filter(is_named).cloned()
}

/// Puts a script before each usual compiler, since unoptimised code is built several times as fast.
fn write_shims(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    for name in ["cc", "gcc", "clang", "c++", "g++", "clang++"] {
        let shim = folder.join(name);
        let Ok(real) = which::which(name) else {
            _ = fs::remove_file(shim);
            continue;
        };
        let real = shlex::try_quote(&real.to_string_lossy()).map_err(io::Error::other)?.into_owned();
        // ccache looks for the real compiler along PATH, where it must not meet this script again.
        fs::write(&shim, format!("#!/bin/sh\nPATH=${{PATH#\"${{0%/*}}\":}}\nexec {real} \"$@\" -O0 -g0\n"))?;
        fs::set_permissions(shim, fs::Permissions::from_mode(0o755))?;
    }
    Ok(())
}

/// The line of a failed step's output that says most.
fn cause(said: &str) -> Option<String> {
    static SIGNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        [
            r"(?m)^CMake Error.*:\n(?:.+\n?){1,2}",
            r"(?m)^.*(?:\b(?:error|ERROR|Error):|: not found|No such file or directory|Permission denied|undefined reference|cannot find).*",
            r"(?m)^.*(?:\*\*\*|(?i:error)).*",
        ]
        .map(|pattern| Regex::new(pattern).expect("it is valid"))
    });
    let line = SIGNS.iter().find_map(|sign| sign.find(said)).map(|found| found.as_str());
    let words: Vec<&str> =
        line.or(said.lines().rfind(|line| !line.trim().is_empty()))?.split_whitespace().collect();
    Some(words.join(" ").chars().take(LONGEST_CAUSE).collect())
}
