//! Reads runs of characters for the models, as formulas and without a decision for each character.

use crate::Step;
use crate::fault::Access;
use crate::machine::Machine;
use crate::memory::{Cell, End, FOREIGN, KnownText, assemble};
use crate::value::{ObjectId, Value};

/// The most characters to look at past the last one that was written.
const MAX_UNWRITTEN: u64 = 1 << 20;
/// One call may search for long, so it looks at the clock after so many.
const CHARS_PER_LOOK: u64 = 64;

/// The characters from a pointer on, read as they are asked for. Nothing is checked until
/// [`Machine::examined`] says how many were.
pub struct Chars {
    pub pointer: Value,
    pub unit: u64,
    object: ObjectId,
    offset: u64,
    /// How many the object can hold from here.
    room: u64,
    /// It is a string that ends inside the object, and whose characters are all set.
    known: Option<KnownText>,
    /// Which of the object's texts that is, or is the end of.
    position: usize,
    pub values: Vec<Value>,
    /// For each character that may be uninitialised: its position, and when it is.
    uninit: Vec<(u64, Value)>,
}

/// A checked string.
pub struct Text {
    /// Those that it may have, the terminator included.
    pub chars: Vec<Value>,
    pub length: Value,
}

impl Chars {
    pub fn is_terminated(&self) -> bool {
        self.known.is_some()
    }
}

impl Text {
    pub fn constant(bytes: &[u8], unit: u64) -> Text {
        let chars = bytes.iter().chain(&[0]).map(|&byte| Value::new(byte.into(), 8 * unit as u32)).collect();
        Text { chars, length: Value::word(bytes.len() as u64) }
    }

    /// Its characters in this run.
    pub fn current(&self) -> impl Iterator<Item = u32> {
        self.chars.iter().take(self.length.u64() as usize).map(|char| char.bits as u32)
    }

    /// Its bytes in this run, for a message or a name.
    pub fn shown(&self) -> String {
        String::from_utf8_lossy(&self.current().map(|char| char as u8).collect::<Vec<_>>()).into_owned()
    }

    pub fn is_symbolic(&self) -> bool {
        self.length.term.is_some() || self.chars.iter().any(|char| char.term.is_some())
    }
}

impl Machine<'_, '_> {
    /// For a function that reads past terminators.
    pub fn raw_chars(&mut self, pointer: Value, unit: u64) -> Step<Chars> {
        let pointer = self.concretise_pointer(pointer, unit)?;
        let spot = self.locate(pointer, Access::Read)?;
        let (object, offset) = (self.state.memory.object(spot.object), spot.offset.u64());
        let (size, written) = (object.size, object.written_end());
        let mut end = self.range(size).1;
        if size.term.is_some() {
            // Nothing was written out there, so one more character shows what all the rest would.
            end = end.min(written.max(offset).saturating_add(unit));
        } else if spot.object == FOREIGN {
            end = offset.saturating_add(MAX_UNWRITTEN);
        }
        let room = end.saturating_sub(offset) / unit;
        Ok(Chars {
            pointer,
            unit,
            object: spot.object,
            offset,
            room,
            known: None,
            position: 0,
            values: Vec::new(),
            uninit: Vec::new(),
        })
    }

    /// For a function that stops at a terminator. One that needs the length says so, and each way for a line
    /// to end then gets a path.
    pub fn chars(&mut self, pointer: Value, unit: u64, needs_length: bool) -> Step<Chars> {
        let chars = self.raw_chars(pointer, unit)?;
        let (position, known) = self.text_from(chars.object, chars.offset, unit, needs_length)?.unzip();
        Ok(Chars { known, position: position.unwrap_or(0), ..chars })
    }

    fn concretise_pointer(&mut self, pointer: Value, unit: u64) -> Step<Value> {
        if pointer.term.is_some() {
            self.region(pointer, Value::word(unit), Access::Read)?;
        }
        Ok(Value { term: None, ..pointer })
    }

