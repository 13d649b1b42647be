//! The addresses that a program for another machine takes on the host.

use std::ops::Range;

/// The binary, the heap that follows it, and the page of the tracepoints.
pub const IMAGE: Range<u64> = 0x7000_0000..0x8000_0000;
/// The stacks, the fuzzing binary's heap, and the arguments.
pub const ROOM: Range<u64> = 0xa100_0000..0xc000_0000;

/// On a bare machine, any other of these is a device's.
pub const OWN: [Range<u64>; 2] = [IMAGE, ROOM];
pub const MAPPED: Range<u64> = 1 << 16..1 << 32;

pub fn is_device(address: u64) -> bool {
    MAPPED.contains(&address) && !OWN.iter().any(|own| own.contains(&address))
}
