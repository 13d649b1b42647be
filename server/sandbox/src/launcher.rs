//! The launcher's executable, which lives in memory.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::fs::{MemfdFlags, SealFlags};

static IS_WAIVED: AtomicBool = AtomicBool::new(false);

/// Lets the tools of this process run with the user's rights. Only the command line may ask for that.
pub fn waive() {
    IS_WAIVED.store(true, Ordering::Relaxed);
}

pub(crate) fn confines_tools() -> bool {
    !IS_WAIVED.load(Ordering::Relaxed)
}

/// The words to put before `BINARY CHANNEL`. None of them needs quoting.
pub fn program_launcher(is_confined: bool) -> io::Result<[String; 3]> {
    words(is_confined, "program")
}

pub(crate) fn words(is_confined: bool, role: &str) -> io::Result<[String; 3]> {
    static LAUNCHER: OnceLock<File> = OnceLock::new();
    let launcher = match LAUNCHER.get() {
        Some(launcher) => launcher,
        None => {
            let file = memory_file(include_bytes!(concat!(env!("OUT_DIR"), "/launcher")))?;
            rustix::fs::fcntl_add_seals(&file, SealFlags::WRITE | SealFlags::SHRINK | SealFlags::GROW)?;
            LAUNCHER.get_or_init(|| file)
        }
    };
    Ok([path_of(launcher), if is_confined { "confined" } else { "free" }.to_owned(), role.to_owned()])
}

pub(crate) fn memory_file(contents: &[u8]) -> io::Result<File> {
    let mut file =
        File::from(rustix::fs::memfd_create("sandbox", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?);
    file.write_all(contents)?;
    Ok(file)
}

/// A path by which a process that is not yet confined can open the file.
pub(crate) fn path_of(file: &impl AsRawFd) -> String {
    format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd())
}
