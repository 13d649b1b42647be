//! SQLite's statements. `runtime/sqlite.c` stands in for the library, and the rows that it gives are input.

mod column;
mod exec;
mod rows;
mod state;
mod statements;

use std::sync::LazyLock;

use checks::GapKind;
use rustc_hash::FxHashMap;
use symbolic::{Binding, Environment, Extension, Machine, Returned, Spec, Step, spec};

pub use crate::state::Questions;
use crate::state::Sqlite;
use crate::statements::{bind, open, prepare, reset};

const SPECS: &[Spec] = &[
    spec("sqlite3_open sqlite3_open_v2", open).writes(1).remembers(),
    spec("sqlite3_prepare sqlite3_prepare_v2 sqlite3_prepare_v3", prepare)
        .writes_from(3)
        .remembers()
        .pauses(),
    spec("sqlite3_bind_null sqlite3_bind_int sqlite3_bind_int64 sqlite3_bind_double", bind).remembers(),
    spec("sqlite3_bind_text sqlite3_bind_blob", bind).remembers().pauses(),
    spec("sqlite3_reset sqlite3_finalize sqlite3_clear_bindings", reset).remembers(),
    spec("sqlite3_step", rows::step).input().remembers(),
    spec("sqlite3_column_count sqlite3_data_count sqlite3_column_name", rows::describe).input().remembers(),
    spec("sqlite3_column_type sqlite3_column_int sqlite3_column_int64 sqlite3_column_double", column::number)
        .input()
        .remembers(),
    spec("sqlite3_column_text sqlite3_column_blob sqlite3_column_bytes", column::bytes).input().remembers(),
    spec("sqlite3_exec", exec::start).writes(4).input().remembers().pauses(),
    spec(
        "sqlite3_close sqlite3_close_v2 sqlite3_free sqlite3_errmsg sqlite3_errcode sqlite3_extended_errcode \
         sqlite3_extended_result_codes sqlite3_busy_timeout sqlite3_db_handle sqlite3_changes sqlite3_total_changes \
         sqlite3_last_insert_rowid sqlite3_bind_parameter_index sqlite3_bind_parameter_count",
        |m, _| {
            m.part::<Sqlite>();
            Ok(Returned::Observed)
        },
    ),
];

/// These take no connection or statement, so the real library can serve them.
const STANDALONE: &str = "mprintf vmprintf snprintf vsnprintf malloc malloc64 realloc realloc64 libversion \
    libversion_number sourceid threadsafe errstr stricmp strnicmp strglob strlike complete initialize shutdown config";

/// The real library must never be given one of the stub's handles.
static UNFOLLOWED: Spec = spec("", |m, call| {
    Err(m.cut(
        GapKind::UnmodelledCall,
        format!("`{}` is not among the SQLite functions that are followed", call.name),
    ))
});

static BY_NAME: LazyLock<FxHashMap<&str, Binding>> =
    LazyLock::new(|| SPECS.iter().flat_map(Spec::bindings).collect());

pub fn find(name: &str) -> Option<Binding> {
    let own = name.strip_prefix("sqlite3_")?;
    let is_standalone = || STANDALONE.split_whitespace().any(|known| known == own);
    BY_NAME
        .get(name)
        .copied()
        .or_else(|| (!is_standalone()).then_some(Binding { spec: &UNFOLLOWED, unit: 1 }))
}

/// Whether a program that calls this function must be linked with the real library.
pub fn needs_sqlite(name: &str) -> bool {
    name.starts_with("sqlite3_") && !BY_NAME.contains_key(name)
}

/// For a program that calls any function that [`find`] knows.
pub struct Stub;

impl Extension for Stub {
    fn start(&self, environment: &mut Environment) {
        environment.add_part(Sqlite::default());
        environment.add_ledger(Questions::default());
    }

    fn serve(&self, m: &mut Machine) -> Step<bool> {
        exec::await_sqlite(m)
    }
}
