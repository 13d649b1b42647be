//! Machine operands, and moves between them and the IR's operands.
//!
//! Invariant: a register of the IR holds its bit pattern zero-extended to 8 bytes, or to 16 if it is wider.

use std::fmt;

use ir::Ty;

/// A general register's names at 8, 4, 2 and 1 bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Gpr(&'static [&'static str; 4]);

pub const RAX: Gpr = Gpr(&["%rax", "%eax", "%ax", "%al"]);
pub const RCX: Gpr = Gpr(&["%rcx", "%ecx", "%cx", "%cl"]);
pub const RDX: Gpr = Gpr(&["%rdx", "%edx", "%dx", "%dl"]);
pub const RSI: Gpr = Gpr(&["%rsi", "%esi", "%si", "%sil"]);
pub const RDI: Gpr = Gpr(&["%rdi", "%edi", "%di", "%dil"]);
pub const R8: Gpr = Gpr(&["%r8", "%r8d", "%r8w", "%r8b"]);
pub const R9: Gpr = Gpr(&["%r9", "%r9d", "%r9w", "%r9b"]);
pub const R10: Gpr = Gpr(&["%r10", "%r10d", "%r10w", "%r10b"]);
pub const R11: Gpr = Gpr(&["%r11", "%r11d", "%r11w", "%r11b"]);
/// Those that a call keeps.
pub const SAVED: [Gpr; 5] = [
    Gpr(&["%rbx", "%ebx", "%bx", "%bl"]),
    Gpr(&["%r12", "%r12d", "%r12w", "%r12b"]),
    Gpr(&["%r13", "%r13d", "%r13w", "%r13b"]),
    Gpr(&["%r14", "%r14d", "%r14w", "%r14b"]),
    Gpr(&["%r15", "%r15d", "%r15w", "%r15b"]),
];

impl Gpr {
    pub fn sized(self, bytes: u32) -> &'static str {
        self.0[3 - bytes.min(8).ilog2() as usize]
    }
}

impl fmt::Display for Gpr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0[0])
    }
}

/// An operand of a machine instruction.
#[derive(Clone, Copy)]
pub enum Place {
    Register(Gpr, u32),
    /// At this offset from the frame pointer.
    Frame(i64),
    Indirect(Gpr),
    Displaced(Gpr, i32),
    Immediate(i32),
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Place::Register(gpr, bytes) => f.write_str(gpr.sized(bytes)),
            Place::Frame(offset) => write!(f, "{offset}(%rbp)"),
            Place::Indirect(gpr) => write!(f, "({gpr})"),
            Place::Displaced(gpr, offset) => write!(f, "{offset}({gpr})"),
            Place::Immediate(value) => write!(f, "${value}"),
        }
    }
}

pub fn is_wide(ty: Ty) -> bool {
    ty.bytes() > 8
}
