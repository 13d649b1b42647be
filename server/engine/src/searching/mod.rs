//! Searches one program: picks its sites, builds it, and explores its entries time slice by time slice.

mod campaign;
mod config;
pub mod database;
mod describe;
mod doubts;
pub(crate) mod finding;
mod host;
mod pool;
mod results;
mod runner;
mod runs;
mod tests;

use std::sync::{Arc, Mutex};
use std::time::Instant;

use checks::{Check, Checks};
use instrument::{Edges, Sites};
use ir::{Distances, Program};
use report::Seconds;
use report::lines::Lines;
use target::{Binary, Debugger};

pub(crate) use self::campaign::{Campaign, Played};
pub(crate) use self::results::add_unreached;
use crate::harnessed::Harnessed;
use crate::steering::Steering;
use crate::store::Store;
use crate::{Error, Job, Progress, Stage, Subject, semantics};

/// How to search one program.
pub(crate) struct Options<'a> {
    pub job: &'a Job<'a>,
    pub subject: &'a Subject,
    pub harness: Option<Arc<Harnessed>>,
    pub build: report::witness::Build,
    pub entries: Vec<report::Entry>,
    /// The lines that have run in this program.
    pub ran: Mutex<Lines>,
}

impl Options<'_> {
    /// A probe has the names of other entries, and inputs of its own.
    fn store(&self) -> Option<&Store> {
        self.job.store.as_ref().filter(|_| !self.subject.is_probe())
    }

    /// Counts the lines that have run, for the entry at this position. Returns whether any is new.
    fn tally(&self, prepared: &Prepared, entry: usize) -> bool {
        let is_test = self.subject.is_test(&self.entries[entry].function);
        self.job.tally.add(&prepared.binary, &prepared.program, is_test, &mut solver::lock(&self.ran))
    }
}

/// One worker's debuggers, which stay warm from one program to the next.
pub(crate) struct Debuggers {
    debugger: Debugger,
    /// For the workers that help a search.
    spare: Vec<Debugger>,
}

impl Debuggers {
    pub fn start() -> Result<Debuggers, Error> {
        Ok(Debuggers { debugger: Debugger::start()?, spare: Vec::new() })
    }
}

/// A program that is ready to run.
struct Prepared {
    program: Program,
    sites: Sites,
    edges: Edges,
    binary: Binary,
    semantics: symbolic::Semantics,
    checks: Checks,
    /// To the lines that are aimed at, if it has any.
    distances: Option<Arc<Distances>>,
}

impl Prepared {
    fn entry(&self, function: ir::FunctionId) -> symbolic::Entry<'_> {
        symbolic::Entry { function, semantics: &self.semantics }
    }

    /// Adds the program's own libraries to the options, and the time taken to `seconds`.
    fn of(
        options: &mut Options,
        seconds: &mut Seconds,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<Prepared, Error> {
        let (job, start) = (options.job, Instant::now());
        progress(Progress::Stage(Stage::Taint));
        let (mut program, mut checks) = (options.subject.link(job.settings)?, job.settings.checks()?);
        if !checks.contains(Check::UninitializedRead) {
            crate::shims::unset::make_input(&mut program);
        }
        if let Some(pursuit) = &job.pursuit {
            (program, checks) =
                (pursuit.plant(program, &options.subject.units[0].source)?, checks.with(Check::Crash));
        }
        let distances = job.aim.distances(&program).map(Arc::new);
        let scope = semantics::Scope {
            everything: job.verify || job.watches_every_line(),
            may_fail: options.subject.may_fail(),
            steering: distances
                .clone()
                .filter(|_| job.aim.is_asked)
                .map(|distances| Steering { distances, tells_leaks_apart: job.aim.has_revision }),
        };
        let (sites, mut semantics) = semantics::of(&program, job.settings, checks, scope);
        let taint = start.elapsed();
        progress(Progress::Stage(Stage::Build));
        let mut toolchain = target::Toolchain {
            compiler: options.subject.units[0].source.compiler.clone(),
            link_flags: job.link_flags.iter().cloned().chain(database::link_flag(&program)).collect(),
            cache: job.cache.clone(),
            jobs: job.settings.jobs(),
        };
        // Another machine's compiler and libraries make nothing that runs here.
        let is_foreign = program.abi.is_foreign();
        if is_foreign {
            (toolchain.compiler, toolchain.link_flags) = (discovery::DEFAULT_COMPILER.into(), Vec::new());
        }
        let mut binary = target::build(&program, &sites, &toolchain)?;
        // The build's libraries serve only for what is still undefined. One of them may not be installed.
        if !is_foreign && !binary.stubs().is_empty() && !options.subject.libraries.is_empty() {
            let mut wider = toolchain.clone();
            wider.link_flags.extend(options.subject.libraries.iter().cloned());
            if let Ok(better) = target::build(&program, &sites, &wider) {
                (binary, toolchain) = (better, wider);
            }
        }
        for (index, function) in program.functions.iter().enumerate() {
            if binary.stubs().contains(&function.name) {
                semantics
                    .bind(ir::FunctionId::new(index), symbolic::Binding { spec: &models::STUB, unit: 1 });
            }
        }
        let wraps = options.subject.wrapped.iter().map(|symbol| format!("-Wl,--wrap={symbol}"));
        options.build.link_flags = toolchain.link_flags.into_iter().chain(wraps).collect();
        seconds.taint += taint.as_secs_f64();
        seconds.build += (start.elapsed() - taint).as_secs_f64();
        let mut edges = Edges::of(&program, &sites);
        distances.iter().for_each(|distances| edges.aim(&program, distances));
        Ok(Prepared { edges, program, sites, binary, semantics, checks, distances })
    }
}

/// What every worker needs.
struct Built<'a> {
    pub prepared: &'a Prepared,
    pub layout: instrument::Layout,
    pub run_options: target::Options,
    pub options: &'a Options<'a>,
    pub fuzzer: &'a Mutex<explore::Fuzzer>,
}
