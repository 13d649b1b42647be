//! Runs many inputs natively, in a process of their own that goes back to its first input after each.

use instrument::fuzzer::{Feature, Sighting};
use instrument::{Event, Input};

use crate::session::Session;
use crate::{Binary, Debugger, Options};

/// A program that takes its process down in so many batches running is given up.
const MOST_DEATHS: u32 = 8;

pub struct Executor<'a> {
    binary: &'a Binary,
    options: Options,
    /// The address of the entry.
    entry: u64,
    session: Option<Session>,
    deaths: u32,
}

impl<'a> Executor<'a> {
    pub(crate) fn new(binary: &'a Binary, options: Options, entry: u64) -> Executor<'a> {
        Executor { binary, options, entry, session: None, deaths: 0 }
    }

    /// A process that waits at its first input.
    fn start(&self) -> Option<Session> {
        let mut session = Session::fuzzing(self.binary, &self.options).ok()?;
        session.enter(self.entry, &Input::new(), u64::MAX).ok()?;
        matches!(session.next(&mut Debugger::default(), &self.options), Event::Enter(_)).then_some(session)
    }
}

impl instrument::fuzzer::Executor for Executor<'_> {
    fn run(&mut self, inputs: &[Input]) -> Option<Vec<Sighting>> {
        let mut session = self.session.take().or_else(|| self.start())?;
        session.follow_host();
        session.collect_marks();
        session.channel().set_batch(inputs).ok()?;
        let mut sightings = Vec::new();
        // The program can write anything to the channel.
        let mut sight = |input: usize, feature: Feature| {
            sightings
                .extend((input < inputs.len() && feature.exists()).then_some(Sighting { input, feature }));
        };
        loop {
            match session.next(&mut Debugger::default(), &self.options) {
                Event::Note(word) => sight((word >> 32) as usize, Feature(word as u32)),
                Event::Enter(_) => break (self.session, self.deaths) = (Some(session), 0),
                _ => {
                    sight(session.channel().fuzzed(), Feature(0));
                    break self.deaths += 1;
                }
            }
        }
        (self.deaths < MOST_DEATHS).then_some(sightings)
    }

    fn sightings(&self, feature: Feature) -> u32 {
        self.session.as_ref().map_or(0, |session| session.channel().sightings(feature))
    }
}
