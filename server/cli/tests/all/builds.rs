//! Projects with no compilation database, whose own builds tell how they are compiled.

use super::*;

/// It has a fault on line 6 only if the build makes `config.h` and defines `LOOSE`.
const MAIN: &str = "#include <stdio.h>\n#include \"config.h\"\nstatic int table[SIZE];\nint main(void) {\n\
                    int at = getchar();\nreturn at >= 0 && at < SIZE + LOOSE ? table[at] : 0;\n}\n";
const FOUND: [&str; 1] = ["main.c:6:39 out-of-bounds"];
const LEARNING: &str = "learning the project's build";

const CMAKE: &str = "cmake_minimum_required(VERSION 3.13)\nproject(p C)\nset(SIZE 4)\n\
                     configure_file(config.h.in config.h)\nadd_executable(p src/main.c)\n\
                     target_include_directories(p PRIVATE ${PROJECT_BINARY_DIR})\n\
                     target_compile_definitions(p PRIVATE LOOSE=1)\n";
const MAKEFILE: &str = "p: src/main.c src/config.h\n\t$(CC) -O2 -DLOOSE=1 -o $@ $<\n\
                        src/config.h: size\n\techo \"#define SIZE $$(cat size)\" > $@\n";

fn with_make() -> Folder {
    Folder::with(&[("src/main.c", MAIN), ("Makefile", MAKEFILE), ("size", "4")])
}

/// A complete check that finds the fault in the user's own file, and leaves the project as it was.
#[track_caller]
fn finds_the_fault(folder: &Folder, arguments: &[&str]) -> Value {
    let before = folder.listing();
    let report = folder.check(1, arguments);
    assert_eq!(
        (places(&report), &report["complete"]),
        (FOUND.map(String::from).to_vec(), &true.into()),
        "{report}"
    );
    assert_eq!(report["findings"][0]["file"], folder.path("src/main.c").to_str().unwrap());
    assert!(before == folder.listing());
    report
}

fn builds_again(folder: &Folder, status: i32) -> bool {
    folder.run(&["check"]).expect(status).err.contains(LEARNING)
}

#[test]
fn cmake_is_configured() {
    let folder = Folder::with(&[
        ("src/main.c", MAIN),
        ("CMakeLists.txt", CMAKE),
        ("config.h.in", "#define SIZE @SIZE@\n"),
    ]);
    finds_the_fault(&folder, &[]);
    finds_the_fault(&folder, &["src/main.c"]);
    folder.write("config.h.in", "#define SIZE 256\n#undef LOOSE\n#define LOOSE 0\n");
    assert!(builds_again(&folder, 0) && !builds_again(&folder, 0));
}

#[test]
fn cmake_makes_what_a_custom_command_generates() {
    let generated = "add_custom_command(OUTPUT config.h COMMAND maker > config.h DEPENDS maker)\n\
                     add_executable(maker maker.c)\nadd_executable(p src/main.c config.h)";
    let lists =
        CMAKE.replace("configure_file(config.h.in config.h)\nadd_executable(p src/main.c)", generated);
    let constructor = "#include <stdio.h>\nint main(void) { return puts(\"#define SIZE 4\") < 0; }\n";
    finds_the_fault(
        &Folder::with(&[("src/main.c", MAIN), ("CMakeLists.txt", &lists), ("maker.c", constructor)]),
        &[],
    );
}

#[test]
fn meson_is_configured_with_the_users_options() {
    let build = "project('p', 'c')\nconfigure_file(output: 'config.h', configuration: {'SIZE': 4})\n\
                 executable('p', 'src/main.c', c_args: '-DLOOSE=' + get_option('loose'))\n";
    let options = "option('loose', type: 'string', value: '0')\n";
    let folder =
        Folder::with(&[("src/main.c", MAIN), ("meson.build", build), ("meson_options.txt", options)]);
    assert_eq!(folder.check(0, &[])["complete"], true);
    finds_the_fault(&folder, &["--build-argument", "-Dloose=1"]);
}

