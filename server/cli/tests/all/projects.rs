//! `check` on projects: which files make a program, and with which flags.

use serde_json::json;

use super::*;

const LIBRARY: &str =
    "#include \"lib.h\"\nstatic char seen[SIZE];\nvoid mark(int c) {\n    if (c >= 0) seen[c] = 1;\n}\n";
const MAIN: &str = "#include <stdio.h>\n#include \"lib.h\"\nint main(void) { mark(getchar()); }\n";
const FOUND: [&str; 1] = ["lib.c:4:17 out-of-bounds"];

fn project() -> Folder {
    Folder::with(&[("src/lib.c", LIBRARY), ("src/main.c", MAIN), ("include/lib.h", "void mark(int c);\n")])
}

fn database(folder: &Folder, commands: &[(&str, &str)]) {
    let entry = |(file, command): &(&str, &str)| json!({"directory": folder.path("build"), "file": format!("../{file}"), "command": format!("{command} -c ../{file} -o x.o")});
    folder.write("build/compile_commands.json", Value::from_iter(commands.iter().map(entry)).to_string());
    folder.write("CMakeLists.txt", "");
}

#[test]
fn a_database_gives_the_flags_and_a_library_file_finds_its_program() {
    let folder = project();
    folder.write("build/flags.rsp", "-I../include -DSIZE=100");
    let command = "ccache gcc @flags.rsp -O2 -Werror -Wall -flto -D_FORTIFY_SOURCE=2 -MD -MF x.d";
    database(&folder, &[("src/lib.c", command), ("src/main.c", command)]);
    for path in [".", "src/lib.c", "src/main.c", "include/lib.h"] {
        let report = folder.check(1, &[path]);
        assert_eq!(places(&report), FOUND, "{path}");
        assert_eq!((&report["complete"], &report["notes"]), (&true.into(), &json!([])), "{path}");
    }
    assert_eq!(fs::read_dir(folder.path("build")).unwrap().count(), 2);
}

#[test]
fn a_second_configuration_is_named() {
    let folder = project();
    let (large, small) = ("cc -I../include -DSIZE=256", "cc -I../include -DSIZE=8");
    database(
        &folder,
        &[("src/lib.c", large), ("src/lib.c", small), ("src/main.c", large), ("src/main.c", small)],
    );
    let report = folder.check(0, &[]);
    assert_eq!(gap_kinds(&report), ["other-configuration"]);
    assert_eq!(report["gaps"][0]["message"], "src/lib.c is also built with -DSIZE=8, which was not checked");
}

#[test]
fn a_configuration_that_is_listed_twice_is_named_once() {
    let folder = project();
    let (large, small) = ("cc -I../include -DSIZE=256", "cc -I../include -DSIZE=8");
    database(
        &folder,
        &[("src/lib.c", large), ("src/lib.c", small), ("src/lib.c", small), ("src/main.c", large)],
    );
    assert_eq!(gap_kinds(&folder.check(0, &[])), ["other-configuration"]);
}

#[test]
fn flags_come_from_smaller_files_or_are_guessed() {
    for (name, text) in [
        ("compile_flags.txt", "-Iinclude\n-DSIZE=9\n"),
        (".clangd", "CompileFlags:\n  Add: [-Iinclude, -DSIZE=9]\n"),
        ("breachpoint.toml", "flags = [\"-DSIZE=9\", \"-lm\"]\n"),
    ] {
        let folder = project();
        folder.write(name, text);
        assert_eq!(places(&folder.check(1, &["src/main.c"])), FOUND, "{name}");
    }
    let folder = project();
    folder.write("include/lib.h", "#define SIZE 9\nvoid mark(int c);\n");
    let report = folder.check(1, &[]);
    assert_eq!(places(&report), FOUND);
    assert!(report["notes"][0].as_str().unwrap().contains("flags were guessed"));
}

#[test]
fn thousands_of_header_folders_do_not_stop_a_guess() {
    let folder = project();
    folder.write("include/lib.h", "#define SIZE 9\nvoid mark(int c);\n");
    folder.write("breachpoint.toml", "");
    for board in 0..3000 {
        folder.write(&format!("boards/board_number_{board}/pins.h"), "#define PINS 4\n");
    }
    assert_eq!(places(&folder.check(1, &["src/main.c"])), FOUND);
}

#[test]
fn a_misspelt_setting_is_refused() {
    let folder = Folder::with(&[("a.c", FAULTY), ("breachpoint.toml", "timout = 3\n")]);
    folder.run(&["check"]).refuses("timeout");
}

