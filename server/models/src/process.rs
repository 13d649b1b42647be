//! Arguments, environment variables and random numbers as input.

use checks::{Bound, GapKind};
use instrument::{NOTE_REAL, Source};
use solver::ValueSet;
use symbolic::{Call, Fill, Machine, Piece, Returned, Spec, Step, Text, Value, spec};

use crate::library::{Contents, Library};

pub(crate) const SPECS: &[Spec] = &[
    spec("__bp_argc", |m, _| Ok(Returned::Value(argument_count(m)?))).input(),
    spec("__bp_argv", argv).input().pauses(),
    spec("getenv secure_getenv", getenv).input(),
    spec("rand random lrand48", |m, _| Ok(Returned::Value(m.take_value(4, 0x7fff_ffff)?))).input(),
    spec("__bp_value", value).input().writes(0),
];

const MAX_ARGUMENTS: u32 = 4;
/// The runtime has room for this many arguments, of this length.
const ARGUMENT_ROOM: u32 = 16;
const STRING_ROOM: u64 = 8192;

fn argument_count(m: &mut Machine) -> Step<Value> {
    if let Some(count) = m.part::<Library>().argument_count {
        return Ok(count);
    }
    m.note_bound(Bound::Arguments(MAX_ARGUMENTS));
    let given =
        (1..=ARGUMENT_ROOM).take_while(|&n| m.input().contains_key(&Source::Argument(n))).count() as u32;
    let count =
        m.fresh(32, ValueSet::between(1, u64::from(MAX_ARGUMENTS.max(given)) + 1), u64::from(given) + 1)?;
    for n in 1..=MAX_ARGUMENTS.max(given) {
        let exists = m.below(Value::int(n as i32), count);
        let exists = m.term(exists);
        m.reads().add(&Source::Argument(n), Piece::Exists(exists));
    }
    m.part::<Library>().argument_count = Some(count);
    Ok(count)
}

/// The whole source, as a string that the runtime has put at `base`.
fn string(m: &mut Machine, source: &Source, base: u64, label: &str) -> Step<Value> {
    let chunk = m.take(source, STRING_ROOM, &ValueSet::between(1, 255), None)?;
    m.end_source(source);
    place_text(m, &Text { chars: chunk.bytes.to_vec(), length: chunk.length }, base, label)
}

fn place_text(m: &mut Machine, text: &Text, base: u64, label: &str) -> Step<Value> {
    let size = m.plus(text.length, 1);
    let pointer = Value::pointer(base, m.library_object(base, label, size, Fill::Byte(0)));
    m.write_text(pointer, text, text.length, 1, true)?;
    Ok(pointer)
}

fn argv(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let count = argument_count(m)?;
    let (count, base) = (m.split(count)? as u64, m.result(call)? as u64);
    let array = m.library_object(base, "argv", Value::word(8 * (count + 1)), Fill::Byte(0));
    for n in 0..count {
        let (address, label) = (m.read_word(base.wrapping_add(8 * n)), format!("argv[{n}]"));
        let pointer = match n {
            0 => place_text(m, &Text::constant(b"program", 1), address, &label)?,
            _ => string(m, &Source::Argument(n as u32), address, &label)?,
        };
        m.write_value(array, 8 * n, pointer);
    }
    Ok(Returned::Value(Value::pointer(base, array)))
}

fn getenv(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let name = m.pointer(call, 0);
    let name = m.text(name, 1, None)?;
    if name.is_symbolic() {
        m.approximate(GapKind::Concretised, "the name of an environment variable depends on input");
    }
    if m.note()? == NOTE_REAL {
        return Ok(Returned::Value(Value::guess(m.result(call)?, 64)));
    }
    let name = name.shown();
    let (label, source) = (format!("the value of {name}"), Source::Environment(name));
    let known = m.part::<Library>().sources.iter().find(|(known, _)| *known == source);
    if let Some((_, contents)) = known {
        return Ok(Returned::Value(if let Contents::Text { pointer, .. } = contents {
            *pointer
        } else {
            Value::NULL
        }));
    }
    let (mut contents, mut pointer) = (Contents::Absent, Value::NULL);
    if m.is_present(&source)? {
        let base = m.result(call)? as u64;
        pointer = string(m, &source, base, &label)?;
        let size = pointer.provenance.object().map_or(Value::NULL, |id| m.object(id).size);
        contents = Contents::Text { pointer, size };
    }
    m.part::<Library>().sources.push((source, contents));
    Ok(Returned::Value(pointer))
}

fn value(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (to, size) = (m.pointer(call, 0), m.size(call, 1)?);
    let size = m.split(size)? as u64;
    let step = if size.is_power_of_two() && size <= 8 { size } else { 1 };
    for offset in (0..size).step_by(step as usize) {
        let (value, at) =
            (m.take_value(step as usize, u64::MAX >> (64 - 8 * step))?, m.advance(to, Value::word(offset)));
        m.store(at, value)?;
    }
    Ok(Returned::Observed)
}
