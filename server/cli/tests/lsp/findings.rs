//! What the editor is shown of a finding, and what it can do with one.

use serde_json::{Value, json};

use crate::editor::{Editor, FAULTY, assert_mentions, fixed, range};

/// More paths than any search can finish, with a fault on a short one.
const ENDLESS: &str = "#include <stdio.h>
int main(void) {
    int c = getchar(), t[4] = {0};
    if (c == 'x') return t[c - 'x' + 4];
    unsigned hash = 0;
    while ((c = getchar()) != EOF) {
        if (c & 1) hash = hash * 31 + c; else hash ^= hash >> 3;
        if (hash % 7 == 3) t[hash % 4] = 1;
    }
    return t[0];
}
";

fn with_finding() -> Editor {
    let mut editor = Editor::start(json!({}));
    editor.open("a.c", FAULTY);
    editor.expect("a.c", "complete");
    editor
}

#[test]
fn a_finding_shows_its_input_and_path_until_it_is_fixed() {
    let mut editor = with_finding();
    let [diagnostic] = editor.diagnostics("a.c") else { panic!("{:#?}", editor.log) };
    assert_eq!(diagnostic["range"], range(10, 8, 22));
    assert_eq!((&diagnostic["code"], &diagnostic["severity"]), (&json!("out-of-bounds"), &json!(1)));
    assert_mentions(&diagnostic["message"], "CWE-121");
    assert_mentions(&diagnostic["message"], "standard input: \"10");
    let path = diagnostic["relatedInformation"].as_array().unwrap();
    let lines: Vec<&Value> = path.iter().map(|step| &step["location"]["range"]["start"]["line"]).collect();
    for (line, what) in [(5, "object"), (6, "input"), (9, "branch")] {
        assert!(lines.contains(&&json!(line)), "the path lacks the {what}: {path:#?}");
    }
    assert_eq!(path.last().unwrap()["message"], "`player <= 10` is true");

    editor.save("a.c", &fixed());
    assert_eq!(editor.expect("a.c", "complete")["findings"], 0);
    assert_eq!(editor.codes("a.c"), [""; 0]);
}

#[test]
fn hover_shows_the_values_and_only_on_a_finding() {
    let mut editor = with_finding();
    let mut hover = |line: u32| {
        let position = json!({ "line": line, "character": 10 });
        let params = json!({ "textDocument": { "uri": editor.uri("a.c") }, "position": position });
        editor.request("textDocument/hover", params)["result"].clone()
    };
    assert_mentions(&hover(10)["contents"]["value"], "player = 10");
    assert_eq!(hover(9), Value::Null);
}

#[test]
fn ranges_are_right_in_files_as_people_save_them() {
    let mut editor = Editor::start(json!({}));
    let text = FAULTY.replace("        scores[player]", "\t/* é😀 */ scores[player]").replace('\n', "\r\n");
    editor.write("utf8.c", format!("\u{feff}{}", text.trim_end()));
    editor.open_uri(&editor.uri("utf8.c"), text.trim_end());
    editor.expect("utf8.c", "complete");
    assert_eq!(editor.diagnostics("utf8.c")[0]["range"], range(10, 11, 25));

    let text = text.replace('😀', "ü");
    editor.write("latin1.c", text.chars().map(|c| c as u8).collect::<Vec<_>>());
    editor.open_uri(&editor.uri("latin1.c"), &text);
    editor.expect("latin1.c", "complete");
    assert_eq!(editor.diagnostics("latin1.c")[0]["range"], range(10, 10, 24));
}

#[test]
fn a_finding_follows_unsaved_edits_or_is_withdrawn() {
    let mut editor = with_finding();
    let mut edit = |at: Value, text: &str| {
        editor.change("a.c", json!({ "range": at, "text": text }));
        editor.next(|message| message["method"] == "textDocument/publishDiagnostics");
        editor.diagnostics("a.c").first().map(|diagnostic| diagnostic["range"].clone())
    };
    assert_eq!(edit(range(0, 0, 0), "// one\n// two\n"), Some(range(12, 8, 22)));
    assert_eq!(edit(range(12, 0, 8), "\t"), Some(range(12, 1, 15)));
    assert_eq!(edit(range(12, 8, 14), "0"), None);
    assert_eq!(edit(range(12, 8, 9), "player"), Some(range(12, 1, 15)));
}

