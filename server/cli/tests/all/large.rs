//! Searches that are large enough for several workers, and for fuzzing.

use super::*;

/// No two of its 2,048 paths end in the same state. Two of them fault.
const TREE: &str = "#include <stdio.h>
#include <stdlib.h>
int main(void) {
    unsigned char in[11], *table = calloc(2047, 1);
    int n = 0;
    if (fread(in, sizeof in, 1, stdin) != 1) exit(0);
    for (int i = 0; i < 11; i++) { n *= 2; if (in[i] > 100) n++; }
    n = table[n] + 7 / (n - 1234);
    free(table);
    return n;
}
";

#[test]
fn workers_share_the_tree_and_take_each_path_once() {
    let folder = Folder::with(&[("a.c", TREE)]);
    for (order, jobs) in [("depth-first", "1"), ("depth-first", "4"), ("random", "4")] {
        let report = folder.check(1, &["--search", order, "--jobs", jobs, "--timeout", "100"]);
        assert_eq!(places(&report), ["a.c:8:20 division-by-zero", "a.c:8:9 out-of-bounds"]);
        assert_eq!((&report["complete"], &report["stats"]["paths"]), (&true.into(), &2049.into()));
    }
}

#[test]
fn workers_that_merge_each_others_paths_lose_no_finding() {
    let text = "#include <stdio.h>
        int main(void) {
            unsigned char in[13], table[13] = {0};
            int n = 0;
            if (fread(in, sizeof in, 1, stdin) != 1) return 0;
            for (int i = 0; i < 13; i++) if (in[i] > 100) n++;
            return table[n];
        }";
    let report =
        Folder::with(&[("a.c", text)]).check(1, &["--search", "random", "--jobs", "4", "--timeout", "100"]);
    assert_eq!(
        (places(&report), &report["complete"]),
        (vec!["a.c:7:20 out-of-bounds".to_owned()], &true.into())
    );
}

#[test]
fn fuzzing_passes_what_has_no_model_unless_paths_are_counted() {
    let text = "#include <math.h>
        #include <stdio.h>
        int main(void) {
            char table[4] = {0};
            if (floor(cbrt(getchar() & 127)) == 3) return table[4];
        }";
    let folder = Folder::with(&[("a.c", text)]);
    let fuzzed = folder.check(1, &[]);
    assert_eq!(
        (places(&fuzzed), gap_kinds(&fuzzed)[0]),
        (vec!["a.c:5:59 out-of-bounds".to_owned()], "unmodelled-call")
    );
    assert_eq!(folder.check(0, &["--max-paths", "100"])["stats"]["native_runs"], 0);
}

#[test]
fn fuzzing_does_not_keep_a_search_from_being_complete() {
    let report = Folder::with(&[("a.c", TREE)]).check(1, &["--timeout", "100"]);
    assert_eq!((places(&report).len(), &report["complete"]), (2, &true.into()));
    assert_ne!(report["stats"]["native_runs"], 0);
}

#[test]
fn a_long_seed_is_followed_to_its_end() {
    let text = "#include <stdio.h>
        int main(void) {
            char table[1] = {0};
            int count = 0;
            while (getchar() == 'a') count++;
            return table[count == 20000];
        }";
    let folder = Folder::with(&[("a.c", text), ("seed", &"a".repeat(20_000))]);
    let report = folder.check(1, &["--seed-input", "seed", "--max-paths", "1", "--timeout", "100"]);
    assert_eq!(places(&report), ["a.c:6:20 out-of-bounds"]);
}

#[test]
fn fuzzing_goes_before_z3() {
    let text = "#include <stdio.h>
        int main(void) {
            char table[10] = {0};
            int part = getchar() & 15, whole = (getchar() & 15) + 1;
            return part > whole ? 0 : table[(int)(10 * ((double)part / whole))];
        }";
    let report = Folder::with(&[("a.c", text)]).check(1, &["--query-timeout", "0.001"]);
    assert_eq!(places(&report), ["a.c:5:39 out-of-bounds"]);
}

#[test]
fn the_witness_of_an_endless_server_ends_with_an_early_message_that_faults() {
    let text = include_str!("../../../../test-suites/programs/world/endless_server.c");
    let folder = Folder::with(&[("a.c", text)]);
    let report = folder.check(1, &["--max-paths", "12"]);
    let witness = Path::new(report["findings"][0]["witness"].as_str().unwrap());
    let messages: Vec<Vec<u8>> =
        (0..).map_while(|at| fs::read(witness.join(format!("net-{at}"))).ok()).collect();
    assert!(messages.len() < 8 && messages.last().unwrap().starts_with(b"N"), "{messages:?}");
}

#[test]
fn an_edit_of_a_large_program_assembles_few_of_its_parts() {
    let function = |n| {
        let steps: String =
            (0..12).map(|k| format!("if (c == {}) sum += table[(c + {n}) % 8];\n", 200 + k)).collect();
        format!(
            "static int f{n}(int c) {{\nint sum = 0;\n{steps}return c == 'a' + {n} ? f{}(c) : sum;\n}}\n",
            n + 1
        )
    };
    let text = format!(
        "#include <stdio.h>\nint table[8];\nstatic int f600(int c) {{ return c; }}\n{}\
         static int last(int c) {{\nif (c == 'x')\n__builtin_trap();\nreturn 0;\n}}\n\
         int main(int argc, char **argv) {{\nint c = getchar();\nreturn last(c) + (c == 'y' && f0(c));\n}}\n",
        String::from_iter((0..600).rev().map(function))
    );
    let line = text.lines().position(|line| line.contains("trap")).unwrap() + 1;
    let folder = Folder::with(&[("a.c", &text)]);
    let cache = tempfile::tempdir().unwrap();
    let check = |sites: &str, line: usize| {
        let mut command =
            folder.command(&["check", "--format", "json", "--max-paths", "20", "--sites", sites]);
        let output = command.env("XDG_CACHE_HOME", cache.path()).output().unwrap();
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(
            (&report["findings"][0]["line"], &report["complete"]),
            (&line.into(), &true.into()),
            "{report}"
        );
        fs::read_dir(cache.path().join("breachpoint/objects")).unwrap().count()
    };
    let before = check("trace", line);
    folder.edit(
        "a.c",
        "static int f599(int c) {",
        "static int more(void) { return puts(\"more\"); }\nstatic int f599(int c) { if (!c) more();",
    );
    let after = check("break", line + 1);
    assert!(before > 8 && (1..=2).contains(&(after - before)), "{before} parts, then {after}");
}
