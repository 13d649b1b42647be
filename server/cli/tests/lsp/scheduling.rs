//! Which files are analysed, and when.

use serde_json::{Value, json};

use crate::editor::{Editor, FAULTY, assert_mentions, fixed};

const MAIN: &str = "#include <stdio.h>\nint pick(int);\nint main(void) { return pick(getchar() & 7); }\n";
const PICK: &str = "#include \"size.h\"\nint table[SIZE];\nint pick(int i) { return table[i]; }\n";

fn has_analysed(editor: &Editor) -> bool {
    editor.log.iter().any(|message| message["method"] == "window/workDoneProgress/create")
}

#[test]
fn the_last_of_rapid_saves_wins() {
    let mut editor = Editor::start(json!({}));
    editor.open("a.c", FAULTY);
    for round in 0..40 {
        editor.save("a.c", &if round % 2 == 0 { fixed() } else { FAULTY.to_owned() });
        editor.actions("a.c", 0);
    }
    editor.save("a.c", &fixed().replace("= 1;", "= 1 / player;"));
    editor.until(|editor| editor.state("a.c") == "complete" && editor.codes("a.c") == ["division-by-zero"]);
}

#[test]
fn a_save_cancels_even_a_stuck_analysis() {
    let mut editor = Editor::start(json!({}));
    editor.open_and_hang();
    editor.save("a.c", FAULTY);
    editor.expect("a.c", "complete");
    assert_eq!(editor.codes("a.c"), ["out-of-bounds"]);
}

#[test]
fn closing_a_file_that_was_only_looked_at_cancels() {
    let mut editor = Editor::start(json!({}));
    editor.open_and_hang();
    editor.close("a.c");
    editor.open("b.c", FAULTY);
    editor.expect("b.c", "complete");
    assert_eq!((editor.codes("a.c").len(), editor.codes("b.c").len()), (0, 1));
}

#[test]
fn progress_begins_and_ends() {
    let mut editor = Editor::start(json!({}));
    editor.open("a.c", FAULTY);
    let begin = editor.next(|message| message["method"] == "$/progress");
    assert_eq!(begin["params"]["value"]["kind"], "begin");
    assert_mentions(&begin["params"]["value"]["message"], "a.c");
    let end = editor.next(|message| message["params"]["value"]["kind"] == "end");
    assert_eq!(begin["params"]["token"], end["params"]["token"]);
}

#[test]
fn saving_a_header_rechecks_its_users_and_no_other_file_is_read_again() {
    let mut editor = Editor::start(json!({}));
    editor.use_wrapped_compiler();
    editor.write("banned", "nothing.c\n");
    editor.write("pick.c", PICK);
    editor.open("size.h", "#define SIZE 7\n");
    editor.expect("size.h", "unchecked");
    editor.open("main.c", MAIN);
    editor.expect("main.c", "complete");
    assert_eq!(editor.codes("pick.c"), ["out-of-bounds"]);

    editor.open("pick.c", PICK);
    editor.expect("pick.c", "complete");
    assert_eq!(editor.codes("pick.c"), ["out-of-bounds"]);

    editor.write("banned", "main.c\n");
    editor.save("size.h", "#define SIZE 8\n");
    editor.expect("size.h", "complete");
    assert_eq!((editor.state("main.c"), editor.state("pick.c")), ("complete", "complete"));
    assert_eq!(editor.codes("pick.c"), [""; 0]);
    editor.save("main.c", &format!("{MAIN}\n"));
    editor.expect("main.c", "failed");
}

#[test]
fn changes_on_disk_and_project_settings_count() {
    let mut editor = Editor::start(json!({ "debounce": 0 }));
    editor.write("size.h", "#define SIZE 8\n");
    editor.write("pick.c", PICK);
    editor.open("main.c", MAIN);
    editor.expect("main.c", "complete");
    let mut rewrite = |name: &str, text: &str, state: &str| {
        editor.write(name, text);
        editor.changed_on_disk(name);
        editor.expect("main.c", state);
        editor.codes("pick.c").len()
    };
    assert_eq!(rewrite("size.h", "#define SIZE 7\n", "complete"), 1);
    assert_eq!(rewrite("breachpoint.toml", "exclued = []\n", "failed"), 1);
    assert_eq!(rewrite("breachpoint.toml", "exclude = ['pick.c']\n", "complete"), 0);
}

#[test]
fn an_automatic_save_waits_and_a_manual_one_does_not() {
    let mut editor = Editor::start(json!({ "mode": "save-only", "debounce": 3600 }));
    editor.open("a.c", FAULTY);
    editor.expect("a.c", "unchecked");
    editor.notify(
        "textDocument/willSave",
        json!({ "textDocument": { "uri": editor.uri("a.c") }, "reason": 2 }),
    );
    editor.save("a.c", FAULTY);
    editor.until(|editor| editor.state("a.c") == "running");
    editor.actions("a.c", 0);
    assert!(!has_analysed(&editor) && editor.temporary_files() == 0);

    editor.save("a.c", FAULTY);
    editor.expect("a.c", "complete");
    assert!(has_analysed(&editor));
}

