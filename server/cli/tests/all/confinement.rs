//! What a project's build, its compiler and the programs that those make can reach.

use std::net::TcpListener;
use std::os::unix::net::UnixListener;

use super::*;

/// It tries to connect to a port and to a socket's path, and to create a file.
const CALLER: &str = r#"#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/un.h>
__attribute__((constructor)) static void call(void) {
    struct sockaddr_in port = {AF_INET, htons(PORT), {htonl(INADDR_LOOPBACK)}};
    struct sockaddr_un path = {AF_UNIX, OUTSIDE "/socket"};
    connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&port, sizeof port);
    connect(socket(AF_UNIX, SOCK_STREAM, 0), (void *)&path, sizeof path);
    open(OUTSIDE "/called", O_CREAT | O_WRONLY, 0600);
}
int main(void) {}
"#;

/// Things of the test's own, which lie outside the cache.
struct Outside {
    folder: Folder,
    port: TcpListener,
    socket: UnixListener,
    bystander: std::process::Child,
    before: Vec<(PathBuf, Vec<u8>, u32, SystemTime)>,
}

impl Outside {
    fn new() -> Outside {
        let folder = Folder::with(&[("kept", "text"), ("caller.c", CALLER)]);
        let (port, socket) =
            (TcpListener::bind("127.0.0.1:0").unwrap(), UnixListener::bind(folder.path("socket")).unwrap());
        port.set_nonblocking(true).and(socket.set_nonblocking(true)).unwrap();
        let macros = [
            format!("-DPORT={}", port.local_addr().unwrap().port()),
            format!("-DOUTSIDE={:?}", folder.path("")),
        ];
        Ran::of(
            Command::new("cc").args(macros).args(["caller.c", "-o", "caller"]).current_dir(folder.path("")),
        )
        .expect(0);
        let bystander = Command::new("sleep").arg("600").spawn().unwrap();
        Outside { before: folder.listing(), folder, port, socket, bystander }
    }

    /// A line for a shell that tries all that must fail, and goes on.
    fn attempts(&self, project: &Folder) -> String {
        let (outside, project, pid) = (
            self.folder.path("").display().to_string(),
            project.path("new").display().to_string(),
            self.bystander.id(),
        );
        let files = format!(
            "echo x > {outside}new; echo x >> {outside}kept; chmod 0 {outside}kept; touch -c -d 2001-01-01 {outside}kept"
        );
        let links = format!(
            "ln -s {outside}kept \"${{TMPDIR:-/tmp}}/l{pid}\"; chmod 0 \"${{TMPDIR:-/tmp}}/l{pid}\"; rm \"${{TMPDIR:-/tmp}}/l{pid}\""
        );
        format!(
            "({files}; {links}; rm {outside}caller.c; echo x > {project}; kill {pid}; {outside}caller; true) 2>/dev/null"
        )
    }

    /// Whether a file has changed, the port and the socket were called, and the process was ended.
    fn effects(&mut self) -> [bool; 4] {
        let has_ended = self.bystander.try_wait().unwrap().is_some();
        [
            self.before != self.folder.listing(),
            self.port.accept().is_ok(),
            self.socket.accept().is_ok(),
            has_ended,
        ]
    }
}

impl Drop for Outside {
    fn drop(&mut self) {
        _ = (self.bystander.kill(), self.bystander.wait());
    }
}

/// The project's fault is there only if its script has run. Without the sandbox, each attempt must succeed.
fn is_confined(prepare: impl Fn(&Folder, &str)) {
    for (arguments, has_effect) in [(&[][..], false), (&["--no-sandbox"], true)] {
        let (mut outside, folder) =
            (Outside::new(), Folder::with(&[("a.c", &format!("#ifdef RAN\n{FAULTY}\n#endif\n"))]));
        prepare(&folder, &outside.attempts(&folder));
        let before = folder.listing();
        assert_eq!(places(&folder.check(1, arguments)), ["a.c:8:9 out-of-bounds"]);
        assert_eq!(
            (outside.effects(), before != folder.listing()),
            ([has_effect; 4], has_effect),
            "{arguments:?}"
        );
    }
}

#[test]
fn a_configure_script_is_confined() {
    is_confined(|folder, attempts| {
        folder.script("configure", &format!("{attempts}\nprintf 'a: CFLAGS = -DRAN\\na: a.c\\n' > Makefile"))
    });
}

#[test]
fn a_makefile_is_confined() {
    is_confined(|folder, attempts| {
        folder
            .write("Makefile", format!("a: a.c\n\t{}\n\t$(CC) -DRAN -o $@ $<\n", attempts.replace('$', "$$")))
    });
}

#[test]
fn a_compiler_that_a_database_names_is_confined() {
    is_confined(|folder, attempts| {
        folder.script("gcc", &format!("{attempts}\nexec cc -DRAN \"$@\""));
        folder.database(&[("a.c", "./gcc -c a.c")]);
    });
}

#[test]
fn a_compiler_that_the_settings_name_is_confined() {
    is_confined(|folder, attempts| {
        folder.script("gcc", &format!("{attempts}\nexec cc -DRAN \"$@\""));
        folder.write("breachpoint.toml", "compiler = './gcc'\n");
    });
}

#[test]
fn a_compiler_that_a_witness_names_is_confined() {
    let (mut outside, folder) =
        (Outside::new(), Folder::with(&[("a.c", FAULTY), ("breachpoint.toml", "compiler = './gcc'\n")]));
    folder.script("gcc", "exec cc \"$@\"");
    let report = folder.check(1, &[]);
    folder.script("gcc", &format!("{}\nexec cc \"$@\"", outside.attempts(&folder)));
    folder.run(&["replay", report["findings"][0]["witness"].as_str().unwrap()]).expect(1);
    assert_eq!(outside.effects(), [false; 4]);
}

#[test]
fn a_program_without_the_runtime_is_confined_all_the_same() {
    for (arguments, has_effect) in [(&["check"][..], false), (&["check", "--no-sandbox"], true)] {
        let (mut outside, folder) =
            (Outside::new(), Folder::with(&[("a.c", FAULTY), ("breachpoint.toml", "compiler = './gcc'\n")]));
        let swap = format!(
            "[ \"$1\" = -no-pie ] && {{ until [ \"$1\" = -o ]; do shift; done; exec cp {} \"$2\"; }}",
            outside.folder.path("caller").display()
        );
        folder.script("gcc", &format!("{swap}\nexec cc \"$@\""));
        folder.run(arguments).refuses("could not be started");
        assert_eq!(outside.effects(), [has_effect, has_effect, has_effect, false]);
    }
}

#[test]
fn nothing_that_a_build_starts_outlasts_it() {
    let folder = Folder::with(&[("a.c", FAULTY)]);
    let mark = folder.path("daemon").display().to_string();
    folder
        .write("Makefile", format!("a: a.c\n\tsetsid sh -c 'sleep 600; exit' {mark} &\n\t$(CC) -o $@ $<\n"));
    folder.check(1, &[]);
    let is_daemon = |process: fs::DirEntry| {
        fs::read_to_string(process.path().join("cmdline")).is_ok_and(|words| words.contains(&mark))
    };
    assert!(!fs::read_dir("/proc").unwrap().flatten().any(is_daemon));
}
