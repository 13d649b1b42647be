//! What a search did with a real database.

use serde::{Deserialize, Serialize};

use crate::Location;
use crate::plural::count;

/// The terminal gets this many queries, and this many characters of each. JSON has them all.
const SHOWN_QUERIES: usize = 8;
const SHOWN_CHARACTERS: usize = 240;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Database {
    pub queries: Vec<Query>,
    /// Counted once for each path that a row was given to.
    pub rows_run: u64,
    /// The branches that no existing row takes.
    pub unreached: Vec<Remark>,
    /// The conditions that had no SQL, and were tested on each row instead.
    pub untranslated: Vec<Remark>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Query {
    pub sql: String,
    /// Each as `?1 = 42`.
    pub parameters: Vec<String>,
    /// How many were fetched.
    pub rows: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Remark {
    #[serde(flatten)]
    pub location: Location,
    pub message: String,
}

impl Database {
    pub(crate) fn absorb(&mut self, other: Database) {
        self.queries.extend(other.queries);
        self.rows_run += other.rows_run;
        self.unreached.extend(other.unreached);
        self.untranslated.extend(other.untranslated);
    }

    pub(crate) fn lines(&self, place: impl Fn(&Location) -> String) -> Vec<String> {
        let (issued, fetched) = (self.queries.len(), self.queries.iter().map(|query| query.rows).sum());
        let noun = if issued == 1 { "query" } else { "queries" };
        let mut lines = vec![format!(
            "{issued} {noun} fetched {}; {} run",
            count(fetched, "row"),
            count(self.rows_run, "row")
        )];
        for query in self.queries.iter().take(SHOWN_QUERIES) {
            // The program's own statement comes first, and was shown when it was issued by itself.
            let own = query.sql.rsplit_once("\n) ").filter(|_| query.sql.starts_with("WITH _result"));
            let sql =
                own.map_or(&*query.sql, |(_, rest)| rest).split_whitespace().collect::<Vec<_>>().join(" ");
            let end = sql.char_indices().nth(SHOWN_CHARACTERS).map(|(at, _)| at);
            lines.push(format!(
                "{} from {}{}",
                count(query.rows, "row"),
                &sql[..end.unwrap_or(sql.len())],
                end.map_or("", |_| "...")
            ));
        }
        lines.extend(
            (issued > SHOWN_QUERIES)
                .then(|| format!("and {} more, which --format json lists", issued - SHOWN_QUERIES)),
        );
        let remarks = self.unreached.iter().chain(&self.untranslated);
        lines.extend(remarks.map(|remark| format!("{}: {}", place(&remark.location), remark.message)));
        lines
    }
}
