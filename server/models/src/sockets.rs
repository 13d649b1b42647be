//! Sockets. Each receive takes a message of input, and what the program has peeked at waits for the next.

use checks::GapKind;
use instrument::{Ending, Event, Source};
use libc::{EACCES, EADDRINUSE, EAGAIN, EINTR, EMFILE};
use solver::ValueSet;
use symbolic::{Access, Call, Chunk, Machine, Returned, Spec, Step, Stop, Uses, Value, spec};

use crate::descriptors::{Descriptors, Handle, Open, handle, open_of};
use crate::errors;
use crate::library::{Library, Socket};

pub(crate) const SPECS: &[Spec] = &[
    spec("socket", socket).fails(&[EACCES, EMFILE]),
    spec("accept accept4", accept).input().writes(1).writes(2).pauses().fails(&[
        libc::ECONNABORTED,
        EMFILE,
        EAGAIN,
        EINTR,
    ]),
    spec("getpeername", peer_name).input().writes(1).writes(2).pauses().fails(&[libc::ENOTCONN]),
    spec("bind", address).fails(&[EADDRINUSE, EACCES]),
    spec("connect", address).fails(&[
        libc::ECONNREFUSED,
        libc::ETIMEDOUT,
        libc::ENETUNREACH,
        libc::EINPROGRESS,
        EINTR,
    ]),
    spec("listen", |_, _| Ok(Returned::Observed)).prints().fails(&[EADDRINUSE]),
    spec("shutdown", |_, _| Ok(Returned::Observed)).prints().fails(&[libc::ENOTCONN]),
    spec("setsockopt", |m, call| {
        if [libc::SO_RCVTIMEO, libc::SO_SNDTIMEO].contains(&(call.get(2).bits as i32)) {
            m.part::<errors::Habits>().is_nonblocking = true;
        }
        let (value, size) = (m.pointer(call, 3), m.number(call, 4, 32)?);
        let size = m.resize(size, 64, false);
        m.access(value, size, Access::Read).map(|_| Returned::Observed)
    })
    .fails(&[libc::ENOPROTOOPT]),
    spec("recv recvfrom", recv).input().writes(1).writes(4).writes(5).pauses().fails(errors::READING),
    spec("__bp_readiness", readiness).remembers(),
];

const MOST_DATAGRAM: u64 = 65507;
const USUAL_PEER: [u8; 6] = [0xc0, 0, 127, 0, 0, 1];

fn new(is_stream: bool, family: u32) -> Socket {
    Socket { is_stream, family, has_ended: Value::FALSE, waiting: None, peer: None }
}

fn bind(m: &mut Machine, handle: Handle, socket: Socket) {
    let sockets = &mut m.part::<Library>().sockets;
    sockets.push(socket);
    let open = Open::Socket(sockets.len() - 1);
    m.part::<Descriptors>().bind(handle, Some(open));
}

fn add(m: &mut Machine, call: &mut Call, socket: Socket) -> Step<Returned> {
    if let Ok(descriptor) = u32::try_from(m.result(call)? as i32) {
        bind(m, Handle::Descriptor(descriptor), socket);
    }
    Ok(Returned::Observed)
}

fn position(m: &mut Machine, call: &Call) -> Step<Option<usize>> {
    let handle = handle(m, call, 0)?;
    Ok(if let Some(Open::Socket(position)) = open_of(m, handle) { Some(position) } else { None })
}

fn socket(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (family, kind) = (m.number(call, 0, 32)?, m.number(call, 1, 32)?);
    errors::note_flags(m, call, 1);
    let own = new(m.split(kind)? as i32 & 0xf == libc::SOCK_STREAM, m.split(family)? as u32);
    add(m, call, own)
}

fn address(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (address, size) = (m.pointer(call, 1), m.number(call, 2, 32)?);
    let size = m.resize(size, 64, false);
    m.access(address, size, Access::Read)?;
    Ok(Returned::Observed)
}

/// Writes the peer's address where the arguments at this position and the next say, as `name_peer` of the runtime does.
fn name_peer(m: &mut Machine, call: &Call, socket: &mut Socket, at: usize) -> Step {
    let (to, size_at) = (m.pointer(call, at), m.pointer(call, at + 1));
    if call.arguments.len() <= at || m.is_null(to)? {
        return Ok(());
    }
    let room = m.load(size_at, 4)?;
    m.check_set(room, "is the size of an address")?;
    let source = Source::world("peer", m.note()?);
    if socket.peer.is_none() {
        let mut current = [0; 18];
        current[..USUAL_PEER.len()].copy_from_slice(&USUAL_PEER);
        current.iter_mut().zip(m.unread(&source)).for_each(|(byte, &given)| *byte = given);
        socket.peer = Some(m.take_exactly(&source, &current)?.to_vec());
        m.end_source(&source);
    }
    let (peer, zeros) = (socket.peer.as_deref().unwrap_or_default(), [Value::byte(0); 8]);
    let family = [Value::byte(socket.family as u8), Value::byte(0)];
    let bytes = match socket.family as i32 {
        libc::AF_INET => [&family, &peer[..6], &zeros].concat(),
        libc::AF_INET6 => [&family, &peer[..2], &zeros[..4], &peer[2..], &zeros[..4]].concat(),
        _ => family.to_vec(),
    };
    let (whole, room) = (Value::word(bytes.len() as u64), m.resize(room, 64, false));
    let length = m.min(room, whole);
    m.write_chunk(to, &Chunk { bytes: bytes.into(), length })?;
    m.store(size_at, Value::int(whole.u64() as i32))
}

