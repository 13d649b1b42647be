use std::fs;

use rusqlite::Connection;
use serde_json::Value;

use crate::{Folder, gap_kinds};

macro_rules! source {
    ($path:literal) => {
        include_str!(concat!("../../../../", $path))
    };
}

/// 2,000 harmless rows, which is more than the first query takes.
const PEOPLE: &str = "
    CREATE TABLE people(id INTEGER PRIMARY KEY, name TEXT, age INT, score REAL, photo BLOB);
    WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2000)
    INSERT INTO people SELECT i, 'person ' || i, 18 + i % 60, i % 90, x'0102' FROM n;";

const UNCHECKED: &str = source!("test-suites/programs/databases/columns_unchecked.c");

fn project(program: &str, sql: &str) -> Folder {
    let folder =
        Folder::with(&[("app.c", program), ("breachpoint.toml", "database = 'app.db'\ntimeout = 120")]);
    Connection::open(folder.path("app.db")).unwrap().execute_batch(sql).unwrap();
    folder
}

/// A program that runs `each` on each row of the query, and then `after`.
fn scan(sql: &str, each: &str, after: &str) -> String {
    format!(
        "#include <sqlite3.h>\n#include <stdio.h>\n#define INT(n) sqlite3_column_int(row, n)\n\
         int main(void) {{ sqlite3 *db; sqlite3_stmt *row; int n = 0, kept[2001]; sqlite3_open(\"x\", &db);\n\
         sqlite3_prepare_v2(db, \"{sql}\", -1, &row, 0); sqlite3_bind_int(row, 1, 1000);\n\
         while (sqlite3_step(row) == SQLITE_ROW) {{ {each} }}\n{after} return 0; }}"
    )
}

/// Each finding's kind, and the id of its row.
fn culprits(report: &Value) -> Vec<String> {
    let culprit = |finding: &Value| {
        let row = finding["message"].as_str().unwrap().split(':').next().unwrap();
        format!("{} {}", finding["kind"].as_str().unwrap(), row.rsplit(" with ").next().unwrap())
    };
    report["findings"].as_array().unwrap().iter().map(culprit).collect()
}

fn lines(report: &Value, list: &str) -> Vec<u64> {
    report["database"][list]
        .as_array()
        .unwrap()
        .iter()
        .map(|remark| remark["line"].as_u64().unwrap())
        .collect()
}

#[test]
fn three_rows_of_a_million_are_found_by_running_few() {
    let folder =
        project(source!("examples/database/customers.c"), source!("examples/database/customers.sql"));
    let before = fs::read(folder.path("app.db")).unwrap();
    let report = folder.check(1, &[]);
    assert_eq!(
        culprits(&report),
        ["out-of-bounds id 48211", "division-by-zero id 612345", "out-of-bounds id 999983"]
    );
    assert_eq!(report["complete"], true);
    let queries = report["database"]["queries"].as_array().unwrap();
    let fetched: u64 = queries.iter().map(|query| query["rows"].as_u64().unwrap()).sum();
    assert!(fetched < 10_000 && report["database"]["rows_run"].as_u64().unwrap() < 10_000, "{report:#}");
    // No customer has spent over 100,000 or lives in AQ. gcov, on a run over all harmless rows,
    // misses these two directions too, and one where `sqlite3_open` fails.
    assert_eq!(lines(&report, "unreached"), [18, 31]);
    assert_eq!(
        report["stats"]["branches"].as_u64().unwrap() - report["stats"]["branches_covered"].as_u64().unwrap(),
        3
    );
    assert!(fs::read(folder.path("app.db")).unwrap() == before);

    // The witness holds the row, and needs no database.
    fs::remove_file(folder.path("app.db")).unwrap();
    let witness = report["findings"][0]["witness"].as_str().unwrap();
    folder.run(&["replay", witness]).expect(1).prints("stack-buffer-overflow");
}

#[test]
fn nulls_text_reals_and_blobs_are_told_apart() {
    let program = UNCHECKED.replace("        break;\n", "");
    let report = project(&program, PEOPLE).check(0, &[]);
    assert_eq!(report["complete"], true, "{report:#}");
    let changes = "
        UPDATE people SET name = 'short' || char(0) || printf('%.60c', 'x') WHERE id = 500;
        UPDATE people SET name = NULL, photo = NULL, age = 0 WHERE id = 600;
        UPDATE people SET name = printf('%.16c', 'é') WHERE id = 700;
        UPDATE people SET score = 99.75, age = NULL WHERE id = 800;
        UPDATE people SET photo = x'ff0001' WHERE id = 900;";
    let report = project(&program, &format!("{PEOPLE}{changes}")).check(1, &[]);
    assert_eq!(
        culprits(&report),
        ["out-of-bounds id 700", "division-by-zero id 800", "out-of-bounds id 900"]
    );
    assert_eq!(report["stats"]["mismatches"], 0);
}

