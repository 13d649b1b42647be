//! Tells how the threads and the signals came to a fault.

use instrument::schedule::{self, How, Switch};
use symbolic::{Fault, Machine, Moment};

use crate::signals::Arrivals;
use crate::state::{Handover, Threads, only};

const SHOWN_HANDOVERS: usize = 8;
const SHOWN_SIGNALS: usize = 3;
const SHOWN_WAITERS: usize = 8;

pub(crate) fn name_of(m: &Machine, thread: usize) -> String {
    let is_users = |frame: &&symbolic::Frame| m.program().is_users(frame.function);
    let running = symbolic::frames_of(m, thread).iter().find(is_users).map(|frame| frame.function);
    match running.or(m.ledger::<Threads>().all[thread].routine) {
        _ if m.ledger::<Threads>().are_processes => {
            if thread == 0 {
                "the first process".to_owned()
            } else {
                format!("child {thread}")
            }
        }
        _ if thread == 0 => "the main thread".to_owned(),
        Some(routine) => format!("thread {thread} (`{}`)", m.program().function(routine).name),
        None => format!("thread {thread}"),
    }
}

fn moment(m: &Machine, &Handover { from, to, pending, could_go_on }: &Handover) -> Option<Moment> {
    let verb = match could_go_on {
        _ if pending.how.contains(How::LAST) => "is about to exit",
        _ if pending.how.contains(How::YIELDS) => "gives way",
        true => "is preempted",
        false => "waits",
    };
    let words = format!("{} {verb} here, and {} runs", name_of(m, from), name_of(m, to));
    Some(Moment { thread: from, point: pending.place?, words })
}

fn signal_name(signal: u8) -> String {
    let names =
        "HUP INT QUIT - - - - - - USR1 - USR2 - ALRM TERM - CHLD CONT - TSTP - - - - - VTALRM PROF WINCH";
    names
        .split(' ')
        .nth(usize::from(signal) - 1)
        .map_or(format!("signal {signal}"), |name| format!("SIG{name}"))
}

pub(crate) fn annotate(m: &Machine, fault: &mut Fault) {
    let (threads, arrivals) = (m.ledger::<Threads>(), &m.ledger::<Arrivals>().all);
    let timeline = &mut fault.timeline;
    timeline.moments =
        threads.handovers.iter().rev().filter_map(|own| moment(m, own)).take(SHOWN_HANDOVERS).collect();
    timeline.moments.reverse();
    for &(signal, thread, place) in &arrivals[arrivals.len().saturating_sub(SHOWN_SIGNALS)..] {
        let words = format!("{} comes here", signal_name(signal));
        timeline.moments.extend(place.map(|point| Moment { thread, point, words }));
    }
    // Another build has other points, so it may not keep this order.
    fault.is_evident &= arrivals.is_empty() && !m.has_threads();
    if m.has_threads() {
        let stay =
            Switch { thread: m.thread() as u8, place: 0, count: threads.trace.visits(0) + 1, asleep: 0 };
        let switches = threads.trace.switches.iter().map(|&own| Switch { asleep: 0, ..own });
        timeline.thread = Some(m.thread());
        timeline.input.insert(schedule::source(), schedule::text(switches.chain([stay])));
    }
    if threads.are_processes {
        timeline.input.insert(schedule::sides(), threads.all[m.thread()].sides.clone());
    }
}

/// Says where each of the other threads of a deadlock waits.
pub(crate) fn add_waiters(m: &Machine, fault: &mut Fault) {
    let threads = m.ledger::<Threads>();
    let waits = |thread: usize| thread != m.thread() && threads.enabled & only(thread) == 0;
    for (thread, own) in
        threads.all.iter().enumerate().filter(|&(thread, _)| waits(thread)).take(SHOWN_WAITERS)
    {
        let Some(point) = own.pending.place.filter(|_| !own.pending.how.contains(How::GONE)) else {
            continue;
        };
        fault.timeline.moments.retain(|other| (other.thread, other.point) != (thread, point));
        fault.timeline.moments.push(Moment {
            thread,
            point,
            words: format!("{} waits here", name_of(m, thread)),
        });
    }
}
