//! Runs the user's compiler, with those of the user's flags that bear on what the code means.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use crate::Error;

/// A C file and how the user compiles it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    /// Absolute, or relative to `directory`.
    pub path: PathBuf,
    /// Where the compiler runs. Absolute.
    pub directory: PathBuf,
    pub compiler: PathBuf,
    pub flags: Vec<String>,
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
const PREPROCESSOR_PREFIXES: &[&str] =
    &["-D", "-U", "-I", "-include", "-imacros", "-isystem", "-iquote", "-idirafter"];

impl Source {
    pub(crate) fn absolute_path(&self) -> PathBuf {
        normalize(&self.directory.join(&self.path))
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
        let is_flag = self.path.as_os_str().as_encoded_bytes().starts_with(b"-");
        command.arg(if is_flag { Path::new(".").join(&self.path) } else { self.path.clone() });
        command.stdin(Stdio::null());
        command
    }

    /// Fails with the compiler's message if it rejects the file.
    pub(crate) fn check_syntax(&self) -> Result<(), Error> {
        let output = self.command(&["-fsyntax-only"]).output().map_err(|error| self.cannot_run(error))?;
        if output.status.success() { Ok(()) } else { Err(self.rejected(&output.stderr)) }
    }

    /// Has the compiler check preprocessed `text`.
    pub(crate) fn check_text(&self, text: &[u8]) -> Result<Output, Error> {
        let mut child = Command::new(&self.compiler)
            .current_dir(&self.directory)
            .args(self.preprocessed_flags())
            .args(["-fsyntax-only", "-x", "cpp-output", "-"])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(|error| self.cannot_run(error))?;
        let mut stdin = child.stdin.take().expect("stdin is piped");
        std::thread::scope(|scope| {
            // A compiler that stops reading has failed, and its status says so.
            scope.spawn(move || stdin.write_all(text));
            child.wait_with_output().map_err(|error| self.cannot_run(error))
        })
    }

    pub(crate) fn cannot_run(&self, source: std::io::Error) -> Error {
        Error::Compiler { compiler: self.compiler.clone(), source }
    }

    pub(crate) fn rejected(&self, stderr: &[u8]) -> Error {
        Error::Compile {
            path: self.path.clone(),
            message: String::from_utf8_lossy(stderr).trim_end().to_owned(),
        }
    }
}

/// Removes `.` and `..` from an absolute path. Symbolic links stay as the user named them, unless `..` follows one.
pub(crate) fn normalize(path: &Path) -> PathBuf {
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
