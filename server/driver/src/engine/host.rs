//! Runs the program for a search, and stores what that finds.

use std::time::{Duration, Instant};

use explore::{Proof, Start};
use ir::{FunctionId, Input, Process, Program};
use report::witness::{self, Metadata};
use report::{Entry, Finding, Gap, Report};
use target::Target;

use super::runs::Candidates;
use super::{Options, finding};
use crate::{Error, Progress};

const PROGRESS_EVERY: Duration = Duration::from_millis(50);

pub struct Host<'h, 't> {
    target: &'h mut Target<'t>,
    program: &'h Program,
    entry: (FunctionId, &'h Entry),
    options: &'h Options<'h>,
    /// Of the entries before this one.
    earlier: &'h [Report],
    progress: &'h mut dyn FnMut(Progress),
    told: Instant,
    /// A function that is defined nowhere, and that this entry may call.
    stand_in: Option<String>,
    /// The end of a turn that a confirmation may overrun.
    pub deadline: Option<Instant>,
    pub findings: Vec<Finding>,
    /// Faults that may only follow from a stand-in.
    pub doubts: Vec<Gap>,
    pub candidates: Candidates,
    pub database: Option<&'h mut rows::Database>,
}

impl<'h, 't> Host<'h, 't> {
    pub fn new(
        target: &'h mut Target<'t>,
        program: &'h Program,
        entry: (FunctionId, &'h Entry),
        options: &'h Options,
        earlier: &'h [Report],
        progress: &'h mut dyn FnMut(Progress),
    ) -> Self {
        Host {
            target,
            program,
            entry,
            options,
            earlier,
            progress,
            told: Instant::now(),
            stand_in: None,
            deadline: None,
            findings: Vec::new(),
            database: None,
            doubts: Vec::new(),
            candidates: Candidates::default(),
        }
    }

    fn plan(&self) -> Option<&'h harness::Plan> {
        self.options.harness.as_ref()?.plan(&self.entry.1.function)
    }

    /// Code is often checked without the files or the libraries that it calls.
    pub fn note_stand_ins(&mut self, names: &[String]) {
        if !names.is_empty() {
            let (functions, globals) = harness::reach(self.program, self.entry.0);
            let functions = functions.into_iter().map(|id| &self.program.function(id).name);
            let mut reached = functions.chain(globals.into_iter().map(|id| &self.program.global(id).name));
            self.stand_in = reached.find(|name| names.contains(name)).cloned();
        }
    }
}

impl explore::Host for Host<'_, '_> {
    type Error = Error;

    fn launch(&mut self, start: Start, input: &Input) -> Result<Box<dyn Process + '_>, Error> {
        if let (Some(deadline), Start::Debugged(_)) = (self.deadline, start) {
            self.target.set_deadline(deadline.max(Instant::now() + super::turns::GRACE));
        }
        if self.options.products.are_wanted() {
            self.candidates.starts(input);
        }
        let run = match start {
            Start::Entry => self.target.start(self.entry.0, input)?,
            Start::Fork => self.target.resume(input)?,
            Start::Debugged(event) => self.target.confirm(self.entry.0, input, event)?,
        };
        #[cfg(test)]
        let run = crate::fuzz::events::garbled(run);
        Ok(Box::new(run))
    }

    fn found(&mut self, proof: Proof) -> Result<(), Error> {
        let mut finding = finding::of(self.program, &proof);
        let mut build = self.options.build.clone();
        // A zero from a stand-in, or an argument that it did not fill in, explains all but an input's overrun.
        let is_driven = self.plan().is_some();
        let is_overrun =
            finding.kind == ir::Check::OutOfBounds.kind() && (is_driven || !proof.reads.is_empty());
        let is_doubtful = !is_overrun && (is_driven || proof.fault.follows_guess || proof.fault.is_signal);
        if let Some(name) = self.stand_in.as_ref().filter(|_| is_doubtful) {
            let message = format!("a possible `{}` may only be for want of `{name}`", finding.kind);
            self.doubts.push(Gap { kind: "undefined".to_owned(), message, location: Some(finding.location) });
            return Ok(());
        }
        if let Some(plan) = self.plan() {
            finding::from_driver(&mut finding, plan, &proof.input);
            build.driver = format!("{}{}", harness::PRELUDE, plan.driver(false));
        }
        let is_same = |known: &&Finding| known.place() == finding.place();
        if self.findings.iter().any(|known| is_same(&known)) {
            return Ok(());
        }
        // A place has one witness folder, which the first entry to get there has filled.
        if let Some(known) = self.earlier.iter().flat_map(|report| &report.findings).find(is_same) {
            self.findings.push(known.clone());
            return Ok(());
        }
        super::database::name_row(&mut finding, self.program, &proof, self.database.as_deref_mut());
        let metadata = Metadata { build, ..Metadata::new(finding.clone(), self.entry.1.clone()) };
        finding.witness = witness::write(&self.options.out, &proof.input, &metadata)?;
        (self.progress)(Progress::Finding(finding.clone()));
        self.findings.push(finding);
        Ok(())
    }

    fn database(&mut self) -> Option<&mut rows::Database> {
        self.database.as_deref_mut()
    }

    fn progress(&mut self, stats: &explore::Stats) {
        self.candidates.ends(stats.covered);
        if self.told.elapsed() >= PROGRESS_EVERY {
            self.told = Instant::now();
            let earlier = self.earlier.iter().map(|report| &report.stats);
            let (paths, merged) =
                earlier.fold((stats.paths, stats.merged), |all, one| (all.0 + one.paths, all.1 + one.merged));
            (self.progress)(Progress::Paths { paths, merged });
        }
    }
}
