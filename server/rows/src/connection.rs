//! The one connection to the user's file. It can only read, and it counts what it is asked.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use instrument::database::{Cell, Value};
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::types::{ToSqlOutput, ValueRef};
use rusqlite::{ErrorCode, OpenFlags};

use crate::{Error, Row};

const LOCK_WAIT: Duration = Duration::from_millis(500);
/// SQLite's instructions between two looks at the clock.
const POLL_STEPS: i32 = 50_000;

/// A query that was sent to the database.
#[derive(Clone, Debug)]
pub struct Issued {
    pub sql: String,
    pub parameters: BTreeMap<u32, Value>,
    pub rows: u64,
}

/// Why a query gave no result.
pub(crate) enum Failure {
    Fatal(Error),
    /// Only this query is at fault, or the search is over.
    Refused(String),
}

pub(crate) struct Connection {
    pub sqlite: rusqlite::Connection,
    path: PathBuf,
    quota: u64,
    pub issued: Vec<Issued>,
    pub is_utf8: bool,
}

/// The program wrote the SQL, so it gets no way to another file or to a change of this one.
fn authorize(context: AuthContext) -> Authorization {
    match context.action {
        AuthAction::Select
        | AuthAction::Read { .. }
        | AuthAction::Function { .. }
        | AuthAction::Recursive => Authorization::Allow,
        AuthAction::Pragma { pragma_name: name, pragma_value } => {
            let name = name.to_ascii_lowercase();
            let lists = name.ends_with("info") || name.ends_with("_list");
            let acts = ["wal_checkpoint", "optimize", "incremental_vacuum"].contains(&name.as_str());
            if lists || pragma_value.is_none() && !acts { Authorization::Allow } else { Authorization::Deny }
        }
        // Virtual tables declare their columns through the schema. The connection cannot write to it.
        AuthAction::Update { table_name: "sqlite_master", .. } => Authorization::Allow,
        _ => Authorization::Deny,
    }
}

fn borrowed(value: &Value) -> ToSqlOutput<'_> {
    ToSqlOutput::Borrowed(match value {
        Value::Null => ValueRef::Null,
        Value::Integer(number) => ValueRef::Integer(*number),
        Value::Real(bits) => ValueRef::Real(f64::from_bits(*bits)),
        Value::Text(bytes) => ValueRef::Text(bytes),
        Value::Blob(bytes) => ValueRef::Blob(bytes),
    })
}

fn owned(value: ValueRef) -> Value {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => Value::Integer(number),
        ValueRef::Real(number) => Value::Real(number.to_bits()),
        ValueRef::Text(bytes) => Value::Text(bytes.to_vec()),
        ValueRef::Blob(bytes) => Value::Blob(bytes.to_vec()),
    }
}

fn failure(path: &Path, error: rusqlite::Error) -> Failure {
    let (path, cause) = (path.to_owned(), error.to_string());
    Failure::Fatal(match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => Error::Locked(path),
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => Error::Corrupt(path, cause),
        Some(ErrorCode::SystemIoFailure | ErrorCode::CannotOpen) => Error::Unusable(path, cause),
        Some(ErrorCode::OperationInterrupted) => {
            return Failure::Refused("a query was stopped with the search".to_owned());
        }
        _ => return Failure::Refused(format!("the database refuses this query: {cause}")),
    })
}

