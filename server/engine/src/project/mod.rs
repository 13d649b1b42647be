//! Finds the project that a request's paths lie in: its settings, its C files and how each is compiled.

mod builds;
mod fallback;
mod files;
mod role;
mod root;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use checks::GapKind;
use discovery::build::Host;
use discovery::{Linked, Plan, database, flags, is_c, is_header};
use report::Gap;

pub(crate) use self::builds::Build;
use self::builds::Builds;
use self::files::Lender;
pub(crate) use self::files::{Interest, Origin, ProjectFile};
pub use self::role::Role;
pub use self::root::project_root;
use crate::{Error, Progress, Request, SETTINGS_FILE, Settings};

/// Files beside the code that bear on every analysis of a project.
pub fn project_files() -> impl Iterator<Item = &'static str> {
    let own = [
        SETTINGS_FILE,
        report::baseline::DEFAULT_FILE,
        database::FILE,
        fallback::COMPILE_FLAGS,
        fallback::CLANGD,
    ];
    own.into_iter().chain(discovery::build::BUILD_FILES)
}

pub(crate) struct Project {
    pub root: PathBuf,
    /// The request's paths, each real.
    pub paths: Vec<PathBuf>,
    /// The request's settings over the project's, with absolute paths.
    pub settings: Settings,
    /// Every C file that may be part of a program, in the order of their paths.
    pub files: Vec<ProjectFile>,
    /// The programs and libraries that the build links, as far as they are known.
    pub products: Vec<Linked>,
    pub builds: Vec<Build>,
    /// The response files that its database names.
    pub responses: BTreeSet<PathBuf>,
    pub link_flags: Vec<String>,
    /// What went wrong with its builds.
    pub gaps: Vec<Gap>,
    pub notes: Vec<String>,
}

pub(crate) fn own_settings(root: &Path) -> Result<Settings, Error> {
    let file = root.join(SETTINGS_FILE);
    if file.exists() { Settings::read(&file) } else { Ok(Settings::default()) }
}

/// How many leading components two paths share.
pub(crate) fn closeness(a: &Path, b: &Path) -> usize {
    a.components().zip(b.components()).take_while(|(a, b)| a == b).count()
}

fn resolve(path: &Path) -> Result<PathBuf, Error> {
    let real = path.canonicalize().map_err(|error| Error::Read(path.to_owned(), error))?;
    if real.is_dir() || real.is_file() && (is_c(&real) || is_header(&real)) {
        Ok(real)
    } else {
        Err(Error::Request(format!("{} is not a C file (.c), a header (.h) or a folder", path.display())))
    }
}

impl Project {
    /// With no files yet.
    pub fn locate(request: &Request) -> Result<Project, Error> {
        let here = resolve(Path::new("."))?;
        let mut paths: Vec<PathBuf> =
            request.paths.iter().map(|path| resolve(path)).collect::<Result<_, _>>()?;
        if paths.is_empty() {
            paths.push(here.clone());
        }
        let root = project_root(&paths[0]);
        let settings = request.settings.clone().anchored(&here).over(own_settings(&root)?);
        for file in &settings.real_files {
            file.metadata().map_err(|error| Error::Read(file.clone(), error))?;
        }
        let link_flags = flags::for_linker(&settings.flags);
        let (files, products, builds, responses, gaps, notes) = Default::default();
        Ok(Project { root, paths, settings, files, products, builds, responses, link_flags, gaps, notes })
    }

