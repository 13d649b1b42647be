//! Loads and stores at offsets that do not depend on input.

use smallvec::SmallVec;
use solver::{Kind, Term, Terms};

use super::{Cell, Trust};
use crate::Step;
use crate::machine::Machine;
use crate::read_set::Place;
use crate::value::{ObjectId, Provenance, Value};

/// Where a checked pointer points.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Spot {
    pub object: ObjectId,
    pub offset: Value,
}

/// The term of one byte. A byte that is wholly unset says so.
pub(super) fn byte_term(terms: &mut Terms, cell: &Cell) -> Term {
    match cell.term {
        Some(term) => terms.extract(term, 8 * u32::from(cell.part), 8),
        None if cell.unset == 0xff => terms.unset(cell.byte),
        None => terms.constant(cell.byte.into(), 8),
    }
}

/// The value that these cells hold, low byte first.
#[inline]
pub(crate) fn assemble(terms: &mut Terms, cells: &[Cell]) -> Value {
    let mut value = Value { provenance: cells[0].provenance, ..Value::new(0, 8 * cells.len() as u32) };
    let mut is_symbolic = false;
    for (at, cell) in cells.iter().enumerate() {
        value.bits |= u128::from(cell.byte) << (8 * at);
        value.unset |= u64::from(cell.unset) << (8 * (at % 8));
        value.guessed |= cell.trust != Trust::Known;
        is_symbolic |= cell.term.is_some();
        if cell.provenance != value.provenance {
            value.provenance = Provenance::None;
        }
    }
    if is_symbolic {
        let first = cells[0];
        let is_run =
            cells.iter().zip(first.part..).all(|(cell, part)| (cell.term, cell.part) == (first.term, part));
        let term = match first.term {
            Some(term) if is_run => terms.extract(term, 8 * u32::from(first.part), value.width),
            _ => {
                let bytes: SmallVec<[Term; 16]> =
                    cells.iter().map(|cell| byte_term(terms, &Cell { unset: 0, ..*cell })).collect();
                bytes[1..].iter().fold(bytes[0], |low, &high| terms.concat(high, low))
            }
        };
        value.term = Some(term).filter(|&term| terms.value(term).is_none());
    }
    value
}

impl Machine<'_, '_> {
    /// The cells as they are stored, noted as read.
    pub(crate) fn read_cells(&mut self, id: ObjectId, offset: u64, count: u64) -> SmallVec<[Cell; 16]> {
        let object = self.state.memory.object(id);
        let (cells, name) = (object.cells(offset, count), object.name);
        if self.recorder.is_on && !object.read_only {
            let mut at = offset;
            for run in cells
                .chunk_by(|a, b| (a.stamp, a.provenance) == (b.stamp, b.provenance))
                .flat_map(|run| run.chunks(8))
            {
                if self.is_recorded(run[0].stamp) {
                    let value = assemble(&mut self.cx.terms, run);
                    self.record(
                        Place::Memory { object: name, offset: at, bytes: run.len() as u8 },
                        value,
                        run[0].stamp,
                    );
                }
                at = at.wrapping_add(run.len() as u64);
            }
        }
        cells
    }

    /// As [`Self::read_cells`], asking the program for what only it knows. It may have run on, so this suits
    /// memory that does not change.
    pub(crate) fn fetch_cells(&mut self, id: ObjectId, offset: u64, count: u64) -> SmallVec<[Cell; 16]> {
        let mut cells = self.read_cells(id, offset, count);
        if cells.iter().any(|cell| cell.trust == Trust::Unknown) {
            let mut bytes = vec![0; cells.len()];
            self.process.read(self.state.memory.object(id).base.wrapping_add(offset), &mut bytes);
            for (cell, byte) in cells.iter_mut().zip(bytes).filter(|(cell, _)| cell.trust == Trust::Unknown) {
                *cell = Cell::plain(byte, Trust::Guessed, cell.stamp);
            }
        }
        cells
    }

    /// Whether the guard holds, if the path settles it or `decide` makes it do so.
    pub(super) fn pass_guard(&mut self, guard: Term, decide: bool) -> Step<Option<bool>> {
        let guard = self.lift(guard);
        Ok(if decide { Some(self.case(guard)?) } else { self.settle(guard).known().map(|_| guard.holds()) })
    }

