//! A project as it was at a Git revision, and how each of its files was compiled then.
//!
//! The revision is checked out in a temporary folder. What Git does not hold, such as generated headers, is linked in as it is
//! now. Today's commands serve, with their paths moved, unless a file that steers the build has changed.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use discovery::flags;
use tempfile::TempDir;
use walkdir::WalkDir;

use super::git::Difference;
use crate::programs::Words;
use crate::project::Project;
use crate::{Error, Request, Source};

pub(crate) struct Revision<'a> {
    pub difference: &'a Difference,
    _scratch: TempDir,
    /// Each folder that today's commands name the project by, with its place in the checkout.
    homes: Vec<(PathBuf, PathBuf)>,
    root: &'a Path,
    /// By their names in the project, as the revision's own build gives them, if that may differ.
    sources: Vec<(PathBuf, Source)>,
    /// Its database names one of today's changed response files, as by an absolute path, so its flags are lost.
    is_mixed: bool,
}

/// Links what `from` has and `to` lacks, unless the change has added it.
fn fill(from: &Path, to: &Path, difference: &Difference) {
    for item in fs::read_dir(from).into_iter().flatten().flatten() {
        let (own, other) = (item.path(), to.join(item.file_name()));
        // Git leaves an empty folder for a submodule. Nothing is written through a link that the revision holds.
        match other.symlink_metadata() {
            Ok(known) if known.is_dir() => fill(&own, &other, difference),
            Err(_) if own.canonicalize().is_ok_and(|real| !difference.files.contains(&real)) => {
                let holds_added =
                    difference.files.range(own.clone()..).next().is_some_and(|file| file.starts_with(&own));
                if holds_added && fs::create_dir(&other).is_ok() {
                    fill(&own, &other, difference);
                } else {
                    _ = std::os::unix::fs::symlink(&own, &other);
                }
            }
            _ => {}
        }
    }
}

impl<'a> Revision<'a> {
    pub fn check_out(
        difference: &'a Difference,
        (request, project): (&Request, &'a Project),
        cache: &Path,
        cancel: &AtomicBool,
    ) -> Result<Revision<'a>, Error> {
        let scratch = tempfile::tempdir().map_err(|error| Error::Write(std::env::temp_dir(), error))?;
        let real =
            scratch.path().canonicalize().map_err(|error| Error::Read(scratch.path().to_owned(), error))?;
        let (top, tree) =
            (&difference.top, real.join("tree").join(difference.top.file_name().unwrap_or_default()));
        fs::create_dir_all(&tree).map_err(|error| Error::Write(tree.clone(), error))?;
        difference.check_out(&real, &tree)?;
        let within = |folder: &Path| {
            let place = tree.join(folder.strip_prefix(top).ok()?);
            place.canonicalize().is_ok_and(|real| real == place).then_some(place)
        };
        let copies =
            project.builds.iter().filter_map(|build| Some((build.tree.clone(), within(&build.recipe.root)?)));
        let homes: Vec<_> = copies.chain([(top.clone(), tree.clone())]).collect();
        // What is ignored may be today's build, with its flags and headers. A submodule is an empty folder so far.
        let is_reconfigured = difference.reconfigures();
        let submodules = WalkDir::new(&tree).into_iter().flatten().map(|item| item.into_path());
        let submodules: Vec<_> = submodules
            .filter(|path| {
                !path.is_symlink() && path.read_dir().is_ok_and(|mut items| items.next().is_none())
            })
            .collect();
        for place in if is_reconfigured { submodules } else { vec![tree.clone()] } {
            fill(&top.join(place.strip_prefix(&tree).unwrap_or(&place)), &place, difference);
        }
        let (mut sources, mut is_mixed) = (Vec::new(), false);
        if let Some(root) = within(&project.root).filter(|_| difference.steers(project)) {
            let mut request =
                Request { paths: vec![root], settings: request.settings.clone(), ..Request::default() };
            request.settings.compile_commands.take_if(|_| is_reconfigured);
            // A revision that cannot be read has none of today's findings.
            if let Ok(mut old) = Project::locate(&request)
                && old.survey(&request, cache, cancel, &mut |_| {}).is_ok()
            {
                let name = |path: &Path| {
                    let homes = [&old.root, &project.root].map(|root| report::portable(path, root));
                    homes.into_iter().find(|name| name.is_relative()).unwrap_or(path).to_owned()
                };
                is_mixed = old.responses.iter().any(|file| difference.holds(file));
                sources.extend(old.files.iter().map(|file| (name(&file.source.path), file.source.clone())));
            }
        }
        homes.iter().rev().for_each(|(copy, place)| fill(copy, place, difference));
        Ok(Revision { difference, _scratch: scratch, root: &project.root, homes, sources, is_mixed })
    }

