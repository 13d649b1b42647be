//! Findings and their renderings.

pub mod baseline;
pub mod changes;
mod combine;
pub mod coverage;
pub mod database;
mod escape;
mod facts;
pub mod goal;
pub mod html;
pub mod ignore;
mod join;
pub mod lines;
mod location;
mod model;
mod paths;
mod plural;
pub mod sarif;
mod shard;
mod source;
pub mod text;
mod versioned;
pub mod witness;

pub use checks::GapKind;
pub use combine::Place;
pub use escape::{printable, printable_line, quote};
pub use join::merge_shards;
pub use location::Location;
pub use model::*;
pub use paths::{BUILD_FOLDER, portable};
pub use shard::{MergeError, Part, Shard, check_shards};
pub use source::{SourceFile, Sources};
pub use versioned::{read as read_versioned, write_atomically};
