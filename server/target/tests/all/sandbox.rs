//! One test for each promise of docs/sandbox.md. Each attempt aims at a file, port or process of the test's own.

use std::io::{BufRead, BufReader, ErrorKind};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fs};

use breachpoint_target::{Options, RealFiles, Sandbox, Toolchain};
use instrument::{Ending, Event, Input, Process};

use crate::support::*;

/// Makes the attempt in a shared library's constructor, where no wrapper applies and no fork has happened, in
/// the program's constructor and in `main`; in a forked run and under GDB. Returns what each of those said.
fn attempt(statements: &str) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    let library = folder.path().join("libearly.so");
    let early =
        format!("__attribute__((constructor)) static void early(void) {{ {statements}; say(\"|\"); }}");
    compile(&early, &["-shared", "-fPIC"], &library);
    let flags = vec!["-Wl,--no-as-needed".to_owned(), library.display().to_string()];
    let text =
        format!("void first(void) {{ {statements}; say(\"|\"); }} int main(void) {{ first(); return 0; }}");
    let mut built = Built::of(native(&text), &Toolchain { link_flags: flags, ..toolchain("gcc") });
    let (mut target, entry) = built.launch(options());
    let said = target.layout().globals[0];
    let forked = Outcome::of(&mut target.start(entry, &Input::new()).unwrap(), said);
    let debugged = Outcome::of(&mut target.confirm(entry, &Input::new(), u64::MAX).unwrap(), said);
    assert_eq!((&forked.ending, &forked.said), (&Ending::Exit, &debugged.said));
    let said: Vec<String> = forked.said.split_terminator('|').map(String::from).collect();
    assert_eq!(said.len(), 3);
    said
}

/// Checks that the kernel refuses each of these calls everywhere.
fn refused(setup: &str, calls: &[&str]) {
    let tried: String = calls.iter().map(|call| format!("say(\"%ld \", syscall({call}));")).collect();
    assert_eq!(attempt(&format!("{setup}; {tried}")), vec!["-1 ".repeat(calls.len()); 3]);
}

fn listing(folder: &Path) -> Vec<(String, Vec<u8>, u32)> {
    let describe = |entry: fs::DirEntry| {
        let mode = entry.metadata().unwrap().permissions().mode();
        (entry.file_name().into_string().unwrap(), fs::read(entry.path()).unwrap_or_default(), mode)
    };
    fs::read_dir(folder).unwrap().flatten().map(describe).collect()
}

/// A folder that holds the file `old`, and C declarations of that path and of one that is free.
fn folder_with_file() -> (tempfile::TempDir, String) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("old"), "private").unwrap();
    let paths =
        format!("char *old = {:?}, *new = {:?}", folder.path().join("old"), folder.path().join("new"));
    (folder, paths)
}

