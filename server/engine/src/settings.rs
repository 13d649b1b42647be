//! The one schema of `breachpoint.toml`, of the options of `check` and of the editors' settings.
//!
//! A project's file is as little trusted as its code, so nothing here can switch the sandbox off or choose
//! where files are written: those are in [`Request`](crate::Request).

use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use checks::{Check, Checks};
use clap::Args;
use discovery::build::System;
use discovery::flags;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::error::unknown;
use crate::pattern::Pattern;
use modes::{Merge, Search, SiteMode};

pub const SETTINGS_FILE: &str = "breachpoint.toml";

/// One layer of settings. What it leaves out comes from the layer below, and in the end from the defaults.
#[derive(Args, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[command(about = None, long_about = None)]
pub struct Settings {
    /// Stop searching after this long, over all programs [default: 10]
    #[arg(long, value_name = "SECONDS", help_heading = "Search")]
    pub timeout: Option<f64>,
    /// Files to read, and workers to search with, at once [default: the number of cores]
    #[arg(long, short, value_name = "N", help_heading = "Search")]
    pub jobs: Option<NonZeroUsize>,
    /// Checks to run: names, `default` or `all`, and `-NAME` to leave one out [default: default]
    #[arg(
        long,
        value_name = "LIST",
        value_delimiter = ',',
        allow_hyphen_values = true,
        help_heading = "Search"
    )]
    pub checks: Vec<String>,
    /// Start from this function; may be repeated [default: main, or without one every exported function]
    #[arg(long, value_name = "FUNCTION", help_heading = "Search")]
    pub entry: Vec<String>,
    /// Make handles with this function, or call it before each entry; may be repeated [default: the constructors]
    #[arg(long, value_name = "FUNCTION", help_heading = "Search")]
    pub setup: Vec<String>,
    /// What a function's parameters must be, as in `f: data[size], 1 <= n <= 8`; may be repeated [default: learned]
    #[arg(long, value_name = "LINE", help_heading = "Search")]
    pub contract: Vec<String>,
    /// How the program is watched [default: trace]
    #[arg(long, value_name = "MODE", help_heading = "Search")]
    pub sites: Option<SiteMode>,
    /// When a path is cut because an earlier one covers it [default: error]
    #[arg(long, value_name = "MODE", help_heading = "Search")]
    pub merge: Option<Merge>,
    /// The order in which paths are tried [default: auto]
    #[arg(long, value_name = "NAME", help_heading = "Search")]
    pub search: Option<Search>,
    /// Seed for the search's random choices [default: 0]
    #[arg(long, value_name = "N", help_heading = "Search")]
    pub seed: Option<u64>,
    /// The share of random picks in a priority search that a protocol guides [default: 0.2]
    #[arg(long, value_name = "FRACTION", help_heading = "Search")]
    pub random_share: Option<f64>,
    /// Input to try first: a file for standard input, a witness, or a folder of either [default: none]
    #[arg(long, value_name = "PATH", help_heading = "Search")]
    pub seed_input: Vec<PathBuf>,
    /// Stop searching a program after this many paths [default: no limit]
    #[arg(long, value_name = "N", help_heading = "Search")]
    pub max_paths: Option<u64>,
    /// Follow at most this many input-dependent branches on one path [default: no limit]
    #[arg(long, value_name = "N", help_heading = "Search")]
    pub max_depth: Option<u32>,
    /// Give up on one solver query after this long [default: 2]
    #[arg(long, value_name = "SECONDS", help_heading = "Search")]
    pub query_timeout: Option<f64>,
    /// Give the program's SQLite queries the rows of this file, which is only read [default: any rows]
    #[arg(long, value_name = "FILE", help_heading = "Search")]
    pub database: Option<PathBuf>,
    /// Send the database at most this many queries for one program [default: no limit]
    #[arg(long, value_name = "N", help_heading = "Search")]
    pub max_queries: Option<u64>,
    /// Do not try each finding on a build with sanitizers, which may withdraw it [default: off]
    #[arg(long, help_heading = "Search")]
    pub no_sanitizers: bool,

    /// The C compiler, gcc or clang [default: the compilation database's, or else cc]
    #[arg(long, value_name = "PROGRAM", help_heading = "Project")]
    pub compiler: Option<PathBuf>,
    /// The compilation database [default: compile_commands.json in the project or its build folder]
    #[arg(long, value_name = "FILE", help_heading = "Project")]
    pub compile_commands: Option<PathBuf>,
    /// The build to learn flags from, if there is no compilation database [default: auto]
    #[arg(long, value_name = "SYSTEM", help_heading = "Project")]
    pub build: Option<System>,
    /// Pass this to cmake, meson setup, configure or else make; may be repeated [default: none]
    #[arg(
        long = "build-argument",
        value_name = "WORD",
        allow_hyphen_values = true,
        help_heading = "Project"
    )]
    pub build_arguments: Vec<String>,
    /// Report nothing in these paths, though their code still runs; may be repeated [default: none]
    #[arg(long, value_name = "GLOB", help_heading = "Project")]
    pub exclude: Vec<String>,
    /// Let the program read this file or folder as it is, not as input; may be repeated [default: none]
    #[arg(long = "real-file", value_name = "PATH", help_heading = "Project")]
    pub real_files: Vec<PathBuf>,
    /// Leave out the findings that this file lists [default: breachpoint-baseline.json, if the project has it]
    #[arg(long, value_name = "FILE", help_heading = "Project")]
    pub baseline: Option<PathBuf>,
    /// Take what this function gives as input, as `name` or `name(_, buffer, size)`; may be repeated [default: none]
    #[arg(long, value_name = "FUNCTION", help_heading = "Project")]
    pub source: Vec<Pattern>,
    /// Treat this function as malloc or free, as `name(_, size)` or `name(block)`; may be repeated [default: none]
    #[arg(long, value_name = "FUNCTION", help_heading = "Project")]
    pub allocator: Vec<Pattern>,
    /// Keep the cache under this size [default: 1024]
    #[arg(long, value_name = "MEGABYTES", help_heading = "Project")]
    pub cache_limit: Option<u64>,
    /// Flags for the compiler, after the project's own; -l, -L and libraries go to the linker
    #[arg(last = true, value_name = "COMPILER_FLAG")]
    pub flags: Vec<String>,

    #[arg(skip)]
    pub protocol: Vec<protocol::Rule>,
}

