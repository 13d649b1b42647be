//! Runs the program for a search, and stores what that finds.

use std::time::{Duration, Instant};

use explore::{Proof, Start};
use ir::{FunctionId, Input, Process, Program};
use report::witness::{self, Metadata};
use report::{Entry, Finding, Report};
use target::Target;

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
    pub findings: Vec<Finding>,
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
            findings: Vec::new(),
        }
    }
}

impl explore::Host for Host<'_, '_> {
    type Error = Error;

    fn launch(&mut self, start: Start, input: &Input) -> Result<Box<dyn Process + '_>, Error> {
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
        let is_same = |known: &&Finding| known.place() == finding.place();
        if self.findings.iter().any(|known| is_same(&known)) {
            return Ok(());
        }
        // A place has one witness folder, which the first entry to get there has filled.
        if let Some(known) = self.earlier.iter().flat_map(|report| &report.findings).find(is_same) {
            self.findings.push(known.clone());
            return Ok(());
        }
        let metadata = Metadata {
            build: self.options.build.clone(),
            ..Metadata::new(finding.clone(), self.entry.1.clone())
        };
        finding.witness = witness::write(&self.options.out, &proof.input, &metadata)?;
        (self.progress)(Progress::Finding(finding.clone()));
        self.findings.push(finding);
        Ok(())
    }

    fn progress(&mut self, stats: &explore::Stats) {
        if self.told.elapsed() >= PROGRESS_EVERY {
            self.told = Instant::now();
            let earlier = self.earlier.iter().map(|report| &report.stats);
            let (paths, merged) =
                earlier.fold((stats.paths, stats.merged), |all, one| (all.0 + one.paths, all.1 + one.merged));
            (self.progress)(Progress::Paths { paths, merged });
        }
    }
}
