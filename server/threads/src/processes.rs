//! Child processes. Each is a thread with memory and descriptors of its own, so they meet only in calls of the library
//! and in shared mappings.

use checks::GapKind;
use instrument::schedule::How;
use symbolic::{Call, Machine, Returned, Spec, Step, spec};

use crate::state::{Pending, Thread, Threads};
use crate::steps::{take_step, world};
use crate::trace::{Key, WORLD};

const MOST_PROCESSES: usize = 32;
const SIGKILL: u128 = 9;

pub(crate) const SPECS: &[Spec] = &[
    spec("__bp_copy_process", copy).input(),
    spec(crate::points::EXPECT_CHILDREN, |_, _| Ok(Returned::Observed)),
    spec("__bp_process __bp_parent __bp_action __bp_has_broken_pipe", |_, _| Ok(Returned::Observed)),
    spec("__bp_end_child", |m, call| {
        let thread = m.thread();
        let threads = m.ledger_mut::<Threads>();
        threads.all[thread].status = Some(call.get(0));
        threads.release(thread, end_of(thread));
        Ok(Returned::Observed)
    })
    .remembers(),
    spec("__bp_status", |m, call| {
        let child = m.split(call.get(0))? as usize;
        let thread = m.thread();
        m.ledger_mut::<Threads>().acquire(thread, end_of(child));
        Ok(m.ledger::<Threads>().all[child].status.map_or(Returned::Observed, Returned::Value))
    })
    .input()
    .remembers(),
    spec("__bp_reap", |m, call| {
        let (_, waits) = (m.split(call.get(0))?, m.split(call.get(1))? != 0);
        if m.note()? == 0 {
            return Ok(Returned::Observed);
        }
        take_step(m, world(m, if waits { How::JOINS } else { How::YIELDS }), 0)
    }),
    spec("__bp_signal_child", |m, call| {
        if m.split(call.get(0))
            .and_then(|_| m.split(call.get(1)))
            .map(|signal| signal != 0 && signal != SIGKILL)?
        {
            m.approximate(GapKind::Concurrency, "a signal for a child ends it, or comes as if from outside");
        }
        Ok(Returned::Observed)
    }),
];

/// What a child releases as it ends.
fn end_of(child: usize) -> Key {
    (WORLD.0, child as u64)
}

fn copy(m: &mut Machine, _: &mut Call) -> Step<Returned> {
    if m.ledger::<Threads>().all.len() == MOST_PROCESSES {
        return Err(m.cut(
            GapKind::Concurrency,
            format!("the program makes more than {} processes", MOST_PROCESSES - 1),
        ));
    }
    let (parent, private) = (m.thread(), models::Private::of(m));
    symbolic::add_process(m);
    let threads = m.ledger_mut::<Threads>();
    threads.are_processes = true;
    let before = threads.known_to(parent);
    let sides = [&threads.all[parent].sides[..], b"c"].concat();
    threads.all[parent].sides.push(b'p');
    threads.all.push(Thread { private: Some(private), sides, before, ..Thread::default() });
    threads.trace.add_thread(parent);
    crate::doubts::note_gaps(m);
    take_step(m, Pending { place: m.place(), ..Pending::default() }, 0)
}
