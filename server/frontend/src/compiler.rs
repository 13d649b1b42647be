//! Runs the user's compiler, with those of the user's flags that bear on what the code means.

use std::path::{Path, PathBuf};
use std::process::Command;

use sandbox::{Output, Tool};

use crate::Error;

/// A C file and how the user compiles it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    /// Absolute, or relative to `directory`.
    pub path: PathBuf,
    /// The file as its build names it, which decides `__FILE__` and where quoted includes are sought.
    pub spelling: PathBuf,
    /// Where the compiler runs. Absolute.
    pub directory: PathBuf,
    pub compiler: PathBuf,
    pub flags: Vec<String>,
    /// Headers in these folders are the user's, though the compiler may count them as the system's.
    pub own_folders: Vec<PathBuf>,
}

/// Flags that take the next word and that Breachpoint leaves out.
const DROPPED_PAIRS: &[&str] = &["-o", "-x", "-MF", "-MT", "-MQ", "-MJ", "-Xlinker", "-Xassembler"];

/// Flags whose next word is no flag, whatever it looks like.
const KEPT_PAIRS: &[&str] = &["-D", "-U", "-I", "-Xclang", "-Xpreprocessor", "-mllvm"];

/// Flags that name outputs, change the form of the preprocessor's, or turn warnings into errors.
const DROPPED: &[&str] =
    &["-c", "-S", "-E", "-P", "-C", "-CC", "-H", "-v", "--coverage", "-fdirectives-only"];

/// Optimisation is left out because it makes the C library's headers replace functions with inline wrappers.
const DROPPED_PREFIXES: &[&str] = &[
    "-O",
    "-M",
    "-g",
    "-Wp,-M",
    "-Werror",
    "-pedantic",
    "--pedantic",
    "-flto",
    "-fsanitize",
    "-fprofile",
    "-fanalyzer",
    "-save-temps",
    "-fdiagnostics-",
    "-fcolor-diagnostics",
];

/// Flags that only the preprocessor reads. Each is followed by its value, in the same word or the next.
const PREPROCESSOR_PREFIXES: &[&str] = &[
    "-D",
    "-U",
    "-I",
    "-include",
    "-imacros",
    "-isystem",
    "-iquote",
    "-idirafter",
    "-iprefix",
    "-iwithprefixbefore",
    "-iwithprefix",
];

impl Source {
    pub fn new(path: PathBuf, directory: PathBuf, compiler: PathBuf, flags: Vec<String>) -> Source {
        Source { spelling: path.clone(), path, directory, compiler, flags, own_folders: Vec::new() }
    }

    /// Whether the last of these flags that is given is among `on`.
    pub(crate) fn switch(&self, on: &[&str], off: &[&str]) -> bool {
        let mut flags = self.flags.iter().map(String::as_str);
        flags.rfind(|flag| on.contains(flag) || off.contains(flag)).is_some_and(|flag| on.contains(&flag))
    }

    pub(crate) fn absolute_path(&self) -> PathBuf {
        real(normalize(&self.directory.join(&self.path)))
    }

    /// The flags for reading the file as the user wrote it.
    pub(crate) fn source_flags(&self) -> Vec<String> {
        let mut kept = Vec::new();
        let mut flags = self.flags.iter();
        while let Some(flag) = flags.next() {
            if DROPPED_PAIRS.contains(&flag.as_str()) {
                flags.next();
            } else if KEPT_PAIRS.contains(&flag.as_str()) {
                kept.extend([flag].into_iter().chain(flags.next()).cloned());
            } else if !DROPPED.contains(&flag.as_str())
                && !DROPPED_PREFIXES.iter().any(|p| flag.starts_with(p))
            {
                kept.push(flag.clone());
            }
        }
        kept.extend(["-w", "-U_FORTIFY_SOURCE", "-D__BREACHPOINT__"].map(String::from));
        kept
    }

    /// The flags for compiling text that is already preprocessed, from any folder.
    pub(crate) fn preprocessed_flags(&self) -> Vec<String> {
        let mut kept = Vec::new();
        let mut flags = self.source_flags().into_iter();
        while let Some(flag) = flags.next() {
            if PREPROCESSOR_PREFIXES.contains(&flag.as_str()) {
                flags.next();
            } else if !PREPROCESSOR_PREFIXES.iter().any(|prefix| flag.starts_with(prefix)) {
                kept.push(flag);
            }
        }
        kept
    }

    /// Starts a command line that reads the file itself.
    pub fn command(&self, mode: &[&str]) -> Command {
        let mut command = Command::new(&self.compiler);
        command.current_dir(&self.directory).args(self.source_flags()).args(mode).args(["-x", "c"]);
        // A file name that starts with a dash must not be read as a flag.
        let is_flag = self.spelling.as_os_str().as_encoded_bytes().starts_with(b"-");
        command.arg(if is_flag { Path::new(".").join(&self.spelling) } else { self.spelling.clone() });
        command
    }

    /// Fails with the compiler's message if it rejects the file.
    pub(crate) fn check_syntax(&self) -> Result<(), Error> {
        let output =
            Tool::new(&self.command(&["-fsyntax-only"])).run().map_err(|error| self.cannot_run(error))?;
        if output.status.success() { Ok(()) } else { Err(self.rejected(&output.stderr)) }
    }

    /// Has the compiler check preprocessed `text`.
    pub(crate) fn check_text(&self, text: &[u8]) -> Result<Output, Error> {
        let mut command = Command::new(&self.compiler);
        command.current_dir(&self.directory).args(self.preprocessed_flags());
        command.args(["-fsyntax-only", "-x", "cpp-output", "-"]);
        Tool::new(&command).input(text).run().map_err(|error| self.cannot_run(error))
    }

    pub(crate) fn cannot_run(&self, cause: sandbox::Error) -> Error {
        match cause {
            sandbox::Error::NoSandbox(_) => Error::Sandbox(cause),
            _ => Error::Compiler { compiler: self.compiler.clone(), cause },
        }
    }

    pub(crate) fn rejected(&self, stderr: &[u8]) -> Error {
        Error::Compile {
            path: self.path.clone(),
            message: String::from_utf8_lossy(stderr).trim_end().to_owned(),
        }
    }
}

/// The one name of a file that links give several. One that only `#line` names need not exist.
pub(crate) fn real(path: PathBuf) -> PathBuf {
    path.canonicalize().unwrap_or(path)
}

/// Whether any name in a relative path starts with a dot.
pub fn is_hidden(path: &Path) -> bool {
    path.iter().any(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// Removes `.` and `..` from an absolute path. Symbolic links stay as the user named them, unless `..` follows one.
pub fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        if component != std::path::Component::ParentDir {
            normal.push(component);
            continue;
        }
        if normal.is_symlink()
            && let Ok(target) = normal.canonicalize()
        {
            normal = target;
        }
        normal.pop();
    }
    normal
}
