//! A program can write anything into the buffer of its events. The search must end all the same.

use std::cell::RefCell;

use fastrand::Rng;
use instrument::{Ending, Event, Process, StackFrame};
use ir::Pc;

use super::{Bench, fuzz};

const PROGRAMS: &[&str] = &[
    include_str!("../../../../examples/scores.c"),
    include_str!("../../../../test-suites/programs/checks/lifetimes.c"),
    include_str!("../../../../test-suites/programs/inputs/from_argv.c"),
    include_str!("../../../../test-suites/programs/inputs/from_file.c"),
    include_str!("../../../../test-suites/programs/inputs/language_corners.c"),
    include_str!("../../../../test-suites/programs/merging/function_pointer.c"),
];

thread_local! {
    static NOISE: RefCell<Option<Rng>> = const { RefCell::new(None) };
}

struct Garbled<P> {
    process: P,
    rng: Option<Rng>,
    ending: Option<Event>,
}

/// The run as it is, except on the thread of this module's test.
pub(crate) fn garbled(process: impl Process) -> impl Process {
    Garbled { process, rng: NOISE.with_borrow_mut(|rng| rng.as_mut().map(Rng::fork)), ending: None }
}

impl<P: Process> Process for Garbled<P> {
    fn next(&mut self) -> Event {
        let event = self.ending.clone().unwrap_or_else(|| self.process.next());
        let Some(rng) = self.rng.as_mut().filter(|_| !matches!(event, Event::End(_))) else { return event };
        if rng.u8(..100) > 0 {
            return event;
        }
        let word = [0, 1, u64::MAX, 1 << 31, 1 << 63, rng.u64(..300), rng.u64(..)][rng.usize(..7)];
        match (rng.u8(..12), event) {
            (0, _) => self.next(),
            (1, _) => Event::Fork,
            (2, _) => self.ending.insert(Event::End(Ending::Signal(word as i32))).clone(),
            (3, _) => Event::Probe { pc: Pc(word as u32), value: word },
            (4, _) | (_, Event::Enter(_)) => Event::Enter(word),
            (5..9, Event::Probe { pc, value }) => Event::Probe { pc, value: value ^ 1 << rng.u32(..64) },
            (9.., Event::Probe { pc, .. }) => Event::Probe { pc, value: word },
            _ => Event::Note(word),
        }
    }

    fn read(&mut self, address: u64, bytes: &mut [u8]) -> usize {
        self.process.read(address, bytes)
    }

    fn reports_all(&self) -> bool {
        self.process.reports_all()
    }

    fn stack(&mut self) -> Option<Vec<StackFrame>> {
        self.process.stack()
    }
}

#[test]
fn garbled_events_cost_paths_and_not_the_analysis() {
    let mut bench = Bench::new();
    let subjects: Vec<_> = PROGRAMS.iter().map(|text| bench.load(text)).collect();
    let mut noticed = 0;
    let mut case = |rng: &mut Rng| {
        NOISE.set(Some(rng.fork()));
        let reports = bench.search(&subjects[rng.usize(..subjects.len())], 20).unwrap();
        noticed += reports.iter().filter(|report| !report.complete).count();
    };
    // This seed puts `argv` at the last address.
    case(&mut Rng::with_seed(1237));
    fuzz(12, case);
    assert!(noticed > 0, "the noise has no effect");
}
