//! Checks the arguments of a function that has no formula, by what each is for.
//!
//! A function's roles are one word for each argument. Any further arguments are not looked at.
//!
//! | Role | The argument |
//! | --- | --- |
//! | `-` | is a number, or a pointer that the function does not follow |
//! | `s` | is a string that it reads |
//! | `r`, `w` | points to an object of its declared type, which it reads or writes |
//! | `r2`, `w2` | points to as many of those as argument 2 says, counted from 0 |
//! | `u2` | gets a string, in up to as many characters as argument 2 says |
//! | `p` | points to something of the library's own |
//!
//! `?` after a role allows a null pointer.

use checks::GapKind;
use ir::TypeKind;
use symbolic::{Access, Call, Machine, Returned, Step, Trust, Value};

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
            _ => Value::word(1),
        };
        let size = m.bytes(count, Value::word(unit));
        match kind {
            b's' => _ = m.read_text(pointer, if unit == 4 { 4 } else { 1 }, None, false)?,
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

/// For one whose outcome is up to the machine.
pub(crate) fn asking(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    check(m, call)?;
    if m.is_result_used() || call.spec.roles.contains('w') {
        m.approximate(
            GapKind::Concretised,
            format!("`{}` was tried only with this machine's answer", call.name),
        );
    }
    Ok(Returned::Unmodelled)
}

/// For one with a `u` role. What it has written is checked once it has run, since only that can overrun.
pub(crate) fn spelling(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let Some(Output { buffer, size, unit }) = check(m, call)? else { return Ok(Returned::Unmodelled) };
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