    /// Takes off the guards of a byte that the path settles, or with `decide` all of them.
    pub(crate) fn unguard(&mut self, cell: &mut Cell, decide: bool) -> Step {
        while let Some(term) = cell.term {
            let inner = match self.cx.terms.kind(term) {
                Kind::Guarded(guard, a, b) => {
                    let Some(holds) = self.pass_guard(guard, decide)? else { break };
                    if holds { a } else { b }
                }
                Kind::Unset(byte) => {
                    *cell = Cell { byte, unset: 0xff, term: None, ..*cell };
                    break;
                }
                _ if decide && self.cx.terms.width(term) == 8 && self.cx.terms.has_unset(term) => {
                    let (unset, set) = self.cx.terms.split_unset(term);
                    let unset = self.lift(unset);
                    if self.case(unset)? { self.cx.terms.unset(cell.byte) } else { set }
                }
                _ => break,
            };
            if inner == term {
                break;
            }
            cell.term = Some(inner).filter(|&inner| self.cx.terms.value(inner).is_none());
        }
        Ok(())
    }

    /// The value of the cells, with a decision for each guard.
    #[inline]
    pub(crate) fn resolve(&mut self, cells: &mut [Cell]) -> Step<Value> {
        // The guard of a higher byte tends to settle those of the lower ones.
        for cell in cells.iter_mut().rev().filter(|cell| cell.term.is_some()) {
            self.unguard(cell, true)?;
        }
        Ok(assemble(&mut self.cx.terms, cells))
    }

    pub(crate) fn load_at(&mut self, spot: Spot, bytes: u64) -> Step<Value> {
        if spot.offset.term.is_some() {
            return self.load_indexed(spot, bytes);
        }
        let mut cells = self.fetch_cells(spot.object, spot.offset.u64(), bytes);
        self.resolve(&mut cells)
    }

    pub(crate) fn store_at(&mut self, spot: Spot, value: Value) -> Step {
        let mut texts = Vec::new();
        if value.known() == Some(0) && !self.state.memory.object(spot.object).texts.is_empty() {
            texts = std::mem::take(&mut self.state.memory.object_mut(spot.object).texts);
        }
        if spot.offset.term.is_some() {
            self.store_indexed(spot, value)?;
        } else {
            self.write_value(spot.object, spot.offset.u64(), value);
        }
        for text in texts.into_iter().rev() {
            let parts = self.after_zero(text, spot.offset, (value.width / 8).into())?;
            parts.into_iter().for_each(|part| self.know(spot.object, part));
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn write_value(&mut self, id: ObjectId, offset: u64, value: Value) {
        self.keep(value);
        let (stamp, parts) = (self.state.clock, 0..value.width / 8);
        self.state
            .memory
            .change(id, |object| object.write(offset, parts.map(|part| Cell::of(value, part, stamp))));
    }

    pub(crate) fn write_cells(&mut self, id: ObjectId, offset: u64, cells: impl IntoIterator<Item = Cell>) {
        let stamp = self.state.clock;
        self.state
            .memory
            .change(id, |object| object.write(offset, cells.into_iter().map(|cell| Cell { stamp, ..cell })));
    }

    /// Notes that the pointer may outlive the frame that made it.
    #[inline]
    pub(crate) fn keep(&mut self, pointer: Value) {
        if let Some(id) = pointer.provenance.object().filter(|&id| !self.state.memory.object(id).is_stored) {
            self.state.memory.object_mut(id).is_stored = true;
        }
    }

    /// A cell that is `new` if the condition holds and `old` if not. Neither may be part of a pointer.
    pub(crate) fn choose_cell(&mut self, condition: Value, new: Cell, old: Cell, is_guard: bool) -> Cell {
        let chosen = if condition.holds() { new } else { old };
        let Some(condition) = condition.term else { return chosen };
        let terms = &mut self.cx.terms;
        let (a, b) = (byte_term(terms, &new), byte_term(terms, &old));
        let is_guard = is_guard
            || [a, b].iter().any(|&t| terms.has_unset(t) || matches!(terms.kind(t), Kind::Guarded(..)));
        let term = if is_guard { terms.guarded(condition, a, b) } else { terms.ite(condition, a, b) };
        let trust = if new.trust == Trust::Known && old.trust == Trust::Known {
            Trust::Known
        } else {
            Trust::Guessed
        };
        if a == b {
            return Cell { trust, ..chosen };
        }
        Cell { term: Some(term), ..Cell::plain(chosen.byte, trust, 0) }
    }
}
