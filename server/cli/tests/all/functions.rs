//! Files with no `main`: entries, replay, generated tests and coverage.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::{FAULTY, Folder, Ran, entries, gap_kinds, places};

const PAPERS: &str = include_str!("papers.c");

const COPY: &str = "#include <string.h>
int copy(const char *name) {
    char line[8];
    strcpy(line, name);
    return line[0];
}
";

fn run(folder: &Folder, words: &str) -> Ran {
    let mut words = words.split(' ');
    let program = words.next().unwrap();
    let program = if program.starts_with("./") { folder.path(program) } else { program.into() };
    Ran::of(Command::new(program).args(words).current_dir(folder.path("")))
}

#[test]
fn a_finding_is_a_warning_that_replays_until_it_is_fixed() {
    let folder = Folder::with(&[("a.c", COPY)]);
    let finding = folder.check(1, &["a.c"])["findings"][0].clone();
    assert_eq!(
        (&finding["severity"], &finding["assumes"][0]),
        (&json!("warning"), &json!("copy(name) is called"))
    );
    let witness = finding["witness"].as_str().unwrap();
    folder.run(&["replay", witness]).expect(1).prints("stack-buffer-overflow");
    folder.write("a.c", COPY.replace("strcpy(line, name)", "strncpy(line, name, 8)"));
    folder.run(&["replay", witness]).expect(0).prints("the fault is gone");
}

#[test]
fn a_main_that_uses_the_file_makes_it_an_error_and_any_other_is_left_alone() {
    let user =
        "int copy(const char *);\nint main(int n, char **words) { return n > 1 ? copy(words[1]) : 0; }";
    let folder =
        Folder::with(&[("a.c", COPY), ("user.c", user), ("other.c", &format!("{FAULTY}/* copy */"))]);
    let report = folder.check(1, &["a.c"]);
    assert_eq!((entries(&report), places(&report).len()), (vec!["copy", "main"], 1));
    assert_eq!(report["findings"][0]["severity"], "error");
}

#[test]
fn a_handle_that_nothing_makes_is_a_gap_until_a_set_up_function_is_named() {
    let source = "#include <stdlib.h>
        struct machine { union { int *cells; long n; } as; int is_array; };
        static struct machine *boot(void) { static int cells[4]; static struct machine m = {{cells}, 1}; return &m; }
        int cell(struct machine *m, unsigned at) { return at <= 4 ? m->as.cells[at] : 0; }";
    let folder = Folder::with(&[("a.c", source)]);
    let report = folder.check(2, &["a.c"]);
    assert_eq!((gap_kinds(&report), &report["complete"]), (vec!["needs-handle"], &json!(false)));
    assert_eq!(folder.check(1, &["a.c", "--setup", "boot"])["findings"][0]["assumes"][1], "m = boot()");
    folder.run(&["check", "a.c", "--setup", "nothing"]).refuses("`nothing` is not defined");
}

#[test]
fn a_zero_from_an_undefined_function_is_no_finding() {
    let folder = Folder::with(&[("a.c", "int *find(int key);\nint value(int key) { return *find(key); }")]);
    assert!(gap_kinds(&folder.check(0, &["a.c"])).contains(&"undefined"));
}

#[test]
fn a_fuzz_target_starts_from_its_corpus() {
    let source = "int LLVMFuzzerTestOneInput(const unsigned char *data, unsigned long size) {
        return size == 5 && data[0] == 's' && data[1] == 'e' ? data[5] : 0;\n}";
    let folder = Folder::with(&[("fuzz.c", source)]);
    folder.check(0, &["fuzz.c", "--max-paths", "1"]);
    folder.write("corpus/one", "seeds");
    let finding = &folder.check(1, &["fuzz.c", "--max-paths", "1"])["findings"][0];
    assert_eq!((&finding["severity"], &finding["input"][0]["text"]), (&json!("error"), &json!("\"seeds\"")));
}

#[test]
fn the_header_gives_input_and_is_harmless_in_a_normal_build() {
    let source = "#include \"breachpoint.h\"
        void driver(void) {
            int n = 3;
            bp_input(&n, sizeof n);
            bp_assume(n > 10);
            bp_assert(n != 5);
            bp_assert(n != 77);
        }";
    let folder = Folder::with(&[("a.c", source)]);
    folder.write("breachpoint.h", folder.run(&["header"]).expect(0).out);
    assert_eq!(places(&folder.check(1, &["a.c"])), ["a.c:7:13 assertion-failure"]);
    folder.write("main.c", "void driver(void);\nint main(void) { driver(); return 0; }");
    run(&folder, "gcc -std=c89 -pedantic -Wall -Wextra -Werror a.c main.c -o plain").expect(0);
    run(&folder, "./plain").expect(0);
}

