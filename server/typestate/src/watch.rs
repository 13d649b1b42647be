//! Takes the calls that the rules name, and moves their objects from state to state.

use std::cmp::Ordering;

use checks::GapKind;
use ir::{FunctionId, Operand, Parameter, TypeKind};
use protocol::{Automaton, Key, When};
use solver::Compare;
use symbolic::{Machine, Provenance, Step, Uses, Value};

use crate::built_in::may_be_correct;
use crate::faults::violation;
use crate::objects::{Identity, Pending, Tracker};
use crate::protocols::{Letter, Protocols};

/// Takes a call that is about to run. One that needs its result waits for [`end_watched_calls`].
pub(crate) fn watch_call(
    m: &mut Machine,
    protocols: &Protocols,
    callee: FunctionId,
    arguments: &[Option<Value>],
) -> Step {
    watch(m, protocols, callee, arguments, m.frames().len(), false)
}

/// Takes a function that the library has just called, such as a handler of `atexit`.
pub(crate) fn watch_callback(m: &mut Machine, protocols: &Protocols, callee: FunctionId) -> Step {
    if !protocols.needs(callee) {
        return Ok(());
    }
    let argument = |parameter: &Parameter| match *parameter {
        Parameter::Scalar(reg) => Some(m.glance(reg)),
        Parameter::Record(..) => None,
    };
    let arguments: Vec<_> = m.body().parameters.iter().map(argument).collect();
    watch(m, protocols, callee, &arguments, m.frames().len() - 1, true)
}

fn watch(
    m: &mut Machine,
    protocols: &Protocols,
    callee: FunctionId,
    arguments: &[Option<Value>],
    depth: usize,
    is_callback: bool,
) -> Step {
    if protocols.letters_of(callee).is_empty() {
        return Ok(());
    }
    let call = m.frames()[depth - 1].point();
    let place = m.key(checks::Check::ProtocolViolation).point;
    for &letter in protocols.letters_of(callee) {
        let (function, is_built_in) = (protocols.function(letter), protocols.rules[letter.rule].is_built_in);
        let mut pending = Pending {
            letter,
            callee,
            call,
            place,
            thread: m.thread(),
            depth,
            is_callback,
            object: None,
            argument: Value::NULL,
        };
        if let Key::Argument(position) | Key::Through(position) | Key::Out(position) = function.key {
            let Some(argument) = arguments.get(position).copied().flatten() else {
                if !is_built_in {
                    cannot_follow(m, protocols, letter, &format!("it has no argument {}", position + 1));
                }
                continue;
            };
            pending.argument = argument;
        }
        if let Key::Through(position) = function.key {
            let Some(held) = load_handle(m, callee, position, pending.argument)? else { continue };
            pending.argument = held;
        }
        if !function.key.makes() {
            pending.object = watched_object(m, protocols, letter, pending.argument)?;
            let Some(object) = pending.object else { continue };
            if function.when.is_none() || is_callback {
                advance_protocol(m, protocols, &pending, object)?;
            }
        }
        // The calls inside a function of the program are told from those after it by this entry.
        if !is_built_in || function.key.makes() || function.when.is_some() {
            m.ledger_mut::<Tracker>().pending.push(pending);
        }
    }
    Ok(())
}

/// Takes the watched calls that have returned, or that a `longjmp` has left.
#[inline]
pub(crate) fn end_watched_calls(m: &mut Machine, protocols: &Protocols) -> Step {
    while let Some(at) = m.ledger::<Tracker>().pending.iter().rposition(|own| own.thread == m.thread()) {
        let (pending, depth) = (&m.ledger::<Tracker>().pending[at], m.frames().len());
        let is_running = m.frames()[depth - 1].is_waiting() && !pending.is_callback;
        if depth > pending.depth || depth == pending.depth && is_running {
            break;
        }
        let pending = m.ledger_mut::<Tracker>().pending.remove(at);
        let after =
            m.sites().of(pending.call.function).and_then(|f| *f.next.get(pending.call.pc.index() + 1)?);
        if depth == pending.depth && !pending.is_callback && m.frames()[depth - 1].pc == after {
            end_watched_call(m, protocols, &pending)?;
        }
    }
    Ok(())
}