    /// The character at this position, or `None` past the end of the object.
    pub fn char_at(&mut self, chars: &mut Chars, position: u64) -> Step<Option<Value>> {
        while chars.values.len() as u64 <= position && (chars.values.len() as u64) < chars.room {
            let next = chars.values.len() as u64;
            let at = chars.offset + next * chars.unit;
            if let Some(KnownText { chars: Some(known), length, .. }) = &chars.known {
                if self.recorder.is_on {
                    self.read_cells(chars.object, at, chars.unit);
                }
                let (zero, is_inside) =
                    (Value::new(0, 8 * chars.unit as u32), self.below(Value::word(next), *length));
                let is_inside = self.settle(is_inside);
                let char = self.guarded(is_inside, known.get(next as usize).copied().unwrap_or(zero), zero);
                self.rely_on(char);
                chars.values.push(self.choose_length(char, false)?);
                continue;
            }
            let mut cells = self.fetch_cells(chars.object, at, chars.unit);
            let mut uninit = Value::FALSE;
            for cell in &mut cells {
                self.unguard(cell, false)?;
                let mut is_uninit = Value::truth(cell.uninit == 0xff);
                if let Some(term) = cell.term.filter(|&term| self.cx.terms.has_uninit(term)) {
                    let (when, set) = self.cx.terms.split_uninit(term);
                    (is_uninit, cell.term) = (self.lift(when), Some(set));
                }
                *cell = Cell { uninit: 0, ..*cell };
                uninit = self.or(uninit, is_uninit);
            }
            if uninit.known() != Some(0) {
                chars.uninit.push((next, uninit));
            }
            let value = assemble(&mut self.cx.terms, &cells);
            self.rely_on(value);
            chars.values.push(Value { provenance: Default::default(), ..value });
        }
        Ok(chars.values.get(position as usize).copied())
    }

    /// Checks that the first `count` characters could be read. None of them lies past a terminator if `is_string`.
    pub fn examined(&mut self, chars: &Chars, count: Value, is_string: bool) -> Step {
        if is_string
            && chars.is_terminated()
            && !self.has_threads()
            && !matches!(chars.pointer.provenance, crate::value::Provenance::Member(..))
        {
            return Ok(());
        }
        let bytes = self.times(count, chars.unit);
        self.access(chars.pointer, bytes, Access::Read)?;
        let mut any = Value::FALSE;
        for &(position, uninit) in
            chars.uninit.iter().take(5000).filter(|_| !(is_string && chars.is_terminated()))
        {
            let is_read = self.below(Value::word(position), count);
            let here = self.and(is_read, uninit);
            any = self.or(any, here);
        }
        self.check_uninit_text(any, chars.pointer)
    }

    /// As [`Self::examined`], for bytes that may be a struct. Nothing has to set its padding.
    pub fn examined_data(&mut self, chars: &mut Chars, count: Value) -> Step {
        if !crate::faults::describe::subject(self, chars.pointer.provenance).is_text() {
            let (offset, runs) = (chars.offset, chars.uninit.chunk_by(|a, b| a.0 + 1 == b.0));
            let is_padding = |run: &&[(u64, Value)]| {
                let (start, end) = (offset + run[0].0, offset + run[0].0 + run.len() as u64);
                run[0].0 > 0
                    && run.iter().all(|byte| byte.1.known() == Some(1))
                    && end - start < 1 << end.trailing_zeros().min(3)
            };
            chars.uninit = runs.filter(|run| !is_padding(run)).flatten().copied().collect();
        }
        self.examined(chars, count, false)
    }

    /// The position of the first character that `stops` the search, or `limit` if none before it does.
    /// Past the end of the object it gives the position there.
    pub fn search(
        &mut self,
        chars: &mut Chars,
        limit: Option<Value>,
        mut stops: impl FnMut(&mut Self, Value) -> Value,
    ) -> Step<Value> {
        let mut most = limit.map_or(u64::MAX, |limit| self.range(limit).1);
        let (mut open, mut position) = (Vec::new(), 0);
        while position < most {
            let Some(char) = self.char_at(chars, position)? else {
                most = 0;
                break;
            };
            let stop = stops(self, char);
            match self.settle(stop).known() {
                Some(0) => {}
                Some(_) => break,
                None => open.push((position, stop)),
            }
            position += 1;
            if position % CHARS_PER_LOOK == 0 && self.cx.limits.is_over() {
                return Err(crate::Stop::Interrupted);
            }
        }
        let mut found = Value::word(position);
        let size = self.state.memory.object(chars.object).size;
        if most == 0 && position == chars.room && size.term.is_some() {
            let rest = self.plus(size, -(chars.offset as i64));
            found = self.binary(solver::Binary::UnsignedDiv, rest, Value::word(chars.unit));
        }
        if let Some(simple) = self.first_stop(&open, found) {
            found = simple;
        } else {
            for (position, stop) in open.into_iter().rev() {
                found = self.ite(stop, Value::word(position), found);
            }
        }
        if let (Some(KnownText { unit: 1, .. }), None, Some(_)) = (&chars.known, limit, found.term) {
            let at = self.plus(found, chars.offset as i64);
            // A search from the middle may have started behind a terminator.
            let text = self.state.memory.object_mut(chars.object).texts.get_mut(chars.position);
            text.filter(|text| text.end == End::Exact || text.offset == chars.offset)
                .into_iter()
                .for_each(|text| text.found = at.term);
        }
        Ok(limit.map_or(found, |limit| self.min(found, limit)))
    }

