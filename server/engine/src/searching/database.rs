//! Opens the user's database for a search, and puts its rows in the user's terms.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use explore::{Proof, RowsSearched};
use instrument::Source;
use instrument::database::{self, Answer, Cell, Progress, Share};
use ir::{Definition, Op, Pc, Point, Program};
use report::database::{Query, Remark};
use report::{Finding, InputPart, Report, Role, Step};
use rows::Database;

use super::Options;
use crate::Error;
use crate::location::location;

const SHOWN_CHARACTERS: usize = 80;

fn externals(program: &Program) -> impl Iterator<Item = &str> {
    let external =
        program.functions.iter().filter(|function| matches!(function.definition, Definition::External));
    external.map(|function| function.name.as_str())
}

/// The runtime stands in for most of SQLite, but not for such as `sqlite3_mprintf`.
pub fn link_flag(program: &Program) -> Option<String> {
    externals(program).any(sql::needs_sqlite).then(|| "-lsqlite3".to_owned())
}

/// `None` without the setting, and for a program that does not call the library.
pub fn open(
    program: &Program,
    options: &Options,
    deadline: Arc<Mutex<Instant>>,
) -> Result<Option<Database>, Error> {
    let Some(path) = &options.job.settings.database else { return Ok(None) };
    let cancel = options.job.cancel.clone();
    let is_over = move || cancel.load(Ordering::Relaxed) || Instant::now() >= *solver::lock(&deadline);
    let database = Database::open(path, options.job.settings.max_queries.unwrap_or(u64::MAX), is_over)?;
    Ok(externals(program).any(|name| name.starts_with("sqlite3_")).then_some(database))
}

pub fn unused(options: &Options, is_used: bool) -> Option<String> {
    let file = options.entries.first()?.file.file_name()?.display();
    (options.job.settings.database.is_some() && !is_used)
        .then(|| format!("{file} calls no SQLite library, so it got no rows"))
}

pub fn adapt(config: &mut explore::Config) {
    // A guard holds for all values, and the database answers only for its own.
    (config.merge, config.fuzzes, config.workers) = (explore::Merge::Off, false, 1);
    // The rows of an old witness may be gone.
    config.seeds.iter_mut().for_each(|seed| seed.retain(|source, _| !matches!(source, Source::Database(_))));
}

/// Names the real row that the fault is about, and shows it in place of the raw answers.
pub fn name_row(finding: &mut Finding, program: &Program, proof: &Proof, database: Option<&mut Database>) {
    if !proof.input.contains_key(&database::marker()) {
        // A callback gets every column, and most are left as text that is empty.
        let is_blank = |part: &InputPart| {
            matches!(
                (part.name.rsplit_once('.'), &*part.text),
                (Some((_, "type")), "\"3\"") | (Some((_, "text")), "\"\"")
            )
        };
        return finding.input.retain(|part| !part.name.starts_with("db-") || !is_blank(part));
    }
    finding.input.retain(|part| !matches!(Source::named(&part.name), Some(Source::Database(_))));
    let mut rows = Vec::new();
    for asked in &proof.queries {
        let Some(mut answer) = Answer::read(&proof.input, asked.number) else { continue };
        let (row, is_current) = match asked.progress {
            Progress::AtRow(row) => (row, true),
            _ if answer.share == Share::Alone && !answer.rows.is_empty() => (0, false),
            _ => continue,
        };
        let values: rows::Row = answer.rows.swap_remove(row).iter().map(Cell::value).collect();
        let show = |(name, value): (&String, &database::Value)| {
            let text = format!("{} = {value}", name.escape_default());
            if text.len() > SHOWN_CHARACTERS { format!("{}...", &text[..SHOWN_CHARACTERS]) } else { text }
        };
        finding.input.push(InputPart {
            name: report::witness::file_name(&Answer::source(asked.number)),
            label: if row == 0 {
                "row".to_owned()
            } else {
                format!("row {}, after those before it", row + 1)
            },
            text: answer.columns.iter().zip(&values).map(show).collect::<Vec<_>>().join(", "),
        });
        rows.push((is_current, asked, values));
    }
    let Some((_, asked, values)) = rows.into_iter().max_by_key(|&(is_current, ..)| is_current) else {
        return;
    };
    let name = database.and_then(|database| database.name(&asked.query, &values));
    finding.message = format!("{}: {}", name.as_deref().unwrap_or("a row of the database"), finding.message);
    if let Some(point) = asked.point {
        let location = location(program, program.instr(point).span);
        let after_objects = finding.path.iter().take_while(|step| step.role == Role::Object).count();
        finding
            .path
            .insert(after_objects, Step::new(Role::Input, location, "the row is read here".to_owned()));
    }
}

pub fn describe(report: &mut Report, program: &Program, issued: &[rows::Issued], searched: &RowsSearched) {
    let remark = |point: Point, message: String| Remark {
        location: location(program, program.instr(point).span),
        message,
    };
    let unreached = |&(point, target, holds): &(Point, u32, bool)| match program.instr(point).op {
        Op::Switch { .. } if holds => {
            remark(Point { pc: Pc(target), ..point }, "no row reaches this case".to_owned())
        }
        Op::Switch { .. } => {
            remark(point, "no row reaches the later cases or the default of this switch".to_owned())
        }
        _ => remark(point, format!("no row makes this {holds}")),
    };
    let untranslated =
        |&point: &Point| remark(point, "this condition has no SQL, so it was tested on each row".to_owned());
    let query = |issued: &rows::Issued| Query {
        sql: issued.sql.clone(),
        parameters: issued.parameters.iter().map(|(number, value)| format!("?{number} = {value}")).collect(),
        rows: issued.rows,
    };
    report.database = Some(report::database::Database {
        queries: issued.iter().map(query).collect(),
        rows_run: searched.rows_run,
        unreached: searched
            .unreached
            .iter()
            .filter(|(point, ..)| program.is_users(point.function))
            .map(unreached)
            .collect(),
        untranslated: searched.untranslated.iter().map(untranslated).collect(),
    });
}
