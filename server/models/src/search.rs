//! Searches in strings and in memory, and the splitting of tokens.

use solver::ValueSet;
use symbolic::{Call, Machine, Returned, Spec, Step, Value, spec};

use crate::ctype::lower_case;
use crate::library::Library;

pub(crate) const SPECS: &[Spec] = &[
    spec("strchr strchrnul index", strchr).wide("wcschr"),
    spec("strrchr rindex", strrchr).wide("wcsrchr"),
    spec("memchr", memchr).wide("wmemchr"),
    spec("strspn strcspn", strspn).wide("wcsspn wcscspn"),
    spec("strpbrk", strpbrk).wide("wcspbrk"),
    spec("strstr strcasestr", strstr).wide("wcsstr"),
    spec("strtok", strtok).writes(0).remembers(),
    spec("strtok_r __strtok_r", strtok).writes(0).writes(2).remembers(),
    spec("strsep", strsep).writes(0).remembers(),
];

/// A pointer to this character if `is_found`, and else null. Each gets a path of its own.
fn found(m: &mut Machine, is_found: Value, pointer: Value, position: Value, unit: u64) -> Step<Returned> {
    Ok(Returned::Value(if m.case(is_found)? { m.skip(pointer, position, unit) } else { Value::NULL }))
}

/// Where `stops` or the terminator first comes, and whether `stops` holds there.
fn first(
    m: &mut Machine,
    from: Value,
    unit: u64,
    stops: impl Fn(&mut Machine, Value) -> Value,
) -> Step<(Value, Value)> {
    let mut chars = m.chars(from, unit, true)?;
    let position = m.search(&mut chars, None, |m, char| {
        let (stops, ends) = (stops(m, char), m.is_zero(char));
        m.or(stops, ends)
    })?;
    let count = m.plus(position, 1);
    m.examined(&chars, count, true)?;
    let mut is_found = Value::FALSE;
    for &char in chars.values.iter().rev() {
        let (stops, goes_on) = (stops(m, char), m.nonzero(char));
        let later = m.and(goes_on, is_found);
        is_found = m.or(stops, later);
    }
    Ok((position, is_found))
}

fn strchr(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (from, wanted) = (m.pointer(call, 0), m.number(call, 1, 8 * call.unit as u32)?);
    let (position, is_found) = first(m, from, call.unit, |m, char| m.equal(char, wanted))?;
    found(m, if call.name == "strchrnul" { Value::TRUE } else { is_found }, from, position, call.unit)
}

fn strrchr(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (from, wanted) = (m.pointer(call, 0), m.number(call, 1, 8 * call.unit as u32)?);
    let text = m.text(from, call.unit, None)?;
    let (mut position, mut is_found, mut is_inside) = (Value::word(0), Value::FALSE, Value::TRUE);
    for (&char, at) in text.chars.iter().zip(0..) {
        let (matches, goes_on) = (m.equal(char, wanted), m.nonzero(char));
        let here = m.and(is_inside, matches);
        (position, is_found) = (m.ite(here, Value::word(at), position), m.or(is_found, here));
        is_inside = m.and(is_inside, goes_on);
    }
    found(m, is_found, from, position, call.unit)
}

fn memchr(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (from, wanted, limit) =
        (m.pointer(call, 0), m.number(call, 1, 8 * call.unit as u32)?, m.size(call, 2)?);
    let is_empty = m.is_zero(limit);
    if m.case(is_empty)? {
        return Ok(Returned::Value(Value::NULL));
    }
    let mut chars = m.raw_chars(from, call.unit)?;
    let position = m.search(&mut chars, Some(limit), |m, char| m.equal(char, wanted))?;
    let count = m.plus(position, 1);
    let count = m.min(count, limit);
    m.examined(&chars, count, false)?;
    let is_found = m.below(position, limit);
    found(m, is_found, from, position, call.unit)
}

fn char_set(m: &mut Machine, pointer: Value, unit: u64) -> Step<ValueSet> {
    Ok(ValueSet::of(m.fixed_text(pointer, unit)?.into_iter().map(|char| (char.into(), char.into()))))
}

