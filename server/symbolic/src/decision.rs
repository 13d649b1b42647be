//! A choice that input makes in a run. Its decisions, in order, are its path condition.

use ir::Point;
use solver::Term;

use crate::fault::FaultKey;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DecisionKind {
    /// A branch of the program, or one target of a switch.
    Branch(u32),
    /// The condition is that this fault happens.
    Check(FaultKey),
    /// A case that the interpreter or a model tells apart, such as the end of a file.
    Case,
    /// The condition is that a term has this value. Its other side holds the term's other values.
    Split(u128),
    /// The condition is that a read gets at most so many bytes.
    Capacity(u64),
    /// Inputs that fail the condition are outside the search.
    Assumption,
}

impl DecisionKind {
    /// The same for every split of a site, whatever its value.
    pub fn family(self) -> DecisionKind {
        if let DecisionKind::Split(_) = self { DecisionKind::Split(0) } else { self }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Decision {
    pub point: Point,
    /// The call of its function.
    pub caller: Option<Point>,
    pub kind: DecisionKind,
    pub condition: Term,
    pub holds: bool,
    /// How far something that an extension aims at lies beyond the side not taken.
    pub distance: Option<u16>,
    /// The program keeps reading, though the input has long been used up. Such a run may never end.
    pub is_starved: bool,
}
