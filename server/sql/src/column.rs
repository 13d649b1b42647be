//! The values of the current row. Each form of a value gets its variables when the program first asks for it.

use std::rc::Rc;

use checks::GapKind;
use instrument::Source;
use instrument::database::{Cell, Field, NULL_TYPE, Part, Share};
use solver::ValueSet;
use symbolic::{CAPACITIES, Call, Chunk, Fill, Machine, Returned, Spelling, Step, Text, Trust, Value};

use crate::rows::{DECIMAL, FREE_ROWS, cursor, field, has_real_rows, made_up, spelt};
use crate::state::{Column, Rows, Sqlite, statement_handle};

const TEXT_TYPE: u8 = 3;
const MOST_MADE_UP_BYTES: u64 = 8192;

/// Where the value of a column comes from.
enum Supply {
    Fixed(Cell),
    /// The one row of this query that the run was given.
    Alone(u32, Cell),
    /// The start of the names of its sources.
    MadeUp(String),
}

fn supply(m: &mut Machine, handle: u64, column: usize) -> Supply {
    let blank = Cell { code: TEXT_TYPE, integer: 0, real: 0.0, bytes: Vec::new() };
    let Some(cursor) = cursor(m, handle) else { return Supply::Fixed(blank) };
    match &cursor.rows {
        Rows::Real(answer) => {
            let cell = answer.rows[cursor.row - 1].get(column).cloned().unwrap_or(blank);
            if answer.share == Share::Alone && cursor.row == 1 {
                Supply::Alone(cursor.query, cell)
            } else {
                Supply::Fixed(cell)
            }
        }
        Rows::MadeUp(_) if cursor.row > FREE_ROWS => Supply::Fixed(blank),
        Rows::MadeUp(_) => Supply::MadeUp(format!("{}.{}.{column}", cursor.query, cursor.row)),
    }
}

fn column_of<'m>(m: &'m mut Machine, handle: u64, column: usize) -> Option<&'m mut Column> {
    Some(cursor(m, handle)?.columns.entry(column).or_default())
}

fn column_number(m: &mut Machine, handle: u64, column: usize, part: Part) -> Step<Value> {
    let infinity = f64::INFINITY.to_bits();
    let (slot, width, allowed) = match part {
        Part::Code => (0, 32, ValueSet::between(1, NULL_TYPE.into())),
        Part::Integer => (1, 64, ValueSet::all(64)),
        _ => (2, 64, ValueSet::of([(0, infinity), (1 << 63, 1 << 63 | infinity)])),
    };
    if let Some(known) = column_of(m, handle, column).and_then(|known| known.numbers[slot]) {
        return Ok(known);
    }
    let bits = |cell: &Cell| [cell.code.into(), cell.integer as u64, cell.real.to_bits()][slot];
    let value = match supply(m, handle, column) {
        Supply::Fixed(cell) => Value::new(bits(&cell).into(), width),
        Supply::Alone(query, cell) => {
            field(m, query, Field::Column(column, part), (width, &allowed), Some(bits(&cell)))
        }
        Supply::MadeUp(name) => {
            let source = Source::Database(format!("{name}.{}", ["type", "int", "real"][slot]));
            let (now, spelling) = match part {
                Part::Code => (
                    Some(spelt(m, &source))
                        .filter(|&code| allowed.contains(code))
                        .unwrap_or(TEXT_TYPE.into()),
                    DECIMAL,
                ),
                Part::Integer => (spelt::<i64>(m, &source) as u64, DECIMAL),
                _ => (spelt::<f64>(m, &source).to_bits(), Spelling::Float),
            };
            let value = made_up(m, &source, Value::new(now.into(), width), allowed, spelling)?;
            if part == Part::Code { value } else { unless_null(m, handle, column, value)? }
        }
    };
    column_of(m, handle, column).into_iter().for_each(|known| known.numbers[slot] = Some(value));
    Ok(value)
}

pub(crate) fn is_null_column(m: &mut Machine, handle: u64, column: usize) -> Step<Value> {
    let code = column_number(m, handle, column, Part::Code)?;
    let is_null = m.is(code, NULL_TYPE);
    Ok(m.settle(is_null))
}

/// A made-up null is zero in each form, whatever the sources of those hold.
fn unless_null(m: &mut Machine, handle: u64, column: usize, value: Value) -> Step<Value> {
    if has_real_rows(m) {
        return Ok(value);
    }
    let is_null = is_null_column(m, handle, column)?;
    Ok(m.ite(is_null, value.like(0), value))
}

