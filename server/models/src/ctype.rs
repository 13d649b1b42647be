//! `ctype.h` in the "C" locale, with the tables that glibc's macros index.

use solver::{Binary, ValueSet};
use symbolic::{Call, Fill, Machine, Name, Returned, Spec, Step, Trust, Value, spec};

pub(crate) const SPECS: &[Spec] = &[
    spec("__ctype_b_loc", |m, call| table(m, call, 2)),
    spec("__ctype_tolower_loc __ctype_toupper_loc", |m, call| table(m, call, 4)),
    spec(
        "isalnum isalpha isblank iscntrl isdigit isgraph islower isprint ispunct isspace isupper isxdigit",
        class,
    ),
    spec("iswalnum iswalpha iswdigit iswlower iswspace iswupper iswxdigit", class),
    spec("tolower toupper towlower towupper", change_case),
];

pub(crate) fn lower_case(m: &mut Machine, char: Value) -> Value {
    let (is_upper, lower) = (m.member(char, &ValueSet::between(0x41, 0x5a)), m.plus(char, 0x20));
    m.ite(is_upper, lower, char)
}

/// A pointer to a pointer to entry 0 of a table that runs from -128 to 255.
fn table(m: &mut Machine, call: &mut Call, entry_size: u64) -> Step<Returned> {
    let address = m.result(call)? as u64;
    if let Some(id) = m.memory().id_of(Name::Library(address)) {
        return Ok(Returned::Value(Value::pointer(address, id)));
    }
    let (middle, mut entries) = (m.read_word(address), vec![0; 384 * entry_size as usize]);
    let base = middle.wrapping_sub(128 * entry_size);
    m.read_memory(base, &mut entries);
    let fill = Fill::Bytes(entries.into(), Trust::Known);
    let table = m.library_object(base, "the table of ctype.h", Value::word(384 * entry_size), fill);
    let holder =
        m.library_object(address, "the pointer to the table of ctype.h", Value::word(8), Fill::Uninit);
    m.write_value(holder, 0, Value::pointer(middle, table));
    [table, holder].into_iter().for_each(|id| m.make_read_only(id));
    Ok(Returned::Value(Value::pointer(address, holder)))
}

fn class(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let char = m.number(call, 0, 32)?;
    let (bit, holds): (u32, fn(&u8) -> bool) =
        match call.name.trim_start_matches("isw").trim_start_matches("is") {
            "upper" => (0, u8::is_ascii_uppercase),
            "lower" => (1, u8::is_ascii_lowercase),
            "alpha" => (2, u8::is_ascii_alphabetic),
            "digit" => (3, u8::is_ascii_digit),
            "xdigit" => (4, u8::is_ascii_hexdigit),
            "space" => (5, |byte| matches!(byte, b' ' | b'\t'..=b'\r')),
            "print" => (6, |byte| matches!(byte, b' '..=b'~')),
            "graph" => (7, u8::is_ascii_graphic),
            "blank" => (8, |byte| matches!(byte, b' ' | b'\t')),
            "cntrl" => (9, u8::is_ascii_control),
            "punct" => (10, u8::is_ascii_punctuation),
            _ => (11, u8::is_ascii_alphanumeric),
        };
    let holds = m.member(char, &ValueSet::bytes(|byte| holds(&byte)));
    // glibc returns the bit of the class, which it keeps in network byte order.
    Ok(Returned::Value(m.ite(holds, Value::int((1u16 << bit).swap_bytes().into()), Value::int(0))))
}

fn change_case(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let char = m.number(call, 0, 32)?;
    let first = if call.name.ends_with("lower") { 0x41 } else { 0x61 };
    let (changes, other) = (
        m.member(char, &ValueSet::between(first, first + 25)),
        m.binary(Binary::Xor, char, Value::int(0x20)),
    );
    let changed = m.ite(changes, other, char);
    // glibc reads a negative `char` as the unsigned one, EOF excepted.
    let is_negative = m.member(char, &ValueSet::between(0xffff_ff80, 0xffff_fffe));
    let (is_negative, unsigned) =
        (m.and(is_negative, Value::truth(!call.name.starts_with("tow"))), m.plus(char, 256));
    Ok(Returned::Value(m.ite(is_negative, unsigned, changed)))
}
