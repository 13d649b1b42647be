//! Hands one program to the engine.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use report::witness::{Build, BuildSource};
use report::{Entry, Report};

use crate::engine::{Engine, Options};
use crate::{Error, Progress, Sandbox, Settings, Source, Subject, catch_panic, folders};

/// How to search, whatever the program.
#[derive(Clone)]
pub struct Job<'a> {
    pub settings: &'a Settings,
    pub sandbox: Sandbox,
    pub verify: bool,
    pub seeds: Vec<ir::Input>,
    /// Where witnesses go.
    pub out: PathBuf,
    pub tree: Option<PathBuf>,
    pub link_flags: Vec<String>,
    pub products: crate::Products,
    pub cancel: Arc<AtomicBool>,
}

/// Searches one program after another, with a debugger that stays warm.
#[derive(Default)]
pub struct Searcher {
    engine: Option<Engine>,
}

impl Searcher {
    /// Starts the debugger in the background, unless it runs.
    pub fn warm_up(&mut self) -> Result<(), Error> {
        self.engine = Some(self.engine.take().map_or_else(Engine::start, Ok)?);
        Ok(())
    }

    /// One report for each of the subject's entries.
    pub fn search(
        &mut self,
        subject: &Subject,
        job: &Job,
        deadline: Instant,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<Vec<Report>, Error> {
        let validated = || subject.units.iter().try_for_each(|unit| unit.validated());
        // An engine that fails is dropped, and the next search starts a new one.
        let mut engine = self.engine.take().map_or_else(Engine::start, Ok)?;
        let result = catch_panic(|| {
            let (program, mut options) = (subject.link(job.settings)?, options(subject, job, deadline)?);
            for flags in [&mut options.toolchain.link_flags, &mut options.build.link_flags] {
                flags.extend(crate::engine::database::link_flag(&program));
            }
            engine.run(&program, &options, &mut |step| {
                // The compiler has checked the source beside the stages so far.
                if matches!(step, Progress::Stage(stage) if stage != crate::Stage::Search)
                    || validated().is_ok()
                {
                    progress(step);
                } else {
                    job.cancel.store(true, std::sync::atomic::Ordering::Relaxed);
                }
            })
        });
        self.engine = result.is_ok().then_some(engine);
        validated().and(result)
    }
}

/// A program with real files runs in its project's folder, so that its relative paths do not depend on ours.
pub(crate) fn real_files(build: &Build) -> target::RealFiles {
    let first = build.sources.first().filter(|_| !build.real_files.is_empty());
    let folder = first.map(|source| crate::project_root(&source.path));
    target::RealFiles { paths: build.real_files.clone(), folder }
}

pub(crate) fn options<'a>(subject: &Subject, job: &Job<'a>, deadline: Instant) -> Result<Options<'a>, Error> {
    let Job { settings, sandbox, verify, seeds, out, tree, link_flags, products, cancel } = job.clone();
    let root = &subject.units[0].source;
    let sources = subject.units.iter().map(|unit| {
        let Source { path, spelling, directory, compiler, flags, own_folders } = unit.source.clone();
        let spelling = Some(spelling).filter(|spelling| *spelling != path);
        BuildSource { path, spelling, directory, compiler, flags, own_folders }
    });
    let entry = |name: &String| Entry { function: name.clone(), file: root.path.clone() };
    Ok(Options {
        settings,
        sandbox,
        verify,
        deadline,
        cancel,
        seeds,
        out,
        tree,
        products,
        harness: subject.units[0].harness.clone(),
        build: Build {
            sources: sources.collect(),
            link_flags: link_flags.clone(),
            driver: String::new(),
            checks: settings.checks.clone(),
            protocols: settings.protocol.iter().map(|rule| serde_json::json!(rule)).collect(),
            real_files: settings.real_files.clone(),
        },
        toolchain: target::Toolchain {
            compiler: root.compiler.clone(),
            link_flags,
            cache: folders::cache()?,
        },
        entries: subject.entries.iter().map(entry).collect(),
    })
}
