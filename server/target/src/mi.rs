//! One GDB process, spoken to through the `gdbmi` crate, which nothing else names.

use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::OwnedFd;
use std::pin::pin;
use std::process::Stdio;
use std::time::Duration;

use gdbmi::raw::{Dict, Value};
use gdbmi::status::{Status, StopReason};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::runtime::Runtime;

use crate::error::Context;
use crate::{Error, system};

/// GDB reads no start-up file, script or debug file, and leaves signals to the runtime.
const SETTINGS: &[&str] = &[
    "set auto-load off",
    "set auto-solib-add off",
    "set debug-file-directory",
    "set mi-async on",
    "set breakpoint always-inserted on",
    "set confirm off",
    "maint set worker-threads 0",
    "unset environment PATH",
    "handle all nostop noprint pass",
    "handle SIGSTOP stop nopass",
];

/// How often a wait looks at the clock, and at whether GDB lives.
const TICK: Duration = Duration::from_millis(10);
/// How long GDB may take over an answer that is due.
const PATIENCE: Duration = Duration::from_secs(10);
const FOR_EVER: Duration = Duration::from_secs(365 * 24 * 3600);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Running,
    AtBreakpoint(u64),
    Interrupted,
    Gone,
}

pub struct Mi {
    gdb: gdbmi::Gdb,
    runtime: Runtime,
    pid: i32,
    /// The crate's worker panics when a pipe closes, so GDB's ends stay open here too.
    _far_ends: (PipeReader, PipeWriter, PipeWriter),
}

/// A reply's results.
pub struct Record(Value);

impl Record {
    pub fn text(&self, key: &str) -> Option<&str> {
        match self.field(key)? {
            Value::String(text) => Some(text),
            _ => None,
        }
    }

    /// The items of a list, whether or not GDB puts a name before each.
    pub fn list(&self, key: &str) -> Vec<Record> {
        fn flatten(value: &Value, items: &mut Vec<Record>) {
            match value {
                Value::List(list) => list.iter().for_each(|item| flatten(item, items)),
                Value::Dict(dict) if dict.as_map().len() == 1 => {
                    dict.as_map().values().for_each(|item| flatten(item, items));
                }
                item => items.push(Record(item.clone())),
            }
        }
        let mut items = Vec::new();
        self.field(key).into_iter().for_each(|value| flatten(value, &mut items));
        items
    }

    fn field(&self, key: &str) -> Option<&Value> {
        let Value::Dict(dict) = &self.0 else { return None };
        dict.as_map().get(key)
    }
}

impl Mi {
    /// Returns at once. The first command waits for GDB to be ready.
    pub fn spawn() -> Result<Mi, Error> {
        const ACTION: &str = "start GDB";
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().cannot(ACTION)?;
        let _context = runtime.enter();
        let (input, commands) = io::pipe().cannot(ACTION)?;
        let (replies, output) = io::pipe().cannot(ACTION)?;
        let (silence, unused) = io::pipe().cannot(ACTION)?;
        let mut command = Command::new("gdb");
        // With no data directory it loads no Python library, which is most of its start-up.
        command.args(["-nx", "-q", "--interpreter=mi3", "--data-directory=/dev/null"]);
        command.args(SETTINGS.iter().flat_map(|setting| ["-iex", setting]));
        command.env_clear().envs(system::kept_variables(&["PATH", "LD_LIBRARY_PATH"]));
        command.stdin(input.try_clone().cannot(ACTION)?).stdout(output.try_clone().cannot(ACTION)?);
        // Ctrl-C is ours to handle. GDB ends when its input does.
        command.stderr(Stdio::null()).process_group(0);
        let mut child = command.spawn().map_err(|cause| Error::starting("gdb", cause))?;
        child.stdin = Some(ChildStdin::from_std(OwnedFd::from(commands).into()).cannot(ACTION)?);
        child.stdout = Some(ChildStdout::from_std(OwnedFd::from(replies).into()).cannot(ACTION)?);
        child.stderr = Some(ChildStderr::from_std(OwnedFd::from(silence).into()).cannot(ACTION)?);
        let pid = child.id().expect("nothing has waited for it") as i32;
        let gdb = gdbmi::Gdb::new(child, FOR_EVER);
        Ok(Mi { gdb, runtime, pid, _far_ends: (input, output, unused) })
    }

