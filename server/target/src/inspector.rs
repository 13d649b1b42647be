//! A replay under GDB/MI that an editor's debugger steps through and looks into.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::SeqCst;

use instrument::Input;

use crate::channel::Channel;
use crate::error::Context;
use crate::mi::{Mi, Record, State, failed};
use crate::replay::{is_within_limits, open_channel, plain_path};
use crate::{Error, Options, Replay, system};

const MOST_FRAMES: u32 = 256;
const MOST_CHILDREN: u32 = 500;
/// Of what the program has printed since it was last asked.
const MOST_OUTPUT: u64 = 1 << 20;

pub struct Inspector {
    mi: Mi,
    channel: Channel,
    options: Options,
    output: File,
    has_started: bool,
    _binary: File,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Motion {
    Continue,
    Over,
    Into,
    Out,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halt {
    Fault,
    Breakpoint,
    /// After a step, or because it was asked to.
    Paused,
    Gone,
}

/// A call in progress that has its source.
pub struct Call {
    pub level: u32,
    pub function: String,
    pub file: PathBuf,
    pub line: u32,
}

pub struct Variable {
    pub name: String,
    pub value: String,
    pub ty: String,
    /// For [`Inspector::parts`], if it has any.
    pub handle: Option<String>,
}

/// As one argument of a command.
fn quoted(text: &str) -> Result<String, Error> {
    if text.contains(char::is_control) {
        return Err(failed("it cannot be given text with a line break"));
    }
    Ok(format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")))
}

fn variable(name: &str, record: &Record) -> Variable {
    let text = |key| record.text(key).unwrap_or_default().to_owned();
    let has_parts = record.text("numchild").is_some_and(|count| count != "0");
    Variable {
        name: name.to_owned(),
        value: text("value"),
        ty: text("type"),
        handle: has_parts.then(|| text("name")),
    }
}

impl Replay {
    /// The program has not started yet. Cancelling `options` pauses it.
    pub fn inspect(&self, input: &Input, options: Options) -> Result<Inspector, Error> {
        let (channel, mi) = (open_channel(input, &options)?, Mi::spawn()?);
        let output = tempfile::tempfile().cannot("keep the program's output")?;
        let _binary = self.load(&mi, &channel, &options, &plain_path(&output))?;
        Ok(Inspector { mi, channel, options, output, has_started: false, _binary })
    }
}

impl Inspector {
    /// Gives its number, and the line where it has come to lie.
    pub fn add_breakpoint(
        &self,
        file: &Path,
        line: u32,
        condition: Option<&str>,
    ) -> Result<(u32, u32), Error> {
        let condition = condition.map(quoted).transpose()?.map_or(String::new(), |own| format!("-c {own} "));
        let file = quoted(&file.to_string_lossy())?;
        let reply = self.mi.command(&format!("-break-insert {condition}--source {file} --line {line}"))?;
        let point = reply.list("bkpt").pop();
        let field = |key| point.as_ref()?.text(key)?.parse().ok();
        Ok((
            field("number").ok_or_else(|| failed("it gave the breakpoint no number"))?,
            field("line").unwrap_or(line),
        ))
    }

    pub fn remove_breakpoint(&self, number: u32) -> Result<(), Error> {
        self.mi.command(&format!("-break-delete {number}")).map(drop)
    }

    pub fn go(&mut self, motion: Motion) -> Result<Halt, Error> {
        let command = match (std::mem::replace(&mut self.has_started, true), motion) {
            (false, _) => "-exec-run",
            (true, Motion::Continue) => "-exec-continue",
            (true, Motion::Over) => "-exec-next",
            (true, Motion::Into) => "-exec-step",
            (true, Motion::Out) => "-exec-finish",
        };
        let mut is_stopping = false;
        let must_stop = || {
            let pid = self.channel.control.started.load(SeqCst) as i32;
            if !is_stopping && pid != 0 && !is_within_limits(pid, &self.options) {
                system::signal(pid, libc::SIGSTOP);
                is_stopping = true;
            }
            is_stopping
        };
        let state = self.mi.run(command, must_stop)?;
        if let Some(why) = self.channel.failure() {
            return Err(Error::given_up(why));
        }
        if state == State::Gone {
            return Ok(Halt::Gone);
        }
        self.mi.console("sharedlibrary")?;
        let innermost = self.mi.command("-stack-list-frames 0 0")?.list("stack");
        Ok(match state {
            _ if innermost.iter().any(|frame| frame.text("func") == Some("__bp_fault")) => Halt::Fault,
            State::AtBreakpoint(_) => Halt::Breakpoint,
            _ => Halt::Paused,
        })
    }

    /// Innermost first.
    pub fn calls(&self) -> Result<Vec<Call>, Error> {
        let call = |frame: &Record| {
            Some(Call {
                level: frame.text("level")?.parse().ok()?,
                function: frame.text("func")?.to_owned(),
                file: Some(PathBuf::from(frame.text("fullname")?)).filter(|file| file.is_file())?,
                line: frame.text("line")?.parse().ok()?,
            })
        };
        let frames = self.mi.command(&format!("-stack-list-frames 0 {MOST_FRAMES}"))?.list("stack");
        Ok(frames.iter().filter_map(call).filter(|call| !call.function.starts_with("__bp_")).collect())
    }

    /// The parameters and the local variables of a call.
    pub fn locals(&self, level: u32) -> Result<Vec<Variable>, Error> {
        let list = format!("-stack-list-variables --thread 1 --frame {level} --all-values");
        let mut names: Vec<String> = Vec::new();
        for record in self.mi.command(&list)?.list("variables") {
            // An inner variable comes before one that it hides.
            names.extend(
                record.text("name").filter(|name| names.iter().all(|own| own != name)).map(str::to_owned),
            );
        }
        names.iter().map(|name| self.evaluate(level, name)).collect()
    }

    pub fn evaluate(&self, level: u32, expression: &str) -> Result<Variable, Error> {
        let (place, text) = (format!("--thread 1 --frame {level}"), quoted(expression)?);
        let mut own = variable(expression, &self.mi.command(&format!("-var-create {place} - * {text}"))?);
        // GDB gives only the length of an array here, which says little of one that holds text.
        if own.ty.contains("char [") {
            let whole = self.mi.command(&format!("-data-evaluate-expression {place} {text}"))?;
            own.value = whole.text("value").unwrap_or(&own.value).to_owned();
        }
        Ok(own)
    }

    /// The members, the elements or the target of a variable.
    pub fn parts(&self, handle: &str) -> Result<Vec<Variable>, Error> {
        let list = format!("-var-list-children --all-values {} 0 {MOST_CHILDREN}", quoted(handle)?);
        let parts = self.mi.command(&list)?.list("children");
        Ok(parts.iter().map(|part| variable(part.text("exp").unwrap_or_default(), part)).collect())
    }

    /// What the program has printed since the last call.
    pub fn take_output(&mut self) -> String {
        let mut bytes = Vec::new();
        _ = self.output.by_ref().take(MOST_OUTPUT).read_to_end(&mut bytes);
        String::from_utf8_lossy(&bytes).into_owned()
    }
}
