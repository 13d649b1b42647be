//! The choices that users make by name, and that reach the engine as they are.

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum SiteMode {
    /// Tracepoints compiled into the program
    #[default]
    Trace,
    /// GDB breakpoints: the same results, more slowly
    Break,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Merge {
    /// When it can reach no new fault and no new branch
    #[default]
    Error,
    /// When it can reach no new branch; a fault that this may hide is named as a gap
    Branch,
    /// When all its live state has been seen
    Context,
    /// Never
    Off,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Search {
    #[default]
    Auto,
    #[value(alias = "dfs")]
    DepthFirst,
    #[value(alias = "bfs")]
    BreadthFirst,
    Random,
    Priority,
    Generational,
}