/// Where a member of the set or the terminator first comes, and whether it is a member.
fn span(m: &mut Machine, from: Value, unit: u64, set: &ValueSet) -> Step<(Value, Value)> {
    first(m, from, unit, |m, char| m.member(char, set))
}

fn strspn(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (from, set, unit) = (m.pointer(call, 0), m.pointer(call, 1), call.unit);
    let set = char_set(m, set, unit)?;
    let stops = if call.name.ends_with("cspn") { set } else { set.complement(8 * unit as u32) };
    Ok(Returned::Value(span(m, from, unit, &stops)?.0))
}

fn strpbrk(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (from, set, unit) = (m.pointer(call, 0), m.pointer(call, 1), call.unit);
    let set = char_set(m, set, unit)?;
    let (position, is_found) = span(m, from, unit, &set)?;
    found(m, is_found, from, position, unit)
}

fn strstr(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (from, needle, unit) = (m.pointer(call, 0), m.pointer(call, 1), call.unit);
    let (mut text, mut needle) = (m.text(from, unit, None)?, m.text(needle, unit, None)?);
    needle.chars.truncate(m.split(needle.length)? as usize);
    for char in text.chars.iter_mut().chain(&mut needle.chars).filter(|_| call.name == "strcasestr") {
        *char = lower_case(m, *char);
    }
    let (mut position, mut is_found) = (Value::word(0), Value::FALSE);
    for start in (0..text.chars.len()).rev() {
        let mut matches = Value::truth(start + needle.chars.len() <= text.chars.len());
        for (&a, &b) in text.chars[start..].iter().zip(&needle.chars) {
            let same = m.equal(a, b);
            matches = m.and(matches, same);
        }
        let goes_on = m.nonzero(text.chars[start]);
        let later = m.and(goes_on, is_found);
        (position, is_found) = (m.ite(matches, Value::word(start as u64), position), m.or(matches, later));
    }
    found(m, is_found, from, position, unit)
}

/// Ends the token that starts here. Gives what follows it, and whether a delimiter ended it.
fn cut_token(m: &mut Machine, token: Value, delimiters: &ValueSet) -> Step<(Value, bool)> {
    let (length, is_delimited) = span(m, token, 1, delimiters)?;
    let end = m.advance(token, length);
    if !m.case(is_delimited)? {
        return Ok((end, false));
    }

    m.store(end, Value::byte(0))?;
    Ok((m.advance(end, Value::word(1)), true))
}

fn strtok(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (mut from, delimiters) = (m.pointer(call, 0), m.pointer(call, 1));
    let saved = (call.name != "strtok").then(|| m.pointer(call, 2));
    if m.is_null(from)? {
        from = saved
            .map_or(Ok(m.part::<Library>().token_end.unwrap_or(Value::NULL)), |saved| m.load(saved, 8))?;
    }
    let delimiters = char_set(m, delimiters, 1)?;
    let others = delimiters.union(&ValueSet::single(0)).complement(8);
    let (skipped, has_token) = span(m, from, 1, &others)?;
    let token = m.advance(from, skipped);
    let (token, rest) = if m.case(has_token)? {
        let token = m.concretise(token)?;
        (token, cut_token(m, token, &delimiters)?.0)
    } else {
        (Value::NULL, token)
    };
    match saved {
        Some(saved) => m.store(saved, rest)?,
        None => {
            m.keep(rest);
            m.part::<Library>().token_end = Some(rest);
        }
    }
    Ok(Returned::Value(token))
}

fn strsep(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (saved, delimiters) = (m.pointer(call, 0), m.pointer(call, 1));
    let token = m.load(saved, 8)?;
    if !m.is_null(token)? {
        let delimiters = char_set(m, delimiters, 1)?;
        let (rest, is_delimited) = cut_token(m, token, &delimiters)?;
        m.store(saved, if is_delimited { rest } else { Value::NULL })?;
    }
    Ok(Returned::Value(token))
}
