//! What a generated harness tells the interpreter about the arguments that it makes up.

/// Why a number has the value that it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Any value is fair, as for the bytes of a message.
    Data,
    /// A caller chooses it, and would choose sensibly.
    Argument,
    /// It is part of a structure, and may have invariants that nobody has stated.
    Field,
    /// It is as start-up or a constructor left it, and a caller might have changed it first.
    Initial,
}

/// How far the size of a block can be relied on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fit {
    Exact,
    /// Nothing states it.
    Guessed,
    /// A string that may have room past its terminator.
    Roomy,
    /// A second pointer leads to the block.
    Shared,
}

impl Kind {
    /// By the number that stands for each in C.
    pub const ALL: [Kind; 4] = [Kind::Data, Kind::Argument, Kind::Field, Kind::Initial];
}

impl Fit {
    pub const ALL: [Fit; 4] = [Fit::Exact, Fit::Guessed, Fit::Roomy, Fit::Shared];
}

/// The function that is called in place of the line that a search is to reach.
pub const GOAL: &str = "__bp_goal";
