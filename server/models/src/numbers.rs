//! Numbers from text, and functions of integers alone.

use std::ffi::CString;

use checks::{Check, GapKind};
use solver::{Convert, Numeral, NumeralPart, ValueSet};
use symbolic::{Call, Chars, Machine, Returned, Spec, Step, Value, spec};

pub(crate) const SPECS: &[Spec] = &[
    spec("atoi atol atoll", atoi),
    spec("strtol strtoll strtoul strtoull strtoimax strtoumax", strtol).wide("wcstol wcstoul").writes(1),
    spec("atof strtod strtof strtold", strtod).writes(1),
    spec("abs labs llabs imaxabs", abs),
    spec("htons ntohs", |m, call| swap(m, call, 16)),
    spec("htonl ntohl", |m, call| swap(m, call, 32)),
];

/// The most characters that one number is read from.
const MAX_DIGITS: u64 = 300;
const MAX_WHOLE_DIGITS: u64 = 12;

/// The value, the length and the overflow of the numeral that these characters start with.
pub(crate) fn parse_numeral(m: &mut Machine, numeral: Numeral, chars: &[Value]) -> [Value; 3] {
    let mut bytes = Vec::new();
    for &char in chars {
        let (is_ascii, byte) = (m.below(char, char.like(0x80)), m.resize(char, 8, false));
        bytes.push(if char.width > 8 { m.ite(is_ascii, byte, Value::byte(0xff)) } else { byte });
        if char.known().is_some_and(|char| !numeral_bytes().contains(char as u64)) {
            break;
        }
    }
    let text: Vec<_> = bytes.into_iter().map(|byte| m.term(byte)).collect();
    [NumeralPart::Value, NumeralPart::Length, NumeralPart::Overflow].map(|part| {
        let term = m.terms().numeral(numeral, part, &text);
        m.lift(term)
    })
}

fn parse(m: &mut Machine, from: Value, unit: u64, numeral: Numeral) -> Step<[Value; 3]> {
    let mut chars = m.chars(from, unit, false)?;
    let base = if numeral.base == 0 { 16 } else { numeral.base.into() };
    let goes_on = ValueSet::bytes(|byte| {
        matches!(byte, b' ' | b'\t'..=b'\r' | b'+' | b'-')
            || char::from(byte).is_digit(base)
            || base == 16 && byte | 0x20 == b'x'
    });
    let stops = goes_on.complement(8 * unit as u32);
    let end = m.search(&mut chars, Some(Value::word(MAX_DIGITS)), |m, char| m.member(char, &stops))?;
    let parts = parse_numeral(m, numeral, &chars.values);
    if !chars.is_terminated() || m.has_threads() {
        // After its digits the function looks at one more character.
        let has_digits = m.nonzero(parts[1]);
        let last = if chars.values.iter().all(|char| char.term.is_none()) {
            m.ite(has_digits, parts[1], end)
        } else {
            end
        };
        let count = m.plus(last, 1);
        m.examined(&chars, count, true)?;
    }
    crate::errno::set_if(m, parts[2], libc::ERANGE)?;
    Ok(parts)
}

/// `whole` over a power of ten. Both are exact as doubles, so their quotient is what `strtod` rounds to.
struct Decimal {
    whole: Value,
    places: u64,
    length: u64,
}

/// The text as a float, if it is a sign and a few digits with perhaps a point, or no number at all.
fn short_decimal(m: &mut Machine, chars: &mut Chars) -> Step<Option<Decimal>> {
    let is_among = |this: &mut Machine, chars: &mut Chars, at: u64, set: &[u8]| {
        let Some(char) = this.char_at(chars, at)? else { return Ok(false) };
        let belongs = this.member(char, &ValueSet::bytes(|byte| set.contains(&byte)));
        this.case(belongs)
    };
    let (digits, is_signed) = (b"0123456789", is_among(m, chars, 0, b"-")?);
    let mut length = u64::from(is_signed);
    // Minus zero is no integer.
    if !is_among(m, chars, length, &digits[length as usize..])? {
        let is_other =
            is_among(m, chars, length, if is_signed { b"0.iInN" } else { b".iInN+ \t\n\x0b\x0c\r" })?;
        return Ok((!is_other).then_some(Decimal { whole: Value::word(0), places: 0, length: 0 }));
    }
    length += 1;
    while length < MAX_WHOLE_DIGITS && is_among(m, chars, length, digits)? {
        length += 1;
    }
    let (mut text, point) = (chars.values[..length as usize].to_vec(), length);
    if is_among(m, chars, length, b".")? {
        length += 1;
        while length <= MAX_WHOLE_DIGITS && is_among(m, chars, length, digits)? {
            text.push(chars.values[length as usize]);
            length += 1;
        }
    }
    if is_among(m, chars, length, if length == point { b"0123456789eExX" } else { b"0123456789eE" })? {
        return Ok(None);
    }
    let (whole, places) =
        (parse_numeral(m, Numeral { base: 10, is_signed: true }, &text)[0], text.len() as u64 - point);
    Ok(Some(Decimal { whole, places, length }))
}

