//! Runs the assembler, the compiler and their like, confined.

use std::path::{Path, PathBuf};
use std::process::Command;

use sandbox::Tool;

use crate::Error;
use std::ops::ControlFlow;

/// Gives what the tool printed. It may write to `folder` alone, and a failure carries what it said.
pub fn run(
    command: &mut Command,
    input: &[u8],
    folder: &Path,
    action: &'static str,
) -> Result<Vec<u8>, Error> {
    // The linker's messages are parsed.
    command.env("LC_ALL", "C");
    finish(Tool::new(command).input(input).writing_to(folder), command, action)
}

/// As [`run`], with no input. It fails as soon as `is_over` holds.
pub fn run_until(
    command: &Command,
    folder: &Path,
    action: &'static str,
    is_over: &dyn Fn() -> bool,
) -> Result<Vec<u8>, Error> {
    let watcher = &mut |_| if is_over() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
    finish(Tool::new(command).writing_to(folder).watched_by(watcher), command, action)
}

fn finish(tool: Tool, command: &Command, action: &'static str) -> Result<Vec<u8>, Error> {
    let output = tool.run().map_err(|error| match error {
        sandbox::Error::Io(cause) => Error::starting(&command.get_program().to_string_lossy(), cause),
        sandbox::Error::NoSandbox(why) => Error::NoSandbox(why),
        other => Error::Build { action, message: other.to_string() },
    })?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let said = String::from_utf8_lossy(&output.stderr).trim_end().to_owned();
    Err(Error::Build { action, message: if said.is_empty() { output.status.to_string() } else { said } })
}

#[derive(Clone, Debug)]
pub struct Toolchain {
    pub compiler: PathBuf,
    pub link_flags: Vec<String>,
    pub cache: PathBuf,
    /// So many tools may run at once.
    pub jobs: usize,
}

impl Toolchain {
    pub(crate) fn has_other_libraries(&self) -> bool {
        self.link_flags.iter().any(|flag| !SYSTEM_LIBRARIES.contains(&flag.as_str()))
    }
}

/// Libraries that come with the C library: they need none of the program's symbols and keep their interface.
pub(crate) const SYSTEM_LIBRARIES: &[&str] =
    &["-lm", "-lc", "-ldl", "-lrt", "-lpthread", "-pthread", "-lutil"];
