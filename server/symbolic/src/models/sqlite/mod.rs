//! SQLite's statements. `runtime/sqlite.c` stands in for the library, and the rows that it gives are input.

mod column;
mod exec;
mod rows;

use std::collections::BTreeMap;

use checks::GapKind;
use instrument::database::{self, Progress};

use super::{Call, Model, Returned, model};
use crate::faults::Access;
use crate::fingerprint::fingerprint;
use crate::machine::Machine;
use crate::value::Value;
use crate::{Step, Uses};

pub(super) const MODELS: &[Model] = &[
    model("sqlite3_open sqlite3_open_v2", open).writes(1).remembers(),
    model("sqlite3_prepare sqlite3_prepare_v2 sqlite3_prepare_v3", prepare)
        .writes_from(3)
        .remembers()
        .pauses(),
    model("sqlite3_bind_null sqlite3_bind_int sqlite3_bind_int64 sqlite3_bind_double", bind).remembers(),
    model("sqlite3_bind_text sqlite3_bind_blob", bind).remembers().pauses(),
    model("sqlite3_reset sqlite3_finalize sqlite3_clear_bindings", reset).remembers(),
    model("sqlite3_step", rows::step).input().remembers(),
    model("sqlite3_column_count sqlite3_data_count sqlite3_column_name", rows::describe).input().remembers(),
    model(
        "sqlite3_column_type sqlite3_column_int sqlite3_column_int64 sqlite3_column_double",
        column::number,
    )
    .input()
    .remembers(),
    model("sqlite3_column_text sqlite3_column_blob sqlite3_column_bytes", column::bytes).input().remembers(),
    model("sqlite3_exec", exec::start).writes(4).input().remembers().pauses(),
    model(
        "sqlite3_close sqlite3_close_v2 sqlite3_free sqlite3_errmsg sqlite3_errcode sqlite3_extended_errcode \
         sqlite3_extended_result_codes sqlite3_busy_timeout sqlite3_db_handle sqlite3_changes sqlite3_total_changes \
         sqlite3_last_insert_rowid sqlite3_bind_parameter_index sqlite3_bind_parameter_count",
        |m, _| {
            m.depend(Uses::SQLITE);
            Ok(Returned::Observed)
        },
    ),
];

/// These take no connection or statement, so the real library can serve them.
const STANDALONE: &str = "mprintf vmprintf snprintf vsnprintf malloc malloc64 realloc realloc64 libversion \
    libversion_number sourceid threadsafe errstr stricmp strnicmp strglob strlike complete initialize shutdown config";

/// The real library must never be given one of the stub's handles.
pub(super) fn refusal(name: &str) -> Option<&'static Model> {
    static REFUSAL: Model = model("", |m, call| {
        Err(m.cut(
            GapKind::UnmodelledCall,
            format!("`{}` is not among the SQLite functions that are followed", call.name),
        ))
    });
    let name = name.strip_prefix("sqlite3_")?;
    STANDALONE.split_whitespace().all(|known| known != name).then_some(&REFUSAL)
}

/// Whether a program that calls this function must be linked with the real library.
pub fn needs_sqlite(name: &str) -> bool {
    name.starts_with("sqlite3_")
        && MODELS.iter().all(|model| model.names.split_whitespace().all(|own| own != name))
}

#[derive(Clone, Debug)]
struct Statement {
    sql: String,
    parameters: BTreeMap<u32, database::Value>,
    /// The numbers of the parameters that depend on input, and 0 if the text does.
    varying: Vec<u32>,
    cursor: Option<rows::Cursor>,
}
fingerprint!(Statement { sql, parameters, varying, cursor });
fingerprint!(by hash: database::Value);

#[derive(Clone, Default)]
pub(crate) struct Sqlite {
    /// By handle.
    statements: BTreeMap<u64, Statement>,
    execs: Vec<exec::Exec>,
    has_written: bool,
}
fingerprint!(Sqlite { statements, execs, has_written });

impl Machine<'_, '_> {
    /// The first argument.
    fn statement_handle(&mut self, call: &Call) -> Step<u64> {
        let handle = self.number(call, 0, 64)?;
        let handle = self.split(handle)? as u64;
        if handle != 0 && !self.sqlite().statements.contains_key(&handle) {
            let message = format!(
                "`{}` is given a statement that was finalized, or not seen to be prepared",
                call.name
            );
            return Err(self.cut(GapKind::UnmodelledCall, message));
        }
        Ok(handle)
    }

    /// Takes the runtime's notes on the statement that it found at `sql`. Gives its handle, and the bytes it took.
    fn prepare_statement(&mut self, sql: Value) -> Step<(u64, u64)> {
        let (handle, size, taken) = (self.note()?, self.note()?, self.note()?);
        if handle != 0 {
            let text = self.text(sql, 1, Some(Value::word(size)))?;
            let bytes: Vec<u8> = text.current().map(|char| char as u8).collect();
            if text.chars.first().is_some_and(|char| char.term.is_some()) {
                self.approximate(GapKind::Concretised, "what kind of SQL statement this is depends on input");
            }
            let statement = Statement {
                sql: String::from_utf8_lossy(&bytes).trim().to_owned(),
                parameters: BTreeMap::new(),
                varying: Vec::from_iter(text.is_symbolic().then_some(0)),
                cursor: None,
            };
            self.sqlite().statements.insert(handle, statement);
        }
        Ok((handle, taken))
    }

    fn finalize_statement(&mut self, handle: u64) {
        self.close_cursor(handle, Progress::Left);
        self.sqlite().statements.remove(&handle);
    }
}

fn open(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (path, to) = (m.pointer(call, 0), m.pointer(call, 1));
    if !m.is_null(path)? {
        m.text(path, 1, None)?;
    }
    m.access(to, Value::word(8), Access::Write)?;
    m.cx.bounds.insert("SQLite's functions succeed, and its writes have no effect".to_owned());
    let connection = m.note()?;
    m.store(to, Value::word(connection))?;
    Ok(Returned::Observed)
}

fn prepare(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let first = if call.name.ends_with("v3") { 4 } else { 3 };
    let (sql, to, tail) = (m.pointer(call, 1), m.pointer(call, first), m.pointer(call, first + 1));
    let most = m.number(call, 2, 32)?;
    let is_terminated = m.is_negative(most);
    let limit = if m.case(is_terminated)? { None } else { Some(m.resize(most, 64, false)) };
    if !m.is_null(sql)? {
        m.text(sql, 1, limit)?;
    }
    m.access(to, Value::word(8), Access::Write)?;
    let (handle, taken) = m.prepare_statement(sql)?;
    m.store(to, Value::word(handle))?;
    if !m.is_null(tail)? {
        let rest = m.advance(sql, Value::word(taken));
        m.store(tail, rest)?;
    }
    Ok(Returned::Observed)
}

fn bind(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (handle, number) = (m.statement_handle(call)?, m.number(call, 1, 32)?);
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
    let matters = !m.state.forked || m.has_real_rows();
    if let Some(statement) = m.sqlite().statements.get_mut(&handle).filter(|_| matters && number != 0) {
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
        m.state.memory.object_mut(id).escaped = true;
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

fn reset(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let handle = m.statement_handle(call)?;
    match (call.name, m.sqlite().statements.get_mut(&handle)) {
        ("sqlite3_reset", _) => m.close_cursor(handle, Progress::Left),
        ("sqlite3_finalize", _) => m.finalize_statement(handle),
        (_, Some(statement)) => {
            statement.parameters.clear();
            statement.varying.retain(|&number| number == 0);
        }
        (_, None) => {}
    }
    Ok(Returned::Observed)
}
