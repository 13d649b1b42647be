//! Indexes into the tables of a [`Program`](crate::Program) and of a [`Body`](crate::Body).

use serde::{Deserialize, Serialize};

/// Declares a `u32` newtype that indexes an arena.
#[macro_export]
macro_rules! id {
    ($(#[$meta:meta])* $name:ident) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);

        impl $name {
            #[inline]
            pub fn new(index: usize) -> Self {
                Self(index as u32)
            }

            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}

id!(
    #[derive(Serialize, Deserialize)]
    FileId
);
id!(
    #[derive(Serialize, Deserialize)]
    UnitId
);
id!(
    #[derive(Serialize, Deserialize)]
    TypeId
);
id!(
    #[derive(Serialize, Deserialize)]
    FunctionId
);
id!(
    #[derive(Serialize, Deserialize)]
    GlobalId
);
id!(
    #[derive(Serialize, Deserialize)]
    RegId
);
id!(
    #[derive(Serialize, Deserialize)]
    SlotId
);
id!(
    /// The position of an instruction in its function.
    #[derive(Serialize, Deserialize)]
    Pc
);

/// One instruction of the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Point {
    pub function: FunctionId,
    pub pc: Pc,
}

/// A range of the user's source. Lines and columns count from 1, columns in bytes of the file as saved (a
/// byte-order mark excluded), and the end is exclusive. Text from a macro has the span of the macro's use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Span {
    pub file: FileId,
    pub line: u32,
    pub column: u32,
    pub end_line: u32,
    pub end_column: u32,
}
