//! The one narrow interface between a running program and the interpreter that follows it.

use std::path::PathBuf;

use ir::Pc;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// A function that has sites was entered; this is its address. Probes at [`Event::ENTRY`] follow: the
    /// address of each slot in `FunctionSites::slots`, then the value of each scalar parameter.
    Enter(u64),
    /// An operand of the site at `pc`, zero-extended. A value wider than 64 bits takes two, low half first.
    Probe { pc: Pc, value: u64 },
    /// A word from the runtime's wrapper of a libc function to its model, such as which input a file became.
    Note(u64),
    /// The run has reached its first site that may read input, ahead of that site's probes. Everything up to
    /// here is the same in every run, so later runs start from this event. It comes once.
    Fork,
    /// The last event. Asking for another gives it again.
    End(Ending),
}

impl Event {
    /// The `pc` of the probes that follow [`Event::Enter`].
    pub const ENTRY: Pc = Pc(u32::MAX);
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Exit,
    Signal(i32),
    /// The program ran for too long without an event, or was interrupted.
    Timeout,
    /// Contact with the program was lost, for this reason.
    Lost(String),
}

/// Addresses that are the same in every run, by `FunctionId` and by `GlobalId`. Zero stands for an external
/// function whose address the program never takes.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub functions: Vec<u64>,
    pub globals: Vec<u64>,
}

/// A frame as GDB shows it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StackFrame {
    /// The function's name in C.
    pub function: String,
    pub file: PathBuf,
    pub line: u32,
}

/// One run of the program. Dropping it kills the run.
///
/// The program and its follower take turns: while the follower holds an event, the program is stopped, at
/// that event or at a later one. It is stopped exactly there at a probe that pauses, at `Fork` and at `End`.
pub trait Process {
    fn next(&mut self) -> Event;

    /// Passes over so many events.
    fn skip(&mut self, count: u64) {
        (0..count).for_each(|_| _ = self.next());
    }

    /// Reads the stopped program's memory. Returns how many bytes were readable.
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> usize;

    /// Whether probes that are not `required` arrive too.
    fn reports_all(&self) -> bool;

    /// The call stack from GDB, innermost first, once a confirming run has stopped at its trap.
    fn stack(&mut self) -> Option<Vec<StackFrame>>;
}

/// The runtime's notes for what is no input, and for standard input.
pub const NOTE_REAL: u64 = u64::MAX;
pub const NOTE_STDIN: u64 = u64::MAX - 1;
/// The descriptor of this call is not open, unless the program was started with it.
pub const NOTE_INHERITED: u64 = u64::MAX - 2;
