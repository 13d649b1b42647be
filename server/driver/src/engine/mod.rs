//! Searches one linked program: picks its sites, builds it, and explores each entry.

pub mod database;
pub(crate) mod finding;
mod host;
pub mod protocols;
mod results;
mod runs;
mod tests;
mod turns;

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use ir::{Definition, Program};
use report::{Gap, Report};
use symbolic::{Context, Limits};
use target::{Debugger, Target};

use self::host::Host;
use self::results::Results;
pub(crate) use self::results::add_unreached;
use self::turns::Turns;
use crate::functions::Harness;
use crate::{Error, Merge, Progress, Sandbox, Search, Settings, SiteMode, Stage};

/// The sites that one run may pass after its first input.
const MAX_STEPS: u64 = 30_000_000;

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
}

impl Engine {
    pub fn start() -> Result<Engine, Error> {
        Ok(Engine { debugger: Debugger::start()? })
    }

    /// One report for each entry.
    pub fn run(
        &mut self,
        program: &Program,
        options: &Options,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<Vec<Report>, Error> {
        let (checks, mut config, start) = (options.settings.checks()?, config(options)?, Instant::now());
        progress(Progress::Stage(Stage::Taint));
        let mut protocols = protocols::bind(program, options.settings, checks);
        let sites = sites(program, checks, &protocols, options.verify || options.products.are_wanted());
        protocols::guide(&mut protocols, program, &sites, config.order);
        let protocols = std::rc::Rc::new(protocols);
        let taint = start.elapsed();
        progress(Progress::Stage(Stage::Build));
        let binary = target::build(program, &sites, &options.toolchain)?;
        let build = start.elapsed() - taint;
        progress(Progress::Stage(Stage::Search));
        // The time limit is the search's, so that a slow build cannot look like a fruitless search.
        let end = options.deadline + start.elapsed();
        let mut target = Target::launch(&mut self.debugger, &binary, program, run_options(options, end))?;

        let mut database = database::open(program, options, end)?;
        if database.is_some() {
            database::adapt(&mut config);
        }

        let (harness, is_tracing) = (options.harness.as_deref(), options.products.are_wanted());
        let weight = |entry: &report::Entry| harness.map_or(1, |harness| harness.weight(&entry.function));
        // A limit on paths is meant to give the same search on every machine, which a short turn would not.
        let (is_auto, is_counted) =
            (config.order == explore::Order::Auto, options.settings.max_paths.is_some());
        let in_two_rounds = harness.is_some() && !is_counted && (is_auto || options.entries.len() > 1);
        let mut turns = Turns::new(options.entries.iter().map(weight).collect(), end, in_two_rounds);
        let mut reports = vec![Report::default(); program.entries.len()];
        let (mut results, mut ran_out) = (Results::default(), false);
        while let Some((position, deadline)) = turns.next(ran_out, |entry| !reports[entry].entries.is_empty())
        {
            let (begun, id, entry) = (Instant::now(), program.entries[position], &options.entries[position]);
            let mut config = config.clone();
            // The default order starts deep, and a brief search does better to try each branch once.
            if is_auto && harness.is_some() && (turns.is_short() || is_counted) {
                config.order = explore::Order::Priority;
            }
            if let Some(harness) = harness.filter(|_| entry.function == harness::FUZZ_TARGET) {
                config.seeds.extend(harness.corpus.iter().cloned());
            }
            target.set_deadline(deadline);
            let limits = Limits { deadline, cancel: options.cancel.clone(), steps: MAX_STEPS };
            let mut cx = Context::new(program, &sites, target.layout().clone(), checks, limits);
            cx.protocols = protocols.clone();
            cx.marks = is_tracing.then(Default::default);
            let mut host = Host::new(&mut target, program, (id, entry), options, &reports, progress);
            host.deadline = Some(deadline).filter(|_| harness.is_some());
            host.note_stand_ins(binary.stand_ins());
            let issued = database.as_ref().map_or(0, |database| database.issued().len());
            host.database = database.as_mut();
            let searched = explore::search(&mut cx, id, &config, &mut host)?;
            if let (Some(file), Some(drawing)) = (&options.tree, &searched.drawing) {
                fs::write(file, drawing).map_err(|error| Error::Write(file.clone(), error))?;
            }
            let Host { findings, doubts, candidates, .. } = host;
            let mut report = Report { findings, entries: vec![entry.clone()], ..Report::default() };
            if let Some(database) = &database {
                database::describe(&mut report, program, &database.issued()[issued..], &searched.rows);
            }
            describe(&mut report, &cx, searched, begun);
            report.gaps.extend(doubts);
            ran_out = report.gaps.iter().any(|gap| gap.kind == "timeout");
            if let Some(plan) = harness.and_then(|harness| harness.plan(&entry.function)) {
                describe_function(&mut report, plan, program);
            }
            report.absorb(Report { gaps: Vec::new(), ..std::mem::take(&mut reports[position]) });
            reports[position] = report;
            if let Some(marks) = cx.marks.take() {
                let paused = Instant::now();
                results.touched.extend(marks);
                let must_return = harness.is_some_and(|harness| harness.observes && entry.function != "main");
                results.runs.extend(candidates.run(&mut cx, &mut target, (position, id), must_return)?);
                turns.extend(paused.elapsed());
            }
        }
        for report in &mut reports {
            report.gaps.extend(unseen(program, binary.stand_ins()));
            report.notes.extend(protocols::unknown_names(program, options.settings));
            report.notes.extend(database::unused(options, database.is_some()));
            report.finish();
        }
        if is_tracing {
            results.deliver(program, options, &mut reports)?;
        }
        if let Some(stats) = reports.first_mut().map(|report| &mut report.stats) {
            stats.sites = sites.count() as u64;
            (stats.seconds.taint, stats.seconds.build) = (taint.as_secs_f64(), build.as_secs_f64());
        }
        Ok(reports)
    }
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

fn config(options: &Options) -> Result<explore::Config, Error> {
    let settings = options.settings;
    Ok(explore::Config {
        merge: match settings.merge.unwrap_or_default() {
            Merge::Error if options.products.are_wanted() => explore::Merge::Branch,
            Merge::Error => explore::Merge::Error,
            Merge::Branch => explore::Merge::Branch,
            Merge::Context => explore::Merge::Context,
            Merge::Off => explore::Merge::Off,
        },
        order: match settings.search.unwrap_or_default() {
            Search::Auto => explore::Order::Auto,
            Search::DepthFirst => explore::Order::DepthFirst,
            Search::BreadthFirst => explore::Order::BreadthFirst,
            Search::Random => explore::Order::Random,
            Search::Priority => explore::Order::Priority,
            Search::Generational => explore::Order::Generational,
        },
        seed: settings.seed.unwrap_or(0),
        random_share: settings.random_share()?,
        max_paths: settings.max_paths.unwrap_or(u64::MAX),
        max_depth: settings.max_depth(),
        grace: if options.harness.is_some() { turns::GRACE } else { Default::default() },
        query_timeout: settings.query_timeout()?,
        seeds: options.seeds.clone(),
        draws_tree: options.tree.is_some(),
    })
}

fn run_options(options: &Options, deadline: Instant) -> target::Options {
    target::Options {
        mode: match options.settings.sites.unwrap_or_default() {
            SiteMode::Trace => target::SiteMode::Trace,
            SiteMode::Break => target::SiteMode::Break,
        },
        sandbox: if options.sandbox == Sandbox::On { target::Sandbox::On } else { target::Sandbox::Off },
        cancel: options.cancel.clone(),
        real_files: crate::search::real_files(&options.build),
        ..target::Options::until(deadline)
    }
}

fn describe(report: &mut Report, cx: &Context, searched: explore::Searched, begun: Instant) {
    let location = |point| finding::location(cx.program, cx.program.instr(point).span);
    let gap = |gap: symbolic::Gap| Gap {
        kind: gap.kind.to_owned(),
        message: gap.message,
        location: gap.point.map(location),
    };
    report.gaps = searched.gaps.into_iter().map(gap).collect();
    report.bounds = cx.bounds.iter().cloned().collect();
    let explore::Stats {
        paths,
        merged,
        queries,
        z3_queries,
        mismatches,
        divergences,
        solving,
        confirming,
        ..
    } = searched.stats;
    let seconds = report::Seconds {
        run: begun.elapsed().saturating_sub(solving + confirming).as_secs_f64(),
        solve: solving.as_secs_f64(),
        confirm: confirming.as_secs_f64(),
        ..Default::default()
    };
    let (branches, branches_covered) = (cx.directions(), cx.covered());
    report.stats = report::Stats {
        paths,
        merged,
        queries,
        z3_queries,
        mismatches,
        divergences,
        sites: 0,
        branches,
        branches_covered,
        seconds,
    };
}

/// Says which function each gap is about, and leaves the driver out of sight.
fn describe_function(report: &mut Report, plan: &harness::Plan, program: &Program) {
    let own = crate::entries::defined(program, plan.function())
        .map(|(_, function)| finding::location(program, function.span));
    for gap in &mut report.gaps {
        if gap.location.as_ref().is_none_or(|at| at.file.as_os_str() == frontend::GENERATED_FILE) {
            (gap.message, gap.location) = (format!("`{}`: {}", plan.function(), gap.message), own.clone());
        }
    }
    let function = plan.function().to_owned();
    report.functions.extend(own.map(|at| report::Frame { function, file: at.file, line: at.line }));
    report.bounds.extend(plan.bounds.iter().cloned());
    // These count the branches of all the drivers too.
    (report.stats.branches, report.stats.branches_covered) = (0, 0);
}

/// The code that runs may reach and the interpreter cannot see.
fn unseen(program: &Program, stand_ins: &[String]) -> Vec<Gap> {
    let native = program.functions.iter().filter_map(|function| {
        let Definition::Native { reason, .. } = &function.definition else { return None };
        let message = format!("`{}` runs as written, unchecked: {reason}", function.name);
        let location = Some(finding::location(program, function.span));
        Some(Gap { kind: "not-lowered".to_owned(), message, location })
    });
    let undefined = stand_ins.iter().map(|name| Gap {
        kind: "undefined".to_owned(),
        message: format!("`{name}` is defined nowhere, so a stand-in gives zero; name its file or library"),
        location: None,
    });
    native.chain(undefined).collect()
}
