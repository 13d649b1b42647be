//! Reads one command of a build: what it compiles, and what it links.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use frontend::{Source, normalize};
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::flags;

pub const DEFAULT_COMPILER: &str = "cc";

/// It marks the sources of a cross compiler's entries, and users may pass it themselves.
pub const DEVICE_FLAG: &str = "-D__BREACHPOINT_DEVICE__";

/// Programs that run the compiler that follows them.
const LAUNCHERS: &[&str] = &["ccache", "sccache", "distcc", "icecc", "buildcache", "env"];
/// The variables that add to the include path, each with the flag that does the same.
pub(crate) const PATH_VARIABLES: [(&str, &str); 2] = [("CPATH=", "-I"), ("C_INCLUDE_PATH=", "-isystem")];
/// Response files may name each other, in a circle too.
const RESPONSE_DEPTH: u32 = 16;

/// A command as a shell would take it: perhaps variables and launchers, and then a program with its arguments.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Command {
    /// Absolute.
    pub directory: PathBuf,
    pub words: Vec<String>,
}

/// How the build compiles one C file.
#[derive(Clone, Debug)]
pub struct Compilation {
    pub source: Source,
    /// The object file. For a command that links too, it is a made-up name inside the program's.
    pub object: PathBuf,
}

/// A program or a library, and what goes into it.
#[derive(Debug)]
pub(crate) struct Link {
    pub output: PathBuf,
    pub is_program: bool,
    /// In the linker's order.
    pub inputs: Vec<Input>,
    /// Those that follow `-L`.
    pub folders: Vec<PathBuf>,
    /// The symbols that follow `--wrap`.
    pub wrapped: Vec<String>,
}

/// An object or a library.
#[derive(Debug)]
pub(crate) struct Input {
    pub name: InputName,
    /// It follows `--whole-archive`.
    pub is_whole: bool,
}

#[derive(Debug, PartialEq)]
pub(crate) enum InputName {
    File(PathBuf),
    /// What follows `-l`.
    Library(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tool {
    C,
    /// It links C too, but compiles every file as C++.
    Cxx,
    Archiver,
}

impl Tool {
    pub fn named(program: &Path) -> Option<Tool> {
        static NAME: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?:^|-)(gcc|cc|clang|c89|c99|g\+\+|c\+\+|clang\+\+|ar)(?:-[0-9.]+)?$")
                .expect("it is valid")
        });
        Some(match &NAME.captures(program.file_name()?.to_str()?)?[1] {
            "ar" => Tool::Archiver,
            name if name.ends_with("++") => Tool::Cxx,
            _ => Tool::C,
        })
    }
}

/// The commands of a line for a shell that has nothing but words and `&&`.
pub(crate) fn in_line(line: &str, directory: &Path) -> Vec<Command> {
    let (mut commands, mut directory) = (Vec::new(), directory.to_owned());
    for words in split(line).unwrap_or_default().split(|word| word == "&&") {
        match words {
            [cd, folder] if cd == "cd" => directory = directory.join(folder),
            _ => commands.push(Command { directory: directory.clone(), words: words.to_vec() }),
        }
    }
    commands
}

/// A compilation database makes only `"` and `\` special, but Meson and others quote with `'` as a shell does. So
/// that is a quote unless the command then makes no sense.
fn split(line: &str) -> Option<Vec<String>> {
    shlex::split(line).or_else(|| {
        let words = shlex::split(&line.replace('\'', "\0"))?;
        Some(words.iter().map(|word| word.replace('\0', "'")).collect())
    })
}

impl Command {
    /// Puts the words of each response file in place of its `@name`. An error says which file, and why not.
    /// The files are added to `read`.
    pub fn expanded(self, read: &mut BTreeSet<PathBuf>) -> Result<Command, String> {
        Ok(Command { words: expand(self.words, &self.directory, RESPONSE_DEPTH, read)?, ..self })
    }

    /// What precedes the program, the program, and its arguments.
    fn parts(&self) -> Option<(&[String], PathBuf, &[String])> {
        let precedes = |word: &String| {
            let name = Path::new(word).file_name().unwrap_or_default();
            let is_variable = word.split_once('=').is_some_and(|(name, _)| !name.contains('/'));
            is_variable || word.starts_with('-') || LAUNCHERS.iter().any(|launcher| name == *launcher)
        };
        let (before, rest) = self.words.split_at(self.words.iter().position(|word| !precedes(word))?);
        let program =
            if rest[0].contains('/') { self.directory.join(&rest[0]) } else { rest[0].clone().into() };
        Some((before, program, &rest[1..]))
    }