impl Connection {
    pub fn open(
        path: &Path,
        quota: u64,
        is_over: impl FnMut() -> bool + Send + 'static,
    ) -> Result<Connection, Error> {
        // An absolute path is never taken for a URI, or for a database in memory.
        let file = path.canonicalize().map_err(|error| Error::Read(path.to_owned(), error))?;
        if !file.is_file() {
            return Err(Error::Unusable(path.to_owned(), "it is not a file".to_owned()));
        }
        let open = || {
            let sqlite = rusqlite::Connection::open_with_flags(
                &file,
                OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX,
            )?;
            sqlite.busy_timeout(LOCK_WAIT)?;
            sqlite.execute_batch("PRAGMA query_only = ON; PRAGMA trusted_schema = OFF")?;
            sqlite.query_row("SELECT count(*) FROM sqlite_master", [], |_| Ok(()))?;
            let encoding: String = sqlite.query_row("PRAGMA encoding", [], |row| row.get(0))?;
            sqlite.authorizer(Some(authorize));
            sqlite.progress_handler(POLL_STEPS, Some(is_over));
            Ok((sqlite, encoding == "UTF-8"))
        };
        let (sqlite, is_utf8) = open().map_err(|error| match failure(path, error) {
            Failure::Fatal(error) => error,
            Failure::Refused(cause) => Error::Unusable(path.to_owned(), cause),
        })?;
        Ok(Connection { sqlite, path: path.to_owned(), quota, issued: Vec::new(), is_utf8 })
    }

    /// The names of the result's columns, and the number of parameters. It reads no row and costs no quota.
    pub fn describe(&self, sql: &str) -> Result<(Vec<String>, u32), Failure> {
        let statement = self.sqlite.prepare(sql).map_err(|error| failure(&self.path, error))?;
        Ok((
            statement.column_names().into_iter().map(str::to_owned).collect(),
            statement.parameter_count() as u32,
        ))
    }

    /// Hands over rows while `take` wants more. Returns whether it came to their end.
    pub fn fetch(
        &mut self,
        sql: &str,
        parameters: &BTreeMap<u32, Value>,
        mut take: impl FnMut(&Connection, Row) -> bool,
    ) -> Result<bool, Failure> {
        if self.issued.len() as u64 >= self.quota {
            return Err(Failure::Refused(format!(
                "the quota of {} queries is used up; `max-queries` allows more",
                self.quota
            )));
        }
        let mut count = 0;
        let mut run = || {
            let mut statement = self.sqlite.prepare(sql)?;
            for (&number, value) in parameters.range(..=statement.parameter_count() as u32) {
                statement.raw_bind_parameter(number as usize, borrowed(value))?;
            }
            let width = statement.column_count();
            let mut rows = statement.raw_query();
            while let Some(row) = rows.next()? {
                count += 1;
                if !take(
                    self,
                    (0..width).map(|column| row.get_ref(column).map(owned)).collect::<Result<_, _>>()?,
                ) {
                    return Ok(false);
                }
            }
            Ok(true)
        };
        let result = run().map_err(|error| failure(&self.path, error));
        self.issued.push(Issued { sql: sql.to_owned(), parameters: parameters.clone(), rows: count });
        result
    }

    /// SQLite's own conversion, which reads no table.
    fn cast(&self, value: &Value, sql: &str) -> Value {
        let cast = self
            .sqlite
            .prepare_cached(sql)
            .and_then(|mut cast| cast.query_row([borrowed(value)], |row| row.get_ref(0).map(owned)));
        // It fails only when the search is being stopped.
        cast.unwrap_or(Value::Null)
    }

    pub fn integer(&self, value: &Value) -> i64 {
        match value {
            Value::Null => 0,
            Value::Integer(number) => *number,
            _ => self.integer(&self.cast(value, "SELECT CAST(? AS INTEGER)")),
        }
    }

    pub fn real(&self, value: &Value) -> f64 {
        match value {
            Value::Null => 0.0,
            Value::Integer(number) => *number as f64,
            Value::Real(bits) => f64::from_bits(*bits),
            _ => self.real(&self.cast(value, "SELECT CAST(? AS REAL)")),
        }
    }

    pub fn bytes(&self, value: &Value) -> Vec<u8> {
        match value {
            Value::Null => Vec::new(),
            Value::Integer(number) => number.to_string().into_bytes(),
            Value::Text(bytes) | Value::Blob(bytes) => bytes.clone(),
            Value::Real(_) => self.bytes(&self.cast(value, "SELECT CAST(? AS TEXT)")),
        }
    }

    pub fn cell(&self, value: &Value) -> Cell {
        Cell {
            code: value.code(),
            integer: self.integer(value),
            real: self.real(value),
            bytes: self.bytes(value),
        }
    }
}
