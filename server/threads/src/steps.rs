//! Follows the runtime from one step to the next. A step starts at a point, which comes before an access or a call of the
//! library, or at a turn, which the thread library takes before it uses a mutex or the like.

use checks::{Bound, Check, GapKind};
use instrument::schedule::{CALL_PLACE, Chosen, How, MOST_THREADS, ThreadSet};
use symbolic::{Access, Call, Machine, Returned, Spec, Step, Stop, Uses, Value, spec};

use crate::accesses::{extent_of, touch};
use crate::ordering::{atomic, key_of};
use crate::state::{Handover, Pending, Thread, Threads, only};
use crate::trace::{WORLD, Wait};
use crate::{points, spinning, timeline};

/// Other orders are tried for so many steps of a run.
const MOST_STEPS: usize = 100_000;
/// A run that has found a race ends so many steps later, so that the race is reported soon.
const STEPS_AFTER_RACE: u32 = 200_000;

pub(crate) const SPECS: &[Spec] = &[
    spec(points::POINT, point),
    spec(points::LENT, lent),
    spec("__bp_turn", turn),
    spec(points::AWAIT, |m, _| await_input(m, 0)),
    spec(points::AWAIT_STREAM, |m, _| await_input(m, CALL_PLACE)),
    spec("__bp_idle", |m, _| match m.has_threads() {
        true => take_step(m, world(m, How::YIELDS), 0),
        false => Ok(Returned::Value(Value::int(0))),
    }),
    spec("__bp_sleep", sleep).prints(),
    spec(points::SPAWN, spawn).input(),
    spec("__bp_self", |m, _| Ok(Returned::Value(Value::int(m.thread() as i32)))),
    spec("__bp_rouse", |_, _| Ok(Returned::Observed)),
    spec("__bp_untried", |m, call| {
        let message = m.text(call.get(0), 1, None)?.shown();
        m.approximate(GapKind::Concurrency, message);
        Ok(Returned::Observed)
    }),
    spec("__bp_abandon", |m, call| {
        let message = m.text(call.get(0), 1, None)?.shown();
        Err(m.cut(GapKind::Concurrency, message))
    }),
    spec("__bp_misuse", |m, call| {
        let message = m.text(call.get(0), 1, None)?.shown();
        Err(m.fail(Check::ProtocolViolation, 667, message))
    }),
    spec("__bp_deadlock", |m, call| Err(deadlock(m, call.get(0).bits as usize))),
];

pub(crate) fn world(m: &Machine, how: How) -> Pending {
    Pending {
        how: how | How::ANYTHING | How::WORLD,
        key: Some(WORLD),
        place: m.place(),
        ..Pending::default()
    }
}

fn spawn(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    if m.ledger::<Threads>().all.len() == MOST_THREADS {
        return Err(
            m.cut(GapKind::Concurrency, format!("the program makes more than {} threads", MOST_THREADS - 1))
        );
    }
    m.note_bound(Bound::SteadyThreads);
    let (parent, start, id) = (m.thread(), m.function_at(call.get(0).u64()), symbolic::add_thread(m));
    let threads = m.ledger_mut::<Threads>();
    let (before, errno) = (threads.known_to(parent), Some(Value::int(0)));
    threads.all.push(Thread { start, before, errno, ..Thread::default() });
    threads.trace.add_thread(parent);
    Ok(Returned::Value(Value::int(id as i32)))
}

fn point(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    if !m.has_threads() {
        return Ok(Returned::Observed);
    }
    let (how, place) = (How::from_bits_retain(call.get(2).bits as u32), call.get(3).bits as u32);
    let pending = match how.contains(How::WORLD) {
        true => world(m, how),
        false => Pending {
            how,
            extent: extent_of(m, call.get(0), call.get(1)),
            place: m.place(),
            ..Pending::default()
        },
    };
    take_step(m, pending, place)
}

fn lent(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    if m.has_threads()
        && let Some(extent) = extent_of(m, call.get(0), call.get(1))
        && (m.is_lent(extent.object)
            || m.ledger::<Threads>().histories.get(&extent.object).is_some_and(|own| own.is_users))
    {
        touch(m, extent, How::from_bits_retain(call.get(2).bits as u32))?;
    }
    Ok(Returned::Observed)
}

