//! What is known of the result of each of the program's queries, and the search for more of it.

use std::collections::BTreeSet;
use std::path::Path;

use fixedbitset::FixedBitSet;
use instrument::database::{Answer, Part, Query, Share};
use rustc_hash::{FxHashMap, FxHashSet};
use solver::{Evaluator, Model, Term, Terms, Var};

use crate::complement::{self, Filter, Sample};
use crate::connection::{Connection, Failure, Issued};
use crate::{Error, Fields, Row, Target, Translator};

/// The first query takes this many rows. A result of no more is known in full, and needs no other query.
pub const FIRST_ROWS: usize = 256;
/// A scan keeps this many rows for each filter.
const KEPT_ROWS: usize = 16;
/// A scan is planned again once filters that have their rows have brought this many more.
const SPARE_ROWS: usize = 500;
/// What one answer may hold, so that it fits in an input.
const MAX_ANSWER_ROWS: u64 = 20_000;
const MAX_ANSWER_BYTES: usize = 4 << 20;

struct Known {
    columns: Vec<String>,
    parameters: u32,
    /// The first rows in order, and then those that scans found.
    rows: Vec<Row>,
    first: usize,
    count: Option<u64>,
    /// The whole result in order, once it has been needed.
    all: Option<Vec<Row>>,
    /// Filters of which every row is in `rows`.
    exhausted: Vec<Filter>,
    /// Whether a `WHERE` can be put round the query.
    takes_filters: bool,
}

/// A user's database, opened for reading.
pub struct Database {
    pub(crate) connection: Connection,
    results: FxHashMap<Query, Result<Known, String>>,
}

/// The paths of one query to find rows for.
pub struct Search<'a> {
    pub query: &'a Query,
    pub terms: &'a mut Terms,
    /// With the number that the query has there.
    pub fields: (&'a Fields, u32),
    /// The values of the variables that are not this query's.
    pub others: &'a Model,
    pub targets: &'a [Target],
}

/// What one round showed. Targets are named by position, and those not named need another round.
#[derive(Default)]
pub struct Found {
    pub rows: Vec<(usize, Row)>,
    /// No row of the result takes these paths.
    pub empty: Vec<usize>,
    /// The conditions that had no SQL, and were tested on each row that the rest let through.
    pub untranslated: Vec<Term>,
    /// Why no more can be found out.
    pub refusal: Option<String>,
}

fn refusal<T>(result: Result<T, Failure>) -> Result<Result<T, String>, Error> {
    match result {
        Ok(value) => Ok(Ok(value)),
        Err(Failure::Refused(reason)) => Ok(Err(reason)),
        Err(Failure::Fatal(error)) => Err(error),
    }
}

impl Known {
    fn read(connection: &mut Connection, query: &Query) -> Result<Known, Failure> {
        let ((columns, parameters), mut rows) = (connection.describe(&query.sql)?, Vec::new());
        let is_whole = !query.wants_rows
            || connection.fetch(&query.sql, &query.parameters, |_, row| {
                rows.push(row);
                rows.len() <= FIRST_ROWS
            })?;
        let (first, count) = (rows.len().min(FIRST_ROWS), is_whole.then_some(rows.len() as u64));
        let exhausted = Vec::from_iter(is_whole.then(Filter::new));
        let mut known =
            Known { columns, parameters, rows, first, count, all: None, exhausted, takes_filters: false };
        known.takes_filters = !is_whole && connection.describe(&known.select(query, "*")).is_ok();
        Ok(known)
    }

    /// The program's own statement stays whole, so its joins, order and limit keep their meaning.
    fn select(&self, query: &Query, what: &str) -> String {
        let columns: Vec<String> = (0..self.columns.len()).map(|column| format!("c{column}")).collect();
        format!("WITH _result({}) AS ({}\n) SELECT {what} FROM _result", columns.join(", "), query.sql)
    }

    fn count(&mut self, connection: &mut Connection, query: &Query) -> Result<u64, Failure> {
        if self.count.is_none() && self.takes_filters {
            connection.fetch(&self.select(query, "count(*)"), &query.parameters, |connection, row| {
                self.count = Some(connection.integer(&row[0]) as u64);
                true
            })?;
        }
        Ok(self.count.unwrap_or(MAX_ANSWER_ROWS))
    }
}

/// Tests conditions on rows.
struct Judge<'a> {
    terms: &'a Terms,
    vars: Vec<(usize, Part, Var)>,
    model: Model,
    evaluator: Evaluator,
}