    /// Finds the files and their flags. It runs the project's build if nothing else tells them.
    pub fn survey(
        &mut self,
        request: &Request,
        cache: &Path,
        cancel: &AtomicBool,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<(), Error> {
        let met = self.walk(request);
        let (clangd, stated) = (fallback::clangd(&self.root)?, fallback::compile_flags(&self.root)?);
        let stated = stated.or((!clangd.flags.is_empty()).then(Vec::new));
        let database = (self.settings.compile_commands.clone())
            .map(|path| if path.is_dir() { path.join(database::FILE) } else { path })
            .or_else(|| database::find(clangd.database.as_ref()?))
            .or_else(|| database::find(&self.root));
        let plan = match database {
            Some(file) => {
                let plan = read_database(&file)?;
                self.gaps.extend(database::outdated_by(&file, &plan).map(|newer| self.outdated(&newer)));
                plan
            }
            None if stated.is_some() => Plan::default(),
            None => self.learn(&met, cache, cancel, progress)?,
        };
        (self.products, self.responses) = (plan.products(), plan.responses.clone());
        self.list(plan, met, stated);
        self.complete([clangd.flags, flags::for_compiler(&self.settings.flags)].concat());
        let mut compilers = discovery::machine::Compilers::new(cache.to_owned());
        // Nothing stands in for a compiler that the user has named.
        let is_missing = self.settings.compiler.as_ref().is_some_and(|named| which::which(named).is_err());
        for file in self.files.iter_mut().filter(|_| !is_missing) {
            compilers.adapt(&mut file.source).map_err(|error| Error::Write(cache.to_owned(), error))?;
        }
        self.leave_out_spare_files();
        if self.headers().next().is_none() && self.files.iter().all(|file| file.interest == Interest::Nearby)
        {
            return Err(Error::Request(format!("there is no C file in {}", self.paths[0].display())));
        }
        Ok(())
    }

    /// Firmware carries its vendor's whole kit. What its build leaves out is for other chips and configurations.
    fn leave_out_spare_files(&mut self) {
        let is_wanted_firmware = |file: &ProjectFile, origin| {
            let is_bare = file.source.flags.iter().any(|flag| flag == discovery::DEVICE_FLAG);
            is_bare && file.origin == origin && file.interest == Interest::InFolder
        };
        if !self.files.iter().any(|file| is_wanted_firmware(file, Origin::Stated)) {
            return;
        }
        let mut folders = BTreeMap::<PathBuf, u64>::new();
        for file in self.files.iter_mut().filter(|file| is_wanted_firmware(file, Origin::Borrowed)) {
            file.interest = Interest::Nearby;
            let top = file.source.path.ancestors().find(|path| path.parent() == Some(&self.root));
            *folders.entry(top.unwrap_or(&file.source.path).to_owned()).or_default() += 1;
        }
        for (folder, count) in folders {
            let (files, folder) = (report::text::count(count, "C file"), self.show(&folder));
            let message = format!("the firmware's build leaves out {files} in {folder}, which got no search");
            self.gaps.push(report::Gap::new(checks::GapKind::NoEntry, message, None));
        }
    }

    /// The C files and headers that may bear on the request: by its real path, the path where each was met.
    fn walk(&self, request: &Request) -> BTreeMap<PathBuf, PathBuf> {
        // Beside a lone file there may be anything, such as all of a home folder.
        let is_whole = root::is_project(&self.root) || self.paths[0].is_dir();
        let mut met = files::walk(&self.root, if is_whole { usize::MAX } else { 1 });
        for folder in self.paths.iter().filter(|path| path.is_dir() && !(is_whole && **path == self.root)) {
            met.extend(files::walk(folder, usize::MAX));
        }
        for (given, real) in request.paths.iter().zip(&self.paths).filter(|(_, real)| real.is_file()) {
            let folder =
                std::path::absolute(given).ok().and_then(|given| given.parent()?.canonicalize().ok());
            met.insert(
                real.clone(),
                folder.zip(given.file_name()).map_or(real.clone(), |(folder, name)| folder.join(name)),
            );
        }
        met
    }

    fn learn(
        &mut self,
        met: &BTreeMap<PathBuf, PathBuf>,
        cache: &Path,
        cancel: &AtomicBool,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<Plan, Error> {
        let is_wanted = |real: &&PathBuf| {
            self.paths.contains(real) || is_c(real) && self.interest_in(real) != Interest::Nearby
        };
        let wanted: Vec<&Path> = met.keys().filter(is_wanted).map(|path| &**path).collect();
        let progress = &mut |step: &str| progress(Progress::Configuring(step.to_owned()));
        let host = &mut Host { cache, jobs: self.settings.jobs(), cancel, progress };
        let Builds { plan, used, failures, setbacks } =
            builds::learn(&self.root, &wanted, &self.settings, host)?;
        let gap = |why| Gap::new(GapKind::Build, format!("{why}, so flags were guessed"), None);
        self.gaps.extend(failures.into_iter().map(gap));
        self.notes
            .extend(setbacks.into_iter().map(|why| format!("{why}; the commands that it did run were used")));
        self.builds = used;
        Ok(plan)
    }

    fn list(&mut self, plan: Plan, met: BTreeMap<PathBuf, PathBuf>, stated: Option<Vec<String>>) {
        let mut listed = files::listed(plan.compilations, &self.products);
        listed.iter_mut().for_each(|file| file.role = self.role_of(&file.source.path));
        let known: BTreeSet<&PathBuf> = listed.iter().map(|file| &file.source.path).collect();
        let headers: Vec<PathBuf> = met.keys().filter(|path| is_header(path)).cloned().collect();
        let folders = fallback::header_folders(&self.root, &headers, &self.paths);
        let lender = Lender {
            root: &self.root,
            listed: &listed,
            builds: &self.builds,
            fallback: stated.map_or_else(
                || (fallback::guess(&self.root, &folders), Origin::Guessed),
                |flags| (flags, Origin::Stated),
            ),
            last_resort: Lender::last_resort(&listed, &folders),
        };
        let faults: BTreeMap<PathBuf, String> = plan.faults.into_iter().collect();
        let unlisted =
            met.iter().filter(|(path, _)| is_c(path) && !known.contains(path)).map(|(path, met)| {
                let file = lender.lend(path.clone(), met);
                let origin = faults.get(path).cloned().map_or(file.origin, Origin::Broken);
                ProjectFile { origin, role: self.role_of(path), ..file }
            });
        let unlisted: Vec<ProjectFile> = unlisted.collect();
        self.files = listed.into_iter().chain(unlisted).collect();
        self.files.sort_by(|a, b| a.source.path.cmp(&b.source.path));
    }

    /// Lays the request over the files. `added` are the user's own flags.
    fn complete(&mut self, added: Vec<String>) {
        let mut files = std::mem::take(&mut self.files);
        let homes: Vec<&Path> = self.builds.iter().map(|build| &*build.work).chain([&*self.root]).collect();
        let named: BTreeSet<PathBuf> = flags::paths(&added).flat_map(Path::canonicalize).collect();
        for file in &mut files {
            file.interest = self.interest_in(&file.source.path);
            // What the user says of include folders counts before a guess.
            // A folder that is also guessed would keep its later place.
            if matches!(file.origin, Origin::Guessed | Origin::Borrowed) {
                file.source
                    .flags
                    .retain(|flag| !fallback::folder_of(flag).is_some_and(|folder| named.contains(folder)));
            }
            let at = if file.origin == Origin::Guessed { 0 } else { file.source.flags.len() };
            file.source.flags.splice(at..at, added.iter().cloned());
            file.source.compiler =
                self.settings.compiler.clone().unwrap_or_else(|| file.source.compiler.clone());
            file.find_own_folders(&homes);
        }
        self.files = files;
    }

    fn interest_in(&self, file: &Path) -> Interest {
        if self.paths.iter().any(|path| path == file) {
            Interest::Named
        } else if self.paths.iter().any(|folder| file.starts_with(folder)) && !self.is_generated(file) {
            Interest::InFolder
        } else {
            Interest::Nearby
        }
    }

    /// Whether a change of the file may change how any C file is compiled, or what is generated.
    pub fn steers_build(&self, file: &Path) -> bool {
        self.builds
            .iter()
            .flat_map(|build| &build.inputs)
            .chain(&self.responses)
            .any(|input| input.starts_with(file))
            || project_files().any(|name| name != report::baseline::DEFAULT_FILE && file.ends_with(name))
    }

    pub fn is_generated(&self, file: &Path) -> bool {
        self.builds.iter().any(|build| file.starts_with(&build.work))
    }

    /// A path within the project, a build's copy of it, or a build's folder.
    pub fn inside<'a>(&self, file: &'a Path) -> Option<&'a Path> {
        let mut homes = self.builds.iter().flat_map(|build| [&build.tree, &build.work]).chain([&self.root]);
        homes.find_map(|home| file.strip_prefix(home).ok())
    }

