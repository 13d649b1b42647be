//! The project as one program sees it: one way to compile each file, and the files that its build links.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use discovery::Linked;

use crate::project::{Project, ProjectFile};

/// How a file stands to the program. The best comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Standing {
    /// The linker is given its object.
    Object,
    /// It is in a library that the linker is given.
    Member,
    Built,
    Unbuilt,
    /// The program uses another way to compile that file.
    Hidden,
}

pub(super) struct View<'a> {
    /// By position in the project.
    pub standing: Vec<Standing>,
    /// What the build links the first file into.
    pub product: Option<&'a Linked>,
    /// That is the very program.
    pub is_exact: bool,
}

/// CMake and Meson keep the objects of each target in a folder of its own.
fn target_folder(object: &Path) -> Option<&Path> {
    let is_target = |folder: &&Path| folder.extension().is_some_and(|kind| kind == "dir" || kind == "p");
    object.ancestors().find(is_target).or(object.parent())
}

impl<'a> View<'a> {
    pub fn of(project: &'a Project, root: usize, has_main: bool) -> View<'a> {
        let own = &project.files[root];
        let is_in = |file: &ProjectFile, objects: &BTreeSet<PathBuf>| {
            file.objects.iter().any(|object| objects.contains(object))
        };
        let products = project.products.iter().filter(|product| is_in(own, &product.objects));
        let product = products.min_by_key(|product| product.is_program != has_main);
        let is_exact = has_main && product.is_some_and(|product| product.is_program);
        let standing_of = |file: &ProjectFile| match product {
            Some(product) if is_exact && is_in(file, &product.objects) => Standing::Object,
            Some(product) if is_in(file, &product.members) => Standing::Member,
            _ if file.is_built() => Standing::Built,
            _ => Standing::Unbuilt,
        };
        let targets: Vec<&Path> = own.objects.iter().filter_map(|object| target_folder(object)).collect();
        let distance = |file: &ProjectFile| {
            let is_beside = file
                .objects
                .iter()
                .filter_map(|object| target_folder(object))
                .any(|folder| targets.contains(&folder));
            let unshared = |a: &[String], b: &[String]| a.iter().filter(|flag| !b.contains(flag)).count();
            let (theirs, ours) = (&file.source.flags, &own.source.flags);
            (
                !std::ptr::eq(file, own),
                standing_of(file),
                !is_beside,
                unshared(theirs, ours) + unshared(ours, theirs),
            )
        };
        let mut standing = Vec::with_capacity(project.files.len());
        for ways in project.files.chunk_by(|_, next| !next.is_usual) {
            let chosen =
                if let [only] = ways { Some(only) } else { ways.iter().min_by_key(|file| distance(file)) };
            let is_chosen = |file: &ProjectFile| chosen.is_some_and(|chosen| std::ptr::eq(chosen, file));
            standing.extend(
                ways.iter().map(|file| if is_chosen(file) { standing_of(file) } else { Standing::Hidden }),
            );
        }
        View { standing, product, is_exact }
    }
}
