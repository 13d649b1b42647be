//! Which rows a query has: an answer from the real database, or a number that the solver chooses.

use std::collections::BTreeMap;
use std::rc::Rc;

use checks::GapKind;
use instrument::Source;
use instrument::database::{self, Answer, Asked, Field, Progress, Query, Share};
use solver::{Kind, Numeral, ValueSet};

use super::column::Column;
use crate::fingerprint::{Fingerprint, Sink};
use crate::input::{Piece, Spelling};
use crate::machine::Machine;
use crate::models::files::NOTE_REAL;
use crate::models::{Call, Returned};
use crate::value::Value;
use crate::{Step, Stop, hash};

const NOTE_WRITE: u64 = u64::MAX - 1;
const SQLITE_ROW: i32 = 100;
const SQLITE_DONE: i32 = 101;

/// Made-up rows after these hold zeros and empty text.
pub(super) const FREE_ROWS: usize = 2;
/// A made-up result may also have this many rows, to fill an array that takes them.
const MANY_ROWS: u64 = 300;

pub(super) const DECIMAL: Spelling = Spelling::Integer(Numeral { base: 10, is_signed: true });

#[derive(Clone, Debug)]
pub(super) enum Rows {
    Real(Rc<Answer>),
    /// So many.
    MadeUp(Value),
}

/// A query that is running.
#[derive(Clone, Debug)]
pub(super) struct Cursor {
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

impl Machine<'_, '_> {
    pub(super) fn has_real_rows(&self) -> bool {
        self.input.contains_key(&database::marker())
    }

    pub(super) fn cursor(&mut self, handle: u64) -> Option<&mut Cursor> {
        self.sqlite().statements.get_mut(&handle)?.cursor.as_mut()
    }

    /// A variable for part of a real answer. Only the database may give it another value.
    pub(super) fn field(
        &mut self,
        query: u32,
        field: Field,
        (width, allowed): (u32, &ValueSet),
        now: Option<u64>,
    ) -> Value {
        let term = self.cx.terms.var(hash((query, field)), width, allowed);
        if let Kind::Var(var) = self.cx.terms.kind(term) {
            self.cx.fields.insert(var, (query, field));
            self.model.extend(now.map(|now| (var, now)));
        }
        self.lift(term)
    }

    /// The number that a source spells, or else the default of its type.
    pub(super) fn spelt<T: std::str::FromStr + Default>(&self, source: &Source) -> T {
        str::from_utf8(self.unread(source)).ok().and_then(|text| text.trim().parse().ok()).unwrap_or_default()
    }

    /// A variable that is all of its source.
    pub(super) fn made_up(
        &mut self,
        source: &Source,
        now: Value,
        allowed: ValueSet,
        spelling: Spelling,
    ) -> Step<Value> {
        let value = self.fresh(now.width, allowed, now.u64())?;
        let (term, always) = (self.term(value), self.cx.terms.boolean(true));
        self.reads.add(source, Piece::Number { value: term, spelling, when: always });
        self.reads.add(source, Piece::End(always));
        Ok(value)
    }

    fn made_up_count(&mut self, query: u32) -> Step<Value> {
        self.cx.bounds.insert(format!(
            "a query gives up to {FREE_ROWS} rows, or those and blank ones to make {MANY_ROWS}"
        ));
        let source = Source::Database(format!("rows-{query}"));
        let allowed = ValueSet::between(0, FREE_ROWS as u64).union(&ValueSet::single(MANY_ROWS));
        self.made_up(&source, Value::int(self.spelt(&source)), allowed, DECIMAL)
    }

    /// The input's answer to the statement. Without one the run ends, and the search asks the database.
    fn ask(&mut self, handle: u64, number: u32, wants_rows: bool) -> Step<Answer> {
        let Some(statement) = self.sqlite().statements.get(&handle).cloned() else {
            return Err(self.unexpected(instrument::Event::Fork));
        };
        let parameters = if wants_rows { statement.parameters } else { BTreeMap::new() };
        let query = Query { sql: statement.sql, parameters, wants_rows };
        let answer = Answer::read(self.input, number).filter(|answer| answer.heading == query.heading());
        let progress = if answer.is_some() { Progress::Left } else { Progress::Unanswered };
        self.reads.queries.push(Asked { number, query, point: self.place(), progress });
        let answer = answer.ok_or(Stop::Excluded)?;
        if let Share::Failed(reason) = answer.share {
            return Err(self.cut(GapKind::Database, reason));
        }
        if wants_rows && !statement.varying.is_empty() {
            self.approximate(
                GapKind::Database,
                "this query depends on input or on another row; only the values met were tried",
            );
        }
        if wants_rows && self.sqlite().has_written {
            let message = "this query follows a write, which it does not see";
            // The program may rightly count on finding what it wrote.
            if answer.rows.is_empty() {
                return Err(self.cut(GapKind::Database, message));
            }
            self.approximate(GapKind::Database, message);
        }
        Ok(answer)
    }

