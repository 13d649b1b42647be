//! The search: one execution tree, the orders in which it is explored, and the interpolants that cut it.

mod budget;
mod bulk;
mod chains;
mod config;
mod confirm;
mod corpus;
mod database;
mod drawing;
mod explorer;
mod flip;
mod frontier;
mod host;
mod interpolants;
mod lengths;
mod merging;
mod pending;
mod postponed;
mod revisit;
mod row_search;
mod running;
mod schedules;
mod search;
mod searchers;
mod stages;
mod summary;
mod tree;
mod walk;
mod worker;

pub use config::{Config, Merge, Order};
pub use confirm::Bystander;
pub use explorer::Shared;
pub use fuzz::Fuzzer;
pub use host::{Host, Proof, Runner, Start, Stats};
pub use row_search::RowsSearched;
pub use search::{Searched, main_worker, secondary_worker};
