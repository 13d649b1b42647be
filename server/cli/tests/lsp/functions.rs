//! A file with no `main`: its findings, the choice of entries, its tests and its coverage.

use serde_json::{Value, json};

use crate::editor::{Editor, assert_mentions};

const LIBRARY: &str = "static int table[4];
int first(int n) { return n > 2; }
int second(int n) {
    if (n < 0 || n > 4) return 0;
    return table[n];
}
";

fn with_library() -> Editor {
    let mut editor = Editor::start(json!({}));
    editor.open("a.c", LIBRARY);
    editor.expect("a.c", "complete");
    editor
}

fn entries(status: &Value) -> Vec<&str> {
    let details = status["details"].as_array().unwrap().iter().map(|detail| detail.as_str().unwrap());
    details.filter_map(|detail| detail.strip_prefix("started from ")?.split(' ').next()).collect()
}

fn act(editor: &mut Editor, line: u32, title: &str) {
    let actions = editor.actions("a.c", line);
    let action =
        actions.iter().find(|action| action["title"] == title).unwrap_or_else(|| panic!("{actions:#?}"));
    let command = &action["command"];
    editor.command(command["command"].as_str().unwrap(), command["arguments"][0].clone());
}

#[test]
fn a_library_shows_warnings_and_checks_the_edited_function_first() {
    // The tests share one store, which knows a file by its name in the project.
    const FILE: &str = "edited_first.c";
    let mut editor = Editor::start(json!({}));
    editor.open(FILE, LIBRARY);
    editor.expect(FILE, "complete");
    let [diagnostic] = editor.diagnostics(FILE) else { panic!("{:#?}", editor.log) };
    assert_eq!((&diagnostic["severity"], &diagnostic["range"]["start"]["line"]), (&json!(2), &json!(4)));
    assert_mentions(&diagnostic["message"], "assuming n = 4");

    editor.save(FILE, &LIBRARY.replace("n > 4", "n > 3"));
    assert_eq!(entries(&editor.expect(FILE, "complete")), ["second", "first"]);
    assert_eq!(editor.codes(FILE), [""; 0]);
}

#[test]
fn an_entry_can_be_pinned() {
    let mut editor = with_library();
    act(&mut editor, 1, "Check only first on save");
    let status = editor.expect("a.c", "incomplete");
    assert_eq!(entries(&status), ["first"]);
    assert_mentions(&status["message"], "only first is checked");
    assert_eq!(status["functions"][1]["state"], "unsearched");
    assert_eq!(status["functions"][0]["state"], "partial");
    act(&mut editor, 1, "Check all entries on save");
    assert_eq!(editor.expect("a.c", "complete")["findings"], 1);
}

#[test]
fn tests_of_one_function_are_written_and_their_coverage_is_shown() {
    let mut editor = with_library();
    act(&mut editor, 1, "Write tests for first");
    let status = editor.expect("a.c", "complete");
    assert_eq!(
        (&status["findings"], &status["coverage"][0]),
        (&json!(1), &json!({ "line": 2, "reach": "covered" }))
    );
    let tests = std::fs::read_to_string(editor.root.join("breachpoint-tests/a_first_test.c")).unwrap();
    assert!(tests.contains("test_first_1") && !tests.contains("second"), "{tests}");
    let uri = editor.uri("breachpoint-tests/a_first_test.c");
    editor.until(|editor| editor.log.iter().any(|message| message["params"]["uri"] == uri));

    editor.save("a.c", LIBRARY);
    assert_eq!(editor.expect("a.c", "complete")["coverage"], Value::Null);
}

#[test]
fn writing_tests_always_gives_an_answer() {
    let mut editor = Editor::start(json!({}));
    editor.open("a.c", crate::editor::FAULTY);
    editor.expect("a.c", "complete");
    editor.command("breachpoint.writeTests", json!(editor.uri("a.c")));
    assert_mentions(&editor.message(), "breachpoint-tests");
    editor.write("a.c", "int broken = ;");
    editor.command("breachpoint.writeTests", json!(editor.uri("a.c")));
    assert_mentions(&editor.message(), "No tests were written");
}

#[test]
fn a_pin_ends_with_its_tab() {
    let mut editor = with_library();
    act(&mut editor, 1, "Check only first on save");
    editor.expect("a.c", "incomplete");
    editor.close("a.c");
    editor.until(|editor| editor.codes("a.c") == ["out-of-bounds"]);
}

#[test]
fn a_new_caller_has_the_library_checked_again() {
    let mut editor = Editor::start(json!({ "debounce": 0 }));
    editor.open("a.c", "static int table[4];\nint get(int at) { return table[at]; }\n");
    assert_eq!(editor.expect("a.c", "complete")["findings"], 0);
    editor.write("main.c", "int get(int);\nint main(void) { return get(4); }\n");
    editor.changed_on_disk("main.c");
    assert_eq!(editor.expect("a.c", "complete")["findings"], 1);
}