    pub fn is_alive(&self) -> bool {
        system::is_running(self.pid)
    }

    pub fn command(&self, text: &str) -> Result<Record, Error> {
        self.watch(self.send(text), || true)
    }

    /// A command of one word that MI has no form of. GDB does not promise to go on taking these bare.
    pub fn console(&self, word: &str) -> Result<Record, Error> {
        self.command(&format!("-interpreter-exec console {word}"))
    }

    /// As far as GDB has told.
    pub fn state(&self) -> Result<State, Error> {
        if !self.is_alive() {
            return Err(ended());
        }
        self.watch(async { self.gdb.status().await.map(state).map_err(failed) }, || true)
    }

    /// Sends a command that lets the program run, and calls `tick` now and then until it stops. `tick` says
    /// whether the stop is due.
    pub fn run(&self, text: &str, tick: impl FnMut() -> bool) -> Result<State, Error> {
        self.watch(self.next_stop(async { self.send(text).await.map(drop) }), tick)
    }

    /// Stops the program if it is running.
    pub fn interrupt(&self, pid: i32) -> Result<State, Error> {
        let signal = async {
            // The answer shows that the worker has the request for the next stop.
            self.gdb.status().await.map_err(failed)?;
            system::signal(pid, libc::SIGSTOP);
            Ok(())
        };
        match self.state()? {
            State::Running => self.watch(self.next_stop(signal), || true),
            stopped => Ok(stopped),
        }
    }

    async fn send(&self, text: &str) -> Result<Record, Error> {
        let reply = self.gdb.raw_cmd(text).await.and_then(|reply| reply.expect_result());
        let reply = reply.map_err(|error| match error {
            gdbmi::Error::Gdb(gdbmi::GdbError { msg: Some(message), .. }) => failed(message),
            other => failed(other),
        })?;
        Ok(Record(Value::Dict(reply.expect_payload().unwrap_or(Dict::new(Default::default())))))
    }

    /// The worker tells only of stops that come after the request, so `cause` runs second.
    async fn next_stop(&self, cause: impl Future<Output = Result<(), Error>>) -> Result<State, Error> {
        let stop = async {
            let stopped = |status: &Status| matches!(status, Status::Stopped(_) | Status::Exited(_));
            self.gdb.await_status(stopped, Some(FOR_EVER)).await.map_err(failed)
        };
        tokio::try_join!(biased; stop, cause).map(|(status, ())| state(status))
    }

    fn watch<T>(
        &self,
        work: impl Future<Output = Result<T, Error>>,
        mut is_due: impl FnMut() -> bool,
    ) -> Result<T, Error> {
        self.runtime.block_on(async {
            let (mut work, mut overdue) = (pin!(work), Duration::ZERO);
            loop {
                match tokio::time::timeout(TICK, &mut work).await {
                    Ok(result) => return result,
                    Err(_) if overdue > PATIENCE => return Err(failed("it has stopped answering")),
                    Err(_) if self.is_alive() => {
                        overdue = if is_due() { overdue + TICK } else { Duration::ZERO }
                    }
                    Err(_) => return Err(ended()),
                }
            }
        })
    }
}

impl Drop for Mi {
    fn drop(&mut self) {
        if self.is_alive() {
            system::signal(self.pid, libc::SIGKILL);
            system::await_end(self.pid);
        }
    }
}

fn state(status: Status) -> State {
    match status {
        Status::Running => State::Running,
        Status::Stopped(stop) if matches!(stop.reason, Some(StopReason::Breakpoint { .. })) => {
            State::AtBreakpoint(stop.address.0)
        }
        Status::Stopped(_) => State::Interrupted,
        Status::Unstarted | Status::Exited(_) => State::Gone,
    }
}

pub fn ended() -> Error {
    failed("it ended unexpectedly")
}

pub fn failed(why: impl ToString) -> Error {
    Error::Debugger(why.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_console_command_gives_its_result() {
        let mi = Mi::spawn().unwrap();
        assert!(mi.console("pwd").is_ok());
        assert!(mi.console("kill").is_err_and(|error| error.to_string().contains("not being run")));
    }
}
