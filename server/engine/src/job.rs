//! How to search, whatever the program.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use report::witness::Build;
use report::{Finding, Place};

use crate::lines::Tally;
use crate::{Sandbox, Settings};

pub struct Job<'a> {
    pub settings: &'a Settings,
    pub sandbox: Sandbox,
    pub verify: bool,
    pub seeds: Vec<instrument::Input>,
    /// Where witnesses go.
    pub out: PathBuf,
    pub cache: PathBuf,
    pub tree: Option<PathBuf>,
    pub link_flags: Vec<String>,
    pub products: crate::Products,
    pub cancel: Arc<AtomicBool>,
    /// The paths that the user named.
    pub named: Vec<PathBuf>,
    /// The findings whose witnesses have been written.
    pub published: Mutex<HashMap<Place, Finding>>,
    /// Those of the witnesses that a build with sanitizers cannot pass unnoticed.
    pub evident: Mutex<HashSet<PathBuf>>,
    /// The entries whose harnesses break the protocol of a handle.
    pub misused: Mutex<HashSet<String>>,
    pub tally: Tally,
}

impl<'a> Job<'a> {
    pub fn new(settings: &'a Settings, out: PathBuf, cache: PathBuf) -> Job<'a> {
        let (sandbox, verify, seeds, tree, link_flags, products, cancel, named, published, evident, tally) =
            Default::default();
        Job {
            settings,
            sandbox,
            verify,
            seeds,
            out,
            cache,
            tree,
            link_flags,
            products,
            cancel,
            named,
            published,
            evident,
            misused: Mutex::default(),
            tally,
        }
    }
}

/// A program with real files runs in its project's folder, so that its relative paths do not depend on ours.
pub(crate) fn real_files(build: &Build) -> target::RealFiles {
    let first = build.sources.first().filter(|_| !build.real_files.is_empty());
    let folder =
        build.working_folder.clone().or_else(|| first.map(|source| crate::project_root(&source.path)));
    target::RealFiles { paths: build.real_files.clone(), folder }
}
