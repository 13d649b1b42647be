//! Loads and stores at offsets that do not depend on input.

use smallvec::SmallVec;
use solver::{Kind, Term};

use crate::Step;
use crate::fault::Access;
use crate::machine::Machine;
use crate::memory::{Cell, Spot, Trust, assemble, byte_term};
use crate::read_set::Place;
use crate::value::{ObjectId, Value};

impl Machine<'_, '_> {
    pub fn load(&mut self, address: Value, bytes: u64) -> Step<Value> {
        let spot = self.access(address, Value::word(bytes), Access::Read)?;
        self.load_at(spot, bytes)
    }

    pub fn store(&mut self, address: Value, value: Value) -> Step {
        let spot = self.access(address, Value::word((value.width / 8).into()), Access::Write)?;
        self.store_at(spot, value)
    }

    /// The cells as they are stored, noted as read.
    pub fn read_cells(&mut self, id: ObjectId, offset: u64, count: u64) -> SmallVec<[Cell; 16]> {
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
    pub fn fetch_cells(&mut self, id: ObjectId, offset: u64, count: u64) -> SmallVec<[Cell; 16]> {
        let mut cells = self.read_cells(id, offset, count);
        if cells.iter().any(|cell| cell.trust == Trust::Unknown) {
            let mut bytes = vec![0; cells.len()];
            self.read_memory(self.state.memory.object(id).base.wrapping_add(offset), &mut bytes);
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
                Kind::Uninit(byte) => {
                    *cell = Cell { byte, uninit: 0xff, term: None, ..*cell };
                    break;
                }
                _ if decide && self.cx.terms.width(term) == 8 && self.cx.terms.has_uninit(term) => {
                    let (uninit, set) = self.cx.terms.split_uninit(term);
                    let uninit = self.lift(uninit);
                    if self.case(uninit)? { self.cx.terms.uninit(cell.byte) } else { set }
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
    pub fn write_value(&mut self, id: ObjectId, offset: u64, value: Value) {
        self.keep(value);
        let (stamp, parts) = (self.state.clock, 0..value.width / 8);
        self.state
            .memory
            .change(id, |object| object.write(offset, parts.map(|part| Cell::of(value, part, stamp))));
    }

    pub fn write_cells(&mut self, id: ObjectId, offset: u64, cells: impl IntoIterator<Item = Cell>) {
        let stamp = self.state.clock;
        self.state
            .memory
            .change(id, |object| object.write(offset, cells.into_iter().map(|cell| Cell { stamp, ..cell })));
    }

    /// Notes that the pointer may outlive the frame that made it.
    #[inline]
    pub fn keep(&mut self, pointer: Value) {
        if let Some(id) = pointer.provenance.object().filter(|&id| !self.state.memory.object(id).is_stored) {
            self.state.memory.object_mut(id).is_stored = true;
        }
    }

    /// A cell that is `new` if the condition holds and `old` if not. Neither may be part of a pointer.
    pub fn choose_cell(&mut self, condition: Value, new: Cell, old: Cell, is_guard: bool) -> Cell {
        let chosen = if condition.holds() { new } else { old };
        let Some(condition) = condition.term else { return chosen };
        let terms = &mut self.cx.terms;
        let (a, b) = (byte_term(terms, &new), byte_term(terms, &old));
        let is_guard = is_guard
            || [a, b].iter().any(|&t| terms.has_uninit(t) || matches!(terms.kind(t), Kind::Guarded(..)));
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
