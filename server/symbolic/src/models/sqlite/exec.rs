//! `sqlite3_exec`. The runtime notes each statement and row as it goes, and calls the program back.

use instrument::Event;
use ir::Point;

use crate::Step;
use crate::fingerprint::fingerprint;
use crate::machine::Machine;
use crate::memory::{Cell, Fill};
use crate::models::{Call, Returned};
use crate::value::{ObjectId, Provenance, Value};

const PREPARE: u64 = 0;
const STEP: u64 = 1;
const ROW: u64 = 2;
const FINALIZE: u64 = 3;

/// A call that has not returned.
#[derive(Clone, Copy)]
pub(super) struct Exec {
    /// The number of frames, and the call.
    caller: (usize, Point),
    /// The text, the callback, its data, and where an error goes.
    pub arguments: [Value; 4],
    statement: u64,
    /// The array that the callback was last given.
    values: Option<ObjectId>,
}
fingerprint!(Exec { caller, arguments, statement } except { values });

pub(super) fn start(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let arguments = [1, 2, 3, 4].map(|position| m.pointer(call, position));
    if !m.is_null(arguments[0])? {
        m.text(arguments[0], 1, None)?;
    }
    m.split(arguments[1])?;
    let caller = (m.state.frames.len(), m.point());
    m.sqlite().execs.retain(|exec| exec.caller.0 < caller.0);
    m.sqlite().execs.push(Exec { caller, arguments, statement: 0, values: None });
    Ok(Returned::Later)
}

impl Machine<'_, '_> {
    /// Follows one stage of the `sqlite3_exec` that this frame waits for. Returns whether there was one.
    pub(crate) fn await_sqlite(&mut self) -> Step<bool> {
        let caller = (self.state.frames.len(), self.point());
        let Some(position) = self.sqlite().execs.iter().rposition(|exec| exec.caller == caller) else {
            return Ok(false);
        };
        if !matches!(self.peek(), Event::Note(_)) {
            return Ok(false);
        }
        let mut exec = self.sqlite().execs[position];
        self.sqlite().execs.truncate(position);
        exec.values.take().into_iter().for_each(|id| self.release(id));
        let [sql, callback, data, error] = exec.arguments;
        let mut arguments = None;
        match self.note()? {
            PREPARE => {
                let offset = Value::word(self.note()?);
                let rest = self.advance(sql, offset);
                exec.statement = self.prepare_statement(rest)?.0;
            }
            STEP => _ = self.step_statement(exec.statement)?,
            ROW => {
                let [count, values, names] = self.callback_row(exec.statement)?;
                (exec.values, arguments) =
                    (values.provenance.object(), Some([data, count, values, names].map(Some)));
            }
            FINALIZE => self.finalize_statement(exec.statement),
            _ => {
                let message = Value::word(self.note()?);
                if !self.is_null(error)? {
                    self.store(error, message)?;
                }
                return Ok(true);
            }
        }
        self.sqlite().execs.push(exec);
        if let (Some(arguments), Some(&function)) = (arguments, self.cx.function_at.get(&callback.u64()))
            && self.cx.sites.of(function).is_some()
        {
            self.enter(function, &arguments)?;
        }
        Ok(true)
    }

    fn callback_row(&mut self, handle: u64) -> Step<[Value; 3]> {
        self.describe_statement(handle)?;
        let (count, base, names) = (self.note()?, self.note()?, self.note()?);
        let array =
            self.library_object(base, "the values of the row", Value::word(8 * (count + 1)), Fill::Byte(0));
        for column in 0..count as usize {
            self.note()?;
            let (text, _) = self.column_bytes(handle, column, true)?;
            // Whether it is null is decided when the program loads it, so unread columns add no paths.
            let is_null = self.is_null_column(handle, column)?;
            let provenance = if is_null.holds() { Provenance::None } else { text.provenance };
            let cell = |part| Cell {
                provenance,
                ..self.choose_cell(is_null, Cell::of(Value::NULL, part, 0), Cell::of(text, part, 0), true)
            };
            let cells: Vec<Cell> = (0..8).map(cell).collect();
            self.write_cells(array, 8 * column as u64, cells);
        }
        Ok([Value::int(count as i32), Value::pointer(base, array), Value::word(names)])
    }
}
