//! The verdict on a change: which lines it has, and which findings it brings.

use serde_json::{Value, json};

use crate::Folder;

const PROGRAM: &str = "#include <stdio.h>
#include \"size.h\"
static int table[SIZE];
static int share(int c) { return 10 / (c - 'z'); }
int main(void) {
    int c = getchar(), d = getchar();
    if (d < 0)
        return 0;
    if (d > 7)
        return 1;
    if (c == 'q')
        table[d] = 1;
    if (c > 300)
        puts(\"never\");
    return share(c);
}
";

fn committed(more: &[(&str, &str)]) -> Folder {
    let size = "#ifndef SIZE\n#define SIZE 8\n#endif\n";
    let folder = Folder::with(&[&[("a.c", PROGRAM), ("size.h", size)], more].concat());
    folder.commit();
    folder
}

fn since(folder: &Folder, status: i32) -> Value {
    folder.check(status, &["--changed-since", "HEAD"])
}

fn novelty(report: &Value) -> Vec<(&str, bool)> {
    let findings = report["findings"].as_array().unwrap().iter();
    findings.map(|finding| (finding["kind"].as_str().unwrap(), finding["new"].as_bool().unwrap())).collect()
}

fn totals(report: &Value) -> [u64; 4] {
    ["lines", "reached", "unreachable", "not_reached"].map(|key| report["changes"][key].as_u64().unwrap())
}

const OLD: (&str, bool) = ("division-by-zero", false);
const NEW: (&str, bool) = ("out-of-bounds", true);

#[test]
fn a_harmless_change_passes_beside_an_old_finding() {
    let folder = committed(&[]);
    folder.edit("a.c", "#include <stdio.h>", "// Moves every line.\n#include <stdio.h>");
    folder.edit("a.c", "never", "not ever");
    folder.edit("a.c", "return 1;", "return 2;");
    let (before, report) = (folder.listing(), since(&folder, 0));
    assert_eq!((novelty(&report), totals(&report)), (vec![OLD], [2, 1, 1, 0]));
    assert_eq!(report["changes"]["files"][folder.path("a.c").to_str().unwrap()]["unreachable"], "15");
    assert!(folder.listing() == before);
    folder
        .run(&["check", "--changed-since", "HEAD"])
        .expect(0)
        .prints("1 finding (0 new)")
        .prints("unreachable: a.c:15");
    let sarif = folder.run(&["check", "--changed-since", "HEAD", "--format", "sarif"]).json();
    assert_eq!(sarif["runs"][0]["results"][0]["baselineState"], "unchanged");
}

#[test]
fn an_unfinished_search_calls_no_line_unreachable() {
    let folder = committed(&[]);
    folder.edit("a.c", "never", "not ever");
    assert_eq!(totals(&folder.check(0, &["--changed-since", "HEAD", "--max-paths", "2"])), [1, 0, 0, 1]);
}

#[test]
fn a_removed_test_brings_a_new_finding() {
    let folder = committed(&[]);
    folder.edit("a.c", "    if (d > 7)\n        return 1;\n", "");
    assert_eq!(novelty(&since(&folder, 1)), [OLD, NEW]);
}

#[test]
fn a_macro_in_a_header_changes_the_lines_that_use_it() {
    let folder = committed(&[]);
    folder.edit("size.h", "8", "7");
    let report = since(&folder, 1);
    assert_eq!((novelty(&report), totals(&report)), (vec![OLD, NEW], [1, 1, 0, 0]));
}

#[test]
fn so_does_a_flag() {
    for (file, text) in
        [("compile_flags.txt", "-DSIZE=9\n"), ("Makefile", "a: a.c\n\tcc -DSIZE=9 -o a a.c\n")]
    {
        let folder = committed(&[(file, text)]);
        folder.edit(file, "9", "7");
        let report = since(&folder, 1);
        assert_eq!((novelty(&report), totals(&report)), (vec![OLD, NEW], [1, 1, 0, 0]), "{file}");
    }
}

#[test]
fn the_old_code_gets_the_headers_that_its_build_generates() {
    let makefile =
        "a: a.c made.h\n\tcc -include made.h -o a a.c\nmade.h:\n\techo '#define SIZE 8' > made.h\n";
    let folder = committed(&[("Makefile", makefile)]);
    folder.edit("a.c", "d > 7", "d > 8");
    let report = since(&folder, 1);
    assert_eq!((novelty(&report), totals(&report)), (vec![OLD, NEW], [1, 1, 0, 0]));
}

#[test]
fn a_moved_file_keeps_its_old_findings_and_an_added_one_has_none() {
    let folder = committed(&[]);
    std::fs::rename(folder.path("a.c"), folder.path("b.c")).unwrap();
    folder.commit();
    assert_eq!(novelty(&folder.check(0, &["--changed-since", "HEAD~"])), [OLD]);
    folder.write("c.c", crate::FAULTY);
    assert_eq!(novelty(&since(&folder, 1)), [NEW]);
}

#[test]
fn a_fault_that_needs_another_input_now_is_new() {
    let folder = committed(&[]);
    folder.edit("a.c", "return share(c)", "return share(c + 1)");
    assert_eq!(novelty(&since(&folder, 1)), [("division-by-zero", true)]);
}

#[test]
fn a_new_leak_is_told_from_an_old_one_in_the_same_run() {
    let source = "#include <stdlib.h>\nint main(void) {\n    char *a = malloc(1);\n    char *b = malloc(2);\n    free(b);\n    a = b = 0;\n}\n";
    let folder = Folder::with(&[("a.c", source)]);
    folder.commit();
    folder.edit("a.c", "    free(b);\n", "");
    assert_eq!(novelty(&since(&folder, 1)), [("memory-leak", false), ("memory-leak", true)]);
}

#[test]
fn warnings_are_judged_by_their_harness() {
    let source = "static int t[4];\nint a(unsigned i) { return i <= 4 ? t[i] : 0; }\nint b(unsigned i) { return i < 4 ? t[i] : 1; }\n";
    let folder = Folder::with(&[("lib.c", source)]);
    folder.commit();
    folder.edit("lib.c", "i < 4", "i < 5");
    assert_eq!(novelty(&since(&folder, 1)), [("out-of-bounds", false), NEW]);
}

#[test]
fn shards_join_their_verdicts() {
    let folder = committed(&[]);
    folder.edit("a.c", "return 1;", "return 2;");
    for shard in [1, 2] {
        let report = folder.check(0, &["--changed-since", "HEAD", "--shard", &format!("{shard}/2")]);
        assert_eq!(report["entries"][0]["function"], json!("main"));
        folder.write(&format!(".git/{shard}.json"), report.to_string());
    }
    let whole = folder.run(&["merge", ".git/1.json", ".git/2.json", "--format", "json"]).expect(0).json();
    assert_eq!((novelty(&whole), totals(&whole)), (vec![OLD], [1, 1, 0, 0]));
}

#[test]
fn a_second_fault_in_a_faulty_function_is_new() {
    let source = "#include <stdio.h>\nint main(void) {\n    int a[2] = {0}, c = getchar();\n    if (c > 3)\n        return a[c];\n}\n";
    let folder = Folder::with(&[("a.c", source)]);
    folder.commit();
    folder.edit("a.c", "    if (c > 3)", "    if (c == 77)\n        return a[c];\n    if (c > 3)");
    assert_eq!(novelty(&since(&folder, 1)), [NEW, ("out-of-bounds", false)]);
}

#[test]
fn a_removed_header_or_source_is_a_change() {
    let makefile = "a: $(wildcard *.c)\n\tcc -Iother -o a $^\n";
    let folder = committed(&[("Makefile", makefile), ("other/size.h", "#define SIZE 7\n")]);
    std::fs::remove_file(folder.path("size.h")).unwrap();
    assert_eq!(novelty(&since(&folder, 1)), [OLD, NEW]);

    let weak =
        "__attribute__((weak)) int parts(void) { return 0; }\nint main(void) { return 6 / parts(); }\n";
    let folder =
        Folder::with(&[("Makefile", makefile), ("a.c", weak), ("b.c", "int parts(void) { return 2; }\n")]);
    folder.commit();
    std::fs::remove_file(folder.path("b.c")).unwrap();
    assert_eq!(novelty(&since(&folder, 1)), [("division-by-zero", true)]);
}

#[test]
fn an_ignored_database_does_not_give_the_old_code_the_new_flags() {
    let folder = committed(&[("Makefile", "a: a.c\n\tcc -DSIZE=9 -o a a.c\n"), (".gitignore", "*.json\n")]);
    folder.edit("Makefile", "9", "7");
    folder.database(&[("a.c", "cc -DSIZE=7 -c a.c")]);
    assert_eq!(novelty(&since(&folder, 1)), [OLD, NEW]);
}

#[test]
fn so_does_no_included_rule_or_template() {
    let makefile = "include flags.mk\na: a.c\n\tcc $(CFLAGS) -o a a.c\n";
    let folder =
        committed(&[("Makefile", makefile), ("flags.mk", "CFLAGS = -DSIZE=9\n"), (".gitignore", "*.json\n")]);
    folder.edit("flags.mk", "9", "7");
    folder.database(&[("a.c", "cc -DSIZE=7 -c a.c")]);
    assert_eq!(novelty(&since(&folder, 1)), [OLD, NEW]);

    let makefile = "a: a.c size.h\n\tcc -o a a.c\nsize.h: size.h.in\n\tcp $< $@\n";
    let folder =
        committed(&[("Makefile", makefile), ("size.h.in", "#define SIZE 8\n"), (".gitignore", "size.h\n")]);
    folder.edit("size.h.in", "8", "7");
    folder.write("size.h", "#define SIZE 7\n");
    assert_eq!(novelty(&since(&folder, 1)), [OLD, NEW]);
}

#[test]
fn a_finding_is_new_where_the_old_code_would_read_a_changed_header() {
    let folder =
        Folder::with(&[("a.c", &PROGRAM.replace("\"size.h\"", "SIZES")), ("size.h", "#define SIZE 8\n")]);
    folder.commit();
    folder.edit("size.h", "8", "7");
    let flag = format!("-DSIZES=\"{}\"", folder.path("size.h").display());
    assert!(novelty(&folder.check(1, &["--changed-since", "HEAD", "--", &flag])).contains(&NEW));
}

#[test]
fn an_old_finding_of_one_program_hides_no_new_one_of_another() {
    let caller = |mask: u8| {
        format!("#include <stdio.h>\nint get(int);\nint main(void) {{ return get(getchar() & {mask}); }}\n")
    };
    let shared = "int get(int at) { static int table[4]; return table[at]; }\n";
    let folder = Folder::with(&[("a.c", &caller(4)), ("b.c", &caller(3)), ("get.c", shared)]);
    folder.commit();
    folder.edit("b.c", "& 3", "& 4");
    folder.edit("get.c", "int get", "// Both programs are checked.\nint get");
    assert_eq!(novelty(&since(&folder, 1)), [NEW]);
}

#[test]
fn a_renamed_function_keeps_its_old_finding() {
    let folder = committed(&[]);
    folder.edit("a.c", "share(int c) { return 10 / (c", "part(int key) { return 10 / (key");
    folder.edit("a.c", "share(c)", "part(c)");
    assert_eq!(novelty(&since(&folder, 0)), [OLD]);
}

#[test]
fn a_change_that_stops_a_file_from_compiling_does_not_pass() {
    let folder =
        Folder::with(&[("a.c", "int main(void) { return 0; }\n"), ("b.c", "int main(void) { return 0; }\n")]);
    folder.commit();
    folder.edit("b.c", "0;", "0");
    assert_eq!(since(&folder, 2)["unsearched"].as_array().unwrap().len(), 1);
}

#[test]
fn a_shard_calls_no_line_unreachable_that_another_may_reach() {
    let caller = |value: &str| format!("int half(int);\nint main(void) {{ return half({value}); }}\n");
    let shared =
        "int half(int number) {\n    if (number > 4)\n        number = 4;\n    return number / 2;\n}\n";
    let folder = Folder::with(&[("a.c", &caller("0")), ("b.c", &caller("9")), ("half.c", shared)]);
    folder.commit();
    folder.edit("half.c", "= 4", "= 2");
    assert_eq!(totals(&folder.check(0, &["--changed-since", "HEAD", "--shard", "1/2"])), [1, 0, 0, 1]);
}

#[test]
fn a_new_header_is_seen_where_an_earlier_check_found_none() {
    let source = "#if __has_include(\"../local/size.h\")\n#include \"../local/size.h\"\n#else\n#define SIZE 2\n#endif\n\
        int main(void) { return 4 / SIZE; }\n";
    let folder = Folder::with(&[("src/a.c", source), ("local/other.h", "")]);
    // What was written a moment ago is not remembered.
    std::thread::sleep(std::time::Duration::from_millis(100));
    folder.check(0, &["src/a.c"]);
    folder.write("local/size.h", "#define SIZE 0\n");
    assert_eq!(folder.check(1, &["src/a.c"])["findings"][0]["kind"], "division-by-zero");
}

const LIBRARY: &str = "int pick(int at, const int *scale) {
    int table[4] = {0};
    if (at < 0 || at >= 4) return 0;
    if (!scale) return 0;
    return table[at] & *scale;
}
int share(int all, int among) { return all / among; }
";

