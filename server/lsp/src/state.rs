//! Decides which file is analysed when, and takes in the results. Nothing here waits.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use engine::{Progress, Request, Stage, is_c, is_header};
use report::text::count;
use tokio::sync::{Notify, mpsc, oneshot, watch};
use tokio::time::Instant;
use tower_lsp::lsp_types::{TextDocumentItem, Url};

use crate::capabilities::Abilities;
use crate::checks::{Check, Snapshot};
use crate::config::{Config, Mode};
use crate::status::{Phase, Status};
use crate::text::Text;
use crate::worker::{Job, JobId, Reply};
use crate::workspace::{Workspace, real_path};

/// A save that interrupts an analysis may be one of a burst, so the next one waits this long.
const BURST_PAUSE: Duration = Duration::from_millis(100);
/// However many files share the timeout, each gets enough to try its witnesses.
const LEAST_SHARE: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// A file was opened, or the settings changed.
    Look,
    Save,
    /// An automatic save, or a write by another program.
    Background,
    Command,
    SearchLonger,
}

struct Running {
    id: JobId,
    target: PathBuf,
    cause: Cause,
    timeout: Duration,
    started: Instant,
    snapshot: Snapshot,
    /// The number of witnesses that it starts with, until they have been tried.
    replaying: Option<u64>,
    /// It writes the tests of one function, and so says nothing of the others.
    is_partial: bool,
    /// Dropping it cancels the job.
    _alive: oneshot::Sender<()>,
}

pub struct State {
    pub abilities: Abilities,
    /// The editor's process.
    pub editor: Option<u32>,
    pub workspace: Workspace,
    /// One for each open C file or header.
    pub checks: BTreeMap<PathBuf, Check>,
    /// Files whose diagnostics are sent even if they are as before, since an analysis has ended.
    pub concluded: BTreeSet<PathBuf>,
    /// What the worker is doing, in words.
    pub activity: watch::Sender<Option<String>>,
    /// Tests that have been written, for the editor to open.
    pub written: Vec<PathBuf>,
    pub is_shut_down: bool,
    config: Result<Config, String>,
    queue: VecDeque<(PathBuf, Cause)>,
    not_before: Instant,
    /// How much of the timeout the queue has used.
    spent: Duration,
    running: Option<Running>,
    last_job: JobId,
    jobs: mpsc::UnboundedSender<Job>,
}

/// The state, and a signal for the publisher that it has changed.
#[derive(Clone)]
pub struct Shared(Arc<(Mutex<State>, Notify)>);

impl Shared {
    pub fn new(state: State) -> Shared {
        Shared(Arc::new((Mutex::new(state), Notify::new())))
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.0.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        self.0.1.notify_one();
        change(&mut self.lock())
    }

    pub async fn changed(&self) {
        self.0.1.notified().await;
    }
}

impl State {
    pub fn new(jobs: mpsc::UnboundedSender<Job>) -> State {
        State {
            abilities: Abilities::default(),
            editor: None,
            workspace: Workspace::default(),
            checks: BTreeMap::new(),
            concluded: BTreeSet::new(),
            activity: watch::Sender::new(None),
            written: Vec::new(),
            is_shut_down: false,
            config: Ok(Config::default()),
            queue: VecDeque::new(),
            not_before: Instant::now(),
            spent: Duration::ZERO,
            running: None,
            last_job: JobId(0),
            jobs,
        }
    }

    pub fn configure(&mut self, config: Result<Config, String>) {
        if self.config != config {
            self.config = config;
            self.look_again();
        }
    }

    pub fn look_again(&mut self) {
        self.request(
            self.checks.keys().filter(|path| self.wants_looks(path)).cloned().collect(),
            Cause::Look,
        );
    }

    /// Finding a header's users means reading the whole project, which waits for the header to be saved.
    fn wants_looks(&self, path: &Path) -> bool {
        is_c(path) || self.checks[path].status.phase != Phase::Unchecked
    }

    pub fn open(&mut self, item: TextDocumentItem) {
        let Some(path) = self.workspace.open(item).filter(|path| is_c(path) || is_header(path)) else {
            return;
        };
        self.checks.entry(path.clone()).or_insert_with(Check::new);
        if self.wants_looks(&path) {
            self.request(vec![path], Cause::Look);
        }
    }

    pub fn close(&mut self, uri: &Url) {
        let Some(document) = self.workspace.documents.remove(uri) else { return };
        if self.workspace.documents_of(&document.path).next().is_none() {
            self.withdraw(&document.path);
            self.checks.remove(&document.path);
        }
    }

