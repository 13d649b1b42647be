//! The findings of each workspace folder on disk, so that they return after a restart.
//!
//! They are shown as stale until their witnesses have been tried again. A record that is lost costs only that head start.

use std::collections::BTreeMap;
use std::fs;
use std::hash::Hash;
use std::path::{Path, PathBuf};

use report::Finding;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use crate::checks::{Check, Known, Snapshot};

/// A later format gets another extension.
const FORMAT: &str = "findings-1";

#[derive(Serialize, Deserialize)]
struct Record {
    path: PathBuf,
    /// Each with the digests of the files that it points into.
    findings: Vec<(Finding, BTreeMap<PathBuf, u64>)>,
    seeds: Vec<PathBuf>,
    files: Vec<PathBuf>,
}

fn digest(value: &(impl Hash + ?Sized)) -> u64 {
    let mut hasher = Xxh3::new();
    value.hash(&mut hasher);
    hasher.digest()
}

fn home(folder: &Path) -> Option<PathBuf> {
    Some(engine::folders::workspaces().ok()?.join(format!("{:016x}", digest(folder))))
}

pub fn write(folder: &Path, path: &Path, check: Option<&Check>) {
    let Some(home) = home(folder) else { return };
    let file = home.join(format!("{:016x}.{FORMAT}", digest(path)));
    let Some(check) = check.filter(|check| !check.seeds.is_empty()) else {
        _ = fs::remove_file(file);
        return;
    };
    let with_digests = |known: &Known| {
        let texts: BTreeMap<_, _> = known.anchors().map(|anchor| (&anchor.file, &anchor.saved)).collect();
        (known.finding.clone(), texts.into_iter().map(|(file, text)| (file.clone(), digest(text))).collect())
    };
    let record = Record {
        path: path.to_owned(),
        findings: check.findings.iter().map(with_digests).collect(),
        seeds: check.seeds.iter().cloned().collect(),
        files: check.files.iter().cloned().collect(),
    };
    if let (Ok(bytes), Ok(())) = (serde_json::to_vec(&record), fs::create_dir_all(home)) {
        _ = report::write_atomically(&file, &bytes);
    }
}

/// Of a finding whose files have changed, only the witness is taken up.
pub fn read(folder: &Path) -> Vec<(PathBuf, Check)> {
    let files = home(folder).and_then(|home| fs::read_dir(home).ok()).into_iter().flatten().flatten();
    let files =
        files.map(|file| file.path()).filter(|file| file.extension().is_some_and(|own| own == FORMAT));
    let mut snapshot = Snapshot::default();
    let restore = |file: PathBuf| {
        let record = serde_json::from_slice::<Record>(&fs::read(&file).ok()?).ok();
        let Some(record) = record.filter(|record| record.path.is_file()) else {
            _ = fs::remove_file(file);
            return None;
        };
        let mut check = Check { seeds: record.seeds.into_iter().collect(), ..Check::new() };
        check.files.extend(record.files);
        for (finding, digests) in record.findings {
            if finding.witness.is_dir()
                && digests.iter().all(|(file, old)| digest(&snapshot.text(file)) == *old)
            {
                check.confirm(finding, &mut snapshot);
            }
        }
        Some((record.path, check))
    };
    files.filter_map(restore).collect()
}
