//! Loads and stores at offsets that depend on input.
//!
//! They are choices over every place that the offset can reach. Where that cannot be done, because the places
//! are too many or hold pointers, each offset gets a path of its own.

use solver::{Binary, Term};

use crate::Step;
use crate::machine::Machine;
use crate::memory::{Cell, FOREIGN, Spot, Trust, assemble, byte_term};
use crate::value::{Provenance, Value};

/// The most places that one choice spans, in any memory and in a table.
const MAX_CHOICES: u64 = 4300;
const MAX_TABLE: u64 = 1 << 16;
/// The most work on an offset that is a choice itself, which each place is compared with.
const MAX_SPREAD: u64 = 1 << 21;

/// The offsets `first`, `first + stride` and so on.
#[derive(Clone, Copy)]
struct Places {
    first: u64,
    stride: u64,
    count: u64,
}

impl Places {
    fn offsets(self) -> impl DoubleEndedIterator<Item = u64> {
        (0..self.count).map(move |index| self.first + index * self.stride)
    }
}

impl Machine<'_, '_> {
    fn places(&mut self, spot: Spot, bytes: u64) -> Option<Places> {
        let (low, high) = self.offset_range(spot.offset);
        let size = self.range(self.state.memory.object(spot.object).size).1;
        let (here, high) = (spot.offset.u64(), high.min(size.saturating_sub(bytes)));
        let stride = self.cx.terms.stride(spot.offset.term?).max(1);
        let first = here - here.checked_sub(low)? / stride * stride;
        let count = high.checked_sub(first)? / stride + 1;
        (spot.object != FOREIGN && here <= high && count > 1).then_some(Places { first, stride, count })
    }

    fn may_choose(&self, spot: Spot, places: &Places) -> bool {
        places.count <= MAX_CHOICES
            && spot.offset.term.is_none_or(|offset| places.count * self.cx.terms.spread(offset) <= MAX_SPREAD)
    }

    /// A place that a search has found in input. With a path for each, the bytes around it stay single variables.
    fn is_search_result(&self, spot: Spot) -> bool {
        let (terms, object) = (&self.cx.terms, self.state.memory.object(spot.object));
        let Some(base) = spot.offset.term.and_then(|offset| terms.addend(offset).0) else { return false };
        !object.read_only
            && match terms.kind(base) {
                solver::Kind::Ite(..) => terms.is_long_choice(base) || !object.texts.is_empty(),
                kind => matches!(kind, solver::Kind::Numeral(_, solver::NumeralPart::Length, _)),
            }
    }

    fn concretised(&mut self, spot: Spot) -> Step<Spot> {
        Ok(Spot { offset: self.concretise(spot.offset)?, ..spot })
    }

    pub(super) fn load_indexed(&mut self, spot: Spot, bytes: u64) -> Step<Value> {
        if !self.is_search_result(spot)
            && let Some(places) = self.places(spot, bytes)
            && (places.count <= MAX_CHOICES
                || places.count <= MAX_TABLE && self.state.memory.object(spot.object).is_table())
        {
            let entries: Vec<_> =
                places.offsets().map(|at| self.read_cells(spot.object, at, bytes)).collect();
            let all = |test: fn(&Cell) -> bool| entries.iter().flatten().all(test);
            if all(|cell| cell.provenance == Provenance::None && cell.trust != Trust::Unknown) {
                let current = self.state.memory.object(spot.object).cells(spot.offset.u64(), bytes);
                let guessed = spot.offset.guessed || !all(|cell| cell.trust == Trust::Known);
                let current = Value { guessed, ..assemble(&mut self.cx.terms, &current) };
                if bytes <= 8 && all(|cell| cell.term.is_none() && cell.uninit == 0) {
                    let table: Vec<u64> =
                        entries.iter().map(|cells| assemble(&mut self.cx.terms, cells).u64()).collect();
                    let index = self.plus(spot.offset, -(places.first as i64));
                    let index = self.binary(Binary::UnsignedDiv, index, Value::word(places.stride));
                    let index = self.term(index);
                    let term = self.cx.terms.table(&table, current.width, index);
                    return Ok(self.with_term(current, term));
                }
                if self.may_choose(spot, &places) {
                    return self.select(spot.offset, places, entries, current);
                }
            }
        }
        let (offset, spot) = (self.term(spot.offset), self.concretised(spot)?);
        let mut cells = self.fetch_cells(spot.object, spot.offset.u64(), bytes);
        if cells.iter().any(|cell| self.is_guarded(cell)) {
            // What the offset alone settles rests on no capacity, as that `argv[argc]` is null.
            let here = self.cx.terms.equals(offset, spot.offset.bits);
            let path = std::mem::take(&mut self.cx.domains);
            self.supposing(here, |this| cells.iter_mut().for_each(|cell| this.unguard_term(cell)));
            self.cx.domains = path;
        }
        self.resolve(&mut cells)
    }

