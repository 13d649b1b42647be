//! What a run asks of GDB: to start it, to stop at its sites, and to show its stack.

use instrument::{Ending, Event, StackFrame};
use ir::{Program, Role};
use rustc_hash::FxHashSet;

use crate::emit::{Names, POSITIONS, PROBE_REGISTERS, USERS_MAIN};
use crate::mi::{Mi, Record, State, ended, failed};
use crate::{Binary, Error, Options, SiteMode, channel};

/// A deeper stack is cut to its innermost frames.
const MOST_FRAMES: usize = 128;

/// A GDB that serves one program after another. The default one starts when it is first needed.
#[derive(Default)]
pub struct Debugger {
    /// Absent after a failure, which leaves its state unknown. The next run starts another.
    mi: Option<Mi>,
    /// The serial number of the binary that it has read, and how its sites are armed.
    loaded: Option<(u64, SiteMode)>,
    /// The addresses of the sites' breakpoints.
    armed: FxHashSet<u64>,
}

impl Debugger {
    /// Returns at once: GDB starts in the background.
    pub fn start() -> Result<Debugger, Error> {
        Ok(Debugger { mi: Some(Mi::spawn()?), loaded: None, armed: FxHashSet::default() })
    }

    pub(crate) fn into_mi(self) -> Result<Mi, Error> {
        self.mi.map_or_else(Mi::spawn, Ok)
    }

    pub(crate) fn with<T>(&mut self, act: impl FnOnce(&Mi) -> Result<T, Error>) -> Result<T, Error> {
        let result = act(self.mi.as_ref().ok_or_else(ended)?);
        if result.is_err() {
            self.mi = None;
        }
        result
    }

    /// Starts the binary, which waits for its first turn, and returns its process.
    pub(crate) fn launch(&mut self, binary: &Binary, channel: &str, options: &Options) -> Result<i32, Error> {
        if !self.mi.as_ref().is_some_and(Mi::is_alive) {
            *self = Debugger::start()?;
        }
        let wanted = (binary.serial, options.mode);
        if self.loaded.replace(wanted) != Some(wanted) {
            self.armed.clear();
            self.with(|mi| {
                mi.command("-break-delete")?;
                mi.command(&format!("-file-exec-and-symbols {}", binary.plain_path()))?;
                if options.mode == SiteMode::Break {
                    mi.command("-break-insert *__bp_stop")?;
                }
                Ok(())
            })?;
        }
        let launcher = options.sandbox.launcher()?.join(" ");
        self.with(|mi| {
            mi.command(&format!("-gdb-set exec-wrapper {launcher}"))?;
            mi.command(&format!("-exec-arguments {channel}"))?;
            mi.command("-exec-run")?;
            let groups = mi.command("-list-thread-groups")?.list("groups");
            let pid = groups.iter().find_map(|group| group.text("pid")?.parse().ok());
            pid.ok_or_else(|| failed("the program ended before it began"))
        })
    }

    pub(crate) fn kill(&mut self) {
        // The program may have ended by itself. If GDB has, the next launch sees that.
        _ = self.mi.as_ref().map(|mi| mi.console("kill"));
    }

    pub(crate) fn arm(&mut self, addresses: &[u64]) -> Result<(), Error> {
        for &address in addresses {
            if self.armed.insert(address) {
                self.with(|mi| mi.command(&format!("-break-insert *{address}")))?;
            }
        }
        Ok(())
    }

    /// The event of the site where the program has stopped, if it has at one.
    pub(crate) fn probe(&mut self, state: State) -> Result<Option<Event>, Error> {
        if !matches!(state, State::AtBreakpoint(address) if self.armed.contains(&address)) {
            return Ok(None);
        }
        self.with(|mi| {
            let reply = mi.command(&format!("-data-list-register-values x {PROBE_REGISTERS}"))?;
            let word =
                |register: &Record| u64::from_str_radix(register.text("value")?.strip_prefix("0x")?, 16).ok();
            match reply.list("register-values").iter().map(word).collect::<Vec<_>>()[..] {
                [Some(tag), Some(value)] => Ok(Some(channel::decode(tag as u32, value))),
                _ => Err(failed("it did not give the operands of a site")),
            }
        })
    }

    /// How the program ended, once GDB has said that it did.
    pub(crate) fn ending(&mut self) -> Result<Ending, Error> {
        Ok(self.with(exit_signal)?.map_or(Ending::Exit, Ending::Signal))
    }

    /// The frames of the stopped program that are in the user's code, innermost first.
    pub(crate) fn stack(&mut self, program: &Program) -> Result<Vec<StackFrame>, Error> {
        self.with(|mi| {
            let list = format!("-stack-list-frames 0 {}", MOST_FRAMES - 1);
            let frames = || Ok::<_, Error>(mi.command(&list)?.list("stack"));
            let mut found = frames()?;
            // Unwinding through a library needs its tables, which take longer to load than a run lasts.
            if found.iter().any(|frame| frame.text("func").is_none_or(|name| name == "??")) {
                mi.console("sharedlibrary")?;
                found = frames()?;
            }
            let names = Names::of(program);
            Ok(found.iter().filter_map(|frame| users_frame(program, &names, frame)).collect())
        })
    }
}

pub(crate) fn exit_signal(mi: &Mi) -> Result<Option<i32>, Error> {
    Ok(mi
        .command("-data-evaluate-expression $_exitsignal")?
        .text("value")
        .and_then(|signal| signal.parse().ok()))
}

fn users_frame(program: &Program, names: &Names, frame: &Record) -> Option<StackFrame> {
    let name = frame.text("func")?;
    let function = match names.find(name) {
        Some(id) => program.function(id),
        None => {
            let symbol = if name == USERS_MAIN { "main" } else { name };
            let is_defined = |f: &&ir::Function| !matches!(f.definition, ir::Definition::External);
            program.functions.iter().filter(is_defined).find(|function| function.symbol == symbol)?
        }
    };
    let place = || {
        let position: usize =
            frame.text("line").filter(|_| frame.text("file") == Some(POSITIONS))?.parse().ok()?;
        Some(function.body()?.code.get(position.checked_sub(2)?)?.span)
    };
    let ir::Span { file, line, .. } = place().unwrap_or(function.span);
    let file = program.files[file.index()].path.clone();
    (function.role != Role::Generated).then(|| StackFrame { function: function.name.clone(), file, line })
}
