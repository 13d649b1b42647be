//! Everything that the interpreter knows of the program at one moment.

use ir::{FunctionId, Pc, Point};
use solver::{Model, Term};

use crate::decision::Decision;
use crate::environment::{Environment, Ledger};
use crate::faults::devices::Contacts;
use crate::memory::Memory;
use crate::reads::Reads;
use crate::value::{ObjectId, Value};

/// A copy taken at the first input is where later runs start.
#[derive(Clone, Default)]
pub struct ExecutionState {
    /// Those of the running thread.
    pub(crate) frames: Vec<Frame>,
    pub(crate) thread: usize,
    /// By thread, the frames of the others. It is empty until a second thread is made.
    pub(crate) parked: Vec<Vec<Frame>>,
    /// By thread, what is private to each of the others, if they are processes.
    pub(crate) images: Vec<Image>,
    pub(crate) memory: Memory,
    pub(crate) environment: Environment,
    pub(crate) decisions: Vec<Decision>,
    /// The path condition: a literal for each decision.
    pub(crate) path: Vec<Term>,
    /// How long the path was at the last merge point.
    pub(crate) merged_at: usize,
    /// What each variable is in this run.
    pub(crate) model: Model,
    pub(crate) reads: Reads,
    /// Counts the reads of input, and so names the variables of the next.
    pub(crate) variables: u64,
    pub(crate) choices: u64,
    /// Counts what may make a loop go differently next time: input, time and unmodelled calls.
    pub(crate) activity: u64,
    /// The run has relied on something that code with no model gave it.
    pub(crate) follows_guess: bool,
    /// It has gone on after a read through a null pointer, with a value that is made up.
    pub(crate) has_read_null: bool,
    pub(crate) contacts: Contacts,
    pub(crate) denial: Option<Denial>,
    /// The sandbox has refused a call, whether or not the program minds.
    pub(crate) was_denied: bool,
    /// The merge points passed so far. Each write is stamped with it.
    pub(crate) clock: u32,
    pub(crate) calls: u64,
    pub(crate) events: u64,
    pub(crate) forked: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Image {
    pub memory: Memory,
    pub ledgers: Vec<Box<dyn Ledger>>,
}

/// The library functions that were handed one of the program's, and may call it at any later time.
pub(crate) type Handlers = std::collections::BTreeSet<FunctionId>;

#[derive(Clone, Copy)]
pub(crate) struct Register {
    pub value: Value,
    pub stamp: u32,
}

#[derive(Clone)]
pub struct Frame {
    pub function: FunctionId,
    /// The site that is running, or that runs next. `None` once only the return is left.
    pub pc: Option<Pc>,
    /// The function's registers, then its variadic arguments.
    pub(crate) regs: Vec<Register>,
    pub(crate) slots: Vec<Option<ObjectId>>,
    /// With the declaration, for a variable-length array.
    pub(crate) allocas: Vec<(Option<Pc>, ObjectId)>,
    /// A hash of the calls that led here, and of the stack that each had taken.
    pub(crate) context: u64,
    /// Tells this call from others at the same depth.
    pub serial: u64,
    /// The least stack that an ordinary build needs up to here.
    pub(crate) stack: u64,
    pub(crate) waiting: Option<Box<Waiting>>,
    pub(crate) loops: Vec<LoopWatch>,
}

/// A call that the library has not returned from.
#[derive(Clone, Debug)]
pub(crate) struct Waiting {
    /// The objects that it may write, each with whether it was shared before.
    pub reached: Vec<(ObjectId, bool)>,
    /// If it is a function with no model.
    pub callee: Option<FunctionId>,
}

/// What a frame remembers of one of its loops.
#[derive(Clone, Debug)]
pub(crate) struct LoopWatch {
    pub head: Pc,
    pub reads: u64,
    /// All but the registers at the last visit, and the live registers then.
    pub rest: u64,
    pub last: Vec<Value>,
    /// Brent's method finds longer cycles: the state at the last visit whose number was a power of two.
    pub landmark: u64,
    pub visits: u64,
}

/// The latest call of a run that the sandbox denied.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Denial {
    pub callee: FunctionId,
    /// How many decisions came before it.
    pub decisions: usize,
    pub gave_null: bool,
}

impl Frame {
    /// Whether it is in a call of the library, which may call back.
    pub fn is_waiting(&self) -> bool {
        self.waiting.is_some()
    }

    pub fn point(&self) -> Point {
        Point { function: self.function, pc: self.pc.unwrap_or(Pc(0)) }
    }
}

impl ExecutionState {
    /// How many events the program has had.
    pub fn events(&self) -> u64 {
        self.events
    }

    /// Tells the frames of all threads apart in the names of their variables.
    pub(crate) fn depth_name(&self, depth: usize) -> u32 {
        (self.thread << 24 | depth) as u32
    }

    #[inline]
    pub(crate) fn frame(&self) -> &Frame {
        self.frames.last().expect("an entry never returns")
    }

    #[inline]
    pub(crate) fn frame_mut(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("an entry never returns")
    }
}