    fn is_guarded(&self, cell: &Cell) -> bool {
        cell.term.is_some_and(|term| matches!(self.cx.terms.kind(term), solver::Kind::Guarded(..)))
    }

    /// Takes off the guards that are settled. The cell's byte may be another's then, so only its term counts.
    fn unguard_term(&mut self, cell: &mut Cell) {
        while let Some(solver::Kind::Guarded(guard, a, b)) = cell.term.map(|term| self.cx.terms.kind(term)) {
            let Some(holds) = self.settle(Value { term: Some(guard), ..Value::FALSE }).known() else { break };
            cell.term = Some(if holds == 1 { a } else { b });
        }
        if let Some(byte) = cell.term.and_then(|term| self.cx.terms.value(term)) {
            (cell.term, cell.byte) = (None, byte as u8);
        }
    }

    fn select(
        &mut self,
        offset: Value,
        places: Places,
        entries: Vec<impl AsMut<[Cell]>>,
        current: Value,
    ) -> Step<Value> {
        let offset = self.term(offset);
        let mut chosen: Option<(Term, Term)> = None;
        for (at, mut cells) in places.offsets().rev().zip(entries.into_iter().rev()) {
            let mut uninit = self.cx.terms.boolean(true);
            let here = self.cx.terms.equals(offset, at.into());
            for cell in cells.as_mut() {
                if self.is_guarded(cell) {
                    self.supposing(here, |this| this.unguard_term(cell));
                }
                let terms = &mut self.cx.terms;
                let byte = byte_term(terms, cell);
                let (is_uninit, set) = terms.split_uninit(byte);
                uninit = terms.and(uninit, is_uninit);
                if set != byte {
                    *cell = Cell { term: Some(set), part: 0, ..*cell };
                }
            }
            let entry = assemble(&mut self.cx.terms, cells.as_mut());
            let (entry, terms) = (self.term(entry), &mut self.cx.terms);
            chosen = Some(match chosen {
                Some((others, others_uninit)) => {
                    (terms.ite(here, entry, others), terms.ite(here, uninit, others_uninit))
                }
                None => (entry, uninit),
            });
        }
        let Some((term, uninit)) = chosen else { return Ok(current) };
        let uninit = self.lift(uninit);
        Ok(if self.case(uninit)? {
            Value::uninit(current.width)
        } else {
            self.with_term(Value { uninit: 0, ..current }, term)
        })
    }

    pub(super) fn store_indexed(&mut self, spot: Spot, value: Value) -> Step {
        let bytes = u64::from(value.width / 8);
        let places = self.places(spot, bytes).filter(|places| self.may_choose(spot, places));
        let object = self.state.memory.object(spot.object);
        let is_plain = |cell: &Cell| cell.provenance == Provenance::None && cell.trust != Trust::Unknown;
        let holds_data =
            |places: &Places| places.offsets().all(|at| object.cells(at, bytes).iter().all(is_plain));
        let Some(places) = places.filter(holds_data).filter(|_| value.provenance == Provenance::None) else {
            let spot = self.concretised(spot)?;
            return self.store_at(spot, value);
        };
        for at in places.offsets() {
            let here = self.is(spot.offset, at);
            let mut cells = self.read_cells(spot.object, at, bytes);
            let has_guards = |cell: &Cell| {
                cell.uninit != 0 || cell.term.is_some_and(|term| self.cx.terms.has_uninit(term))
            };
            if bytes > 1 && value.uninit == 0 && !cells.iter().any(has_guards) {
                let old = assemble(&mut self.cx.terms, &cells);
                let new = self.ite(here, value, old);
                self.write_value(spot.object, at, new);
                continue;
            }
            for (cell, part) in cells.iter_mut().zip(0..) {
                *cell = self.choose_cell(here, Cell::of(value, part, 0), *cell, false);
            }
            self.write_cells(spot.object, at, cells);
        }
        Ok(())
    }
}
