//! The queries that a program asks of SQLite, and the rows that its input gives them.
//!
//! An input that has [`marker`] holds an [`Answer`] from a real database for each query. In any other, each
//! value is a source of its own that the solver makes up. `runtime/sqlite.c` reads both.

use ir::Point;

use crate::{Input, Source};

/// `sqlite3_column_type` of a null.
pub const NULL_TYPE: u8 = 5;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Null,
    Integer(i64),
    /// Its bits.
    Real(u64),
    Text(Vec<u8>),
    Blob(Vec<u8>),
}

impl Value {
    /// As `sqlite3_column_type` gives it.
    pub fn code(&self) -> u8 {
        match self {
            Value::Integer(_) => 1,
            Value::Real(_) => 2,
            Value::Text(_) => 3,
            Value::Blob(_) => 4,
            Value::Null => NULL_TYPE,
        }
    }
}

impl std::fmt::Display for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Value::Null => write!(f, "NULL"),
            Value::Integer(number) => write!(f, "{number}"),
            Value::Real(bits) => write!(f, "{:?}", f64::from_bits(*bits)),
            Value::Text(bytes) => write!(f, "\"{}\"", bytes.escape_ascii()),
            Value::Blob(bytes) => {
                write!(f, "x'")?;
                bytes.iter().try_for_each(|byte| write!(f, "{byte:02x}"))?;
                write!(f, "'")
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Query {
    /// One statement, without its semicolon.
    pub sql: String,
    /// By number, from 1. Those that are absent are null.
    pub parameters: std::collections::BTreeMap<u32, Value>,
    /// Otherwise the program has asked only for the names of its columns.
    pub wants_rows: bool,
}

impl Query {
    /// What an answer to it starts with.
    pub fn heading(&self) -> String {
        let parameters = self.parameters.iter().map(|(number, value)| format!("\n-- ?{number} = {value}"));
        format!(
            "{}{}{}",
            self.sql,
            String::from_iter(parameters),
            if self.wants_rows { "" } else { "\n-- names" }
        )
    }
}

/// A query as one run asked it.
#[derive(Clone, Debug)]
pub struct Asked {
    /// Counted from 1 in the run.
    pub number: u32,
    pub query: Query,
    pub point: Option<Point>,
    pub progress: Progress,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// The input has no answer, and the run stopped here.
    Unanswered,
    /// The program holds this row of the answer, from 0.
    AtRow(usize),
    /// The program has been told that there are no more rows.
    Ended,
    /// It has taken no row, or stopped of its own accord.
    Left,
}

/// A value in each form that SQLite converts it to.
#[derive(Clone, Debug, PartialEq)]
pub struct Cell {
    pub code: u8,
    pub integer: i64,
    pub real: f64,
    pub bytes: Vec<u8>,
}

impl Cell {
    pub fn value(&self) -> Value {
        match self.code {
            1 => Value::Integer(self.integer),
            2 => Value::Real(self.real.to_bits()),
            3 => Value::Text(self.bytes.clone()),
            4 => Value::Blob(self.bytes.clone()),
            _ => Value::Null,
        }
    }
}

/// How much of the query's result an answer is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Share {
    Whole,
    Some,
    /// One row of several. Its values are the only ones that are symbolic.
    Alone,
    /// The query could not be run, for this reason.
    Failed(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    pub heading: String,
    pub share: Share,
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
}

pub fn marker() -> Source {
    Source::Database("real".to_owned())
}

impl Answer {
    pub fn source(query: u32) -> Source {
        Source::Database(format!("answer-{query}"))
    }

    /// Fields of the form `LENGTH:BYTES`, each followed by a line break.
    pub fn encode(&self) -> Vec<u8> {
        let mut out = Vec::new();
        let mut field =
            |bytes: &[u8]| out.extend([format!("{}:", bytes.len()).as_bytes(), bytes, b"\n"].concat());
        let share = match &self.share {
            Share::Whole => "whole",
            Share::Some => "some",
            Share::Alone => "alone",
            Share::Failed(reason) => reason,
        };
        let counts = [self.columns.len(), self.rows.len()].map(|count| count.to_string());
        let head = [self.heading.as_str(), share]
            .into_iter()
            .chain(counts.iter().chain(&self.columns).map(String::as_str));
        head.for_each(|text| field(text.as_bytes()));
        for cell in self.rows.iter().flatten() {
            let numbers = [cell.code.to_string(), cell.integer.to_string(), format!("{:?}", cell.real)];
            numbers.iter().for_each(|number| field(number.as_bytes()));
            field(&cell.bytes);
        }
        out
    }

    /// The input's answer to the query of this number, if it has one that is well formed.
    pub fn read(input: &Input, query: u32) -> Option<Answer> {
        let mut fields = Fields(input.get(&Answer::source(query))?);
        let (heading, share): (String, String) = (fields.parse()?, fields.parse()?);
        let share = match share.as_str() {
            "whole" => Share::Whole,
            "some" => Share::Some,
            "alone" => Share::Alone,
            _ => Share::Failed(share),
        };
        let (width, height): (usize, usize) = (fields.parse()?, fields.parse()?);
        let columns = (0..width).map(|_| fields.parse()).collect::<Option<_>>()?;
        let mut cell = || {
            let (code, integer, real) = (fields.parse()?, fields.parse()?, fields.parse()?);
            Some(Cell { code, integer, real, bytes: fields.next()?.to_vec() })
        };
        let rows = (0..height).map(|_| (0..width.max(1)).map(|_| cell()).collect()).collect::<Option<_>>()?;
        Some(Answer { heading, share, columns, rows })
    }
}

struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    fn next(&mut self) -> Option<&'a [u8]> {
        let (length, rest) = self.0.split_at(self.0.iter().position(|&byte| byte == b':')?);
        let (field, rest) = rest[1..].split_at_checked(str::from_utf8(length).ok()?.parse().ok()?)?;
        self.0 = rest.strip_prefix(b"\n")?;
        Some(field)
    }

    fn parse<T: std::str::FromStr>(&mut self) -> Option<T> {
        str::from_utf8(self.next()?).ok()?.parse().ok()
    }
}

/// What a variable stands for in the answer to a query.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Field {
    /// Whether the answer is [`Share::Alone`].
    IsAlone,
    Column(usize, Part),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    Code,
    Integer,
    Real,
    Length,
    HasZeroByte,
    /// Zero past the end.
    Byte(usize),
}
