//! Answers the system calls that the kernel cannot judge alone, by seccomp's user notifications.
//!
//! A tool could change a path after it was read here. So a call that takes one is never let through: the supervisor
//! opens the file, sees where it lies, and makes the change itself.

use std::ffi::OsString;
use std::fs::{self, File, Permissions};
use std::io;
use std::ops::ControlFlow;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Mode, OFlags, Timespec, Timestamps};
use rustix::io::Errno;
use rustix::process::{Pid, Resource, Rlimit};

use crate::launcher::path_of;

/// The kernel refuses a longer argument.
const LONGEST_TEXT: usize = 128 << 10;
const MOST_WORDS: u64 = 1 << 17;

pub(crate) struct Supervisor {
    pub listener: OwnedFd,
    /// With no link in it.
    pub writable: PathBuf,
    pub group: Pid,
}

/// A program that a build is about to run. Its process waits meanwhile.
pub struct Exec {
    /// Absolute.
    pub program: PathBuf,
    /// Without the program's own name.
    pub arguments: Vec<OsString>,
    pub directory: PathBuf,
    caller: Caller,
    environment: u64,
}

impl Exec {
    /// Each as `NAME=value`.
    pub fn variables(&self) -> Vec<OsString> {
        self.caller.texts(self.environment).unwrap_or_default()
    }

    /// The file that is its standard input.
    pub fn input(&self) -> Option<PathBuf> {
        fs::read_link(format!("/proc/{}/fd/0", self.caller.thread.as_raw_pid())).ok()
    }

    pub fn limit_processor_time(&self, seconds: u64) {
        let limit = Rlimit { current: Some(seconds), maximum: Some(seconds) };
        // It fails only if the process has ended, or has a lower limit.
        _ = rustix::process::prlimit(Some(self.caller.thread), Resource::Cpu, limit);
    }
}

enum Answer {
    LetThrough,
    Done,
}

impl Supervisor {
    /// Answers one call that waits.
    pub fn answer(&self, mut watch: impl FnMut(Option<Exec>) -> ControlFlow<()>) -> ControlFlow<()> {
        // SAFETY: the kernel wants zeros, which are a valid notification, and fills in just that.
        let mut call: libc::seccomp_notif = unsafe { std::mem::zeroed() };
        if unsafe { libc::ioctl(self.listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call) } < 0 {
            return watch(None);
        }
        let (outcome, flow) = match i64::from(call.data.nr) {
            libc::SYS_execve => (Ok(Answer::LetThrough), watch(exec(&call).ok())),
            _ => (self.judge(&call), watch(None)),
        };
        let (error, flags) = match outcome {
            Ok(Answer::LetThrough) => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Ok(Answer::Done) => (0, 0),
            Err(error) => (-error.raw_os_error().unwrap_or(libc::EPERM), 0),
        };
        let mut reply = libc::seccomp_notif_resp { id: call.id, val: 0, error, flags };
        // SAFETY: the kernel only reads the reply. It fails if the caller has died, which is no matter.
        unsafe { libc::ioctl(self.listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &mut reply) };
        flow
    }

    fn judge(&self, call: &libc::seccomp_notif) -> io::Result<Answer> {
        let [first, second, third, fourth, ..] = call.data.args;
        let set_mode = |folder: u64, path: u64, mode: u64| {
            let file = self.own_file(&Caller::of(call)?, folder as i32, path, OFlags::empty())?;
            fs::set_permissions(path_of(&file), Permissions::from_mode(mode as u32 & 0o777))
        };
        match i64::from(call.data.nr) {
            libc::SYS_chmod => set_mode(libc::AT_FDCWD as u64, first, second)?,
            libc::SYS_fchmod => set_mode(first, 0, second)?,
            libc::SYS_fchmodat => set_mode(first, second, third)?,
            libc::SYS_utimensat => {
                let caller = Caller::of(call)?;
                let follows = fourth as i32 & libc::AT_SYMLINK_NOFOLLOW == 0;
                let flags = if follows { OFlags::empty() } else { OFlags::NOFOLLOW };
                let file = self.own_file(&caller, first as i32, second, flags)?;
                rustix::fs::utimensat(CWD, path_of(&file), &caller.times(third)?, AtFlags::empty())?;
            }
            _ => return self.signal(first as i32),
        }
        Ok(Answer::Done)
    }

