//! What has been searched: functions, changed lines, and the way to one line.

use serde_json::{Value, json};

use crate::editor::{Editor, assert_mentions, range};

const SOURCE: &str = "#include <stdio.h>
static int unused(int n) { return n; }
static int
pick(int c) {
    if (c == 'k')
        return 1;
    return 0;
}
int main(void) { return pick(getchar()); }
";

fn functions(editor: &Editor) -> Vec<String> {
    let all = editor.status("a.c")["functions"].as_array().into_iter().flatten();
    all.map(|own| format!("{} {} {}", own["name"], own["line"], own["state"]).replace('"', "")).collect()
}

fn opened() -> Editor {
    let mut editor = Editor::start(json!({}));
    editor.open("a.c", SOURCE);
    editor.expect("a.c", "complete");
    editor
}

#[test]
fn each_function_has_a_status_that_follows_typing() {
    let mut editor = opened();
    assert_eq!(functions(&editor), ["unused 2 unsearched", "pick 4 complete", "main 9 complete"]);
    editor.change("a.c", json!({ "range": range(6, 0, 0), "text": "    c++;\n\n" }));
    editor.next(|message| message["method"] == "breachpoint/status");
    assert_eq!(functions(&editor), ["unused 2 unsearched", "pick 4 edited", "main 11 edited"]);
}

#[test]
fn coverage_follows_typing() {
    let mut editor = opened();
    editor.command("breachpoint.coverage", json!(editor.uri("a.c")));
    let lines = |status: Value| {
        Vec::from_iter(status["coverage"].as_array().unwrap().iter().map(|own| own["line"].as_u64().unwrap()))
    };
    let before = lines(editor.expect("a.c", "complete"));
    editor.change("a.c", json!({ "range": range(0, 0, 0), "text": "\n\n" }));
    assert!(before.contains(&6));
    editor.next(|message| message["method"] == "breachpoint/status");
    assert_eq!(lines(editor.status("a.c").clone()), Vec::from_iter(before.iter().map(|line| line + 2)));
}

#[test]
fn a_changed_line_that_no_input_reaches_is_marked_and_explained() {
    let mut editor = opened();
    editor
        .save("a.c", &SOURCE.replace("    return 0;", "    if (c == 300)\n        return 2;\n    return 0;"));
    editor.until(|editor| editor.status("a.c")["unreached"] == json!([8]));
    let action = editor.actions("a.c", 7).remove(0);
    assert_eq!(action["title"], "Find an input that reaches this line");
    editor.request("workspace/executeCommand", action["command"].clone());
    assert_mentions(&editor.message(), "a.c:8 is unreachable; a.c:7: this is the nearest condition");
}

#[test]
fn an_input_is_found_for_a_line_of_an_unsaved_buffer() {
    let mut editor = opened();
    editor.change("a.c", json!({ "range": range(0, 0, 0), "text": "\n" }));
    editor.command("breachpoint.reach", json!(editor.uri("a.c#7")));
    assert_mentions(&editor.message(), "a.c:6 is reached; standard input: \"k");
    assert_mentions(
        &editor.command("breachpoint.reach", json!(editor.uri("a.c#1")))["error"]["message"],
        "save",
    );
}
