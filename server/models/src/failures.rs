//! Calls that fail, or come back short. Input chooses at most one in a run, and the runtime brings it about.

use checks::Bound;
use instrument::{Failure, FailureKind, Injection, Source, Stream};
use ir::{Definition, FunctionId, Op, Operand, Program};
use rustc_hash::FxHashSet;
use solver::ValueSet;
use symbolic::{
    Binding, Call, Choice, Ledger, Machine, Piece, Returned, Shows, Spec, Step, Value, fingerprint, spec,
};

use crate::descriptors::{Handle, Open, handle, open_of};
use crate::{errno, errors};

pub(crate) const SPECS: &[Spec] = &[spec("__bp_fails", fails).input()];

#[derive(Clone)]
pub(crate) struct Failures {
    /// Whether a call may still fail in this run.
    is_allowed: bool,
    pub has_failed: bool,
    /// The stream whose error indicator it set. The C library answers `ferror`, so this is what tells such states apart.
    stream: Option<Handle>,
}
fingerprint!(Failures { is_allowed, has_failed, stream });

/// Which call of its function the current one is.
#[derive(Clone, Default)]
pub(crate) struct Numbered(pub u64);

impl Ledger for Numbered {}

fn names_any(program: &Program, names: &[&str]) -> bool {
    program.functions.iter().any(|function| names.contains(&ir::plain_name(&function.name)))
}

impl Failures {
    pub fn new(is_allowed: bool) -> Failures {
        Failures { is_allowed, has_failed: false, stream: None }
    }

    pub fn may_yet_fail(&self) -> bool {
        self.is_allowed
    }

    pub fn clear(&mut self, stream: Handle) {
        self.stream.take_if(|own| *own == stream);
    }
}

/// The functions whose failure this program can tell from their success.
pub(crate) fn fallible(
    program: &Program,
    find: impl Fn(&str) -> Option<Binding>,
) -> Vec<(FunctionId, Injection)> {
    let mut minded = FxHashSet::default();
    for (_, body) in program.bodies() {
        let mut read = FxHashSet::default();
        body.code.iter().for_each(|instr| instr.op.for_each_operand(|operand| _ = read.insert(operand)));
        for instr in &body.code {
            if let (Op::Call(call), Some(result)) = (&instr.op, instr.op.defines()) {
                minded.extend(read.contains(&Operand::Reg(result)).then_some(call.callee));
            }
        }
    }
    // One that knows a file's size can tell an error from the end too.
    let asks_streams = names_any(program, &["ferror", "feof", "ftell", "ftello"]);
    let injection = |(index, function): (usize, &ir::Function)| {
        let is_external = matches!(function.definition, Definition::External);
        let (id, failing) =
            (FunctionId::new(index), find(&function.name).filter(|_| is_external)?.spec.failing?);
        let shows = match failing.shows {
            Shows::InResult => minded.contains(&Operand::Function(id)),
            Shows::Always => true,
            Shows::InStream => asks_streams,
        };
        shows.then_some((id, failing.injection))
    };
    program.functions.iter().enumerate().filter_map(injection).collect()
}

/// What this run's input says of that call.
pub(crate) fn chosen(m: &Machine, function: &str, call: u64, kind: FailureKind) -> Option<u64> {
    let own =
        Failure::of(m.input()).filter(|own| (&*own.function, own.call, own.kind) == (function, call, kind));
    own.map(|own| own.amount)
}

/// Whether the call is the one that fails. `amount` makes its error or its size, given what the input says.
pub(crate) fn decide(
    m: &mut Machine,
    (function, call, kind): (&str, u64, FailureKind),
    is_offered: bool,
    amount: impl FnOnce(&mut Machine, Option<u64>, Choice) -> Step<Value>,
) -> Step<Option<Value>> {
    let chosen = chosen(m, function, call, kind);
    if chosen.is_none() && !(is_offered && m.part::<Failures>().is_allowed) {
        return Ok(None);
    }
    m.note_bound(Bound::OneFailure);
    let fails = m.choice(1, &ValueSet::all(1), chosen.is_some().into())?;
    let choice = m.next_choice(fails);
    let amount = amount(m, chosen, choice)?;
    let (term, failure) = (m.term(amount), Failure { function: function.to_owned(), call, kind, amount: 0 });
    m.reads().add(&Source::Failure, Piece::Failure(choice, term, Box::new(failure)));
    if !m.case(fails)? {
        return Ok(None);
    }
    let failures = m.part::<Failures>();
    (failures.is_allowed, failures.has_failed) = (false, true);
    m.reads().failed_at = m.place();
    Ok(Some(amount))
}

