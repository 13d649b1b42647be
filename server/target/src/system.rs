//! The system calls on processes that the standard library lacks.

use std::ffi::OsString;
use std::io;
use std::process::{Child, Command};

pub fn kept_variables(names: &[&'static str]) -> impl Iterator<Item = (&'static str, OsString)> {
    names.iter().filter_map(|&name| Some((name, std::env::var_os(name)?)))
}

/// A negative `pid` names a group.
pub fn signal(pid: i32, signal: i32) {
    assert!(pid.abs() > 1, "0 and -1 name far more than one program");
    // SAFETY: it takes no pointer.
    unsafe { libc::kill(pid, signal) };
}

pub fn is_in_group(pid: i32, group: i32) -> bool {
    // SAFETY: it takes no pointer.
    pid > 1 && unsafe { libc::getpgid(pid) } == group
}

/// Whether this child of ours has yet to end. It is not reaped, so its number stays its own.
pub fn is_running(pid: i32) -> bool {
    wait(pid, libc::WNOHANG) == Some(0)
}

/// Whether it is a child of ours, running or not, that has not been reaped.
pub fn is_child(pid: i32) -> bool {
    wait(pid, libc::WNOHANG).is_some()
}

pub fn await_end(pid: i32) {
    wait(pid, 0);
}

fn wait(pid: i32, flags: i32) -> Option<i32> {
    // SAFETY: zeros are a valid `siginfo_t`, and the call fills it in.
    unsafe {
        let mut info: libc::siginfo_t = std::mem::zeroed();
        let flags = flags | libc::WEXITED | libc::WNOWAIT;
        (libc::waitid(libc::P_PID, pid as u32, &mut info, flags) == 0).then(|| info.si_pid())
    }
}

/// Returns how many bytes were readable.
pub fn read_memory(pid: i32, address: u64, bytes: &mut [u8]) -> usize {
    let local = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: bytes.len() };
    let remote = libc::iovec { iov_base: address as *mut libc::c_void, iov_len: bytes.len() };
    // SAFETY: the kernel writes to `bytes` alone.
    unsafe { libc::process_vm_readv(pid, &local, 1, &remote, 1, 0) }.max(0) as usize
}

/// Switches address randomisation off for the child. The setting is a thread's own and is inherited, so this
/// needs no `pre_exec`, which would make the spawn copy our page tables.
pub fn spawn_at_fixed_addresses(command: &mut Command) -> io::Result<Child> {
    // SAFETY: it takes no pointer.
    let personality = |value: i32| unsafe { libc::personality(value as u32 as libc::c_ulong) };
    let before = personality(-1);
    personality(before | libc::ADDR_NO_RANDOMIZE);
    let child = command.spawn();
    personality(before);
    child
}

/// The core that this thread is on.
pub fn current_core() -> i32 {
    // SAFETY: it takes nothing.
    unsafe { libc::sched_getcpu() }
}

/// Keeps the process, and those that it starts from now on, to one core. A failure costs only speed.
pub fn keep_to_core(pid: i32, core: i32) {
    if (0..libc::CPU_SETSIZE).contains(&core) {
        // SAFETY: an empty set is all zeros, and the core is within it.
        unsafe {
            let mut cores: libc::cpu_set_t = std::mem::zeroed();
            libc::CPU_SET(core as usize, &mut cores);
            libc::sched_setaffinity(pid, size_of_val(&cores), &cores);
        }
    }
}

/// Whether one of the C library's parts, or a part that it needs, defines the symbol. Checked programs use the same.
pub fn is_in_library(library: &std::ffi::CStr, symbol: &str) -> bool {
    // SAFETY: both strings are terminated, the library is loaded for good, and the address is not used.
    std::ffi::CString::new(symbol).is_ok_and(|name| unsafe {
        !libc::dlsym(libc::dlopen(library.as_ptr(), libc::RTLD_LAZY), name.as_ptr()).is_null()
    })
}

/// The name of an `errno`, such as `EIO`.
pub fn error_name(code: i32) -> String {
    unsafe extern "C" {
        fn strerrorname_np(code: i32) -> *const libc::c_char;
    }
    // SAFETY: it gives null, or a constant string.
    let name = unsafe { strerrorname_np(code).as_ref().map(|name| std::ffi::CStr::from_ptr(name)) };
    name.map_or(format!("error {code}"), |name| name.to_string_lossy().into_owned())
}
