//! `check --reach`: an input that gets to a line, or what stands in the way.

use serde_json::json;

use crate::Folder;

const PROGRAM: &str = "#include <stdio.h>
static int unused(void) { return 3; }
int main(void) {
    unsigned code;
    if (scanf(\"%u\", &code) != 1)
        return 1;
    if (code * 3 == 14133)
        puts(\"open\");
    if (code % 2 > 1)
        puts(\"never\");
}
";

#[test]
fn a_line_gets_an_input_that_runs_it() {
    let folder = Folder::with(&[("a.c", PROGRAM)]);
    let report = folder.check(0, &["--reach", "a.c:8"]);
    assert_eq!((&report["reach"]["state"], &report["findings"]), (&json!("reached"), &json!([])));
    let witness = std::path::Path::new(report["reach"]["run"]["witness"].as_str().unwrap());
    let code: i64 = std::fs::read_to_string(witness.join("stdin")).unwrap().trim().parse().unwrap();
    assert_eq!(code as u32, 4711);
    folder
        .run(&["check", "--reach", "a.c:8"])
        .expect(0)
        .prints("a.c:8 is reached")
        .prints("standard input: ");
}

#[test]
fn an_unreachable_line_names_its_condition() {
    let folder = Folder::with(&[("a.c", PROGRAM)]);
    let goal = &folder.check(0, &["--reach", "a.c:10"])["reach"];
    assert_eq!((&goal["state"], &goal["obstacle"]["line"]), (&json!("unreachable"), &json!(9)));
    assert_eq!(folder.check(2, &["--reach", "a.c:10", "--max-paths", "1"])["reach"]["state"], "not-reached");
}

#[test]
fn a_line_with_no_code_is_refused() {
    let folder = Folder::with(&[("a.c", PROGRAM)]);
    folder.run(&["check", "--reach", "a.c:12"]).refuses("the nearest line that has is 1");
    folder.run(&["check", "--reach", "a.c"]).refuses("expected FILE:LINE");
}

#[test]
fn a_line_of_a_library_gets_a_caller() {
    let source = "int other(int n) { return n; }\nint pick(int n) {\n    if (n == 77)\n        return 5;\n    return 0;\n}\n";
    let report = Folder::with(&[("lib.c", source)]).check(0, &["--reach", "lib.c:4"]);
    assert_eq!(report["reach"]["run"]["caller"], json!(["pick(77);"]));
}

#[test]
fn what_a_harness_leaves_out_is_not_unreachable() {
    let source = "static int mode;
void set(int to) { mode = to; }
int get(const int *values, int count) {
    if (mode == 3)
        return 1;
    return 0;
}
int last(const int *values, unsigned count) {
    if (count > 0 && count % 5000 == 0)
        return values[count - 1];
    return 0;
}";
    let folder = Folder::with(&[("lib.c", source)]);
    for line in ["lib.c:5", "lib.c:10"] {
        assert_eq!(folder.check(2, &["--reach", line])["reach"]["state"], "not-reached", "{line}");
    }
}
