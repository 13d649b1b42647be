//! Why a file could not be turned into IR.

use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot run the C compiler `{}`: {cause}; install gcc or clang", compiler.display())]
    Compiler { compiler: PathBuf, cause: sandbox::Error },
    #[error(transparent)]
    Sandbox(sandbox::Error),
    #[error("cannot read {}: {source}", path.display())]
    Read { path: PathBuf, source: std::io::Error },
    /// The compiler rejects the file. `message` is all that it printed.
    #[error("{} does not compile:\n{message}", path.display())]
    Compile { path: PathBuf, message: String },
    /// The file is beyond a stated limit on size or nesting.
    #[error("{}: {reason}", path.display())]
    Limit { path: PathBuf, reason: String },
    /// The compiler accepts the file, but Breachpoint cannot follow it.
    #[error("{}:{line}: Breachpoint cannot analyse this code: {reason}", path.display())]
    Unsupported { path: PathBuf, line: u32, reason: String },
    #[error("{}: the compiler lays out a type differently from Breachpoint:\n{message}", path.display())]
    Layout { path: PathBuf, message: String },
}
