//! Checks the selected cases on all cores.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Instant;

use engine::{Given, Request, Sandbox, Session, Settings, Source, threads};
use report::{Part, Report, Shard};
use xxhash_rust::xxh3::xxh3_64;

use crate::case::Case;
use crate::journal::Journal;
use crate::rules::RULES;
use crate::suite::SUPPORT;
use crate::{Error, Outcome, Results, Suite};

pub struct Batch {
    /// The timeout holds for each case.
    pub settings: Settings,
    pub sandbox: Sandbox,
    pub verify: bool,
    pub shard: Option<Shard>,
    /// For the witnesses and the journal.
    pub out: PathBuf,
    pub cancel: Arc<AtomicBool>,
}

/// The cache is trimmed after this many cases, since each leaves a program there.
const TRIM_EVERY: usize = 1000;

/// `progress` hears how many cases are done, and of how many.
pub fn run(suite: &Suite, batch: &Batch, progress: &mut dyn FnMut(usize, usize)) -> Result<Results, Error> {
    let start = Instant::now();
    batch.settings.checks()?;
    batch.settings.timeout()?;
    let names: Vec<&str> = suite.cases.iter().map(|case| case.name.as_str()).collect();
    let job = hash(&(
        names,
        Settings { jobs: None, ..batch.settings.clone() },
        batch.verify,
        env!("CARGO_PKG_VERSION"),
    ));
    let path = batch
        .out
        .join(format!("journal-{}.jsonl", hash(&(&job, &suite.root, batch.shard, engine::build_id()))));
    let unwritable = |error| Error::Write(path.clone(), error);
    let (mut journal, mut outcomes) = Journal::open(&path).map_err(unwritable)?;

    let done: HashSet<String> = outcomes.iter().map(|outcome| outcome.case.name.clone()).collect();
    let ours = suite
        .cases
        .iter()
        .enumerate()
        .filter(|(position, _)| batch.shard.is_none_or(|shard| shard.holds(*position)));
    let left: Vec<&Case> = ours.map(|(_, case)| case).filter(|case| !done.contains(&case.name)).collect();
    let total = outcomes.len() + left.len();
    progress(outcomes.len(), total);

    let cache = engine::folders::cache()?;
    let runner = Runner { suite, batch };
    let next = AtomicUsize::new(0);
    std::thread::scope(|scope| {
        let (sender, finished) = mpsc::channel();
        for sender in std::iter::repeat_n(sender, batch.settings.jobs().min(left.len())) {
            let (runner, left, next) = (&runner, &left, &next);
            threads::spawn(scope, move || {
                let mut session = Session::default();
                while let Some(case) = left.get(next.fetch_add(1, Ordering::Relaxed)) {
                    let outcome = runner.outcome(case, &mut session);
                    // A case that was cut short runs again in the next sitting.
                    if batch.cancel.load(Ordering::Relaxed) || sender.send(outcome).is_err() {
                        break;
                    }
                }
            });
        }
        finished.into_iter().try_for_each(|outcome| {
            journal.add(&outcome).map_err(unwritable)?;
            outcomes.push(outcome);
            if outcomes.len() % TRIM_EVERY == 0 {
                engine::cache::trim(&cache, batch.settings.cache_limit_bytes());
            }
            progress(outcomes.len(), total);
            Ok::<_, Error>(())
        })
    })?;
    if outcomes.len() < total {
        return Err(Error::Interrupted(outcomes.len(), total));
    }
    // Whoever asks again wants a fresh run.
    fs::remove_file(&path).map_err(unwritable)?;
    let part = batch.shard.map(|shard| Part { shard, job });
    Ok(Results::new(suite.root.clone(), suite.skipped, outcomes, start.elapsed().as_secs_f64(), part))
}

fn hash(value: &impl std::fmt::Debug) -> String {
    format!("{:016x}", xxh3_64(format!("{value:?}").as_bytes()))
}

fn source(suite: &Suite, batch: &Batch, file: &Path) -> Source {
    let compiler = batch.settings.compiler.clone().unwrap_or(engine::DEFAULT_COMPILER.into());
    let flags = [format!("-I{SUPPORT}")].into_iter().chain(batch.settings.flags.iter().cloned()).collect();
    Source::new(suite.root.join(file), suite.root.clone(), compiler, flags)
}

struct Runner<'a> {
    suite: &'a Suite,
    batch: &'a Batch,
}

impl Runner<'_> {
    fn outcome(&self, case: &Case, session: &mut Session) -> Outcome {
        let start = Instant::now();
        let reports = engine::catch_panic(|| self.search(case, session)).map_err(|error| error.chain());
        Outcome::of(case, &self.suite.root, reports, start.elapsed().as_secs_f64())
    }

    fn search(&self, case: &Case, session: &mut Session) -> Result<[Report; 2], engine::Error> {
        let Batch { settings, sandbox, verify, out, cancel, .. } = self.batch;
        let support = Path::new(SUPPORT).join("io.c");
        let sources =
            case.files.iter().chain([&support]).map(|file| source(self.suite, self.batch, file)).collect();
        let entries = ["bad", "good"].map(|half| format!("{}_{half}", case.name)).to_vec();
        let mut settings = Settings { jobs: Some(std::num::NonZeroUsize::MIN), ..settings.clone() };
        if settings.checks.is_empty() {
            settings.checks.push("default".to_owned());
        }
        settings.checks.extend(RULES.opt_in(case));
        let out = Some(out.join(&case.name));
        let request = Request { settings, sandbox: *sandbox, verify: *verify, out, ..Request::default() };
        let reports =
            session.analyze_given(&request, Given { sources, entries, ..Given::default() }, cancel)?;
        Ok(reports.try_into().expect("the engine gives a report for each entry"))
    }
}