/// The bytes of the one real row, and whether none is zero. `None` if they are too many to be symbolic.
fn real_bytes(
    m: &mut Machine,
    query: u32,
    column: usize,
    bytes: &[u8],
    as_text: bool,
) -> Step<Option<(Chunk, bool)>> {
    let of = |part| Field::Column(column, part);
    let lengths = ValueSet::between(0, i32::MAX as u64);
    let length = field(m, query, of(Part::Length), (64, &lengths), Some(bytes.len() as u64));
    for capacity in CAPACITIES {
        let fits = m.at_most(length, Value::word(capacity));
        if !m.case(fits)? {
            continue;
        }
        let now = Some(bytes.contains(&0).into());
        let has_zero = field(m, query, of(Part::HasZeroByte), (1, &ValueSet::all(1)), now);
        let is_string = as_text && !m.case(has_zero)?;
        let allowed = ValueSet::between(is_string.into(), 255);
        let byte =
            |at| field(m, query, of(Part::Byte(at)), (8, &allowed), bytes.get(at).map(|&byte| byte.into()));
        return Ok(Some((Chunk { bytes: (0..capacity as usize).map(byte).collect(), length }, is_string)));
    }
    let message =
        format!("of the values longer than {} bytes, only one was tried", CAPACITIES[CAPACITIES.len() - 1]);
    m.approximate(GapKind::Database, message);
    Ok(None)
}

/// Takes the runtime's note of where it has copied the column's bytes. Gives that place and their number.
pub(crate) fn column_bytes(
    m: &mut Machine,
    handle: u64,
    column: usize,
    as_text: bool,
) -> Step<(Value, Value)> {
    let base = m.note()?;
    if let Some((pointer, chunk)) = column_of(m, handle, column).and_then(|known| known.bytes.as_ref()) {
        return Ok((*pointer, chunk.length));
    }
    let (fixed, symbolic) = match supply(m, handle, column) {
        Supply::Fixed(cell) => (cell.bytes, None),
        Supply::Alone(query, cell) => {
            let symbolic = real_bytes(m, query, column, &cell.bytes, as_text)?;
            (cell.bytes, symbolic)
        }
        Supply::MadeUp(name) => {
            let source = Source::Database(format!("{name}.{}", if as_text { "text" } else { "blob" }));
            let chunk = m.take(&source, MOST_MADE_UP_BYTES, &ValueSet::between(as_text.into(), 255), None)?;
            m.end_source(&source);
            (Vec::new(), Some((chunk, as_text)))
        }
    };
    let (chunk, fill) = match &symbolic {
        Some((chunk, _)) => (chunk.clone(), Fill::Byte(0)),
        None => {
            let chunk = Chunk { bytes: Rc::new([]), length: Value::word(fixed.len() as u64) };
            (chunk, Fill::Bytes([&fixed[..], &[0]].concat().into(), Trust::Known))
        }
    };
    let size = m.plus(chunk.length, 1);
    let id = m.library_object(base, &format!("the value of column {column}"), size, fill);
    let pointer = Value::pointer(base, id);
    match symbolic {
        Some((_, true)) => {
            let text = Text { chars: chunk.bytes.to_vec(), length: chunk.length };
            m.write_text(pointer, &text, text.length, 1, true)?;
        }
        Some((_, false)) => {
            m.write_chunk(pointer, &chunk)?;
            m.forget_length(pointer);
        }
        None => {}
    }
    let length = chunk.length;
    if let Some(known) = column_of(m, handle, column) {
        known.bytes = Some((pointer, chunk));
    }
    Ok((pointer, length))
}

/// The statement and the column that a call names, if the runtime has a value there.
fn named_column(m: &mut Machine, call: &Call) -> Step<Option<(u64, usize)>> {
    let (handle, column) = (statement_handle(m, call)?, m.number(call, 1, 32)?);
    let column = m.split(column)? as usize;
    m.part::<Sqlite>();
    Ok((m.note()? != 0).then_some((handle, column)))
}

pub(crate) fn number(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let Some((handle, column)) = named_column(m, call)? else { return Ok(Returned::Observed) };
    let part = match call.name {
        "sqlite3_column_type" => Part::Code,
        "sqlite3_column_double" => Part::Real,
        _ => Part::Integer,
    };
    Ok(Returned::Value(column_number(m, handle, column, part)?))
}

pub(crate) fn bytes(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let Some((handle, column)) = named_column(m, call)? else {
        m.note()?;
        return Ok(Returned::Observed);
    };
    let (pointer, length) = column_bytes(m, handle, column, call.name.ends_with("text"))?;
    if call.name.ends_with("bytes") {
        return Ok(Returned::Value(unless_null(m, handle, column, length)?));
    }
    let (is_null, is_empty) = (is_null_column(m, handle, column)?, m.is_zero(length));
    let is_absent = m.case(is_null)? || call.name.ends_with("blob") && m.case(is_empty)?;
    Ok(Returned::Value(if is_absent { Value::NULL } else { pointer }))
}
