//! What a build's commands add up to.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::command::{Command, Compilation, Link};

#[derive(Debug, Default)]
pub struct Plan {
    pub compilations: Vec<Compilation>,
    /// The C files whose commands make no sense, each with the reason.
    pub faults: Vec<(PathBuf, String)>,
    /// By [`identity`].
    links: BTreeMap<PathBuf, Link>,
}

/// What the linker is given for one program or library.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Linked {
    pub output: PathBuf,
    pub is_program: bool,
    /// The objects that are in it whether or not it needs them.
    pub objects: BTreeSet<PathBuf>,
    /// Those of the project's libraries that it may take from.
    pub members: BTreeSet<PathBuf>,
    /// The flags that name libraries from outside the project.
    pub libraries: Vec<String>,
}

/// A shared library goes by several names, which differ in their versions.
fn identity(path: &Path) -> PathBuf {
    match path.file_name().and_then(|name| name.to_str()?.split_once(".so.")) {
        Some((stem, _)) => path.with_file_name(format!("{stem}.so")),
        None => path.to_owned(),
    }
}

impl Plan {
    /// Of several commands for one object the last counts. A wrapper's comes before that of the compiler that it runs.
    pub(crate) fn of(commands: &[Command]) -> Plan {
        let (mut plan, mut compilations) = (Plan::default(), BTreeMap::new());
        for command in commands {
            let key =
                |compilation: &Compilation| (compilation.source.path.clone(), compilation.object.clone());
            compilations.extend(command.compilations().map(|compilation| (key(&compilation), compilation)));
            plan.add_link(command);
        }
        plan.compilations = compilations.into_values().collect();
        plan
    }

    pub(crate) fn add_link(&mut self, command: &Command) {
        let Some(mut link) = command.link() else { return };
        // An archive may be filled by several commands.
        if let Some(earlier) =
            self.links.remove(&identity(&link.output)).filter(|earlier| !earlier.is_program)
        {
            link.inputs.extend(earlier.inputs);
        }
        self.links.insert(identity(&link.output), link);
    }

    pub fn absorb(&mut self, other: Plan) {
        self.compilations.extend(other.compilations);
        self.faults.extend(other.faults);
        self.links.extend(other.links);
    }

    /// Each program and library of the build.
    pub fn products(&self) -> Vec<Linked> {
        let linked = |link: &Link| {
            let (output, objects) = (link.output.clone(), link.inputs.iter().cloned().collect());
            let mut linked = Linked { output, is_program: link.is_program, objects, ..Linked::default() };
            self.gather(link, &mut linked);
            linked
        };
        self.links.values().map(linked).collect()
    }

    fn gather(&self, link: &Link, linked: &mut Linked) {
        let mut inputs = link.inputs.clone();
        for name in &link.libraries {
            let files = |folder: &PathBuf| ["so", "a"].map(|kind| folder.join(format!("lib{name}.{kind}")));
            match link
                .folders
                .iter()
                .flat_map(files)
                .find(|file| self.links.contains_key(file) || file.exists())
            {
                Some(file) => inputs.push(file),
                None => linked.add_library(format!("-l{name}")),
            }
        }
        for input in inputs {
            if !linked.members.insert(input.clone()) {
                continue;
            }
            let is_library = identity(&input).extension().is_some_and(|kind| kind == "so" || kind == "a");
            match self.links.get(&identity(&input)) {
                Some(library) => self.gather(library, linked),
                None if is_library && input.exists() => linked.add_library(input.display().to_string()),
                None => {}
            }
        }
    }
}

impl Linked {
    fn add_library(&mut self, flag: String) {
        if !self.libraries.contains(&flag) {
            self.libraries.push(flag);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::command::in_line;

    #[test]
    fn a_program_reaches_the_members_of_its_libraries() {
        let line = "ar cr libs.a a.o && ar r libs.a b.o && cc -shared -o libd.so.1.2 c.o -lz && \
                    cc -o app main.o libs.a -L. -ld -lm && cc -o other other.o";
        let products = Plan::of(&in_line(line, Path::new("/absent"))).products();
        let app = products.iter().find(|product| product.output.ends_with("app")).unwrap();
        let objects = app.members.iter().filter(|member| member.extension().unwrap() == "o");
        assert_eq!(
            objects.map(|object| object.file_name().unwrap()).collect::<Vec<_>>(),
            ["a.o", "b.o", "c.o", "main.o"]
        );
        assert_eq!(app.libraries, ["-lm", "-lz"]);
    }
}