fn library() -> Folder {
    let folder = Folder::with(&[("pick.c", LIBRARY), ("other.c", "int other(void) { return 1; }\n")]);
    folder.commit();
    folder
}

#[test]
fn a_function_answers_for_the_arguments_that_it_used_to_test() {
    for (test, kind) in [("if (at < 0 || at >= 4)", "out-of-bounds"), ("if (!scale)", "null-dereference")] {
        let folder = library();
        folder.edit("pick.c", &format!("{test} return 0;"), "");
        let report = since(&folder, 1);
        assert_eq!(novelty(&report), [(kind, true)]);
        folder.run(&["replay", report["findings"][0]["witness"].as_str().unwrap()]).expect(1);
    }
}

#[test]
fn so_it_does_where_a_test_has_gone_astray() {
    for (old, new, kind) in [
        ("if (!scale)", "if (at == 2)", "null-dereference"),
        ("at < 0 || at >= 4", "!scale || *scale", "out-of-bounds"),
    ] {
        let folder = library();
        folder.edit("pick.c", old, new);
        assert_eq!(novelty(&since(&folder, 1)), [(kind, true)]);
    }
}

#[test]
fn what_a_function_has_always_relied_on_stays_its_callers_fault() {
    let folder = library();
    folder.edit(
        "pick.c",
        "return all / among;",
        "assert(all > 0); if (all == 7) puts(\"\"); return all / among;",
    );
    folder.edit("pick.c", "int pick", "#include <assert.h>\n#include <stdio.h>\nint pick");
    folder.commit();
    folder.edit("pick.c", "assert(all > 0); if (all == 7) puts(\"\");", "");
    folder.edit("pick.c", "at < 0 || at >= 4", "at >= 4u");
    let report = since(&folder, 0);
    assert_eq!((novelty(&report), &report["complete"]), (vec![], &json!(true)));
}

