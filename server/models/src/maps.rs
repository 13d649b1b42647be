//! Mappings of files and of zeros.

use checks::GapKind;
use symbolic::{Call, Chunk, FileRole, Fill, Machine, Name, Returned, Spec, Step, Value, spec};

use crate::contents;
use crate::descriptors::{handle, stream_of};

pub(crate) const SPECS: &[Spec] = &[
    spec("mmap mmap64", mmap)
        .input()
        .pauses()
        .file_role(FileRole::Seeks)
        .fails(&[libc::ENOMEM, libc::ENODEV]),
    spec("munmap", munmap),
];

fn mmap(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (length, offset) = (m.size(call, 1)?, m.size(call, 5)?);
    let (rights, flags) = (m.number(call, 2, 32)?, m.number(call, 3, 32)?);
    let (rights, flags) = (m.split(rights)? as i32, m.split(flags)? as i32);
    let mut file = Chunk { bytes: [].into(), length: offset };
    if flags & libc::MAP_FIXED != 0 {
        return Ok(Returned::Unmodelled);
    } else if flags & libc::MAP_ANONYMOUS == 0 {
        let handle = handle(m, call, 4)?;
        let Some(id) = stream_of(m, handle) else { return Ok(Returned::Unmodelled) };
        let own = contents::stream(m, id).file;
        let Some(whole) = own.map_or(Ok(None), |file| contents::whole(m, file))? else {
            return Err(m.cut(GapKind::UnmodelledCall, "a file is mapped whose contents were not followed"));
        };
        file = whole;
        // Stores to the mapping change the file, so nothing more is known of that.
        if flags & libc::MAP_SHARED != 0 && rights & libc::PROT_WRITE != 0 {
            contents::forget(m, id);
        }
    }
    let (is_empty, skipped) = (m.is_zero(length), m.split(offset)? as usize);
    if m.case(is_empty)? || m.result(call)? as i64 == -1 {
        return Ok(Returned::Observed);
    }
    // A mapping is whole pages, and zeros follow the end of the file.
    let last = m.plus(length, -1);
    let last = m.binary(solver::Binary::Or, last, Value::word(4095));
    let (base, size) = (m.result(call)? as u64, m.plus(last, 1));
    if let Some(earlier) = m.memory().id_of(Name::Library(base)) {
        m.release(earlier);
    }
    let mapping = m.library_object(base, "the mapping", size, Fill::Byte(0));
    if flags & libc::MAP_SHARED != 0 {
        symbolic::share_with_children(m, mapping);
    }
    let pointer = Value::pointer(base, mapping);
    let rest = m.plus(file.length, -(skipped as i64));
    let is_past = m.is_negative(rest);
    let rest = if m.case(is_past)? { Value::word(0) } else { rest };
    let chunk =
        Chunk { bytes: file.bytes.iter().skip(skipped).copied().collect(), length: m.min(rest, size) };
    m.write_chunk(pointer, &chunk)?;
    Ok(Returned::Value(pointer))
}

fn munmap(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let start = m.pointer(call, 0);
    let file = start.known().and_then(|base| m.memory().id_of(Name::Library(base as u64)));
    let Some(file) = file else { return Ok(Returned::Unmodelled) };
    let (length, size) = (m.size(call, 1)?, m.object(file).size);
    let length = m.plus(length, 4096);
    let is_whole = m.below(size, length);
    if !m.case(is_whole)? {
        return Ok(Returned::Unmodelled);
    }
    symbolic::publish(m);
    m.release(file);
    Ok(Returned::Observed)
}
