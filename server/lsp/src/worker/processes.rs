//! Keeps track of all that a worker starts. GDB and checked programs have process groups of their own, so
//! the unit is the session, whose number is the worker's.

use std::{fs, io};

struct Member {
    pid: u32,
    resident_pages: u64,
}

pub fn lead_session_at_low_priority() -> io::Result<()> {
    const NICENESS: i32 = 10;
    // SAFETY: these take no pointer.
    if unsafe { libc::setsid() } < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: as above. Priority is each thread's own, and naming the new group reaches them all.
    unsafe { libc::setpriority(libc::PRIO_PGRP, 0, libc::getpriority(libc::PRIO_PROCESS, 0).max(NICENESS)) };
    // Where the kernel schedules by session, only the session's niceness counts against other programs.
    _ = fs::write("/proc/self/autogroup", NICENESS.to_string());
    // When memory runs out, the kernel should take us and not the editor.
    _ = fs::write("/proc/self/oom_score_adj", "1000");
    Ok(())
}

/// The living ones, this process excepted.
fn members(session: u32) -> impl Iterator<Item = Member> {
    let names = fs::read_dir("/proc").into_iter().flatten().flatten().map(|entry| entry.file_name());
    let pids = names.filter_map(|name| name.to_str()?.parse::<u32>().ok());
    // SAFETY: it takes no pointer.
    let pids = pids.filter(move |&pid| {
        pid != std::process::id() && unsafe { libc::getsid(pid as i32) } == session as i32
    });
    pids.filter_map(|pid| {
        // A zombie has no pages.
        let resident_pages =
            fs::read_to_string(format!("/proc/{pid}/statm")).ok()?.split(' ').nth(1)?.parse().ok()?;
        (resident_pages > 0).then_some(Member { pid, resident_pages })
    })
}

pub fn resident_megabytes(session: u32) -> u64 {
    // SAFETY: it takes no pointer.
    let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64;
    (members(session).map(|member| member.resident_pages).sum::<u64>() * page) >> 20
}

/// Goes over the session until it is empty, since a member may fork before its turn.
pub fn kill_session(session: u32) {
    const ROUNDS: usize = 200;
    for _ in 0..ROUNDS {
        // SAFETY: it takes no pointer.
        let killed =
            members(session).filter(|member| unsafe { libc::kill(member.pid as i32, libc::SIGKILL) } == 0);
        if killed.count() == 0 {
            return;
        }
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
}
