//! Which of the errors in its manual a call may have, given its arguments and what the program has set up.

use libc::{
    EACCES, EAGAIN, ECONNRESET, EDQUOT, EEXIST, EFBIG, EINPROGRESS, EINTR, EIO, EISDIR, ELOOP, EMFILE,
    ENAMETOOLONG, ENOENT, ENOSPC, ENOTDIR, EPERM, EPIPE, EROFS, ETIMEDOUT,
};
use symbolic::{Call, Machine, Returned, Spec, Step, Value, fingerprint, unmodelled};

use crate::contents::stream;
use crate::descriptors::{Handle, Open, handle, open_of};
use crate::library::{Contents, IN_MEMORY, Library, Supply};
use crate::roles;

pub(crate) const SPECS: &[Spec] = &[
    unmodelled("signal bsd_signal sysv_signal __sysv_signal", install).roles("- -"),
    unmodelled("alarm ualarm", roles::plain).roles("- -"),
    unmodelled("sigaction", install).roles("- r? w?"),
];

pub(crate) const LOOKING_UP: &[i32] = &[EACCES, ELOOP, ENAMETOOLONG, ENOTDIR];
pub(crate) const REMOVING: &[i32] =
    &[ENOENT, EACCES, ELOOP, ENAMETOOLONG, ENOTDIR, EROFS, EPERM, libc::EBUSY, libc::ENOTEMPTY, EISDIR];
pub(crate) const CREATING: &[i32] =
    &[EEXIST, ENOENT, EACCES, ELOOP, ENAMETOOLONG, ENOTDIR, EROFS, EPERM, ENOSPC, EDQUOT];
pub(crate) const OPENING: &[i32] = &[
    ENOENT,
    EACCES,
    EMFILE,
    ELOOP,
    ENAMETOOLONG,
    ENOTDIR,
    EEXIST,
    EISDIR,
    EROFS,
    ENOSPC,
    EDQUOT,
    EPERM,
    libc::ENXIO,
    libc::ENFILE,
    libc::ETXTBSY,
];
pub(crate) const READING: &[i32] = &[EIO, EISDIR, EAGAIN, EINTR, ECONNRESET, ETIMEDOUT];
pub(crate) const WRITING: &[i32] = &[EIO, ENOSPC, EDQUOT, EFBIG, EAGAIN, EINTR, EPIPE, ECONNRESET];

/// What the program has set up that lets calls fail in further ways.
#[derive(Clone, Default)]
pub(crate) struct Habits {
    has_handler: bool,
    /// One lacks `SA_RESTART`.
    interrupts: bool,
    survives_broken_pipe: bool,
    pub is_nonblocking: bool,
}
fingerprint!(Habits { has_handler, interrupts, survives_broken_pipe, is_nonblocking });

const FLAGS_OF_ACTION: u64 = 136;

fn install(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    roles::plain(m, call)?;
    let (signal, mut handler) = (m.number(call, 0, 32)?, m.pointer(call, 1));
    let mut restarts = !call.name.contains("sysv");
    if call.name == "sigaction" {
        if m.is_null(handler)? {
            return Ok(Returned::Unmodelled);
        }
        let flags = m.advance(handler, Value::word(FLAGS_OF_ACTION));
        restarts = m.load(flags, 4)?.bits as i32 & libc::SA_RESTART != 0;
        handler = m.load(handler, 8)?;
    }
    let (signal, handles) = (m.split(signal)? as i32, handler.u64() > libc::SIG_IGN as u64);
    let habits = m.part::<Habits>();
    habits.has_handler |= handles;
    habits.interrupts |= handles && !restarts;
    habits.survives_broken_pipe |= signal == libc::SIGPIPE && handler.u64() != 0;
    if handles {
        m.note_bound(checks::Bound::SentSignals);
    }
    Ok(Returned::Unmodelled)
}

/// For a call that is given `O_NONBLOCK` or its like at this position.
pub(crate) fn note_flags(m: &mut Machine, call: &Call, position: usize) {
    if call.arguments.get(position).is_some_and(|flags| flags.bits as i32 & libc::O_NONBLOCK != 0) {
        m.part::<Habits>().is_nonblocking = true;
    }
}

