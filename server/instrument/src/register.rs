//! What a program tells the runtime and the interpreter of a read of a device. `runtime/low.c` and
//! `library/machines/cpu.h` have the same numbers.

/// What the code does first with the value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reading {
    /// It only chooses a branch.
    Flags,
    /// It keeps all of it.
    Whole,
    /// It cuts out bits that make no byte.
    Field,
    /// It cuts out several such fields.
    Fields,
    Byte,
    /// It writes it back, with bits cleared or flipped.
    Update,
    /// The same with bits set, which shows that the register holds the program's settings.
    Setting,
    /// Not a kind of place: a handler reads such a register.
    Settings,
}

/// The runtime's note has these bits: the read is past those that are input, and the program has written the register.
pub const NOTE_SPENT: u64 = 1;
pub const NOTE_WRITTEN: u64 = 2;

impl Reading {
    const ALL: [Reading; 8] = [
        Reading::Flags,
        Reading::Whole,
        Reading::Field,
        Reading::Fields,
        Reading::Byte,
        Reading::Update,
        Reading::Setting,
        Reading::Settings,
    ];

    /// The word for the place with this number.
    pub fn at(self, place: u32) -> u32 {
        place * Reading::ALL.len() as u32 + self as u32
    }

    pub fn of(place: u32) -> Reading {
        Reading::ALL[place as usize % Reading::ALL.len()]
    }
}
