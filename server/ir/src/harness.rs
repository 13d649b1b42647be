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
    /// An array of more than bytes, whose length is stated.
    Counted,
}

impl Kind {
    /// By the number that stands for each in C.
    pub const ALL: [Kind; 4] = [Kind::Data, Kind::Argument, Kind::Field, Kind::Initial];
}

impl Fit {
    pub const ALL: [Fit; 5] = [Fit::Exact, Fit::Guessed, Fit::Roomy, Fit::Shared, Fit::Counted];
}

/// The most that a made-up number may be where it sizes an allocation.
pub const SENSIBLE_SIZE: u32 = 1 << 20;

/// The function that is called in place of the line that a search is to reach.
pub const GOAL: &str = "__bp_goal";

/// How the handles stand when the checked call starts, as bits. `PREPARING` alone starts their making.
pub mod stage {
    pub const PREPARING: u64 = 1;
    /// Calls have changed one since its set-up.
    pub const WORKED: u64 = 2;
    /// It may be unfit for the call, and no caller passes one like it.
    pub const GUESSED: u64 = 4;
    /// The function asks something of callers that the harness may not have kept.
    pub const UNSURE: u64 = 8;
    /// The function takes text or bytes itself.
    pub const FED: u64 = 16;
    /// It removes or frees, and so answers for what earlier calls have allocated.
    pub const RELEASES: u64 = 32;
}