    pub fn saved(&mut self, uri: &Url) {
        let mut cause = Cause::Save;
        if let Some(document) = self.workspace.documents.get_mut(uri) {
            document.on_disk = Text::read(&document.path);
            if std::mem::take(&mut document.is_auto_saving) {
                cause = Cause::Background;
            }
        }
        if let Some(path) = real_path(uri) {
            self.request(self.affected_by(&path), cause);
        }
    }

    pub fn changed_on_disk(&mut self, uri: &Url) {
        let Some(path) = real_path(uri) else { return };
        let mut is_news = true;
        for document in self.workspace.documents.values_mut().filter(|document| document.path == path) {
            let now = Text::read(&path);
            is_news &= document.on_disk != now;
            document.on_disk = now;
        }
        if is_news {
            self.request(self.affected_by(&path), Cause::Background);
        }
    }

    /// The most urgent first.
    fn affected_by(&self, file: &Path) -> Vec<PathBuf> {
        let affects_all = engine::project_files().any(|name| file.ends_with(name));
        let is_affected = |(path, check): &(&PathBuf, &Check)| {
            // An analysis that gave no report has not said which headers it reads.
            let may_include =
                is_header(file) && (check.files.is_empty() || check.status.phase == Phase::Failed);
            *path == file || check.depends_on(file) || (affects_all || may_include) && self.wants_looks(path)
        };
        let mut paths: Vec<PathBuf> =
            self.checks.iter().filter(is_affected).map(|(path, _)| path.clone()).collect();
        paths.sort_by_key(|path| (is_header(path), path != file));
        paths
    }

    pub fn shut_down(&mut self) {
        self.is_shut_down = true;
        self.queue.clear();
        self.running = None;
    }

    fn withdraw(&mut self, path: &Path) {
        self.queue.retain(|(queued, _)| queued != path);
        self.running.take_if(|running| running.target == path);
    }

    fn refusal(&self, path: &Path, cause: Cause) -> Option<Status> {
        let config = match &self.config {
            Ok(config) => config,
            Err(why) => return Some(Status::failed(&format!("the editor's settings are wrong: {why}"))),
        };
        match (cause, config.mode) {
            (Cause::Command | Cause::SearchLonger, _) => None,
            (_, Mode::Paused) => Some(Status::new(Phase::Paused, "checking is paused")),
            (Cause::Look, Mode::SaveOnly) => Some(Check::new().status),
            _ if !self.workspace.holds(path) => {
                Some(Status::new(Phase::Unchecked, "not checked: it is outside the workspace"))
            }
            // If the project's settings are wrong, the analysis will say so.
            _ if engine::is_excluded(path, &config.analysis).unwrap_or(false) => {
                Some(Status::new(Phase::Unchecked, "not checked: it is excluded"))
            }
            _ if !path.exists() => Some(Check::new().status),
            _ => None,
        }
    }

    /// Queues these open files, and cancels what that makes pointless.
    pub fn request(&mut self, paths: Vec<PathBuf>, cause: Cause) {
        let was_busy = self.running.is_some();
        let mut accepted = Vec::new();
        for path in paths {
            self.withdraw(&path);
            let refusal = self.refusal(&path, cause);
            let Some(check) = self.checks.get_mut(&path) else { continue };
            accepted.extend(refusal.is_none().then_some((path, cause)));
            check.outdate(refusal.unwrap_or_else(|| Status::new(Phase::Running, "checking")));
        }
        let (Ok(config), false) = (&self.config, accepted.is_empty()) else { return };
        self.spent = Duration::ZERO;
        if matches!(cause, Cause::Look | Cause::Background) {
            self.queue.extend(accepted);
        } else {
            // The user is waiting for these, so whatever runs makes way.
            accepted.extend(self.running.take().map(|running| (running.target, running.cause)));
            self.queue = accepted.into_iter().chain(self.queue.drain(..)).collect();
        }
        self.not_before = match cause {
            Cause::Look => self.not_before,
            Cause::Background => Instant::now() + config.debounce,
            Cause::Save if was_busy => Instant::now() + BURST_PAUSE,
            Cause::Save | Cause::Command | Cause::SearchLonger => Instant::now(),
        };
    }

    /// Starts the next analysis if it is due. Otherwise gives the time when it will be.
    pub fn advance(&mut self) -> Option<Instant> {
        if self.running.is_some() {
            return None;
        }
        let is_due = Instant::now() >= self.not_before;
        let next = if is_due { self.queue.pop_front() } else { None };
        match (next, self.config.clone()) {
            (Some((target, cause)), Ok(config)) => self.start(target, cause, config),
            _ => _ = self.activity.send_if_modified(|activity| activity.take().is_some()),
        }
        (!is_due && !self.queue.is_empty()).then_some(self.not_before)
    }

