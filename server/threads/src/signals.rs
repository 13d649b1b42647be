//! Signals from outside. Whether one comes at a point is a decision, so the tree and its interpolants cover it.

use checks::GapKind;
use instrument::schedule;
use ir::{Op, Operand, Point};
use rustc_hash::FxHashMap;
use symbolic::{Call, Ledger, Machine, Piece, Returned, Spec, Step, Uses, Value, spec};

use crate::points::INTERRUPT;

/// So many come in a run without being waited for.
const MOST_SIGNALS: usize = 2;

const AWAIT_HANDLER: &str = "__bp_await_handler";

pub(crate) const SPECS: &[Spec] = &[
    spec(INTERRUPT, interrupt).input(),
    spec(AWAIT_HANDLER, |m, _| {
        Ok(if arrival(m, 0)? == 0 { Returned::Value(Value::int(0)) } else { Returned::Later })
    })
    .input(),
    spec("__bp_await_signal", |m, _| Ok(Returned::Value(Value::int(arrival(m, 0)?.into())))).input(),
];

#[derive(Clone, Default)]
pub(crate) struct Arrivals {
    /// Each signal that has come, with the thread and the place where it did.
    pub all: Vec<(u8, usize, Option<Point>)>,
    /// Since the input last named one.
    visits: FxHashMap<u32, u32>,
    is_possible: bool,
}

impl Ledger for Arrivals {}

pub(crate) fn may_come(m: &Machine) -> bool {
    m.ledger::<Arrivals>().is_possible
}

/// Whether the running code is the handler of a signal from outside.
pub(crate) fn is_handling(m: &Machine) -> bool {
    let program = m.program();
    may_come(m) && m.frames().iter().filter(|frame| frame.is_waiting()).any(|frame| {
        let Op::Call(call) = &program.instr(frame.point()).op else { return false };
        matches!(call.callee, Operand::Function(id) if [INTERRUPT, AWAIT_HANDLER].contains(&&*program.function(id).name))
    })
}

fn interrupt(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    if arrival(m, call.get(0).bits as u32)? == 0 {
        return Ok(Returned::Observed);
    } else if call.get(1).bits != 0 {
        let message = "a handler follows pointers, and its signal was sent only in the functions that name its variables";
        m.approximate_anywhere(GapKind::Concurrency, message);
    }
    Ok(Returned::Later)
}

/// The signal that comes here, or zero.
fn arrival(m: &mut Machine, place: u32) -> Step<u8> {
    // Handlers, masks and timers are set by calls that have no model.
    m.depend(Uses::HISTORY);
    let possible = m.note()?;
    if possible == 0 {
        return Ok(0);
    }
    let [signal, usual, ..] = m.note()?.to_le_bytes();
    let arrivals = m.ledger_mut::<Arrivals>();
    arrivals.is_possible = true;
    let count = *arrivals.visits.entry(place).and_modify(|count| *count += 1).or_insert(1);
    let is_spent = arrivals.all.len() >= MOST_SIGNALS && signal == usual;
    for other in (1..=64).filter(|&other| possible >> (other - 1) & 1 == 1 && other != usual) {
        // Even where it decides nothing, this tells a loop that waits for a signal from one that is stuck.
        let comes = m.fresh_flag(other == signal)?;
        if is_spent {
            m.approximate_anywhere(
                GapKind::Concurrency,
                &format!("no more than {MOST_SIGNALS} signals came unasked in a run"),
            );
            break;
        }
        let line = Piece::Line(m.next_choice(comes), format!("{other} {place} {count}\n").as_bytes().into());
        m.reads().add(&schedule::signals(), line);
        if m.case(comes)? {
            m.ledger_mut::<Arrivals>().visits.clear();
            break;
        }
    }
    if signal != 0 {
        let arrival = (signal, m.thread(), m.place());
        m.add_to_history(("signal", signal));
        m.ledger_mut::<Arrivals>().all.push(arrival);
    }
    Ok(signal)
}
