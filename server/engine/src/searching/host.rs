//! Stores what a search finds, and tells of its progress.

use std::ops::ControlFlow;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use explore::{Proof, Start};
use instrument::{Input, Process};
use ir::{FunctionId, Program};
use report::witness::{self, Metadata};
use report::{Entry, Finding, Gap, Report, Severity};

use super::doubts::Doubts;
use super::runner::Runner;
use super::{Options, Prepared, finding};
use crate::goal::Pursuit;
use crate::schedule::TimeSlice;
use crate::searching::Built;
use crate::{Error, Progress, Totals};

const PROGRESS_EVERY: Duration = Duration::from_millis(50);

pub struct Host<'h, 't> {
    runner: Runner<'h, 't>,
    program: &'h Program,
    entry: &'h Entry,
    options: &'h Options<'h>,
    time_slice: &'h TimeSlice,
    begun: Instant,
    prepared: &'h Prepared,
    /// When a line last ran that was new.
    gained: Instant,
    /// Of the program's earlier time slices.
    earlier: &'h [Report],
    /// Of the searches of this entry that are over.
    carried: Totals,
    progress: &'h mut dyn FnMut(Progress),
    told: Instant,
    doubts: Doubts<'h>,
    findings: Vec<Finding>,
    witnesses: Vec<Input>,
    /// Faults that may only follow from how the program was put together.
    unconfirmed: Vec<Gap>,
}

impl<'h, 't> Host<'h, 't> {
    pub(super) fn new(
        runner: Runner<'h, 't>,
        built: &'h Built,
        (id, entry, time_slice): (FunctionId, &'h Entry, &'h TimeSlice),
        earlier: &'h [Report],
        progress: &'h mut dyn FnMut(Progress),
    ) -> Self {
        let begun = Instant::now();
        Host {
            runner,
            program: &built.prepared.program,
            time_slice,
            begun,
            prepared: built.prepared,
            gained: begun,
            entry,
            options: built.options,
            earlier,
            carried: Totals::default(),
            progress,
            told: Instant::now(),
            doubts: Doubts::new(built.options, built.prepared, (id, entry)),
            findings: Vec::new(),
            witnesses: Vec::new(),
            unconfirmed: Vec::new(),
        }
    }

    fn plan(&self) -> Option<&'h harness::Plan> {
        self.options.harness.as_ref()?.plan(&self.entry.function)
    }

    pub fn carry_over(&mut self, stats: &explore::Stats) {
        self.carried = Totals::default().with_runs(stats.paths, stats.merged, stats.native_runs);
    }

    /// Whether new code has run in the second half of the time slice.
    pub fn is_gaining(&self) -> bool {
        self.gained.elapsed() < self.begun.elapsed() / 2
    }

    pub fn finish(self) -> (Vec<Finding>, Vec<Gap>, Vec<Input>) {
        (self.findings, self.unconfirmed, self.witnesses)
    }

    fn build_for_debugger(&self, proof: &Proof, finding: &Finding) -> Result<(), Error> {
        let Some(builds) = &self.options.job.debuggable else { return Ok(()) };
        let (Prepared { program, sites, binary, .. }, point) = (self.prepared, proof.fault.key.point);
        let units = &self.options.subject.units;
        let path = &program.units[program.function(point.function).unit.index()].path;
        let unit = units.iter().find(|unit| unit.source.path == *path).unwrap_or(&units[0]);
        // The runtime stops at a signal by itself.
        let stop = (point, if proof.fault.is_signal() { 0 } else { proof.visits });
        let run = (program.entries[self.time_slice.entry], stop);
        let build = binary.for_debugging((program, sites), run, unit.source.command(&["-E", "-dM"]))?;
        solver::lock(builds).push((finding.place(), build));
        Ok(())
    }

    /// Ends the analysis, whose line this run has reached.
    fn arrive(&self, pursuit: &Pursuit, mut run: Finding, input: &Input) -> Result<(), Error> {
        (run.kind, run.cwe, run.message) =
            ("reached".to_owned(), 0, "this input reaches the line".to_owned());
        self.plan().into_iter().for_each(|plan| finding::from_harness(&mut run, plan, input));
        let mut known = solver::lock(&pursuit.run);
        if known.is_none() {
            run.witness = witness::write(
                &self.options.job.out,
                input,
                &Metadata::new(run.clone(), self.entry.clone()),
            )?;
            // There is no fault to replay.
            _ = std::fs::remove_file(run.witness.join(witness::METADATA));
            *known = Some(run);
        }
        self.options.job.cancel.store(true, Ordering::Relaxed);
        Ok(())
    }
}