impl<'a> Judge<'a> {
    fn new(search: &'a mut Search, conditions: impl Iterator<Item = Term>) -> Judge<'a> {
        let vars: BTreeSet<Var> =
            conditions.flat_map(|condition| search.terms.vars(condition).to_vec()).collect();
        let own = |var| crate::column_of(search.fields, var).map(|(column, part)| (column, part, var));
        let mut vars: Vec<_> = vars.into_iter().filter_map(own).collect();
        vars.sort_by_key(|&(column, ..)| column);
        Judge { terms: search.terms, vars, model: search.others.clone(), evaluator: Evaluator::default() }
    }

    fn turn_to(&mut self, connection: &Connection, row: &Row) {
        self.evaluator.forget();
        for vars in self.vars.chunk_by(|a, b| a.0 == b.0) {
            let value = &row[vars[0].0];
            let bytes = std::cell::LazyCell::new(|| connection.bytes(value));
            for &(_, part, var) in vars {
                let bits = match part {
                    Part::Code => value.code().into(),
                    Part::Integer => connection.integer(value) as u64,
                    Part::Real => connection.real(value).to_bits(),
                    Part::Length => bytes.len() as u64,
                    Part::HasZeroByte => bytes.contains(&0).into(),
                    Part::Byte(at) => bytes.get(at).copied().unwrap_or(0).into(),
                };
                self.model.insert(var, bits);
            }
        }
    }

    fn holds(&mut self, condition: Term) -> bool {
        self.evaluator.holds(self.terms, &self.model, condition)
    }
}

impl Database {
    /// `is_over` stops a query that is running.
    pub fn open(
        path: &Path,
        max_queries: u64,
        is_over: impl FnMut() -> bool + Send + 'static,
    ) -> Result<Database, Error> {
        Ok(Database {
            connection: Connection::open(path, max_queries, is_over)?,
            results: FxHashMap::default(),
        })
    }

    pub fn issued(&self) -> &[Issued] {
        &self.connection.issued
    }

    fn known(&mut self, query: &Query) -> Result<(&mut Connection, Result<&mut Known, String>), Error> {
        if !self.results.contains_key(query) {
            self.results.insert(query.clone(), refusal(Known::read(&mut self.connection, query))?);
        }
        let known = self.results.get_mut(query).expect("it was just added");
        Ok((&mut self.connection, known.as_mut().map_err(|reason| reason.clone())))
    }

    /// The first rows of the result.
    pub fn first_rows(&mut self, query: &Query) -> Result<Answer, Error> {
        self.answer(query, |_, known| {
            let share = if known.count == Some(known.first as u64) { Share::Whole } else { Share::Some };
            Ok((share, known.rows[..known.first].to_vec()))
        })
    }

    /// With no row, the first.
    pub fn one_row(&mut self, query: &Query, row: Option<&Row>) -> Result<Answer, Error> {
        self.answer(query, |_, known| Ok((Share::Alone, Vec::from_iter(row.or(known.rows.first()).cloned()))))
    }

    /// All rows if they are few enough. Otherwise this one, and then the first ones.
    pub fn most_rows(&mut self, query: &Query, row: Option<&Row>) -> Result<Answer, Error> {
        self.answer(query, |connection, known| {
            let count = known.count(connection, query)?;
            if count > MAX_ANSWER_ROWS {
                let others = known.rows[..known.first].iter().filter(|&other| Some(other) != row);
                return Ok((Share::Some, row.into_iter().chain(others).cloned().collect()));
            }
            if count == known.first as u64 {
                return Ok((Share::Whole, known.rows.clone()));
            }
            if let Some(all) = &known.all {
                return Ok((Share::Whole, all.clone()));
            }
            let mut rows = Vec::new();
            let is_whole = connection.fetch(&query.sql, &query.parameters, |_, row| {
                rows.push(row);
                rows.len() as u64 <= MAX_ANSWER_ROWS
            })?;
            known.all = is_whole.then(|| rows.clone());
            Ok((if is_whole { Share::Whole } else { Share::Some }, rows))
        })
    }

    fn answer(
        &mut self,
        query: &Query,
        choose: impl FnOnce(&mut Connection, &mut Known) -> Result<(Share, Vec<Row>), Failure>,
    ) -> Result<Answer, Error> {
        let mut answer =
            Answer { heading: query.heading(), share: Share::Whole, columns: Vec::new(), rows: Vec::new() };
        let (connection, known) = self.known(query)?;
        let chosen = match known {
            Ok(known) => {
                answer.columns = known.columns.clone();
                refusal(choose(connection, known))?
            }
            Err(reason) => Err(reason),
        };
        let (share, rows) = chosen.unwrap_or_else(|reason| (Share::Failed(reason), Vec::new()));
        answer.share = share;
        let mut size = 0;
        for row in rows {
            let cells: Vec<_> = row.iter().map(|value| connection.cell(value)).collect();
            size += cells.iter().map(|cell| 40 + cell.bytes.len()).sum::<usize>();
            if size > MAX_ANSWER_BYTES {
                let too_large =
                    Share::Failed(format!("a row of this query has over {} MiB", MAX_ANSWER_BYTES >> 20));
                answer.share = if answer.rows.is_empty() { too_large } else { Share::Some };
                break;
            }
            answer.rows.push(cells);
        }
        Ok(answer)
    }

