//! Comparisons of strings and of memory.

use solver::Compare;
use symbolic::{Access, Call, Machine, Returned, Spec, Step, Value, spec};

use crate::ctype::lower_case;

pub(crate) const SPECS: &[Spec] = &[
    spec("strcmp strcoll strcasecmp", |m, call| compare(m, call, None)).wide("wcscmp wcscasecmp"),
    spec("strncmp strncasecmp memcmp bcmp", |m, call| {
        let limit = m.size(call, 2)?;
        compare(m, call, Some(limit))
    })
    .wide("wcsncmp wcsncasecmp wmemcmp"),
];

fn compare(m: &mut Machine, call: &mut Call, limit: Option<Value>) -> Step<Returned> {
    let (pointers, unit) = ([m.pointer(call, 0), m.pointer(call, 1)], call.unit);
    let is_string = call.name.starts_with("str") || call.name.starts_with("wcs");
    let most = limit.map_or(u64::MAX, |limit| m.range(limit).1);
    if let Some(limit) = limit {
        let is_empty = m.is_zero(limit);
        if m.case(is_empty)? {
            return Ok(Returned::Value(Value::int(0)));
        }
        for pointer in pointers.into_iter().filter(|_| !is_string) {
            let length = m.bytes(limit, Value::word(unit));
            m.access(pointer, length, Access::Read)?;
        }
    }
    let mut chars =
        |pointer| if is_string { m.chars(pointer, unit, false) } else { m.raw_chars(pointer, unit) };
    let (mut left, mut right) = (chars(pointers[0])?, chars(pointers[1])?);

    // For each position that may decide: the characters, whether they are equal, and whether it is the last.
    let (mut open, mut position) = (Vec::new(), 0);
    while position < most {
        let (Some(mut a), Some(mut b)) = (m.char_at(&mut left, position)?, m.char_at(&mut right, position)?)
        else {
            position += 1;
            break;
        };
        if call.name.contains("case") {
            (a, b) = (lower_case(m, a), lower_case(m, b));
        }
        position += 1;
        let same = m.equal(a, b);
        let ends = if is_string { m.is_zero(if a.term.is_none() { a } else { b }) } else { Value::FALSE };
        let is_limit = limit.map_or(Value::FALSE, |limit| m.is(limit, position));
        let last = m.or(ends, is_limit);
        let (same, last) = (m.settle(same), m.settle(last));
        if same.known() != Some(1) || last.known() != Some(0) {
            open.push((position, a, b, same, last));
        }
        if same.known() == Some(0) || last.known() == Some(1) {
            break;
        }
    }
    let zero = Value::new(0, 8 * unit as u32);
    let (mut equal, mut first, mut count) = (Value::TRUE, (zero, zero), Value::word(position));
    for (position, a, b, same, last) in open.into_iter().rev() {
        let rest = m.or(last, equal);
        equal = m.and(same, rest);
        first = (m.ite(same, first.0, a), m.ite(same, first.1, b));
        let (differs, here) = (m.not(same), Value::word(position));
        let stops = m.or(differs, last);
        count = m.ite(stops, here, count);
    }
    if is_string {
        m.examined(&left, count, true)?;
        m.examined(&right, count, true)?;
    } else {
        m.examined_data(&mut left, count)?;
        m.examined_data(&mut right, count)?;
    }
    let order = order(m, first.0, first.1);
    let result = m.ite(equal, Value::int(0), order);
    // The vector routines of some processors promise only the sign.
    let observed = m.result(call)? as i32;
    if observed != result.i64() as i32 && observed.signum() == result.i64().signum() as i32 {
        return Ok(Returned::Value(m.ite(equal, Value::int(0), Value::int(observed))));
    }
    Ok(Returned::Value(result))
}

/// The result for characters that differ, built so that it is plainly not zero.
fn order(m: &mut Machine, a: Value, b: Value) -> Value {
    if a.width > 8 {
        let less = m.compare(Compare::SignedLess, a, b);
        return m.ite(less, Value::int(-1), Value::int(1));
    }
    let mut distance = |high, low| {
        let difference = m.sub(high, low);
        let short = m.plus(difference, -1);
        let short = m.resize(short, 32, false);
        m.plus(short, 1)
    };
    let (above, below) = (distance(a, b), distance(b, a));
    let (less, below) = (m.below(a, b), m.sub(Value::int(0), below));
    m.ite(less, below, above)
}
