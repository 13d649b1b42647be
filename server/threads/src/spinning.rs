//! Threads that wait in a loop. A round that changes nothing could be left out, so no other order is tried for it.

use checks::{Check, GapKind};
use instrument::schedule::How;
use symbolic::{Machine, Step, Stop};

use crate::state::{Threads, only};

/// The running thread has come to the end of a step, and is about to do `next`.
pub(crate) fn end_step(m: &mut Machine, next: How) {
    let (thread, digest) = (m.thread(), m.memory().digest());
    let threads = m.ledger_mut::<Threads>();
    let has_changed = std::mem::replace(&mut threads.digest, digest) != digest;
    let own = &mut threads.all[thread];
    own.is_patient |= next.intersects(How::YIELDS | How::VOLATILE | How::WORLD);
    own.is_polling |= !next.contains(How::YIELDS);
    let may_have_changed =
        has_changed || own.pending.how.contains(How::WORLD) && !own.pending.how.contains(How::YIELDS);
    if may_have_changed && threads.spinning & only(thread) == 0 {
        threads.spinning = 0;
        let others = threads.all.iter_mut().enumerate().filter(|&(other, _)| other != thread);
        others.for_each(|(_, other)| other.is_disturbed = true);
    }
}

pub(crate) fn round(m: &mut Machine, repeats: bool) -> Step {
    let (thread, expects_signal) = (m.thread(), crate::signals::may_come(m));
    let threads = m.ledger_mut::<Threads>();
    let own = &mut threads.all[thread];
    own.rounds = [own.rounds[1], threads.time];
    let has_no_step = own.rounds[0] == own.rounds[1];
    if std::mem::take(&mut own.is_disturbed) || !repeats {
        (own.is_patient, own.is_polling) = (false, false);
        threads.spinning &= !only(thread);
        return Ok(());
    }
    threads.spinning |= only(thread);
    let spinners = || {
        threads
            .all
            .iter()
            .enumerate()
            .filter(|&(other, _)| threads.spinning & threads.enabled & only(other) != 0)
    };
    let is_endless = |since: u32| spinners().all(|(_, own)| own.rounds[0] >= since);
    if !has_no_step && !is_endless(threads.last_awake) {
        return Ok(());
    } else if !has_no_step && !is_endless(threads.last_enabled) {
        return Err(Stop::Excluded);
    }
    // A program that sleeps for ever may be meant to, and so may one that waits for a device or a signal.
    if expects_signal || !has_no_step && spinners().any(|(_, own)| own.is_patient) {
        let polls = !has_no_step && spinners().any(|(_, own)| own.is_polling);
        let message = "a loop waits for what no thread will do, which may be a hang or may be meant";
        return Err(if polls { m.cut(GapKind::Concurrency, message) } else { Stop::Exit });
    }
    Err(m.fail(
        Check::InfiniteLoop,
        835,
        "this loop repeats the same state for ever, and no other thread can change that",
    ))
}
