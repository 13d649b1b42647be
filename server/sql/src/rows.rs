//! Which rows a query has: an answer from the real database, or a number that the solver chooses.

use std::collections::BTreeMap;
use std::rc::Rc;

use checks::{Bound, GapKind};
use instrument::database::{self, Answer, Asked, Field, Progress, Query, Share};
use instrument::{NOTE_REAL, Source};
use solver::{Kind, Numeral, ValueSet};
use symbolic::{Call, Machine, Piece, Returned, Spelling, Step, Stop, Value, hash};

use crate::state::{Column, Cursor, Questions, Rows, Sqlite, statement_handle};

const NOTE_WRITE: u64 = u64::MAX - 1;
const SQLITE_ROW: i32 = 100;
const SQLITE_DONE: i32 = 101;

/// Made-up rows after these hold zeros and empty text.
pub(crate) const FREE_ROWS: usize = 2;
/// A made-up result may also have this many rows, to fill an array that takes them.
const MANY_ROWS: u64 = 300;

pub(crate) const DECIMAL: Spelling = Spelling::Integer(Numeral { base: 10, is_signed: true });

pub(crate) fn has_real_rows(m: &Machine) -> bool {
    m.input().contains_key(&database::marker())
}

pub(crate) fn cursor<'m>(m: &'m mut Machine, handle: u64) -> Option<&'m mut Cursor> {
    m.part::<Sqlite>().statements.get_mut(&handle)?.cursor.as_mut()
}

/// A variable for part of a real answer. Only the database may give it another value.
pub(crate) fn field(
    m: &mut Machine,
    query: u32,
    field: Field,
    (width, allowed): (u32, &ValueSet),
    now: Option<u64>,
) -> Value {
    let value = m.named_variable(hash((query, field)), (width, allowed), now);
    if let Some(Kind::Var(var)) = value.term.map(|term| m.terms().kind(term)) {
        m.ledger_mut::<Questions>().fields.push((var, (query, field)));
    }
    value
}

/// The number that a source spells, or else the default of its type.
pub(crate) fn spelt<T: std::str::FromStr + Default>(m: &Machine, source: &Source) -> T {
    str::from_utf8(m.unread(source)).ok().and_then(|text| text.trim().parse().ok()).unwrap_or_default()
}

/// A variable that is all of its source.
pub(crate) fn made_up(
    m: &mut Machine,
    source: &Source,
    now: Value,
    allowed: ValueSet,
    spelling: Spelling,
) -> Step<Value> {
    let value = m.fresh(now.width, allowed, now.u64())?;
    let (term, always) = (m.term(value), m.terms().boolean(true));
    m.reads().add(source, Piece::Number { value: term, spelling, when: always });
    m.reads().add(source, Piece::End(always));
    Ok(value)
}

fn made_up_count(m: &mut Machine, query: u32) -> Step<Value> {
    m.note_bound(Bound::MadeUpRows { free: FREE_ROWS, many: MANY_ROWS });
    let source = Source::Database(format!("rows-{query}"));
    let allowed = ValueSet::between(0, FREE_ROWS as u64).union(&ValueSet::single(MANY_ROWS));
    made_up(m, &source, Value::int(spelt(m, &source)), allowed, DECIMAL)
}

/// The input's answer to the statement. Without one the run ends, and the search asks the database.
fn ask(m: &mut Machine, handle: u64, number: u32, wants_rows: bool) -> Step<Answer> {
    let Some(statement) = m.part::<Sqlite>().statements.get(&handle).cloned() else {
        return Err(Stop::at(instrument::Event::Fork));
    };
    let parameters = if wants_rows { statement.parameters } else { BTreeMap::new() };
    let query = Query { sql: statement.sql, parameters, wants_rows };
    let answer = Answer::read(m.input(), number).filter(|answer| answer.heading == query.heading());
    let progress = if answer.is_some() { Progress::Left } else { Progress::Unanswered };
    let asked = Asked { number, query, point: m.place(), progress };
    m.ledger_mut::<Questions>().queries.push(asked);
    let answer = answer.ok_or(Stop::Excluded)?;
    if let Share::Failed(reason) = answer.share {
        return Err(m.cut(GapKind::Database, reason));
    }
    if wants_rows && !statement.varying.is_empty() {
        m.approximate(
            GapKind::Database,
            "this query depends on input or on another row; only the values met were tried",
        );
    }
    if wants_rows && m.part::<Sqlite>().has_written {
        let message = "this query follows a write, which it does not see";
        // The program may rightly count on finding what it wrote.
        if answer.rows.is_empty() {
            return Err(m.cut(GapKind::Database, message));
        }
        m.approximate(GapKind::Database, message);
    }
    Ok(answer)
}