#[test]
fn pausing_stops_all_but_commands() {
    let mut editor = Editor::start(json!({ "mode": "paused" }));
    editor.open("a.c", FAULTY);
    editor.expect("a.c", "paused");
    editor.save("a.c", FAULTY);
    editor.command("breachpoint.check", json!(editor.uri("a.c")));
    assert_eq!(editor.expect("a.c", "complete")["findings"], 1);

    editor.save("a.c", &fixed());
    editor.expect("a.c", "paused");
    editor.configure(json!({ "timeout": 600 }));
    assert_eq!(editor.expect("a.c", "complete")["findings"], 0);
}

#[test]
fn wrong_settings_fail_every_file_until_they_are_mended() {
    let mut editor = Editor::start(json!({ "exclued": [] }));
    editor.open("a.c", FAULTY);
    assert_mentions(&editor.expect("a.c", "failed")["message"], "did you mean `exclude`");
    let wrong: [(Value, &str); 4] = [
        (json!({ "mode": "fast" }), "`mode`"),
        (json!({ "timeout": -1 }), "`timeout`"),
        (json!({ "no-sandbox": true }), "only --no-sandbox"),
        (json!("text"), "expected an object"),
    ];
    for (settings, complaint) in wrong {
        editor.configure(settings);
        assert_mentions(&editor.expect("a.c", "failed")["message"], complaint);
    }
    editor
        .configure(json!({ "timeout": 600, "checks": ["-out-of-bounds"], "flags": ["-DX"], "max-paths": 1 }));
    editor.expect("a.c", "incomplete");
}

#[test]
fn excluded_files_and_those_outside_the_workspace_are_not_run() {
    let mut editor = Editor::start(json!({ "exclude": ["vendor"] }));
    let outside = editor.root.with_file_name("outside.c");
    std::fs::write(&outside, FAULTY).unwrap();
    editor.open_uri(&format!("file://{}", outside.display()), FAULTY);
    let status = editor.next(|message| message["method"] == "breachpoint/status");
    assert_mentions(&status["params"]["message"], "outside the workspace");

    editor.open("vendor/lib.c", "this does not even compile");
    assert_mentions(&editor.expect("vendor/lib.c", "unchecked")["message"], "excluded");
    assert_eq!(editor.codes("vendor/lib.c"), [""; 0]);
}

#[test]
fn a_new_header_that_hides_another_is_seen() {
    let mut editor = Editor::start(json!({ "flags": ["-Ifirst", "-Isecond"] }));
    editor.write("first/other.h", "");
    editor.write("second/size.h", "#define SIZE 8\n");
    editor.write("pick.c", PICK);
    editor.open("main.c", MAIN);
    editor.expect("main.c", "complete");
    editor.save("main.c", MAIN);
    assert_eq!(editor.expect("main.c", "complete")["findings"], 0);
    editor.write("first/size.h", "#define SIZE 7\n");
    editor.save("main.c", MAIN);
    assert_eq!(editor.expect("main.c", "complete")["findings"], 1);
}

#[test]
fn the_baseline_is_honoured() {
    let mut editor = Editor::start(json!({}));
    editor
        .write("breachpoint-baseline.json", include_str!("../../../../test-suites/formats/baseline-1.json"));
    editor.open("a.c", &format!("\n\n{FAULTY}"));
    assert_mentions(&editor.expect("a.c", "complete")["message"], "no findings (1 suppressed)");
}

/// Its fault is there only with the flags of a build that takes two seconds.
fn open_in_slow_project(editor: &mut Editor) {
    editor.write("Makefile", "a: a.c\n\tsleep 2\n\t$(CC) -DBUILT -o $@ $<\n");
    editor.open("a.c", &format!("#ifdef BUILT\n{FAULTY}#else\nint main(void) {{}}\n#endif\n"));
}

#[test]
fn a_build_shows_its_progress_and_outlasts_a_save() {
    let mut editor = Editor::start(json!({}));
    open_in_slow_project(&mut editor);
    let says = |message: &Value, words: &str| {
        message["params"]["value"]["message"].as_str().is_some_and(|text| text.contains(words))
    };
    editor.next(|message| says(message, "running make"));
    let (text, seen) = (std::fs::read_to_string(editor.root.join("a.c")).unwrap(), editor.log.len());
    editor.save("a.c", &text);
    editor.until(|editor| editor.state("a.c") == "complete" && editor.codes("a.c") == ["out-of-bounds"]);
    assert!(!editor.log[seen..].iter().any(|message| says(message, "learning the build")));
}

#[test]
fn no_build_is_run_for_a_file_that_is_in_no_workspace() {
    let mut editor = Editor::spawn();
    editor
        .request("initialize", json!({ "capabilities": { "experimental": { "breachpointStatus": true } } }));
    editor.notify("initialized", json!({}));
    open_in_slow_project(&mut editor);
    assert_eq!(editor.expect("a.c", "complete")["findings"], 0);
}
