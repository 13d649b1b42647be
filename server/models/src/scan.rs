//! The `scanf` family. From a stream, a number or a word is one fresh variable that the witness spells out.

use checks::GapKind;
use solver::{Numeral, ValueSet};
use symbolic::{
    Access, Call, Chunk, Fill, Machine, Piece, Returned, Spec, Spelling, Step, Stop, Text, Value, spec,
};

use crate::contents::stream;
use crate::descriptors::input_stream;
use crate::format::{Amount, Arguments, Conversion, format, malformed_format};
use crate::library::StreamId;
use crate::numbers::{float, parse_float, parse_numeral, scan_float};
use crate::read::reading;
use crate::stream::{expect_more, is_drained, note_follower, read_byte, take_from};
use instrument::Stream;

pub(crate) const SPECS: &[Spec] = &[
    reading(
        "scanf vscanf",
        |m, call| match input_stream(m, call, None)? {
            Some(id) => scan(m, call, Scanned::Stream(id), 0),
            None => Ok(Returned::Unmodelled),
        },
        -1,
        Stream::Input,
    )
    .writes_from(1)
    .pauses()
    .allocates(),
    reading(
        "fscanf vfscanf",
        |m, call| match input_stream(m, call, Some(0))? {
            Some(id) => scan(m, call, Scanned::Stream(id), 1),
            None => Ok(Returned::Unmodelled),
        },
        -1,
        Stream::Argument(0),
    )
    .writes_from(2)
    .pauses()
    .allocates(),
    spec("sscanf vsscanf", |m, call| {
        let from = m.pointer(call, 0);
        let text = m.text(from, call.unit, None)?;
        scan(m, call, Scanned::Text(text.chars, Value::word(0)), 1)
    })
    .wide("swscanf")
    .writes_from(2),
];

const UNLIMITED: u64 = 1 << 30;

enum Scanned {
    Stream(StreamId),
    /// Characters and the position in them.
    Text(Vec<Value>, Value),
}

/// Why a directive did not match.
enum Miss {
    End,
    Other,
}

fn spaces() -> ValueSet {
    ValueSet::of([(9, 13), (0x20, 0x20)])
}

fn fresh_stream(m: &mut Machine, from: &Scanned) -> Step<Option<StreamId>> {
    let Scanned::Stream(id) = *from else { return Ok(None) };
    Ok((stream(m, id).is_fresh() && !is_drained(m, id)?).then_some(id))
}

/// What is left of a text.
fn rest<'t>(m: &mut Machine, chars: &'t [Value], position: &mut Value) -> Step<&'t [Value]> {
    *position = m.concretise(*position)?;
    Ok(chars.get(position.u64() as usize..).unwrap_or_default())
}

/// Takes the next character if it is in the set.
fn next_if(m: &mut Machine, from: &mut Scanned, set: &ValueSet) -> Step<Result<Value, Miss>> {
    let next = match from {
        Scanned::Stream(id) => read_byte(m, *id)?,
        Scanned::Text(chars, position) => {
            let char = rest(m, chars, position)?.first().copied().unwrap_or(Value::byte(0));
            let ends = m.is_zero(char);
            (!m.case(ends)?).then_some(char)
        }
    };
    let Some(char) = next else { return Ok(Err(Miss::End)) };
    let belongs = m.member(char, set);
    let belongs = m.case(belongs)?;
    match from {
        Scanned::Stream(id) => stream(m, *id).pushed.extend((!belongs).then_some(char)),
        Scanned::Text(_, position) => *position = m.plus(*position, belongs.into()),
    }
    Ok(if belongs { Ok(char) } else { Err(Miss::Other) })
}

fn skip_space(m: &mut Machine, from: &mut Scanned) -> Step {
    loop {
        if let Some(id) = fresh_stream(m, from)? {
            let source = stream(m, id).source.clone();
            let skipped =
                m.unread(&source).iter().take_while(|&&byte| spaces().contains(byte.into())).count();
            m.reads().consume(&source, skipped);
            m.reads().add(&source, Piece::Space);
            // A space can stand for the byte that `feof` has promised, unless white space was skipped already.
            let stream = stream(m, id);
            stream.has_more &=
                stream.follower.as_ref().is_some_and(|set| set.intersect(&spaces()).is_empty());
            stream.follower = Some(spaces().complement(8));
            return Ok(());
        }
        if next_if(m, from, &spaces())?.is_err() {
            return Ok(());
        }
    }
}

/// Why nothing could be taken.
fn miss<T>(m: &mut Machine, from: &mut Scanned) -> Step<Result<T, Miss>> {
    Ok(Err(next_if(m, from, &ValueSet::default())?.err().unwrap_or(Miss::Other)))
}

