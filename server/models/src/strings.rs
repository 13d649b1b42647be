//! Copies, fills and lengths of `string.h` and `wchar.h`.

use checks::{Bytes, Operation};
use symbolic::{Access, Call, Machine, Returned, Spec, Step, Value, Wrapped, check, spec};

pub(crate) const SPECS: &[Spec] = &[
    spec("memcpy memmove mempcpy", memcpy).wide("wmemcpy wmemmove wmempcpy").writes(0).wrapped(Wrapped::Copy),
    spec("bcopy", bcopy).writes(1),
    spec("memset", memset).wide("wmemset").writes(0).wrapped(Wrapped::Copy),
    spec("bzero explicit_bzero", bzero).writes(0),
    spec("strlen strnlen", strlen).wide("wcslen wcsnlen"),
    spec("strcpy stpcpy", strcpy).wide("wcscpy wcpcpy").writes(0).wrapped(Wrapped::Copy),
    spec("strncpy stpncpy", strncpy).wide("wcsncpy").writes(0).wrapped(Wrapped::Copy),
    spec("strcat strncat", strcat).wide("wcscat wcsncat").writes(0).wrapped(Wrapped::Copy),
];

/// Tells the checks which bytes a copy wrote and read. Each comes as a pointer and a number of characters.
fn restrict(m: &mut Machine, call: &Call, written: (Value, Value), read: (Value, Value)) -> Step {
    if written.0.provenance.object().is_none_or(|object| read.0.provenance.object() != Some(object)) {
        return Ok(());
    }
    let [written, read] =
        [written, read].map(|(address, count)| Bytes { address, length: m.times(count, call.unit) });
    check(m, Operation::Restricted { written, read })
}

fn memcpy(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (to, from, count) = (m.pointer(call, 0), m.pointer(call, 1), m.size(call, 2)?);
    let length = m.bytes(count, Value::word(call.unit));
    m.copy(to, from, length)?;
    if !call.name.ends_with("move") {
        restrict(m, call, (to, count), (from, count))?;
    }
    Ok(Returned::Value(if call.name.ends_with("pcpy") { m.advance(to, length) } else { to }))
}

fn bcopy(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (from, to, length) = (m.pointer(call, 0), m.pointer(call, 1), m.size(call, 2)?);
    m.copy(to, from, length)?;
    Ok(Returned::Observed)
}

fn memset(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (to, pattern, count) =
        (m.pointer(call, 0), m.number(call, 1, 8 * call.unit as u32)?, m.size(call, 2)?);
    let length = m.bytes(count, Value::word(call.unit));
    m.fill(to, pattern, length)?;
    Ok(Returned::Value(to))
}

fn bzero(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (to, length) = (m.pointer(call, 0), m.size(call, 1)?);
    m.fill(to, Value::byte(0), length)?;
    Ok(Returned::Observed)
}

fn strlen(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let limit = if call.name.ends_with("nlen") { Some(m.size(call, 1)?) } else { None };
    let from = m.pointer(call, 0);
    Ok(Returned::Value(m.text(from, call.unit, limit)?.length))
}

fn strcpy(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (to, from, unit) = (m.pointer(call, 0), m.pointer(call, 1), call.unit);
    let text = m.text(from, unit, None)?;
    m.write_text(to, &text, text.length, unit, true)?;
    let count = m.plus(text.length, 1);
    restrict(m, call, (to, count), (from, count))?;
    Ok(Returned::Value(if call.name.ends_with("pcpy") { m.skip(to, text.length, unit) } else { to }))
}

fn strncpy(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (to, from, count, unit) = (m.pointer(call, 0), m.pointer(call, 1), m.size(call, 2)?, call.unit);
    let length = m.bytes(count, Value::word(unit));
    let text = m.text(from, unit, Some(count))?;
    m.access(to, length, Access::Write)?;
    m.fill(to, Value::byte(0), length)?;
    m.write_text(to, &text, text.length, unit, false)?;
    let whole = m.plus(text.length, 1);
    let taken = m.min(whole, count);
    restrict(m, call, (to, taken), (from, taken))?;
    Ok(Returned::Value(if call.name == "stpncpy" { m.skip(to, text.length, unit) } else { to }))
}

fn strcat(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (to, from, unit) = (m.pointer(call, 0), m.pointer(call, 1), call.unit);
    let limit = if call.name.ends_with("ncat") { Some(m.size(call, 2)?) } else { None };
    let (head, tail) = (m.text(to, unit, None)?, m.text(from, unit, limit)?);
    let total = m.add(head.length, tail.length);
    let count = m.plus(total, 1);
    let total = m.times(count, unit);
    m.access(to, total, Access::Write)?;
    restrict(m, call, (to, count), (from, tail.length))?;
    let joined = m.join(head, tail)?;
    m.write_text(to, &joined, joined.length, unit, true)?;
    Ok(Returned::Value(to))
}
