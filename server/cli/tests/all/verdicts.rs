//! Where a finding is placed, and what a report says of the search.

use super::*;

const BLOCKS: &str = "#include <stdlib.h>\n#include <string.h>\n\
                      static void *take(size_t size) { void *block = malloc(size); if (!block) abort(); return block; }\n\
                      static void give(void *block) { if (block) free(block); }\n\
                      static void drop(void *block) { give(block); }\n\
                      static void put(void *to, const void *from, size_t size) { memcpy(to, from, size); }\n\
                      static void twice(void *block) { free(block); free(block); }\n\
                      int getchar(void);\nint main(void) { int c = getchar(); char *a = take(4);\n\
                      char *b = take(4);\n\
                      if (c == 1) put(a, \"too long\", 8);\n\
                      if (c == 2) drop(a), drop(a);\n\
                      if (c == 3) give(b), give(b);\n\
                      if (c == 4) twice(a);\n\
                      if (c != 5) give(b);\ngive(a); }\n";

#[test]
fn a_fault_in_a_thin_wrapper_is_its_callers() {
    let report = Folder::with(&[("a.c", BLOCKS)]).check(1, &[]);
    let expected = [
        "7:47 double-free",
        "10:11 memory-leak",
        "11:13 out-of-bounds",
        "12:22 double-free",
        "13:22 double-free",
    ];
    assert_eq!(places(&report), expected.map(|place| format!("a.c:{place}")));
    let wrappers =
        report["findings"].as_array().unwrap().iter().map(|finding| finding["wrapper"]["function"].as_str());
    assert_eq!(wrappers.collect::<Vec<_>>(), [None, Some("take"), Some("put"), Some("give"), Some("give")]);
}

#[test]
fn a_comment_in_the_wrapper_still_ignores_its_faults() {
    let text = BLOCKS
        .replace("if (block) free(block); }", "if (block) free(block); } // breachpoint: ignore double-free");
    let report = Folder::with(&[("a.c", &text)]).check(1, &[]);
    assert_eq!((&report["suppressed"]["by_comment"], &report["notes"]), (&2.into(), &serde_json::json!([])));
}

#[test]
fn the_last_line_gives_the_share_of_reachable_lines() {
    let text = "int getchar(void);\nstatic int unused(void) { return 1; }\nint main(void) {\n\
                int c = getchar();\nif (c > 255)\nreturn 2;\nreturn 0;\n}\n";
    let ran = Folder::with(&[("a.c", text)]).run(&["check"]).expect(0);
    assert!(ran.out.lines().last().unwrap().contains("75% of 4 reachable lines ran"), "{}", ran.out);
}

#[test]
fn gaps_are_grouped_with_their_causes_and_advice() {
    let folder = Folder::with(&[
        ("main.c", "int one(void), two(void);\nint main(void) { return one() + two(); }\n"),
        ("one.c", "#include <no_such_header.h>\nint one(void) { return 1; }\n"),
    ]);
    let ran = folder
        .run(&["check", "main.c"])
        .expect(0)
        .prints("gap[undefined]: functions are in no C file and no library (2)");
    let ran =
        ran.prints("`one` seems to be in one.c, which does not compile").prints("`two` is defined nowhere");
    ran.prints("no_such_header.h: No such file").prints("help: install the missing headers");
}

#[test]
fn something_named_that_was_never_searched_is_status_2() {
    let folder = Folder::with(&[
        ("a.c", &mended()),
        ("log.c", "int log_to(const char *format, ...) { return *format; }\n"),
    ]);
    folder.run(&["check", "log.c"]).expect(2).prints("log.c was not searched at all");
    folder
        .run(&["check", "--entry", "log_to", "--entry", "main"])
        .expect(2)
        .prints("`log_to` was not searched at all");
    folder.run(&["check", "a.c", "log.c"]).expect(0);
    folder.run(&["check"]).expect(0);
}

#[test]
fn each_finding_has_its_own_witness_and_names_only_what_was_read() {
    let folder = Folder::with(&[
        ("pick.c", "int table[2];\nint pick(int at) { return table[at & 3]; }\n"),
        (
            "words.c",
            "int pick(int);\nint main(int count, char **words) { return count > 1 ? pick(*words[1]) : 0; }\n",
        ),
        ("typed.c", "int pick(int), getchar(void);\nint main(void) { return pick(getchar()); }\n"),
        ("seed", "unread"),
    ]);
    let reports = [&["words.c"][..], &["typed.c"], &["."]]
        .map(|path| folder.check(1, &[path, &["--seed-input", "seed", "--out", "found"]].concat()));
    for finding in reports.iter().map(|report| &report["findings"][0]) {
        let stored = fs::read(Path::new(finding["witness"].as_str().unwrap()).join("witness.json")).unwrap();
        assert_eq!(serde_json::from_slice::<Value>(&stored).unwrap()["finding"]["input"], finding["input"]);
        assert_eq!(finding["input"].as_array().unwrap().len(), 1, "{finding}");
    }
    assert_eq!(reports[0]["findings"][0]["input"][0]["label"], "argv[1]");
}

#[test]
fn written_tests_that_a_user_has_edited_are_kept() {
    let folder = Folder::with(&[("a.c", "int sign(int n) { return n < 0; }\n")]);
    let written = || {
        folder.run(&["tests", "--format", "json"]).expect(0).json()["tests"][0].as_str().unwrap().to_owned()
    };
    let first = written();
    assert_eq!(written(), first);
    let edited =
        fs::read_to_string(&first).unwrap().replace("int main(void) {", "int main(void) { /* mine */");
    fs::write(&first, &edited).unwrap();
    assert!(written().ends_with("a_2_test.c") && written().ends_with("a_2_test.c"));
    assert_eq!(fs::read_to_string(&first).unwrap(), edited);
}

#[test]
fn a_named_header_that_nothing_includes_is_not_searched() {
    let folder = Folder::with(&[
        ("a.c", "int main(void) { return 0; }\n"),
        ("b.h", "static int b(void) { return 1; }\n"),
    ]);
    folder.run(&["check", "a.c", "b.h"]).expect(2).prints("b.h was not searched at all");
}
