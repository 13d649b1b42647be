//! The editor's folders and open documents, and how its URIs relate to the real paths in reports.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tower_lsp::lsp_types::{TextDocumentContentChangeEvent, TextDocumentItem, Url};

use crate::outline::Outline;
use crate::text::Text;

pub struct Document {
    pub path: PathBuf,
    pub version: i32,
    pub text: Arc<Text>,
    pub outline: Outline,
    /// The file when it was last opened or saved, to tell the editor's own writes from others.
    pub on_disk: Text,
    /// The editor has announced a save that the user did not ask for.
    pub is_auto_saving: bool,
}

struct Folder {
    named: PathBuf,
    real: PathBuf,
}

#[derive(Default)]
pub struct Workspace {
    folders: Vec<Folder>,
    pub documents: BTreeMap<Url, Document>,
}

fn named_path(uri: &Url) -> Option<PathBuf> {
    uri.to_file_path().ok().filter(|_| uri.scheme() == "file")
}

/// With links resolved, as in reports. The file itself need not exist.
pub fn real_path(uri: &Url) -> Option<PathBuf> {
    let path = named_path(uri)?;
    let in_real_folder = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_real_folder).or(Some(path))
}

impl Workspace {
    pub fn add_folder(&mut self, uri: &Url) {
        self.folders.extend(named_path(uri).zip(real_path(uri)).map(|(named, real)| Folder { named, real }));
    }

    pub fn remove_folder(&mut self, uri: &Url) {
        self.folders.retain(|folder| Some(&folder.named) != named_path(uri).as_ref());
    }

    /// Whether the user has chosen to work on this open file, and did not just look something up in it.
    pub fn holds(&self, path: &Path) -> bool {
        self.folders.is_empty() || self.has_in_folder(path)
    }

    pub fn has_in_folder(&self, path: &Path) -> bool {
        let names: Vec<PathBuf> = self.documents_of(path).filter_map(|(uri, _)| named_path(uri)).collect();
        let holds = |folder: &Folder| {
            path.starts_with(&folder.real) || names.iter().any(|name| name.starts_with(&folder.named))
        };
        self.folders.iter().any(holds)
    }

    /// Gives its path, unless it is no file.
    pub fn open(&mut self, item: TextDocumentItem) -> Option<PathBuf> {
        let path = real_path(&item.uri)?;
        let text = Arc::new(Text::new(item.text));
        let document = Document {
            outline: Outline::of(&text),
            on_disk: Text::read(&path),
            path: path.clone(),
            version: item.version,
            text,
            is_auto_saving: false,
        };
        self.documents.insert(item.uri, document);
        Some(path)
    }

    pub fn edit(&mut self, uri: &Url, version: i32, changes: Vec<TextDocumentContentChangeEvent>) {
        let Some(document) = self.documents.get_mut(uri) else { return };
        document.version = version;
        for change in changes {
            let old = document.text.clone();
            let Some(range) = change.range else {
                document.text = Arc::new(Text::new(change.text));
                document.outline = Outline::of(&document.text);
                continue;
            };
            let replaced = old.bytes_of(range);
            let end = replaced.start + change.text.len();
            document.text = Arc::new(old.edited(range, &change.text));
            document.outline.edit((&old, &document.text), replaced, end);
        }
    }

    pub fn is_open(&self, path: &Path) -> bool {
        self.documents_of(path).next().is_some()
    }

    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        self.folders.iter().map(|folder| &*folder.real)
    }

    /// The innermost that holds the file.
    pub fn folder_of(&self, path: &Path) -> Option<&Path> {
        self.folders().filter(|folder| path.starts_with(folder)).max()
    }

    /// A file may be open under several names.
    pub fn documents_of(&self, path: &Path) -> impl Iterator<Item = (&Url, &Document)> {
        self.documents.iter().filter(move |(_, document)| document.path == path)
    }

    /// The name under which the editor would open a file.
    pub fn uri_of(&self, path: &Path) -> Option<Url> {
        let renamed = |folder: &Folder| Some(folder.named.join(path.strip_prefix(&folder.real).ok()?));
        Url::from_file_path(self.folders.iter().find_map(renamed).as_deref().unwrap_or(path)).ok()
    }
}
