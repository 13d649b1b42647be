//! Where a program for another machine lies: all of it below 4 GiB, and with no operating system clear of the addresses
//! that microcontrollers give their memory and their devices.

use std::ops::Range;

use ir::Abi;

/// The binary, the heap that follows it, and the page of the tracepoints.
const IMAGE: Range<u64> = 0x7000_0000..0x8000_0000;
/// The stacks, the fuzzing binary's heap, and the arguments.
const ROOM: Range<u64> = 0xa100_0000..0xc000_0000;

/// The addresses that are the program's own. On a bare machine, any other is a device's.
pub const OWN_ADDRESSES: [Range<u64>; 2] = [IMAGE, ROOM];

pub(crate) fn runtime_flags(abi: Abi) -> Vec<String> {
    if !abi.is_narrow() && !abi.is_bare {
        return Vec::new();
    }
    let (image, room) = (IMAGE, ROOM);
    let bounds =
        [("IMAGE", image.start), ("IMAGE_END", image.end), ("ROOM", room.start), ("ROOM_END", room.end)];
    let bounds = bounds.map(|(name, address)| format!("-DLOW_{name}={address:#x}ul"));
    bounds.into_iter().chain([format!("-DIS_BARE={}", u8::from(abi.is_bare))]).collect()
}

/// A shared C library would lie too high for a pointer of four bytes.
pub(crate) fn link_flags(abi: Abi) -> Vec<String> {
    let whole = abi.is_narrow().then_some(["-static", "-Wl,--allow-multiple-definition"]);
    let moved = abi.is_bare.then(|| format!("-Wl,-Ttext-segment={:#x}", IMAGE.start));
    whole.into_iter().flatten().map(str::to_owned).chain(moved).collect()
}
