//! Which functions a request starts from, and what they read.

use super::*;

const HEADER: &str = "int copy(const char *name);\n";
const COPY: &str = "#include <string.h>\n#include \"copy.h\"\nint copy(const char *name) {\n\
                    char line[8];\nstrcpy(line, name);\nreturn line[0];\n}\n";
const FOUND: [&str; 1] = ["copy.c:5:1 out-of-bounds"];

fn library(others: &[(&str, &str)]) -> Folder {
    Folder::with(&[&[("copy.c", COPY), ("copy.h", HEADER), (".git/HEAD", "")], others].concat())
}

#[test]
fn a_named_fuzz_target_is_the_only_entry() {
    let target = "#include \"copy.c\"\nint LLVMFuzzerTestOneInput(const char *data, unsigned long size) { return 0; }\n";
    assert_eq!(entries(&library(&[("fuzz.c", target)]).check(0, &["fuzz.c"])), ["LLVMFuzzerTestOneInput"]);
}

#[test]
fn a_self_test_hides_no_function() {
    let main = "int main(void) { return copy(\"short\") != 's'; }\n";
    let with_arguments =
        "#ifdef TEST\nint main(int count, char **words) { return count > 9 && copy(\"a\"); }\n#endif\n";
    for test in [main, with_arguments] {
        let folder =
            library(&[("copy.c", &format!("{COPY}{test}")), ("Makefile", "CFLAGS = -DTEST\ncopy: copy.c\n")]);
        for path in [".", "copy.c"] {
            let report = folder.check(1, &[path]);
            assert_eq!(
                (places(&report), entries(&report)),
                (FOUND.map(String::from).to_vec(), vec!["copy", "main"])
            );
        }
    }
}

#[test]
fn a_test_with_fixed_arguments_hides_no_function() {
    let test =
        "#include \"../copy.h\"\nint main(int count, char **words) { return copy(\"short\") != 's'; }\n";
    assert_eq!(places(&library(&[("tests/short.c", test)]).check(1, &[])), FOUND);
}

#[test]
fn a_programs_own_helpers_are_not_called_with_made_up_arguments() {
    let main = "#include <stdio.h>\n#include \"copy.h\"\nint main(void) { char word[4] = {getchar()}; return copy(word); }\n";
    let report = library(&[("main.c", main)]).check(0, &[]);
    assert_eq!((entries(&report), &report["complete"]), (vec!["main"], &true.into()));
}

#[test]
fn an_exported_function_that_no_program_reaches_is_a_gap() {
    let folder = library(&[("main.c", "int used(void);\nint main(void) { return used(); }\n")]);
    folder.write("copy.c", format!("{COPY}int used(void) {{ return 0; }}\n"));
    let report = folder.check(0, &[]);
    assert_eq!(
        report["gaps"][0]["message"],
        "copy.c exports 1 function that no program or fuzz target reaches: `copy`"
    );
    assert_eq!(places(&folder.check(1, &["copy.c"])), FOUND);
}

#[test]
fn a_test_reads_its_fixtures_as_they_are() {
    let test = |open: &str| {
        format!(
            "#include <assert.h>\n#include <stdio.h>\nint main(void) {{ char path[32]; {open};\n\
             FILE *file = fopen(path, \"r\");\nassert(file && fgetc(file) == 'k'); }}\n"
        )
    };
    for open in ["sprintf(path, \"cases/1.txt\")", "sprintf(path, \"tests/cases/%d.txt\", 1)"] {
        let folder =
            Folder::with(&[("tests/read.c", &test(open)), ("tests/cases/1.txt", "known"), (".git/HEAD", "")]);
        assert_eq!(folder.check(0, &[])["complete"], true, "{open}");
        folder.write("tests/cases/1.txt", "other");
        let report = folder.check(1, &[]);
        folder
            .run(&["replay", report["findings"][0]["witness"].as_str().unwrap()])
            .expect(1)
            .prints("still faults");
    }
}

#[test]
fn a_pointer_with_a_header_before_it_comes_from_its_constructor() {
    let text = "#include <stdlib.h>\ntypedef char *text;\n\
                text text_new(void) { char *block = calloc(5, 1); block[0] = 4; return block + 1; }\n\
                int text_last(text t) { return t[t[-1] - 1]; }\nint text_past(text t) { return t[t[-1]]; }\n";
    assert_eq!(places(&Folder::with(&[("text.c", text)]).check(1, &[])), ["text.c:5:32 out-of-bounds"]);
}

#[test]
fn an_assertion_on_an_untouched_argument_is_a_precondition() {
    let text = "#include <assert.h>\nint shift(const char *kind, int by) {\nif (kind[0] & 1) {\nassert(by > 0);\nreturn 1;\n}\n\
                int twice = (by & 3) * 2;\nassert(twice < 6);\nreturn twice;\n}\n";
    assert_eq!(places(&Folder::with(&[("a.c", text)]).check(1, &[])), ["a.c:8:1 assertion-failure"]);
}

#[test]
fn a_test_that_takes_a_switch_does_not_stand_for_callers() {
    let test = "#include <stdio.h>\n#include \"../digit.h\"\n\
                int main(int count, char **words) { if (count > 1) puts(words[1]); return digit(\"1\"); }\n";
    let library = "#include \"digit.h\"\nstatic int table[4];\n\
                   int digit(const char *text) { return *text >= '0' && *text <= '9' ? table[*text - '0'] : 0; }\n";
    let folder = Folder::with(&[
        ("digit.h", "int digit(const char *text);\n"),
        ("digit.c", library),
        ("tests/run.c", test),
    ]);
    assert_eq!(places(&folder.check(1, &[])), ["digit.c:3:69 out-of-bounds"]);
}