fn turn(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (object, how) = (call.get(0), How::from_bits_retain(m.split(call.get(1))? as u32));
    let mut pending = if how.contains(How::WORLD) {
        world(m, how)
    } else {
        Pending { how, place: m.place(), ..Pending::default() }
    };
    if object.known() != Some(0) || how.intersects(How::UNTIL_CLEAR | How::UNTIL_SET) {
        m.locate(object, Access::Write)?;
        let (object, word, mask) = (m.concretise(object)?, call.get(2), m.split(call.get(3))? as u32);
        let is_first = word.u64() == object.u64();
        (pending.key, pending.word) = (Some(key_of(m, object)?), Some(object).filter(|_| is_first));
        pending.extent = extent_of(m, object, Value::word(1));
        if how.intersects(How::UNTIL_CLEAR | How::UNTIL_SET) {
            let value = read(m, word)?;
            m.check_set(value, "is waited on here")?;
            m.split(value)?;
            pending.wait = match (is_first, how.contains(How::UNTIL_SET)) {
                (true, true) => Wait::Set(mask),
                (true, false) => Wait::Clear(mask),
                (false, _) => Wait::Waking,
            };
        }
    }
    take_step(m, pending, 0)
}

fn await_input(m: &mut Machine, place: u32) -> Step<Returned> {
    if !m.has_threads() {
        return Ok(Returned::Observed);
    }
    let how = if m.note()? == 0 { How::empty() } else { How::READABLE };
    take_step(m, world(m, how), place)
}

fn sleep(m: &mut Machine, _: &mut Call) -> Step<Returned> {
    if m.has_threads() {
        return take_step(m, Pending { how: How::YIELDS, place: m.place(), ..Pending::default() }, 0);
    }
    m.note_activity();
    if m.note()? != 0 {
        // A timer runs, and the runtime counts this time against it.
        m.forbid_interpolant();
        m.depend(Uses::HISTORY);
    }
    Ok(Returned::Observed)
}

/// A word that the program does not read by that.
fn read(m: &mut Machine, word: Value) -> Step<Value> {
    m.ledger_mut::<Threads>().is_scheduling = true;
    let value = m.load(word, 4);
    m.ledger_mut::<Threads>().is_scheduling = false;
    value
}

fn switch(m: &mut Machine, to: usize) -> Step {
    let from = m.thread();
    if to == from {
        return Ok(());
    } else if let Some(private) = m.ledger_mut::<Threads>().all[to].private.take() {
        m.ledger_mut::<Threads>().all[from].private = Some(models::Private::of(m));
        private.restore(m);
    } else {
        let errno = m.ledger::<Threads>().all[to].errno;
        m.ledger_mut::<Threads>().all[from].errno = models::exchange_errno(m, errno)?;
    }
    symbolic::switch_thread(m, to);
    m.ledger_mut::<Threads>().digest = m.memory().digest();
    Ok(())
}

fn deadlock(m: &mut Machine, thread: usize) -> Stop {
    if let Err(stop) = switch(m, thread) {
        return stop;
    } else if m.was_denied() {
        return m
            .cut(GapKind::Refused, "a possible `deadlock` may only be because a call fails in the sandbox");
    }
    let mut fault =
        m.fault(Check::Deadlock, 833, format!("{} waits here for ever", timeline::name_of(m, thread)));
    timeline::add_waiters(m, &mut fault);
    Stop::Fault(fault)
}

pub(crate) fn take_step(m: &mut Machine, pending: Pending, place: u32) -> Step<Returned> {
    let chosen = Chosen::from_bits_retain(m.note()?);
    if chosen.is_empty() {
        return Err(Stop::Guided);
    }
    if chosen.contains(Chosen::HAS_MASKS) {
        let mut set = || Ok(ThreadSet::from(m.note()?) | ThreadSet::from(m.note()?) << 64);
        let (enabled, asleep) = (set()?, set()?);
        let threads = m.ledger_mut::<Threads>();
        (threads.enabled, threads.asleep) = (enabled, asleep);
    }
    let (from, to, is_stuck) = (m.thread(), chosen.thread(), chosen.contains(Chosen::STUCK));
    if m.has_threads() {
        spinning::end_step(m, pending.how);
        let routine = m.user_frames().last().filter(|_| m.ledger::<Threads>().all[from].routine.is_none());
        let (routine, decisions) = (routine.map(|frame| frame.function), m.decision_count());
        let threads = m.ledger_mut::<Threads>();
        (threads.all[from].pending, threads.all[from].routine) =
            (pending, threads.all[from].routine.or(routine));
        if !chosen.intersects(Chosen::DEADLOCKED | Chosen::REDUNDANT) {
            threads.choose((from, to), place, chosen.contains(Chosen::SWITCHED), decisions);
        }
    }
    if chosen.contains(Chosen::DEADLOCKED) {
        return Err(deadlock(m, to));
    } else if chosen.contains(Chosen::REDUNDANT) {
        return Err(Stop::Excluded);
    } else if !m.has_threads() {
        return Ok(Returned::Value(Value::int(is_stuck.into())));
    }
    switch(m, to)?;
    if m.frames().is_empty() {
        let start = m.ledger::<Threads>().all[to].start.ok_or(Stop::at(instrument::Event::Fork))?;
        return symbolic::enter(m, start, &[]).map(|()| Returned::Entered);
    }
    if !is_stuck {
        begin_step(m)?;
    }
    resume(m, is_stuck)
}