/// From one to `most` characters of the set.
fn run_of(m: &mut Machine, from: &mut Scanned, set: &ValueSet, most: u64) -> Step<Result<Text, Miss>> {
    let text = if let Some(id) = fresh_stream(m, from)? {
        let (before, set) = (stream(m, id).follower.clone(), set.intersect(&ValueSet::all(8)));
        let chunk = take_from(m, id, most, &set)?;
        let instead = set.complement(8).intersect(&before.unwrap_or(ValueSet::all(8)));
        if instead.is_empty() {
            expect_more(m, id, &chunk)?;
        }
        let Chunk { bytes, length } = chunk;
        let (is_empty, is_full) = (m.is_zero(length), m.is(length, most));
        let is_open = m.not(is_full);
        note_follower(m, id, &set.complement(8), is_open);
        note_follower(m, id, &instead, is_empty);
        if m.case(is_empty)? {
            stream(m, id).follower = Some(instead);
        } else {
            stream(m, id).has_more = false;
            if m.case(is_open)? {
                stream(m, id).follower = Some(set.complement(8));
            }
        }
        Text { chars: bytes.to_vec(), length }
    } else if let Scanned::Text(chars, position) = from {
        let rest = rest(m, chars, position)?;
        let (rest, set) =
            (&rest[..rest.len().min(most as usize)], set.intersect(&ValueSet::between(1, u32::MAX.into())));
        let mut length = Value::word(rest.len() as u64);
        for (at, &char) in rest.iter().enumerate().rev() {
            let belongs = m.member(char, &set.intersect(&ValueSet::all(char.width)));
            let belongs = m.settle(belongs);
            length = m.ite(belongs, length, Value::word(at as u64));
        }
        Text { chars: rest.to_vec(), length }
    } else {
        let mut chars = Vec::new();
        while (chars.len() as u64) < most
            && let Ok(char) = next_if(m, from, set)?
        {
            chars.push(char);
        }
        Text { length: Value::word(chars.len() as u64), chars }
    };
    let is_empty = m.is_zero(text.length);
    if m.case(is_empty)? {
        return miss(m, from);
    }
    if let Scanned::Text(_, position) = from {
        *position = m.add(*position, text.length);
    }
    Ok(Ok(text))
}

/// A number that the stream makes up. It may also be at its end, or hold something else.
fn fresh_number(m: &mut Machine, id: StreamId, width: u32, spelling: Spelling) -> Step<Result<Value, Miss>> {
    let source = stream(m, id).source.clone();
    let unread = m.unread(&source);
    let (current, length, allowed) = match spelling {
        Spelling::Integer(numeral) => {
            let parsed = numeral.parse(unread.iter().copied());
            (parsed.value & solver::mask(width) as u64, parsed.length as usize, ValueSet::all(width))
        }
        _ => {
            let (value, length) = parse_float(&unread[..unread.len().min(400)]);
            let (bits, infinity) = if width == 32 {
                ((value as f32).to_bits().into(), 0x7f80_0000)
            } else {
                (value.to_bits(), 0x7ff << 52)
            };
            let sign = 1 << (width - 1);
            // `strtod` gives one NaN of either sign.
            let nan = infinity | 1 << if width == 32 { 22 } else { 51 };
            (bits, length, ValueSet::of([(0, infinity), (nan, nan), (sign, sign | infinity)]))
        }
    };
    let (is_number, value) = (m.fresh_flag(length > 0)?, m.fresh(width, allowed, current)?);
    let (when, value_term) = (m.term(is_number), m.term(value));
    m.reads().add(&source, Piece::Number { value: value_term, spelling, when });
    m.reads().consume(&source, length);
    let continues = |byte: u8| match spelling {
        Spelling::Integer(Numeral { base: 10 | 8, .. }) => byte.is_ascii_digit(),
        Spelling::Integer(_) => byte.is_ascii_hexdigit() || byte | 0x20 == b'x',
        _ => byte.is_ascii_digit() || b".eExXiI(".contains(&byte),
    };
    let ends = ValueSet::bytes(|byte| !continues(byte));
    note_follower(m, id, &ends, is_number);
    if m.case(is_number)? {
        // With no number, what this run reads next might be taken for one.
        let is_other = m.not(is_number);
        let is_other = m.term(is_other);
        m.reads().add(&source, Piece::End(is_other));
        (stream(m, id).follower, stream(m, id).has_more) = (Some(ends), false);
        return Ok(Ok(value));
    }
    let starts: &[u8] = if let Spelling::Float = spelling { b"+-nN" } else { b"+-" };
    stream(m, id).follower =
        Some(ends.intersect(&spaces().union(&ValueSet::bytes(|byte| starts.contains(&byte))).complement(8)));
    miss(m, &mut Scanned::Stream(id))
}