#[test]
fn included_sources_and_amalgamations_double_nothing() {
    let folder = project();
    folder.write("all.c", "#include \"src/lib.c\"\nint version(void) { return 1; }\n");
    folder.write("tests/unit.c", "#include \"../src/lib.c\"\nint main(void) { mark(1); return seen[0]; }\n");
    let report = folder.check(1, &["--", "-DSIZE=9"]);
    assert_eq!(places(&report), FOUND);
    let entries = report["entries"].as_array().unwrap();
    assert_eq!(entries.iter().filter(|entry| entry["function"] == "main").count(), 2);
}

#[test]
fn a_file_that_does_not_compile_is_a_gap_in_a_folder() {
    let folder = Folder::with(&[("a.c", &mended()), ("windows.c", "#include <no_such_header.h>\n")]);
    assert_eq!(gap_kinds(&folder.check(0, &[])), ["not-compiled"]);
}

#[test]
fn a_function_that_nobody_defines_is_reported() {
    let folder = Folder::with(&[("a.c", "int nowhere(void);\nint main(void) { return nowhere(); }\n")]);
    let report = folder.check(0, &["a.c"]);
    assert_eq!(report["complete"], false);
    assert!(report["gaps"].to_string().contains("nowhere"), "{report}");
}

#[test]
fn a_cross_build_keeps_its_char_and_reads_devices_as_input() {
    let text = "#define DATA (*(volatile unsigned *)0x40001000)\nstatic char seen[256];\nint main(void) {\n\
                DATA = 1; while (!((&DATA)[1] & 1)) {}\nseen[(char)DATA] = 1;\nseen[DATA % (LIMIT + 1)] = 1;\n}\n";
    let folder = Folder::with(&[("main.c", text)]);
    database(
        &folder,
        &[("main.c", "arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb --specs=nano.specs -DLIMIT=256")],
    );
    let report = folder.check(1, &[]);
    assert_eq!(places(&report), ["main.c:6:1 out-of-bounds"]);
    assert_eq!(gap_kinds(&report), Vec::<&str>::new());
}

#[test]
fn shards_merge_to_the_whole_and_none_may_be_missing() {
    let folder = Folder::with(&[("a.c", FAULTY), ("b.c", &mended()), ("c.c", FAULTY)]);
    folder.write("1.json", folder.check(1, &["--shard", "1/2"]).to_string());
    folder.write("2.json", folder.check(0, &["--shard", "2/2"]).to_string());
    let merged = folder.run(&["merge", "1.json", "2.json", "--format", "json"]).expect(1).json();
    assert_eq!(places(&merged), ["a.c:7:9 out-of-bounds", "c.c:7:9 out-of-bounds"]);
    assert_eq!(merged["stats"]["paths"], folder.check(1, &[])["stats"]["paths"]);
    folder.run(&["merge", "1.json"]).refuses("shard 2/2 is missing");
    folder.write("c.c", mended());
    folder.write("2.json", folder.check(0, &["--shard", "2/2"]).to_string());
    folder.run(&["merge", "1.json", "2.json"]).refuses("different sources");
}

#[test]
fn only_changed_programs_are_checked_on_request() {
    let folder = Folder::with(&[("a.c", FAULTY), ("b.c", &mended())]);
    folder.commit();
    assert_eq!(folder.check(0, &["--changed-since", "HEAD"])["entries"], json!([]));
    folder.write("b.c", FAULTY);
    assert_eq!(places(&folder.check(1, &["--changed-since", "HEAD"])), ["b.c:7:9 out-of-bounds"]);
    folder.run(&["check", "--changed-since", "no-such-branch"]).refuses("cannot ask Git");
}

#[test]
fn a_device_is_known_through_a_stored_pointer_and_its_witness_replays() {
    let text = "struct uart { volatile unsigned char status, data; };\n\
                struct { struct uart *port; char line[4]; } driver = {(struct uart *)0x40011000};\n\
                int main(void) { for (int n = 0; n < 5; n++) {\n\
                while (!(driver.port->status & 1)) {}\ndriver.line[n] = driver.port->data;\n\
                driver.port->status = 0; } }\n";
    let folder = Folder::with(&[("main.c", text)]);
    database(&folder, &[("main.c", "riscv32-unknown-elf-gcc -march=rv32imac")]);
    let report = folder.check(1, &[]);
    assert_eq!(places(&report), ["main.c:5:1 out-of-bounds"]);
    let witness = report["findings"][0]["witness"].as_str().unwrap();
    folder.run(&["replay", witness]).expect(1).prints("still there");
    folder.write("main.c", text.replace("n < 5", "n < 4"));
    folder.run(&["replay", witness]).expect(0);
    assert_eq!(folder.check(0, &[])["complete"], true);
}

