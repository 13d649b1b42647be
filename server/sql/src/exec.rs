//! `sqlite3_exec`. The runtime notes each statement and row as it goes, and calls the program back.

use instrument::Event;
use symbolic::{Call, Cell, Fill, Machine, Provenance, Returned, Step, Value, enter};

use crate::column::{column_bytes, is_null_column};
use crate::rows::{describe_statement, step_statement};
use crate::state::{Exec, Sqlite};
use crate::statements::{finalize_statement, prepare_statement};

const PREPARE: u64 = 0;
const STEP: u64 = 1;
const ROW: u64 = 2;
const FINALIZE: u64 = 3;

pub(crate) fn start(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let arguments = [1, 2, 3, 4].map(|position| m.pointer(call, position));
    if !m.is_null(arguments[0])? {
        m.text(arguments[0], 1, None)?;
    }
    m.split(arguments[1])?;
    let caller = (m.frames().len(), m.point());
    m.part::<Sqlite>().execs.retain(|exec| exec.caller.0 < caller.0);
    m.part::<Sqlite>().execs.push(Exec { caller, arguments, statement: 0, values: None });
    Ok(Returned::Later)
}

/// Follows one stage of the `sqlite3_exec` that this frame waits for. Returns whether there was one.
pub(crate) fn await_sqlite(m: &mut Machine) -> Step<bool> {
    let caller = (m.frames().len(), m.point());
    let Some(position) = m.part::<Sqlite>().execs.iter().rposition(|exec| exec.caller == caller) else {
        return Ok(false);
    };
    if !matches!(m.peek(), Event::Note(_)) {
        return Ok(false);
    }
    let mut exec = m.part::<Sqlite>().execs[position];
    m.part::<Sqlite>().execs.truncate(position);
    exec.values.take().into_iter().for_each(|id| m.release(id));
    let [sql, callback, data, error] = exec.arguments;
    let mut arguments = None;
    match m.note()? {
        PREPARE => {
            let offset = Value::word(m.note()?);
            let rest = m.advance(sql, offset);
            exec.statement = prepare_statement(m, rest)?.0;
        }
        STEP => _ = step_statement(m, exec.statement)?,
        ROW => {
            let [count, values, names] = callback_row(m, exec.statement)?;
            (exec.values, arguments) =
                (values.provenance.object(), Some([data, count, values, names].map(Some)));
        }
        FINALIZE => finalize_statement(m, exec.statement),
        _ => {
            let message = Value::word(m.note()?);
            if !m.is_null(error)? {
                m.store(error, message)?;
            }
            return Ok(true);
        }
    }
    m.part::<Sqlite>().execs.push(exec);
    if let (Some(arguments), Some(function)) = (arguments, m.function_at(callback.u64()))
        && m.sites().of(function).is_some()
    {
        enter(m, function, &arguments)?;
    }
    Ok(true)
}

fn callback_row(m: &mut Machine, handle: u64) -> Step<[Value; 3]> {
    describe_statement(m, handle)?;
    let (count, base, names) = (m.note()?, m.note()?, m.note()?);
    let array = m.library_object(base, "the values of the row", Value::word(8 * (count + 1)), Fill::Byte(0));
    for column in 0..count as usize {
        m.note()?;
        let (text, _) = column_bytes(m, handle, column, true)?;
        // Whether it is null is decided when the program loads it, so unread columns add no paths.
        let is_null = is_null_column(m, handle, column)?;
        let provenance = if is_null.holds() { Provenance::None } else { text.provenance };
        let cell = |part| Cell {
            provenance,
            ..m.choose_cell(is_null, Cell::of(Value::NULL, part, 0), Cell::of(text, part, 0), true)
        };
        let cells: Vec<Cell> = (0..8).map(cell).collect();
        m.write_cells(array, 8 * column as u64, cells);
    }
    Ok([Value::int(count as i32), Value::pointer(base, array), Value::word(names)])
}