#[test]
fn a_finding_stays_old_when_its_function_moves_to_another_file() {
    let faulty = LIBRARY.replace("at >= 4", "at > 4");
    for (from, to) in [("int left(void) { return 0; }\n", "other.c"), ("", "fresh.c")] {
        let folder = Folder::with(&[("pick.c", &faulty), ("other.c", "int other(void) { return 1; }\n")]);
        folder.commit();
        std::fs::write(folder.path(to), &faulty).unwrap();
        match from {
            "" => std::fs::remove_file(folder.path("pick.c")).unwrap(),
            rest => std::fs::write(folder.path("pick.c"), rest).unwrap(),
        }
        assert_eq!(novelty(&since(&folder, 0)), [("out-of-bounds", false)], "{to}");
    }
}

#[test]
fn a_statement_that_leaves_its_block_changes_a_line() {
    let folder = committed(&[]);
    folder.edit(
        "a.c",
        "if (c > 300)\n        puts(\"never\");",
        "if (c > 300) {\nputs(\"never\");\nputs(\"ever\");\n}",
    );
    folder.commit();
    folder.edit("a.c", "puts(\"ever\");\n}", "}\nputs(\"ever\");");
    assert_eq!(totals(&since(&folder, 0)), [1, 1, 0, 0]);
}

