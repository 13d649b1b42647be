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
    /// By position: where the linker meets the file's library.
    pub rank: Vec<usize>,
    /// What the build links the first file into.
    pub product: Option<&'a Linked>,
    /// That is the very program.
    pub is_exact: bool,
}

/// CMake and Meson keep the objects of each target in a folder of its own.
fn target_of(object: &Path) -> Option<&Path> {
    object.ancestors().find(|folder| folder.extension().is_some_and(|kind| kind == "dir" || kind == "p"))
}

fn target_folder(object: &Path) -> Option<&Path> {
    target_of(object).or(object.parent())
}

fn is_in(file: &ProjectFile, objects: &BTreeSet<PathBuf>) -> bool {
    file.objects.iter().any(|object| objects.contains(object))
}

impl<'a> View<'a> {
    /// One for each program that the build makes of a file with a `main`, and else one.
    pub fn all(project: &'a Project, root: usize, has_main: bool) -> Vec<View<'a>> {
        let own = &project.files[root];
        let products: Vec<&Linked> =
            project.products.iter().filter(|product| is_in(own, &product.objects)).collect();
        let views: Vec<View> = if !has_main {
            Vec::new()
        } else if products.is_empty() {
            // A compilation database has no links, but its folders show which objects make a program.
            let targets = own.objects.iter().filter_map(|object| target_of(object));
            targets.map(|target| View::of(project, own, None, Some(target))).collect()
        } else {
            let programs = products.iter().filter(|product| product.is_program);
            programs.map(|program| View::of(project, own, Some(program), None)).collect()
        };
        if views.is_empty() {
            let library = products.into_iter().min_by_key(|product| product.is_program);
            return vec![View::of(project, own, library, None).inexact()];
        }
        views
    }

    /// For an entry that is not the product's own, which gets only the objects that it needs.
    fn inexact(mut self) -> View<'a> {
        self.standing.iter_mut().for_each(|standing| *standing = Standing::Member.max(*standing));
        View { is_exact: false, ..self }
    }

    fn of(
        project: &'a Project,
        own: &ProjectFile,
        product: Option<&'a Linked>,
        target: Option<&Path>,
    ) -> View<'a> {
        let rank_of = |file: &ProjectFile| {
            file.objects.iter().filter_map(|object| product?.members.get(object)).min().copied()
        };
        let is_in_target = |object: &PathBuf| target.is_some_and(|target| object.starts_with(target));
        let standing_of = |file: &ProjectFile| match product {
            Some(product) if is_in(file, &product.objects) => Standing::Object,
            _ if file.objects.iter().any(is_in_target) => Standing::Object,
            _ if rank_of(file).is_some() => Standing::Member,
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
        let rank = project.files.iter().map(|file| rank_of(file).unwrap_or(usize::MAX)).collect();
        View { standing, rank, product, is_exact: product.is_some() }
    }

    /// Whether the file is in a shared library that the program loads.
    pub fn loads(&self, file: &ProjectFile) -> bool {
        self.is_exact && self.product.is_some_and(|product| is_in(file, &product.shared))
    }

    /// The symbols that the program's link replaces.
    pub fn wrapped(&self) -> &'a [String] {
        self.product.filter(|_| self.is_exact).map_or(&[], |product| &product.wrapped)
    }
}