#[test]
fn actions_open_debug_and_suppress() {
    let mut editor = with_finding();
    assert_eq!(editor.actions("a.c", 9), [Value::Null; 0]);
    let actions = editor.actions("a.c", 10);
    let [debug, open, suppress] = &actions[..] else { panic!("{actions:#?}") };

    editor.request("workspace/executeCommand", open["command"].clone());
    editor.until(|editor| editor.log.iter().any(|message| message["method"] == "window/showDocument"));
    let shown = editor.log.iter().find(|message| message["method"] == "window/showDocument").unwrap();
    let input = shown["params"]["uri"].as_str().unwrap().strip_prefix("file://").unwrap();
    assert!(std::fs::read(input).unwrap().starts_with(b"10"));

    let advice = format!("replay {} --debug", input.strip_suffix("/stdin").unwrap());
    editor.request("workspace/executeCommand", debug["command"].clone());
    let advises =
        |message: &Value| message["params"]["message"].as_str().is_some_and(|text| text.ends_with(&advice));
    editor.until(|editor| editor.log.iter().any(advises));

    let comment = "        /* breachpoint: ignore out-of-bounds */\n";
    assert_eq!(
        suppress["edit"]["changes"][editor.uri("a.c")],
        json!([{ "range": range(10, 0, 0), "newText": comment }])
    );
    editor.save("a.c", &FAULTY.replace("        scores[p", &format!("{comment}        scores[p")));
    assert_mentions(&editor.expect("a.c", "complete")["message"], "1 suppressed");
    assert_eq!(editor.codes("a.c"), [""; 0]);
}

#[test]
fn a_quick_fix_withdraws_an_assumed_size() {
    let source = "int last(const unsigned char *data, unsigned long size) { return data[size]; }\n";
    let mut editor = Editor::start(json!({}));
    editor.write("breachpoint.toml", "");
    editor.open("a.c", source);
    editor.until(|editor| editor.codes("a.c") == ["out-of-bounds"]);
    let actions = editor.actions("a.c", 0);
    let edits = actions
        .iter()
        .map(|action| &action["edit"]["changes"][editor.uri("breachpoint.toml")])
        .find(|edits| edits.is_array());
    let settings = edits.unwrap()[0]["newText"].as_str().unwrap().to_owned();
    assert_eq!(settings, "contract = [\"last: data[]\"]\n");
    editor.write("breachpoint.toml", settings);
    editor.save("a.c", source);
    editor.until(|editor| editor.codes("a.c").is_empty());
}

#[test]
fn a_failure_is_shown_and_clears_no_finding() {
    let mut editor = with_finding();
    editor.save("a.c", &format!("{FAULTY}int broken = ;\n"));
    editor.expect("a.c", "failed");
    assert_eq!(editor.codes("a.c"), ["out-of-bounds", "failed"]);
    assert_mentions(&editor.diagnostics("a.c")[1]["message"], "a.c:14");
    assert_eq!(editor.diagnostics("a.c")[1]["range"], range(13, 13, 14));

    editor.save("a.c", &fixed());
    editor.expect("a.c", "complete");
    assert_eq!(editor.codes("a.c"), [""; 0]);
}

#[test]
fn findings_come_and_go_while_the_search_still_runs() {
    let mut editor = Editor::start(json!({}));
    editor.open("a.c", ENDLESS);
    editor.until(|editor| editor.codes("a.c") == ["out-of-bounds"]);

    editor.save("a.c", &format!("\n{ENDLESS}"));
    let is_confirmed_at = |line: u32, diagnostic: &Value| {
        diagnostic["data"]["stale"] == false && diagnostic["range"]["start"]["line"] == line
    };
    editor.until(|editor| editor.diagnostics("a.c")[0]["data"]["stale"] == true);
    editor.until(|editor| matches!(editor.diagnostics("a.c"), [only] if is_confirmed_at(4, only)));

    editor.save("a.c", &ENDLESS.replace("t[4] = ", "t[5] = "));
    editor.until(|editor| editor.codes("a.c").is_empty());
    let statuses = editor.log.iter().filter(|message| message["method"] == "breachpoint/status");
    assert!(statuses.into_iter().all(|status| status["params"]["state"] == "running"));
}