    fn moved(&self, path: &Path) -> PathBuf {
        let within = |path: PathBuf| {
            self.homes.iter().find_map(|(home, place)| Some(place.join(path.strip_prefix(home).ok()?)))
        };
        within(frontend::normalize(path))
            .or_else(|| within(path.canonicalize().ok()?))
            .unwrap_or(path.to_owned())
    }

    fn moved_source(&self, source: &Source, path: PathBuf) -> Source {
        let mut words = source.flags.clone();
        flags::anchor(&mut words, &source.directory);
        for word in words.iter_mut().filter(|word| !word.starts_with("-D") && !word.contains("prefix-map=")) {
            if let Some(start) = word.find('/') {
                *word = format!("{}{}", &word[..start], self.moved(Path::new(&word[start..])).display());
            }
        }
        let spelling = self.moved(&source.directory.join(&source.spelling));
        Source {
            spelling: if spelling.exists() { spelling } else { path.clone() },
            path,
            directory: Some(self.moved(&source.directory))
                .filter(|moved| moved.exists())
                .unwrap_or(source.directory.clone()),
            compiler: source.compiler.clone(),
            flags: words,
            own_folders: source.own_folders.iter().map(|folder| self.moved(folder)).collect(),
        }
    }

    /// The file that defined the entry, which a change may have moved.
    fn home_of(&self, entry: &str, now: &Source) -> Option<Source> {
        let own = self.source(now);
        if own.as_ref().is_some_and(|own| Words::of(&own.path).defines(entry)) {
            return own;
        }
        let has_lost = |file: &&PathBuf| {
            discovery::is_c(file)
                && Words::of(&self.moved(file)).defines(entry)
                && !Words::of(file).defines(entry)
        };
        let former = self.difference.files.iter().find(has_lost);
        former
            .and_then(|path| {
                self.source(&Source { path: path.clone(), spelling: path.clone(), ..now.clone() })
            })
            .or(own)
    }

    /// Of a whole program, whose entry must be old. A C file that the change has removed joins it, unless it has a `main`.
    pub fn sources(&self, entry: &str, now: &[Source]) -> Option<Vec<Source>> {
        let (first, Difference { files, renamed, .. }) =
            (self.home_of(entry, now.first()?)?, self.difference);
        let removed = files.iter().filter(|file| {
            discovery::is_c(file) && !file.exists() && renamed.values().all(|old| old != *file)
        });
        let removed = removed.map(|file| self.moved(file)).filter(|file| !Words::of(file).defines("main"));
        let removed: Vec<_> =
            removed.map(|path| Source { spelling: path.clone(), path, ..first.clone() }).collect();
        let (mut seen, others) = (BTreeSet::new(), now.iter().filter_map(|source| self.source(source)));
        Some(
            [first]
                .into_iter()
                .chain(others)
                .chain(removed)
                .filter(|own| seen.insert(own.path.clone()))
                .collect(),
        )
    }

    /// `None` if the change has added the file, or nothing tells how it was compiled.
    pub fn source(&self, now: &Source) -> Option<Source> {
        let path = self.difference.renamed.get(&now.path).unwrap_or(&now.path);
        // A generated file lies in the folder of its own build.
        let ways = self.sources.iter().filter(|(name, _)| name == report::portable(path, self.root));
        let shared = |old: &Source| old.flags.iter().filter(|flag| now.flags.contains(flag)).count();
        let nearest = ways.map(|(_, old)| old).max_by_key(|old| shared(old));
        let path = self.moved(nearest.map_or(path, |old| &old.path));
        (path.exists() && !self.is_mixed).then(|| self.moved_source(nearest.unwrap_or(now), path.clone()))
    }
}
