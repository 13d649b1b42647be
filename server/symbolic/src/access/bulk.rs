//! Copies and fills of many bytes, whose number may depend on input.

use std::ops::Range;
use std::rc::Rc;

use checks::GapKind;
use smallvec::SmallVec;

use crate::fault::Access;
use crate::machine::Machine;
use crate::memory::{Cell, End, FOREIGN, Fill, KnownText, Spot, Trust};
use crate::value::{Chunk, ObjectId, Provenance, Value};
use crate::{DecisionKind, Step};

/// The most bytes that a length which depends on input may guard.
const MAX_GUARDED: u64 = 4400;
/// Longer writes are not followed byte by byte.
const MAX_TRACKED: u64 = 1 << 22;

/// An offset, and the cells from there on.
type Stretch = (u64, SmallVec<[Cell; 16]>);

impl Machine<'_, '_> {
    /// Checks the access, and gives its offset a path of its own.
    pub fn region(&mut self, pointer: Value, length: Value, access: Access) -> Step<(ObjectId, u64)> {
        let Spot { object, offset } = self.access(pointer, length, access)?;
        Ok((object, self.concretise(offset)?.u64()))
    }

    /// The most bytes that a checked write of this length can cover, and the length to use for it.
    fn extent(&mut self, (object, offset): (ObjectId, u64), length: Value) -> Step<(u64, Value)> {
        let room = self.range(self.state.memory.object(object).size).1.saturating_sub(offset);
        let most = self.range(length).1.min(room);
        if length.term.is_none() || most <= MAX_GUARDED {
            return Ok((most.max(length.u64()), length));
        }
        for limit in [crate::reads::FIRST_CAPACITY + 1, MAX_GUARDED] {
            let is_short = self.at_most(length, Value::word(limit));
            if self.decide(DecisionKind::Case, is_short)? {
                return Ok((limit, length));
            }
        }
        self.approximate(
            GapKind::Concretised,
            format!("a length of more than {MAX_GUARDED} bytes depends on input"),
        );
        Ok((length.u64(), Value::word(length.u64())))
    }

    /// Writes `length` bytes where a check has allowed it. `source` gives the first so many of them.
    pub(crate) fn write_region(
        &mut self,
        to: (ObjectId, u64),
        length: Value,
        source: impl FnOnce(&mut Self, u64) -> Vec<Cell>,
    ) -> Step {
        let (most, mut length) = self.extent(to, length)?;
        if most > MAX_TRACKED {
            self.note_untracked();
            self.forget(to.0);
            return Ok(());
        }
        let mut cells = source(self, most);
        if length.term.is_some() {
            let least = self.range(length).0.min(cells.len() as u64);
            let old = self.read_cells(to.0, to.1 + least, cells.len() as u64 - least);
            let open = &mut cells[least as usize..];
            if open
                .iter()
                .chain(&old)
                .any(|cell| cell.provenance.object().is_some() || cell.trust == Trust::Unknown)
            {
                length = self.concretise(length)?;
            } else {
                for ((cell, old), at) in open.iter_mut().zip(old).zip(least..) {
                    let is_written = self.below(Value::word(at), length);
                    *cell = self.choose_cell(is_written, *cell, old, true);
                }
            }
        }
        if length.term.is_none() {
            cells.truncate(length.u64() as usize);
        }
        self.write_cells(to.0, to.1, cells);
        Ok(())
    }

    pub fn write_chunk(&mut self, to: Value, chunk: &Chunk) -> Step {
        self.note_capacities(to, chunk.length);
        let target = self.region(to, chunk.length, Access::Write)?;
        let cells = |_: &mut Self, most| {
            chunk.bytes.iter().take(most as usize).map(|&byte| Cell::of(byte, 0, 0)).collect()
        };
        self.write_region(target, chunk.length, cells)?;
        self.know(target.0, KnownText::new(target.1, 1, chunk.length, End::Open, chunk.bytes.clone()));
        Ok(())
    }

    pub fn copy(&mut self, to: Value, from: Value, length: Value) -> Step {
        let source = self.access(from, length, Access::Read)?;
        let target = self.region(to, length, Access::Write)?;
        let start = self.concretise(source.offset)?.u64();
        let available = self.range(self.state.memory.object(source.object).size).1.saturating_sub(start);
        let known = self
            .state
            .memory
            .object(source.object)
            .texts
            .iter()
            .find(|text| text.offset == start && text.holes.is_empty())
            .cloned();
        self.write_region(target, length, |this, most| {
            this.fetch_cells(source.object, start, most.min(available)).into_vec()
        })?;
        if let Some(text) = known
            && let Some(text) = self.copied(text, target.1, length)?
        {
            self.know(target.0, text);
        }
        Ok(())
    }

