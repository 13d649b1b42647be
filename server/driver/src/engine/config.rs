//! Turns the user's settings into those of a search and of its runs.

use std::time::{Duration, Instant};

use explore::Order;

use super::Options;
use crate::schedule::Turn;
use crate::{Error, Merge, Search, Settings, SiteMode};

/// More workers would mostly wait for the tree, and each takes memory.
const MOST_WORKERS: usize = 8;

/// A fault that is met at the end of a turn may take this long to confirm.
const GRACE: Duration = Duration::from_secs(2);

pub fn order(settings: &Settings) -> Order {
    match settings.search.unwrap_or_default() {
        Search::Auto => Order::Auto,
        Search::DepthFirst => Order::DepthFirst,
        Search::BreadthFirst => Order::BreadthFirst,
        Search::Random => Order::Random,
        Search::Priority => Order::Priority,
        Search::Generational => Order::Generational,
    }
}

pub fn of(
    options: &Options,
    entry: &report::Entry,
    turn: &Turn,
    workers: usize,
) -> Result<explore::Config, Error> {
    let (job, settings) = (options.job, options.job.settings);
    // A limit on paths is meant to give the same search on every machine.
    let may_vary = settings.max_paths.is_none() && settings.sites.unwrap_or_default() == SiteMode::Trace;
    // The default order starts deep, and a brief search of a function does better to try each branch once.
    let is_brief = options.harness.is_some() && (turn.is_opening || settings.max_paths.is_some());
    let order =
        Some(order(settings)).filter(|&order| order != Order::Auto || !is_brief).unwrap_or(Order::Priority);
    let corpus = options
        .harness
        .iter()
        .filter(|_| entry.function == harness::FUZZ_TARGET)
        .flat_map(|harness| &harness.corpus);
    Ok(explore::Config {
        merge: match settings.merge.unwrap_or_default() {
            Merge::Error if job.products.are_wanted() => explore::Merge::Branch,
            Merge::Error => explore::Merge::Error,
            Merge::Branch => explore::Merge::Branch,
            Merge::Context => explore::Merge::Context,
            Merge::Off => explore::Merge::Off,
        },
        order,
        seed: settings.seed.unwrap_or(0),
        random_share: settings.random_share()?,
        max_paths: settings.max_paths.unwrap_or(u64::MAX),
        max_depth: settings.max_depth(),
        grace: if options.harness.is_some() || turn.is_opening { GRACE } else { Duration::ZERO },
        query_timeout: settings.query_timeout()?,
        seeds: job.seeds.iter().chain(corpus).cloned().collect(),
        fuzzes: may_vary && order == Order::Auto,
        seed_corpus: Vec::new(),
        workers: if may_vary { workers.min(MOST_WORKERS) } else { 1 },
        draws_tree: job.tree.is_some(),
    })
}

pub fn for_runs(options: &Options, deadline: Instant) -> target::Options {
    target::Options {
        mode: match options.job.settings.sites.unwrap_or_default() {
            SiteMode::Trace => target::SiteMode::Trace,
            SiteMode::Break => target::SiteMode::Break,
        },
        sandbox: options.job.sandbox.into(),
        cancel: options.job.cancel.clone(),
        real_files: crate::search::real_files(&options.build),
        ..target::Options::until(deadline)
    }
}