    /// The rows already fetched that take the paths, and the paths that those show to have none.
    pub fn recall(&mut self, search: &mut Search) -> Result<Found, Error> {
        let (connection, known) = self.known(search.query)?;
        let known = match known {
            Ok(known) => known,
            Err(reason) => return Ok(Found { refusal: Some(reason), ..Found::default() }),
        };
        let (sample, mut found) = (sample(connection, known, search), Found::default());
        for (position, target) in search.targets.iter().enumerate() {
            let covers =
                |filter: &Filter| filter.iter().all(|condition| target.conditions.contains(condition));
            match sample.meeting(&target.conditions).minimum() {
                Some(row) => found.rows.push((position, known.rows[row].clone())),
                None if known.exhausted.iter().any(covers) => found.empty.push(position),
                None => {}
            }
        }
        Ok(found)
    }

    /// Issues the best candidate query for paths of which [`Self::recall`] knows nothing, and then recalls.
    pub fn fetch(&mut self, search: &mut Search) -> Result<Found, Error> {
        let (connection, Ok(known)) = self.known(search.query)? else { return self.recall(search) };
        let lasting = known.exhausted.len();
        let scanned = refusal(scan(connection, known, search))?;
        let mut found = self.recall(search)?;
        // What holds for these values of other input need not hold for the next.
        if let (false, (_, Ok(known))) = (search.others.is_empty(), self.known(search.query)?) {
            known.exhausted.truncate(lasting);
        }
        match scanned {
            Ok(untranslated) => found.untranslated = untranslated,
            Err(reason) => found.refusal = Some(reason),
        }
        Ok(found)
    }
}

fn sample(connection: &Connection, known: &Known, search: &mut Search) -> Sample {
    let conditions = search.targets.iter().flat_map(|target| &target.conditions);
    let mut meets: FxHashMap<Term, FixedBitSet> =
        conditions.map(|&condition| (condition, FixedBitSet::with_capacity(known.rows.len()))).collect();
    let mut judge = Judge::new(search, meets.keys().copied());
    for (position, row) in known.rows.iter().enumerate() {
        judge.turn_to(connection, row);
        meets.iter_mut().for_each(|(&condition, rows)| rows.set(position, judge.holds(condition)));
    }
    Sample { rows: known.rows.len(), meets }
}

/// Adds to the known rows. Returns the conditions that the query had to do without.
fn scan(connection: &mut Connection, known: &mut Known, search: &mut Search) -> Result<Vec<Term>, Failure> {
    let (count, sample) = (known.count(connection, search.query)?, sample(connection, known, search));
    let translator =
        || Translator::new(search.terms, search.fields, search.others, known.parameters, connection.is_utf8);
    let has_sql = |&condition: &Term| known.takes_filters && translator().condition(condition).is_some();
    let with_sql: FxHashSet<Term> = sample.meets.keys().copied().filter(has_sql).collect();
    let mut targets: Vec<_> = search
        .targets
        .iter()
        .map(|target| (target, sample.filter(&target.conditions, |condition| with_sql.contains(&condition))))
        .collect();
    targets.sort_by_key(|(target, _)| !target.is_new);
    let filters = complement::choose(&targets, &sample, count);

    let mut translator = translator();
    let mut clause = |filter: &Filter| {
        let parts = filter.iter().filter(|&condition| with_sql.contains(condition));
        parts.filter_map(|&condition| translator.condition(condition)).collect::<Vec<_>>().join(" AND ")
    };
    let clauses: BTreeSet<String> = filters.iter().map(&mut clause).collect();
    let (mut sql, mut parameters) = (search.query.sql.clone(), search.query.parameters.clone());
    if !clauses.contains("") {
        sql = format!("{} WHERE {}", known.select(search.query, "*"), Vec::from_iter(clauses).join(" OR "));
        parameters.retain(|&number, _| number <= known.parameters);
        parameters.append(&mut translator.parameters);
    }

    let mut judge = Judge::new(search, filters.iter().flatten().copied());
    let (mut matches, mut spare) = (vec![0; filters.len()], 0);
    let mut seen: FxHashSet<Row> = known.rows.iter().cloned().collect();
    let has_ended = connection.fetch(&sql, &parameters, |connection, row| {
        judge.turn_to(connection, &row);
        let (mut is_met, mut is_kept) = (false, false);
        for (filter, matches) in filters.iter().zip(&mut matches) {
            if filter.iter().all(|&condition| judge.holds(condition)) {
                *matches += 1;
                (is_met, is_kept) = (true, is_kept || *matches <= KEPT_ROWS);
            }
        }
        spare += usize::from(is_met && !is_kept);
        if is_kept && seen.insert(row.clone()) {
            known.rows.push(row);
        }
        matches.contains(&0) && spare < SPARE_ROWS
    })?;
    let untranslated =
        filters.iter().flatten().copied().filter(|condition| !with_sql.contains(condition)).collect();
    let exhausted =
        filters.into_iter().zip(matches).filter(|&(_, matches)| has_ended && matches <= KEPT_ROWS);
    known.exhausted.extend(exhausted.map(|(filter, _)| filter));
    Ok(untranslated)
}