    fn start(&mut self, target: PathBuf, cause: Cause, config: Config) {
        let timeout = if cause == Cause::SearchLonger {
            config.longer_timeout
        } else {
            let share = config.timeout.saturating_sub(self.spent) / (self.queue.len() as u32 + 1);
            share.max(LEAST_SHARE.min(config.timeout))
        };
        let mut settings = config.analysis.anchored(&engine::project_root(&target));
        settings.timeout = Some(timeout.as_secs_f64());
        // Editors ask for trust in a workspace's folders. A file that was opened by itself has had none.
        if !self.workspace.has_in_folder(&target) {
            settings.build = Some(engine::System::Off);
        }
        let seeds: Vec<PathBuf> = self.checks[&target].seeds.iter().cloned().collect();
        // With several entries, the count of paths does not tell when each has tried the witnesses.
        let replaying = Some(seeds.len() as u64).filter(|_| self.checks[&target].entries.len() <= 1);
        let mut request = Request { paths: vec![target.clone()], settings, seeds, ..Request::default() };
        let functions = self.checks.get_mut(&target).map(|check| &mut check.functions);
        let is_partial = functions.is_some_and(|functions| functions.shape(&mut request));
        let mut snapshot = Snapshot::default();
        snapshot.text(&target);

        let id = JobId(self.last_job.0 + 1);
        self.last_job = id;
        let (_alive, cancelled) = oneshot::channel();
        _ = self.jobs.send(Job {
            id,
            request,
            time_limit: timeout + config.overrun_limit,
            memory_limit_megabytes: config.memory_limit_megabytes,
            cancelled,
        });
        self.activity.send_replace(Some(activity(&target, Stage::Frontend.label())));
        let started = Instant::now();
        self.running =
            Some(Running { id, target, cause, timeout, started, snapshot, replaying, is_partial, _alive });
    }

    /// What a cancelled job still says is about text that is gone.
    pub fn hear(&mut self, job: JobId, reply: Reply) {
        let Some(running) = self.running.as_mut().filter(|running| running.id == job) else { return };
        let Some(check) = self.checks.get_mut(&running.target) else { return };
        match reply {
            Reply::Progress(Progress::Stage(stage)) => {
                self.activity.send_replace(Some(activity(&running.target, stage.label())));
            }
            Reply::Progress(Progress::Configuring(step)) => {
                let step = format!("learning the build: {}", report::printable_line(&step));
                self.activity.send_replace(Some(activity(&running.target, &step)));
            }
            Reply::Progress(Progress::Totals(engine::Totals { paths, .. })) => {
                self.activity.send_replace(Some(activity(&running.target, &count(paths, "path"))));
                if running.replaying.take_if(|seeds| paths > *seeds).is_some() {
                    check.drop_stale();
                }
            }
            Reply::Progress(Progress::Finding(finding)) => check.confirm(finding, &mut running.snapshot),
            Reply::Report(report) => {
                check.functions.take_coverage(&report, &running.target);
                self.written.extend(
                    report.tests.iter().filter(|path| path.to_string_lossy().ends_with("_test.c")).cloned(),
                );
                if running.is_partial {
                    self.queue.push_front((running.target.clone(), Cause::Command));
                    self.running = None;
                    return;
                }
                check.finish(*report, &mut running.snapshot);
                self.conclude();
            }
            Reply::Failure(why) => {
                check.status = Status::failed(&why);
                self.conclude();
            }
        }
    }

    /// Gives the result also to the waiting files that belong to the very same programs.
    fn conclude(&mut self) {
        let Some(running) = self.running.take() else { return };
        self.spent += running.started.elapsed().min(running.timeout);
        let result = self.checks[&running.target].clone();
        self.concluded.insert(running.target);
        self.queue.retain(|(path, cause)| {
            let Some(check) = self.checks.get_mut(path) else { return false };
            let is_same = result.status.phase != Phase::Failed
                && *cause != Cause::SearchLonger
                && result.files.contains(path)
                && check.functions.is_plain()
                && result.functions.is_plain()
                && check.entries == result.entries;
            if is_same {
                *check = result.clone();
                self.concluded.insert(path.clone());
            }
            !is_same
        });
    }
}

fn activity(target: &Path, what: &str) -> String {
    format!("{}: {what}", target.file_name().unwrap_or_default().display())
}