/// Where no digit follows `0x`, `strtol` stops before the `x`, and `scanf` after it.
fn past_lone_prefix(m: &mut Machine, chars: &[Value], length: Value) -> Value {
    let mut taken = length;
    for (signs, pair) in chars.windows(2).take(2).enumerate() {
        let is_signed = m.member(chars[0], &ValueSet::bytes(|byte| b"+-".contains(&byte)));
        let tests = [
            if signs == 0 { Value::TRUE } else { is_signed },
            m.is(pair[0], b'0'),
            m.member(pair[1], &ValueSet::bytes(|byte| b"xX".contains(&byte))),
            m.is(length, signs as u64 + 1),
        ];
        let is_lone = tests.into_iter().fold(Value::TRUE, |all, test| m.and(all, test));
        taken = m.ite(is_lone, length.like(signs as u128 + 2), taken);
    }
    taken
}

fn scan_number(
    m: &mut Machine,
    from: &mut Scanned,
    spelling: Spelling,
    width: u32,
    most: u64,
) -> Step<Result<Value, Miss>> {
    if let Some(id) = fresh_stream(m, from)?.filter(|_| most == UNLIMITED) {
        return fresh_number(m, id, width, spelling);
    }
    let mut chars = Vec::new();
    if let Scanned::Text(all, position) = from {
        chars.extend(rest(m, all, position)?.iter().take(most as usize));
    } else {
        let base =
            if let Spelling::Integer(Numeral { base: base @ 1.., .. }) = spelling { base.into() } else { 16 };
        let digits = ValueSet::bytes(|byte| {
            char::from(byte).is_digit(base) || matches!(spelling, Spelling::Float) && byte == b'.'
        });
        chars.extend(next_if(m, from, &ValueSet::of([(0x2b, 0x2b), (0x2d, 0x2d)]))?.ok());
        if let Ok(mut text) = run_of(m, from, &digits, most - chars.len() as u64)? {
            text.chars.truncate(m.split(text.length)? as usize);
            chars.extend(text.chars);
        }
    }
    let (value, length) = match spelling {
        Spelling::Integer(numeral) => {
            let [value, length, _] = parse_numeral(m, numeral, &chars);
            let is_hex = matches!(numeral.base, 0 | 16);
            let length = if is_hex { past_lone_prefix(m, &chars, length) } else { length };
            (m.resize(value, width, false), length)
        }
        _ => {
            let (value, length) = float(m, "scanf", |bytes| scan_float(bytes, most), &chars)?;
            (
                Value::new(
                    if width == 32 { (value as f32).to_bits().into() } else { value.to_bits().into() },
                    width,
                ),
                Value::word(length),
            )
        }
    };
    let is_empty = m.is_zero(length);
    if m.case(is_empty)? {
        return if chars.is_empty() || matches!(from, Scanned::Text(..)) {
            miss(m, from)
        } else {
            Ok(Err(Miss::Other))
        };
    }
    if let Scanned::Text(_, position) = from {
        *position = m.add(*position, length);
    }
    Ok(Ok(value))
}

