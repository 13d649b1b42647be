//! Programs that misbehave and surroundings that fail. Each costs a path or gives a clear error.

use std::process::Child;
use std::time::Duration;

use super::*;

/// It has a fault on line 3 that is found at once, and a search that never ends.
const ENDLESS: &str = "#include <stdio.h>\nint main(void) { unsigned long h = 1; int c; char t[2] = {0};\n\
    t[getchar() == 'x' ? 2 : 0] = 0;\n\
    while ((c = getchar()) != EOF) { if (c & 1) h = h * 3 + 1; else h = h * 5; } return t[h == 2 ? 2 : 0]; }\n";

fn signal(name: &str, pid: u32) {
    Ran::of(Command::new("sh").args(["-c", &format!("kill -{name} {pid}")])).expect(0);
}

fn descendants(pid: u32) -> Vec<u32> {
    let tasks = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let lists: String = tasks.flat_map(|task| fs::read_to_string(task.path().join("children"))).collect();
    let children = lists.split_whitespace().map(|child| child.parse().unwrap());
    children.flat_map(|child| descendants(child).into_iter().chain([child])).collect()
}

fn eventually(mut holds: impl FnMut() -> bool) {
    assert!((0..12_000).any(|_| holds() || (std::thread::sleep(Duration::from_millis(10)), false).1));
}

/// A check of [`ENDLESS`] that has found its fault and searches on.
fn searching(folder: &Folder) -> Child {
    folder.write("a.c", ENDLESS);
    fs::create_dir(folder.path("tmp")).unwrap();
    let mut command =
        folder.command(&["check", "a.c", "--timeout", "600", "--search", "bfs", "--out", "found"]);
    command.env("TMPDIR", folder.path("tmp")).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    eventually(|| {
        assert_eq!(child.try_wait().unwrap(), None);
        let mut witnesses = fs::read_dir(folder.path("found")).into_iter().flatten().flatten();
        witnesses.any(|item| item.path().join("stdin").exists())
    });
    child
}

fn interrupt(child: Child) -> Ran {
    signal("INT", child.id());
    Ran::from(child.wait_with_output().unwrap())
}

#[test]
fn an_interrupt_prints_what_was_found_and_leaves_nothing() {
    let folder = Folder::with(&[]);
    let child = searching(&folder);
    let started = descendants(child.id());
    assert!(started.len() >= 2, "GDB and the program run");
    interrupt(child).expect(1).prints("a.c:3:1").prints("interrupted");
    let lives =
        |pid: &u32| fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "));
    eventually(|| !started.iter().any(lives));
    let count = |name| fs::read_dir(folder.path(name)).unwrap().count();
    assert_eq!((count("tmp"), count("found")), (0, 1));
}

#[test]
fn a_source_that_changes_meanwhile_is_named() {
    let folder = Folder::with(&[]);
    let child = searching(&folder);
    folder.write("a.c", "int main(void) {}");
    interrupt(child).expect(1).prints("a.c changed during the analysis");
}

#[test]
fn a_program_that_misbehaves_loses_one_path() {
    let mishaps = [
        ("((void (*)(void))8)();", Some("crash")),
        ("for (unsigned long i = 1; i; i++) puts(\"more and more\");", None),
        (
            "void **last = 0, **next; while ((next = malloc(1 << 24))) *next = last, last = next; _Exit(1);",
            None,
        ),
        ("syscall(62 /* kill */, getpid(), 9);", None),
    ];
    for (mishap, kind) in mishaps {
        let text = format!(
            "#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>\nint main(void) {{ int c = getchar();\n\
             if (c == EOF) {{ {mishap} }}\nreturn 7 / (c - 'x'); }}\n"
        );
        let report = Folder::with(&[("a.c", &text)]).check(1, &["--timeout", "6"]);
        let found = places(&report);
        assert_eq!(found.last().unwrap(), "a.c:6:8 division-by-zero", "{mishap}");
        assert_eq!(found.len(), 1 + kind.iter().len(), "{mishap}: {found:?}");
        assert!(kind.is_none_or(|kind| found[0].ends_with(kind)), "{mishap}: {found:?}");
    }
}

