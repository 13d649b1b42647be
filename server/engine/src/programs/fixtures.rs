//! Finds the files of a project that a test names, so that it reads them as they are.
//!
//! A test asserts what its fixtures hold. With any other contents it would fail, and that would be no bug.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

use ir::Definition;

use crate::Subject;
use crate::programs::Fixtures;
use crate::project::{Project, Role};

/// The program's channel has room for about so many paths.
const MOST: usize = 200;

pub(crate) fn of(test: &Subject, project: &Project) -> Fixtures {
    let source = &test.units[0].source;
    let is_test = |unit: &&std::sync::Arc<crate::Unit>| {
        unit.source == *source
            || unit.source.path.strip_prefix(&project.root).is_ok_and(|path| Role::of(path) == Role::Test)
    };
    let texts: BTreeSet<&str> =
        test.units.iter().filter(is_test).flat_map(|unit| &unit.program().globals).filter_map(text).collect();
    // Tests run in their own folder, in the project's, or where they are built. The settings' files are from the project's.
    let above = source.path.ancestors().skip(1).take_while(|folder| folder.starts_with(&project.root));
    let folders: Vec<&Path> = match project.settings.real_files[..] {
        [] => above.chain([&*source.directory]).collect(),
        _ => vec![&project.root],
    };
    // `assert` names the test's own source.
    let is_data = |path: &PathBuf| test.files().all(|file| file != path);
    let from = |folder: &Path| {
        // Most texts are messages, and asking the file system about each would take long.
        let names = std::fs::read_dir(folder).into_iter().flatten().flatten();
        let names: BTreeSet<OsString> = names.map(|entry| entry.file_name()).collect();
        let may_exist = |text: &&&str| match Path::new(text).components().next() {
            Some(Component::Normal(first)) => names.contains(first),
            _ => true,
        };
        let paths: BTreeSet<PathBuf> = texts
            .iter()
            .filter(may_exist)
            .filter_map(|text| named(text, folder, project))
            .filter(is_data)
            .collect();
        Fixtures { paths: paths.into_iter().take(MOST).collect(), folder: Some(folder.to_owned()) }
    };
    let best = folders.into_iter().rev().map(from).max_by_key(|fixtures| fixtures.paths.len());
    best.filter(|fixtures| !fixtures.paths.is_empty()).unwrap_or_default()
}

fn text(global: &ir::Global) -> Option<&str> {
    let Definition::Lowered(initial) = &global.definition else { return None };
    let text = str::from_utf8(initial.bytes.split(|&byte| byte == 0).next()?).ok()?;
    (text.len() < 4096 && !text.contains(char::is_control) && text.contains(char::is_alphanumeric))
        .then_some(text)
}

/// What the text names in the project, or else the folder that it starts with, as `cases/%d.txt` does.
fn named(text: &str, folder: &Path, project: &Project) -> Option<PathBuf> {
    let start = text.split_once('%').and_then(|(start, _)| start.rsplit_once('/')).map(|(start, _)| start);
    let real = folder.join(start.unwrap_or(text)).canonicalize().ok()?;
    let inside = project.inside(&real)?;
    // A folder of the build's copy holds links, and the sandbox judges by where they lead.
    let original = Some(project.root.join(inside)).filter(|original| real.is_dir() && original.is_dir());
    (!frontend::is_hidden(inside) && inside != Path::new("")).then(|| original.unwrap_or(real.clone()))
}
