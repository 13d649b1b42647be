//! What code does with a value, as bits.

pub const TESTED: u16 = 1;
/// It is used where no test has ruled out null.
pub const UNGUARDED: u16 = 1 << 1;
pub const READ: u16 = 1 << 2;
pub const WRITTEN: u16 = 1 << 3;
pub const INDEXED: u16 = 1 << 4;
/// What it points to is read up to a terminator.
pub const STRING: u16 = 1 << 5;
pub const FREED: u16 = 1 << 6;
pub const OPENED: u16 = 1 << 7;
pub const ESCAPES: u16 = 1 << 8;
/// A member or an element that the code loads.
pub const LOADED: u16 = 1 << 9;
/// The code takes it for a larger record, or loads a pointer where its type has none.
pub const PUNNED: u16 = 1 << 10;

/// A number that is printed or split into digits, and so measures nothing.
pub const SPELT: u16 = 1 << 11;

/// A number that is multiplied by a variable, as the side of a matrix is.
pub const SCALED: u16 = 1 << 12;

/// It goes to a function that an argument holds, such as a method.
pub const DISPATCHED: u16 = 1 << 13;

/// A function of the C library reads it up to its terminator.
pub const TEXT: u16 = 1 << 14;

/// Its bytes are read several at a time, or copied as a block.
pub const WIDE: u16 = 1 << 15;