    /// Writes the bytes of `pattern` over and over.
    pub fn fill(&mut self, to: Value, pattern: Value, length: Value) -> Step {
        let (id, offset) = self.region(to, length, Access::Write)?;
        let (size, stamp) = (self.state.memory.object(id).size, self.state.clock);
        let is_whole = offset == 0 && (size.term, size.bits) == (length.term, length.bits);
        if is_whole && pattern.term.is_none() && pattern.uninit == 0 && !pattern.guessed && pattern.width == 8
        {
            self.state.memory.change(id, |object| object.refill(Fill::Byte(pattern.bits as u8), stamp));
            return Ok(());
        }
        let pattern = Value { provenance: Provenance::None, ..pattern };
        let cell = |at: u64| Cell::of(pattern, (at % u64::from(pattern.width / 8)) as u32, 0);
        self.write_region((id, offset), length, |_, most| (0..most).map(cell).collect())
    }

    /// What a block that moves takes along of its first bytes: the fill of the new block, and the cells to write there.
    /// For a large block that costs only as much as was written to it.
    pub fn belongings(&mut self, id: ObjectId, count: u64) -> (Fill, Vec<Stretch>) {
        let (fill, is_sparse) = match self.state.memory.object(id).fill() {
            Fill::Uninit => (Fill::Uninit, count > MAX_GUARDED),
            Fill::Unknown => (Fill::Unknown, count > MAX_GUARDED),
            _ if count <= MAX_TRACKED => (Fill::Uninit, false),
            _ => {
                self.note_untracked();
                (Fill::Unknown, true)
            }
        };
        if !is_sparse {
            return (fill, vec![(0, self.read_cells(id, 0, count))]);
        }
        // On another path the bytes between the pages may have been written.
        self.forbid_interpolant();
        let pages: Vec<_> =
            self.state.memory.object(id).written_pages().filter(|page| page.start < count).collect();
        let read = |page: Range<u64>| {
            (page.start, self.read_cells(id, page.start, page.end.min(count) - page.start))
        };
        (fill, pages.into_iter().map(read).collect())
    }

    fn note_untracked(&mut self) {
        self.approximate(
            GapKind::LargeObject,
            format!("a write of over {} MiB was not followed", MAX_TRACKED >> 20),
        );
    }

    /// From now on only the program knows what the object holds.
    pub fn forget(&mut self, id: ObjectId) {
        let stamp = self.state.clock;
        self.state.memory.change(id, |object| {
            object.refill(Fill::Unknown, stamp);
            object.is_shared = true;
        });
    }

    /// Takes over what unseen code has written to the object. The program must be paused.
    pub fn resync(&mut self, id: ObjectId, trust: Trust) {
        let object = self.state.memory.object(id);
        if object.read_only
            || object.death.is_some()
            || matches!(object.fill(), Fill::Unknown) && id != FOREIGN && object.written_end() == 0
        {
            return;
        }
        if object.size.u64() > 16 * MAX_TRACKED {
            return self.forget(id);
        }
        let mut bytes = vec![0; object.size.u64() as usize];
        self.read_memory(object.base, &mut bytes);
        let object = self.state.memory.object(id);
        let is_same = |at: u64, cell: &Cell| bytes.get(at as usize) == Some(&cell.byte);
        // A pointer that keeps some of its bytes is another pointer all the same.
        let is_same_word = |at: u64| (at & !7..(at | 7) + 1).all(|at| is_same(at, &object.cell(at)));
        let kept: Vec<(u64, Cell)> = object
            .written()
            .filter(|&(at, cell)| {
                cell.term.is_some() && is_same(at, cell)
                    || !matches!(cell.provenance, Provenance::None | Provenance::Handle) && is_same_word(at)
            })
            .map(|(at, cell)| (at, *cell))
            .collect();
        let (stamp, bytes) = (self.state.clock, Rc::from(bytes));
        self.state.memory.change(id, |object| {
            object.refill(Fill::Bytes(bytes, trust), stamp);
            kept.into_iter().for_each(|(at, cell)| object.write(at, [Cell { stamp, ..cell }]));
        });
    }
}
