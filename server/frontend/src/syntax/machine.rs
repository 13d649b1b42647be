//! What a compiler's predefined macros say of the machine that it builds for.

use ir::Architecture;

/// Among the flags, it says that the host's compiler plays another machine's, with macros from the command line.
pub const STAND_IN_MACRO: &str = "__BREACHPOINT_STAND_IN__";

/// Among the flags, it says that the code runs on no operating system.
pub const DEVICE_MACRO: &str = "__BREACHPOINT_DEVICE__";

/// The architecture that this definition of a predefined macro shows.
pub fn architecture(name: &[u8], value: &[u8]) -> Option<Architecture> {
    Some(match (name, value) {
        (b"__i386__", _) => Architecture::I386,
        (b"__arm__", _) => Architecture::Arm,
        (b"__aarch64__", _) => Architecture::Aarch64,
        (b"__riscv_xlen", b"32") => Architecture::RiscV32,
        (b"__riscv_xlen", b"64") => Architecture::RiscV64,
        _ => return None,
    })
}

/// Whether an operand of assembly with this constraint may be given as an address.
pub fn lies_in_memory(constraint: &[u8]) -> bool {
    !constraint.contains(&b'r') && constraint.iter().any(|letter| b"mQA".contains(letter))
}
