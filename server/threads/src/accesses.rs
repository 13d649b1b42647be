//! `data-race`: two threads touch the same bytes, one of them to write, and neither access happens before the other.
//!
//! The same conflicts, ordered or not, tell which steps depend on each other.

use checks::{Check, GapKind};
use instrument::schedule::How;
use ir::{Op, Operand, Point, Raw};
use symbolic::{Access, FaultKey, Machine, Moment, Name, ObjectId, Step, Value};

use crate::history::{Entry, History};
use crate::state::{Extent, Threads};
use crate::timeline::name_of;

/// `None` for memory that threads cannot race on, and for a pointer that the access itself will refuse.
pub(crate) fn extent_of(m: &mut Machine, address: Value, length: Value) -> Option<Extent> {
    let object = address.provenance.object().or_else(|| m.memory().at(address.u64()))?;
    let offset = m.sub(address, Value::word(m.object(object).base));
    (address.uninit == 0 && is_shared(m, object)).then_some(Extent { object, offset, length })
}

fn is_shared(m: &Machine, id: ObjectId) -> bool {
    let object = m.object(id);
    if m.ledger::<Threads>().are_processes {
        return m.memory().is_common(id);
    }
    !object.read_only && object.label.as_deref() != Some("errno")
}

pub(crate) fn by_library(
    m: &mut Machine,
    object: ObjectId,
    (offset, length): (Value, Value),
    access: Access,
) -> Step {
    let threads = m.ledger::<Threads>();
    if threads.is_scheduling || !is_shared(m, object) {
        return Ok(());
    }
    touch(
        m,
        Extent { object, offset, length },
        if access == Access::Write { How::WRITES } else { How::empty() },
    )
}

/// Whether they share a byte in this run. The other answer gets a path of its own.
fn overlap(m: &mut Machine, (a, a_length): (Value, Value), (b, b_length): (Value, Value)) -> Step<bool> {
    let (ahead, behind) = (m.sub(a, b), m.sub(b, a));
    let (starts_in, covers) = (m.below(ahead, b_length), m.below(behind, a_length));
    let (meet, a_has_bytes, b_has_bytes) =
        (m.or(starts_in, covers), m.nonzero(a_length), m.nonzero(b_length));
    let have_bytes = m.and(a_has_bytes, b_has_bytes);
    let overlap = m.and(meet, have_bytes);
    m.case(Value { guessed: false, ..overlap })
}

/// The current step makes this access.
pub(crate) fn touch(m: &mut Machine, Extent { object, offset, length }: Extent, how: How) -> Step {
    let ((start, last), longest) = (m.range(offset), m.range(length).1);
    let (thread, name, threads) = (m.thread(), m.object(object).name, m.ledger::<Threads>());
    let (time, step, end) = (threads.time, threads.trace.current, last.saturating_add(longest));
    let how = if crate::signals::is_handling(m) { how | How::HANDLER } else { how };
    let new = Entry { offset, length, start, end, thread, how, time, step, place: m.place() };
    let history = threads.histories.get(&object).filter(|history| history.name == name);
    let near = || history.into_iter().flat_map(|history| history.near(&new));
    let seen = near().filter(|old| old.thread == thread).map(|old| old.time).max().unwrap_or(0);
    let mut rivals: Vec<Entry> =
        near().filter(|old| old.thread != thread && (old.writes() || new.writes())).copied().collect();
    rivals.sort_unstable_by_key(|old| std::cmp::Reverse(old.step));
    // The runtime wakes a thread by the addresses of this run, so each other outcome needs a run.
    let next =
        threads.all.iter().enumerate().filter(|&(other, _)| other != thread).map(|(_, own)| own.pending);
    let next = next.filter(|own| (own.how | how).contains(How::WRITES)).filter_map(|own| own.extent);
    for other in next.filter(|own| own.object == object).collect::<Vec<_>>() {
        overlap(m, (offset, length), (other.offset, other.length))?;
    }
    let newest = rivals.iter().map(|old| old.time).max();
    for old in rivals {
        let threads = m.ledger::<Threads>();
        let happens_before = threads.all[thread].before.get(old.thread) >= old.time;
        let is_earlier = old.step != 0 && threads.trace.follows(thread, old.step);
        let is_fenced = threads.all[thread].fenced.get(old.thread) >= old.time;
        if happens_before && (is_earlier || old.step == 0)
            || !overlap(m, (offset, length), (old.offset, old.length))?
        {
            continue;
        }
        m.ledger_mut::<Threads>().trace.conflict(thread, old.step);
        if happens_before || (old.how | how).contains(How::ENDS) {
            continue;
        } else if !(old.how & how).contains(How::ATOMIC) {
            race(m, object, &old, &new)?;
        } else if is_earlier && !is_fenced && seen < old.time && newest == Some(old.time) && is_load(how) {
            // Sequential consistency alone has put the store first (Lahav and Margalit, PLDI 2019).
            let message = "this atomic load may give an older value than any order of the threads does";
            m.approximate(GapKind::Concurrency, message);
        }
    }
    let is_users = m.program().is_users(m.point().function);
    let history = m.ledger_mut::<Threads>().histories.entry(object).or_insert_with(|| History::new(name));
    if history.name != name {
        *history = History::new(name);
    }
    history.is_users |= is_users;
    history.add(new);
    Ok(())
}

