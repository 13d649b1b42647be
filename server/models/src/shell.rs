//! `command-injection`: input can end a command of the shell, or nest another in it.

use checks::{Check, GapKind};
use solver::{Kind, ValueSet};
use symbolic::{Call, Machine, Returned, Spec, Step, Stop, Value, spec, unmodelled};

pub(crate) const SPECS: &[Spec] = &[
    spec("__bp_command", |m, call| {
        let command = m.pointer(call, 0);
        check(m, command).map(|()| Returned::Observed)
    }),
    unmodelled("execl execlp execle", exec),
];

fn exec(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (option, command) = (m.pointer(call, 2), m.pointer(call, 3));
    if call.arguments.len() > 4 && !m.is_null(option)? && !m.is_null(command)? {
        let (program, option) = (m.pointer(call, 0), m.text(option, 1, None)?);
        if !option.is_symbolic()
            && option.shown() == "-c"
            && m.text(program, 1, None)?.shown().ends_with("sh")
        {
            check(m, command)?;
        }
    }
    m.approximate(GapKind::Refused, format!("the program that `{}` starts was not run", call.name));
    Ok(Returned::Unmodelled)
}

/// Whether input makes the character, as opposed to choosing among the program's own.
fn is_input(m: &mut Machine, char: Value) -> bool {
    let mut pending = Vec::from_iter(char.term);
    while let Some(term) = pending.pop() {
        match m.terms().kind(term) {
            Kind::Guarded(_, a, b) | Kind::Ite(_, a, b) => pending.extend([a, b]),
            Kind::Constant(..) | Kind::Uninit(_) | Kind::Table(..) => {}
            _ => return true,
        }
    }
    false
}

fn is_among(m: &mut Machine, char: Value, set: &[u8]) -> Value {
    m.member(char, &ValueSet::bytes(|byte| set.contains(&byte)))
}

/// Follows the shell's quoting. The fault is a character of input that starts a command, with a name right after it.
fn check(m: &mut Machine, command: Value) -> Step {
    let text = m.text(command, 1, None)?;
    let [mut in_single, mut in_double, mut is_escaped, mut has_ended, mut injects, mut plainly] =
        [Value::FALSE; 6];
    for pair in text.chars.windows(2).filter(|_| text.is_symbolic()) {
        let (char, ends) = (pair[0], m.is_zero(pair[0]));
        has_ended = m.or(has_ended, ends);
        let is_inert = [in_single, is_escaped].into_iter().fold(has_ended, |any, own| m.or(any, own));
        let (is_live, outside_double) = (m.not(is_inert), m.not(in_double));
        if is_input(m, char) && is_input(m, pair[1]) {
            let (separates, nests) = (is_among(m, char, b";|&\n"), m.is(char, b'`'));
            let (separates, is_name) =
                (m.and(separates, outside_double), m.member(pair[1], &ValueSet::between(0x61, 0x7a)));
            let (starts, counts) = (m.or(separates, nests), m.and(is_live, is_name));
            let (here, is_semicolon) = (m.and(starts, counts), m.is(char, b';'));
            let is_plain = m.and(here, is_semicolon);
            (injects, plainly) = (m.or(injects, here), m.or(plainly, is_plain));
        }
        let (is_single, is_double, is_backslash) = (m.is(char, b'\''), m.is(char, b'"'), m.is(char, b'\\'));
        let unescaped = m.not(is_escaped);
        let may_toggle = m.and(unescaped, outside_double);
        let (single, double) = (m.and(is_single, may_toggle), m.and(is_double, is_live));
        in_single = m.binary(solver::Binary::Xor, in_single, single);
        in_double = m.binary(solver::Binary::Xor, in_double, double);
        is_escaped = m.and(is_backslash, is_live);
    }
    if !m.looks_for(Check::CommandInjection) || !m.fails(Check::CommandInjection, injects)? {
        return Ok(());
    }
    let message = "input adds a command of its own to what the shell is given".to_owned();
    let mut fault = m.fault(Check::CommandInjection, 78, message);
    fault.clearer.extend(plainly.term.filter(|_| !plainly.holds()));
    Err(Stop::Fault(fault))
}
