//! A number that the machine chooses, such as a time or a user.

use instrument::Source;
use solver::{Numeral, ValueSet};
use symbolic::{Machine, Piece, Spelling, Step, Value};

const DECIMAL: Spelling = Spelling::Integer(Numeral { base: 10, is_signed: false });

/// A number from `least` to `most`, as `fact` in `runtime/world.c` reads it.
pub(crate) fn fact(m: &mut Machine, source: &Source, (least, most): (u64, u64), usual: u64) -> Step<Value> {
    let given = m.input().get(source).map(|text| text.strip_suffix(b"\n").unwrap_or(text));
    let given = given.filter(|text| text.len() <= 18 && text.iter().all(u8::is_ascii_digit));
    let given = given.and_then(|text| str::from_utf8(text).ok()?.parse().ok());
    let current = given.filter(|value| (least..=most).contains(value)).unwrap_or(usual);
    let value =
        m.fresh((most.ilog2() + 1).max(8).next_power_of_two(), ValueSet::between(least, most), current)?;
    let (term, when) = (m.term(value), m.term(Value::TRUE));
    m.reads().add(source, Piece::Number { value: term, spelling: DECIMAL, when });
    m.end_source(source);
    m.reads().add(source, Piece::Usual(usual.to_string().as_bytes().into()));
    Ok(m.resize(value, 64, false))
}
