//! Runs the program for one worker of a search.

use std::time::Instant;

use explore::Start;
use instrument::{Input, Process};
use ir::FunctionId;
use target::{Fuzzer, Target};

use crate::Error;

pub struct Runner<'r, 't> {
    target: &'r mut Target<'t>,
    fuzzer: Fuzzer<'t>,
    entry: FunctionId,
    /// A confirmation may go on this long past the end of the turn.
    turn: (Instant, std::time::Duration),
    pub database: Option<&'r mut rows::Database>,
}

impl<'r, 't> Runner<'r, 't> {
    pub fn new(
        target: &'r mut Target<'t>,
        entry: FunctionId,
        deadline: Instant,
        config: &explore::Config,
    ) -> Self {
        target.set_deadline(deadline);
        Runner { fuzzer: target.fuzzer(entry), target, entry, turn: (deadline, config.grace), database: None }
    }
}

impl explore::Runner for Runner<'_, '_> {
    type Error = Error;

    fn launch(&mut self, start: Start, input: &Input) -> Result<Box<dyn Process + '_>, Error> {
        let run = match start {
            Start::Entry => self.target.start(self.entry, input)?,
            Start::Fork => self.target.resume(input)?,
            Start::Debugged(event) => {
                self.target.set_deadline(self.turn.0.max(Instant::now() + self.turn.1));
                self.target.confirm(self.entry, input, event)?
            }
        };
        #[cfg(test)]
        let run = crate::fuzz::events::garbled(run);
        Ok(Box::new(run))
    }

    fn fuzzer(&mut self) -> &mut dyn instrument::fuzzer::Fuzzer {
        &mut self.fuzzer
    }

    fn database(&mut self) -> Option<&mut rows::Database> {
        self.database.as_deref_mut()
    }
}
