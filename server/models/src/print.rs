//! Output, and the `printf` family. What is only printed is checked and then forgotten.

use std::ffi::{CStr, CString};

use checks::GapKind;
use instrument::Stream;
use solver::Binary;
use symbolic::{Access, Call, Chunk, FileRole, Fill, Machine, Returned, Spec, Step, Text, Value, spec};

use crate::contents;
use crate::descriptors::check_buffer;
use crate::descriptors::{Handle, handle, stream_of};
use crate::errors::WRITING;
use crate::format::{Amount, Arguments, Conversion, format, malformed_format};
use crate::library::StreamId;

/// A write to a stream, which returns `result` if it fails.
const fn writing(
    names: &'static str,
    model: fn(&mut Machine, &mut Call) -> Step<Returned>,
    result: i64,
    stream: Stream,
) -> Spec {
    spec(names, model).file_role(FileRole::Prints).fails_with(Some(result), WRITING).on_stream(stream)
}

pub(crate) const SPECS: &[Spec] = &[
    writing("puts", puts, -1, Stream::Output),
    writing("fputs", puts, -1, Stream::Argument(1)).wide("fputws"),
    spec("perror", puts),
    writing("putchar putwchar", putc, -1, Stream::Output).prints(),
    writing("putc fputc _IO_putc", putc, -1, Stream::Argument(1)).prints(),
    writing("fwrite", write, 0, Stream::Argument(3)),
    spec("write", write).fails(WRITING).or_short(2),
    spec("send sendto", write).fails(WRITING).or_short(2),
    writing("printf vprintf", |m, call| print(m, call, 0), -1, Stream::Output)
        .wide("wprintf vwprintf")
        .prints(),
    writing("fprintf vfprintf", |m, call| print(m, call, 1), -1, Stream::Argument(0))
        .wide("fwprintf vfwprintf")
        .prints(),
    spec("dprintf vdprintf", |m, call| print(m, call, 1)).prints().file_role(FileRole::Prints).fails(WRITING),
    spec("syslog vsyslog", |m, call| print(m, call, 1)).prints(),
    spec("warn warnx vwarn vwarnx", complain).prints(),
    spec("err errx verr verrx", |m, call| {
        complain(m, call)?;
        Ok(Returned::Later)
    })
    .prints()
    .pauses(),
    spec("error error_at_line", |m, call| {
        render(m, call, if call.name == "error" { 2 } else { 4 }, false)?;
        let status = m.number(call, 0, 32)?;
        let exits = m.nonzero(status);
        Ok(if m.case(exits)? { Returned::Later } else { Returned::Observed })
    })
    .prints()
    .pauses(),
    spec("sprintf vsprintf snprintf vsnprintf", sprintf).wide("swprintf vswprintf").writes(0),
    spec("asprintf vasprintf", asprintf).writes(0).allocates().pauses(),
];

/// So many bytes of a write are checked for having been set.
const MAX_EXAMINED: u64 = 4096;
/// The widest field that is followed.
const MAX_FIELD: u64 = 1 << 20;

/// Checks the arguments of a format. With `wants_text` it gives the output too, in parts.
fn render(m: &mut Machine, call: &Call, position: usize, wants_text: bool) -> Step<Vec<Text>> {
    let (pointer, unit) = (m.pointer(call, position), call.unit);
    let (mut format, mut arguments) = (format(m, pointer, unit)?, Arguments::after(call, position));
    let is_percent = |char: &Value| char.bits == b'%'.into();
    if format.is_symbolic() {
        let converts = format.chars.iter().any(|char| char.term.is_none() && is_percent(char));
        let is_marked = (wants_text || converts) && hold_marks(m, &format)?;
        if !converts && !is_marked {
            return Ok(vec![format]);
        }
        format.length =
            if is_marked { Value::word(format.length.u64()) } else { m.concretise(format.length)? };
    }
    // Compilers turn this call into one of `puts` or `fputs`, which take no null pointer.
    let lone = if position == 0 { "%s\n" } else { "%s" };
    if matches!(call.name, "printf" | "fprintf")
        && !m.is_result_used()
        && format.length.u64() <= 3
        && format.shown() == lone
    {
        let text = m.pointer(call, position + 1);
        m.locate(text, Access::Read)?;
    }
    let (mut rest, mut parts) = (&format.chars[..format.length.u64() as usize], Vec::new());
    while !rest.is_empty() {
        let (plain, after) = rest.split_at(rest.iter().position(is_percent).unwrap_or(rest.len()));
        parts.push(Text { chars: plain.to_vec(), length: Value::word(plain.len() as u64) });
        rest = after.get(1..).unwrap_or_default();
        let Some(conversion) = Conversion::parse(&mut rest, false) else {
            if wants_text && !after.is_empty() {
                return Err(malformed_format(m));
            }
            break;
        };
        parts.extend(convert(m, conversion, &mut arguments, unit, wants_text)?);
    }
    Ok(parts)
}

