//! The steps of each build system.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use super::mirror::{Hashes, Listing};
use super::observe::SECONDS_FOR_OWN_PROGRAMS;
use super::record::Record;
use super::run::{Phase, Run, Stop};
use super::{Error, Host, Places, Recipe, inputs};
use crate::build::inputs::BUILD_FILES;
use crate::command::Tool;
use crate::database::Entry;
use crate::flags;

/// Scripts that make `configure`, for a project that needs more than `autoreconf`.
const BOOTSTRAPS: [&str; 5] = ["autogen.sh", "bootstrap", "bootstrap.sh", "buildconf.sh", "buildconf"];

#[derive(Clone, Copy, Debug, Default, Hash, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum System {
    /// The first of the others that the project has, and that works
    #[default]
    Auto,
    Cmake,
    Meson,
    /// A `configure` script, made first if need be, and then Make
    Autotools,
    Make,
    /// Run no build
    Off,
}

pub fn has_build_file(folder: &Path) -> bool {
    BUILD_FILES.iter().any(|name| folder.join(name).is_file())
}

impl System {
    fn files(self) -> &'static [&'static str] {
        match self {
            System::Auto => &BUILD_FILES,
            System::Cmake => &BUILD_FILES[..1],
            System::Meson => &BUILD_FILES[1..2],
            System::Autotools => &BUILD_FILES[2..5],
            System::Make => &BUILD_FILES[5..],
            System::Off => &[],
        }
    }

    pub fn is_in(self, folder: &Path) -> bool {
        self.files().iter().any(|name| folder.join(name).is_file())
    }

    fn name(self) -> &'static str {
        match self {
            System::Cmake => "CMake",
            System::Meson => "Meson",
            System::Autotools => "configure",
            _ => "Make",
        }
    }

    /// Those to try in a folder, in order.
    fn choices(self, folder: &Path) -> Vec<System> {
        let all = match self {
            // The user has configured this tree, perhaps with options.
            System::Auto if folder.join("config.status").is_file() => {
                vec![System::Make, System::Autotools, System::Cmake, System::Meson]
            }
            System::Auto => vec![System::Cmake, System::Meson, System::Autotools, System::Make],
            chosen => vec![chosen],
        };
        all.into_iter().filter(|system| system.is_in(folder)).collect()
    }
}

/// Tries each system until one compiles C.
pub(super) fn run(
    recipe: &Recipe,
    listing: &Listing,
    places: &Places,
    host: &mut Host,
) -> Result<Record, Error> {
    let unwritable = |error| Error::Cache(places.work.clone(), error);
    let log = File::create(&places.log).map_err(unwritable)?;
    let (mut inputs, mut first_failure) = (Hashes::new(), None);
    let mut choices = recipe.system.choices(&recipe.folder).into_iter().peekable();
    while let Some(system) = choices.next() {
        let mut run = Run::start(recipe, listing, places, host, &log).map_err(unwritable)?;
        let cause = match run.build(system) {
            Ok(()) => None,
            Err(Stop::Failed(cause)) => Some(cause),
            Err(Stop::Fatal(error)) => return Err(error),
        };
        let describe = |cause| {
            format!(
                "the project's {} build failed: {cause} (its log is {})",
                system.name(),
                places.log.display()
            )
        };
        let mut failure = cause.map(describe);
        let has_compiled = run.has_compiled();
        if !has_compiled {
            first_failure = first_failure.or(failure);
            failure = first_failure.clone();
        }
        let record = run.finish(failure, &mut inputs).map_err(unwritable)?;
        if has_compiled || choices.peek().is_none() {
            return Ok(record);
        }
    }
    Ok(Record::new(Vec::new(), None, (&recipe.root, listing), inputs, &[]))
}

/// Whether a Makefile asks by name for a compiler for this machine that is not installed.
fn lacks_compiler(cause: &str) -> bool {
    let is_native = |name: &str| {
        Tool::named(name.as_ref()) == Some(Tool::C) && flags::foreign_target(name.as_ref(), &[]).is_none()
    };
    let before = cause.split_once(": No such file").or(cause.split_once(": not found"));
    before.and_then(|(before, _)| before.rsplit(' ').next()).is_some_and(is_native)
}

impl Run<'_, '_> {
    fn has_compiled(&self) -> bool {
        self.observed.commands.iter().any(|command| command.compilations().next().is_some())
    }

    fn has(&self, name: &str) -> bool {
        self.places.source.join(name).is_file()
    }

    fn build(&mut self, system: System) -> Result<(), Stop> {
        let (Places { source, build, .. }, arguments) = (self.places, &self.recipe.arguments);
        match system {
            System::Cmake => {
                let has_ninja = which::which("ninja").is_ok();
                let mut cmake =
                    self.command("cmake", &["-G", if has_ninja { "Ninja" } else { "Unix Makefiles" }]);
                // CMake 4 refuses a project that asks for an older one.
                cmake.args(["-Wno-dev", "-DCMAKE_POLICY_VERSION_MINIMUM=3.5", "-S", ".", "-B"]).arg(build);
                self.step("configuring with CMake", Phase::Configure, cmake.args(arguments))?;
                if has_ninja { self.ninja() } else { self.make(build, &[]) }
            }
            System::Meson => {
                let mut meson = self.command("meson", &["setup", "--wrap-mode=nodownload"]);
                self.step("configuring with Meson", Phase::Configure, meson.arg(build).args(arguments))?;
                self.ninja()
            }
            System::Autotools => {
                self.bootstrap()?;
                let mut configure = self.script("configure");
                if self.has("configure.ac") || self.has("configure.in") {
                    configure.args(["--disable-shared", "--enable-static", "--disable-dependency-tracking"]);
                }
                self.step("running configure", Phase::Configure, configure.args(arguments))?;
                // The order in which Git wrote the files would have these run again, in versions that are not here.
                self.make(
                    source,
                    &["ACLOCAL=:", "AUTOCONF=:", "AUTOHEADER=:", "AUTOMAKE=:", "MAKEINFO=:"]
                        .map(str::to_owned),
                )
            }
            _ => self.make(source, arguments),
        }
    }