impl explore::Runner for Host<'_, '_> {
    type Error = Error;

    fn launch(&mut self, start: Start, input: &Input) -> Result<Box<dyn Process + '_>, Error> {
        self.runner.launch(start, input)
    }

    fn executor(&mut self) -> &mut dyn instrument::fuzzer::Executor {
        self.runner.executor()
    }

    fn database(&mut self) -> Option<&mut rows::Database> {
        self.runner.database()
    }
}

impl explore::Host for Host<'_, '_> {
    fn found(&mut self, proof: Proof) -> Result<(), Error> {
        let mut finding = finding::of(self.program, &proof);
        if let Some(pursuit) =
            self.options.job.pursuit.as_ref().filter(|_| Pursuit::is_met(self.program, proof.fault.key.point))
        {
            return self.arrive(pursuit, finding, &proof.input);
        }
        let mut build = self.options.build.clone();
        if let Some(gap) = self.doubts.about(&proof, &finding) {
            self.unconfirmed.push(gap);
            return Ok(());
        }
        if let Some(plan) = self.plan() {
            finding::from_harness(&mut finding, plan, &proof.input);
            build.driver = format!("{}{}", harness::PRELUDE, plan.harness(false));
        }
        self.build_for_debugger(&proof, &finding)?;
        self.witnesses.push(proof.input.clone());
        // A place has one witness, from the first entry to get there, unless a later one turns a warning into an error.
        let mut published = solver::lock(&self.options.job.published);
        let is_as_good =
            |known: &&Finding| known.severity == Severity::Error || finding.severity == Severity::Warning;
        let mut out = self.options.job.out.clone();
        if self.options.subject.is_probe() {
            // The revision may have taken one way to a place, and not another.
            let way = (self.options.subject.manner as u8, &self.entry.function, proof.fault.key);
            out.push(format!("probe-{:08x}", symbolic::hash(way) as u32));
        } else if let Some(known) = published.get(&finding.place()).filter(is_as_good) {
            // A change may bring an old fault to another entry or another way, and only a witness of that can show it.
            let start =
                |own: &Finding| own.stack.last().map(|frame| (frame.file.clone(), frame.function.clone()));
            if !self.options.job.aim.is_asked
                || start(known) == start(&finding) && proof.fault.ways.is_empty()
            {
                self.findings.push(known.clone());
                return Ok(());
            }
            out.push(format!(
                "from-{:08x}",
                symbolic::hash((start(&finding), &self.entry.function, &proof.fault.ways)) as u32
            ));
        }
        super::database::name_row(&mut finding, self.program, &proof, self.runner.database.as_deref_mut());
        let metadata = Metadata { build, ..Metadata::new(finding.clone(), self.entry.clone()) };
        finding.witness = witness::write(&out, &proof.input, &metadata)?;
        // No allocation fails in a build with sanitizers.
        if proof.fault.is_evident && !self.prepared.checks.contains(checks::Check::AllocationFailure) {
            solver::lock(&self.options.job.evident).insert(finding.witness.clone());
        }
        if out == self.options.job.out {
            published.insert(finding.place(), finding.clone());
        }
        drop(published);
        (self.progress)(Progress::Finding(finding.clone()));
        self.findings.push(finding);
        Ok(())
    }

    fn progress(&mut self, stats: &explore::Stats) -> ControlFlow<()> {
        if self.told.elapsed() >= PROGRESS_EVERY {
            self.told = Instant::now();
            let earlier = self.earlier.iter().map(|report| &report.stats);
            let own = self.carried.with_runs(stats.paths, stats.merged, stats.native_runs);
            (self.progress)(Progress::Totals(
                earlier.fold(own, |all, one| all.with_runs(one.paths, one.merged, one.native_runs)),
            ));
        }
        if self.options.tally(self.prepared, self.time_slice.entry) {
            self.gained = Instant::now();
        }
        let is_over = self.time_slice.is_over(self.begun.elapsed(), self.gained.elapsed());
        if is_over { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}