    /// The string at the pointer, or its first `limit` characters.
    pub fn text(&mut self, pointer: Value, unit: u64, limit: Option<Value>) -> Step<Text> {
        self.read_text(pointer, unit, limit, true)
    }

    pub fn read_text(
        &mut self,
        pointer: Value,
        unit: u64,
        limit: Option<Value>,
        needs_length: bool,
    ) -> Step<Text> {
        if limit.is_some_and(|limit| limit.known() == Some(0)) {
            return Ok(Text::constant(b"", unit));
        }
        let mut chars = self.chars(pointer, unit, needs_length)?;
        let mut length = match chars.known {
            Some(KnownText { length, end: End::Exact, .. }) => {
                let most = self.range(length).1.min(limit.map_or(u64::MAX, |limit| self.range(limit).1));
                let written = self.state.memory.object(chars.object).written_end().max(length.u64());
                self.char_at(&mut chars, most.min(written))?;
                length
            }
            _ => self.search(&mut chars, limit, Self::is_zero)?,
        };
        let mut count = self.plus(length, 1);
        if let Some(limit) = limit {
            let mut is_short = self.below(length, limit);
            if needs_length {
                is_short = Value::truth(self.case(is_short)?);
            }
            (length, count) = (self.ite(is_short, length, limit), self.ite(is_short, count, limit));
        }
        self.examined(&chars, count, true)?;
        Ok(Text { chars: chars.values, length })
    }

    /// A string that a model needs as it is, such as a set of delimiters. Its other values get other paths.
    pub fn fixed_text(&mut self, pointer: Value, unit: u64) -> Step<Vec<u32>> {
        let text = self.text(pointer, unit, None)?;
        let length = self.split(text.length)? as usize;
        text.chars.iter().take(length).map(|&char| Ok(self.split(char)? as u32)).collect()
    }

    /// One text after the other. Each length of the first gets a path of its own.
    pub fn join(&mut self, mut head: Text, tail: Text) -> Step<Text> {
        let length = self.concretise(head.length)?;
        head.chars.truncate(length.u64() as usize);
        head.chars.extend(tail.chars);
        Ok(Text { chars: head.chars, length: self.add(length, tail.length) })
    }

    /// Writes `count` characters of the text, and then a terminator if `terminate`.
    pub fn write_text(&mut self, to: Value, text: &Text, count: Value, unit: u64, terminate: bool) -> Step {
        let total = self.plus(count, terminate.into());
        let bytes = self.times(total, unit);
        self.note_capacities(to, count);
        let target = self.region(to, bytes, Access::Write)?;
        let zero = Value::new(0, 8 * unit as u32);
        let is_own_end =
            count == text.length && text.chars.get(count.u64() as usize).is_some_and(|end| !end.holds());
        let needs_end = terminate && (!is_own_end || text.length.term.is_some() && count.term.is_some());
        self.write_region(target, bytes, |this, most| {
            let mut cells = Vec::new();
            for position in 0..most.div_ceil(unit).min(text.chars.len() as u64 + 1) {
                let char = text.chars.get(position as usize).copied().unwrap_or(zero);
                let is_char = if needs_end { this.below(Value::word(position), count) } else { Value::TRUE };
                let is_char = this.settle(is_char);
                let mut cell =
                    |part| this.choose_cell(is_char, Cell::of(char, part, 0), Cell::of(zero, part, 0), true);
                cells.extend((0..unit as u32).map(&mut cell));
            }
            cells
        })?;
        if terminate {
            let room = self.range(self.state.memory.object(target.0).size).1.saturating_sub(target.1) / unit;
            let most = self.range(count).1.min(room.saturating_sub(1)).min(text.chars.len() as u64);
            self.know(
                target.0,
                KnownText::new(target.1, unit, count, End::Exact, &text.chars[..most as usize]),
            );
        }
        Ok(())
    }
}
