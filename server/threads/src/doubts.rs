//! What threads and processes can do to each other that is not followed. A fault that may rest on it is a gap.

use checks::{Check, GapKind};
use instrument::schedule::How;
use ir::FunctionId;
use symbolic::{Fault, Ledger, Machine, Stop, Value};

use crate::state::Threads;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Doubt {
    Mapping,
    FileLock,
    Timer,
    Signal,
}

/// Those that the run has made calls for.
#[derive(Clone, Default)]
pub(crate) struct Doubts(Vec<Doubt>);

impl Ledger for Doubts {}

impl Doubt {
    fn of(name: &str, arguments: &[Option<Value>], are_processes: bool) -> Option<Doubt> {
        let may_be = |position: usize, test: fn(i32) -> bool| {
            let known = arguments.get(position).copied().flatten().and_then(|own| own.known());
            known.is_none_or(|bits| test(bits as i32))
        };
        let locks = |command| {
            [libc::F_SETLK, libc::F_SETLKW, libc::F_OFD_SETLK, libc::F_OFD_SETLKW].contains(&command)
        };
        match name {
            "mmap" | "mmap64" => {
                let is_private = may_be(3, |flags| flags & libc::MAP_SHARED == 0);
                let is_file_anew = are_processes && may_be(3, |flags| flags & libc::MAP_ANONYMOUS == 0);
                (may_be(2, |rights| rights & libc::PROT_WRITE != 0) && (is_private || is_file_anew))
                    .then_some(Doubt::Mapping)
            }
            "kill" | "killpg" => Some(Doubt::Signal),
            "shmat" | "mprotect" | "mremap" => Some(Doubt::Mapping),
            "fcntl" | "fcntl64" => may_be(1, locks).then_some(Doubt::FileLock),
            "flock" | "lockf" | "lockf64" => Some(Doubt::FileLock),
            "alarm" | "ualarm" | "setitimer" => Some(Doubt::Timer),
            _ => None,
        }
    }

    fn words(self) -> &'static str {
        match self {
            Doubt::Mapping => {
                "of what processes map, only a shared mapping from before the `fork` is followed"
            }
            Doubt::Signal => "a signal does not order the processes here",
            Doubt::FileLock => "locks on files do not keep the processes apart here",
            Doubt::Timer => "a timer does not end a wait for a pipe or a child here",
        }
    }

    /// It changes what processes compute, and not only whether they hang.
    fn is_shared_state(self) -> bool {
        matches!(self, Doubt::Mapping | Doubt::FileLock)
    }
}

pub(crate) fn note_call(m: &mut Machine, callee: FunctionId, arguments: &[Option<Value>]) {
    let program = m.program();
    let doubt = (!program.is_users(callee) || program.function(callee).body().is_none())
        .then(|| Doubt::of(&program.function(callee).name, arguments, m.ledger::<Threads>().are_processes));
    if let Some(doubt) = doubt.flatten().filter(|doubt| !m.ledger::<Doubts>().0.contains(doubt)) {
        m.ledger_mut::<Doubts>().0.push(doubt);
        note_gaps(m);
    }
}

/// For each call so far that matters now that there are processes.
pub(crate) fn note_gaps(m: &mut Machine) {
    if m.ledger::<Threads>().are_processes {
        for doubt in m.ledger::<Doubts>().0.clone().into_iter().filter(|doubt| doubt.is_shared_state()) {
            m.approximate(GapKind::Concurrency, doubt.words());
        }
    }
}

pub(crate) fn dismiss(m: &mut Machine, fault: &Fault) -> Option<Stop> {
    let (threads, hangs) = (m.ledger::<Threads>(), fault.key.check == Check::Deadlock);
    let applies = |doubt: &&Doubt| match doubt {
        Doubt::Mapping | Doubt::FileLock => threads.are_processes,
        Doubt::Signal => threads.are_processes && fault.key.check == Check::DataRace,
        Doubt::Timer => {
            hangs
                && (threads.are_processes
                    || threads.all.iter().any(|own| own.pending.how.contains(How::READABLE)))
        }
    };
    let words = m.ledger::<Doubts>().0.iter().find(applies)?.words();
    Some(m.cut(GapKind::Concurrency, format!("a possible `{}` may be none: {words}", fault.key.check.kind())))
}
