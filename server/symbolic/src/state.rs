//! Everything that the interpreter knows of the program at one moment.

use ir::{FunctionId, Pc, Point};

use crate::environment::Environment;
use crate::exec::Waiting;
use crate::faults::{Caller, LoopWatch};
use crate::memory::Memory;
use crate::value::{ObjectId, Value};

/// A copy taken at the first input is where later runs start.
#[derive(Clone, Default)]
pub struct State {
    pub(crate) frames: Vec<Frame>,
    pub(crate) memory: Memory,
    pub(crate) environment: Environment,
    pub(crate) caller: Caller,
    pub(crate) protocols: crate::protocols::Tracker,
    /// Counts the reads of input, and so names the variables of the next.
    pub(crate) reads: u64,
    /// Counts what may make a loop go differently next time: input, time and unmodelled calls.
    pub(crate) activity: u64,
    /// The run has relied on something that code with no model gave it.
    pub(crate) follows_guess: bool,
    pub(crate) refusal: Option<crate::exec::Refusal>,
    /// The merge points passed so far. Each write is stamped with it.
    pub(crate) clock: u32,
    pub(crate) calls: u64,
    pub(crate) events: u64,
    pub(crate) forked: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Register {
    pub value: Value,
    pub stamp: u32,
}

#[derive(Clone)]
pub(crate) struct Frame {
    pub function: FunctionId,
    /// The site that is running, or that runs next. `None` once only the return is left.
    pub pc: Option<Pc>,
    /// The function's registers, then its variadic arguments.
    pub regs: Vec<Register>,
    pub slots: Vec<Option<ObjectId>>,
    /// With the declaration, for a variable-length array.
    pub allocas: Vec<(Option<Pc>, ObjectId)>,
    /// A hash of the calls that led here, and of the stack that each had taken.
    pub context: u64,
    /// Tells this call from others at the same depth.
    pub serial: u64,
    /// The least stack that an ordinary build needs up to here.
    pub stack: u64,
    pub waiting: Option<Box<Waiting>>,
    pub loops: Vec<LoopWatch>,
}

impl Frame {
    pub fn point(&self) -> Point {
        Point { function: self.function, pc: self.pc.unwrap_or(Pc(0)) }
    }
}

impl State {
    /// How many events the program has had.
    pub fn events(&self) -> u64 {
        self.events
    }

    pub(crate) fn frame(&self) -> &Frame {
        self.frames.last().expect("an entry never returns")
    }

    pub(crate) fn frame_mut(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("an entry never returns")
    }
}
