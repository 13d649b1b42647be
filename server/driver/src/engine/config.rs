//! Turns the user's settings into those of a search and of its runs.

use std::time::Instant;

use super::{Options, turns};
use crate::{Error, Merge, Search, SiteMode};

/// More workers would mostly wait for the tree, and each takes memory.
const MOST_WORKERS: usize = 8;

pub fn of(options: &Options) -> Result<explore::Config, Error> {
    let settings = options.settings;
    // A limit on paths is meant to give the same search on every machine.
    let may_vary = settings.max_paths.is_none() && settings.sites.unwrap_or_default() == SiteMode::Trace;
    Ok(explore::Config {
        merge: match settings.merge.unwrap_or_default() {
            Merge::Error if options.products.are_wanted() => explore::Merge::Branch,
            Merge::Error => explore::Merge::Error,
            Merge::Branch => explore::Merge::Branch,
            Merge::Context => explore::Merge::Context,
            Merge::Off => explore::Merge::Off,
        },
        order: match settings.search.unwrap_or_default() {
            Search::Auto => explore::Order::Auto,
            Search::DepthFirst => explore::Order::DepthFirst,
            Search::BreadthFirst => explore::Order::BreadthFirst,
            Search::Random => explore::Order::Random,
            Search::Priority => explore::Order::Priority,
            Search::Generational => explore::Order::Generational,
        },
        seed: settings.seed.unwrap_or(0),
        random_share: settings.random_share()?,
        max_paths: settings.max_paths.unwrap_or(u64::MAX),
        max_depth: settings.max_depth(),
        grace: if options.harness.is_some() { turns::GRACE } else { Default::default() },
        query_timeout: settings.query_timeout()?,
        seeds: options.seeds.clone(),
        scouts: may_vary && settings.search.unwrap_or_default() == Search::Auto,
        hints: Vec::new(),
        workers: if may_vary { settings.jobs().min(MOST_WORKERS) } else { 1 },
        draws_tree: options.tree.is_some(),
    })
}

pub fn for_runs(options: &Options, deadline: Instant) -> target::Options {
    target::Options {
        mode: match options.settings.sites.unwrap_or_default() {
            SiteMode::Trace => target::SiteMode::Trace,
            SiteMode::Break => target::SiteMode::Break,
        },
        sandbox: options.sandbox.into(),
        cancel: options.cancel.clone(),
        real_files: crate::search::real_files(&options.build),
        ..target::Options::until(deadline)
    }
}

pub fn for_turn(
    config: &explore::Config,
    options: &Options,
    entry: &report::Entry,
    is_short: bool,
) -> explore::Config {
    let mut config = config.clone();
    let Some(harness) = &options.harness else { return config };
    // The default order starts deep, and a brief search does better to try each branch once.
    if config.order == explore::Order::Auto && (is_short || options.settings.max_paths.is_some()) {
        (config.order, config.scouts) = (explore::Order::Priority, false);
    }
    if entry.function == harness::FUZZ_TARGET {
        config.seeds.extend(harness.corpus.iter().cloned());
    }
    config
}
