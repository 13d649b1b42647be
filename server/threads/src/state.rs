//! What is known of the threads of one run.

use instrument::schedule::{How, ThreadSet};
use ir::{FunctionId, Point};
use rustc_hash::FxHashMap;
use symbolic::{Ledger, ObjectId, Value};

use crate::clock::Clock;
use crate::history::History;
use crate::trace::{Alternative, Key, Trace, Wait};

/// Some bytes of an object.
#[derive(Clone, Copy)]
pub(crate) struct Extent {
    pub object: ObjectId,
    pub offset: Value,
    pub length: Value,
}

/// What a thread is about to do.
#[derive(Clone, Copy, Default)]
pub(crate) struct Pending {
    pub how: How,
    pub extent: Option<Extent>,
    /// For a turn: the mutex or the like, what the thread waits for, and the word that shows its state.
    pub key: Option<Key>,
    pub wait: Wait,
    pub word: Option<Value>,
    /// In the user's code.
    pub place: Option<Point>,
}

#[derive(Clone, Default)]
pub(crate) struct Thread {
    pub start: Option<FunctionId>,
    /// The outermost of the user's functions that it has been seen in.
    pub routine: Option<FunctionId>,
    pub pending: Pending,
    pub errno: Option<Value>,
    /// For a process: what the library remembers of it while another runs, and what it has exited with.
    pub private: Option<models::Private>,
    pub status: Option<Value>,
    /// As [`instrument::schedule::sides`] has them.
    pub sides: Vec<u8>,
    /// By time: what happens before its next step, as C has it.
    pub before: Clock,
    /// What its next relaxed store releases, what its next fence acquires, and what sequential consistency has shown it.
    pub released: Clock,
    pub unacquired: Clock,
    pub fenced: Clock,
    /// The times of its last two rounds of a loop, and whether another thread has changed anything since the last.
    pub rounds: [u32; 2],
    pub is_disturbed: bool,
    /// It has slept, yielded or read a volatile variable while it was spinning.
    pub is_patient: bool,
    /// It has done more than sleep and yield in that time.
    pub is_polling: bool,
}

/// The thread gave way here.
#[derive(Clone, Copy)]
pub(crate) struct Handover {
    pub from: usize,
    pub to: usize,
    pub pending: Pending,
    pub could_go_on: bool,
}

#[derive(Clone, Default)]
pub struct Threads {
    pub(crate) all: Vec<Thread>,
    pub(crate) are_processes: bool,
    /// As the runtime last told.
    pub(crate) enabled: ThreadSet,
    pub(crate) asleep: ThreadSet,
    /// Those that repeat a loop with no effect. They count as waiting until another thread changes something.
    pub(crate) spinning: ThreadSet,
    /// Counts the steps of all threads.
    pub(crate) time: u32,
    /// The last times at which a thread that does not spin could go on: one that is awake, and any.
    pub(crate) last_awake: u32,
    pub(crate) last_enabled: u32,
    /// The time of the first race that the run has reported.
    pub(crate) raced_at: Option<u32>,
    /// The variables that it has reported races on, each with the function.
    pub(crate) raced_on: Vec<(ObjectId, u64, FunctionId)>,
    /// Of memory, as the current step began.
    pub(crate) digest: u64,
    pub(crate) trace: Trace,
    pub(crate) histories: FxHashMap<ObjectId, History>,
    /// What has been released at each address, and by sequentially consistent operations.
    pub(crate) released: FxHashMap<Key, Clock>,
    pub(crate) sequential: Clock,
    pub(crate) handovers: Vec<Handover>,
    /// The model that runs is one of this crate's, so what it reads is none of the program's business.
    pub(crate) is_scheduling: bool,
    /// A thread has let all others go first, as before an exit.
    pub(crate) is_leaving: bool,
}

impl Ledger for Threads {}

pub(crate) fn only(thread: usize) -> ThreadSet {
    1 << thread
}

impl Threads {
    pub(crate) fn new() -> Threads {
        Threads { all: vec![Thread::default()], ..Threads::default() }
    }

    pub(crate) fn others_awake(&self, thread: usize) -> ThreadSet {
        self.enabled & !self.asleep & !self.spinning & !only(thread)
    }

    pub fn trace(&self) -> &Trace {
        &self.trace
    }

    /// The other choices that may lead elsewhere. `has_ended` says that the last step ended the program, by a fault or an exit.
    pub fn alternatives(&self, has_ended: bool) -> Vec<Alternative> {
        let mut all = self.trace.alternatives.clone();
        for (thread, own) in
            self.all.iter().enumerate().filter(|&(thread, _)| self.enabled & only(thread) == 0)
        {
            all.extend(
                own.pending.key.and_then(|key| self.trace.earlier_turn(thread, key, own.pending.wait)),
            );
        }
        all.extend((has_ended && !self.is_leaving).then(|| self.trace.put_off_last()).flatten());
        all
    }
}