fn among(m: &mut Machine, width: u32, allowed: &ValueSet, chosen: Option<u64>) -> Step<Value> {
    match *allowed.intervals() {
        [(least, most), ..] if allowed.count() > 1 || least != most => {
            m.choice(width, allowed, chosen.unwrap_or(least))
        }
        [(only, _)] => Ok(Value::new(chosen.unwrap_or(only).into(), width)),
        _ => Ok(Value::new(chosen.unwrap_or_default().into(), width)),
    }
}

fn decide_error(m: &mut Machine, name: &str, errors: &[i32], is_offered: bool) -> Step<Option<Value>> {
    let number = m.note()?;
    m.ledger_mut::<Numbered>().0 = number;
    if !is_offered && chosen(m, name, number, FailureKind::Error).is_none() {
        return Ok(None);
    }
    let errors = ValueSet::of(errors.iter().map(|&error| (error as u64, error as u64)));
    let amount = |m: &mut Machine, chosen, _| among(m, 32, &errors, chosen);
    let error = decide(m, (name, number, FailureKind::Error), is_offered && !errors.is_empty(), amount)?;
    error.map(|error| errno::set(m, error).map(|()| error)).transpose()
}

/// Makes a call of a function that may fail.
pub fn call(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let Some(failing) = call.spec.failing else { return call.run_model(m) };
    let Injection { result, stream, size, is_late } = failing.injection;
    let stream = match stream {
        Some(Stream::Argument(position)) => Some(handle(m, call, position.into())?),
        Some(Stream::Input) => Some(Handle::Descriptor(0)),
        Some(Stream::Output) => Some(Handle::Descriptor(1)),
        None => None,
    };
    let is_offered = failing.shows != Shows::InResult || m.is_result_used();
    let errors = if is_offered { errors::possible(m, call, failing.errors, stream)? } else { Vec::new() };
    if let Some(error) = decide_error(m, call.name, &errors, is_offered)? {
        m.part::<Failures>().stream = stream;
        if is_late {
            call.run_model(m)?;
        }
        return Ok(Returned::Value(result.map_or(error, |result| Value::word(result as u64))));
    }
    // Whether a read was short is decided at the next one, since it looks like the end until then.
    if let Some(position) = size.map(usize::from).filter(|_| !call.spec.effects.input) {
        let (asked, number) = (m.size(call, position)?, m.ledger::<Numbered>().0);
        let is_offered = is_offered && asked.known().is_none_or(|asked| asked > 1) && !is_whole(m, call)?;
        let amount = |m: &mut Machine, chosen, _| among(m, 64, &ValueSet::between(1, 1 << 30), chosen);
        if let Some(most) = decide(m, (call.name, number, FailureKind::Short), is_offered, amount)? {
            call.arguments[position] = m.min(asked, most);
        }
    }
    let returned = call.run_model(m)?;
    // A call that fails by itself replaces the error of the one that was made to, even if the two are equal in this run.
    if matches!(returned, Returned::Observed | Returned::Value(_))
        && m.part::<Failures>().has_failed
        && result == Some((m.result(call)? as i32).into())
        && stream.is_none()
    {
        errno::forget(m);
    }
    Ok(returned)
}

/// A datagram, and a small write to a pipe, is whole.
fn is_whole(m: &mut Machine, call: &Call) -> Step<bool> {
    let handle = handle(m, call, 0)?;
    if let Some(Open::Socket(at)) = open_of(m, handle) {
        return Ok(!m.part::<crate::library::Library>().sockets[at].is_stream);
    }
    Ok(crate::descriptors::stream_of(m, handle)
        .is_some_and(|id| crate::contents::stream(m, id).supply == crate::library::Supply::Pipe))
}

fn fails(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let name = m.pointer(call, 0);
    let name = m.text(name, 1, None)?.shown();
    let errors = Vec::from_iter(call.arguments[1..].iter().map(|error| error.bits as i32));
    let errors = errors::of_waiting(m, &errors);
    Ok(Returned::Value(Value::int(decide_error(m, &name, &errors, true)?.is_some().into())))
}