#[test]
fn a_file_is_input_unless_the_settings_name_it() {
    let text = "#include <stdio.h>\nint main(void) { FILE *f = fopen(\"data/size\", \"r\"); char t[4] = {0};\n\
                int c = f ? fgetc(f) : EOF;\nreturn c < '0' ? 0 : t[c - '0']; }\n";
    let folder = Folder::with(&[("src/a.c", text), ("data/size", "3 private"), ("breachpoint.toml", "")]);
    let report = folder.check(1, &[]);
    assert!(!report.to_string().contains("private"));

    folder.write("breachpoint.toml", "real-files = ['data']\n");
    let from_elsewhere =
        |arguments: &[&str]| Ran::of(folder.command(arguments).current_dir(folder.path("src")));
    from_elsewhere(&["check"]).expect(0);
    folder.write("data/size", "4");
    let report = from_elsewhere(&["check", "--format", "json"]).expect(1).json();
    let replay = ["replay", report["findings"][0]["witness"].as_str().unwrap()];
    from_elsewhere(&replay).expect(1).prints("still faults");
    folder.run(&["check", "--real-file", "absent"]).refuses("absent: No such file");
}

#[test]
fn arguments_and_relative_folders_are_read_from_a_database() {
    let folder = project();
    let entry = |file: &str| json!({"directory": "..", "file": file, "arguments": ["/usr/bin/env", "LANG=C", "clang", "-I", "include", "-DSIZE=(4 + 5)", "-c", file]});
    folder.write(
        "builddir/compile_commands.json",
        json!([entry("src/lib.c"), entry("src/main.c")]).to_string(),
    );
    assert_eq!(places(&folder.check(1, &[])), FOUND);
    folder.write("builddir/compile_commands.json", "[{");
    folder.run(&["check"]).refuses("not a compilation database");
}

#[test]
fn libraries_are_linked_on_request() {
    let text = "int four(void);\nint main(void) { char t[4] = {0}; return t[four()]; }\n";
    let folder = Folder::with(&[("a.c", text), ("lib/four.txt", "int four(void) { return 4; }")]);
    let build = "cc -x c -c lib/four.txt -o lib/four.o && ar rc lib/libfour.a lib/four.o";
    Ran::of(Command::new("sh").args(["-c", build]).current_dir(folder.path(""))).expect(0);
    assert_eq!(gap_kinds(&folder.check(0, &[])), ["undefined"]);
    assert_eq!(places(&folder.check(1, &["--", "-Llib", "-lfour"])), ["a.c:2:42 out-of-bounds"]);
}

#[test]
fn a_stubs_zero_raises_no_alarm_and_hides_no_other_fault() {
    let text = "#include <assert.h>\n#include <stdio.h>\n#include <string.h>\n\
                struct s { int a; } *get(void), *shared; const char *name(void); int count(void), size, t[2];\n\
                extern int width; extern char *buffer; void note(const char *), fill(char **);\n\
                int main(void) { int c = getchar(); char *p = 0; note(\"begun\"); switch (c) {\n\
                case 1: return get()->a;\ncase 2: return strlen(name());\ncase 3: return 9 / count();\n\
                case 4: assert(count()); return 0;\ncase 5: fill(&p); return *p;\n\
                case 6: return 9 / width;\ncase 7: return *buffer;\ncase 8: return 9 / (count() + c - 8);\n\
                }\nreturn 9 / (c - 'x'); }\n";
    let report = Folder::with(&[("a.c", text)]).check(1, &[]);
    assert_eq!(places(&report), ["a.c:16:8 division-by-zero"]);
}

#[test]
fn a_library_that_gives_up_leaves_a_gap() {
    let folder = Folder::with(&[
        ("screen.c", "#include <stdlib.h>\nvoid open_screen(void) { exit(1); }\n"),
        ("a.c", "void open_screen(void);\nint main(void) { open_screen(); }\n"),
    ]);
    let library = folder.path("screen.o");
    let mut compile = Command::new("cc");
    assert!(
        compile.arg("-c").arg(folder.path("screen.c")).arg("-o").arg(&library).status().unwrap().success()
    );
    fs::remove_file(folder.path("screen.c")).unwrap();
    let report = folder.check(0, &["a.c", "--", library.to_str().unwrap()]);
    assert_eq!(report["gaps"][0]["message"], "`open_screen` ends the program in the sandbox");
}

#[test]
fn a_function_that_a_macro_renames_is_found() {
    let folder = Folder::with(&[
        ("api.h", "#  define pick lib_pick\nint pick(int at);\n"),
        ("lib.c", "#include \"api.h\"\nint pick(int at) { static int all[4]; return all[at]; }\n"),
        ("main.c", "#include \"api.h\"\nint main(void) { return pick(4); }\n"),
        (".git/HEAD", ""),
    ]);
    assert_eq!(places(&folder.check(1, &["main.c"])), ["lib.c:2:46 out-of-bounds"]);
}

