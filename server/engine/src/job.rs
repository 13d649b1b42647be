//! How to search, whatever the program.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use report::witness::{Build, BuildSource};
use report::{Finding, Place};

use crate::aim::Aim;
use crate::goal::Pursuit;
use crate::lines::Tally;
use crate::store::Store;
use crate::{Sandbox, Settings, Source};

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
    /// The entries whose harnesses break the protocol of a handle, anywhere or at a line.
    pub misused: Mutex<HashSet<(String, Option<u32>)>>,
    pub tally: Tally,
    pub store: Option<Store>,
    pub aim: Aim,
    pub pursuit: Option<Pursuit>,
    /// Added to the seed, so that shards which search one program differ.
    pub salt: u64,
    /// If they are wanted, a build for the debugger of each finding.
    pub debuggable: Option<Debuggable>,
}

pub(crate) type Debuggable = Arc<Mutex<Vec<(Place, target::Replay)>>>;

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
            store: None,
            aim: Aim::default(),
            pursuit: None,
            salt: 0,
            debuggable: None,
        }
    }

    /// Whether a complete search must run each line that can run, so that the others are known to be unreachable.
    pub fn watches_every_line(&self) -> bool {
        self.products.are_wanted() || self.aim.is_asked
    }
}

pub(crate) fn source_of(built: BuildSource) -> Source {
    let BuildSource { path, spelling, directory, compiler, flags, own_folders } = built;
    Source {
        spelling: spelling.unwrap_or_else(|| path.clone()),
        path,
        directory,
        compiler,
        flags,
        own_folders,
    }
}

/// A program with real files runs in its project's folder, so that its relative paths do not depend on ours.
pub(crate) fn real_files(build: &Build) -> target::RealFiles {
    let first = build.sources.first().filter(|_| !build.real_files.is_empty());
    let folder =
        build.working_folder.clone().or_else(|| first.map(|source| crate::project_root(&source.path)));
    target::RealFiles { paths: build.real_files.clone(), folder }
}