/// The value of the float that these characters start with in this run, and its length. The path keeps them.
pub(crate) fn float(
    m: &mut Machine,
    name: &str,
    parse: impl Fn(&[u8]) -> (f64, usize),
    chars: &[Value],
) -> Step<(f64, u64)> {
    let bytes: Vec<u8> =
        chars.iter().map(|char| char.bits.min(255) as u8).take_while(|&byte| byte != 0).collect();
    let (value, length) = parse(&bytes);
    let mut stays = Value::TRUE;
    for (at, &char) in chars.iter().take(length + 1).enumerate() {
        let may_go_on = ValueSet::bytes(|byte| b"0123456789.eExXpP".contains(&byte));
        let is_end = at == length && length > 0 && !may_go_on.contains(char.u64());
        let same =
            if is_end { m.member(char, &may_go_on.complement(char.width)) } else { m.is(char, char.bits) };
        stays = m.and(stays, same);
    }
    if stays.term.is_some() {
        m.approximate(
            GapKind::Concretised,
            format!("`{name}` reads a fraction from text that depends on input"),
        );
        m.assume(stays)?;
    }
    Ok((value, length as u64))
}

fn numeral_bytes() -> ValueSet {
    ValueSet::of([
        (9, 13),
        (0x20, 0x20),
        (0x2b, 0x2b),
        (0x2d, 0x2d),
        (0x30, 0x39),
        (0x41, 0x5a),
        (0x61, 0x7a),
    ])
}

fn terminated(bytes: &[u8]) -> CString {
    CString::new(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).unwrap_or_default()
}

/// What `strtod` makes of the bytes, and how many it takes.
pub(crate) fn parse_float(bytes: &[u8]) -> (f64, usize) {
    let text = terminated(bytes);
    let mut end = std::ptr::null_mut();
    // SAFETY: the text is terminated, and `end` then points into it.
    let value = unsafe { libc::strtod(text.as_ptr(), &mut end) };
    (value, end as usize - text.as_ptr() as usize)
}

/// The same for `scanf` with a field width. It cannot go back: it takes all of `1e+`, and fails on `0x`.
pub(crate) fn scan_float(bytes: &[u8], most: u64) -> (f64, usize) {
    let (text, mut value, mut length) = (terminated(bytes), 0f64, 0usize);
    let format = terminated(format!("%{most}lf%zn").as_bytes());
    // SAFETY: both texts are terminated, and the targets have the types that the format names.
    unsafe { libc::sscanf(text.as_ptr(), format.as_ptr(), &raw mut value, &raw mut length) };
    (value, length)
}

fn atoi(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let from = m.pointer(call, 0);
    Ok(Returned::Value(parse(m, from, 1, Numeral { base: 10, is_signed: true })?[0]))
}

fn strtol(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (from, end, base) = (m.pointer(call, 0), m.pointer(call, 1), m.number(call, 2, 32)?);
    let Ok(base @ (0 | 2..=36)) = u8::try_from(m.split(base)?) else { return Ok(Returned::Observed) };
    let numeral = Numeral { base, is_signed: !call.name.contains("tou") };
    let [value, length, _] = parse(m, from, call.unit, numeral)?;
    if !m.is_null(end)? {
        let after = m.skip(from, length, call.unit);
        m.store(end, after)?;
    }
    Ok(Returned::Value(value))
}

/// Short decimals, and text that is no number, are followed exactly. Any other number is held as it is.
fn strtod(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let from = m.pointer(call, 0);
    let mut chars = m.chars(from, 1, false)?;
    let may_belong = |char: Value| {
        (char.bits as u8).is_ascii_alphanumeric() || b" \t\n\x0b\x0c\r+-.".contains(&(char.bits as u8))
    };
    let mut returned = Returned::Observed;
    let length = if let Some(Decimal { whole: value, places, length }) = short_decimal(m, &mut chars)? {
        if let Some(width) =
            [("atof", 64), ("strtod", 64), ("strtof", 32)].iter().find(|known| known.0 == call.name)
        {
            let mut exact = m.convert(Convert::SignedToFloat, value, 64);
            if places > 0 {
                exact = m.binary(
                    solver::Binary::FloatDiv,
                    exact,
                    Value::word(10f64.powi(places as i32).to_bits()),
                );
            }
            returned = Returned::Value(if width.1 == 64 {
                exact
            } else {
                m.convert(Convert::FloatToFloat, exact, 32)
            });
        } else if value.term.is_some() {
            m.approximate(GapKind::Concretised, "a long double depends on input");
        }
        length
    } else {
        let mut position = 0;
        while position < MAX_DIGITS && m.char_at(&mut chars, position)?.is_some_and(may_belong) {
            position += 1;
        }
        float(m, call.name, parse_float, &chars.values)?.1
    };
    m.examined(&chars, Value::word(length + 1), true)?;
    let end = if call.name == "atof" { Value::NULL } else { m.pointer(call, 1) };
    if !m.is_null(end)? {
        let after = m.advance(from, Value::word(length));
        m.store(end, after)?;
    }
    Ok(returned)
}

fn abs(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let is_narrow = call.name == "abs" || call.name == "labs" && m.program().abi.is_narrow();
    let value = m.number(call, 0, if is_narrow { 32 } else { 64 })?;
    let is_least = m.is(value, 1u128 << (value.width - 1));
    if m.looks_for(Check::IntegerOverflow) && m.fails(Check::IntegerOverflow, is_least)? {
        let message = format!("the absolute value of {} does not fit in {} bits", value.i64(), value.width);
        return Err(m.fail(Check::IntegerOverflow, 190, message));
    }
    let (is_negative, negated) = (m.is_negative(value), m.sub(value.like(0), value));
    Ok(Returned::Value(m.ite(is_negative, negated, value)))
}

fn swap(m: &mut Machine, call: &mut Call, width: u32) -> Step<Returned> {
    let value = m.number(call, 0, width)?;
    let swapped = m.swap_bytes(value);
    Ok(Returned::Value(m.resize(swapped, 32, false)))
}
