//! Turns the user's settings into those of a search and of its runs.

use std::time::{Duration, Instant};

use super::Options;
use crate::schedule::TimeSlice;
use crate::{Error, Merge, Search, SiteMode};

/// More workers would mostly wait for the tree, and each takes memory.
const MOST_WORKERS: usize = 8;

/// A fault that is met at the end of a time slice may take this long to confirm.
const GRACE: Duration = Duration::from_secs(2);

pub fn of(
    options: &Options,
    entry: &report::Entry,
    (time_slice, workers): (&TimeSlice, usize),
    has_corpus: bool,
) -> Result<explore::Config, Error> {
    let (job, settings) = (options.job, options.job.settings);
    // A limit on paths is meant to give the same search on every machine.
    let may_vary = settings.max_paths.is_none() && settings.sites.unwrap_or_default() == SiteMode::Trace;
    // The default order starts deep, and a brief search of a function does better to try each branch once.
    // But after a change, the inputs of earlier searches go first, which takes the fuzzer.
    let replays = has_corpus && options.subject.aimed.contains(&entry.function);
    let is_brief =
        options.harness.is_some() && (time_slice.is_opening && !replays || settings.max_paths.is_some());
    let order = Some(settings.search.unwrap_or_default())
        .filter(|&order| order != Search::Auto || !is_brief)
        .unwrap_or(Search::Priority);
    let corpus = options
        .harness
        .iter()
        .filter(|_| entry.function == harness::FUZZ_TARGET)
        .flat_map(|harness| &harness.corpus);
    Ok(explore::Config {
        merge: match settings.merge.unwrap_or_default() {
            Merge::Error if job.watches_every_line() => Merge::Branch,
            merge => merge,
        },
        order,
        seed: settings.seed.unwrap_or(0).wrapping_add(job.salt),
        suspects: Vec::new(),
        random_share: settings.random_share()?,
        max_paths: settings.max_paths.unwrap_or(u64::MAX),
        max_depth: settings.max_depth,
        grace: if options.harness.is_some() || time_slice.is_opening { GRACE } else { Duration::ZERO },
        query_timeout: settings.query_timeout()?,
        seeds: job.seeds.iter().chain(corpus).cloned().collect(),
        fuzzes: may_vary && order == Search::Auto,
        seed_corpus: Vec::new(),
        workers: if may_vary { workers.min(MOST_WORKERS) } else { 1 },
        draws_tree: job.tree.is_some(),
    })
}

pub fn for_runs(options: &Options, deadline: Instant) -> target::Options {
    target::Options {
        mode: options.job.settings.sites.unwrap_or_default(),
        sandbox: options.job.sandbox.into(),
        cancel: options.job.cancel.clone(),
        real_files: crate::job::real_files(&options.build),
        ..target::Options::until(deadline)
    }
}