fn open_cursor(m: &mut Machine, handle: u64, query: u32) -> Step {
    let rows = if has_real_rows(m) {
        let answer = ask(m, handle, query, true)?;
        if answer.share != Share::Whole || answer.rows.len() > 1 {
            let now = u64::from(answer.share == Share::Alone);
            let is_alone = field(m, query, Field::IsAlone, (1, &ValueSet::all(1)), Some(now));
            if !is_among_real_rows(m) {
                m.case(is_alone)?;
            }
        }
        Rows::Real(Rc::new(answer))
    } else {
        Rows::MadeUp(made_up_count(m, query)?)
    };
    if let Some(statement) = m.part::<Sqlite>().statements.get_mut(&handle) {
        statement.cursor = Some(Cursor { query, rows, row: 0, columns: BTreeMap::new() });
    }
    Ok(())
}

/// Whether the program is going through many rows, each of which may ask its own queries.
fn is_among_real_rows(m: &mut Machine) -> bool {
    let mut cursors = m.part::<Sqlite>().statements.values().flat_map(|statement| &statement.cursor);
    cursors.any(|cursor| matches!(&cursor.rows, Rows::Real(answer) if answer.rows.len() > 1))
}

/// The text of a row ends with it.
fn leave_row(m: &mut Machine, handle: u64, progress: Progress) {
    let Some(cursor) = cursor(m, handle) else { return };
    let (query, columns) = (cursor.query, std::mem::take(&mut cursor.columns));
    columns.values().filter_map(Column::object).for_each(|id| m.release(id));
    if let Some(asked) = m.ledger_mut::<Questions>().queries.iter_mut().rfind(|asked| asked.number == query) {
        asked.progress = progress;
    }
}

pub(crate) fn close_cursor(m: &mut Machine, handle: u64, progress: Progress) {
    leave_row(m, handle, progress);
    m.part::<Sqlite>().statements.get_mut(&handle).into_iter().for_each(|statement| statement.cursor = None);
}

/// Whether the statement has another row, or `None` if it is one that has none.
pub(crate) fn step_statement(m: &mut Machine, handle: u64) -> Step<Option<bool>> {
    m.note_activity();
    let query = m.note()?;
    if let NOTE_REAL | NOTE_WRITE = query {
        let matters = query == NOTE_WRITE && has_real_rows(m);
        m.part::<Sqlite>().has_written |= matters;
        return Ok(None);
    }
    if cursor(m, handle).is_none() {
        open_cursor(m, handle, query as u32)?;
    }
    let Some(cursor) = cursor(m, handle) else { return Ok(None) };
    let (taken, count) = match &cursor.rows {
        Rows::Real(answer) => (cursor.row, Value::int(answer.rows.len() as i32)),
        Rows::MadeUp(count) => (cursor.row, *count),
    };
    cursor.row += 1;
    let has_row = m.below(Value::int(taken as i32), count);
    let has_row = m.case(has_row)?;
    if has_row {
        leave_row(m, handle, Progress::AtRow(taken));
    } else {
        close_cursor(m, handle, Progress::Ended);
    }
    Ok(Some(has_row))
}

pub(crate) fn describe_statement(m: &mut Machine, handle: u64) -> Step {
    m.part::<Sqlite>();
    match m.note()? {
        NOTE_REAL => Ok(()),
        query => ask(m, handle, query as u32, false).map(drop),
    }
}

pub(crate) fn step(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let handle = statement_handle(m, call)?;
    let code = |has_row| Returned::Value(Value::int(if has_row { SQLITE_ROW } else { SQLITE_DONE }));
    Ok(step_statement(m, handle)?.map_or(Returned::Observed, code))
}

pub(crate) fn describe(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let handle = statement_handle(m, call)?;
    if call.name.ends_with("name") {
        let column = m.number(call, 1, 32)?;
        m.split(column)?;
    }
    describe_statement(m, handle)?;
    Ok(Returned::Observed)
}