/// Whether input puts a `%` into the format. If it does, the path keeps the format's length and marks as they are.
fn hold_marks(m: &mut Machine, format: &Text) -> Step<bool> {
    let (mut any, mut stays) = (Value::FALSE, m.is(format.length, format.length.bits));
    for (&char, at) in format.chars.iter().zip(0..).filter(|(char, _)| char.term.is_some()) {
        let (is_inside, is_mark) = (m.below(Value::word(at), format.length), m.is(char, b'%'));
        let here = m.and(is_inside, is_mark);
        let here = m.settle(here);
        let same = if here.holds() { here } else { m.not(here) };
        (any, stays) = (m.or(any, here), m.and(stays, same));
    }
    let is_marked = m.case(any)?;
    if is_marked {
        m.approximate(GapKind::Concretised, "input that holds `%%` is used as a format");
        m.assume(stays)?;
    }
    Ok(is_marked)
}

fn amount(m: &mut Machine, amount: Amount, arguments: &mut Arguments) -> Step<Option<Value>> {
    Ok(match amount {
        Amount::Absent => None,
        Amount::Given(number) => Some(Value::word(number)),
        Amount::Star => {
            let value = arguments.next(m)?;
            let value = m.resize(value, 32, true);
            Some(m.resize(value, 64, true))
        }
    })
}

fn convert(
    m: &mut Machine,
    mut conversion: Conversion,
    arguments: &mut Arguments,
    unit: u64,
    wants_text: bool,
) -> Step<Vec<Text>> {
    let (width, precision) =
        (amount(m, conversion.width, arguments)?, amount(m, conversion.precision, arguments)?);
    let value = match conversion.letter {
        '%' => return Ok(vec![Text::constant(b"%", unit)]),
        'm' if !wants_text => return Ok(Vec::new()),
        'm' => {
            let unknown = m.cut(GapKind::UnmodelledCall, "`%m` spells an error that was not followed");
            let code = crate::errno::current(m)?.ok_or(unknown)?;
            let code = m.split(code)? as i32;
            // SAFETY: the text is terminated, and is copied at once.
            return Ok(vec![Text::constant(
                unsafe { CStr::from_ptr(libc::strerror(code)) }.to_bytes(),
                unit,
            )]);
        }
        letter if "diouxXcCsSpeEfFgGaA".contains(letter) => arguments.take(m, conversion.position)?,
        letter => {
            return Err(m.cut(GapKind::UnmodelledCall, format!("the conversion `%{letter}` has no model")));
        }
    };
    if "diouxX".contains(conversion.letter) {
        symbolic::note_vararg_width(
            m,
            value,
            if matches!(&*conversion.length, "" | "h" | "hh") { 32 } else { 64 },
        );
    }
    let read = match (conversion.letter, &*conversion.length) {
        ('d' | 'i' | 'o' | 'u' | 'x' | 'X', length @ ("" | "h" | "hh")) => {
            m.resize(value, 32 >> length.len(), false)
        }
        ('c', "") => m.resize(value, 8, false),
        _ => value,
    };
    m.check_set(read, "is printed")?;
    let mut text = match conversion.letter {
        's' | 'S' if m.is_null(value)? => Text::constant(b"(null)", unit),
        's' | 'S' => m.read_text(
            value,
            if conversion.letter == 'S' || conversion.length == "l" { 4 } else { 1 },
            precision,
            wants_text,
        )?,
        _ if !wants_text => Text { chars: vec![value], length: Value::word(1) },
        'c' | 'C' => Text {
            chars: vec![m.resize(value, if conversion.length == "l" { 32 } else { 8 }, false)],
            length: Value::word(1),
        },
        _ => return Ok(vec![number_text(m, &conversion, [width, precision], value, unit)?]),
    };
    if !wants_text {
        return Ok(vec![text]);
    }
    for char in &mut text.chars {
        *char = m.resize(*char, 8 * unit as u32, false);
    }
    let Some(width) = width else { return Ok(vec![text]) };
    let width = m.concretise(width)?.i64();
    if width < 0 {
        conversion.flags.push('-');
    }
    let field = Value::word(width.unsigned_abs().min(MAX_FIELD));
    let (is_short, missing) = (m.below(text.length, field), m.sub(field, text.length));
    let padding = Text {
        length: m.ite(is_short, missing, Value::word(0)),
        ..Text::constant(&vec![b' '; field.u64() as usize], unit)
    };
    Ok(if conversion.flags.contains('-') { vec![text, padding] } else { vec![padding, text] })
}

