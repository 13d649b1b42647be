//! Tells the user which row it was.

use instrument::database::{Query, Value};

use crate::{Database, Row};

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

impl Database {
    /// As "the row of people with id 48211", if the row of the result comes from one that can be told.
    pub fn name(&mut self, query: &Query, row: &Row) -> Option<String> {
        let statement = self.connection.sqlite.prepare(&query.sql).ok()?;
        let origin = |column: rusqlite::ColumnMetadata| {
            Some((column.table_name()?.to_owned(), column.origin_name()?.to_owned()))
        };
        let origins: Vec<_> = statement.columns_with_metadata().into_iter().map(origin).collect();
        drop(statement);
        let table = &origins.iter().flatten().next()?.0;
        let own = origins.iter().zip(row).filter_map(|(origin, value)| Some((origin.as_ref()?, value)));
        let own: Vec<(&String, &Value)> =
            own.filter(|(origin, _)| origin.0 == *table).map(|(origin, value)| (&origin.1, value)).collect();

        let mut keys = self.primary_key(table).ok()?;
        if keys.is_empty() {
            keys.push("rowid".to_owned());
        }
        let selected = |key| own.iter().find(|(name, _)| *name == key).map(|&(_, value)| value.clone());
        let values = keys
            .iter()
            .map(selected)
            .collect::<Option<Row>>()
            .or_else(|| self.look_up(table, &keys, &own))?;
        let pairs: Vec<String> =
            keys.iter().zip(values).map(|(key, value)| format!("{key} {value}")).collect();
        Some(format!("the row of `{table}` with {}", pairs.join(" and ")))
    }

    fn primary_key(&self, table: &str) -> rusqlite::Result<Vec<String>> {
        let mut keys =
            self.connection.sqlite.prepare("SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk")?;
        keys.query_map([table], |row| row.get(0))?.collect()
    }

    /// The key of the only row that has these values.
    fn look_up(&mut self, table: &str, keys: &[String], values: &[(&String, &Value)]) -> Option<Row> {
        let keys: Vec<String> = keys.iter().map(|key| quoted(key)).collect();
        let tests: Vec<String> = values.iter().map(|(name, _)| format!("{} IS ?", quoted(name))).collect();
        let sql = format!(
            "SELECT {} FROM {} WHERE {} LIMIT 2",
            keys.join(", "),
            quoted(table),
            tests.join(" AND ")
        );
        let (parameters, mut rows) =
            ((1..).zip(values.iter().map(|&(_, value)| value.clone())).collect(), Vec::new());
        let take = |_: &_, row| {
            rows.push(row);
            true
        };
        self.connection.fetch(&sql, &parameters, take).ok()?;
        rows.pop().filter(|_| rows.is_empty())
    }
}
