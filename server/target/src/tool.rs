//! Runs the assembler, the compiler and their like.

use std::io::Write;
use std::process::{Command, Stdio};

use crate::Error;
use crate::error::Context;

/// A failure carries what the tool said.
pub fn run(command: &mut Command, input: &[u8], action: &'static str) -> Result<(), Error> {
    // The linker's messages are parsed.
    command.env("LC_ALL", "C").stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
    let mut child =
        command.spawn().map_err(|cause| Error::starting(&command.get_program().to_string_lossy(), cause))?;
    let mut stdin = child.stdin.take().expect("it is piped");
    let output = std::thread::scope(|scope| {
        // A tool that stops reading has failed, and says why.
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().cannot(action)
    })?;
    if output.status.success() {
        return Ok(());
    }
    let said = String::from_utf8_lossy(&output.stderr).trim_end().to_owned();
    Err(Error::Build { action, message: if said.is_empty() { output.status.to_string() } else { said } })
}
