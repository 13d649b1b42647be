//! The `malloc` family.

use checks::{Check, GapKind};

use super::{Call, Model, Returned, model};
use crate::machine::Machine;
use crate::memory::{Death, Fill, Object};
use crate::value::{ObjectId, Value};
use crate::{Step, Uses};

pub(super) const MODELS: &[Model] = &[
    model("malloc valloc", malloc).allocates(),
    model("aligned_alloc memalign", aligned_alloc).allocates(),
    model("calloc", calloc).allocates(),
    model("realloc reallocarray", realloc).allocates(),
    model("posix_memalign", posix_memalign).allocates().writes(0).pauses(),
    model("strdup strndup wcsdup __strdup __strndup", strdup).allocates(),
    model("free", free),
];

/// Requests up to the first size succeed, and those from the second fail on every machine. Between them it
/// depends on the machine, so they are left out.
const SUCCEEDS: u64 = 1 << 30;
const FAILS: u64 = 1 << 47;

impl Machine<'_, '_> {
    /// The block that the real call returned, or `None` if it failed.
    fn allocate(&mut self, call: &mut Call, size: Value, fill: Fill) -> Step<Option<Value>> {
        self.assume_sensible(size)?;
        let is_modest = self.at_most(size, Value::word(SUCCEEDS));
        if !self.case(is_modest)? {
            let is_absurd = self.at_most(Value::word(FAILS), size);
            if size.term.is_some() {
                self.cx
                    .bounds
                    .insert("no allocation between 1 GiB and 128 TiB whose size depends on input".to_owned());
                self.assume(is_absurd)?;
            }
            if is_absurd.holds() {
                return Ok(None);
            }
        }
        match self.result(call)? as u64 {
            0 => Err(self.cut(GapKind::Memory, "the program ran out of memory")),
            base => Ok(Some(self.add_block(base, size, fill))),
        }
    }

    pub(super) fn add_block(&mut self, base: u64, size: Value, fill: Fill) -> Value {
        self.depend(Uses::HEAP);
        // Unmodelled code has freed whatever was here.
        if let Some(old) = self.state.memory.at(base).filter(|&id| self.state.memory.object(id).base == base)
        {
            self.release(old);
        }
        let mut object = Object::new(self.state.memory.heap_name(), base, size, fill, self.state.clock);
        (object.made, object.made_in) = (Some(self.key(Check::MemoryLeak).point), self.wrapper());
        Value::pointer(base, self.state.memory.add(object))
    }

    pub(super) fn release(&mut self, id: ObjectId) {
        self.depend(Uses::HEAP);
        let death = Death { stamp: self.state.clock, point: self.key(Check::UseAfterFree).point };
        self.state.memory.end(id, death);
    }

    fn block(&mut self, call: &mut Call, size: Value, fill: Fill) -> Step<Returned> {
        Ok(Returned::Value(self.allocate(call, size, fill)?.unwrap_or(Value::NULL)))
    }
}

fn malloc(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let size = m.size(call, 0)?;
    m.block(call, size, Fill::Unset)
}

fn aligned_alloc(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (alignment, size) = (m.size(call, 0)?, m.size(call, 1)?);
    m.split(alignment)?;
    m.block(call, size, Fill::Unset)
}

fn calloc(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (count, unit) = (m.size(call, 0)?, m.size(call, 1)?);
    let size = m.bytes(count, unit);
    m.block(call, size, Fill::Byte(0))
}

fn posix_memalign(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (to, size) = (m.pointer(call, 0), m.size(call, 2)?);
    let is_modest = m.at_most(size, Value::word(SUCCEEDS));
    m.case(is_modest)?;
    if m.result(call)? == 0 {
        let base = m.read_word(to.u64());
        let block = m.add_block(base, size, Fill::Unset);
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
        return m.block(call, size, if pointer.bits == 0 { Fill::Unset } else { Fill::Unknown });
    };
    let is_empty = m.is_zero(size);
    if m.case(is_empty)? {
        m.release(old);
        return Ok(Returned::Value(Value::NULL));
    }
    // The new block may have the old one's address, so the old contents are taken first.
    let object = m.state.memory.object(old);
    let (old_size, fill, written) = (object.size, object.fill().clone(), object.written_end());
    let is_unset = matches!(fill, Fill::Unset);
    let kept = if is_unset { written.min(m.range(old_size).1) } else { m.pin(old_size)?.u64() };
    let kept = kept.min(m.range(size).1);
    let cells = m.read_cells(old, 0, kept);
    let is_unknown = matches!(fill, Fill::Unknown);
    let Some(block) = m.allocate(call, size, if is_unknown { Fill::Unknown } else { Fill::Unset })? else {
        return Ok(Returned::Value(Value::NULL));
    };
    if m.state.memory.object(old).death.is_none() {
        m.release(old);
    }
    block.provenance.object().into_iter().for_each(|id| m.write_cells(id, 0, cells.iter().copied()));
    Ok(Returned::Value(block))
}

fn strdup(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (from, unit) = (m.pointer(call, 0), call.unit());
    let limit = if call.name.ends_with("ndup") { Some(m.size(call, 1)?) } else { None };
    let text = m.text(from, unit, limit)?;
    let count = m.plus(text.length, 1);
    let size = m.times(count, unit);
    let Some(block) = m.allocate(call, size, Fill::Unset)? else { return Ok(Returned::Value(Value::NULL)) };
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