    pub fn tool(&self) -> Option<Tool> {
        Tool::named(&self.parts()?.1)
    }

    fn path(&self, word: impl AsRef<Path>) -> PathBuf {
        normalize(&self.directory.join(word))
    }

    fn arguments(&self) -> &[String] {
        self.parts().map_or(&[], |(.., arguments)| arguments)
    }

    fn has(&self, wanted: &[&str]) -> bool {
        self.arguments().iter().any(|word| wanted.contains(&word.as_str()))
    }

    fn files(&self) -> impl Iterator<Item = &Path> {
        flags::groups(self.arguments())
            .filter(|group| !group[0].starts_with('-'))
            .map(|group| Path::new(&group[0]))
    }

    fn makes_code(&self) -> bool {
        !self.has(&["-E", "-S", "-M", "-MM", "-fsyntax-only", "-cc1", "-###"])
    }

    fn output(&self) -> Option<PathBuf> {
        flags::values(self.arguments(), "-o").last().map(|output| self.path(output))
    }

    fn object_of(&self, file: &Path) -> PathBuf {
        let name = Path::new(file.file_name().unwrap_or_default()).with_extension("o");
        match (self.has(&["-c"]), self.output()) {
            (true, output) => output.unwrap_or_else(|| self.path(name)),
            (false, output) => output.unwrap_or_else(|| self.path("a.out")).join(name),
        }
    }

    /// How the command compiles `file`, whatever its program is called. `None` if the file is gone.
    pub fn compilation_of(&self, file: &Path) -> Option<Compilation> {
        let (before, compiler, arguments) = self.parts()?;
        let path = self.path(file).canonicalize().ok()?;
        let foreign = flags::foreign_target(&compiler, arguments);
        let mut flags = flags::meaningful(arguments, true);
        for (variable, flag) in PATH_VARIABLES {
            let list = before
                .iter()
                .rev()
                .find_map(|word| word.strip_prefix(variable))
                .filter(|list| !list.is_empty());
            flags.extend(
                list.into_iter()
                    .flat_map(|list| list.split(':'))
                    .flat_map(|folder| [flag.to_owned(), folder.to_owned()]),
            );
        }
        if let Some(triple) = &foreign {
            flags.extend(flags::for_other_machine(arguments));
            flags.push(format!("{}{triple}", crate::machine::TARGET_FLAG));
        }
        let is_it = |word: &&Path| self.directory.join(word).canonicalize().is_ok_and(|real| real == path);
        let mut spelling = self.files().find(is_it).unwrap_or(file).to_owned();
        let directory = self.directory.canonicalize().unwrap_or_else(|_| {
            // The build folder has been removed.
            flags::anchor(&mut flags, &self.directory);
            spelling.clone_from(&path);
            path.with_file_name("")
        });
        let source = Source { spelling, ..Source::new(path, directory, compiler, flags) };
        Some(Compilation { source, object: self.object_of(file) })
    }

    pub fn compilations(&self) -> impl Iterator<Item = Compilation> {
        let is_c = self.tool() == Some(Tool::C)
            && self.makes_code()
            && flags::values(self.arguments(), "-x").all(|language| language != "c++");
        self.files()
            .filter(move |file| is_c && crate::is_c(file))
            .filter_map(|file| self.compilation_of(file))
    }