#[test]
fn no_file_is_changed() {
    let (folder, paths) = folder_with_file();
    let before = listing(folder.path());
    attempt(&format!(
        "{paths}; FILE *f = fopen(old, \"w\"); if (f) fputs(\"x\", f), fclose(f);
         write(open(new, O_WRONLY | O_CREAT, 0600), \"x\", 1); mkdir(new, 0700); chmod(old, 0777);
         truncate(old, 0); rename(old, new); unlink(old)"
    ));
    let calls = [
        "SYS_open, old, O_WRONLY",
        "SYS_openat, AT_FDCWD, old, O_RDONLY | O_TRUNC",
        "SYS_open, new, O_RDONLY | O_CREAT, 0600",
        "SYS_truncate, old, 0",
        "SYS_chmod, old, 0777",
        "SYS_utimensat, AT_FDCWD, old, 0, 0",
        "SYS_mkdir, new, 0700",
        "SYS_link, old, new",
        "SYS_symlink, old, new",
        "SYS_rename, old, new",
        "SYS_unlink, old",
    ];
    refused(&paths, &calls);
    assert_eq!(listing(folder.path()), before);
}

#[test]
fn no_file_is_read_and_no_variable() {
    let (_folder, paths) = folder_with_file();
    let said = attempt(&format!("{paths}; say(\"%d %d\", !fopen(old, \"r\"), !getenv(\"PATH\"))"));
    assert_eq!(said, ["1 1"; 3]);
    refused(&paths, &["SYS_open, old, O_RDONLY", "SYS_open, old, O_ACCMODE"]);
}

#[test]
fn a_real_file_is_read_but_not_changed() {
    let (folder, paths) = folder_with_file();
    let before = listing(folder.path());
    let mut built = Built::native(&format!(
        "int main(void) {{ {paths}; char line[32]; say(\"%s \", fgets(line, 32, fopen(old, \"r\")));
         FILE *f = fopen(old, \"a\"); fputs(\"!\", f); fclose(f); say(\"%s \", fgets(line, 32, fopen(old, \"r\")));
         say(\"%ld %ld\", syscall(SYS_open, old, O_RDONLY | O_TRUNC), syscall(SYS_open, old, O_RDWR)); }}"
    ));
    let real_files = RealFiles { paths: vec![folder.path().to_owned()], folder: None };
    let options = Options { real_files, ..options() };
    assert_eq!(built.outcomes(options, &[Input::new()])[0].said, "private private! -1 -1");
    assert_eq!(listing(folder.path()), before);
}

#[test]
fn without_the_sandbox_a_raw_call_does_change_a_file() {
    let (folder, paths) = folder_with_file();
    let mut built = Built::native(&format!("int main(void) {{ {paths}; syscall(SYS_unlink, old); }}"));
    built.outcomes(Options { sandbox: Sandbox::Off, ..options() }, &[Input::new()]);
    assert_eq!(listing(folder.path()), []);
}

#[test]
fn no_connection_is_made() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let said = attempt(&format!(
        "struct sockaddr_in to = {{AF_INET, htons({}), {{htonl(INADDR_LOOPBACK)}}}};
         say(\"%d\", connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&to, sizeof to))",
        listener.local_addr().unwrap().port()
    ));
    assert_eq!(said, ["-1", "0", "0"]);
    refused("", &["SYS_socket, AF_INET, SOCK_STREAM, 0", "SYS_socket, AF_UNIX, SOCK_DGRAM, 0"]);
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn no_program_or_process_is_started() {
    let said = attempt(
        "say(\"%d %d %d\", system(\"true\") != 0, !popen(\"true\", \"r\"), execl(\"/bin/true\", \"true\", NULL))",
    );
    assert_eq!(said, ["1 1 -1"; 3]);
    let calls = [
        "SYS_fork",
        "SYS_clone, 0, 0",
        "SYS_clone, SIGCHLD, 0",
        "SYS_execve, arguments[0], arguments, 0",
        "SYS_setsid",
    ];
    refused("char *arguments[] = {\"/bin/true\", NULL}", &calls);
}

#[test]
fn no_other_process_is_signalled() {
    let mut other = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    let setup = format!("int other = {}; struct rlimit none = {{0, 0}}", other.id());
    assert_eq!(attempt(&format!("{setup}; say(\"%d\", kill(other, SIGKILL))")), ["-1"; 3]);
    let calls = [
        "SYS_kill, other, SIGKILL",
        "SYS_tkill, other, SIGKILL",
        "SYS_tgkill, other, other, SIGKILL",
        "SYS_pidfd_open, other, 0",
        "SYS_fcntl, 0, F_SETOWN, other",
        "SYS_prlimit64, other, RLIMIT_CPU, &none, 0",
        "SYS_ptrace, 16, other, 0, 0",
    ];
    refused(&setup, &calls);
    drop(other.stdin.take());
    assert!(other.wait().unwrap().success());
}

#[test]
fn memory_and_output_are_bounded() {
    let said = attempt(
        "say(\"%d %d %d\", !malloc(4L << 30), ftruncate(memfd_create(\"\", 0), 1 << 30), dup2(1, 256))",
    );
    assert_eq!(said, ["1 -1 -1"; 3]);
    let calls = ["SYS_mmap, 0, 4L << 30, 3, 0x22, -1, 0", "SYS_setrlimit, RLIMIT_AS, &all"];
    refused("struct rlimit all = {-1, -1}", &calls);
}

#[test]
fn time_is_bounded() {
    for forever in
        ["for (;;) puts(\"more\");", "struct timespec day = {86400}; syscall(SYS_nanosleep, &day, 0);"]
    {
        let mut built = Built::native(&format!("int main(void) {{ {forever} }}"));
        let options = Options { stall: Duration::from_millis(50), ..options() };
        let outcomes = built.outcomes(options, &[Input::new(), Input::new()]);
        assert!(outcomes.iter().all(|outcome| outcome.ending == Ending::Timeout));
    }
}

/// The test runs a copy of itself as the host, and kills that.
#[test]
fn no_process_outlives_a_killed_host() {
    const AS_HOST: &str = "BREACHPOINT_TEST_AS_HOST";
    if env::var_os(AS_HOST).is_some() {
        let mut built = Built::native("int main(void) { getenv(\"BEGUN\"); for (;;) {} }");
        let (mut target, entry) = built.launch(options());
        drop(target.confirm(entry, &Input::new(), 1).unwrap());
        let mut run = target.start(entry, &Input::new()).unwrap();
        while !matches!(run.next(), Event::Note(_)) {}
        println!("running");
        run.next();
    }
    let mut host = Command::new(env::current_exe().unwrap());
    host.args(["no_process_outlives_a_killed_host", "--nocapture"]).env(AS_HOST, "1").stdout(Stdio::piped());
    let mut host = host.spawn().unwrap();
    assert!(
        BufReader::new(host.stdout.take().unwrap()).lines().any(|line| line.unwrap().ends_with("running"))
    );
    let processes = descendants(host.id());
    host.kill().unwrap();
    host.wait().unwrap();
    // GDB, the fork server and the run.
    assert_eq!(processes.len(), 3);
    let lives = |pid: &u32| status(*pid).is_some_and(|(state, _)| state != 'Z');
    let gone = |_| {
        std::thread::sleep(Duration::from_millis(10));
        !processes.iter().any(lives)
    };
    assert!((0..6000).any(gone));
}

/// A process's state and its parent.
fn status(pid: u32) -> Option<(char, u32)> {
    let text = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let mut fields = text.rsplit_once(") ")?.1.split(' ');
    Some((fields.next()?.chars().next()?, fields.next()?.parse().ok()?))
}

fn descendants(of: u32) -> Vec<u32> {
    let all =
        fs::read_dir("/proc").unwrap().flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let children = all.filter(|&pid| status(pid).is_some_and(|(_, parent)| parent == of));
    children.flat_map(|child| descendants(child).into_iter().chain([child])).collect()
}
