//! Long searches: in the background, or on command. None holds up a save.

use serde_json::{Value, json};

use crate::editor::{Editor, FAULTY};

/// Its paths never end or merge. The fault needs a long run, which a first brief search has no time for.
pub const DEEP: &str = "#include <stdio.h>
int table[4];
int main(void) {
    unsigned hash = 1;
    for (int c = getchar(); c != EOF; c = getchar()) {
        hash = c == 'a' ? hash * 31 + 1 : c == 'b' ? hash * 17 + 2 : hash + 3;
        if (hash == 1u + 3 * SPOT)
            table[SPOT] = 1;
    }
    return 0;
}
";

fn out_of_time(spot: u32, mut settings: Value) -> Editor {
    settings["timeout"] = json!(0.001);
    let mut editor = Editor::start(settings);
    editor.open("a.c", &format!("#define SPOT {spot}\n{DEEP}"));
    editor.expect("a.c", "out-of-time");
    editor
}

#[test]
fn a_deeper_bug_arrives_by_itself() {
    let mut editor = out_of_time(40, json!({}));
    assert_eq!((editor.codes("a.c").len(), &editor.status("a.c")["continues"]), (0, &json!(true)));
    editor.until(|editor| editor.codes("a.c") == ["out-of-bounds"]);
}

#[test]
fn the_search_in_the_background_can_be_switched_off() {
    let mut editor = out_of_time(40, json!({ "idle-timeout": 0 }));
    assert_eq!(editor.status("a.c")["continues"], Value::Null);
    editor.open("b.c", "int main(void) { return 0; }");
    editor.until(|editor| !["", "running"].contains(&editor.state("b.c")));
    assert_eq!(editor.codes("a.c"), [""; 0]);
}

#[test]
fn a_longer_search_gives_way_goes_on_and_can_be_cancelled() {
    let mut editor = out_of_time(3, json!({ "idle-timeout": 0, "longer-timeout": 3600 }));
    let begins = |message: &Value| message["params"]["value"]["cancellable"] == true;
    editor.command("breachpoint.searchLonger", json!(editor.uri("a.c")));
    editor.next(begins);
    editor.open("b.c", FAULTY);
    editor.until(|editor| !["", "running"].contains(&editor.state("b.c")));
    let token = editor.next(begins)["params"]["token"].clone();
    assert_eq!(editor.state("a.c"), "running");
    editor.notify("window/workDoneProgress/cancel", json!({ "token": token }));
    editor.expect("a.c", "out-of-time");
}
