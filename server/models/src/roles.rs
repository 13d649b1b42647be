//! Checks the arguments of a function that has no formula, by what each is for.
//!
//! A function's roles are one word for each argument. Any further arguments are not looked at.
//!
//! | Role | The argument |
//! | --- | --- |
//! | `-` | is a number, or a pointer that the function does not follow |
//! | `s` | is a string that it reads |
//! | `t2` | is text of which it reads up to as many characters as argument 2 says |
//! | `r`, `w` | points to an object of its declared type, which it reads or writes |
//! | `r2`, `w2` | points to as many of those as argument 2 says, counted from 0 |
//! | `u2` | gets a string, in up to as many characters as argument 2 says |
//! | `u` | gets a string, whatever room it has |
//! | `p` | points to something of the library's own |
//!
//! `?` after a role allows a null pointer.

use crate::library::Library;
use checks::GapKind;
use ir::TypeKind;
use symbolic::{Access, Call, Machine, Returned, Step, Trust, Value};

/// The most that a function writes which is told of no size: the 26 bytes of `asctime_r`.
const UNTOLD_ROOM: u64 = 26;

/// The size of what the parameter points to, or 1 if its type does not say.
fn element_size(m: &Machine, call: &Call, position: usize) -> u64 {
    let program = m.program();
    let TypeKind::Function { parameters, .. } = &program.ty(program.function(call.callee).ty).kind else {
        return 1;
    };
    match parameters.get(position).map(|&(_, ty)| &program.ty(ty).kind) {
        Some(&(TypeKind::Pointer(to) | TypeKind::Array { element: to, .. })) => program.ty(to).size.max(1),
        _ => 1,
    }
}

/// A buffer that gets a string, with how many bytes the function was told that it has.
struct Output {
    buffer: Value,
    size: Value,
    unit: u64,
}

fn check(m: &mut Machine, call: &Call) -> Step<Option<Output>> {
    let mut output = None;
    for (position, role) in call.spec.roles.split(' ').enumerate().take(call.arguments.len()) {
        let (Some((&kind, rest)), pointer) = (role.as_bytes().split_first(), m.pointer(call, position))
        else {
            continue;
        };
        if kind == b'-' {
            m.check_set(call.get(position), &format!("is passed to `{}`", call.name))?;
            continue;
        }
        if role.ends_with('?') && m.is_null(pointer)? {
            continue;
        }
        let unit = element_size(m, call, position);
        let count = match rest.first() {
            Some(digit @ b'0'..=b'9') => m.resize(call.get(usize::from(digit - b'0')), 64, false),
            _ if kind == b'u' => Value::word(UNTOLD_ROOM),
            _ => Value::word(1),
        };
        let size = m.bytes(count, Value::word(unit));
        match kind {
            b's' => _ = m.read_text(pointer, if unit == 4 { 4 } else { 1 }, None, false)?,
            b't' => _ = m.read_text(pointer, 1, Some(count), false)?,
            b'r' => _ = m.access(pointer, size, Access::Read)?,
            b'w' => _ = m.access(pointer, size, Access::Write)?,
            b'u' => output = Some(Output { buffer: pointer, size, unit }),
            _ => _ = m.locate(Value { guessed: false, ..pointer }, Access::Read)?,
        }
    }
    Ok(output)
}

/// For a function whose outcome follows from its arguments and from earlier calls.
pub(crate) fn plain(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    check(m, call).map(|_| Returned::Unmodelled)
}

/// For one that reads a `struct tm`. All take the first six members, and some one more.
pub(crate) fn dated(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    const WEEKDAY: u64 = 6;
    const IS_SUMMER: u64 = 8;
    check(m, call)?;
    let date = m.pointer(call, 0);
    let other =
        [("mktime", IS_SUMMER), ("asctime", WEEKDAY)].into_iter().find(|(name, _)| *name == call.name);
    for member in (0..WEEKDAY).chain(other.map(|(_, member)| member)) {
        let address = m.advance(date, Value::word(4 * member));
        let value = m.load(address, 4)?;
        m.check_set(value, &format!("is passed to `{}`", call.name))?;
    }
    Ok(Returned::Unmodelled)
}

/// `setenv` and `unsetenv`.
pub(crate) fn setenv(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let name = m.text(call.get(0), 1, None)?.shown();
    m.part::<Library>().lent_variables.remove(&name);
    if call.name == "setenv" && call.get(2).known().is_none_or(|overwrites| overwrites == 0) {
        m.approximate(GapKind::Concretised, "`setenv` was not tried with a variable that is set already");
    }
    plain(m, call)
}

/// The environment keeps the string itself.
pub(crate) fn putenv(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let text = m.text(call.get(0), 1, None)?.shown();
    let name = text.split('=').next().unwrap_or_default().to_owned();
    m.part::<Library>().lent_variables.insert(name, call.get(0));
    plain(m, call)
}

pub(crate) fn setlocale(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let name = m.pointer(call, 1);
    if !m.is_null(name)? && !["C", "POSIX"].contains(&&*m.text(name, 1, None)?.shown()) {
        m.approximate(GapKind::Concretised, "only this machine's locale was tried");
    }
    plain(m, call)
}

pub(crate) fn inet_pton(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let size = if call.get(0).bits as i32 == libc::AF_INET6 { 16 } else { 4 };
    m.access(call.get(2), Value::word(size), Access::Write)?;
    plain(m, call)
}

/// For one whose outcome is up to the machine.
pub(crate) fn asking(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    check(m, call)?;
    if m.is_result_used() || call.spec.roles.contains('w') {
        m.approximate(
            GapKind::Concretised,
            format!("`{}` was tried only with this machine's answer", call.name.trim_start_matches("__bp_")),
        );
    }
    Ok(Returned::Unmodelled)
}

/// For one with a `u` role. What it has written is checked once it has run, since only that can overrun.
pub(crate) fn spelling(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let Some(Output { buffer, size, unit }) = check(m, call)? else { return Ok(Returned::Unmodelled) };
    if m.has_threads() && size.holds() {
        m.access(buffer, Value::word(unit), Access::Write)?;
    }
    if size.known().is_some_and(|size| size == 0 || m.has_room_for(buffer, size as u64))
        || buffer.provenance.object().is_none()
    {
        return Ok(Returned::Unmodelled);
    }
    let result = m.result(call)?;
    let mut written = vec![0; size.u64().min(1 << 16) as usize];
    m.read_memory(buffer.u64(), &mut written);
    let is_untouched = written.first() == Some(&ir::POISON_BYTE);
    let length = written.chunks(unit as usize).position(|char| char.iter().all(|&byte| byte == 0));
    let length = length.filter(|_| !is_untouched).map_or(0, |length| (length as u64 + 1) * unit);
    let object = m.access(buffer, Value::word(length), Access::Write)?.object;
    m.resync(object, Trust::Guessed);
    let message = format!(
        "`{}` may be told of more room than its buffer has, and only one output was tried",
        call.name
    );
    m.approximate(GapKind::Concretised, message);
    Ok(Returned::Value(Value::guess(result, 64)))
}
