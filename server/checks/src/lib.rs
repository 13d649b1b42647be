//! The faults that Breachpoint looks for, and the gaps that it may leave.
//!
//! A check is one file in `rules` and one line in its registry. The file says what the manual, SARIF and replay need to
//! know, where the fault can be, when ranges rule it out, and under what condition it happens. The faults of memory and
//! of control are part of the interpreter's semantics, so their files only describe them.

mod bound;
mod gap;
mod rule;
mod rules;
mod set;

pub use bound::{Bound, Precondition};
pub use gap::GapKind;
pub use rule::{Bytes, CallerFault, Descriptor, Number, Operation, Ranges, Run, Sight};
pub use rules::Check;
pub use set::Checks;
