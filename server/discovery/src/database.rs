//! Reads a JSON compilation database.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::Plan;
use crate::command::{Command, in_line};

pub const FILE: &str = "compile_commands.json";

#[derive(Deserialize)]
pub(crate) struct Entry {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

impl Entry {
    /// `base` is where a relative `directory` starts.
    pub(crate) fn commands(&self, base: &Path) -> Vec<Command> {
        let directory = base.join(&self.directory);
        match (&self.arguments, &self.command) {
            (Some(words), _) => vec![Command { directory, words: words.clone() }],
            (None, line) => in_line(line.as_deref().unwrap_or_default(), &directory),
        }
    }
}

/// The database in `folder` or in a build folder of it. Of several build folders the newest counts.
pub fn find(folder: &Path) -> Option<PathBuf> {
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

/// A build file that has changed since CMake or Meson wrote the database.
pub fn outdated_by(database: &Path, plan: &Plan) -> Option<PathBuf> {
    let time = |file: &Path| file.metadata().and_then(|file| file.modified()).ok();
    let folder = database.canonicalize().ok()?.with_file_name("");
    let systems =
        [("CMakeFiles/cmake.check_cache", "CMakeLists.txt"), ("meson-private/build.dat", "meson.build")];
    let (configured, name) =
        systems.into_iter().find_map(|(mark, name)| Some((time(&folder.join(mark))?, name)))?;
    let written = configured.max(time(database)?);
    let folders =
        plan.compilations.iter().flat_map(|compilation| compilation.source.path.ancestors().skip(1));
    let mut files = BTreeSet::from_iter(folders).into_iter().map(|folder| folder.join(name));
    files.find(|file| time(file).is_some_and(|changed| changed > written))
}

/// The entries for C files that exist, in order. `folder` holds the database. A bad entry costs only its file.
pub fn parse(text: &str, folder: &Path) -> Result<Plan, serde_json::Error> {
    let mut plan = Plan::default();
    for value in serde_json::from_str::<Vec<serde_json::Value>>(text)? {
        let [directory, file] = ["directory", "file"].map(|key| value[key].as_str().unwrap_or_default());
        let path = frontend::normalize(&folder.join(directory).join(file));
        let Some(real) = path.canonicalize().ok().filter(|_| crate::is_c(&path)) else { continue };
        if let Err(problem) = add(&mut plan, &value, folder) {
            plan.faults.push((real, format!("its entry in the compilation database {problem}")));
        }
    }
    Ok(plan)
}

fn add(plan: &mut Plan, value: &serde_json::Value, folder: &Path) -> Result<(), String> {
    let entry = Entry::deserialize(value).map_err(|error| format!("is malformed: {error}"))?;
    let mut commands = entry.commands(folder);
    let compiler = commands.iter().position(|command| command.tool().is_some()).unwrap_or(0);
    let command = commands.swap_remove(compiler).expanded(&mut plan.responses)?;
    let compilation = command.compilation_of(&entry.file);
    plan.compilations.push(compilation.ok_or("has no `arguments` and no well-formed `command`")?);
    plan.add_link(&command);
    Ok(())
}