    /// A tool may signal its own group, and the processes in it.
    fn signal(&self, target: i32) -> io::Result<Answer> {
        let group = match target {
            0 => self.group,
            _ if target == -self.group.as_raw_pid() => self.group,
            ..0 => return Err(Errno::PERM.into()),
            _ => rustix::process::getpgid(Pid::from_raw(target))?,
        };
        if group == self.group { Ok(Answer::LetThrough) } else { Err(Errno::PERM.into()) }
    }

    /// The file at the caller's `path` from `folder`, or `folder` itself for a null path, if the tool may change it.
    fn own_file(&self, caller: &Caller, folder: i32, path: u64, flags: OFlags) -> io::Result<OwnedFd> {
        let process = PathBuf::from(format!("/proc/{}", caller.thread.as_raw_pid()));
        let mut whole =
            process.join(if folder == libc::AT_FDCWD { "cwd".to_owned() } else { format!("fd/{folder}") });
        if path != 0 {
            let path = PathBuf::from(caller.text(path)?);
            whole =
                path.strip_prefix("/proc/self").map_or_else(|_| whole.join(&path), |rest| process.join(rest));
        }
        let file = rustix::fs::open(&whole, OFlags::PATH | OFlags::CLOEXEC | flags, Mode::empty())?;
        if fs::read_link(path_of(&file))?.starts_with(&self.writable) {
            Ok(file)
        } else {
            Err(Errno::PERM.into())
        }
    }
}

fn exec(call: &libc::seccomp_notif) -> io::Result<Exec> {
    let ([program, arguments, environment, ..], caller) = (call.data.args, Caller::of(call)?);
    let directory = fs::read_link(format!("/proc/{}/cwd", call.pid))?;
    let program = directory.join(Path::new(&caller.text(program)?));
    // A search of PATH tries each of its folders.
    program.metadata()?;
    let arguments = caller.texts(arguments)?.into_iter().skip(1).collect();
    Ok(Exec { program, arguments, directory, caller, environment })
}

/// The thread that made a call.
struct Caller {
    thread: Pid,
    memory: File,
}

impl Caller {
    fn of(call: &libc::seccomp_notif) -> io::Result<Caller> {
        let thread = Pid::from_raw(call.pid as i32).ok_or(Errno::SRCH)?;
        Ok(Caller { thread, memory: File::open(format!("/proc/{}/mem", call.pid))? })
    }

    fn word(&self, address: u64) -> io::Result<u64> {
        let mut bytes = [0; 8];
        self.memory.read_exact_at(&mut bytes, address)?;
        Ok(u64::from_ne_bytes(bytes))
    }

    fn text(&self, address: u64) -> io::Result<OsString> {
        let (mut text, mut chunk) = (Vec::new(), [0; 256]);
        while text.len() < LONGEST_TEXT {
            let count = self.memory.read_at(&mut chunk, address.wrapping_add(text.len() as u64))?;
            let end = chunk[..count].iter().position(|&byte| byte == 0);
            text.extend(&chunk[..end.unwrap_or(count)]);
            if end.is_some() || count == 0 {
                return Ok(OsString::from_vec(text));
            }
        }
        Err(Errno::NAMETOOLONG.into())
    }

    /// The strings of an array that a null pointer ends.
    fn texts(&self, array: u64) -> io::Result<Vec<OsString>> {
        let pointers = (0..MOST_WORDS).map(|index| self.word(array.wrapping_add(8 * index)));
        pointers.take_while(|pointer| !matches!(pointer, Ok(0))).map(|pointer| self.text(pointer?)).collect()
    }

    fn times(&self, address: u64) -> io::Result<Timestamps> {
        let time = |offset: u64| {
            let word = |at: u64| self.word(address.wrapping_add(offset + at)).map(u64::cast_signed);
            io::Result::Ok(match address {
                0 => Timespec { tv_sec: 0, tv_nsec: rustix::fs::UTIME_NOW },
                _ => Timespec { tv_sec: word(0)?, tv_nsec: word(8)? },
            })
        };
        Ok(Timestamps { last_access: time(0)?, last_modification: time(16)? })
    }
}
