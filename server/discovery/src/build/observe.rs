//! Takes note of the programs that a build runs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use frontend::normalize;
use sandbox::Exec;

use super::{inputs, mirror};
use crate::command::{Command, PATH_VARIABLES, Tool};

/// A generator is done in a moment. A Makefile whose first target runs the tests must not hold up the check.
pub(super) const SECONDS_FOR_OWN_PROGRAMS: u64 = 4;

#[derive(Default)]
pub(super) struct Observed {
    /// Those of compilers and archivers, in order.
    pub commands: Vec<Command>,
    /// The sources that other programs were given, in the copy.
    pub handled: BTreeSet<PathBuf>,
    /// The programs that the build made and then ran.
    pub own_programs: BTreeSet<PathBuf>,
}

impl Observed {
    /// Gives the name of the C file that it compiles, if any.
    pub fn note(&mut self, exec: &Exec, work: &Path) -> Option<String> {
        let arguments: Vec<String> =
            exec.arguments.iter().map(|word| word.to_string_lossy().into_owned()).collect();
        let program = normalize(&exec.program);
        let is_own = program.starts_with(work) && mirror::is_product(&program);
        if is_own {
            exec.limit_processor_time(SECONDS_FOR_OWN_PROGRAMS);
            self.own_programs.insert(program.clone());
        }
        if is_own || Tool::named(&program).is_none() {
            // Such as libtool, and the parts of a compiler, only pass a file on.
            let passes_on = program.ends_with("cc1")
                || program.ends_with("cc1plus")
                || arguments.iter().any(|word| Tool::named(word.as_ref()).is_some());
            let files =
                arguments.iter().map(|word| normalize(&exec.directory.join(word))).chain(exec.input());
            self.handled.extend(files.filter(|file| !passes_on && inputs::is_source(file)));
            return None;
        }
        let file = arguments.iter().find(|word| crate::is_c(word.as_ref())).cloned();
        let variables = exec.variables().into_iter().map(|variable| variable.to_string_lossy().into_owned());
        let variables =
            variables.filter(|variable| PATH_VARIABLES.iter().any(|(name, _)| variable.starts_with(name)));
        let words = variables.chain([program.display().to_string()]).chain(arguments).collect();
        // A response file may be gone once its command has run.
        self.commands
            .extend(Command { directory: exec.directory.clone(), words }.expanded(&mut Default::default()));
        file.map(|file| file.rsplit('/').next().unwrap_or_default().to_owned())
    }
}
