//! `juliet`, on the small suite of our own.

use serde_json::json;

use super::*;

const SUITE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../test-suites/juliet");

fn score(folder: &Folder, arguments: &[&str]) -> Value {
    folder.run(&[&["juliet", SUITE, "--format", "json"], arguments].concat()).expect(0).json()
}

fn counts(score: &Value) -> Value {
    ["cases", "found", "missed", "not_faulty", "false_alarms", "errors"]
        .iter()
        .map(|key| score["totals"][key].clone())
        .collect()
}

#[test]
fn the_suite_is_scored_and_its_source_stays_text() {
    let folder = Folder::with(&[]);
    let score = score(&folder, &["--html", "page.html"]);
    assert_eq!(counts(&score), json!([4, 4, 0, 0, 0, 0]));
    assert_eq!(score["totals"]["other_kinds"], 1);
    assert_eq!(score["skipped"], json!({"cpp": 1, "windows": 1, "other_cwes": 0}));
    let page = fs::read_to_string(folder.path("page.html")).unwrap();
    assert!(page.contains("&lt;script&gt; in a comment") && !page.contains("<script"));
}

#[test]
fn cases_are_selected() {
    let folder = Folder::with(&[]);
    let names = |arguments| {
        Value::from_iter(
            score(&folder, arguments)["cases"].as_array().unwrap().iter().map(|case| case["name"].clone()),
        )
    };
    assert_eq!(
        names(&["--cwe", "121,369", "--variant", "1", "--match", "index"]),
        json!(["CWE121_Stack__index_01"])
    );
    let sample = names(&["--sample", "2", "--seed", "5"]);
    assert_eq!((sample.as_array().unwrap().len(), &sample), (2, &names(&["--sample", "2", "--seed", "5"])));
    folder.run(&["juliet", SUITE, "--cwe", "999"]).refuses("no C case");
    folder.run(&["juliet", "."]).refuses("is not laid out as Juliet is");
}

#[test]
fn shards_merge_and_runs_compare() {
    let folder = Folder::with(&[]);
    for part in ["1", "2"] {
        folder.write(&format!("{part}.json"), score(&folder, &["--shard", &format!("{part}/2")]).to_string());
    }
    folder.run(&["merge", "2.json", "2.json"]).refuses("shard 1/2 is missing");
    let whole = folder.run(&["merge", "1.json", "2.json", "--format", "json"]).expect(0).json();
    assert_eq!(counts(&whole), json!([4, 4, 0, 0, 0, 0]));
    folder.write("old.json", whole.to_string());
    let ran =
        folder.run(&["juliet", SUITE, "--cwe", "415", "--checks", "memory-leak", "--compare", "old.json"]);
    ran.expect(1).prints("CWE415_Double_Free__block_01: found -> missed\n1 of the 1 cases");
}

#[test]
fn a_case_that_does_not_compile_is_an_error_and_no_miss() {
    let folder = Folder::with(&[
        ("testcasesupport/io.c", "int shared;"),
        ("testcases/CWE121_A__broken_01.c", "int {"),
    ]);
    assert_eq!(
        counts(&folder.run(&["juliet", ".", "--format", "json"]).expect(2).json()),
        json!([1, 0, 0, 0, 0, 1])
    );
}
