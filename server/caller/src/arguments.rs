//! What generated harnesses call to make a function's arguments, and what `breachpoint.h` calls.

use checks::Bound;
use instrument::Source;
use ir::harness::{Fit, Kind, stage};
use solver::ValueSet;
use symbolic::{Call, Cell, Fill, Machine, Returned, Spec, Step, Text, Trust, Value, spec};

use crate::numbers::{Caller, note_invented};

pub(crate) const SPECS: &[Spec] = &[
    spec("__bp_number", number).input().writes(0),
    spec("__bp_numbers", numbers).input().allocates(),
    spec("__bp_bytes", bytes).input().allocates().writes(2),
    spec("__bp_doubt", doubt).input().writes(0),
    spec("__bp_mark", mark),
    spec("__bp_prepare", prepare),
    spec("__bp_observe", observe),
];

/// Beyond every capacity, so that a length which no search has reached is a gap.
const ROOM: u64 = i32::MAX as u64;
/// What the runtime allocates for a short block.
const LEAST_ROOM: u64 = 256;

fn constant(m: &mut Machine, call: &Call, position: usize) -> Step<u64> {
    let value = m.number(call, position, 32)?;
    Ok(m.split(value)? as u64)
}

fn invent(m: &mut Machine, size: u64, kind: u64) -> Step<Value> {
    let value = m.take_value(size as usize, u64::MAX >> (64 - 8 * size))?;
    note_invented(m, value, Kind::ALL[kind as usize]);
    Ok(value)
}

fn number(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (to, size) = (m.pointer(call, 0), constant(m, call, 1)?);
    let (count, kind) = (constant(m, call, 2)?, constant(m, call, 3)?);
    for index in 0..count {
        let (value, at) = (invent(m, size, kind)?, m.advance(to, Value::word(index * size)));
        m.store(at, value)?;
    }
    Ok(Returned::Observed)
}

/// All the numbers are written, since the block's size keeps the program from those past the count.
fn numbers(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (count, size) = (m.size(call, 0)?, constant(m, call, 1)?);
    let (most, kind) = (constant(m, call, 2)?, constant(m, call, 3)?);
    if count.term.is_some() {
        m.note_bound(Bound::ArrayElements(most));
    }
    let (base, bytes) = (m.result(call)? as u64, m.times(count, size));
    let block = m.add_block(base, bytes, Fill::Byte(0));
    for index in 0..most {
        let value = invent(m, size, kind)?;
        block.provenance.object().into_iter().for_each(|id| m.write_value(id, index * size, value));
    }
    Ok(Returned::Value(block))
}

fn bytes(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (n, is_text) = (constant(m, call, 0)? as u32, constant(m, call, 1)? != 0);
    let source = if n == 0 { Source::Stdin } else { Source::Argument(n) };
    let chunk = m.take(&source, ROOM, &ValueSet::between(is_text.into(), 255), None)?;
    m.end_source(&source);
    let (base, size) = (m.result(call)? as u64, m.plus(chunk.length, is_text.into()));
    let block = m.add_block(base, size, Fill::Byte(0));
    block.provenance.object().into_iter().for_each(|id| m.set_room(id, LEAST_ROOM));
    m.ledger_mut::<Caller>().buffers.extend(block.provenance.object().filter(|_| !is_text));
    // The block is as long as its contents at any capacity, so filling it is no reason to try a larger one.
    m.at_any_capacity(|m| {
        if is_text {
            let text = Text { chars: chunk.bytes.to_vec(), length: chunk.length };
            m.write_text(block, &text, chunk.length, 1, true)?;
        } else if let Some(id) = block.provenance.object() {
            m.write_cells(id, 0, chunk.bytes.iter().map(|&byte| Cell::of(byte, 0, 0)));
        }
        Ok(())
    })?;
    let length = m.pointer(call, 2);
    m.store(length, chunk.length)?;
    Ok(Returned::Value(block))
}

/// Turns a constant into a variable that has only that value, so that the checks see what rests on it.
fn doubt(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (at, size) = (m.pointer(call, 0), constant(m, call, 1)?);
    let old = m.load(at, size)?;
    if old.term.is_none() && old.uninit == 0 && !old.guessed && old.provenance.object().is_none() {
        let new = m.fresh(old.width, ValueSet::all(old.width), old.u64())?;
        let is_same = m.is(new, old.bits);
        m.assume(is_same)?;
        note_invented(m, new, Kind::Initial);
        m.store(at, new)?;
    }
    Ok(Returned::Observed)
}

/// The caller holds this block, so it is no leak. The name and the fit are for a block that the harness made.
fn mark(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (pointer, fit) = (m.pointer(call, 0), Fit::ALL[constant(m, call, 1)? as usize]);
    let name = m.pointer(call, 2);
    let name = m.text(name, 1, None)?.shown();
    // A harness that speaks for a caller says so first, with a null pointer.
    let speaks = pointer.known() == Some(0) && m.place().is_none();
    m.ledger_mut::<Caller>().is_invented |= speaks;
    if let Some(id) = pointer.provenance.object() {
        m.escape(id);
        if !name.is_empty() {
            m.set_label(id, &name);
        }
        m.ledger_mut::<Caller>().note_fit(id, fit);
    }
    Ok(Returned::Observed)
}

fn prepare(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (stage, caller) = (constant(m, call, 0)?, m.ledger_mut::<Caller>());
    let has = |bit| stage & bit != 0;
    (caller.has_handles, caller.is_preparing) = (true, has(stage::PREPARING));
    (caller.is_unsure, caller.has_worked) = (has(stage::UNSURE), has(stage::WORKED) && !has(stage::UNSURE));
    caller.is_fed = has(stage::FED);
    caller.is_unprovoked = has(stage::GUESSED) && !caller.has_worked;
    if !has(stage::PREPARING) {
        m.forgive_leaks(!has(stage::RELEASES));
    }
    Ok(Returned::Observed)
}

/// Notes so many bytes for a generated test to expect, or with a size of zero a string. It checks nothing.
fn observe(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (pointer, size) = (m.pointer(call, 0), m.size(call, 1)?.u64());
    let object = pointer.provenance.object().map(|id| m.object(id));
    let bytes = object.filter(|object| object.death.is_none()).and_then(|object| {
        let mut bytes = Vec::new();
        for offset in pointer.u64().checked_sub(object.base)?..object.size.u64() {
            let cell = object.cell(offset);
            if cell.uninit != 0 || cell.trust == Trust::Unknown || cell.provenance.object().is_some() {
                return None;
            }
            bytes.push(cell.byte);
            if bytes.len() as u64 == size || size == 0 && cell.byte == 0 {
                return Some(bytes);
            }
        }
        None
    });
    m.ledger_mut::<Caller>().observed.push(bytes);
    Ok(Returned::Observed)
}
