//! Runs one command to its end, confined, and collects what it printed.

use std::fs::File;
use std::io::{self, IoSliceMut, Read, Seek};
use std::mem::MaybeUninit;
use std::ops::ControlFlow;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags};
use rustix::process::{Pid, PidfdFlags, Resource, Rlimit, Signal};

use crate::launcher::{self, memory_file, path_of};
use crate::supervisor::{Exec, Supervisor};

const TIME_LIMIT: Duration = Duration::from_secs(600);
const FILE_LIMIT: u64 = 1 << 30;
/// How often a wait looks at the clock.
const TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "this kernel cannot confine the program ({0}). Use Linux 5.13 or later with Landlock and seccomp \
         enabled, or pass --no-sandbox if you trust the code"
    )]
    NoSandbox(String),
    #[error("cannot enter {}: {}", .0.display(), .1)]
    Directory(PathBuf, io::Error),
    #[error("it did not end within {} minutes", TIME_LIMIT.as_secs() / 60)]
    TooSlow,
    #[error("it was stopped")]
    Stopped,
    /// Most often, that the command does not exist.
    #[error(transparent)]
    Io(#[from] io::Error),
}

pub struct Output {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

/// Hears of each program that a build is about to run, and gets `None` now and then in between.
type Watcher<'a> = &'a mut dyn FnMut(Option<Exec>) -> ControlFlow<()>;

/// A command that may read anything, and write only to a temporary folder of its own. It has no network, and
/// nothing that it starts outlasts it.
pub struct Tool<'a> {
    command: &'a Command,
    input: &'a [u8],
    writable: Option<&'a Path>,
    file_limit: u64,
    watcher: Option<Watcher<'a>>,
}