#[test]
fn code_is_the_projects_however_its_header_is_found() {
    let header = "void mark(int c);\nstatic inline int half(int c) { return 8 / c; }\n";
    let main = "#include <stdio.h>\n#include <lib.h>\nint main(void) { int c = getchar(); mark(c); return half(c); }\n";
    let flags = ["-isystem include", "-idirafter include", "-iprefix ./ -iwithprefixbefore include"]
        .map(|flag| format!("cc {flag}"));
    for compiler in
        flags.iter().map(String::as_str).chain(["env CPATH=other:include cc", "C_INCLUDE_PATH=include cc"])
    {
        let folder = Folder::with(&[("src/lib.c", LIBRARY), ("app/main.c", main), ("include/lib.h", header)]);
        let command = |file: &str| format!("{compiler} -DSIZE=9 -c {file}");
        folder.database(&[("src/lib.c", &command("src/lib.c")), ("app/main.c", &command("app/main.c"))]);
        assert_eq!(
            places(&folder.check(1, &["app/main.c"])),
            ["lib.h:2:40 division-by-zero", FOUND[0]],
            "{compiler}"
        );
    }
}

#[test]
fn a_bad_entry_costs_only_its_file() {
    let folder =
        Folder::with(&[("a.c", FAULTY), ("b.c", "int b(void) { return 1; }\n"), ("c.c", "int c;\n")]);
    folder.database(&[("b.c", "cc @gone.rsp -c b.c"), ("c.c", "cc \"open"), ("a.c", "cc -c a.c")]);
    let report = folder.check(1, &[]);
    assert_eq!(gap_kinds(&report), ["not-compiled"; 2]);
    assert!(report["gaps"][0]["message"].as_str().unwrap().contains("gone.rsp"), "{report}");
    folder.run(&["check", "b.c"]).refuses("gone.rsp");
}

#[test]
fn the_last_word_on_wrapping_counts() {
    let text = "int getchar(void);\nint main(void) { return 2147483647 + (getchar() & 1); }\n";
    for (flags, status) in [("-fwrapv -fno-wrapv", 1), ("-fno-wrapv -fwrapv", 0), ("-fno-strict-overflow", 0)]
    {
        let folder = Folder::with(&[("a.c", text)]);
        folder.database(&[("a.c", &format!("cc {flags} -c a.c"))]);
        folder.check(status, &[]);
    }
}

#[test]
fn openmp_is_compiled_and_is_a_gap() {
    let text = "#ifndef _OPENMP\n#error serial\n#endif\nint main(void) {\n#pragma omp parallel\n{}\n}\n";
    let folder = Folder::with(&[("a.c", text)]);
    folder.database(&[("a.c", "gcc -fopenmp -c a.c")]);
    assert_eq!(gap_kinds(&folder.check(0, &[])), ["concurrency"]);
}

#[test]
fn a_program_links_the_copy_that_is_compiled_as_it_is() {
    let folder = Folder::with(&[
        ("table.c", "int table[SIZE];\n"),
        ("small.c", "extern int table[];\nint main(void) { return table[SIZE - 1]; }\n"),
        ("large.c", "extern int table[];\nint main(void) { return table[SIZE - 1]; }\n"),
    ]);
    let command = |size: u32, file: &str| format!("cc -DSIZE={size} -c {file} -o {size}.dir/{file}.o");
    let entries = [(2, "table.c"), (2, "small.c"), (9, "table.c"), (9, "large.c")]
        .map(|(size, file)| (file, command(size, file)));
    folder.database(&entries.each_ref().map(|(file, command)| (*file, command.as_str())));
    assert_eq!(folder.check(0, &[])["complete"], true);
}

#[test]
fn a_named_include_folder_counts_before_a_guessed_one() {
    let source = "#include \"parts.h\"\nint main(void) { int parts = PARTS; return 6 / parts; }";
    let folder = Folder::with(&[
        ("a.c", source),
        ("i/parts.h", "#define PARTS 1\n"),
        ("j/parts.h", "#define PARTS 0\n"),
    ]);
    folder.check(0, &["--", "-Ii"]);
    folder.check(1, &["--", "-Ij", "-Ii"]);
}

#[test]
fn a_build_runs_again_when_a_file_appears_that_it_tests_for() {
    let makefile = "a: a.c\n\tcc -DPARTS=$(if $(wildcard none.cfg),0,1) -o a a.c\n";
    let folder = Folder::with(&[
        ("Makefile", makefile),
        ("a.c", "int main(void) { int parts = PARTS; return 6 / parts; }"),
    ]);
    folder.check(0, &[]);
    folder.write("none.cfg", "");
    folder.check(1, &[]);
}