    fn role_of(&self, file: &Path) -> Role {
        self.inside(file).map_or(Role::Product, Role::of)
    }

    /// The headers that the request names.
    pub fn headers(&self) -> impl Iterator<Item = &PathBuf> {
        self.paths.iter().filter(|path| path.is_file() && is_header(path))
    }

    fn outdated(&self, newer: &Path) -> Gap {
        let message =
            format!("{} is older than {}: configure the build again", database::FILE, self.show(newer));
        Gap::new(GapKind::Build, message, None)
    }

    /// The gap for a program that could not be checked.
    pub fn failure(&self, root: &Path, error: &Error) -> Gap {
        let message = format!("{} was not checked: {}", self.show(root), error.chain());
        Gap::new(GapKind::Failed, message, None)
    }

    /// A file that does not compile may only lack what a build that failed would have given it.
    pub fn with_cause(&self, error: Error) -> Error {
        match (&error, self.gaps.first()) {
            (Error::Frontend(_), Some(gap)) => {
                Error::Request(format!("{}\n{}", error.chain().trim_end(), gap.message))
            }
            _ => error,
        }
    }

    /// A path as a message names it.
    pub fn show(&self, path: &Path) -> String {
        report::portable(path, &self.root).display().to_string()
    }
}

fn read_database(file: &Path) -> Result<Plan, Error> {
    let bytes = fs::read(file).map_err(|error| Error::Read(file.to_owned(), error))?;
    let text = String::from_utf8_lossy(&bytes);
    database::parse(text.trim_start_matches('\u{feff}'), file.parent().unwrap_or(file)).map_err(|error| {
        Error::Malformed { file: file.to_owned(), message: format!("not a compilation database: {error}") }
    })
}