#[test]
fn autotools_are_bootstrapped_and_libtools_libraries_are_followed() {
    let configure = "AC_INIT([p], [1])\nAM_INIT_AUTOMAKE([foreign subdir-objects])\nAC_PROG_CC\nLT_INIT\n\
                     AC_DEFINE([SIZE], [4], [Size])\nAC_CONFIG_HEADERS([config.h])\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n";
    let makefile = "bin_PROGRAMS = p\np_SOURCES = start.c\np_LDADD = libp.la\nlib_LTLIBRARIES = libp.la\n\
                    libp_la_SOURCES = src/main.c\nlibp_la_CPPFLAGS = -DLOOSE=1 -Dmain=run\n";
    let start = "int run(void);\nint main(void) { return run(); }\n";
    let files =
        [("src/main.c", MAIN), ("start.c", start), ("configure.ac", configure), ("Makefile.am", makefile)];
    finds_the_fault(&Folder::with(&files), &[]);
}

#[test]
fn a_recursive_make_is_followed_whatever_it_calls_its_compiler() {
    let inner =
        "p: main.c\n\techo '#define SIZE 4' > config.h\n\tenv CPATH=../extra ../tools/build -c main.c\n";
    let folder = Folder::with(&[
        ("src/main.c", MAIN),
        ("extra/loose.h", "#define LOOSE 1\n"),
        ("Makefile", "help:\n\t@echo try make all\nall:\n\tcd src && $(MAKE)\n"),
        ("src/Makefile", inner),
    ]);
    folder.script("tools/build", "exec /usr/bin/cc -include loose.h \"$@\"");
    finds_the_fault(&folder, &[]);
}

#[test]
fn a_compiler_that_is_not_installed_gives_way_to_cc() {
    let folder = with_make();
    folder.write("Makefile", format!("CC = gcc-2.95\n{MAKEFILE}"));
    finds_the_fault(&folder, &[]);
}

#[test]
fn a_tree_that_is_built_already_still_shows_its_commands() {
    let folder = with_make();
    Ran::of(Command::new("make").current_dir(folder.path(""))).expect(0);
    finds_the_fault(&folder, &[]);
}

#[test]
fn the_build_runs_again_only_when_an_input_changes() {
    let folder = with_make();
    assert!(builds_again(&folder, 1));
    folder.write("src/main.c", MAIN.replace(" + LOOSE", ""));
    folder.write("report.json", "{}");
    assert!(!builds_again(&folder, 0), "an edit is seen with no new build");
    folder.write("src/main.c", MAIN);
    folder.write("size", "300");
    assert!(builds_again(&folder, 0));
    folder.write("src/new.c", "int added;\n");
    assert!(builds_again(&folder, 0) && !builds_again(&folder, 0));
}

#[test]
fn a_generators_source_is_an_input() {
    let makefile =
        "p: src/main.c config.h\n\t$(CC) -I. -DLOOSE=1 -o $@ $<\nconfig.h: maker\n\t./maker > $@\n";
    let constructor = "#include <stdio.h>\n#include \"size.h\"\nint main(void) { printf(\"#define SIZE %d\\n\", WANTED); }\n";
    let folder = Folder::with(&[
        ("src/main.c", MAIN),
        ("Makefile", makefile),
        ("maker.c", constructor),
        ("size.h", "#define WANTED 4\n"),
    ]);
    finds_the_fault(&folder, &[]);
    folder.write("src/main.c", format!("{MAIN}\n"));
    assert!(!builds_again(&folder, 1));
    folder.write("size.h", "#define WANTED 300\n");
    assert!(builds_again(&folder, 0));
}

#[test]
fn a_build_that_fails_is_one_gap_with_its_cause_and_flags_are_guessed() {
    let lists =
        "cmake_minimum_required(VERSION 3.13)\nproject(p C)\nmessage(FATAL_ERROR \"libfrob is missing\")\n";
    let folder = Folder::with(&[
        ("src/main.c", MAIN),
        ("CMakeLists.txt", lists),
        ("other/config.h", "#define SIZE 4\n#define LOOSE 1\n"),
    ]);
    let report = folder.check(1, &[]);
    assert_eq!((places(&report), gap_kinds(&report)), (FOUND.map(String::from).to_vec(), vec!["build"]));
    assert!(report["gaps"][0]["message"].as_str().unwrap().contains("libfrob is missing"), "{report}");
    assert!(!builds_again(&folder, 1));
    assert_eq!(folder.check(1, &["--build", "off"])["complete"], true);
}

