//! C that plays what the sandbox keeps from a program. A search interprets it, and a replay compiles it.

use ir::{FunctionId, Program};

pub(super) struct Part {
    /// The symbols that call for it.
    pub symbols: &'static str,
    pub text: &'static str,
    /// What it leaves untried.
    bound: Option<&'static str>,
}

const THREADS: &str = concat!(
    include_str!("../../library/environment/threads.c"),
    include_str!("../../library/environment/locks.c"),
    include_str!("../../library/environment/c11_threads.c"),
);

const CHILDREN: &str = include_str!("../../library/environment/children.c");

/// A program with threads follows only the child of a `fork`. One with none may use the locks between its processes.
pub(super) fn concurrency(needs: impl Fn(&str) -> bool) -> Option<String> {
    let locks =
        needs("sem_init pthread_mutex_init pthread_rwlock_init pthread_barrier_init pthread_spin_init");
    match (needs("pthread_create thrd_create"), needs("fork vfork")) {
        (true, _) => Some(THREADS.to_owned()),
        (false, forks) => forks.then(|| [if locks { THREADS } else { "" }, CHILDREN].concat()),
    }
}

/// One that calls another comes before it.
const PARTS: &[Part] = &[
    Part { symbols: "syscall", text: include_str!("../../library/environment/calls.c"), bound: None },
    Part {
        symbols: "isatty tcgetattr tcsetattr tcflush tcdrain ioctl",
        text: include_str!("../../library/environment/terminal.c"),
        bound: Some("in raw mode, the program ends after the last key"),
    },
    Part {
        symbols: "initscr wgetch wgetnstr",
        text: include_str!("../../library/environment/curses.c"),
        bound: Some("curses waits for each key, and the program ends after the last"),
    },
    Part {
        symbols: "readline getpass",
        text: include_str!("../../library/environment/prompts.c"),
        bound: Some("a prompt has no completion and no history"),
    },
    Part {
        symbols: "system popen pclose",
        text: include_str!("../../library/environment/commands.c"),
        bound: None,
    },
    Part {
        symbols: "getaddrinfo freeaddrinfo gethostbyname gethostbyaddr getsockname inet_ntop inet_ntoa",
        text: include_str!("../../library/environment/hosts.c"),
        bound: Some("every host that is found is this machine, with up to 35 addresses"),
    },
    Part {
        symbols: "poll ppoll select pselect epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait",
        text: include_str!("../../library/environment/waiting.c"),
        bound: None,
    },
    Part {
        symbols: "pause sigsuspend sigwait",
        text: include_str!("../../library/environment/signals.c"),
        bound: None,
    },
    Part {
        symbols: "pread pread64 pwrite pwrite64 readv writev recvmsg",
        text: include_str!("../../library/environment/vectors.c"),
        bound: None,
    },
    Part {
        symbols: "getlogin getpwuid getpwnam getgrgid getgrnam",
        text: include_str!("../../library/environment/accounts.c"),
        bound: Some("a group has up to 300 members"),
    },
    Part {
        symbols: "getuid geteuid getgid getegid setuid seteuid setgid setegid getpid gettid getppid kill getcwd \
                  get_current_dir_name gethostname uname readlink umask",
        text: include_str!("../../library/environment/identity.c"),
        bound: None,
    },
    Part {
        symbols: "getrandom getentropy arc4random arc4random_buf arc4random_uniform",
        text: include_str!("../../library/environment/entropy.c"),
        bound: None,
    },
    Part {
        symbols: "gmtime gmtime_r localtime localtime_r",
        text: include_str!("../../library/environment/calendar.c"),
        bound: Some("local time is UTC"),
    },
    Part {
        symbols: "time clock clock_gettime gettimeofday timespec_get sleep usleep nanosleep clock_nanosleep __bp_pass_time",
        text: include_str!("../../library/environment/clock.c"),
        bound: Some(
            "the program starts between 2001 and 2099, and a clock goes forward, by under 389 days between two readings",
        ),
    },
    Part {
        symbols: "__bp_list_variables",
        text: include_str!("../../library/environment/variables.c"),
        bound: None,
    },
];

const FOLDERS: Part = Part {
    symbols: "opendir fdopendir dirfd closedir readdir readdir64 readdir_r readdir64_r telldir seekdir rewinddir \
              scandir scandir64 realpath",
    text: include_str!("../../library/environment/folders.c"),
    bound: Some("`realpath` follows no link, and `.` and `..` are listed first or last"),
};

/// A program with real files lists real folders.
pub(super) fn parts(has_real_files: bool) -> impl Iterator<Item = &'static Part> {
    (!has_real_files).then_some(&FOLDERS).into_iter().chain(PARTS)
}

/// All of it as one file.
pub(crate) fn source(has_real_files: bool) -> String {
    [super::PRELUDE, THREADS, CHILDREN]
        .into_iter()
        .chain(parts(has_real_files).map(|part| part.text))
        .collect()
}

/// The functions of the C library that it defines.
pub(crate) fn symbols(has_real_files: bool) -> Vec<&'static str> {
    let exported = THREADS
        .lines()
        .chain(CHILDREN.lines())
        .filter(|line| line.starts_with(char::is_alphabetic) || line.starts_with('_'));
    let defined = exported.filter(|line| !line.starts_with("static") && line.contains(") {"));
    let threads = defined.filter_map(|line| line.split('(').next()?.rsplit([' ', '*']).next());
    parts(has_real_files)
        .flat_map(|part| part.symbols.split_whitespace())
        .chain(threads)
        .filter(|name| !name.starts_with("__bp_"))
        .collect()
}

/// The bounds of the parts that the program has been given.
pub(crate) fn bounds(program: &Program) -> impl Iterator<Item = String> {
    let is_ours = |id: FunctionId| !program.is_users(id);
    let ours: Vec<&str> = program
        .bodies()
        .filter(|(id, _)| is_ours(*id))
        .map(|(id, _)| &*program.function(id).symbol)
        .collect();
    let used = parts(false).filter(move |part| part.symbols.split(' ').any(|symbol| ours.contains(&symbol)));
    used.filter_map(|part| part.bound.map(str::to_owned))
}
