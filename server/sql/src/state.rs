//! What the stub of SQLite remembers, and what a run has asked of a real database.

use std::collections::BTreeMap;
use std::rc::Rc;

use checks::GapKind;
use instrument::database::{self, Answer, Asked, Field};
use ir::Point;
use solver::Var;
use symbolic::{Call, Chunk, Fingerprint, Ledger, Machine, ObjectId, Sink, Step, Value, fingerprint};

#[derive(Clone, Debug)]
pub(crate) struct Statement {
    pub sql: String,
    pub parameters: BTreeMap<u32, database::Value>,
    /// The numbers of the parameters that depend on input, and 0 if the text does.
    pub varying: Vec<u32>,
    pub cursor: Option<Cursor>,
}
fingerprint!(Statement { sql, parameters, varying, cursor });

#[derive(Clone, Default)]
pub(crate) struct Sqlite {
    /// By handle.
    pub statements: BTreeMap<u64, Statement>,
    pub execs: Vec<Exec>,
    pub has_written: bool,
}
fingerprint!(Sqlite { statements, execs, has_written });

#[derive(Clone, Debug)]
pub(crate) enum Rows {
    Real(Rc<Answer>),
    /// So many.
    MadeUp(Value),
}

/// A query that is running.
#[derive(Clone, Debug)]
pub(crate) struct Cursor {
    /// It tells real answers apart. For made-up rows it only names sources and variables.
    pub query: u32,
    pub rows: Rows,
    /// From 1.
    pub row: usize,
    /// What the program has read of that row.
    pub columns: BTreeMap<usize, Column>,
}

impl Fingerprint for Cursor {
    fn feed(&self, sink: &mut impl Sink) {
        let Cursor { query, rows, row, columns } = self;
        match rows {
            Rows::Real(_) => sink.plain(query),
            Rows::MadeUp(count) => count.feed(sink),
        }
        row.feed(sink);
        columns.feed(sink);
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Column {
    /// Its type, and its value as an integer and as a real.
    pub numbers: [Option<Value>; 3],
    /// Where its bytes are, and what they were at first.
    pub bytes: Option<(Value, Chunk)>,
}
fingerprint!(Column { numbers, bytes });

impl Column {
    pub fn object(&self) -> Option<ObjectId> {
        self.bytes.as_ref()?.0.provenance.object()
    }
}

/// A call that has not returned.
#[derive(Clone, Copy)]
pub(crate) struct Exec {
    /// The number of frames, and the call.
    pub caller: (usize, Point),
    /// The text, the callback, its data, and where an error goes.
    pub arguments: [Value; 4],
    pub statement: u64,
    /// The array that the callback was last given.
    pub values: Option<ObjectId>,
}
fingerprint!(Exec { caller, arguments, statement } except { values });

#[derive(Clone, Default)]
pub struct Questions {
    pub queries: Vec<Asked>,
    /// The variables that stand for parts of real rows, each with the number of its query.
    pub fields: Vec<(Var, (u32, Field))>,
}

impl Ledger for Questions {}

/// The first argument.
pub(crate) fn statement_handle(m: &mut Machine, call: &Call) -> Step<u64> {
    let handle = m.number(call, 0, 64)?;
    let handle = m.split(handle)? as u64;
    if handle != 0 && !m.part::<Sqlite>().statements.contains_key(&handle) {
        let message =
            format!("`{}` is given a statement that was finalized, or not seen to be prepared", call.name);
        return Err(m.cut(GapKind::UnmodelledCall, message));
    }
    Ok(handle)
}