/// Ends the call that the running thread is in, whichever of them that is.
fn resume(m: &mut Machine, is_stuck: bool) -> Step<Returned> {
    let ir::Op::Call(call) = &m.program().instr(m.point()).op else {
        unreachable!("a thread gives way in a call")
    };
    let ir::Operand::Function(callee) = call.callee else { unreachable!("these are called by name") };
    Ok(match &*m.program().function(callee).name {
        "__bp_sleep" => m.note().map(|_| Returned::Observed)?,
        "__bp_turn" => Returned::Value(Value::int(is_stuck.into())),
        _ => Returned::Observed,
    })
}

impl Threads {
    fn choose(&mut self, (from, to): (usize, usize), place: u32, is_switch: bool, decisions: usize) {
        let (node, enabled) = (
            self.trace.choose((to as u8, self.asleep), place, is_switch, decisions),
            self.enabled & !self.spinning,
        );
        self.time += 1;
        if enabled != 0 {
            self.last_enabled = self.time;
        }
        if enabled & !self.asleep != 0 {
            self.last_awake = self.time;
        }
        if self.spinning & only(to) == 0 && self.trace.len() < MOST_STEPS {
            self.trace.begin(node, enabled, self.all[to].pending.place);
        }
        if to != from && self.spinning & only(from) == 0 {
            let (pending, could_go_on) = (self.all[from].pending, self.enabled & only(from) != 0);
            self.handovers.push(Handover { from, to, pending, could_go_on });
        }
    }
}

/// The running thread does what it was about to.
fn begin_step(m: &mut Machine) -> Step {
    let (thread, threads) = (m.thread(), m.ledger::<Threads>());
    let Pending { how, extent, key, wait, word, .. } = threads.all[thread].pending;
    if threads.raced_at.is_some_and(|time| threads.time - time > STEPS_AFTER_RACE) {
        return Err(m.cut(GapKind::LongPath, "a long path was left some way after a race"));
    } else if threads.trace.len() == MOST_STEPS && threads.trace.current != 0 {
        m.approximate(
            GapKind::Concurrency,
            format!("after {MOST_STEPS} steps, only one order of the threads was tried"),
        );
    }
    if let Some(key) = key {
        let is_alive = extent.is_none_or(|own| m.object(own.object).death.is_none());
        let value = word
            .filter(|_| is_alive)
            .map(|word| read(m, word))
            .transpose()?
            .filter(|value| value.uninit == 0);
        let value = value.map(|value| m.split(value)).transpose()?;
        let threads = m.ledger_mut::<Threads>();
        threads.trace.turn(thread, key, wait, value.map(|value| value as u32));
        if key == WORLD {
            threads.release(thread, WORLD);
        }
        if how.contains(How::READABLE) {
            threads.acquire(thread, WORLD);
        }
    }
    m.ledger_mut::<Threads>().is_leaving |= how.contains(How::LAST);
    let Some(extent) = extent else { return Ok(()) };
    if m.object(extent.object).death.is_some() {
        // It is about to fault, and might not have if it had come first.
        return touch(m, extent, How::ENDS);
    }
    match key {
        Some(_) => touch(m, extent, How::ATOMIC | How::UPDATE),
        None if how.contains(How::UPDATE) => atomic(m, extent, how - How::WRITES),
        None if how.contains(How::ATOMIC) => atomic(m, extent, how),
        None => touch(m, extent, how),
    }
}
