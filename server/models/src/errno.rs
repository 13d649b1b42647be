//! `errno`, which the program reaches through `__errno_location`.

use symbolic::{Call, Fill, Machine, Name, Object, Returned, Spec, Step, Value, spec};

use crate::descriptors::Descriptors;
use crate::library::Library;

pub(crate) const SPECS: &[Spec] = &[spec("__errno_location", location), spec("strerror", strerror).pauses()];

fn address(m: &Machine) -> Option<Value> {
    let is_errno =
        |object: &Object| matches!(object.name, Name::Library(_)) && object.label.as_deref() == Some("errno");
    m.memory().live().find(|(_, object)| is_errno(object)).map(|(id, object)| Value::pointer(object.base, id))
}

pub(crate) fn set(m: &mut Machine, code: Value) -> Step {
    match address(m) {
        _ if !m.part::<Descriptors>().file_use.names_errno => {}
        Some(address) => m.store(address, code)?,
        None => m.part::<Library>().errno = Some(code),
    }
    Ok(())
}

/// Puts in that of another thread, and gives the one that was there. `None` is a value that only the program knows.
pub fn exchange(m: &mut Machine, code: Option<Value>) -> Step<Option<Value>> {
    let is_known =
        address(m).is_none_or(|own| own.provenance.object().is_some_and(|id| m.object(id).written_end() > 0));
    let old = if is_known { current(m)? } else { None };
    match code {
        Some(code) => set(m, code)?,
        None if is_known => forget(m),
        None => {}
    }
    Ok(old)
}

pub(crate) fn forget(m: &mut Machine) {
    m.part::<Library>().errno = None;
    address(m).and_then(|address| address.provenance.object()).into_iter().for_each(|id| m.forget(id));
}

/// Where the program can tell, each outcome gets a path of its own.
pub(crate) fn set_if(m: &mut Machine, condition: Value, code: i32) -> Step {
    if condition.known() != Some(0) && m.part::<Descriptors>().file_use.names_errno && m.case(condition)? {
        set(m, Value::int(code))?;
    }
    Ok(())
}

/// `None` if only the program knows it.
pub(crate) fn current(m: &mut Machine) -> Step<Option<Value>> {
    address(m).map_or(Ok(m.part::<Library>().errno), |address| m.load(address, 4).map(Some))
}

fn location(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let address = m.result(call)? as u64;
    let is_new = m.memory().id_of(Name::Library(address)).is_none();
    let id = m.library_object(address, "errno", Value::word(4), Fill::Unknown);
    if let Some(code) = is_new.then(|| m.part::<Library>().errno.take()).flatten() {
        m.write_value(id, 0, code);
    }
    Ok(Returned::Value(Value::pointer(address, id)))
}

fn strerror(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let code = m.number(call, 0, 32)?;
    m.split(code)?;
    Ok(Returned::Observed)
}