/// For a function that waits, and is never restarted.
pub(crate) fn of_waiting(m: &mut Machine, errors: &[i32]) -> Vec<i32> {
    let has_handler = m.part::<Habits>().has_handler;
    errors.iter().copied().filter(|&error| error != 0 && (error != EINTR || has_handler)).collect()
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Object {
    Socket,
    OwnPipe,
    OwnFile,
    /// A path that was there before, which may be anything.
    Named,
    /// A standard stream, or another that the program was given.
    Given,
    Memory,
}

fn object(m: &mut Machine, handle: Handle) -> Object {
    let id = match open_of(m, handle) {
        Some(Open::Socket(_)) => return Object::Socket,
        Some(Open::Stream(id)) => id,
        _ => return Object::Given,
    };
    let own = stream(m, id).clone();
    match own.file.map(|file| &m.part::<Library>().files[&file].contents) {
        _ if own.source == IN_MEMORY => Object::Memory,
        _ if own.supply == Supply::Pipe => Object::OwnPipe,
        Some(Contents::Written(_) | Contents::Unseen) => Object::OwnFile,
        Some(_) => Object::Named,
        None => Object::Given,
    }
}

fn is_read_only(m: &mut Machine, handle: Handle) -> bool {
    matches!(open_of(m, handle), Some(Open::Stream(id)) if !stream(m, id).writes)
}

/// The flags of `open` that the call stands for.
fn opening_flags(m: &mut Machine, call: &Call) -> Step<i32> {
    if !call.name.starts_with('f') {
        let flags = call.get(1 + usize::from(call.name.starts_with("openat"))).bits as i32;
        return Ok(if call.name.starts_with("open") { flags } else { libc::O_WRONLY | libc::O_CREAT });
    }
    let mode = m.pointer(call, 1);
    let flags = m.fixed_text(mode, 1)?.into_iter().map(|letter| match letter as u8 {
        b'w' | b'a' => libc::O_WRONLY | libc::O_CREAT,
        b'+' => libc::O_RDWR,
        b'x' => libc::O_EXCL,
        _ => 0,
    });
    Ok(flags.fold(0, |all, own| all | own))
}

/// `stream` is the one that the call works on, if it is one of stdio.
pub(crate) fn possible(
    m: &mut Machine,
    call: &Call,
    errors: &[i32],
    stream: Option<Handle>,
) -> Step<Vec<i32>> {
    let only =
        |allows: &dyn Fn(i32) -> bool| Ok(errors.iter().copied().filter(|&error| allows(error)).collect());
    if errors == OPENING {
        let flags = opening_flags(m, call)?;
        return only(&|error| match error {
            EEXIST => flags & libc::O_EXCL != 0,
            EISDIR | EROFS | libc::ETXTBSY => flags & libc::O_ACCMODE != 0,
            ENOSPC | EDQUOT => flags & libc::O_CREAT != 0,
            _ => true,
        });
    }
    let (is_transfer, is_seek) = (errors == READING || errors == WRITING, errors == [libc::ESPIPE]);
    let own = match stream {
        None if (is_transfer || is_seek) && call.get(0).bits != 0
            || is_transfer && call.get(0).width < 64 =>
        {
            Some(handle(m, call, 0)?)
        }
        own => own,
    };
    if errors == WRITING && own.is_some_and(|own| is_read_only(m, own)) {
        return Ok(Vec::new());
    }
    let on = own.map_or(Object::Given, |own| object(m, own));
    let habits = if errors.iter().any(|error| [EINTR, EAGAIN, EPIPE].contains(error)) {
        m.part::<Habits>().clone()
    } else {
        Habits::default()
    };
    let flags = if call.name.starts_with("recv") || call.name.starts_with("send") {
        call.get(3).bits as i32
    } else {
        0
    };
    let may_wait = !matches!(on, Object::OwnFile | Object::Named);
    only(&|error| match error {
        _ if on == Object::Memory => false,
        _ if call.name.starts_with("fcntl") => {
            [libc::F_SETLK, libc::F_OFD_SETLK].contains(&(call.get(1).bits as i32))
        }
        EAGAIN if call.name == "flock" => call.get(1).bits as i32 & libc::LOCK_NB != 0,
        EROFS if call.name == "access" => call.get(1).bits as i32 & libc::W_OK != 0,
        EINTR => habits.interrupts && may_wait,
        EAGAIN | EINPROGRESS => may_wait && (habits.is_nonblocking || flags & libc::MSG_DONTWAIT != 0),
        EPIPE => {
            matches!(on, Object::Socket | Object::Given)
                && (habits.survives_broken_pipe || flags & libc::MSG_NOSIGNAL != 0)
        }
        ECONNRESET | ETIMEDOUT if is_transfer => on == Object::Socket,
        EISDIR if is_transfer => on == Object::Named,
        libc::ESPIPE => matches!(on, Object::Named | Object::Given),
        _ => !is_transfer || !matches!(on, Object::Socket | Object::OwnPipe),
    })
}
