//! The symbolic interpreter. It follows one run of the program from site to site, checks each site, and tells
//! a [`Guide`] of every decision that input makes.
//!
//! It knows no library. Each function's [`Spec`] and each [`Extension`] comes from another crate, and sees a run only
//! through the methods of [`Machine`].

mod access;
mod context;
mod decision;
mod environment;
mod exec;
mod fault;
mod faults;
mod fingerprint;
mod guide;
mod input;
mod machine;
mod memory;
mod photographer;
mod read_set;
mod reads;
mod run;
mod semantics;
mod snapshot;
mod spec;
mod state;
mod triage;
mod value;
mod view;
mod wrapper;

pub use access::{Chars, Text};
pub use context::{Common, Context, Limits, Mark};
pub use decision::{Decision, DecisionKind};
pub use environment::{Environment, EnvironmentHashes, Ledger, Part, Uses};
pub use exec::{
    add_process, add_thread, enter, frames_of, next_vararg, note_effect, note_vararg_width, publish,
    share_with_children, switch_thread, unwind,
};
pub use fault::{Access, Cause, Fault, FaultKey, Moment, Timeline, Way};
pub use faults::describe::describe;
pub use faults::rules::check;
pub use fingerprint::{Fingerprint, Sink};
pub use guide::{Gap, Guide, MergeKind, Step, Stop};
pub use machine::{Extension, Hazard, Machine};
pub use memory::{Cell, End, Fill, KnownText, Memory, Name, Object, Trust};
pub use read_set::{Content, Fact, Location, Read, ReadSet, Ruling};
pub use reads::{ARGUMENT_CAPACITIES, CAPACITIES, Choice, Piece, Reads, Spelling, next_capacity};
pub use run::{Entry, Outcome, follow};
pub use semantics::Semantics;
pub use spec::{Binding, Call, Failing, FileRole, Returned, Shows, Spec, spec, unmodelled};
pub use state::{ExecutionState, Frame};
pub use value::{Chunk, ObjectId, Provenance, Value};
pub use view::View;
pub use wrapper::Wrapped;

pub fn hash(value: impl std::hash::Hash) -> u64 {
    // The last step spreads the bits, since these hashes are combined by exclusive or.
    let mixed = std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, value);
    (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9).rotate_left(31)
}