#[test]
fn a_missing_or_dying_debugger_is_named() {
    let folder = Folder::with(&[("a.c", FAULTY)]);
    let with_path = |path: &str| Ran::of(folder.command(&["check"]).env("PATH", path));
    with_path("/nonexistent").refuses("sudo apt install gdb");

    folder.script("bin/gdb", "read -r command; kill -KILL $$");
    with_path(&format!("{}:{}", folder.path("bin").display(), std::env::var("PATH").unwrap()))
        .refuses("GDB failed: it ended unexpectedly");
}

#[test]
fn output_that_cannot_be_written_is_an_error() {
    let folder = Folder::with(&[("a.c", FAULTY), ("file", "")]);
    let full = fs::OpenOptions::new().write(true).open("/dev/full").unwrap();
    Ran::of(folder.command(&["check"]).stdout(full)).refuses("No space left on device");
    folder.run(&["check", "--out", "file/found"]).refuses("cannot write a witness under file/found");
    Ran::of(folder.command(&["check"]).env("XDG_CACHE_HOME", folder.path("file")))
        .refuses("cannot write to the cache");
}

#[test]
fn runs_side_by_side_share_a_cache_and_a_damaged_one_is_rebuilt() {
    let folder = Folder::with(&[("a.c", FAULTY)]);
    let check = || {
        let mut command = folder.command(&["check", "--format", "json", "--out", "found"]);
        let report = Ran::of(command.env("XDG_CACHE_HOME", folder.path("cache"))).expect(1).json();
        assert_eq!(places(&report), ["a.c:7:9 out-of-bounds"]);
        assert_eq!(report["findings"][0]["function"], "main");
    };
    std::thread::scope(|scope| _ = [scope.spawn(check), scope.spawn(check), scope.spawn(check)]);
    assert_eq!(fs::read_dir(folder.path("found")).unwrap().count(), 1);

    // A changed name still decodes and still runs.
    let mut damaged = 0;
    for item in walkdir::WalkDir::new(folder.path("cache")).into_iter().flatten() {
        let Ok(mut bytes) = fs::read(item.path()) else { continue };
        if let Some(at) = bytes.windows(4).position(|name| name == b"main") {
            bytes[at] = b'p';
            fs::write(item.path(), bytes).unwrap();
            damaged += 1;
        }
    }
    assert!(damaged >= 3, "the unit, the runtime and the program are cached");
    check();
}

#[test]
fn a_file_that_is_named_like_one_of_the_runtimes_does_not_replace_it() {
    let folder = Folder::with(&[("start.c", FAULTY)]);
    Ran::of(folder.command(&["check"]).env("XDG_CACHE_HOME", folder.temporary.path().join("cache")))
        .expect(1);
}

#[test]
fn the_programs_text_never_acts_on_a_terminal() {
    let text = "#include <stdio.h>\n#include <stdlib.h>\nint main(void) { char t[2] = {0};\n\
                if (getenv(\"\\033[2J\") && fopen(\"\\033]0;\\302\\233\\a\", \"r\") && getchar() == 27)\n\
                /* \x1b[31m \u{202e} */ t[2] = 1;\nreturn t[0]; }\n";
    let folder = Folder::with(&[("a\x1b[1m.c", text), ("b\x1b[1m.c", "#error \x1b[2J\n")]);
    let witness = folder.check(1, &[])["findings"][0]["witness"].as_str().unwrap().to_owned();
    let commands: [(&[&str], i32); 6] = [
        (&["check"], 1),
        (&["check", "--format", "json"], 1),
        (&["check", "--format", "sarif"], 1),
        (&["check", "b\x1b[1m.c"], 2),
        (&["explain", "a\x1b[1m.c"], 0),
        (&["replay", &witness], 1),
    ];
    for (arguments, status) in commands {
        // With colour forced, nothing is stripped on the way out. Our own colours never clear or retitle.
        let ran = Ran::of(folder.command(arguments).env("CLICOLOR_FORCE", "1").env_remove("NO_COLOR"))
            .expect(status);
        let all = ran.out + &ran.err;
        for harmful in ["\x1b[2J", "\x1b]", "\x1b[1m.c", "\x1b[31m ", "\u{9b}", "\x07", "\u{202e}"] {
            assert!(!all.contains(harmful), "{arguments:?} prints {harmful:?}: {all:?}");
        }
    }
}

