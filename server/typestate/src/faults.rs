//! Puts violations and open obligations in words.

use checks::Check;
use ir::Point;
use protocol::{Rule, State};
use symbolic::{Fault, Machine, Stop, Uses};

use crate::objects::{Identity, Past, Pending, Tracker};
use crate::protocols::Protocols;

const WRONG_ORDER: u32 = 696;
const NOT_RELEASED: u32 = 772;
const SHOWN_NAMES: usize = 4;

/// The functions as "`a`, `b` or `c`".
fn either(rule: &Rule, functions: &[usize]) -> String {
    let mut names: Vec<String> = functions
        .iter()
        .take(SHOWN_NAMES)
        .map(|&function| format!("`{}`", rule.functions[function].name))
        .collect();
    let last = match functions.len() - names.len() {
        0 => names.pop().unwrap_or_default(),
        more => format!("{more} more"),
    };
    if names.is_empty() { last } else { format!("{} or {last}", names.join(", ")) }
}

fn protocol_fault(
    m: &Machine,
    rule: &Rule,
    (cwe, message): (u32, String),
    at: Point,
    calls: &[Past],
) -> Box<Fault> {
    let mut fault = m.fault(Check::ProtocolViolation, rule.cwe().unwrap_or(cwe), message);
    fault.key.point = at;
    let step = |(&(point, function), number): (&Past, u32)| {
        (m.program().instr(point).span, format!("{number}. `{}`", rule.functions[function].name))
    };
    fault.calls = calls.iter().zip(1..).map(step).collect();
    fault
}

pub(crate) fn violation(
    m: &Machine,
    protocols: &Protocols,
    call: &Pending,
    object: Identity,
    state: State,
) -> Stop {
    let rule = &protocols.rules[call.letter.rule];
    let calls = m.ledger::<Tracker>().get(call.letter.rule, object).map_or(&[][..], |known| &known.calls);
    let after = calls.last().map(|&(_, last)| format!(" after `{}`", rule.functions[last].name));
    let allowed = match &rule.automaton.allowed(state)[..] {
        [] => "no further call".to_owned(),
        functions => format!("only {} here", either(rule, functions)),
    };
    let message = format!(
        "`{}`{} breaks the protocol `{}`, which allows {allowed}",
        rule.functions[call.letter.function].name,
        after.unwrap_or_default(),
        rule.name()
    );
    let mut fault = protocol_fault(m, rule, (WRONG_ORDER, message), call.place, calls);
    // A call that is judged by its result has returned by now.
    fault.stack.iter_mut().take(1).for_each(|top| *top = call.place);
    Stop::Fault(fault)
}

/// Reports each object that owes a call, at the first call on it.
pub(crate) fn check_obligations(m: &mut Machine, protocols: &Protocols) -> Vec<Fault> {
    if !protocols.rules.iter().any(|rule| rule.automaton.has_obligations()) {
        return Vec::new();
    }
    m.depend(Uses::LEDGERS);
    let mut faults = Vec::new();
    for known in m.ledger::<Tracker>().all() {
        let (rule, place) = (&protocols.rules[known.rule], known.calls[0].0);
        if rule.automaton.accepts(known.state) {
            continue;
        }
        let owed = either(rule, &rule.automaton.owed(known.state));
        let message = format!("the program exits while the protocol `{}` still needs {owed}", rule.name());
        let mut fault = *protocol_fault(m, rule, (NOT_RELEASED, message), place, &known.calls);
        (fault.stack, fault.values) = (vec![place], Vec::new());
        faults.push(fault);
    }
    faults.sort_by(|a, b| (a.key, &a.message).cmp(&(b.key, &b.message)));
    faults.dedup_by_key(|fault| fault.key);
    faults
}