/// The C library formats this run's value. An integer that depends on input gets a path for each sign and
/// number of digits, and then terms for its digits.
fn number_text(
    m: &mut Machine,
    conversion: &Conversion,
    amounts: [Option<Value>; 2],
    value: Value,
    unit: u64,
) -> Step<Text> {
    let mut format = format!("%{}", conversion.flags);
    for (amount, mark) in amounts.into_iter().zip(["", "."]) {
        let amount = amount
            .map(|amount| m.concretise(amount))
            .transpose()?
            .map(|amount| amount.i64().min(MAX_FIELD as i64));
        format.extend(
            amount.filter(|&amount| amount >= 0 || mark.is_empty()).map(|amount| format!("{mark}{amount}")),
        );
    }
    m.rely_on(value);
    let base = match conversion.letter {
        'd' | 'i' | 'u' => 10,
        'o' => 8,
        'x' | 'X' | 'p' => 16,
        _ if value.width != 64 => {
            return Err(m.cut(GapKind::UnmodelledCall, "a long double is formatted into memory"));
        }
        letter => {
            if value.term.is_some() {
                m.approximate(
                    GapKind::Concretised,
                    "a floating-point number that depends on input is formatted",
                );
            }
            return Ok(Text::constant(
                &c_format(&format!("{format}{letter}"), Number::Float(f64::from_bits(value.u64()))),
                unit,
            ));
        }
    };
    let is_signed = "di".contains(conversion.letter);
    let value =
        m.resize(value, if conversion.letter == 'p' { 64 } else { conversion.integer_width() }, false);
    let whole = if is_signed { value.i64() as u64 } else { value.u64() };
    let bytes = c_format(&format!("{format}l{}", conversion.letter), Number::Integer(whole));
    let mut text = Text::constant(&bytes, unit);
    if value.term.is_none() {
        return Ok(text);
    }
    let is_negative = if is_signed { m.is_negative(value) } else { Value::FALSE };
    let magnitude = if m.case(is_negative)? { m.sub(value.like(0), value) } else { value };
    let alphabet = if conversion.letter == 'X' { b'A' } else { b'a' };
    let places = std::iter::successors(Some(1u128), |place| {
        Some(place * base).filter(|&place| place <= solver::mask(value.width))
    });
    for (place, at) in places.zip((0..bytes.trim_ascii_end().len()).rev().map(Some).chain([None])) {
        let is_shorter = m.below(magnitude, value.like(place));
        let is_special =
            place > 1 || conversion.letter == 'p' || conversion.flags.contains('#') || amounts[1].is_some();
        let (false, Some(at)) = (is_special && m.case(is_shorter)?, at) else { break };
        let digit = m.binary(Binary::UnsignedDiv, magnitude, value.like(place));
        let digit = m.binary(Binary::UnsignedRem, digit, value.like(base));
        let digit = m.resize(digit, 8 * unit as u32, false);
        let (is_decimal, decimal) = (m.below(digit, digit.like(10)), m.plus(digit, b'0'.into()));
        let letter = m.plus(digit, i64::from(alphabet) - 10);
        text.chars[at] = m.ite(is_decimal, decimal, letter);
    }
    Ok(text)
}