#[test]
fn a_projects_files_reach_neither_the_sandbox_nor_gdb() {
    let folder = Folder::with(&[("a.c", FAULTY), ("commands", "kill\nquit\n")]);
    folder.write(".gdbinit", format!("shell touch {:?}\n", folder.path("ran")));
    folder.write("home/.gdbinit", "set auto-load safe-path /\n");
    let at_home = |arguments: &[&str]| {
        let commands = fs::File::open(folder.path("commands")).unwrap();
        Ran::of(folder.command(arguments).env("HOME", folder.path("home")).stdin(commands)).expect(1)
    };
    let report = at_home(&["check", "--format", "json"]).json();
    at_home(&["replay", report["findings"][0]["witness"].as_str().unwrap(), "--debug"]).prints("(gdb)");
    assert!(!folder.path("ran").exists());

    for (key, complaint) in [("no-sandbox = true", "only --no-sandbox"), ("out = '.'", "unknown key `out`")] {
        folder.write("breachpoint.toml", key);
        folder.run(&["check"]).refuses(complaint);
    }
}

#[test]
fn files_beyond_the_limits_are_refused() {
    let nested = format!("int main(void) {{ return {}0{}; }}", "(".repeat(30_000), ")".repeat(30_000));
    let folder = Folder::with(&[("deep.c", &nested), ("binary.c", "\x7fELF\0\0\x01")]);
    fs::File::create(folder.path("huge.c")).unwrap().set_len(1 << 30).unwrap();
    folder.run(&["check", "huge.c"]).refuses("larger than the limit of 128 MiB");
    folder.run(&["check", "deep.c"]).refuses("nested deeper than the limit");
    folder.run(&["check", "binary.c"]).refuses("does not compile");
}

#[test]
fn a_debugger_that_stops_answering_is_an_error() {
    let folder = Folder::with(&[("a.c", FAULTY)]);
    folder.script("bin/gdb", "exec sleep 600");
    let path = format!("{}:{}", folder.path("bin").display(), std::env::var("PATH").unwrap());
    Ran::of(folder.command(&["check"]).env("PATH", path)).refuses("it has stopped answering");
}

#[test]
fn a_limited_address_space_is_enough_or_is_refused() {
    let folder = Folder::with(&[("a.c", FAULTY)]);
    let within = |limit: &str| {
        let (ours, mut shell) = (folder.command(&[]), std::process::Command::new("sh"));
        shell.args(["-c", "ulimit -v $1 && exec \"$0\" check"]).arg(ours.get_program()).arg(limit);
        let variables = ours.get_envs().filter_map(|(name, value)| Some((name, value?)));
        Ran::of(shell.envs(variables).current_dir(folder.path("")))
    };
    within("4000000").expect(1).prints("out-of-bounds");
    within("1500000").refuses("`ulimit -v` is 1500000");
}

#[test]
fn sarif_spells_out_control_bytes_and_ranks_its_rules() {
    let text = "#include <stdio.h>\nint main(void) { int n = getchar(); if (n != '\x1b') return 0; return 1 / (n - 27); }";
    let sarif = Folder::with(&[("a.c", text)]).run(&["check", "--format", "sarif"]).expect(1);
    assert!(!sarif.out.contains("\\u001b") && sarif.out.contains("u{{1b}}"), "{}", sarif.out);
    assert_eq!(
        sarif.json()["runs"][0]["tool"]["driver"]["rules"][0]["properties"]["security-severity"],
        "7.5"
    );
}
