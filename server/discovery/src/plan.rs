//! What a build's commands add up to.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::{Path, PathBuf};

use crate::command::{Command, Compilation, InputName, Link};

#[derive(Debug, Default)]
pub struct Plan {
    pub compilations: Vec<Compilation>,
    /// The C files whose commands make no sense, each with the reason.
    pub faults: Vec<(PathBuf, String)>,
    /// The response files that a database names.
    pub responses: BTreeSet<PathBuf>,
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
    /// Those of the project's libraries that it may take from, each with its library's place in the linker's order.
    pub members: BTreeMap<PathBuf, usize>,
    /// The members of shared libraries, whose constructors run though nothing refers to them.
    pub shared: BTreeSet<PathBuf>,
    /// The symbols that the linker replaces with `__wrap_` and their name.
    pub wrapped: Vec<String>,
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
        self.links.values().map(|link| self.product(link)).collect()
    }

    /// The linker takes archives where they stand, and what shared libraries need after all else.
    fn product(&self, link: &Link) -> Linked {
        let (output, wrapped) = (link.output.clone(), link.wrapped.clone());
        let mut linked = Linked { output, is_program: link.is_program, wrapped, ..Linked::default() };
        let mut pending = VecDeque::from([(link, Use::Whole)]);
        for rank in 0.. {
            let Some((link, how)) = pending.pop_front() else { break };
            for input in &link.inputs {
                let Some(file) = self.file_of(&input.name, link, &mut linked) else { continue };
                let is_new = !linked.members.contains_key(&file);
                linked.members.entry(file.clone()).or_insert(rank);
                let kind = identity(&file).extension().map(|kind| kind.to_string_lossy().into_owned());
                let inner = match kind.as_deref() {
                    Some("so") => Use::Shared,
                    Some("a") if !input.is_whole => Use::AsNeeded,
                    _ => how,
                };
                match self.links.get(&identity(&file)) {
                    Some(library) => pending.extend(is_new.then_some((library, inner))),
                    None if matches!(kind.as_deref(), Some("so" | "a")) && file.exists() => {
                        linked.add_library(file.display().to_string());
                    }
                    None if how == Use::Whole => _ = linked.objects.insert(file),
                    None if how == Use::Shared => _ = linked.shared.insert(file),
                    None => {}
                }
            }
        }
        linked
    }

    /// A library that is in none of the link's own folders is the system's.
    fn file_of(&self, name: &InputName, link: &Link, linked: &mut Linked) -> Option<PathBuf> {
        let name = match name {
            InputName::File(file) => return Some(file.clone()),
            InputName::Library(name) => name,
        };
        let files = |folder: &PathBuf| ["so", "a"].map(|kind| folder.join(format!("lib{name}.{kind}")));
        let file =
            link.folders.iter().flat_map(files).find(|file| self.links.contains_key(file) || file.exists());
        if file.is_none() {
            linked.add_library(format!("-l{name}"));
        }
        file
    }
}

/// How much of a library gets into a program.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Use {
    Whole,
    Shared,
    AsNeeded,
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
        let objects = app.members.keys().filter(|member| member.extension().unwrap() == "o");
        assert_eq!(
            objects.map(|object| object.file_name().unwrap()).collect::<Vec<_>>(),
            ["a.o", "b.o", "c.o", "main.o"]
        );
        assert_eq!(app.libraries, ["-lm", "-lz"]);
    }

    #[test]
    fn the_linkers_own_flags_count() {
        let line = "ar r liba.a a.o && ar r libb.a b.o && ar r libc.a c.o && cc -o app main.o -L. -l b \
                    -Wl,--whole-archive,libc.a -Xlinker --no-whole-archive liba.a -Wl,--wrap=f,--wrap,g";
        let products = Plan::of(&in_line(line, Path::new("/absent"))).products();
        let app = products.iter().find(|product| product.is_program).unwrap();
        let path = |name| Path::new("/absent").join(name);
        assert_eq!(app.objects, ["c.o", "main.o"].map(path).into());
        assert!(app.members[&path("b.o")] < app.members[&path("a.o")]);
        assert_eq!(app.wrapped, ["f", "g"]);
    }
}
