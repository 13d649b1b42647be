//! The machine that a program was written for. Its code runs on the host all the same.
//!
//! A pointer in a register is always a [`Ty::Ptr`]. Where the machine's pointers have four bytes, the lowering cuts one
//! to that size to store it, and the whole program lies in the low 4 GiB, so that nothing is lost.

use serde::{Deserialize, Serialize};

use crate::Ty;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Architecture {
    /// x86-64.
    #[default]
    Host,
    I386,
    Arm,
    Aarch64,
    RiscV32,
    RiscV64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Abi {
    pub architecture: Architecture,
    /// It runs on no operating system: fixed addresses are devices, and interrupts may come.
    pub is_bare: bool,
}

impl Abi {
    pub fn is_foreign(self) -> bool {
        self.architecture != Architecture::Host
    }

    /// Whether pointers and `long` have four bytes.
    pub fn is_narrow(self) -> bool {
        matches!(self.architecture, Architecture::I386 | Architecture::Arm | Architecture::RiscV32)
    }

    /// An integer as wide as a pointer in memory.
    pub fn word(self) -> Ty {
        if self.is_narrow() { Ty::I32 } else { Ty::I64 }
    }

    pub fn long_double_bytes(self) -> u64 {
        match self.architecture {
            Architecture::Arm => 8,
            Architecture::I386 => 12,
            _ => 16,
        }
    }

    /// The most that an integer or a float is aligned to in a record.
    pub fn scalar_alignment(self) -> u32 {
        if self.architecture == Architecture::I386 { 4 } else { 16 }
    }

    /// What the attribute `aligned` means with no number.
    pub fn largest_alignment(self) -> u32 {
        if self.architecture == Architecture::Arm { 8 } else { 16 }
    }

    /// Whether a bit-field with no name aligns its record.
    pub fn aligns_unnamed_bits(self) -> bool {
        matches!(self.architecture, Architecture::Arm | Architecture::Aarch64)
    }
}

/// A function that the hardware calls.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Handler {
    pub symbol: String,
    /// Its place in the vector table, if the source tells.
    pub vector: Option<u32>,
}
