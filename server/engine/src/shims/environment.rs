//! C that plays what the sandbox keeps from a program. A search interprets it, and a replay compiles it.

use ir::{FunctionId, Program};

pub(super) struct Part {
    /// The symbols that call for it.
    pub symbols: &'static str,
    pub text: &'static str,
    /// What it leaves untried.
    bound: &'static str,
}

const PARTS: &[Part] = &[
    Part {
        symbols: "isatty tcgetattr tcsetattr tcflush tcdrain ioctl",
        text: include_str!("../../library/environment/terminal.c"),
        bound: "a terminal has 24 rows of 80 columns, and in raw mode the program ends after the last key",
    },
    Part {
        symbols: "initscr wgetch wgetnstr",
        text: include_str!("../../library/environment/curses.c"),
        bound: "curses waits for each key, and the program ends after the last",
    },
    Part {
        symbols: "readline getpass",
        text: include_str!("../../library/environment/prompts.c"),
        bound: "a prompt has no completion and no history",
    },
    Part {
        symbols: "popen pclose",
        text: include_str!("../../library/environment/commands.c"),
        bound: "commands of `popen` succeed",
    },
    Part {
        symbols: "getaddrinfo freeaddrinfo gethostbyname gethostbyaddr getsockname getpeername",
        text: include_str!("../../library/environment/hosts.c"),
        bound: "every host is found, and is this machine",
    },
    Part {
        symbols: "epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait",
        text: include_str!("../../library/environment/epoll.c"),
        bound: "every descriptor is always ready",
    },
    Part {
        symbols: "getlogin getpwuid getpwnam getgrgid getgrnam",
        text: include_str!("../../library/environment/accounts.c"),
        bound: "every user and group exists, and is called \"user\"",
    },
];

const FOLDERS: Part = Part {
    symbols: "opendir fdopendir dirfd closedir readdir readdir64 readdir_r readdir64_r telldir seekdir rewinddir \
              scandir scandir64 realpath",
    text: include_str!("../../library/environment/folders.c"),
    bound: "no path is a link, and `stat` sees only regular files",
};

/// A program with real files lists real folders.
pub(super) fn parts(has_real_files: bool) -> impl Iterator<Item = &'static Part> {
    PARTS.iter().chain((!has_real_files).then_some(&FOLDERS))
}

/// All of it as one file.
pub(crate) fn source(has_real_files: bool) -> String {
    [super::PRELUDE].into_iter().chain(parts(has_real_files).map(|part| part.text)).collect()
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
    used.map(|part| part.bound.to_owned())
}