impl Settings {
    /// Reads a `breachpoint.toml`. Its relative paths start from its own folder.
    pub fn read(file: &Path) -> Result<Settings, Error> {
        let text = fs::read(file).map_err(|error| Error::Read(file.to_owned(), error))?;
        let settings = Settings::parse(&String::from_utf8_lossy(&text))
            .map_err(|message| Error::Malformed { file: file.to_owned(), message })?;
        Ok(settings.anchored(file.parent().unwrap_or(file)))
    }

    fn parse(text: &str) -> Result<Settings, String> {
        let table: toml::Table = toml::from_str(text).map_err(|error| error.to_string())?;
        table.keys().try_for_each(|key| check_key(key))?;
        toml::from_str(text).map_err(|error| error.to_string())
    }

    /// Reads an editor's settings, which have the keys of `breachpoint.toml`.
    pub fn from_json(json: serde_json::Value) -> Result<Settings, Error> {
        let mut keys = json.as_object().into_iter().flat_map(|object| object.keys());
        keys.try_for_each(|key| check_key(key)).map_err(Error::Request)?;
        serde_json::from_value(json).map_err(|error| Error::Request(error.to_string()))
    }

    /// With relative paths taken from `base`.
    pub fn anchored(mut self, base: &Path) -> Settings {
        // A bare program name is for PATH to find.
        let compiler = self.compiler.iter_mut().filter(|program| program.components().count() > 1);
        let files = self.compile_commands.iter_mut().chain(&mut self.baseline).chain(&mut self.seed_input);
        for path in compiler.chain(files).chain(&mut self.real_files).chain(&mut self.database) {
            *path = base.join(&path);
        }
        flags::anchor(&mut self.flags, base);
        self
    }

