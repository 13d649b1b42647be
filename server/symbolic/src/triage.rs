//! Decides whether a run has ended in a candidate for a finding. The first of these steps to speak has the last word.
//!
//! 1. An event that was not due is an exit, a crash or a gap.
//! 2. An extension may put a fault down to a broken precondition.
//! 3. A fault that may be only the program's answer to a denied call, or follow from what a machine has beside it, is a gap.
//! 4. After a read through a null pointer, which is a finding already, only an overrun that owes nothing to its value counts.
//!
//! The search then confirms what is left, in a fresh run.

use checks::{Check, GapKind};
use instrument::{Ending, Event};

use crate::exec::name_of;
use crate::fault::Fault;
use crate::faults::crash::crash;
use crate::faults::devices;
use crate::faults::leak::find_leaks;
use crate::guide::Stop;
use crate::machine::Machine;

pub(crate) fn triage(m: &mut Machine, stop: Stop) -> Stop {
    let stop = if let Stop::Event(event) = stop { unexpected(m, *event) } else { stop };
    let Stop::Fault(fault) = &stop else { return stop };
    dismissal(m, fault).unwrap_or(stop)
}

/// What the run ends with instead, if the fault is no finding.
pub(crate) fn dismissal(m: &mut Machine, fault: &Fault) -> Option<Stop> {
    let dismissed = m.extensions.iter().find_map(|extension| extension.dismiss(m, fault));
    dismissed
        .or_else(|| after_denial(m, fault))
        .or_else(|| devices::dismissal(m, fault))
        .or_else(|| after_null_read(m, fault))
}

fn after_null_read(m: &mut Machine, fault: &Fault) -> Option<Stop> {
    let is_own = fault.key.check == Check::OutOfBounds && m.failed_condition.is_some_and(|own| !own.guessed);
    (m.state.has_read_null && !is_own).then(|| {
        m.forbid_interpolant();
        Stop::Excluded
    })
}

fn unexpected(m: &mut Machine, event: Event) -> Stop {
    match event {
        Event::End(Ending::Exit) => {
            find_leaks(m);
            for extension in m.extensions {
                let owed = extension.exit(m);
                m.findings.nonfatal.extend(owed);
            }
            Stop::Exit
        }
        Event::End(Ending::Signal(signal)) => crash(m, signal),
        Event::End(Ending::Timeout) if m.cx.limits.is_over() => Stop::Interrupted,
        Event::End(Ending::Timeout) => {
            m.cut(GapKind::LongPath, "the program ran for too long without reaching a site")
        }
        Event::End(Ending::Lost(reason)) => {
            m.cut(GapKind::Lost, format!("contact with the program was lost: {reason}"))
        }
        _ => m.cut(GapKind::Divergence, "the program went another way than the interpreter"),
    }
}

fn after_denial(m: &Machine, fault: &Fault) -> Option<Stop> {
    let (denial, check) = (m.state.denial?, fault.key.check);
    let is_at_once = denial.decisions == m.state.decisions.len();
    let may_follow_null = denial.gave_null && (fault.is_signal() || check == Check::NullDereference);
    (is_at_once && check.descriptor().may_answer_failure || may_follow_null).then(|| {
        let (kind, name) = (check.kind(), name_of(m, denial.callee));
        m.cut(
            GapKind::Refused,
            format!("a possible `{kind}` may only be because `{name}` fails in the sandbox"),
        )
    })
}