/// One conversion. Gives whether it assigned something.
fn scan_one(
    m: &mut Machine,
    call: &mut Call,
    from: &mut Scanned,
    conversion: &Conversion,
    set: ValueSet,
    arguments: &mut Arguments,
) -> Step<Result<bool, Miss>> {
    let is_kept = conversion.width != Amount::Star;
    let most = match if is_kept { conversion.width } else { conversion.precision } {
        Amount::Given(most @ 1..) => most,
        _ if conversion.letter == 'c' => 1,
        _ => UNLIMITED,
    };
    let to = if is_kept { Some(arguments.take(m, conversion.position)?) } else { None };
    if !"c[n".contains(conversion.letter) {
        skip_space(m, from)?;
    }
    let integer =
        |base, is_signed| (Spelling::Integer(Numeral { base, is_signed }), conversion.integer_width());
    let (spelling, width) = match (conversion.letter, &*from) {
        ('d', _) => integer(10, true),
        ('i', _) => integer(0, true),
        ('u', _) => integer(10, false),
        ('o', _) => integer(8, false),
        ('x' | 'X', _) => integer(16, false),
        ('f' | 'e' | 'g' | 'E' | 'G', _) if conversion.length != "L" => {
            (Spelling::Float, conversion.integer_width())
        }
        ('n', Scanned::Text(_, position)) => {
            let count = m.resize(*position, conversion.integer_width(), false);
            to.map(|to| m.store(to, count)).transpose()?;
            return Ok(Ok(false));
        }
        ('c', _) if most == 1 && conversion.length.is_empty() => {
            let char = next_if(m, from, &set)?.map(|char| m.resize(char, 8, false));
            return Ok(match (char, to) {
                (Ok(char), Some(to)) => m.store(to, char).map(|()| Ok(true))?,
                (char, _) => char.map(|_| false),
            });
        }
        (_, Scanned::Text(..)) if conversion.allocates => return Err(unsupported(m, 'm')),
        ('c' | 's' | '[', _) => {
            let mut text = match run_of(m, from, &set, most)? {
                Ok(text) => text,
                Err(miss) => return Ok(Err(miss)),
            };
            let unit = if conversion.length == "l" { 4 } else { 1 };
            text.chars.iter_mut().for_each(|char| *char = m.resize(*char, 8 * unit as u32, false));
            let mut to = to;
            if let Some(holder) = to.filter(|_| conversion.allocates) {
                m.access(holder, Value::word(8), Access::Write)?;
                m.result(call)?;
                let count = m.plus(text.length, (conversion.letter != 'c').into());
                let (base, size) = (m.read_word(holder.u64()), m.times(count, unit));
                let block = m.add_block(base, size, Fill::Uninit);
                m.store(holder, block)?;
                to = Some(block);
            }
            to.map(|to| m.write_text(to, &text, text.length, unit, conversion.letter != 'c')).transpose()?;
            if let (Some(to), Scanned::Stream(_), false) = (to, from, conversion.letter == 'c') {
                m.forget_length(to);
            }
            return Ok(Ok(is_kept));
        }
        (letter, _) => return Err(unsupported(m, letter)),
    };
    match (scan_number(m, from, spelling, width, most)?, to) {
        (Ok(value), Some(to)) => m.store(to, value).map(|()| Ok(true)),
        (value, _) => Ok(value.map(|_| false)),
    }
}

fn unsupported(m: &Machine, letter: char) -> Stop {
    m.cut(GapKind::UnmodelledCall, format!("the conversion `%{letter}` of `scanf` has no model here"))
}

/// The set after `%[`, leaving `rest` after its bracket.
fn scan_set(rest: &mut &[Value]) -> Option<ValueSet> {
    let is = |char: Option<&Value>, wanted: u8| char.is_some_and(|char| char.bits == wanted.into());
    let is_negated = is(rest.first(), b'^');
    let (mut chars, mut intervals) = (&rest[usize::from(is_negated)..], Vec::new());
    while let Some(low) = chars.first().filter(|&char| intervals.is_empty() || !is(Some(char), b']')) {
        let high = chars
            .get(2)
            .filter(|&high| is(chars.get(1), b'-') && !is(Some(high), b']') && high.bits >= low.bits);
        intervals.push((low.u64(), high.unwrap_or(low).u64()));
        chars = &chars[if high.is_some() { 3 } else { 1 }..];
    }
    *rest = chars.get(1..)?;
    Some(if is_negated { ValueSet::of(intervals).complement(8) } else { ValueSet::of(intervals) })
}

fn scan(m: &mut Machine, call: &mut Call, mut from: Scanned, position: usize) -> Step<Returned> {
    let (pointer, mut arguments) = (m.pointer(call, position), Arguments::after(call, position));
    format(m, pointer, call.unit)?;
    let format: Vec<Value> =
        m.fixed_text(pointer, call.unit)?.into_iter().map(|char| Value::new(char.into(), 32)).collect();
    let (mut rest, mut assigned) = (&format[..], 0);
    while let Some(char) = rest.split_off_first().map(|char| char.u64()) {
        let conversion = (char == b'%'.into())
            .then(|| Conversion::parse(&mut rest, true).ok_or_else(|| malformed_format(m)))
            .transpose()?;
        let matched = match conversion.filter(|conversion| conversion.letter != '%') {
            Some(conversion) => {
                let set = match conversion.letter {
                    '[' => scan_set(&mut rest).ok_or_else(|| malformed_format(m))?,
                    's' => spaces().complement(8),
                    letter if "diouxXaAeEfFgGcCSpn".contains(letter) => ValueSet::all(8),
                    letter => return Err(unsupported(m, letter)),
                };
                scan_one(m, call, &mut from, &conversion, set, &mut arguments)?
            }
            None if spaces().contains(char) => skip_space(m, &mut from).map(|()| Ok(false))?,
            None => next_if(m, &mut from, &ValueSet::single(char))?.map(|_| false),
        };
        match matched {
            Ok(is_assigned) => assigned += i32::from(is_assigned),
            Err(Miss::End) if assigned == 0 => return Ok(Returned::Value(Value::int(-1))),
            Err(_) => break,
        }
    }
    Ok(Returned::Value(Value::int(assigned)))
}
