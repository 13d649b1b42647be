//! Where a program for another machine lies: all of it below 4 GiB, and with no operating system clear of the addresses
//! that microcontrollers give their memory and their devices.

use instrument::addresses::{IMAGE, ROOM};
use ir::Abi;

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
