//! Why a program could not be built or run.

use std::io;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("`{program}` was not found: install it, on Debian or Ubuntu with `sudo apt install {package}`")]
    Missing { program: String, package: &'static str },
    #[error("cannot {action}:\n{message}")]
    Build { action: &'static str, message: String },
    #[error("cannot {action}: {cause}")]
    Io { action: String, cause: io::Error },
    #[error("GDB failed: {0}")]
    Debugger(String),
    #[error("{}", sandbox::Error::NoSandbox(.0.clone()))]
    NoSandbox(String),
    #[error("the program could not be started: {0}")]
    Start(String),
}

pub(crate) trait Context<T> {
    /// Names the action that failed, as in "cannot `action`".
    fn cannot(self, action: impl Into<String>) -> Result<T, Error>;
}

impl<T> Context<T> for io::Result<T> {
    fn cannot(self, action: impl Into<String>) -> Result<T, Error> {
        self.map_err(|cause| Error::Io { action: action.into(), cause })
    }
}

impl Error {
    /// From the reason that the runtime gave for not starting.
    pub(crate) fn given_up(why: String) -> Error {
        match why.strip_prefix("sandbox: ") {
            Some(why) => Error::NoSandbox(why.to_owned()),
            None => Error::Start(why),
        }
    }

    /// The error for a tool that could not be started.
    pub(crate) fn starting(program: &str, cause: io::Error) -> Error {
        if cause.kind() != io::ErrorKind::NotFound {
            return Error::Io { action: format!("start `{program}`"), cause };
        }
        let package = match program.rsplit('/').next() {
            Some("gdb") => "gdb",
            Some("as" | "ld" | "objcopy" | "addr2line") => "binutils",
            Some(name) if name.contains("clang") => "clang",
            _ => "gcc",
        };
        Error::Missing { program: program.to_owned(), package }
    }
}