fn end_watched_call(m: &mut Machine, protocols: &Protocols, pending: &Pending) -> Step {
    let function = protocols.function(pending.letter);
    let register = m.program().instr(pending.call).op.defines();
    let is_read = function.when.is_some() || function.key == Key::Return;
    let result = register.filter(|_| is_read).map(|reg| m.operand(Operand::Reg(reg)));
    if let (Some(when), Some(result)) = (function.when, result)
        && !passes(m, when, result)?
    {
        return Ok(());
    }
    let handle = match (function.key, result) {
        (Key::Return, Some(result)) => result,
        (Key::Return, None) => {
            lose_new_object(m, protocols, pending);
            return Ok(());
        }
        (Key::Out(position), _) => match load_handle(m, pending.callee, position, pending.argument)? {
            Some(handle) => handle,
            None => return Ok(()),
        },
        _ => {
            let counts_now = pending.object.filter(|_| function.when.is_some());
            return counts_now.map_or(Ok(()), |object| advance_protocol(m, protocols, pending, object));
        }
    };
    if handle.uninit != 0 || function.when.is_none() && is_failure(m, protocols, pending, handle)? {
        return Ok(());
    }
    let object = identify(m, handle)?;
    if handle.provenance == Provenance::None {
        let marked = Value { provenance: Provenance::Handle, ..handle };
        match (function.key, register) {
            (Key::Return, Some(reg)) => m.set_provenance(reg, Provenance::Handle),
            _ => m.store(pending.argument, marked)?,
        }
    }
    m.depend(Uses::LEDGERS);
    m.ledger_mut::<Tracker>().renew(protocols, pending.letter.rule, object);
    advance_protocol(m, protocols, pending, object)
}

/// The program has dropped the result, so any finished handle may be in use again.
fn lose_new_object(m: &mut Machine, protocols: &Protocols, pending: &Pending) {
    m.depend(Uses::LEDGERS);
    m.ledger_mut::<Tracker>().forget_finished(protocols, pending.letter.rule);
    if matches!(result_type(m, pending.callee), Some(TypeKind::Void)) {
        cannot_follow(m, protocols, pending.letter, "it returns nothing");
    }
}

fn passes(m: &mut Machine, when: When, result: Value) -> Step<bool> {
    let result = Value { uninit: 0, ..m.resize(result, 64, true) };
    let bound = Value::word(when.bound as u64);
    let condition = match when.order {
        Ordering::Less => m.compare(Compare::SignedLess, result, bound),
        Ordering::Equal => m.equal(result, bound),
        Ordering::Greater => m.compare(Compare::SignedLess, bound, result),
    };
    Ok(m.case(condition)? == when.holds)
}

/// By C's habit, a function that could make no object gives a null pointer or a negative number.
fn is_failure(m: &mut Machine, protocols: &Protocols, pending: &Pending, handle: Value) -> Step<bool> {
    let ty = match protocols.function(pending.letter).key {
        Key::Out(position) => pointee(m, pending.callee, position).map(|ty| &ty.kind),
        _ => result_type(m, pending.callee),
    };
    let is_failure = match ty {
        _ if handle.provenance.object().is_some() => Value::FALSE,
        Some(TypeKind::Pointer(_)) | None => m.is_zero(handle),
        Some(TypeKind::Int { signed: false }) => m.is(handle, u128::MAX),
        _ => m.is_negative(handle),
    };
    m.case(is_failure)
}

fn load_handle(m: &mut Machine, callee: FunctionId, position: usize, pointer: Value) -> Step<Option<Value>> {
    let size = pointee(m, callee, position).map(|ty| ty.size).filter(|size| matches!(size, 1 | 2 | 4));
    if pointer.width != 64 || pointer.uninit != 0 || is_nothing(m, pointer)? {
        return Ok(None);
    }
    m.load(pointer, size.unwrap_or(8)).map(Some)
}

fn is_nothing(m: &mut Machine, pointer: Value) -> Step<bool> {
    let is_null = if pointer.provenance.object().is_some() { Value::FALSE } else { m.is_zero(pointer) };
    m.case(is_null)
}