    fn open_cursor(&mut self, handle: u64, query: u32) -> Step {
        let rows = if self.has_real_rows() {
            let answer = self.ask(handle, query, true)?;
            if answer.share != Share::Whole || answer.rows.len() > 1 {
                let now = u64::from(answer.share == Share::Alone);
                let is_alone = self.field(query, Field::IsAlone, (1, &ValueSet::all(1)), Some(now));
                if !self.is_among_real_rows() {
                    self.case(is_alone)?;
                }
            }
            Rows::Real(Rc::new(answer))
        } else {
            Rows::MadeUp(self.made_up_count(query)?)
        };
        if let Some(statement) = self.sqlite().statements.get_mut(&handle) {
            statement.cursor = Some(Cursor { query, rows, row: 0, columns: BTreeMap::new() });
        }
        Ok(())
    }

    /// Whether the program is going through many rows, each of which may ask its own queries.
    fn is_among_real_rows(&mut self) -> bool {
        let mut cursors = self.sqlite().statements.values().flat_map(|statement| &statement.cursor);
        cursors.any(|cursor| matches!(&cursor.rows, Rows::Real(answer) if answer.rows.len() > 1))
    }

    /// The text of a row ends with it.
    fn leave_row(&mut self, handle: u64, progress: Progress) {
        let Some(cursor) = self.cursor(handle) else { return };
        let (query, columns) = (cursor.query, std::mem::take(&mut cursor.columns));
        columns.values().filter_map(Column::object).for_each(|id| self.release(id));
        if let Some(asked) = self.reads.queries.iter_mut().rfind(|asked| asked.number == query) {
            asked.progress = progress;
        }
    }

    pub(super) fn close_cursor(&mut self, handle: u64, progress: Progress) {
        self.leave_row(handle, progress);
        self.sqlite().statements.get_mut(&handle).into_iter().for_each(|statement| statement.cursor = None);
    }

    /// Whether the statement has another row, or `None` if it is one that has none.
    pub(super) fn step_statement(&mut self, handle: u64) -> Step<Option<bool>> {
        self.state.activity += 1;
        let query = self.note()?;
        if let NOTE_REAL | NOTE_WRITE = query {
            let matters = query == NOTE_WRITE && self.has_real_rows();
            self.sqlite().has_written |= matters;
            return Ok(None);
        }
        if self.cursor(handle).is_none() {
            self.open_cursor(handle, query as u32)?;
        }
        let Some(cursor) = self.cursor(handle) else { return Ok(None) };
        let (taken, count) = match &cursor.rows {
            Rows::Real(answer) => (cursor.row, Value::int(answer.rows.len() as i32)),
            Rows::MadeUp(count) => (cursor.row, *count),
        };
        cursor.row += 1;
        let has_row = self.below(Value::int(taken as i32), count);
        let has_row = self.case(has_row)?;
        if has_row {
            self.leave_row(handle, Progress::AtRow(taken));
        } else {
            self.close_cursor(handle, Progress::Ended);
        }
        Ok(Some(has_row))
    }

    pub(super) fn describe_statement(&mut self, handle: u64) -> Step {
        self.sqlite();
        match self.note()? {
            NOTE_REAL => Ok(()),
            query => self.ask(handle, query as u32, false).map(drop),
        }
    }
}

pub(super) fn step(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let handle = m.statement_handle(call)?;
    let code = |has_row| Returned::Value(Value::int(if has_row { SQLITE_ROW } else { SQLITE_DONE }));
    Ok(m.step_statement(handle)?.map_or(Returned::Observed, code))
}

pub(super) fn describe(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let handle = m.statement_handle(call)?;
    if call.name.ends_with("name") {
        let column = m.number(call, 1, 32)?;
        m.split(column)?;
    }
    m.describe_statement(handle)?;
    Ok(Returned::Observed)
}