impl<'a> Tool<'a> {
    /// Takes the command's words, working folder and added variables.
    pub fn new(command: &'a Command) -> Tool<'a> {
        Tool { command, input: &[], writable: None, file_limit: FILE_LIMIT, watcher: None }
    }

    pub fn input(self, input: &'a [u8]) -> Self {
        Tool { input, ..self }
    }

    /// The tool may leave anything there, links included, so the caller must not write through what it finds.
    pub fn writing_to(self, folder: &'a Path) -> Self {
        Tool { writable: Some(folder), ..self }
    }

    /// The most bytes that it may print, or write to one file.
    pub fn file_limit(self, file_limit: u64) -> Self {
        Tool { file_limit, ..self }
    }

    /// The watcher may stop the tool.
    pub fn watched_by(self, watcher: Watcher<'a>) -> Self {
        Tool { watcher: Some(watcher), ..self }
    }

    pub fn run(mut self) -> Result<Output, Error> {
        let temporary = match self.writable {
            Some(folder) => tempfile::tempdir_in(folder)?,
            None => tempfile::tempdir()?,
        };
        let writable = self.writable.unwrap_or(temporary.path()).canonicalize()?;
        let (input, stdout, stderr) = (memory_file(self.input)?, memory_file(&[])?, memory_file(&[])?);
        let (socket, far_end) = UnixStream::pair()?;
        let mut launch = self.launch(&input, &writable, temporary.path())?;
        launch.stdin(OwnedFd::from(far_end)).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
        let mut group = Group { leader: launch.spawn()?, has_ended: false };
        drop(launch);
        let limit = Rlimit { current: Some(self.file_limit), maximum: Some(self.file_limit) };
        // It fails only where the user's own limit is lower.
        _ = rustix::process::prlimit(Some(group.id()), Resource::Fsize, limit);

        let supervisor =
            self.hear(&socket)?.map(|listener| Supervisor { listener, writable, group: group.id() });
        self.await_end(group.id(), supervisor.as_ref())?;
        let status = group.end()?;
        socket.set_nonblocking(true)?;
        self.hear(&socket)?;
        Ok(Output { status, stdout: contents(stdout)?, stderr: contents(stderr)? })
    }

    fn directory(&self) -> &Path {
        self.command.get_current_dir().unwrap_or(Path::new("."))
    }

    fn launch(&self, input: &File, writable: &Path, temporary: &Path) -> io::Result<Command> {
        let role = if self.watcher.is_some() { "build" } else { "tool" };
        let [launcher, words @ ..] = launcher::words(launcher::confines_tools(), role)?;
        let mut launch = Command::new(launcher);
        launch.args(words).arg(path_of(input)).arg(Path::new(".").join(self.directory())).arg(writable);
        launch.arg("--").arg(self.command.get_program()).args(self.command.get_args());
        // ccache often stands in for the compiler, and fails where it cannot write to its cache.
        launch.env("TMPDIR", temporary).env("CCACHE_DISABLE", "1").process_group(0);
        for (name, value) in self.command.get_envs() {
            match value {
                Some(value) => launch.env(name, value),
                None => launch.env_remove(name),
            };
        }
        Ok(launch)
    }

    /// Reads one of the launcher's messages, if it has another. They are in `launcher/main.c`.
    fn hear(&self, socket: &UnixStream) -> Result<Option<OwnedFd>, Error> {
        let (mut message, mut room) =
            ([[0; 4]; 2], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))]);
        let mut rights = RecvAncillaryBuffer::new(&mut room);
        let received = rustix::io::retry_on_intr(|| {
            let data = &mut [IoSliceMut::new(message.as_flattened_mut())];
            rustix::net::recvmsg(socket, data, &mut rights, RecvFlags::CMSG_CLOEXEC)
        });
        if !received.is_ok_and(|received| received.bytes > 0) {
            return Ok(None);
        }
        let [kind, cause] = message.map(i32::from_ne_bytes);
        let cause = io::Error::from_raw_os_error(cause);
        match kind {
            0 => Ok(rights.drain().find_map(|message| match message {
                RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
                _ => None,
            })),
            1 => Err(Error::NoSandbox(format!("Landlock: {cause}"))),
            2 => Err(Error::NoSandbox(format!("seccomp: {cause}"))),
            3 => Err(Error::Directory(self.directory().to_owned(), cause)),
            _ => Err(cause.into()),
        }
    }

    fn await_end(&mut self, leader: Pid, mut supervisor: Option<&Supervisor>) -> Result<(), Error> {
        let begun = Instant::now();
        let end = rustix::process::pidfd_open(leader, PidfdFlags::empty()).map_err(io::Error::from)?;
        loop {
            let sources = [&end].into_iter().chain(supervisor.map(|supervisor| &supervisor.listener));
            let mut sources: Vec<PollFd> = sources.map(|source| PollFd::new(source, PollFlags::IN)).collect();
            rustix::io::retry_on_intr(|| rustix::event::poll(&mut sources, Some(&TICK)))
                .map_err(io::Error::from)?;
            let is_ready = |at: usize| sources[at].revents().contains(PollFlags::IN);
            if is_ready(0) {
                return Ok(());
            }
            // It hangs up some time before the last process has ended, and would then wake each poll at once.
            supervisor = supervisor.filter(|_| !sources[1].revents().contains(PollFlags::HUP));
            let mut watch =
                |exec| self.watcher.as_mut().map_or(ControlFlow::Continue(()), |watch| watch(exec));
            let flow = match supervisor.filter(|_| is_ready(1)) {
                Some(supervisor) => supervisor.answer(watch),
                None => watch(None),
            };
            if flow.is_break() {
                return Err(Error::Stopped);
            } else if begun.elapsed() > TIME_LIMIT {
                return Err(Error::TooSlow);
            }
        }
    }
}

/// A process group, by its leader. The number stays ours until the leader is reaped.
struct Group {
    leader: Child,
    has_ended: bool,
}

impl Group {
    fn id(&self) -> Pid {
        Pid::from_child(&self.leader)
    }

    fn end(&mut self) -> io::Result<ExitStatus> {
        if !std::mem::replace(&mut self.has_ended, true) {
            _ = rustix::process::kill_process_group(self.id(), Signal::KILL);
        }
        self.leader.wait()
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        _ = self.end();
    }
}

fn contents(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}