/// The object that a call is about, unless the rule leaves this call alone.
fn watched_object(
    m: &mut Machine,
    protocols: &Protocols,
    letter: Letter,
    handle: Value,
) -> Step<Option<Identity>> {
    let rule = &protocols.rules[letter.rule];
    let (has_constructor, is_unkeyed) =
        (rule.has_constructor(), rule.functions[letter.function].key == Key::None);
    // Standard streams and the like must not tie merging to the state of other files.
    if handle.uninit != 0 || rule.is_built_in && has_constructor && handle.provenance != Provenance::Handle {
        return Ok(None);
    }
    m.depend(Uses::LEDGERS);
    if has_constructor && !m.ledger::<Tracker>().has_objects(letter.rule)
        || !has_constructor && !is_unkeyed && handle.width == 64 && is_nothing(m, handle)?
    {
        return Ok(None);
    }
    let object = identify(m, handle)?;
    let tracker = m.ledger::<Tracker>();
    let is_inside = |outer: &Pending| {
        (outer.thread, outer.letter.rule, outer.object) == (m.thread(), letter.rule, Some(object))
    };
    let is_known = !has_constructor || tracker.get(letter.rule, object).is_some();
    Ok((is_known && !tracker.pending.iter().any(is_inside)).then_some(object))
}

fn identify(m: &mut Machine, handle: Value) -> Step<Identity> {
    let number = m.split(handle)? as u64;
    let memory = m.memory();
    let is_inside =
        |&id: &_| handle.width == 64 && number - memory.object(id).base < memory.object(id).size.u64();
    let Some(id) = handle.provenance.object().or_else(|| memory.at(number).filter(is_inside)) else {
        // The same handle may be passed as an `int` and as a `long`.
        return Ok(Identity::number(Value { bits: number.into(), ..handle }.i64() as u64));
    };
    let object = memory.object(id);
    let identity = Identity::inside(id, object.name, number.wrapping_sub(object.base));
    m.keep(Value::pointer(number, id));
    Ok(identity)
}

fn advance_protocol(m: &mut Machine, protocols: &Protocols, call: &Pending, object: Identity) -> Step {
    let letter = call.letter;
    let rule = &protocols.rules[letter.rule];
    m.depend(Uses::LEDGERS);
    let state = m.ledger::<Tracker>().get(letter.rule, object).map_or(Automaton::START, |known| known.state);
    if let Some(next) = rule.automaton.next(state, letter.function) {
        m.ledger_mut::<Tracker>().advance(protocols, call, object, next);
        return Ok(());
    }
    // Code that the rule does not name may have given out a finished handle's number again.
    let is_reused = rule.has_constructor()
        && !rule.functions[letter.function].key.makes()
        && rule.automaton.accepts(state)
        && object.is_number()
        && call.argument.provenance != Provenance::Handle;
    if is_reused || rule.is_built_in && may_be_correct(m, call) {
        m.ledger_mut::<Tracker>().forget(letter.rule, object);
        return Ok(());
    }
    Err(violation(m, protocols, call, object, state))
}

fn cannot_follow(m: &mut Machine, protocols: &Protocols, letter: Letter, why: &str) {
    let (function, rule) = (&protocols.function(letter).name, protocols.rules[letter.rule].name());
    m.approximate(GapKind::Protocol, format!("the protocol `{rule}` finds no key in `{function}`: {why}"));
}

fn signature<'p>(m: &Machine<'_, 'p>, function: FunctionId) -> &'p TypeKind {
    &m.program().ty(m.program().function(function).ty).kind
}

fn result_type<'p>(m: &Machine<'_, 'p>, function: FunctionId) -> Option<&'p TypeKind> {
    let TypeKind::Function { result, .. } = signature(m, function) else { return None };
    Some(&m.program().ty(*result).kind)
}

fn pointee<'p>(m: &Machine<'_, 'p>, function: FunctionId, position: usize) -> Option<&'p ir::Type> {
    let TypeKind::Function { parameters, .. } = signature(m, function) else { return None };
    match m.program().ty(parameters.get(position)?.1).kind {
        TypeKind::Pointer(to) | TypeKind::Array { element: to, .. } => Some(m.program().ty(to)),
        _ => None,
    }
}
