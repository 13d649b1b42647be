//! Searches one linked program: picks its sites, builds it, and explores each entry.

mod config;
mod crew;
pub mod database;
mod describe;
pub(crate) mod finding;
mod host;
pub mod protocols;
mod results;
mod runner;
mod runs;
mod tests;
mod turns;

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use ir::Program;
use report::Report;
use target::{Debugger, Target};

use self::crew::{Built, Outcome};
use self::host::Host;
use self::results::Results;
pub(crate) use self::results::add_unreached;
use self::runner::Runner;
use self::turns::Turns;
use crate::functions::Harness;
use crate::{Error, Progress, Sandbox, Settings, Stage};

pub struct Options<'a> {
    pub settings: &'a Settings,
    pub sandbox: Sandbox,
    pub verify: bool,
    pub deadline: Instant,
    pub cancel: Arc<AtomicBool>,
    pub seeds: Vec<ir::Input>,
    pub out: PathBuf,
    pub tree: Option<PathBuf>,
    pub products: crate::Products,
    pub harness: Option<Arc<Harness>>,
    pub toolchain: target::Toolchain,
    pub build: report::witness::Build,
    pub entries: Vec<report::Entry>,
}

pub struct Engine {
    debugger: Debugger,
    /// For the workers that help a search.
    spare: Vec<Debugger>,
}

impl Engine {
    pub fn start() -> Result<Engine, Error> {
        Ok(Engine { debugger: Debugger::start()?, spare: Vec::new() })
    }

    /// One report for each entry.
    pub fn run(
        &mut self,
        program: &Program,
        options: &Options,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<Vec<Report>, Error> {
        let (checks, config, start) = (options.settings.checks()?, config::of(options)?, Instant::now());
        progress(Progress::Stage(Stage::Taint));
        let mut protocols = protocols::bind(program, options.settings, checks);
        let sites = sites(program, checks, &protocols, options.verify || options.products.are_wanted());
        protocols::guide(&mut protocols, program, &sites, config.order);
        let taint = start.elapsed();
        progress(Progress::Stage(Stage::Build));
        let binary = target::build(program, &sites, &options.toolchain)?;
        let build = start.elapsed() - taint;
        progress(Progress::Stage(Stage::Search));
        // The time limit is the search's, so that a slow build cannot look like a fruitless search.
        let run_options = config::for_runs(options, options.deadline + start.elapsed());
        let mut target = Target::launch(&mut self.debugger, &binary, program, run_options.clone())?;
        let (layout, protocols) = (target.layout().clone(), Arc::new(protocols));
        let built = Built {
            program,
            sites: &sites,
            binary: &binary,
            protocols,
            checks,
            layout,
            run_options,
            options,
        };
        self.spare.resize_with(self.spare.len().max(config.workers - 1), Debugger::default);

        let mut reports = search_entries(&built, config, &mut target, &mut self.spare, progress)?;
        if let Some(stats) = reports.first_mut().map(|report| &mut report.stats) {
            stats.sites = sites.count() as u64;
            (stats.seconds.taint, stats.seconds.build) = (taint.as_secs_f64(), build.as_secs_f64());
        }
        Ok(reports)
    }
}

fn search_entries(
    built: &Built,
    mut config: explore::Config,
    target: &mut Target,
    spare: &mut [Debugger],
    progress: &mut dyn FnMut(Progress),
) -> Result<Vec<Report>, Error> {
    let (program, options, end) = (built.program, built.options, built.run_options.deadline);
    let mut database = database::open(program, options, end)?;
    if database.is_some() {
        database::adapt(&mut config);
    }
    let harness = options.harness.as_deref();
    let mut turns = Turns::of(options, &config, end);
    let mut reports = vec![Report::default(); program.entries.len()];
    let (mut results, mut ran_out) = (Results::default(), false);
    while let Some((position, deadline)) = turns.next(ran_out, |entry| !reports[entry].entries.is_empty()) {
        let (begun, id, entry) = (Instant::now(), program.entries[position], &options.entries[position]);
        let config = config::for_turn(&config, options, entry, turns.is_short());
        let issued = database.as_ref().map_or(0, |database| database.issued().len());
        let mut runner = Runner::new(target, id, deadline, &config);
        runner.database = database.as_mut();
        let mut host = Host::new(runner, built, (id, entry), &reports, progress);
        let Outcome { searched, rows, mut cx } = built.search(id, config, deadline, &mut host, spare)?;
        if let (Some(file), Some(drawing)) = (&options.tree, &searched.drawing) {
            fs::write(file, drawing).map_err(|error| Error::Write(file.clone(), error))?;
        }
        let (findings, doubts) = host.finish();
        let mut report = Report { findings, entries: vec![entry.clone()], ..Report::default() };
        if let Some(database) = &database {
            database::describe(&mut report, program, &database.issued()[issued..], &rows);
        }
        describe::search(&mut report, &cx, &searched, begun);
        report.gaps.extend(doubts);
        ran_out = report.gaps.iter().any(|gap| gap.kind == "timeout");
        if let Some(plan) = harness.and_then(|harness| harness.plan(&entry.function)) {
            describe::function(&mut report, plan, program);
        }
        report.absorb(Report { gaps: Vec::new(), ..std::mem::take(&mut reports[position]) });
        reports[position] = report;
        if let Some(marks) = cx.marks.take() {
            let paused = Instant::now();
            results.touched.extend(marks);
            let must_return = harness.is_some_and(|harness| harness.observes && entry.function != "main");
            results.runs.extend(runs::repeat(searched.inputs, &mut cx, target, (position, id), must_return)?);
            turns.extend(paused.elapsed());
        }
    }
    for report in &mut reports {
        report.gaps.extend(describe::unseen(program, built.binary.stand_ins()));
        report.notes.extend(protocols::unknown_names(program, options.settings));
        report.notes.extend(database::unused(options, database.is_some()));
        report.finish();
    }
    if options.products.are_wanted() {
        results.deliver(program, options, &mut reports)?;
    }
    Ok(reports)
}

pub fn sites(
    program: &Program,
    checks: ir::Checks,
    protocols: &symbolic::Protocols,
    verify: bool,
) -> ir::Sites {
    taint::choose(
        program,
        &taint::Options {
            checks,
            effects: &symbolic::effects,
            watched: &|id| protocols.needs(id),
            everything: verify,
        },
    )
}
