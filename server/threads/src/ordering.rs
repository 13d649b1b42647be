//! What happens before what, as C has it: by locks, by atomic accesses and by fences.

use instrument::schedule::How;
use ir::Ordering::{Acquire, AcquireRelease, Release, Sequential};
use symbolic::{Call, Machine, Returned, Spec, Step, Value, spec};

use crate::accesses::{extent_of, touch};
use crate::clock::Clock;
use crate::state::{Extent, Threads};
use crate::trace::Key;

pub(crate) const SPECS: &[Spec] = &[
    spec("__bp_acquire", |m, call| by_lock(m, call, Threads::acquire)),
    spec("__bp_release", |m, call| by_lock(m, call, Threads::release)),
    spec(crate::points::ATOMIC, commit_or_fence),
];

pub(crate) fn key_of(m: &mut Machine, address: Value) -> Step<Key> {
    let object = address.provenance.object().or_else(|| m.memory().at(address.u64()));
    Ok((object.map_or(0, |id| id.0), m.split(address)? as u64))
}

fn by_lock(m: &mut Machine, call: &mut Call, act: fn(&mut Threads, usize, Key)) -> Step<Returned> {
    if m.has_threads() {
        let (key, thread) = (key_of(m, call.get(0))?, m.thread());
        act(m.ledger_mut(), thread, key);
    }
    Ok(Returned::Observed)
}

impl Threads {
    /// All that happens before the thread's next step.
    pub(crate) fn known_to(&self, thread: usize) -> Clock {
        let mut clock = self.all[thread].before.clone();
        clock.raise(thread, self.time);
        clock
    }

    pub(crate) fn acquire(&mut self, thread: usize, key: Key) {
        self.released.get(&key).into_iter().for_each(|clock| self.all[thread].before.join(clock));
    }

    pub(crate) fn release(&mut self, thread: usize, key: Key) {
        let clock = self.known_to(thread);
        self.released.entry(key).or_default().join(&clock);
    }

    fn note_sequential(&mut self, thread: usize, how: How) {
        if how.ordering() == Sequential {
            let clock = self.known_to(thread);
            self.sequential.join(&clock);
            self.all[thread].fenced.join(&self.sequential);
        }
    }
}

fn acquires(how: How) -> bool {
    matches!(how.ordering(), Acquire | AcquireRelease | Sequential)
}

fn releases(how: How) -> bool {
    matches!(how.ordering(), Release | AcquireRelease | Sequential)
}

/// A load, or else a store.
pub(crate) fn atomic(m: &mut Machine, extent: Extent, how: How) -> Step {
    let (thread, base) = (m.thread(), m.object(extent.object).base);
    let key = (extent.object.0, base.wrapping_add(m.split(extent.offset)? as u64));
    m.ledger_mut::<Threads>().note_sequential(thread, how);
    if how.contains(How::WRITES) {
        touch(m, extent, how)?;
        let threads = m.ledger_mut::<Threads>();
        let clock =
            if releases(how) { threads.known_to(thread) } else { threads.all[thread].released.clone() };
        let own = threads.released.entry(key).or_default();
        // An update goes on with the release sequence that it finds.
        if how.contains(How::UPDATE) {
            own.join(&clock)
        } else {
            *own = clock
        }
        return Ok(());
    }
    // What it acquires depends on which store it reads, so that cannot vouch for the choice.
    touch(m, extent, how)?;
    let Threads { all, released, .. } = m.ledger_mut();
    let own = if acquires(how) { &mut all[thread].before } else { &mut all[thread].unacquired };
    released.get(&key).into_iter().for_each(|clock| own.join(clock));
    Ok(())
}

fn commit_or_fence(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (how, thread) = (How::from_bits_retain(call.get(2).bits as u32), m.thread());
    if !m.has_threads() {
        return Ok(Returned::Observed);
    } else if how.contains(How::UPDATE) {
        extent_of(m, call.get(0), call.get(1)).map(|extent| atomic(m, extent, how)).transpose()?;
        return Ok(Returned::Observed);
    }
    let threads = m.ledger_mut::<Threads>();
    threads.note_sequential(thread, how);
    if acquires(how) {
        let own = &mut threads.all[thread];
        own.before.join(&own.unacquired);
    }
    if releases(how) {
        threads.all[thread].released = threads.known_to(thread);
    }
    Ok(Returned::Observed)
}