#[test]
fn a_changed_response_file_changes_flags() {
    let database = r#"[{"directory": ".", "file": "a.c", "command": "cc @flags -c a.c"}]"#;
    let folder = committed(&[("flags", "-DSIZE=8"), ("compile_commands.json", database)]);
    folder.edit("flags", "8", "7");
    assert_eq!(novelty(&since(&folder, 1)), [OLD, NEW]);
}

#[test]
fn a_second_way_to_lose_a_block_is_new() {
    let source = "#include <stdio.h>\n#include <stdlib.h>\nstatic int work(int c, int d) {\nchar *block = malloc(4);\n\
                  if (c == 1)\nreturn 1;\nif (c == 2) {\nfree(block);\nreturn 2;\n}\nfree(block);\nreturn 0;\n}\n\
                  int main(void) {\nint c = getchar(), d = getchar();\nwork(c, d);\nif (d == 9)\nputs(\"nine\");\n}\n";
    for (old, new, is_new) in [
        ("if (c == 1)", "if (c == 77 && d == 78)\nreturn 3;\nif (c == 1)", true),
        ("if (c == 2)", "if (c == 77 && d == 78)\nreturn 3;\nif (c == 2)", true),
        ("free(block);\nreturn 2;", "return 2;", true),
        ("if (c == 2)", "if (c == 77) {\nfree(block);\nreturn 3;\n}\nif (c == 2)", false),
        ("free(block);\nreturn 2;", "for (int i = 0; i < 3; i++)\nputs(\"\");\nreturn 2;", true),
        (
            "static int work(int c, int d) {\nchar *block = malloc(4);",
            "static char *make(void) { return malloc(4); }\nstatic int work(int c, int d) {\nchar *block = make();",
            false,
        ),
        ("if (c == 1)", "if (d == 5)\nputs(\"five\");\nif (c == 1)", false),
    ] {
        let folder = Folder::with(&[("a.c", source)]);
        folder.commit();
        folder.edit("a.c", old, new);
        folder.edit("a.c", "d == 9", "d == 8");
        assert_eq!(novelty(&since(&folder, is_new.into())), [("memory-leak", is_new)], "{new}");
    }
}

