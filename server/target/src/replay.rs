//! Runs a build with sanitizers on one input, in the sandbox: alone, under GDB/MI, or under the user's GDB.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use instrument::Input;

use crate::Debugger;
use crate::Replay;
use crate::channel::{Channel, flag};
use crate::error::Context;
use crate::mi::{Mi, State};
use crate::sanitized::Made;
use crate::{Error, Options, Sandbox, system, tool};
use std::os::fd::AsRawFd;

const MOST_RESIDENT_PAGES: u64 = (3 << 30) / 4096;

/// How much of the end of standard error is kept.
const KEPT_BYTES: usize = 1 << 18;

pub enum Replayed {
    /// What the sanitizer said, with the frames of the user's code named.
    Fault(String),
    Exit,
    /// It ran out of time or memory, or was cancelled.
    Stopped,
}

pub enum Observed {
    /// With the places on the stack, innermost first.
    Fault(Vec<(PathBuf, u32)>),
    Exit,
    /// It could not run, or not to its end.
    Nothing,
}

impl Replay {
    pub fn run(&self, input: &Input, options: &Options) -> Result<Replayed, Error> {
        let channel = open_channel(input, options)?;
        let mut command = options.sandbox.command(&self.binary(), channel.path())?;
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
        let mut child = system::spawn_at_fixed_addresses(&mut command).cannot("start the program")?;
        let stderr = child.stderr.take().expect("it is piped");
        let (said, ended) = std::thread::scope(|scope| {
            let reader = scope.spawn(|| tail(stderr));
            while matches!(child.try_wait(), Ok(None)) && is_within_limits(child.id() as i32, options) {
                std::thread::sleep(Duration::from_millis(5));
            }
            let ended = matches!(child.try_wait(), Ok(Some(_)));
            // Both fail only if the program has ended already.
            _ = (child.kill(), child.wait());
            (reader.join().expect("reading does not panic"), ended)
        });
        match channel.failure() {
            Some(why) => Err(Error::given_up(why)),
            None if ended && channel.control.started.load(SeqCst) == 0 => Err(Error::Start(said)),
            None => Ok(match report_in(&said) {
                Some(report) => Replayed::Fault(symbolize(report, &self.binary())?),
                None if ended => Replayed::Exit,
                None => Replayed::Stopped,
            }),
        }
    }

    /// Readies GDB to run it in the sandbox, and to stop where a sanitizer or a signal would end it. The file must stay
    /// open. `output` is a path that needs no quotes.
    pub(crate) fn load(
        &self,
        mi: &Mi,
        channel: &Channel,
        options: &Options,
        output: &str,
    ) -> Result<fs::File, Error> {
        // GDB runs the program through a shell, so the path must be plain.
        let binary = fs::File::open(self.binary()).cannot("open the program")?;
        mi.command(&format!("-file-exec-and-symbols {}", plain_path(&binary)))?;
        mi.command("-break-insert *__bp_fault")?;
        mi.command(&format!("-gdb-set exec-wrapper {}", options.sandbox.launcher()?.join(" ")))?;
        mi.command(&format!("-exec-arguments {} </dev/null >>{output} 2>&1", channel.path()))?;
        Ok(binary)
    }

    /// Runs it under GDB/MI, until a sanitizer or a signal stops it.
    pub fn observe(&self, input: &Input, options: &Options, debugger: Debugger) -> Result<Observed, Error> {
        let (channel, mi) = (open_channel(input, options)?, debugger.into_mi()?);
        let _binary = self.load(&mi, &channel, options, "/dev/null")?;
        let is_over = || {
            let pid = channel.control.started.load(SeqCst) as i32;
            let is_over = !is_within_limits(pid, options);
            if is_over && pid != 0 {
                system::signal(pid, libc::SIGSTOP);
            }
            is_over
        };
        let state = mi.run("-exec-run", is_over)?;
        let has_run = channel.control.started.load(SeqCst) != 0 && channel.failure().is_none();
        Ok(match state {
            State::AtBreakpoint(_) => Observed::Fault(places(&mi)?),
            State::Gone if has_run && crate::debugger::exit_signal(&mi)?.is_none() => Observed::Exit,
            _ => Observed::Nothing,
        })
    }