fn accept(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    m.note_activity();
    errors::note_flags(m, call, 3);
    let listener = position(m, call)?;
    let family = listener.map_or(libc::AF_INET as u32, |at| m.part::<Library>().sockets[at].family);
    m.add_to_history(call.name);
    m.depend(Uses::HISTORY);
    let mut own = new(true, family);
    match m.peek() {
        // What the program still holds is then no leak.
        Event::End(Ending::Exit) => {
            m.approximate(GapKind::Ceiling, "only 2 connections were tried");
            return Err(Stop::Exit);
        }
        Event::Note(_) => name_peer(m, call, &mut own, 1)?,
        _ => {}
    }
    add(m, call, own)
}

fn peer_name(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    if let Some(at) = position(m, call)? {
        let mut own = m.part::<Library>().sockets[at].clone();
        name_peer(m, call, &mut own, 1)?;
        m.part::<Library>().sockets[at] = own;
    } else {
        m.approximate(
            GapKind::Concretised,
            "a descriptor that the program was given was not tried as a socket",
        );
    }
    Ok(Returned::Observed)
}

fn recv(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let flags = m.number(call, 3, 32)?;
    let flags = m.split(flags)? as i32;
    if flags & libc::MSG_PEEK != 0 && position(m, call)?.is_none() {
        let given = handle(m, call, 0)?;
        bind(m, given, new(true, libc::AF_INET as u32));
    }
    receive(m, call, flags)
}

pub(crate) fn receive(m: &mut Machine, call: &mut Call, flags: i32) -> Step<Returned> {
    let (at, to, wanted) = (position(m, call)?, m.pointer(call, 1), m.size(call, 2)?);
    let mut own = at.map_or(new(false, libc::AF_INET as u32), |at| m.part::<Library>().sockets[at].clone());
    let (peeks, tells_whole) = (flags & libc::MSG_PEEK != 0, flags & libc::MSG_TRUNC != 0 && !own.is_stream);
    let message = match own.waiting.take() {
        Some(waiting) => waiting,
        None if m.case(own.has_ended)? => Chunk { bytes: [].into(), length: Value::word(0) },
        None => {
            let (source, is_whole) = (Source::Message(m.note()? as u32), peeks || tells_whole);
            let most = if is_whole { MOST_DATAGRAM } else { m.range(wanted).1.min(1 << 30) };
            let mut chunk = m.take(&source, most, &ValueSet::all(8), None)?;
            m.end_source(&source);
            chunk.length = if is_whole { chunk.length } else { m.min(chunk.length, wanted) };
            let least = if flags & libc::MSG_WAITALL != 0 { wanted } else { Value::word(1) };
            let (is_less, is_wanted) = (m.below(chunk.length, least), m.nonzero(wanted));
            own.has_ended = if own.is_stream { m.and(is_less, is_wanted) } else { Value::FALSE };
            own.peer.take_if(|_| !own.is_stream);
            chunk
        }
    };
    let taken = m.min(message.length, wanted);
    m.write_chunk(to, &Chunk { length: taken, ..message.clone() })?;
    let is_part = m.below(wanted, message.length);
    if peeks {
        own.waiting = Some(message.clone());
    } else if own.is_stream && taken != message.length && m.case(is_part)? {
        let skipped = m.split(wanted)? as usize;
        let length = m.plus(message.length, -(skipped as i64));
        own.waiting = Some(Chunk { bytes: message.bytes.iter().skip(skipped).copied().collect(), length });
    }
    name_peer(m, call, &mut own, 4)?;
    at.into_iter().for_each(|at| m.part::<Library>().sockets[at] = own.clone());
    Ok(Returned::Value(if tells_whole { message.length } else { taken }))
}

/// The runtime's answer rests on whether a socket has ended, or a pipe holds anything, so those are decided.
fn readiness(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (handle, events) = (handle(m, call, 0)?, m.number(call, 1, 32)?);
    m.split(events)?;
    let is_ready = match open_of(m, handle) {
        Some(Open::Socket(at)) => m.part::<Library>().sockets[at].has_ended,
        Some(Open::Stream(id)) => crate::stream::is_empty_pipe(m, id),
        _ => Value::FALSE,
    };
    m.case(is_ready)?;
    m.depend(Uses::HISTORY);
    Ok(Returned::Observed)
}