#[test]
fn the_next_system_is_tried_when_one_fails() {
    let folder = with_make();
    folder.write("CMakeLists.txt", "this is no CMake\n");
    finds_the_fault(&folder, &[]);
}

#[test]
fn a_build_below_the_projects_folder_is_found() {
    let folder = Folder::with(&[
        (".git/HEAD", ""),
        ("code/src/main.c", MAIN),
        ("code/Makefile", MAKEFILE),
        ("code/size", "4"),
    ]);
    assert_eq!(places(&folder.check(1, &[])), FOUND);
}

#[test]
fn each_program_links_what_its_build_links() {
    let makefile = "all: small large\nsmall: small.o pick.o ready.o\n\t$(CC) -o $@ $^\nlarge: large.o libwide.a\n\t$(CC) -o $@ $< -L. -lwide\n\
                    libwide.a: pick.c\n\t$(CC) -DWIDE -c -o wide.o $<\n\tar rc $@ wide.o\n";
    let pick =
        "#ifdef WIDE\nint table[8];\n#else\nint table[4];\n#endif\nint pick(int at) { return table[at]; }\n";
    let folder = Folder::with(&[
        ("Makefile", makefile),
        ("pick.c", pick),
        ("mock.c", "int pick(int at) { return at == 7 ? *(int *)0 : 0; }\n"),
        (
            "ready.c",
            "extern int divisor;\n__attribute__((constructor)) static void ready(void) { divisor = 1; }\n",
        ),
        ("small.c", "int pick(int), divisor;\nint main(void) { return pick(3) / divisor; }\n"),
        ("large.c", "int pick(int);\nint main(void) { return pick(7); }\n"),
    ]);
    for program in ["small.c", "large.c"] {
        assert_eq!(folder.check(0, &[program])["complete"], true, "{program}");
    }
    folder.write("small.c", "int pick(int), divisor;\nint main(void) { return pick(7) / divisor; }\n");
    assert_eq!(places(&folder.check(1, &["small.c"])), ["pick.c:6:27 out-of-bounds"]);
}

#[test]
fn a_fuzz_target_that_the_build_lacks_reaches_the_library() {
    let target = "#include <lib.h>\nint LLVMFuzzerTestOneInput(const char *data, unsigned long size) {\n\
                  for (unsigned long at = 0; at < size && at < 1; at++) pick(data[at] & 7);\nreturn 0; }\n";
    let folder = Folder::with(&[
        ("Makefile", "lib.o: src/lib.c\n\t$(CC) -std=c89 -DSIZE=7 -c $<\n"),
        ("src/lib.h", "int pick(int at);\n"),
        ("src/lib.c", "#include \"lib.h\"\nint table[SIZE];\nint pick(int at) { return table[at]; }\n"),
        ("test/fuzz/target.c", target),
    ]);
    for path in [".", "test/fuzz/target.c", "src/lib.c"] {
        let report = folder.check(1, &[path]);
        assert_eq!(places(&report), ["lib.c:3:27 out-of-bounds"], "{path}");
        assert_eq!(report["findings"][0]["severity"], "error", "{path}");
    }
}

#[test]
fn a_witness_replays_once_the_cache_is_gone() {
    let folder = with_make();
    let in_cache = |name: &str, arguments: &[&str]| {
        Ran::of(folder.command(arguments).env("XDG_CACHE_HOME", folder.temporary.path().join(name)))
    };
    let report = in_cache("first", &["check", "--format", "json"]).expect(1).json();
    fs::remove_dir_all(folder.temporary.path().join("first")).unwrap();
    let replay = ["replay", report["findings"][0]["witness"].as_str().unwrap()];
    in_cache("second", &replay).expect(1).prints("still faults");
    folder.write("size", "300");
    in_cache("second", &replay).expect(0);
}

