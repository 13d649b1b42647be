//! Finds the rows of a real SQLite database that take a program down new paths, after Li and Csallner,
//! "Dynamic Symbolic Database Application Testing". It knows conditions as terms, and nothing of runs.

mod complement;
mod connection;
mod naming;
mod results;
mod translate;

use std::path::PathBuf;

pub use connection::Issued;
use instrument::database::{Field, Part, Value};
pub use results::{Database, FIRST_ROWS, Found, Search};
use rustc_hash::FxHashMap;
use solver::{Term, Var};
pub use translate::Translator;

pub type Row = Vec<Value>;

/// What each variable stands for, in the query of which number.
pub type Fields = FxHashMap<Var, (u32, Field)>;

/// The column of this query, and the part of its value, that the variable stands for.
fn column_of((fields, query): (&Fields, u32), var: Var) -> Option<(usize, Part)> {
    match fields.get(&var) {
        Some(&(own, Field::Column(column, part))) if own == query => Some((column, part)),
        _ => None,
    }
}

/// A path that no run has taken.
pub struct Target {
    /// What a row must meet, in the order of the path.
    pub conditions: Vec<Term>,
    /// It ends in a fault or a branch that no other path has reached.
    pub is_new: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read the database {}", .0.display())]
    Read(PathBuf, #[source] std::io::Error),
    #[error("the database {} is locked by another program", .0.display())]
    Locked(PathBuf),
    #[error("{} is corrupt, or is no SQLite database: {}", .0.display(), .1)]
    Corrupt(PathBuf, String),
    #[error("cannot use the database {}: {}", .0.display(), .1)]
    Unusable(PathBuf, String),
}