fn total_length(m: &mut Machine, parts: &[Text]) -> Value {
    parts.iter().fold(Value::word(0), |total, part| m.add(total, part.length))
}

fn write_parts(m: &mut Machine, to: Value, parts: Vec<Text>, count: Value, unit: u64) -> Step {
    let total = m.plus(count, 1);
    let bytes = m.times(total, unit);
    m.note_capacities(to, count);
    m.access(to, bytes, Access::Write)?;
    let mut whole = Text::constant(b"", unit);
    let has_char = parts
        .iter()
        .any(|part| part.length.known() == Some(1) && part.chars[0].known().is_none_or(|char| char == 0));
    for part in parts.into_iter().filter(|part| part.length.known() != Some(0)) {
        whole = m.join(whole, part)?;
    }
    let count = if whole.length.term.is_none() { m.concretise(count)? } else { count };
    m.write_text(to, &whole, count, unit, true)?;
    // A `%c` may have written a terminator of its own.
    if has_char {
        m.forget_length(to);
    }
    Ok(())
}

enum Number {
    Integer(u64),
    Float(f64),
}

/// `format` is one conversion that this module has put together, and suits the number.
fn c_format(format: &str, number: Number) -> Vec<u8> {
    let format = CString::new(format).unwrap_or_default();
    // SAFETY: the buffer has the size given, and the format takes exactly this one argument.
    let write = |buffer: &mut [u8]| unsafe {
        match number {
            Number::Integer(value) => {
                libc::snprintf(buffer.as_mut_ptr().cast(), buffer.len(), format.as_ptr(), value)
            }
            Number::Float(value) => {
                libc::snprintf(buffer.as_mut_ptr().cast(), buffer.len(), format.as_ptr(), value)
            }
        }
    };
    let mut buffer = vec![0; write(&mut []).max(0) as usize + 1];
    write(&mut buffer);
    buffer.pop();
    buffer
}

/// The count, unless the real call failed, as on a stream that is wide or closed.
fn counted(m: &mut Machine, call: &mut Call, count: Value) -> Step<Returned> {
    Ok(if count.bits as u32 == m.result(call)? as u32 { Returned::Value(count) } else { Returned::Observed })
}

fn complain(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let position = usize::from(call.name.contains("err"));
    let format = m.pointer(call, position);
    if !m.is_null(format)? {
        render(m, call, position, false)?;
    }
    Ok(Returned::Observed)
}

fn sprintf(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (to, unit) = (m.pointer(call, 0), call.unit);
    let size = if call.name.ends_with("sprintf") { None } else { Some(m.size(call, 1)?) };
    let parts = render(m, call, 1 + usize::from(size.is_some()), true)?;
    let length = total_length(m, &parts);
    let Some(size) = size else {
        write_parts(m, to, parts, length, unit)?;
        return Ok(Returned::Value(length));
    };
    let (fits, has_room) = (m.below(length, size), m.nonzero(size));
    let fits = m.case(fits)?;
    if m.case(has_room)? {
        let count = if fits { length } else { m.plus(size, -1) };
        write_parts(m, to, parts, count, unit)?;
    }
    Ok(Returned::Value(if fits || unit == 1 { length } else { Value::int(-1) }))
}

fn asprintf(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (to, parts) = (m.pointer(call, 0), render(m, call, 1, true)?);
    m.access(to, Value::word(8), Access::Write)?;
    m.result(call)?;
    let (length, base) = (total_length(m, &parts), m.read_word(to.u64()));
    let size = m.plus(length, 1);
    let block = m.add_block(base, size, Fill::Uninit);
    write_parts(m, block, parts, length, 1)?;
    m.store(to, block)?;
    Ok(Returned::Value(length))
}