fn is_load(how: How) -> bool {
    !how.intersects(How::WRITES | How::UPDATE)
}

/// The write that stands for an access, if its line has one: `x++` and `x = x + 1` are each one place.
fn write_of(m: &Machine, point: Point) -> Option<Point> {
    let (program, own) = (m.program(), m.program().instr(point));
    let code = &program.function(point.function).body()?.code;
    let announced = |instr: &ir::Instr| {
        let Op::Call(call) = &instr.op else { return None };
        let Operand::Const(Raw(how), _) = call.arguments.get(2)?.operand() else { return None };
        let is_point =
            matches!(call.callee, Operand::Function(id) if program.function(id).name == crate::points::POINT);
        is_point.then(|| {
            (call.arguments[0].operand(), How::from_bits_retain(how as u32) & (How::WRITES | How::ENDS))
        })
    };
    let address = announced(own)?.0;
    let writes_same = |instr: &ir::Instr| {
        instr.span.line == own.span.line
            && announced(instr)
                .is_some_and(|(to, how)| how == How::WRITES && (to == address || instr.span == own.span))
    };
    code.iter().position(writes_same).map(|pc| Point { pc: ir::Pc::new(pc), ..point })
}

fn race(m: &mut Machine, object: ObjectId, old: &Entry, new: &Entry) -> Step {
    let (Some(earlier), Some(later)) = (old.place, new.place) else { return Ok(()) };
    // A handler may run in any thread, and C lets it share a `sig_atomic_t`.
    let is_flag = (old.how | new.how).contains(How::HANDLER) && m.object(object).size.u64() <= 4;
    // The library guards what it keeps for itself.
    let is_librarys = matches!(m.object(object).name, Name::Library(_)) && m.object(object).is_shared;
    if is_flag || is_librarys || !m.looks_for(Check::DataRace) {
        return Ok(());
    }
    // It is one finding in whichever order it is met, and at the access that most likely lacks a lock.
    let rank = |entry: &Entry, point| {
        let write = write_of(m, point).or(entry.writes().then_some(point));
        (write.is_some(), !entry.how.contains(How::ATOMIC), write.unwrap_or(point))
    };
    let (at_later, at_earlier) = (rank(new, later), rank(old, earlier));
    let (is_at_later, point) = (at_later >= at_earlier, at_later.max(at_earlier).2);
    let (own, other) = if is_at_later { (new, old) } else { (old, new) };
    let (key, variable) =
        (FaultKey { check: Check::DataRace, point }, (object, new.start.max(old.start), point.function));
    if m.has_reported(key) || m.ledger::<Threads>().raced_on.contains(&variable) {
        return Ok(());
    }
    let (name, declared) = symbolic::describe(m, object);
    let verb = |entry: &Entry| if entry.writes() { "writes" } else { "reads" };
    let (first, second) = (name_of(m, own.thread), name_of(m, other.thread));
    let message = format!("{first} {} {name} while {second} {} it", verb(own), verb(other));
    let mut fault = *m.fault(Check::DataRace, 362, message);
    (fault.key, fault.object, fault.wrapper, fault.timeline.thread) = (key, declared, None, Some(own.thread));
    if !is_at_later {
        (fault.stack, fault.values) = (vec![key.point], Vec::new());
    }
    let words = format!("{second} {} {name} here", verb(other));
    fault.timeline.moments.push(Moment {
        thread: other.thread,
        point: if is_at_later { earlier } else { later },
        words,
    });
    if let Some(stop) = crate::doubts::dismiss(m, &fault) {
        return Err(stop);
    }
    let threads = m.ledger_mut::<Threads>();
    threads.raced_at.get_or_insert(threads.time);
    threads.raced_on.push(variable);
    m.report(fault)
}
