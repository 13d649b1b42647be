//! The `malloc` family.

use checks::{Bound, GapKind};
use symbolic::{Call, Fill, Machine, Returned, Spec, Step, Value, Wrapped, spec};

pub(crate) const SPECS: &[Spec] = &[
    spec("malloc valloc", malloc).allocates().wrapped(Wrapped::Allocation),
    spec("aligned_alloc memalign", aligned_alloc).allocates().wrapped(Wrapped::Allocation),
    spec("calloc", calloc).allocates().wrapped(Wrapped::Allocation),
    spec("realloc reallocarray", realloc).allocates().wrapped(Wrapped::Allocation),
    spec("posix_memalign", posix_memalign).allocates().writes(0).pauses(),
    spec("strdup strndup __strdup __strndup", strdup).wide("wcsdup").allocates().wrapped(Wrapped::Allocation),
    spec("free", free).wrapped(Wrapped::Release),
];

/// Requests up to the first size succeed, and those from the second fail on every machine. Between them it
/// depends on the machine, so they are left out.
const SUCCEEDS: u64 = 1 << 30;
const FAILS: u64 = 1 << 47;

/// The block that the real call returned, or `None` if it failed.
fn allocate(m: &mut Machine, call: &mut Call, size: Value, fill: Fill) -> Step<Option<Value>> {
    m.announce_allocation(size)?;
    let is_modest = m.at_most(size, Value::word(SUCCEEDS));
    if !m.case(is_modest)? {
        let is_absurd = m.at_most(Value::word(FAILS), size);
        if size.term.is_some() {
            m.note_bound(Bound::AllocationSize);
            m.assume(is_absurd)?;
        }
        if is_absurd.holds() {
            return Ok(None);
        }
    }
    match m.result(call)? as u64 {
        0 => Err(m.cut(GapKind::Memory, "the program ran out of memory")),
        base => Ok(Some(m.add_block(base, size, fill))),
    }
}

fn block(m: &mut Machine, call: &mut Call, size: Value, fill: Fill) -> Step<Returned> {
    Ok(Returned::Value(allocate(m, call, size, fill)?.unwrap_or(Value::NULL)))
}

fn malloc(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let size = m.size(call, 0)?;
    block(m, call, size, Fill::Uninit)
}

fn aligned_alloc(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (alignment, size) = (m.size(call, 0)?, m.size(call, 1)?);
    m.split(alignment)?;
    block(m, call, size, Fill::Uninit)
}

fn calloc(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (count, unit) = (m.size(call, 0)?, m.size(call, 1)?);
    let size = m.bytes(count, unit);
    block(m, call, size, Fill::Byte(0))
}

fn posix_memalign(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (to, size) = (m.pointer(call, 0), m.size(call, 2)?);
    let is_modest = m.at_most(size, Value::word(SUCCEEDS));
    m.case(is_modest)?;
    if m.result(call)? == 0 {
        let base = m.read_word(to.u64());
        let block = m.add_block(base, size, Fill::Uninit);
        m.store(to, block)?;
    }
    Ok(Returned::Observed)
}

fn realloc(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (pointer, mut size) = (m.pointer(call, 0), m.size(call, 1)?);
    if call.name == "reallocarray" {
        let unit = m.size(call, 2)?;
        size = m.bytes(size, unit);
    }
    let Some(old) = m.check_free(pointer)? else {
        return block(m, call, size, if pointer.bits == 0 { Fill::Uninit } else { Fill::Unknown });
    };
    let is_empty = m.is_zero(size);
    if m.case(is_empty)? {
        m.release(old);
        return Ok(Returned::Value(Value::NULL));
    }
    let object = m.object(old);
    let (old_size, written) = (object.size, object.written_end());
    let is_uninit = matches!(object.fill(), Fill::Uninit);
    let kept = if is_uninit { written.min(m.range(old_size).1) } else { m.concretise(old_size)?.u64() };
    let kept = kept.min(m.range(size).1);
    let (fill, runs) = m.belongings(old, kept);
    let Some(block) = allocate(m, call, size, fill)? else {
        return Ok(Returned::Value(Value::NULL));
    };
    if m.object(old).death.is_none() {
        m.release(old);
    }
    if let Some(id) = block.provenance.object() {
        runs.into_iter().for_each(|(offset, cells)| m.write_cells(id, offset, cells));
    }
    Ok(Returned::Value(block))
}

fn strdup(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (from, unit) = (m.pointer(call, 0), call.unit);
    let limit = if call.name.ends_with("ndup") { Some(m.size(call, 1)?) } else { None };
    let text = m.text(from, unit, limit)?;
    let count = m.plus(text.length, 1);
    let size = m.times(count, unit);
    let Some(block) = allocate(m, call, size, Fill::Uninit)? else { return Ok(Returned::Value(Value::NULL)) };
    m.write_text(block, &text, text.length, unit, true)?;
    Ok(Returned::Value(block))
}

fn free(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let pointer = m.pointer(call, 0);
    if let Some(id) = m.check_free(pointer)? {
        m.release(id);
    }
    Ok(Returned::Observed)
}