#[test]
fn running_out_of_time_is_said_even_to_a_plain_editor() {
    let mut editor = Editor::spawn();
    editor.initialize(json!({}), json!({ "timeout": 0.2 }));
    editor.open("a.c", &ENDLESS.replace("t[4] = ", "t[5] = "));
    editor.until(|editor| !editor.codes("a.c").is_empty());
    assert_eq!(editor.codes("a.c"), ["out-of-time"]);
    let actions = editor.actions("a.c", 0);
    assert_eq!(actions[0]["title"], "Search longer");
    editor.request("workspace/executeCommand", actions[0]["command"].clone());
    editor.until(|editor| editor.codes("a.c").is_empty());
    assert!(editor.log.iter().all(|message| message["method"] != "breachpoint/status"));
}

#[test]
fn an_error_in_an_included_file_is_shown_there_and_goes_with_its_fix() {
    let mut editor = Editor::start(json!({ "debounce": 0 }));
    editor.write("sizes.inc", "\nint broken = ;\n");
    editor.open("a.c", &format!("#include \"sizes.inc\"\n{}", fixed()));
    editor.expect("a.c", "failed");
    assert_eq!(
        (editor.codes("a.c"), &editor.diagnostics("sizes.inc")[0]["range"]),
        (vec!["failed"], &range(1, 13, 14))
    );
    editor.write("sizes.inc", "int fine;\n");
    editor.changed_on_disk("sizes.inc");
    editor.expect("a.c", "complete");
    assert_eq!(editor.codes("sizes.inc"), [""; 0]);
}

#[test]
fn hover_gives_what_scanf_has_read() {
    let mut editor = Editor::start(json!({}));
    let source = "#include <stdio.h>\nint t[4];\nint main(void) {\n    int at = 0;\n    if (scanf(\"%d\", &at) == 1 && at == 4)\n        t[at] = 1;\n}\n";
    editor.open("a.c", source);
    editor.until(|editor| !editor.codes("a.c").is_empty());
    let at =
        json!({ "textDocument": { "uri": editor.uri("a.c") }, "position": { "line": 5, "character": 9 } });
    assert_mentions(&editor.request("textDocument/hover", at)["result"]["contents"]["value"], "at = 4\n");
}

#[test]
fn a_suppression_is_not_put_inside_a_comment() {
    let source = FAULTY.replace("        scores[p", "        /* one\n           more */ scores[p");
    let mut editor = Editor::start(json!({}));
    editor.open("a.c", &source);
    editor.expect("a.c", "complete");
    let edit = editor.actions("a.c", 11)[2]["edit"]["changes"][editor.uri("a.c")][0].clone();
    assert_eq!(edit["range"], range(11, 19, 19));
    editor
        .save("a.c", &source.replace("more */ ", &format!("more */ {}", edit["newText"].as_str().unwrap())));
    assert_mentions(&editor.expect("a.c", "complete")["message"], "no findings (1 suppressed)");
}

#[test]
fn a_fault_in_an_inline_function_is_underlined_in_its_header() {
    let mut editor = Editor::start(json!({}));
    editor.write("put.h", "#include <string.h>\nstatic inline void put(char *to, const char *from, size_t size) {\n    memcpy(to, from, size);\n}\n");
    editor.open(
        "a.c",
        "#include \"put.h\"\nint main(void) { char to[2]; put(to, \"abc\", 4); return to[0]; }\n",
    );
    editor.expect("a.c", "complete");
    assert_eq!((editor.codes("a.c"), editor.codes("put.h")), (vec!["out-of-bounds"], vec!["out-of-bounds"]));
    assert_eq!(editor.diagnostics("put.h")[0]["range"], range(2, 4, 27));
}