    /// An archive may have lost its scripts' modes.
    fn script(&self, name: &str) -> Command {
        let path = format!("./{name}");
        let is_executable = which::which(self.places.source.join(name)).is_ok();
        if is_executable { self.command(&path, &[]) } else { self.command("sh", &[&path]) }
    }

    fn bootstrap(&mut self) -> Result<(), Stop> {
        if self.has("configure") {
            return Ok(());
        }
        let outcome =
            self.step("running autoreconf", Phase::Configure, &mut self.command("autoreconf", &["-fi"]));
        match (outcome, BOOTSTRAPS.into_iter().find(|name| self.has(name))) {
            (Err(Stop::Failed(cause)), Some(name)) => {
                let outcome = self.step(
                    &format!("running {name}"),
                    Phase::Configure,
                    self.script(name).env("NOCONFIGURE", "1"),
                );
                outcome
                    .map(drop)
                    .map_err(|stop| if let Stop::Failed(_) = stop { Stop::Failed(cause) } else { stop })
            }
            (outcome, _) => outcome.map(drop),
        }
    }

    /// Runs the build itself, and watches it.
    fn make(&mut self, folder: &Path, arguments: &[String]) -> Result<(), Stop> {
        let jobs = self.jobs.clone();
        let command = |run: &Self, more: &[&str]| {
            let mut make = run.command("make", &["--keep-going"]);
            make.args(more).args(arguments).current_dir(folder).env("PWD", folder);
            make
        };
        let make = |run: &mut Self, more: &[&str]| match run.step(
            "running make",
            Phase::Compile,
            &mut command(run, more),
        ) {
            Err(Stop::Fatal(error)) => Err(Stop::Fatal(error)),
            outcome => Ok(outcome.map(drop)),
        };
        let (mut outcome, mut goals) = (make(self, &[&jobs])?, Vec::new());
        match &mut outcome {
            Err(Stop::Failed(cause))
                if cause.contains("Killed") && !self.observed.own_programs.is_empty() =>
            {
                *cause = format!(
                    "a program that it had built was stopped after {SECONDS_FOR_OWN_PROGRAMS} s: {cause}"
                );
            }
            Err(Stop::Failed(cause)) if lacks_compiler(cause) => outcome = make(self, &[&jobs, "CC=cc"])?,
            // Many Makefiles leave out a dependency that only a parallel build needs.
            Err(_) if jobs != "-j1" => outcome = make(self, &[])?,
            _ => {}
        }
        // The first target may only print help.
        if outcome.is_ok() && !self.has_compiled() {
            _ = make(self, &[&jobs, "all"])?;
            goals.push("all");
        }
        if folder == self.places.source {
            self.note_prerequisites(&mut command(self, &goals))?;
        }
        outcome
    }

    /// Ninja lists its commands, so only generated sources, and what makes them, need to be built.
    fn ninja(&mut self) -> Result<(), Stop> {
        let build = &self.places.build;
        let ask = |run: &mut Self, tool: &[&str]| {
            let listed = run.step(
                "reading the build",
                Phase::Configure,
                run.command("ninja", tool).current_dir(build),
            )?;
            Ok(String::from_utf8_lossy(&listed).into_owned())
        };
        let edges: Vec<Entry> = serde_json::from_str(&ask(self, &["-t", "compdb", "-x"])?)
            .map_err(|error| Stop::Failed(format!("Ninja's list of commands makes no sense: {error}")))?;
        let targets = ask(self, &["-t", "targets", "all"])?;
        let targets = targets.lines().filter_map(|line| line.rsplit_once(": "));
        // CMake has a target for all that must be there before another's files are compiled.
        let is_wanted = |(name, rule): &(&str, &str)| {
            name.starts_with("cmake_object_order_depends_target_")
                || *rule != "phony" && inputs::is_source(name.as_ref())
        };
        let targets: Vec<PathBuf> = targets.filter(is_wanted).map(|(name, _)| name.into()).collect();
        let mut generate = self.command("ninja", &["-k0", &self.jobs]);
        generate.args(&targets).current_dir(build);
        let outcome = if targets.is_empty() {
            Ok(())
        } else {
            self.step("generating sources", Phase::Compile, &mut generate).map(drop)
        };
        let commands = edges.iter().flat_map(|edge| edge.commands(build));
        let commands = commands
            .filter(|command| command.tool().is_some())
            .flat_map(|command| command.expanded(&mut Default::default()));
        self.observed.commands.extend(commands);
        outcome
    }
}