#[test]
fn a_function_answers_for_the_members_that_it_used_to_test() {
    let source = "struct cursor { unsigned at, turn; int *scale; };\nstatic const int table[4] = {1, 2, 3, 4};\n\
                  int pick(const struct cursor *c) {\nif (c->at >= 4) return 0;\nif (!c->scale) return 0;\n\
                  return table[c->at] & *c->scale;\n}\n\
                  int peek(const struct cursor *c) { return c->turn < 4 ? table[c->turn] : 0; }\n\
                  int scale(const struct cursor *c) {\nif (c->scale == 0) return 1;\nreturn *c->scale;\n}\n";
    for (old, new, kind) in [
        ("if (c->at >= 4) return 0;\n", "", Some("out-of-bounds")),
        ("if (!c->scale) return 0;\n", "", Some("null-dereference")),
        ("c->turn < 4 ? table[c->turn] : 0", "table[c->turn]", Some("out-of-bounds")),
        ("if (c->scale == 0) return 1;\n", "", Some("null-dereference")),
        // New code may rely on a member's range.
        ("& *c->scale", "& *c->scale & table[c->turn]", None),
    ] {
        let folder = Folder::with(&[("pick.c", source)]);
        folder.commit();
        folder.edit("pick.c", old, new);
        let expected = Vec::from_iter(kind.map(|kind| (kind, true)));
        assert_eq!(novelty(&since(&folder, kind.is_some().into())), expected, "{old}");
    }
}

#[test]
fn a_witness_follows_the_members_of_a_struct_by_name() {
    let source = "struct row { int kind; int at; int cells[4]; };\n\
                  int get(const struct row *row) {\nif (row->kind != 5 || row->at < 0 || row->at > 4) return 0;\nreturn row->cells[row->at];\n}\n";
    for (old, new) in [
        ("{ int kind;", "{ long id; int kind;"),
        ("int kind; int at;", "int at; int kind;"),
        ("kind", "sort"),
        ("cells[4];", "cells[4]; int more;"),
    ] {
        let folder = Folder::with(&[("row.c", source)]);
        folder.commit();
        folder.write("row.c", source.replace(old, new));
        assert_eq!(novelty(&since(&folder, 0)), [("out-of-bounds", false)], "{new}");
    }
}

#[test]
fn so_it_follows_bit_fields() {
    let source = "struct row { unsigned kind : 4, at : 3; };\nstatic int cells[4];\n\
                  int get(const struct row *row) {\nif (row->kind != 5 || row->at > 4) return 0;\nreturn cells[row->at];\n}\n";
    let folder = Folder::with(&[("row.c", source)]);
    folder.commit();
    folder.write("row.c", source.replace("unsigned kind", "unsigned id : 11, kind"));
    assert_eq!(novelty(&since(&folder, 0)), [("out-of-bounds", false)]);
}

#[test]
fn a_line_that_passes_its_number_does_not_change_by_moving() {
    let source =
        "static int note(int line) { return line > 99; }\nint main(void) {\nreturn note(__LINE__);\n}\n";
    let folder = Folder::with(&[("a.c", source)]);
    folder.commit();
    folder.write("a.c", format!("\n{source}"));
    assert_eq!(totals(&since(&folder, 0)), [0; 4]);
}
