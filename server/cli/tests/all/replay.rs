//! `replay`, on witnesses that `check` wrote.

use super::*;

fn witness(folder: &Folder, arguments: &[&str]) -> String {
    folder.check(1, arguments)["findings"][0]["witness"].as_str().unwrap().to_owned()
}

#[test]
fn a_witness_faults_until_the_fix() {
    for compiler in ["gcc", "clang"] {
        let folder = Folder::with(&[("a.c", FAULTY)]);
        let witness = witness(&folder, &["a.c", "--compiler", compiler]);
        folder
            .run(&["replay", &witness])
            .expect(1)
            .prints("in main at")
            .prints("a.c:7")
            .prints("still faults");
        folder.write("a.c", mended());
        folder.run(&["replay", &witness]).expect(0).prints("the fault is gone");
    }
}

#[test]
fn every_kind_of_input_is_replayed() {
    let text = r#"#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
int main(int argc, char **argv) {
    char *mode = getenv("MODE"), byte = 0;
    FILE *file = fopen("settings", "r");
    if (argc < 2 || argv[1][0] != 'a' || !mode || mode[0] != 'e' || !file || fgetc(file) != 'f') return 0;
    if (recv(socket(AF_INET, SOCK_STREAM, 0), &byte, 1, 0) != 1 || byte != 'n' || rand() != 77) return 0;
    char *block = malloc(1);
    free(block);
    return *block;
}"#;
    let folder = Folder::with(&[("a.c", text)]);
    folder.run(&["replay", &witness(&folder, &[])]).expect(1).prints("heap-use-after-free").prints("a.c:11");
}

#[test]
fn what_no_sanitizer_sees_is_not_called_gone() {
    let text = "#include <stdlib.h>\nstatic void start(void) { char *block = malloc(4); block = 0; }\n";
    let folder = Folder::with(&[("a.c", text)]);
    let witness = witness(&folder, &["--entry", "start"]);
    folder.run(&["replay", &witness]).expect(1).prints("still there");
    folder.write("a.c", text.replace("block = 0", "free(block)"));
    folder.run(&["replay", &witness]).expect(0).prints("the fault is gone");
}

#[test]
fn a_replay_stays_in_the_sandbox() {
    let folder = Folder::with(&[("a.c", FAULTY)]);
    let witness = witness(&folder, &[]);
    let escape = format!("syscall(85 /* creat */, {:?}, 0600); char seen", folder.path("escaped"));
    folder.write("a.c", format!("#include <unistd.h>\n{}", FAULTY.replacen("char seen", &escape, 1)));
    folder.run(&["replay", &witness]).expect(1).prints("still faults");
    assert!(!folder.path("escaped").exists());
}

#[test]
fn debug_stops_on_the_faulting_line() {
    let folder = Folder::with(&[("a.c", FAULTY), ("commands", "print c >= 128\nkill\nquit\n")]);
    let mut command = folder.command(&["replay", &witness(&folder, &[]), "--debug"]);
    let ran = Ran::of(command.stdin(fs::File::open(folder.path("commands")).unwrap()));
    ran.expect(1).prints("seen[c] = 1;").prints("$1 = 1");
}

#[test]
fn a_folder_that_is_no_witness_is_refused() {
    Folder::with(&[]).run(&["replay", "."]).refuses("cannot read the witness");
}

#[test]
fn a_fix_that_leaves_by_exit_is_no_fault() {
    let folder = Folder::with(&[("a.c", FAULTY)]);
    let witness = witness(&folder, &[]);
    folder.write("a.c", "#include <unistd.h>\nint main(void) { _exit(0); }\n");
    folder.run(&["replay", &witness]).expect(0).prints("the fault is gone");
}

#[test]
fn the_environment_are_played_in_a_replay_too() {
    for (text, compiler) in [
        (include_str!("../../../../test-suites/programs/surroundings/terminal.c"), "gcc"),
        (include_str!("../../../../test-suites/programs/surroundings/sorted_folder.c"), "clang"),
        (include_str!("../../../../test-suites/programs/surroundings/client.c"), "clang"),
    ] {
        let folder = Folder::with(&[("a.c", text)]);
        let witness = witness(&folder, &["a.c", "--compiler", compiler, "--max-paths", "100"]);
        folder.run(&["replay", &witness]).expect(1).prints("the sanitizer build faults");
    }
}

#[test]
fn a_function_with_letters_beyond_ascii_replays() {
    let folder = Folder::with(&[(
        "a.c",
        "static int sizes[4];\nint größe(int at) { return at < 0 || at > 4 ? 0 : sizes[at]; }\n",
    )]);
    let report = folder.check(1, &["a.c"]);
    folder.run(&["replay", report["findings"][0]["witness"].as_str().unwrap()]).expect(1);
}