    /// This layer on top of `below`. Lists add to those below, except for `entry`.
    pub fn over(self, below: Settings) -> Settings {
        Settings {
            timeout: self.timeout.or(below.timeout),
            no_sanitizers: self.no_sanitizers || below.no_sanitizers,
            jobs: self.jobs.or(below.jobs),
            checks: [below.checks, self.checks].concat(),
            entry: if self.entry.is_empty() { below.entry } else { self.entry },
            contract: [below.contract, self.contract].concat(),
            setup: [below.setup, self.setup].concat(),
            sites: self.sites.or(below.sites),
            merge: self.merge.or(below.merge),
            search: self.search.or(below.search),
            seed: self.seed.or(below.seed),
            random_share: self.random_share.or(below.random_share),
            protocol: [below.protocol, self.protocol].concat(),
            seed_input: [below.seed_input, self.seed_input].concat(),
            max_paths: self.max_paths.or(below.max_paths),
            max_depth: self.max_depth.or(below.max_depth),
            query_timeout: self.query_timeout.or(below.query_timeout),
            database: self.database.or(below.database),
            max_queries: self.max_queries.or(below.max_queries),
            compiler: self.compiler.or(below.compiler),
            compile_commands: self.compile_commands.or(below.compile_commands),
            build: self.build.or(below.build),
            build_arguments: [below.build_arguments, self.build_arguments].concat(),
            exclude: [below.exclude, self.exclude].concat(),
            real_files: [below.real_files, self.real_files].concat(),
            baseline: self.baseline.or(below.baseline),
            source: [below.source, self.source].concat(),
            allocator: [below.allocator, self.allocator].concat(),
            cache_limit: self.cache_limit.or(below.cache_limit),
            flags: [below.flags, self.flags].concat(),
        }
    }

    pub fn timeout(&self) -> Result<Duration, Error> {
        duration("timeout", self.timeout.unwrap_or(10.0))
    }

    pub fn query_timeout(&self) -> Result<Duration, Error> {
        duration("query-timeout", self.query_timeout.unwrap_or(2.0))
    }

    pub fn random_share(&self) -> Result<f64, Error> {
        match self.random_share.unwrap_or(0.2) {
            share @ 0.0..=1.0 => Ok(share),
            share => Err(Error::Request(format!("`random-share` must be from 0 to 1, not {share}"))),
        }
    }

    /// Whether the search is meant to take the same course each time.
    pub(crate) fn is_steady(&self) -> bool {
        self.max_paths.is_some() || self.database.is_some()
    }

    pub fn jobs(&self) -> usize {
        self.jobs.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get)
    }

    pub fn cache_limit_bytes(&self) -> u64 {
        self.cache_limit.unwrap_or(1024).saturating_mul(1 << 20)
    }

    /// A list that starts by leaving something out starts from the default checks.
    pub fn checks(&self) -> Result<Checks, Error> {
        let subtracts = self.checks.first().is_none_or(|word| word.trim().starts_with('-'));
        let mut checks = if subtracts { Checks::default() } else { Checks::NONE };
        for word in self.checks.iter().map(|word| word.trim()) {
            checks = match word.strip_prefix('-') {
                Some(name) => checks_named(name)?.iter().fold(checks, Checks::without),
                None => checks_named(word)?.iter().fold(checks, Checks::with),
            };
        }
        if checks.is_empty() {
            return Err(Error::Request("`checks` leaves nothing to check".to_owned()));
        }
        Ok(checks)
    }
}

fn duration(key: &str, seconds: f64) -> Result<Duration, Error> {
    const YEAR: f64 = 365.0 * 24.0 * 3600.0;
    if seconds > 0.0 {
        Ok(Duration::from_secs_f64(seconds.min(YEAR)))
    } else {
        Err(Error::Request(format!("`{key}` must be more than 0 seconds, not {seconds}")))
    }
}

fn checks_named(name: &str) -> Result<Checks, Error> {
    let all = Check::ALL.iter().copied();
    match (name, all.clone().find(|check| check.name() == name)) {
        (_, Some(check)) => Ok(Checks::NONE.with(check)),
        ("default", _) => Ok(Checks::default()),
        ("all", _) => Ok(all.collect()),
        _ => {
            let names: Vec<&str> = all.map(Check::name).chain(["default", "all"]).collect();
            Err(Error::Request(unknown("check", name, &names)))
        }
    }
}

fn check_key(key: &str) -> Result<(), String> {
    let schema = serde_json::to_value(Settings::default()).unwrap_or_default();
    let keys: Vec<&str> = schema.as_object().into_iter().flatten().map(|(key, _)| key.as_str()).collect();
    if keys.contains(&key) {
        Ok(())
    } else if key.contains("sandbox") {
        Err(format!(
            "`{key}` is not a setting: only --no-sandbox on the command line switches the sandbox off"
        ))
    } else {
        Err(unknown("key", key, &keys))
    }
}