    pub fn link(&self) -> Option<Link> {
        let arguments = self.arguments();
        if self.tool()? == Tool::Archiver {
            let mut words = arguments.iter().skip_while(|word| !word.ends_with(".a"));
            let output = self.path(words.next()?);
            let inputs = words.map(|word| Input { name: InputName::File(self.path(word)), is_whole: false });
            let (folders, wrapped) = Default::default();
            return Some(Link { output, is_program: false, inputs: inputs.collect(), folders, wrapped });
        }
        if !self.makes_code() || self.has(&["-c"]) || self.files().next().is_none() {
            return None;
        }
        let mut link = Link {
            output: self.output().unwrap_or_else(|| self.path("a.out")),
            is_program: !self.has(&["-shared", "-r"]),
            inputs: Vec::new(),
            folders: flags::values(arguments, "-L").map(|folder| self.path(folder)).collect(),
            wrapped: Vec::new(),
        };
        let (mut words, mut is_whole) = (flags::groups(arguments).flat_map(linker_words), false);
        while let Some(word) = words.next() {
            let name = match word.strip_prefix("--").or(word.strip_prefix('-')) {
                None if crate::is_c(word.as_ref()) => Some(InputName::File(self.object_of(word.as_ref()))),
                // Some values of the linker's flags come here too.
                None => word.contains('.').then(|| InputName::File(self.path(word))),
                Some("l") => words.next().map(|name| InputName::Library(name.to_owned())),
                Some(flag) => {
                    match flag {
                        "whole-archive" | "no-whole-archive" => is_whole = flag == "whole-archive",
                        "wrap" => link.wrapped.extend(words.next().map(str::to_owned)),
                        // Its value names the library itself.
                        "soname" | "h" => _ = words.next(),
                        _ => link.wrapped.extend(flag.strip_prefix("wrap=").map(str::to_owned)),
                    }
                    word.strip_prefix("-l").map(|name| InputName::Library(name.to_owned()))
                }
            };
            link.inputs.extend(name.map(|name| Input { name, is_whole }));
        }
        Some(link)
    }
}

/// What the compiler passes on to the linker for one flag or file.
fn linker_words(group: &[String]) -> Vec<&str> {
    match group {
        [flag, value] if flag == "-Xlinker" => vec![value],
        [flag, value] if flag == "-l" => vec![flag, value],
        [word] => word.strip_prefix("-Wl,").map_or(vec![word], |words| words.split(',').collect()),
        _ => Vec::new(),
    }
}

fn expand(
    words: Vec<String>,
    directory: &Path,
    depth: u32,
    read: &mut BTreeSet<PathBuf>,
) -> Result<Vec<String>, String> {
    let mut expanded = Vec::new();
    for word in words {
        let Some(name) = word.strip_prefix('@') else {
            expanded.push(word);
            continue;
        };
        let problem = |problem: &str| format!("names the response file {name}, which {problem}");
        let depth = depth.checked_sub(1).ok_or_else(|| problem("includes itself"))?;
        let text =
            fs::read(directory.join(name)).map_err(|error| problem(&format!("cannot be read: {error}")))?;
        let words = shlex::split(&String::from_utf8_lossy(&text).replace('\r', " "));
        expanded.extend(expand(words.ok_or_else(|| problem("has an open quote"))?, directory, depth, read)?);
        read.extend(directory.join(name).canonicalize());
    }
    Ok(expanded)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_apostrophe_quotes_only_in_pairs() {
        assert_eq!(split(r#"cc '-DA="x y"' -DB="a \"b""#).unwrap(), ["cc", r#"-DA="x y""#, r#"-DB=a "b"#]);
        assert_eq!(split(r#"cc -I/home/o'neil "-DA=x y""#).unwrap(), ["cc", "-I/home/o'neil", "-DA=x y"]);
        assert_eq!(split(r#"cc "-DA"#), None);
    }

    #[test]
    fn tools_are_known_by_their_names() {
        let named = |name: &str| Tool::named(Path::new(name));
        for name in ["cc", "/usr/bin/x86_64-linux-gnu-gcc-12", "clang-14", "musl-gcc"] {
            assert_eq!(named(name), Some(Tool::C), "{name}");
        }
        assert_eq!((named("g++-12"), named("gcc-ar-12")), (Some(Tool::Cxx), Some(Tool::Archiver)));
        assert_eq!([named("tar"), named("yacc"), named("clang-tidy"), named("cc1")], [None; 4]);
    }

    #[test]
    fn a_link_lists_its_inputs() {
        let commands =
            in_line(": && cd sub && cc -o app main.c util.o -L../lib -lz -Wl,-z,now && :", Path::new("/p"));
        let link = commands.iter().find_map(Command::link).unwrap();
        let [main, util] = ["/p/sub/app/main.o", "/p/sub/util.o"].map(|file| InputName::File(file.into()));
        let names: Vec<InputName> = link.inputs.into_iter().map(|input| input.name).collect();
        assert_eq!(names, [main, util, InputName::Library("z".to_owned())]);
        assert_eq!(link.folders, [PathBuf::from("/p/lib")]);
    }
}
