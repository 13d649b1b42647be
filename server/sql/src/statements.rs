//! Opening a database, and preparing, binding and resetting its statements.

use std::collections::BTreeMap;

use checks::{Bound, GapKind};
use instrument::database::{self, Progress};
use symbolic::{Access, Call, Machine, Returned, Step, Value};

use crate::rows::{close_cursor, has_real_rows};
use crate::state::{Sqlite, Statement, statement_handle};

/// Takes the runtime's notes on the statement that it found at `sql`. Gives its handle, and the bytes it took.
pub(crate) fn prepare_statement(m: &mut Machine, sql: Value) -> Step<(u64, u64)> {
    let (handle, size, taken) = (m.note()?, m.note()?, m.note()?);
    if handle != 0 {
        let text = m.text(sql, 1, Some(Value::word(size)))?;
        let bytes: Vec<u8> = text.current().map(|char| char as u8).collect();
        if text.chars.first().is_some_and(|char| char.term.is_some()) {
            m.approximate(GapKind::Concretised, "what kind of SQL statement this is depends on input");
        }
        let statement = Statement {
            sql: String::from_utf8_lossy(&bytes).trim().to_owned(),
            parameters: BTreeMap::new(),
            varying: Vec::from_iter(text.is_symbolic().then_some(0)),
            cursor: None,
        };
        m.part::<Sqlite>().statements.insert(handle, statement);
    }
    Ok((handle, taken))
}

pub(crate) fn finalize_statement(m: &mut Machine, handle: u64) {
    close_cursor(m, handle, Progress::Left);
    m.part::<Sqlite>().statements.remove(&handle);
}

pub(crate) fn open(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (path, to) = (m.pointer(call, 0), m.pointer(call, 1));
    if !m.is_null(path)? {
        m.text(path, 1, None)?;
    }
    m.access(to, Value::word(8), Access::Write)?;
    m.note_bound(Bound::SqliteSucceeds);
    let connection = m.note()?;
    m.store(to, Value::word(connection))?;
    Ok(Returned::Observed)
}

pub(crate) fn prepare(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let first = if call.name.ends_with("v3") { 4 } else { 3 };
    let (sql, to, tail) = (m.pointer(call, 1), m.pointer(call, first), m.pointer(call, first + 1));
    let most = m.number(call, 2, 32)?;
    let is_terminated = m.is_negative(most);
    let limit = if m.case(is_terminated)? { None } else { Some(m.resize(most, 64, false)) };
    if !m.is_null(sql)? {
        m.text(sql, 1, limit)?;
    }
    m.access(to, Value::word(8), Access::Write)?;
    let (handle, taken) = prepare_statement(m, sql)?;
    m.store(to, Value::word(handle))?;
    if !m.is_null(tail)? {
        let rest = m.advance(sql, Value::word(taken));
        m.store(tail, rest)?;
    }
    Ok(Returned::Observed)
}

pub(crate) fn bind(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (handle, number) = (statement_handle(m, call)?, m.number(call, 1, 32)?);
    let number = m.split(number)? as u32;
    let (value, varies) = match call.name.trim_start_matches("sqlite3_bind_") {
        "null" => (database::Value::Null, false),
        "text" | "blob" => bound_bytes(m, call)?,
        kind => {
            let value = m.number(call, 2, if kind == "int" { 32 } else { 64 })?;
            let is_real = kind == "double";
            let own = if is_real {
                database::Value::Real(value.u64())
            } else {
                database::Value::Integer(value.i64())
            };
            (own, value.term.is_some())
        }
    };
    // Made-up rows do not depend on the parameters, so those must not keep paths apart.
    let matters = !m.has_forked() || has_real_rows(m);
    if let Some(statement) = m.part::<Sqlite>().statements.get_mut(&handle).filter(|_| matters && number != 0)
    {
        statement.parameters.insert(number, value);
        statement.varying.retain(|&other| other != number);
        statement.varying.extend(varies.then_some(number));
    }
    Ok(Returned::Observed)
}

fn bound_bytes(m: &mut Machine, call: &mut Call) -> Step<(database::Value, bool)> {
    let (from, size) = (m.pointer(call, 2), m.number(call, 3, 32)?);
    if m.is_null(from)? {
        return Ok((database::Value::Null, false));
    }
    // Any destructor but the two special ones takes the block over.
    if let Some(id) = from.provenance.object().filter(|_| !matches!(call.get(4).i64(), 0 | -1)) {
        m.escape(id);
    }
    let is_terminated = m.is_negative(size);
    let (bytes, varies) = if m.case(is_terminated)? {
        let text = m.text(from, 1, None)?;
        (text.current().map(|char| char as u8).collect(), text.is_symbolic())
    } else {
        let size = m.resize(size, 64, false);
        let (object, offset) = m.region(from, size, Access::Read)?;
        let cells = m.fetch_cells(object, offset, size.u64());
        let varies = size.term.is_some() || cells.iter().any(|cell| cell.term.is_some());
        (cells.iter().map(|cell| cell.byte).collect(), varies)
    };
    Ok((
        if call.name.ends_with("text") { database::Value::Text(bytes) } else { database::Value::Blob(bytes) },
        varies,
    ))
}

pub(crate) fn reset(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let handle = statement_handle(m, call)?;
    match (call.name, m.part::<Sqlite>().statements.get_mut(&handle)) {
        ("sqlite3_reset", _) => close_cursor(m, handle, Progress::Left),
        ("sqlite3_finalize", _) => finalize_statement(m, handle),
        (_, Some(statement)) => {
            statement.parameters.clear();
            statement.varying.retain(|&number| number == 0);
        }
        (_, None) => {}
    }
    Ok(Returned::Observed)
}
