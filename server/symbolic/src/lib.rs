//! The symbolic interpreter. It follows one run of the program from site to site, checks each site, and tells
//! a [`Guide`] of every decision that input makes.

mod context;
mod environment;
mod exec;
mod faults;
mod fingerprint;
mod guide;
mod input;
mod machine;
mod memory;
mod models;
mod ops;
mod protocols;
mod read_set;
mod state;
mod value;

pub use context::{Common, Context, Limits, Mark};
pub use faults::{Fault, FaultKey};
pub use guide::{Decision, DecisionKind, Gap, Guide, MergeKind, Stop};
pub use input::{CAPACITIES, Reads};
pub use machine::{Outcome, follow};
pub use models::{effects, effects_in, needs_sqlite};
pub use protocols::Protocols;
pub use read_set::{Content, EnvironmentHashes, Fact, Location, Read, ReadSet, Uses, View};
pub use state::State;

type Step<T = ()> = Result<T, Stop>;

fn hash(value: impl std::hash::Hash) -> u64 {
    // The last step spreads the bits, since these hashes are combined by exclusive or.
    let mixed = std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, value);
    (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9).rotate_left(31)
}
