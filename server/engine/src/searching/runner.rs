//! Runs the program for one worker of a search.

use std::time::Instant;

use explore::Start;
use instrument::{Input, Process};
use ir::FunctionId;
use target::{Executor, Target};

use super::Prepared;
use crate::Error;

pub struct Runner<'r, 't> {
    target: &'r mut Target<'t>,
    executor: Executor<'t>,
    entry: FunctionId,
    /// A confirmation may go on this long past the end of the time slice.
    time_slice: (Instant, std::time::Duration),
    pub database: Option<&'r mut rows::Database>,
}

impl<'r, 't> Runner<'r, 't> {
    pub(super) fn new(
        target: &'r mut Target<'t>,
        (prepared, entry): (&'t Prepared, FunctionId),
        deadline: Instant,
        config: &explore::Config,
    ) -> Self {
        target.set_deadline(deadline);
        Runner {
            executor: target.executor(entry, &prepared.sites, &prepared.edges),
            target,
            entry,
            time_slice: (deadline, config.grace),
            database: None,
        }
    }
}

impl explore::Runner for Runner<'_, '_> {
    type Error = Error;

    fn launch(&mut self, start: Start, input: &Input) -> Result<Box<dyn Process + '_>, Error> {
        let run = match start {
            Start::Entry => self.target.start(self.entry, input)?,
            Start::Fork => self.target.resume(input)?,
            Start::Debugged(event) => {
                self.target.set_deadline(self.time_slice.0.max(Instant::now() + self.time_slice.1));
                self.target.confirm(self.entry, input, event)?
            }
        };
        #[cfg(test)]
        let run = crate::fuzz::events::garbled(run);
        Ok(Box::new(run))
    }

    fn executor(&mut self) -> &mut dyn instrument::fuzzer::Executor {
        &mut self.executor
    }

    fn database(&mut self) -> Option<&mut rows::Database> {
        self.database.as_deref_mut()
    }
}
