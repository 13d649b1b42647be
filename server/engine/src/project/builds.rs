//! Chooses the builds of a project to learn from, and runs them.

use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};

use discovery::Plan;
use discovery::build::{Host, Learned, Recipe};

use super::root::is_common;
use crate::{Error, Settings};

/// A collection of small programs may have a Makefile for each.
const MOST_BUILDS: usize = 16;

pub(crate) struct Build {
    pub recipe: Recipe,
    /// Its folder in the cache, and the copy of the project in that.
    pub work: PathBuf,
    pub tree: PathBuf,
    /// The project's files that its outcome rests on.
    pub inputs: Vec<PathBuf>,
}

#[derive(Default)]
pub(super) struct Builds {
    pub plan: Plan,
    pub used: Vec<Build>,
    /// Why builds gave nothing, and why others gave only a part.
    pub failures: Vec<String>,
    pub setbacks: Vec<String>,
}

/// Learns the outermost builds above the `wanted` files. One that compiles no C gives way to those below it.
pub(super) fn learn(
    root: &Path,
    wanted: &[&Path],
    settings: &Settings,
    host: &mut Host,
) -> Result<Builds, Error> {
    let system = settings.build.unwrap_or_default();
    let folders =
        wanted.iter().flat_map(|file| file.ancestors().skip(1).take_while(|folder| folder.starts_with(root)));
    let folders: BTreeSet<&Path> = folders.collect();
    let mut folders: Vec<&Path> =
        folders.into_iter().filter(|folder| system.is_in(folder) && !is_common(folder)).collect();
    folders.sort_by_key(|folder| {
        (super::Role::of(&folder.strip_prefix(root).unwrap_or(folder).join("_")), folder.components().count())
    });
    let (mut pending, mut builds) = (VecDeque::from(folders), Builds::default());
    for _ in 0..MOST_BUILDS {
        let Some(folder) = pending.pop_front() else { break };
        let (arguments, compiler) = (settings.build_arguments.clone(), settings.compiler.clone());
        let recipe = Recipe { root: root.to_owned(), folder: folder.to_owned(), system, arguments, compiler };
        let Learned { plan, work, tree, inputs, failure } = recipe.learn(host)?;
        if plan.compilations.is_empty() {
            // The builds below are mostly parts of this one, and would fail as it did.
            pending.retain(|other| failure.is_none() || !other.starts_with(folder));
            builds.failures.extend(failure);
            continue;
        }
        pending.retain(|other| !other.starts_with(folder));
        builds.setbacks.extend(failure);
        builds.plan.absorb(plan);
        builds.used.push(Build { recipe, work, tree, inputs });
    }
    Ok(builds)
}
