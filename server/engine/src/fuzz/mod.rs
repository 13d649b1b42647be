//! Seeded fuzzing of what reads text or events that we do not control.
//!
//! Each test tries its first few seeds. With `BREACHPOINT_FUZZ_SECONDS` set it goes on for that long, from `BREACHPOINT_FUZZ_SEED`.

pub(crate) mod events;
mod formats;
mod source;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::time::{Duration, Instant};

use fastrand::Rng;
use report::Report;

use crate::units::{Units, Validation};
use crate::{Error, Job, Searcher, Settings, Source, Subject};

/// Gives `case` one generator for each seed, and fails with the seeds on which it panicked.
fn fuzz(seeds: u64, mut case: impl FnMut(&mut Rng)) {
    let number = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().expect(name));
    let (first, start) = (number("BREACHPOINT_FUZZ_SEED").unwrap_or(0), Instant::now());
    let time = number("BREACHPOINT_FUZZ_SECONDS").map(Duration::from_secs);
    let goes_on = |done| time.map_or(done < seeds, |time| done == 0 || start.elapsed() < time);
    let (mut done, mut failed) = (0, Vec::new());
    while goes_on(done) {
        let seed = first + done;
        if catch_unwind(AssertUnwindSafe(|| case(&mut Rng::with_seed(seed)))).is_err() {
            eprintln!("that was seed {seed}");
            failed.push(seed);
        }
        done += 1;
    }
    println!("{done} cases");
    assert!(failed.is_empty(), "these seeds fail: {failed:?}");
}

fn pick<'a>(rng: &mut Rng, items: &[&'a str]) -> &'a str {
    items[rng.usize(..items.len())]
}

fn write(folder: &Path, text: impl AsRef<[u8]>) -> Source {
    let path = folder.join("case.c");
    std::fs::write(&path, text).unwrap();
    Source::new(path, folder.to_owned(), "gcc".into(), Vec::new())
}

/// Searches programs with a folder of its own for the cache and the witnesses.
struct Bench {
    folder: tempfile::TempDir,
    searcher: Searcher,
}

impl Bench {
    fn new() -> Bench {
        Bench { folder: tempfile::tempdir().unwrap(), searcher: Searcher::default() }
    }

    fn load(&self, text: &str) -> Subject {
        let units = vec![
            Units::new(self.folder.path()).load(&write(self.folder.path(), text), Validation::Now).unwrap(),
        ];
        Subject::new(units, vec!["main".to_owned()])
    }

    /// With every instruction compared with the program's.
    fn search(&mut self, subject: &Subject, paths: u64) -> Result<Vec<Report>, Error> {
        let settings = Settings { max_paths: Some(paths), ..Settings::default() };
        let [out, cache] = ["found", "cache"].map(|name| self.folder.path().join(name));
        let job = Job { verify: true, ..Job::new(&settings, out, cache) };
        self.searcher.search_all(std::slice::from_ref(subject), &job, &mut |_| {})?.remove(0)
    }
}