#[test]
fn file_names_are_those_of_the_real_build() {
    let main = "#include <string.h>\n#include \"near.h\"\nint main(void) { char name[NEAR]; strcpy(name, __FILE__); return name[0]; }\n";
    let folder = Folder::with(&[
        ("real/main.c", main),
        ("real/near.h", "#define NEAR 2\n"),
        ("link/near.h", "#define NEAR 9\n"),
    ]);
    std::os::unix::fs::symlink("../real/main.c", folder.path("link/m.c")).unwrap();
    folder.write("Makefile", "p:\n\t$(CC) link/m.c\n");
    assert_eq!(folder.check(0, &[])["complete"], true);
    folder.database(&[("link/m.c", "cc -c link/m.c")]);
    assert_eq!(folder.check(0, &[])["complete"], true);
    folder.database(&[("link/m.c", "cc -c ./link/m.c")]);
    assert_eq!(places(&folder.check(1, &[])), ["main.c:3:35 out-of-bounds"]);
}

/// It has a fault only once `size` is over 4.
fn with_generated_table() -> Folder {
    let makefile = "p: main.c table.c\n\t$(CC) -o $@ $^\n\
                    table.c: size\n\techo \"int t[4]; int get(void) { return t[$$(cat size) - 1]; }\" > $@\n";
    Folder::with(&[
        ("main.c", "int get(void);\nint main(void) { return get(); }\n"),
        ("Makefile", makefile),
        ("size", "4"),
    ])
}

fn run_in(folder: &Folder, line: &str) {
    Ran::of(Command::new("sh").args(["-c", line]).current_dir(folder.path(""))).expect(0);
}

#[test]
fn a_tree_that_is_built_already_follows_its_generators_input() {
    let folder = with_generated_table();
    run_in(&folder, "make");
    assert!(builds_again(&folder, 0));
    folder.write("main.c", "int get(void);\nint main(void) { return !get(); }\n");
    assert!(!builds_again(&folder, 0));
    folder.write("size", "5");
    assert!(builds_again(&folder, 1));
}

#[test]
fn a_change_of_what_a_source_is_made_from_is_a_change() {
    let folder = with_generated_table();
    run_in(&folder, "git init -q && git add . && git -c user.name=a -c user.email=a@b.invalid commit -qm a");
    folder.write("notes", "");
    folder.run(&["check", "--changed-since", "HEAD"]).expect(0).prints("left out 1 program");
    folder.write("size", "5");
    assert_eq!(places(&folder.check(1, &["--changed-since", "HEAD"])).len(), 1);
}

#[test]
fn a_baseline_for_a_generated_file_holds_in_another_checkout() {
    let [first, second] = [(); 2].map(|()| with_generated_table());
    [&first, &second].iter().for_each(|folder| folder.write("size", "5"));
    first.run(&["baseline"]).expect(0).prints("accepts 1 finding");
    second.check(1, &[]);
    let name = "breachpoint-baseline.json";
    second.write(name, fs::read(first.path(name)).unwrap());
    second.check(0, &[]);
}

#[test]
fn variables_and_links_that_the_build_reads_are_inputs() {
    let makefile = "include chosen.mk\nLOOSE ?= 0\np: src/main.c\n\t$(CC) -DSIZE=4 -DLOOSE='($(LOOSE)+$(MORE))' -o $@ $<\n";
    let folder = Folder::with(&[("src/main.c", MAIN), ("src/config.h", ""), ("Makefile", makefile)]);
    run_in(&folder, "echo MORE=0 > none.mk && echo MORE=1 > one.mk && ln -s none.mk chosen.mk");
    folder.check(0, &[]);
    Ran::of(folder.command(&["check"]).env("LOOSE", "1")).expect(1);
    folder.check(0, &[]);
    run_in(&folder, "ln -sf one.mk chosen.mk");
    finds_the_fault(&folder, &[]);
}
