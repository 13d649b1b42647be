//! A program is checked with the code that its build really links.

use super::*;

const MAIN: &str = "#include <stdio.h>\nint get(int);\n\
                    int main(void) { int at = getchar(); return at >= 0 && at < 8 ? get(at) : 0; }\n";
const SHORT: &str = "static int table[4];\nint get(int at) { return table[at]; }\n";
const LONG: &str = "static int table[8];\nint get(int at) { return table[at]; }\n";
const FOUND: [&str; 1] = ["short.c:2:26 out-of-bounds"];
const CMAKE: &str = "cmake_minimum_required(VERSION 3.13)\nproject(p C)\n";

/// `main` calls a hook that only the constructor of `plugin.c` sets.
const PLUGIN: [(&str, &str); 2] = [
    (
        "main.c",
        "#include <stdio.h>\nint (*hook)(int);\nint main(void) { return hook ? hook(getchar() & 7) : 0; }\n",
    ),
    (
        "plugin.c",
        "extern int (*hook)(int);\nstatic int table[4];\nstatic int get(int at) { return table[at]; }\n\
         __attribute__((constructor)) static void start(void) { hook = get; }\n",
    ),
];

fn with_two_tables(build: (&str, &str)) -> Folder {
    Folder::with(&[("main.c", MAIN), ("short.c", SHORT), ("long.c", LONG), build])
}

fn errors(report: &Value) -> usize {
    report["findings"].as_array().unwrap().iter().filter(|finding| finding["severity"] == "error").count()
}

#[test]
fn each_program_of_one_main_is_checked() {
    let folder = with_two_tables((
        "Makefile",
        "all: a b\na: main.o long.o\n\tcc -o $@ $^\nb: main.o short.o\n\tcc -o $@ $^\n",
    ));
    assert_eq!(places(&folder.check(1, &["main.c"])), FOUND);
}

#[test]
fn the_first_library_that_has_a_symbol_gives_it() {
    for kind in ["STATIC", "SHARED"] {
        for (order, status) in [("short long", 1), ("long short", 0)] {
            let build = format!(
                "{CMAKE}add_library(short {kind} short.c)\nadd_library(long {kind} long.c)\n\
                 add_executable(p main.c)\ntarget_link_libraries(p {order})\n"
            );
            let report = with_two_tables(("CMakeLists.txt", &build)).check(status, &["main.c"]);
            assert_eq!((places(&report).len(), &report["complete"]), (status as usize, &true.into()));
        }
    }
}

#[test]
fn a_constructor_that_nothing_refers_to_runs_if_it_is_linked() {
    let links = [
        ("-Wl,--whole-archive libp.a -Wl,--no-whole-archive", 1),
        ("-Wl,--no-as-needed ./libp.so", 1),
        ("libp.a", 0),
    ];
    for (link, status) in links {
        let folder = Folder::with(&PLUGIN);
        let steps = "cc -fPIC -c plugin.c\n\tar rcs libp.a plugin.o\n\tcc -shared -o libp.so plugin.o";
        folder.write("Makefile", format!("p:\n\t{steps}\n\tcc -o p main.c {link}\n"));
        assert_eq!(errors(&folder.check(status, &["main.c"])), status as usize, "{link}");
    }
}

#[test]
fn a_database_shows_the_objects_of_a_target() {
    let folder = Folder::with(&PLUGIN);
    folder.write("CMakeLists.txt", format!("{CMAKE}add_executable(p main.c plugin.c)\n"));
    let configure = || {
        let arguments = ["-S", ".", "-B", "build", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"];
        Ran::of(Command::new("cmake").args(arguments).current_dir(folder.path(""))).expect(0);
    };
    configure();
    let report = folder.check(1, &["main.c"]);
    assert_eq!((places(&report), gap_kinds(&report)), (vec!["plugin.c:3:33 out-of-bounds".into()], vec![]));

    folder.write("CMakeLists.txt", format!("{CMAKE}add_executable(p main.c)\n"));
    folder.run(&["check", "main.c"]).prints("compile_commands.json is older than CMakeLists.txt");
    configure();
    assert_eq!(folder.check(0, &["main.c"])["complete"], true);
}

#[test]
fn a_wrapped_symbol_leads_to_its_wrapper() {
    let makefile = "p: main.o short.o mock.o\n\tcc -Wl,--wrap=get,--wrap=getchar -o $@ $^\n";
    let folder = with_two_tables(("Makefile", makefile));
    let mock = |mask: u32| {
        format!(
            "int __real_get(int), __real_getchar(void);\nint __wrap_get(int at) {{ return __real_get(at & {mask}); }}\n\
             int __wrap_getchar(void) {{ return __real_getchar() - '0'; }}\n"
        )
    };
    folder.write("mock.c", mock(3));
    assert_eq!(folder.check(0, &["main.c"])["complete"], true);
    folder.write("mock.c", mock(4));
    let report = folder.check(1, &["main.c"]);
    assert_eq!(places(&report), FOUND);
    let input = report["findings"][0]["input"][0]["text"].as_str().unwrap();
    assert!(("4".."8").contains(&input.trim_matches('"')), "{input}");
    let witness = report["findings"][0]["witness"].as_str().unwrap();
    folder.run(&["replay", witness]).expect(1).prints("still faults");
    folder.write("mock.c", mock(3));
    folder.run(&["replay", witness]).expect(0).prints("the fault is gone");
}

#[test]
fn what_plays_the_environment_does_not_answer_the_runtime() {
    let text = "#include <unistd.h>
        static int own(void) { __asm__ volatile(\"xchg %ax, %ax\"); return getppid() + getpid(); }
        int main(void) { own(); return 1 / (getpid() != 77); }";
    let report = Folder::with(&[("a.c", text)]).check(1, &[]);
    assert_eq!(report["findings"][0]["kind"], "division-by-zero");
}