    /// Hands the terminal to GDB. It stops at the sanitizer's fault in `function`, or else at `line`.
    pub fn debug(
        &self,
        input: &Input,
        options: &Options,
        function: &str,
        line: Option<(&Path, u32)>,
    ) -> Result<(), Error> {
        let channel = open_channel(input, options)?;
        let stop = line.map_or("__bp_fault".to_owned(), |(file, line)| {
            format!("-source '{}' -line {line}", file.display())
        });
        // These come from a file, and GDB would take what follows a line break as a command.
        if stop.contains(char::is_control) || !function.chars().all(|c| c.is_alphanumeric() || c == '_') {
            return Err(Error::Debugger("the witness names a place that GDB cannot be given".to_owned()));
        }
        let mut gdb = Command::new("gdb");
        gdb.args(["-q", "-iex", "set auto-load off", "-iex", "set debuginfod enabled off"]);
        let settings = [
            "set pagination off",
            &format!("set exec-wrapper {}", options.sandbox.launcher()?.join(" ")),
            "unset environment ASAN_OPTIONS",
            "handle SIGSYS nostop noprint pass",
        ];
        // The runtime itself stops at a signal, unless the program may go on after it.
        let signals = (self.made == Made::FromIr).then_some("handle SIGSEGV nostop noprint pass");
        let steps = [format!("break {stop}"), "run".to_owned(), format!("frame function {function}")];
        for command in settings.into_iter().chain(signals).chain(steps.iter().map(String::as_str)) {
            gdb.args(["-ex", command]);
        }
        gdb.env("SHELL", "/bin/sh").arg("--args").arg(self.binary()).arg(channel.path());
        gdb.status().map(drop).map_err(|cause| Error::starting("gdb", cause))
    }
}

pub(crate) fn plain_path(file: &fs::File) -> String {
    format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd())
}

pub(crate) fn is_within_limits(pid: i32, options: &Options) -> bool {
    let statm = fs::read_to_string(format!("/proc/{pid}/statm")).unwrap_or_default();
    let resident: u64 = statm.split(' ').nth(1).and_then(|pages| pages.parse().ok()).unwrap_or(0);
    resident < MOST_RESIDENT_PAGES && !options.is_over()
}

/// The files and lines of the stopped program's frames.
fn places(mi: &Mi) -> Result<Vec<(PathBuf, u32)>, Error> {
    // The frames of the sanitizer and of the C library lie on top, and unwinding them needs their tables.
    mi.console("sharedlibrary")?;
    let frames = mi.command("-stack-list-frames 0 63")?.list("stack");
    Ok(frames
        .iter()
        .filter_map(|frame| Some((frame.text("fullname")?.into(), frame.text("line")?.parse().ok()?)))
        .collect())
}

pub(crate) fn open_channel(input: &Input, options: &Options) -> Result<Channel, Error> {
    let channel = Channel::new().cannot("share memory with the program")?;
    channel.set_input(input).cannot("pass the input")?;
    channel.set_real_files(&options.real_files).cannot("pass the list of real files")?;
    channel.control.flags.store(if options.sandbox == Sandbox::On { flag::SANDBOXED } else { 0 }, SeqCst);
    channel.control.seconds.store(u32::MAX, SeqCst);
    Ok(channel)
}

fn tail(mut stream: impl Read) -> String {
    let mut kept = Vec::new();
    while stream.by_ref().take(KEPT_BYTES as u64).read_to_end(&mut kept).is_ok_and(|count| count > 0) {
        kept.drain(..kept.len().saturating_sub(KEPT_BYTES));
    }
    String::from_utf8_lossy(&kept).into_owned()
}

/// The part of standard error from the line where a report starts. A report has a stack.
fn report_in(said: &str) -> Option<&str> {
    let marks = [
        "ERROR: AddressSanitizer",
        ": runtime error: ",
        "ERROR: fatal signal",
        "WARNING: ThreadSanitizer",
        "ERROR: deadlock",
    ];
    let at = marks.iter().filter_map(|mark| said.rfind(mark)).max()?;
    let report = &said[said[..at].rfind('\n').map_or(0, |end| end + 1)..];
    report.contains("#0 0x").then(|| report.split("Shadow bytes").next().unwrap_or(report))
}

/// Names the frames that lie in the user's code, and drops the others.
fn symbolize(report: &str, binary: &Path) -> Result<String, Error> {
    fn address(line: &str) -> Option<&str> {
        line.trim_start().strip_prefix('#')?.split(' ').nth(1).filter(|word| word.starts_with("0x"))
    }
    let mut command = Command::new("addr2line");
    command.args(["-f", "-p", "-e"]).arg(binary).args(report.lines().filter_map(address));
    let places =
        tool::run(&mut command, &[], binary.parent().unwrap_or(binary), "name the frames of the fault")?;
    let places = String::from_utf8_lossy(&places);
    let mut places = places.lines();
    let lines = report.lines().filter_map(|line| match address(line).map(|_| places.next().unwrap_or("?")) {
        None => Some(format!("{line}\n")),
        Some(place) if place.contains('?') => None,
        Some(place) => Some(format!("    in {}\n", place.split(" (discriminator").next().unwrap_or(place))),
    });
    Ok(lines.collect())
}
