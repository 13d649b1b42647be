//! What files and pipes hold. The bytes that the program writes are the terms that it reads back.

use checks::GapKind;
use symbolic::{Chunk, Machine, Step, Value};

use crate::descriptors::Descriptors;
use crate::library::{Contents, Library, Stream, StreamId, Supply};

/// A longer file of the program's own is not followed.
const MOST_WRITTEN: usize = 1 << 16;

pub(crate) fn stream<'m>(m: &'m mut Machine, id: StreamId) -> &'m mut Stream {
    &mut m.part::<Library>().streams[id.index()]
}

fn contents<'m>(m: &'m mut Machine, file: u32) -> &'m mut Contents {
    &mut m.part::<Library>().files.get_mut(&file).expect("a stream's file is listed").contents
}

fn parts(m: &mut Machine, file: u32) -> Option<Vec<Chunk>> {
    match contents(m, file) {
        Contents::Given(chunk) => Some(vec![chunk.clone()]),
        Contents::Written(parts) => Some(parts.clone()),
        _ => None,
    }
}

fn total(m: &mut Machine, parts: &[Chunk]) -> Value {
    parts.iter().fold(Value::word(0), |total, part| m.add(total, part.length))
}

/// `None` unless the file is there whole.
pub(crate) fn length(m: &mut Machine, file: u32) -> Option<Value> {
    parts(m, file).map(|parts| total(m, &parts))
}

/// Each length but the last gets a path of its own.
fn join(m: &mut Machine, parts: &[Chunk]) -> Step<Chunk> {
    let Some((last, others)) = parts.split_last() else {
        return Ok(Chunk { bytes: [].into(), length: Value::word(0) });
    };
    let mut bytes: Vec<Value> = Vec::new();
    for part in others {
        bytes.extend(part.bytes.iter().take(m.split(part.length)? as usize));
    }
    let length = m.plus(last.length, bytes.len() as i64);
    Ok(Chunk { bytes: bytes.iter().chain(&*last.bytes).copied().collect(), length })
}

/// `None` unless the file is there whole.
pub(crate) fn whole(m: &mut Machine, file: u32) -> Step<Option<Chunk>> {
    let Some(parts) = parts(m, file) else { return Ok(None) };
    if let [chunk] = &parts[..] {
        return Ok(Some(chunk.clone()));
    }
    let chunk = join(m, &parts)?;
    *contents(m, file) = Contents::Written(vec![chunk.clone()]);
    Ok(Some(chunk))
}

/// Whether what is written to the stream must be kept. If not, its file is given up.
pub(crate) fn is_followed(m: &mut Machine, id: StreamId) -> bool {
    let Some(file) = stream(m, id).file else { return false };
    let is_followed = m.part::<Descriptors>().file_use.reads_back && parts(m, file).is_some();
    if !is_followed {
        *contents(m, file) = Contents::Unseen;
    }
    is_followed
}

/// For a stream that [is followed](is_followed).
pub(crate) fn write(m: &mut Machine, id: StreamId, new: Vec<Chunk>) -> Step {
    let Stream { file: Some(file), position, appends, supply, ref pushed, .. } = *stream(m, id) else {
        return Ok(());
    };
    let unread = pushed.len() as i64;
    let (mut all, position) = (parts(m, file).unwrap_or_default(), m.plus(position, -unread));
    let (end, added) = (total(m, &all), total(m, &new));
    let is_at_end = m.equal(position, end);
    let start = if appends || supply == Supply::Pipe || m.case(is_at_end)? {
        all.extend(new);
        end
    } else {
        let (old, new) = (join(m, &all)?, join(m, &new)?);
        let start = m.concretise(position)?;
        if start.u64() > MOST_WRITTEN as u64 {
            return {
                give_up(m, file);
                Ok(())
            };
        }
        all = overwrite(m, old, start.u64() as usize, new)?;
        start
    };
    let own = m.add(start, added);
    (stream(m, id).position, stream(m, id).pushed) = (own, Vec::new());
    if all.iter().map(|part| part.bytes.len()).sum::<usize>() > MOST_WRITTEN {
        return {
            give_up(m, file);
            Ok(())
        };
    }
    *contents(m, file) = Contents::Written(all);
    Ok(())
}

fn give_up(m: &mut Machine, file: u32) {
    m.approximate(
        GapKind::LargeObject,
        format!("a file of over {} KiB that the program writes was not followed", MOST_WRITTEN >> 10),
    );
    *contents(m, file) = Contents::Unseen;
}

/// The first `size` bytes, with zeros past the end.
fn resized(m: &mut Machine, old: &Chunk, size: usize) -> Step<Chunk> {
    let is_cut = m.at_most(Value::word(size as u64), old.length);
    let kept = if m.case(is_cut)? { size } else { m.split(old.length)? as usize };
    let bytes = old.bytes.iter().copied().take(kept).chain(std::iter::repeat(Value::byte(0))).take(size);
    Ok(Chunk { bytes: bytes.collect(), length: Value::word(size as u64) })
}

fn overwrite(m: &mut Machine, old: Chunk, start: usize, new: Chunk) -> Step<Vec<Chunk>> {
    let is_empty = m.is_zero(new.length);
    if m.case(is_empty)? {
        return Ok(vec![old]);
    }
    let end = m.plus(new.length, start as i64);
    let is_inside = m.below(end, old.length);
    if !m.case(is_inside)? {
        return Ok(vec![resized(m, &old, start)?, new]);
    }
    let (mut bytes, count) = (old.bytes.to_vec(), m.split(new.length)? as usize);
    bytes.iter_mut().skip(start).zip(&new.bytes[..count]).for_each(|(byte, &own)| *byte = own);
    Ok(vec![Chunk { bytes: bytes.into(), ..old }])
}

pub(crate) fn truncate(m: &mut Machine, file: u32, size: Value) -> Step {
    let size = m.split(size)? as usize;
    *contents(m, file) = match whole(m, file)? {
        _ if size == 0 => Contents::Written(Vec::new()),
        Some(old) if size <= MOST_WRITTEN => Contents::Written(vec![resized(m, &old, size)?]),
        _ => Contents::Unseen,
    };
    Ok(())
}

pub(crate) fn forget(m: &mut Machine, id: StreamId) {
    stream(m, id).file.into_iter().for_each(|file| *contents(m, file) = Contents::Unseen);
}