#[test]
fn a_callback_gets_real_rows() {
    let changes = "UPDATE people SET name = NULL WHERE id = 7; UPDATE people SET age = 100 WHERE id = 1500;";
    let program = source!("test-suites/programs/databases/callback_unchecked.c");
    let report = project(program, &format!("{PEOPLE}{changes}")).check(1, &[]);
    assert_eq!(culprits(&report), ["null-dereference id 7", "out-of-bounds id 1500"]);
    assert_eq!((lines(&report, "untranslated"), &report["complete"]), (vec![], &true.into()));
}

#[test]
fn the_programs_own_condition_and_parameters_hold() {
    let program = scan(
        "SELECT id, age FROM people WHERE id > ? -- the later half",
        "n = 1 / INT(1);",
        "printf(\"%d\", n);",
    );
    project(&program, &format!("{PEOPLE} UPDATE people SET age = 0 WHERE id = 999")).check(0, &[]);
    let report =
        project(&program, &format!("{PEOPLE} UPDATE people SET age = 0 WHERE id = 1999")).check(1, &[]);
    assert_eq!(culprits(&report), ["division-by-zero id 1999"]);
}

#[test]
fn a_condition_with_no_sql_is_reported_and_still_met() {
    let program = scan(
        "SELECT id, score FROM people",
        "if (sqlite3_column_double(row, 1) / 3 > 400) kept[-1] = 0;",
        "",
    );
    let report =
        project(&program, &format!("{PEOPLE} UPDATE people SET score = 1201 WHERE id = 1234")).check(1, &[]);
    assert_eq!(
        (culprits(&report), lines(&report, "untranslated")),
        (vec!["out-of-bounds id 1234".to_owned()], vec![6])
    );
}

#[test]
fn rows_that_a_run_left_out_cause_no_finding() {
    let average = scan("SELECT id FROM people", "if (INT(0) > 1900) n++;", "printf(\"%d\", 100 / n);");
    assert_eq!(project(&average, PEOPLE).check(0, &[])["complete"], true);
    project(&average.replace("1900", "2000"), PEOPLE).check(1, &[]);
    let report = project(&average.replace("1900", "29000"), &PEOPLE.replace("2000", "30000")).check(0, &[]);
    assert_eq!(gap_kinds(&report), ["unconfirmed"]);

    let later =
        scan("SELECT id, age FROM people", "kept[n++] = INT(1);", "while (n--) printf(\"%d\", 1 / kept[n]);");
    let report =
        project(&later, &format!("{PEOPLE} UPDATE people SET age = 0 WHERE id = 1999")).check(1, &[]);
    assert_eq!(culprits(&report), ["division-by-zero id 1999"]);
}

#[test]
fn what_cannot_be_asked_is_a_gap() {
    let folder = project(&scan("SELECT id FROM people", "if (INT(0) > 1900) puts(\"late\");", ""), PEOPLE);
    let report = folder.check(0, &["--max-queries", "2"]);
    assert_eq!(
        (gap_kinds(&report), report["database"]["queries"].as_array().unwrap().len()),
        (vec!["database"], 2)
    );
    assert!(lines(&report, "unreached").is_empty());

    let before = fs::read(folder.path("app.db")).unwrap();
    for (sql, cause) in
        [("SELECT x FROM missing", "no such table: missing"), ("PRAGMA user_version(7)", "not authorized")]
    {
        folder.write("app.c", scan(sql, "", ""));
        folder.run(&["check"]).expect(0).prints(cause).prints("incomplete");
    }
    folder.write(
        "app.c",
        scan("DELETE FROM people", "", "sqlite3_exec(db, \"VACUUM INTO 'copy.db'\", 0, 0, 0);"),
    );
    folder.check(0, &[]);
    assert!(fs::read(folder.path("app.db")).unwrap() == before && !folder.path("copy.db").exists());
    folder.write("app.c", scan("SELECT 1", "sqlite3_column_text16(row, 0);", ""));
    assert_eq!(gap_kinds(&folder.check(0, &[])), ["unmodelled-call"]);
    folder.write("app.c", scan("SELECT 1", "", "sqlite3_finalize(row); sqlite3_step(row);"));
    folder.run(&["check"]).expect(0).prints("a statement that was finalized");
}

#[test]
fn a_missing_locked_or_corrupt_file_is_refused() {
    let folder = project(UNCHECKED, PEOPLE);
    folder.run(&["check", "--database", "none.db"]).refuses("cannot read the database");
    assert!(!folder.path("none.db").exists());
    folder.run(&["check", "--database", "app.c"]).refuses("is corrupt, or is no SQLite database");

    let holder = Connection::open(folder.path("app.db")).unwrap();
    holder.execute_batch("BEGIN EXCLUSIVE").unwrap();
    folder.run(&["check"]).refuses("is locked by another program");
    drop(holder);

    // The schema and the first rows are sound, so only a later query meets the damage.
    let mut bytes = fs::read(folder.path("app.db")).unwrap();
    let last_page = bytes.len() - 4096;
    bytes[last_page..].fill(0xff);
    folder.write("app.db", bytes);
    folder.run(&["check"]).refuses("is corrupt");
}
