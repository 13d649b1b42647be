//! The order of threads and the moments of signals, as input, and what the runtime's `schedule.c` tells of them.

use std::fmt::Write;

use crate::{Input, Source};

pub const MOST_THREADS: usize = 128;

/// A bit for each thread.
pub type ThreadSet = u128;

/// Added to the place of a call of the library, which only Breachpoint's own build has a point for.
pub const CALL_PLACE: u32 = 1 << 30;

bitflags::bitflags! {
    /// What a thread is about to do. An atomic access has its ordering at [`How::ORDERING_SHIFT`].
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct How: u32 {
        const WRITES = 1;
        const ATOMIC = 1 << 1;
        /// What it touches shows only as it runs.
        const ANYTHING = 1 << 2;
        /// It waits for bits of a word.
        const UNTIL_CLEAR = 1 << 3;
        const UNTIL_SET = 1 << 4;
        const YIELDS = 1 << 5;
        /// It lets all the others go first.
        const LAST = 1 << 6;
        /// It waits for a pipe.
        const READABLE = 1 << 7;
        const VOLATILE = 1 << 9;
        /// The life of a variable ends.
        const ENDS = 1 << 10;
        /// It uses the state of the library or of the system.
        const WORLD = 1 << 11;
        /// It is either half of an atomic read-modify-write.
        const UPDATE = 1 << 12;
        const JOINS = 1 << 16;
        /// The thread has ended.
        const GONE = 1 << 18;
        /// The handler of a signal does it.
        const HANDLER = 1 << 19;
        const _ = !0;
    }
}

impl How {
    const ORDERING_SHIFT: u32 = 13;

    pub fn ordered(ordering: ir::Ordering) -> How {
        How::ATOMIC | How::from_bits_retain((ordering as u32) << How::ORDERING_SHIFT)
    }

    pub fn ordering(self) -> ir::Ordering {
        use ir::Ordering::*;
        [Relaxed, Acquire, Release, AcquireRelease, Sequential]
            [(self.bits() >> How::ORDERING_SHIFT & 7).min(4) as usize]
    }
}

/// Names the reads or the writes of a line. Place zero is a call of the thread library.
pub fn place(line: u32, writes: bool) -> u32 {
    2 * line.max(1) + u32::from(writes)
}

/// A line of the schedule: the running thread goes on until it comes to `place` for the `count`th time, and then `thread` runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Switch {
    pub thread: u8,
    pub place: u32,
    pub count: u32,
    /// These wait until a step conflicts with their next one, since other runs have had them go first.
    pub asleep: ThreadSet,
}

pub fn source() -> Source {
    Source::World("schedule".to_owned())
}

/// Whether the input names an order of threads other than the usual one.
pub fn is_in(input: &Input) -> bool {
    input.contains_key(&source())
}

/// Each line has a signal, a place and a count.
pub fn signals() -> Source {
    Source::World("signals".to_owned())
}

/// For each `fork` on the way to the process that has the fault, `p` if that is the parent and `c` if it is the child.
pub fn sides() -> Source {
    Source::World("sides".to_owned())
}

pub fn text(switches: impl IntoIterator<Item = Switch>) -> Vec<u8> {
    let mut text = String::new();
    for Switch { thread, place, count, asleep } in switches {
        let asleep = if asleep == 0 { String::new() } else { format!(" {asleep}") };
        writeln!(text, "{thread} {place} {count}{asleep}").expect("a string takes any text");
    }
    text.into_bytes()
}

/// A schedule in which each choice is drawn from this seed.
pub fn shuffled(seed: u32) -> Vec<u8> {
    format!("shuffle {seed}\n").into_bytes()
}

/// The lines of the source whose accesses a schedule or a list of signals names.
pub fn lines(text: &[u8]) -> Vec<u32> {
    let place = |line: &str| line.split(' ').nth(1)?.parse().ok().filter(|_| !line.starts_with("shuffle"));
    String::from_utf8_lossy(text)
        .lines()
        .filter_map(place)
        .filter(|place| (1..CALL_PLACE).contains(place))
        .map(|place: u32| place / 2)
        .collect()
}

bitflags::bitflags! {
    /// The note at each point and turn. Its low byte is the thread that goes next.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Chosen: u64 {
        const SWITCHED = 1 << 8;
        /// Four notes follow: the threads that can go on, and those that are asleep.
        const HAS_MASKS = 1 << 9;
        const DEADLOCKED = 1 << 10;
        /// Only threads that are asleep can go on.
        const REDUNDANT = 1 << 11;
        /// The thread goes on only to wait for a signal.
        const STUCK = 1 << 12;
        const _ = !0;
    }
}

impl Chosen {
    pub fn thread(self) -> usize {
        self.bits() as usize % MOST_THREADS
    }
}
