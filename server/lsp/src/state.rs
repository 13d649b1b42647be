//! All that the server knows, and what the editor's events do to it. Nothing here waits.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use engine::{is_c, is_header};
use tokio::sync::{Notify, mpsc, watch};
use tower_lsp::lsp_types::{FileChangeType, MessageType, TextDocumentItem, Url};

use crate::capabilities::Abilities;
use crate::checks::Check;
use crate::config::Config;
use crate::kept;
use crate::progress::Activity;
use crate::queue::{Cause, Queue};
use crate::schedule::Clock;
use crate::status::Phase;
use crate::text::Text;
use crate::worker::Job;
use crate::workspace::{Workspace, real_path};

/// Something to tell the user once.
pub enum News {
    Message(MessageType, String),
    /// A file to open, and the words before its path for an editor that cannot.
    File(PathBuf, &'static str),
}

pub struct State {
    pub abilities: Abilities,
    /// The editor's process.
    pub editor: Option<u32>,
    pub workspace: Workspace,
    /// Those of `initialize`, until the editor is ready to hear of their findings.
    pub first_folders: Vec<Url>,
    /// One for each C file or header that is open, has been changed, or has had findings.
    pub checks: BTreeMap<PathBuf, Check>,
    /// Files whose diagnostics are sent even if they are as before, since an analysis has ended.
    pub concluded: BTreeSet<PathBuf>,
    pub activity: watch::Sender<Option<Activity>>,
    pub news: Vec<News>,
    pub is_shut_down: bool,
    pub config: Result<Config, String>,
    pub queue: Queue,
    pub clock: Clock,
    pub jobs: mpsc::UnboundedSender<Job>,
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
            first_folders: Vec::new(),
            checks: BTreeMap::new(),
            concluded: BTreeSet::new(),
            activity: watch::Sender::new(None),
            news: Vec::new(),
            is_shut_down: false,
            config: Ok(Config::default()),
            queue: Queue::default(),
            clock: Clock::new(),
            jobs,
        }
    }

    pub fn configure(&mut self, config: Result<Config, String>) {
        if self.config != config {
            self.config = config;
            self.look_again();
        }
    }

    /// Takes up what was found in the workspace's folders before, and lets go of what lay in folders that are gone.
    pub fn change_folders(&mut self, added: &[Url], removed: &[Url]) {
        removed.iter().for_each(|uri| self.workspace.remove_folder(uri));
        added.iter().for_each(|uri| self.workspace.add_folder(uri));
        let (workspace, removed): (_, Vec<_>) =
            (&self.workspace, removed.iter().filter_map(real_path).collect());
        let is_left = |path: &Path| {
            removed.iter().any(|folder| path.starts_with(folder))
                && !workspace.has_in_folder(path)
                && !workspace.is_open(path)
        };
        self.checks.retain(|path, _| !is_left(path));
        self.queue.withdraw(|task| is_left(&task.target));
        for (path, check) in added.iter().filter_map(real_path).flat_map(|folder| kept::read(&folder)) {
            self.checks.entry(path).or_insert(check);
        }
        self.look_again();
    }

    fn look_again(&mut self) {
        self.request(
            self.checks.keys().filter(|path| self.wants_looks(path)).cloned().collect(),
            Cause::Look,
        );
    }

    /// Finding a header's users means reading the whole project, which waits for the header to be saved.
    fn wants_looks(&self, path: &Path) -> bool {
        let check = &self.checks[path];
        is_c(path) || check.status.phase != Phase::Unchecked || !check.seeds.is_empty()
    }

    pub fn open(&mut self, item: TextDocumentItem) {
        let Some(path) = self.workspace.open(item).filter(|path| is_c(path) || is_header(path)) else {
            return;
        };
        let check = self.checks.entry(path.clone()).or_insert_with(Check::new);
        check.examined.first.get_or_insert_with(|| Arc::new(Text::read(&path)));
        check.recency.1 = self.clock.tick();
        if self.wants_looks(&path) {
            self.request(vec![path], Cause::Look);
        }
    }

    /// The findings stay. A file that was only looked at, and has none, is forgotten.
    pub fn close(&mut self, uri: &Url) {
        let Some(path) = self.workspace.documents.remove(uri).map(|document| document.path) else { return };
        let Some(check) = self.checks.get_mut(&path).filter(|_| !self.workspace.is_open(&path)) else {
            return;
        };
        let is_asked_for = self.queue.tasks().any(|task| task.target == path && task.cause.is_errand());
        if std::mem::take(&mut check.functions.pinned).is_some() {
            self.request(vec![path], Cause::Background);
        } else if check.seeds.is_empty() && !check.recency.0 && !is_asked_for {
            self.forget(&path);
        }
    }

    pub fn forget(&mut self, path: &Path) {
        self.queue.withdraw(|task| task.target == path);
        self.checks.remove(path);
        self.keep(path);
    }

    /// Writes the file's findings down for the next start.
    pub fn keep(&self, path: &Path) {
        if let Some(folder) = self.workspace.folder_of(path) {
            kept::write(folder, path, self.checks.get(path));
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
            self.note_change(&path, cause);
        }
    }

    pub fn changed_on_disk(&mut self, uri: &Url, kind: FileChangeType) {
        let Some(path) = real_path(uri) else { return };
        // Some editors tell of a folder whenever anything in it is written.
        let mut is_news = !(path.is_dir() && kind == FileChangeType::CHANGED);
        for document in self.workspace.documents.values_mut().filter(|document| document.path == path) {
            let now = Text::read(&path);
            is_news &= document.on_disk != now;
            document.on_disk = now;
        }
        if !path.exists() {
            self.note_removal(&path);
        }
        if is_news {
            self.note_change(&path, Cause::Background);
        }
    }

    /// Of a file or of a folder.
    fn note_removal(&mut self, removed: &Path) {
        let is_gone = |path: &&PathBuf| path.starts_with(removed) && !self.workspace.is_open(path);
        let gone: Vec<PathBuf> = self.checks.keys().filter(is_gone).cloned().collect();
        gone.iter().for_each(|path| self.forget(path));
        for check in self.checks.values_mut() {
            check.findings.retain(|known| !known.anchor.file.starts_with(removed));
        }
    }

    fn note_change(&mut self, file: &Path, cause: Cause) {
        if let Some(check) = self.checks.get_mut(file) {
            check.recency = (true, self.clock.tick());
        }
        // A long search has read its files once and for all.
        if is_c(file) || is_header(file) {
            self.queue.restart_errand();
        }
        self.request(self.affected_by(file), cause);
    }

    /// The most urgent first. It may be a folder.
    fn affected_by(&self, file: &Path) -> Vec<PathBuf> {
        let affects_all = engine::project_files().any(|name| file.ends_with(name));
        let is_source = is_c(file) || is_header(file) || self.workspace.is_open(file);
        let is_generated = file.parent().is_some_and(|folder| folder.ends_with(engine::Products::TESTS));
        let text = (is_c(file) && !is_generated).then(|| Text::read(file));
        let is_affected = |(path, check): &(&PathBuf, &Check)| {
            // An analysis that gave no report has not said which files it reads.
            let is_unknown = check.files.is_empty() || check.status.phase == Phase::Failed;
            let may_read = is_unknown && (is_source || check.status.names(file));
            let calls =
                |text: &Text| check.functions.checked.iter().any(|own| text.as_str().contains(&own.function));
            let is_new_caller = text.as_ref().is_some_and(calls);
            *path == file
                || check.depends_on(file)
                || (affects_all || may_read || is_new_caller) && self.wants_looks(path)
        };
        let mut paths: Vec<PathBuf> =
            self.checks.iter().filter(is_affected).map(|(path, _)| path.clone()).collect();
        paths.sort_by_key(|path| (is_header(path), path != file));
        paths
    }

    pub fn shut_down(&mut self) {
        self.is_shut_down = true;
        self.queue.withdraw(|_| true);
    }
}
