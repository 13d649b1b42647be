//! Reads a JSON compilation database.

use std::fs;
use std::path::{Path, PathBuf};

use frontend::Source;
use serde::Deserialize;

use crate::{Error, flags};

pub(super) const FILE: &str = "compile_commands.json";

/// Programs that run the compiler that follows them.
const LAUNCHERS: &[&str] = &["ccache", "sccache", "distcc", "icecc", "buildcache", "env"];
/// Response files may name each other, in a circle too.
const RESPONSE_DEPTH: u32 = 16;

#[derive(Deserialize)]
struct Command {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

/// How the build compiles one C file.
pub(super) struct Compilation {
    pub source: Source,
    /// The machine that it builds for, unless that is this one.
    pub foreign: Option<String>,
}

/// The database in `folder` or in a build folder of it. Of several build folders the newest counts.
pub(super) fn find(folder: &Path) -> Option<PathBuf> {
    let own = folder.join(FILE);
    if own.is_file() {
        return Some(own);
    }
    let is_build = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        name.contains("build") || ["out", "debug", "release"].contains(&&*name)
    };
    let children =
        |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten().map(|item| item.path());
    let builds = children(folder).filter(is_build).flat_map(|build| children(&build).chain([build]));
    let databases = builds.map(|build| build.join(FILE));
    databases
        .filter_map(|file| Some((file.metadata().ok()?.modified().ok()?, file)))
        .max()
        .map(|(_, file)| file)
}

/// The entries for C files that exist, in order.
pub(super) fn read(file: &Path) -> Result<Vec<Compilation>, Error> {
    let malformed = |message: String| Error::Malformed { file: file.to_owned(), message };
    let bytes = fs::read(file).map_err(|error| Error::Read(file.to_owned(), error))?;
    let commands: Vec<Command> = serde_json::from_str(&String::from_utf8_lossy(&bytes))
        .map_err(|error| malformed(format!("not a compilation database: {error}")))?;
    let mut compilations = Vec::new();
    for command in commands.into_iter().filter(|command| super::is_c(&command.file)) {
        let directory = file.parent().unwrap_or(file).join(&command.directory);
        let Ok(path) = directory.join(&command.file).canonicalize() else { continue };
        let about =
            |problem: String| malformed(format!("the entry for {} {problem}", command.file.display()));
        let words = command.arguments.or_else(|| split(&command.command?));
        let words =
            words.ok_or_else(|| about("has no `arguments` and no well-formed `command`".to_owned()))?;
        let words = expand(words, &directory, RESPONSE_DEPTH).map_err(about)?;
        compilations.push(compilation(path, directory, &words).ok_or_else(|| about("is empty".to_owned()))?);
    }
    Ok(compilations)
}

/// The format makes only `"` and `\` special, but Meson and others quote with `'` as a shell does. So that is
/// a quote unless the command then makes no sense.
fn split(command: &str) -> Option<Vec<String>> {
    shlex::split(command).or_else(|| {
        let words = shlex::split(&command.replace('\'', "\0"))?;
        Some(words.iter().map(|word| word.replace('\0', "'")).collect())
    })
}

fn compilation(path: PathBuf, directory: PathBuf, words: &[String]) -> Option<Compilation> {
    let precedes_compiler = |word: &String| {
        let name = Path::new(word).file_name().unwrap_or_default();
        LAUNCHERS.iter().any(|launcher| name == *launcher) || word.contains('=')
    };
    let (compiler, words) = words[words.iter().position(|word| !precedes_compiler(word))?..].split_first()?;
    let mut compiler = if compiler.contains('/') { directory.join(compiler) } else { compiler.into() };
    let foreign = flags::foreign_target(&compiler, words);
    let mut flags = flags::meaningful(words, foreign.is_none());
    flags::anchor(&mut flags, &directory);
    if let Some(triple) = &foreign {
        compiler = super::DEFAULT_COMPILER.into();
        flags.push(crate::overlay::DEVICE_FLAG.to_owned());
        if flags::has_unsigned_char(triple) {
            flags.insert(0, "-funsigned-char".to_owned());
        }
    }
    // Every path is absolute by now, so a build folder that has been removed does no harm.
    let directory = directory.canonicalize().unwrap_or_else(|_| path.with_file_name(""));
    Some(Compilation { source: Source::new(path, directory, compiler, flags), foreign })
}

/// Puts the words of each response file in place of its `@name`.
fn expand(words: Vec<String>, directory: &Path, depth: u32) -> Result<Vec<String>, String> {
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
        expanded.extend(expand(words.ok_or_else(|| problem("has an open quote"))?, directory, depth)?);
    }
    Ok(expanded)
}

#[cfg(test)]
mod tests {
    use super::split;

    #[test]
    fn an_apostrophe_quotes_only_in_pairs() {
        assert_eq!(split(r#"cc '-DA="x y"' -DB="a \"b""#).unwrap(), ["cc", r#"-DA="x y""#, r#"-DB=a "b"#]);
        assert_eq!(split(r#"cc -I/home/o'neil "-DA=x y""#).unwrap(), ["cc", "-I/home/o'neil", "-DA=x y"]);
        assert_eq!(split(r#"cc "-DA"#), None);
    }
}
