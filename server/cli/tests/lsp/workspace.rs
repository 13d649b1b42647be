//! Findings belong to the workspace: they outlast tabs and restarts, and go with their cause.

use std::fs;

use serde_json::{Value, json};

use crate::editor::{Editor, FAULTY, assert_mentions, fixed};

fn with_closed_finding() -> Editor {
    let mut editor = Editor::start(json!({ "debounce": 0 }));
    editor.open("a.c", FAULTY);
    editor.expect("a.c", "complete");
    editor.close("a.c");
    editor.open("other.c", &fixed());
    editor.expect("other.c", "complete");
    assert_eq!(editor.codes("a.c"), ["out-of-bounds"]);
    editor
}

fn is_confirmed(editor: &Editor, line: u32) -> bool {
    let is_it = |only: &Value| only["data"]["stale"] == false && only["range"]["start"]["line"] == line;
    matches!(editor.diagnostics("a.c"), [only] if is_it(only))
}

#[test]
fn a_finding_outlasts_its_tab_and_follows_the_file_on_disk() {
    let mut editor = with_closed_finding();
    editor.write("a.c", format!("\n{FAULTY}"));
    editor.changed_on_disk("a.c");
    editor.until(|editor| is_confirmed(editor, 11));
    editor.write("a.c", fixed());
    editor.changed_on_disk("a.c");
    editor.until(|editor| editor.codes("a.c").is_empty());
    editor.write("a.c", FAULTY);
    editor.changed_on_disk("a.c");
    editor.until(|editor| is_confirmed(editor, 10));
}

#[test]
fn a_finding_goes_with_its_file() {
    let mut editor = with_closed_finding();
    fs::remove_file(editor.root.join("a.c")).unwrap();
    editor.changed_on_disk("a.c");
    editor.until(|editor| editor.codes("a.c").is_empty());
}

#[test]
fn a_finding_returns_after_a_restart_with_no_analysis() {
    let mut editor = with_closed_finding().restart(|_| {}, json!({ "mode": "paused" }));
    editor.until(|editor| editor.codes("a.c") == ["out-of-bounds"]);
    assert_eq!(editor.diagnostics("a.c")[0]["data"]["stale"], true);
    editor.configure(json!({ "timeout": 600 }));
    editor.until(|editor| is_confirmed(editor, 10));
}

#[test]
fn a_change_while_the_editor_was_away_moves_a_finding_or_ends_it() {
    let moved = |root: &std::path::Path| fs::write(root.join("a.c"), format!("\n\n{FAULTY}")).unwrap();
    let mut editor = with_closed_finding().restart(moved, json!({}));
    editor.until(|editor| !editor.codes("a.c").is_empty());
    assert!(is_confirmed(&editor, 12));

    let mut editor = editor.restart(|root| fs::write(root.join("a.c"), fixed()).unwrap(), json!({}));
    editor.next(|message| message["params"]["value"]["kind"] == "end");
    assert!(editor.log.iter().all(|message| message["params"]["diagnostics"][0].is_null()));
}

#[test]
fn the_workspace_is_checked_with_no_file_open() {
    let mut editor = Editor::start(json!({ "debounce": 0 }));
    editor.write("a.c", FAULTY);
    editor.write("tools/b.c", FAULTY);
    editor.request("workspace/executeCommand", json!({ "command": "breachpoint.checkWorkspace" }));
    assert_mentions(&editor.message(), "project: 2 findings, search complete");
    assert_eq!((editor.codes("a.c").len(), editor.codes("tools/b.c").len()), (1, 1));

    editor.write("tools/b.c", fixed());
    editor.changed_on_disk("tools/b.c");
    editor.until(|editor| editor.codes("tools/b.c").is_empty() && is_confirmed(editor, 10));
}

#[test]
fn a_folder_that_is_removed_takes_its_findings_along_and_brings_them_back() {
    let mut editor = with_closed_finding();
    let folder = json!([{ "uri": editor.uri(""), "name": "project" }]);
    editor.notify(
        "workspace/didChangeWorkspaceFolders",
        json!({ "event": { "added": [], "removed": folder } }),
    );
    editor.until(|editor| editor.codes("a.c").is_empty());
    editor.notify(
        "workspace/didChangeWorkspaceFolders",
        json!({ "event": { "added": folder, "removed": [] } }),
    );
    editor.until(|editor| is_confirmed(editor, 10));
}

#[test]
fn a_finding_of_a_cancelled_workspace_check_goes_with_a_fix_in_another_file() {
    let mut editor = Editor::start(json!({ "debounce": 0, "longer-timeout": 3600, "idle-timeout": 0 }));
    editor.write("a.c", "int limit(void);\nint t[8];\nint main(void) { return t[limit()]; }\n");
    editor.write("limit.c", "int limit(void) { return 8; }\n");
    editor.write("z/slow.c", format!("#define SPOT 3\n{}", crate::background::DEEP));
    editor.request("workspace/executeCommand", json!({ "command": "breachpoint.checkWorkspace" }));
    editor.until(|editor| editor.codes("a.c") == ["out-of-bounds"]);
    editor.request("workspace/executeCommand", json!({ "command": "breachpoint.cancel" }));
    editor.write("limit.c", "int limit(void) { return 7; }\n");
    editor.changed_on_disk("limit.c");
    editor.until(|editor| editor.codes("a.c").is_empty());
}

#[test]
fn a_folder_that_is_renamed_counts_for_its_files() {
    let mut editor = Editor::start(json!({ "debounce": 0 }));
    editor.write("sizes/size.h", "#define SIZE 8\n");
    editor.write("other/size.h", "#define SIZE 4\n");
    editor.open("a.c", "#include \"sizes/size.h\"\nint t[SIZE];\nint main(void) { return t[7]; }\n");
    assert_eq!(editor.expect("a.c", "complete")["findings"], 0);
    for (from, to, state) in [("sizes", "old", "failed"), ("other", "sizes", "complete")] {
        fs::rename(editor.root.join(from), editor.root.join(to)).unwrap();
        editor.changed_on_disk("sizes");
        editor.expect("a.c", state);
    }
    assert_eq!(editor.codes("a.c"), ["out-of-bounds"]);
}
