//! Keeps the cache within its limit. The cache is folders by kind, each of items that can go one by one.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{fs, io};

use walkdir::WalkDir;

use crate::Error;

/// An item that was used this recently may be in use by another run.
const IN_USE: Duration = Duration::from_secs(60);

struct Item {
    used: SystemTime,
    bytes: u64,
    path: PathBuf,
}

fn measure(path: PathBuf) -> Item {
    let mut item = Item { used: SystemTime::UNIX_EPOCH, bytes: 0, path };
    for metadata in WalkDir::new(&item.path).into_iter().flatten().flat_map(|file| file.metadata()) {
        // Measuring reads the folders, so only a file's access time says anything.
        let accessed = metadata.accessed().into_iter().filter(|_| metadata.is_file());
        item.used = accessed.chain(metadata.modified()).fold(item.used, SystemTime::max);
        item.bytes += if metadata.is_file() { metadata.len() } else { 0 };
    }
    item
}

/// Trims the folder unless that was done in the last minute: measuring a large one takes longer than a check.
pub(crate) fn trim_now_and_then(folder: &Path, limit: u64) {
    let stamp = folder.join("trimmed");
    let age = stamp.metadata().and_then(|file| file.modified()).ok().and_then(|time| time.elapsed().ok());
    if age.is_none_or(|age| age >= IN_USE) && report::write_atomically(&stamp, b"").is_ok() {
        trim(folder, limit);
    }
}

/// Removes the items that were used longest ago, until at most `limit` bytes are left.
pub fn trim(cache: &Path, limit: u64) {
    let items = WalkDir::new(cache).min_depth(2).max_depth(2).into_iter().flatten();
    let mut items: Vec<Item> = items.map(|item| measure(item.into_path())).collect();
    items.sort_by_key(|item| item.used);
    let mut total: u64 = items.iter().map(|item| item.bytes).sum();
    for Item { used, bytes, path } in items {
        if total <= limit || used.elapsed().unwrap_or_default() < IN_USE {
            break;
        }
        // Measuring all has taken a while.
        if measure(path.clone()).used > used {
            continue;
        }
        // Another run may be trimming too.
        _ = if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
        total -= bytes;
    }
}

/// Removes a folder of ours, and gives how many bytes it held.
pub fn remove(folder: &Path) -> Result<u64, Error> {
    let Item { bytes, path, .. } = measure(folder.to_owned());
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(Error::Write(path, error)),
        _ => Ok(bytes),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_items_go_first_and_fresh_ones_stay() {
        let cache = tempfile::tempdir().unwrap();
        let kind = cache.path().join("units");
        fs::create_dir(&kind).unwrap();
        for (name, hours) in [("old", 3), ("older", 4), ("recent", 1), ("fresh", 0)] {
            fs::write(kind.join(name), [0; 100]).unwrap();
            let time = SystemTime::now() - Duration::from_secs(hours * 3600);
            let times = fs::FileTimes::new().set_accessed(time).set_modified(time);
            fs::File::open(kind.join(name)).unwrap().set_times(times).unwrap();
        }
        let left = || ["older", "old", "recent", "fresh"].map(|name| kind.join(name).exists());
        trim(cache.path(), 250);
        assert_eq!(left(), [false, false, true, true]);
        trim(cache.path(), 0);
        assert_eq!(left(), [false, false, false, true]);
    }
}