#[test]
fn the_suite_of_the_papers_examples_passes_and_gcov_agrees_with_its_coverage() {
    let folder = Folder::with(&[("a.c", PAPERS)]);
    assert_eq!(
        folder.check(0, &["a.c", "--entry", "max4", "--merge", "off", "--search", "dfs"])["stats"]["paths"],
        8
    );
    let report = folder
        .run(&["tests", "a.c", "--to", ".", "--coverage", "a.info", "--format", "json"])
        .expect(0)
        .json();
    let missed = |part: &str| -> Vec<Value> {
        let all = report["coverage"][0][part].as_array().unwrap().iter();
        all.filter(|item| item["reach"] != "covered")
            .map(|item| json!([item["line"], item["reach"]]))
            .collect()
    };
    assert_eq!(
        (missed("lines"), missed("branches")),
        (vec![json!([51, "unreachable"])], vec![json!([50, "unreachable"])])
    );

    run(&folder, "clang -Wall -Wextra -Werror -O2 -fsyntax-only a_test.c").expect(0);
    run(&folder, "gcc -Wall -Wextra -Werror --coverage a_test.c -o a_test").expect(0);
    run(&folder, "./a_test").expect(0).prints("ok test_max4_1");
    run(&folder, "gcov -b -c a_test.c").expect(0);
    let (mut theirs, mut taken) = (BTreeMap::new(), 0);
    for line in fs::read_to_string(folder.path("a.c.gcov")).unwrap().lines() {
        taken +=
            usize::from(line.starts_with("branch") && line.contains("taken") && !line.contains("taken 0"));
        if let [count, number, ..] = line.split(':').map(str::trim).collect::<Vec<_>>()[..] {
            theirs.insert(number.to_owned(), !count.starts_with('#') && count != "-");
        }
    }
    let ours = fs::read_to_string(folder.path("a.info")).unwrap();
    assert!(ours.contains(&format!("BRH:{taken}\n")), "{taken} in {ours}");
    for (line, hits) in ours.lines().filter_map(|line| line.strip_prefix("DA:")?.split_once(',')) {
        assert_eq!(theirs[line], hits == "1", "line {line}");
    }

    folder.write("a.c", PAPERS.replace("return 2;", "return 3;"));
    run(&folder, "gcc a_test.c -o changed").expect(0);
    run(&folder, "./changed").expect(1).prints("FAILED test_aliased");
}

#[test]
fn the_test_of_a_finding_fails_until_it_is_fixed() {
    let folder = Folder::with(&[("a.c", COPY)]);
    folder.run(&["tests", "a.c", "--to", "."]).expect(1).prints("a_test.c");
    let build = "gcc -fsanitize=address a_test.c -o a_test";
    run(&folder, build).expect(0);
    run(&folder, "./a_test").expect(1).prints("ok test_copy_1").prints("FAILED finding_copy_1");
    folder.write("a.c", COPY.replace("strcpy(line, name)", "strncpy(line, name, 8)"));
    run(&folder, build).expect(0);
    run(&folder, "./a_test").expect(0);
    let suite = fs::read_to_string(folder.path("a_test.c")).unwrap();
    folder.write("a_test.c", format!("/* A licence. */\n{suite}"));
    assert_eq!(entries(&folder.check(0, &["."])), ["copy"]);
    folder.run(&["tests", "a.c", "--to", "."]).expect(0).prints("a_2_test.c");
    folder.write("a_test.c", "/* by hand */");
    folder.run(&["tests", "a.c", "--to", "."]).refuses("was not written by Breachpoint");
}

#[test]
fn a_whole_program_gets_a_corpus() {
    let source = "#include <stdio.h>
        int main(void) { int t[2] = {0}, c = getchar(); if (c == 'a') return 1; return c == 'z' ? t[c] : 0; }";
    let folder = Folder::with(&[("a.c", source)]);
    folder.run(&["tests", "a.c"]).expect(1);
    let first_bytes = |name: &str| {
        let files = fs::read_dir(folder.path("breachpoint-tests").join(name)).unwrap();
        files.map(|file| fs::read(file.unwrap().path()).unwrap().first().copied()).collect::<Vec<_>>()
    };
    let corpus = first_bytes("a_corpus");
    assert!(corpus.len() == 2 && corpus.contains(&Some(b'a')), "{corpus:?}");
    assert_eq!(first_bytes("a_crashes"), [Some(b'z')]);
}