/// The stream that the argument at this position writes to, or standard output, if what is written must be kept.
fn kept_output(m: &mut Machine, call: &Call, position: Option<usize>) -> Step<Option<StreamId>> {
    let handle = position.map_or(Ok(Handle::Descriptor(1)), |position| handle(m, call, position))?;
    if position.is_none() {
        check_buffer(m, handle)?;
    }
    let kept = stream_of(m, handle).filter(|&id| contents::is_followed(m, id));
    if let Some(id) = kept.filter(|_| call.unit > 1) {
        contents::forget(m, id);
    }
    Ok(kept.filter(|_| call.unit == 1))
}

fn chunk(text: Text) -> Chunk {
    Chunk { bytes: text.chars.into(), length: text.length }
}

fn puts(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let from = m.pointer(call, 0);
    if call.name == "perror" {
        if !m.is_null(from)? {
            m.read_text(from, 1, None, false)?;
        }
        return Ok(Returned::Observed);
    }
    let (kept, ends_line) =
        (kept_output(m, call, call.name.starts_with('f').then_some(1))?, call.name == "puts");
    let text = m.read_text(from, call.unit, None, kept.is_some())?;
    let count = m.plus(text.length, 1);
    if let Some(id) = kept {
        let parts = [text].into_iter().chain(ends_line.then(|| Text::constant(b"\n", 1)));
        contents::write(m, id, parts.map(chunk).collect())?;
    }
    if ends_line { counted(m, call, count) } else { Ok(Returned::Observed) }
}

fn putc(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let byte = m.number(call, 0, 8)?;
    if let Some(id) = kept_output(m, call, (call.arguments.len() > 1).then_some(1))? {
        contents::write(m, id, vec![Chunk { bytes: [byte].into(), length: Value::word(1) }])?;
    }
    let count = m.resize(byte, 32, false);
    counted(m, call, count)
}

fn write(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let is_stdio = call.name == "fwrite";
    let (from, count) = (m.pointer(call, usize::from(!is_stdio)), m.size(call, 2)?);
    let size = if is_stdio { m.size(call, 1)? } else { Value::word(1) };
    let length = m.bytes(count, size);
    m.access(from, length, Access::Read)?;
    if call.name == "sendto" && !m.is_null(call.get(4))? {
        let size = m.resize(call.get(5), 64, false);
        m.access(call.get(4), size, Access::Read)?;
    }
    let kept = kept_output(m, call, Some(if is_stdio { 3 } else { 0 }))?;
    let most = m.range(length).1.min(if kept.is_some() { 1 << 17 } else { MAX_EXAMINED });
    if most > 0 && from.provenance.object().is_some() && (kept.is_some() || from.term.is_none())
        || kept.is_some() && from.holds()
    {
        let mut chars = m.raw_chars(from, 1)?;
        m.char_at(&mut chars, most.saturating_sub(1))?;
        m.examined_data(&mut chars, length)?;
        // A descriptor that is not open for writing takes nothing.
        if let Some(id) =
            kept.filter(|_| m.result(call).is_ok_and(|result| result as i64 > 0) || length.bits == 0)
        {
            contents::write(m, id, vec![Chunk { bytes: chars.values.into(), length }])?;
        }
    }
    let is_nothing = m.is_zero(size);
    let count = m.ite(is_nothing, size, count);
    counted(m, call, count)
}

fn print(m: &mut Machine, call: &mut Call, format: usize) -> Step<Returned> {
    let kept =
        if call.name.ends_with("syslog") { None } else { kept_output(m, call, format.checked_sub(1))? };
    let wants_text = m.is_result_used() || kept.is_some();
    let parts = render(m, call, format, wants_text)?;
    if !wants_text {
        return Ok(Returned::Observed);
    }
    let count = total_length(m, &parts);
    if let Some(id) = kept {
        contents::write(m, id, parts.into_iter().map(chunk).collect())?;
    }
    counted(m, call, count)
}
