//! One object, byte by byte. Copies share their pages until they are written.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use ir::{GlobalId, Point, SlotId};
use smallvec::SmallVec;
use solver::{Term, Terms};

use super::known::KnownText;
use crate::hash;
use crate::value::{Provenance, Value};

const PAGE: u64 = 32;

/// Names a live object in a way that holds across paths.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Name {
    Global(GlobalId),
    Slot {
        depth: u32,
        slot: SlotId,
    },
    Alloca {
        depth: u32,
        index: u32,
    },
    Heap(u32),
    /// Memory that a model hands out, such as an argument or a table of the C library.
    Library(u64),
    Foreign,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Trust {
    Known,
    /// See [`Value::guessed`].
    Guessed,
    /// Only the program can say what is here.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell {
    pub byte: u8,
    pub uninit: u8,
    /// Which byte of `term` this is.
    pub part: u8,
    pub trust: Trust,
    pub stamp: u32,
    pub term: Option<Term>,
    pub provenance: Provenance,
}

/// What an object holds where no page has been written.
#[derive(Clone, Debug, Hash)]
pub enum Fill {
    Uninit,
    Byte(u8),
    /// Zeros follow them.
    Bytes(Rc<[u8]>, Trust),
    Unknown,
}

#[derive(Clone, Copy, Debug)]
pub struct Death {
    pub stamp: u32,
    pub point: Point,
}

#[derive(Clone, Debug)]
pub struct Object {
    pub name: Name,
    pub base: u64,
    pub size: Value,
    /// The runtime sets so many bytes aside for it, unless it is larger. Up to there its size moves no other object.
    pub room: u64,
    /// The call that allocated it, or for a slot a point in its function.
    pub made: Option<Point>,
    /// The call of the allocator, if that lies in a wrapper that `made` calls.
    pub made_in: Option<Point>,
    /// What to call it, for memory that a model hands out.
    pub label: Option<Rc<str>>,
    pub death: Option<Death>,
    pub read_only: bool,
    /// Something that the interpreter cannot see may hold a pointer to it, so it is no leak.
    pub escaped: bool,
    /// The library may write to it at any time, so the program's word on its contents counts.
    pub is_shared: bool,
    /// A pointer to it was stored or returned, and so may outlive it.
    pub is_stored: bool,
    /// The newest first.
    pub texts: Vec<KnownText>,
    /// A hash of its name, size and contents.
    pub digest: u64,
    fill: Fill,
    fill_stamp: u32,
    pages: BTreeMap<u64, Rc<[Cell; PAGE as usize]>>,
}

impl Cell {
    pub fn plain(byte: u8, trust: Trust, stamp: u32) -> Cell {
        Cell { byte, uninit: 0, part: 0, trust, stamp, term: None, provenance: Provenance::None }
    }

    /// Byte `part` of the value.
    #[inline]
    pub fn of(value: Value, part: u32, stamp: u32) -> Cell {
        Cell {
            byte: (value.bits >> (8 * part)) as u8,
            uninit: (value.uninit >> (8 * (part % 8))) as u8,
            part: if value.term.is_some() { part as u8 } else { 0 },
            trust: if value.guessed { Trust::Guessed } else { Trust::Known },
            stamp,
            term: value.term,
            provenance: value.provenance,
        }
    }

    #[inline]
    fn digest(&self, salt: u64, offset: u64) -> u64 {
        let content = self.term.map_or(self.byte, |_| self.part);
        let flags = u32::from_le_bytes([content, self.uninit, u8::from(self.trust == Trust::Unknown), 0]);
        hash((salt ^ offset, flags, self.term, self.provenance))
    }
}

impl Object {
    pub(crate) fn new(name: Name, base: u64, size: Value, fill: Fill, stamp: u32) -> Object {
        let mut object = Object {
            name,
            base,
            size: Value { provenance: Provenance::None, ..size },
            room: 0,
            made: None,
            made_in: None,
            label: None,
            death: None,
            read_only: false,
            escaped: false,
            is_shared: matches!(fill, Fill::Unknown),
            is_stored: false,
            texts: Vec::new(),
            digest: 0,
            fill: Fill::Uninit,
            fill_stamp: stamp,
            pages: BTreeMap::new(),
        };
        object.refill(fill, stamp);
        object
    }

    pub(crate) fn refill(&mut self, fill: Fill, stamp: u32) {
        let contents = if self.read_only { 0 } else { hash(&fill) };
        self.digest = hash((self.name, self.size.known(), self.size.term, contents));
        (self.fill, self.fill_stamp, self.texts) = (fill, stamp, Vec::new());
        self.pages.clear();
    }

    fn filled(&self, offset: u64) -> Cell {
        match &self.fill {
            Fill::Uninit => {
                Cell { uninit: 0xff, ..Cell::plain(ir::POISON_BYTE, Trust::Known, self.fill_stamp) }
            }
            Fill::Byte(byte) => Cell::plain(*byte, Trust::Known, self.fill_stamp),
            Fill::Bytes(bytes, trust) => {
                Cell::plain(bytes.get(offset as usize).copied().unwrap_or(0), *trust, self.fill_stamp)
            }
            Fill::Unknown => Cell::plain(0, Trust::Unknown, self.fill_stamp),
        }
    }

    #[inline]
    pub fn cell(&self, offset: u64) -> Cell {
        self.pages
            .get(&(offset / PAGE))
            .map_or_else(|| self.filled(offset), |page| page[(offset % PAGE) as usize])
    }

    #[inline]
    pub fn cells(&self, offset: u64, count: u64) -> SmallVec<[Cell; 16]> {
        let start = (offset % PAGE) as usize;
        match self.pages.get(&(offset / PAGE)).and_then(|page| page.get(start..start + count as usize)) {
            Some(cells) => SmallVec::from_slice(cells),
            None => (0..count).map(|at| self.cell(offset.wrapping_add(at))).collect(),
        }
    }

    pub(crate) fn write(&mut self, mut offset: u64, cells: impl IntoIterator<Item = Cell>) {
        let (salt, mut cells) = (hash(self.name), cells.into_iter().peekable());
        let start = offset;
        while cells.peek().is_some() {
            let number = offset / PAGE;
            if !self.pages.contains_key(&number) {
                let page = std::array::from_fn(|at| self.filled(number * PAGE + at as u64));
                self.pages.insert(number, Rc::new(page));
            }
            let page = self.pages.get_mut(&number).map(Rc::make_mut).into_iter().flatten();
            for (old, new) in page.skip((offset % PAGE) as usize).zip(&mut cells) {
                self.digest ^= old.digest(salt, offset) ^ new.digest(salt, offset);
                *old = new;
                offset = offset.wrapping_add(1);
            }
        }
        self.texts.retain(|text| start >= text.limit() || text.offset >= offset);
    }

    /// For a cell with a term, whose byte is no part of the digest.
    pub(crate) fn set_byte(&mut self, offset: u64, byte: u8) {
        if let Some(page) = self.pages.get_mut(&(offset / PAGE)) {
            Rc::make_mut(page)[(offset % PAGE) as usize].byte = byte;
        }
    }

    /// The cells of the pages that were written, with their offsets.
    pub fn written(&self) -> impl Iterator<Item = (u64, &Cell)> {
        self.pages.iter().flat_map(|(number, page)| (number * PAGE..).zip(page.iter()))
    }

    /// It is a constant, or the program has filled it to its end with values that owe nothing to input.
    pub(crate) fn is_table(&self) -> bool {
        let mut end = (self.size.u64().saturating_sub(PAGE)..self.size.u64()).map(|at| self.cell(at));
        self.read_only
            || end.any(|cell| cell.byte != 0 && cell.uninit == 0)
                && self.written().all(|(_, cell)| cell.term.is_none())
    }

    /// Where the pages that were written lie.
    pub(crate) fn written_pages(&self) -> impl Iterator<Item = Range<u64>> {
        self.pages.keys().map(|number| number * PAGE..(number + 1).saturating_mul(PAGE))
    }

    /// No page at or after this offset has been written.
    pub fn written_end(&self) -> u64 {
        self.pages.last_key_value().map_or(0, |(number, _)| (number + 1).saturating_mul(PAGE))
    }

    pub fn fill(&self) -> &Fill {
        &self.fill
    }
}

/// The term of one byte. A byte that is wholly uninitialised says so.
pub(crate) fn byte_term(terms: &mut Terms, cell: &Cell) -> Term {
    match cell.term {
        Some(term) => terms.extract(term, 8 * u32::from(cell.part), 8),
        None if cell.uninit == 0xff => terms.uninit(cell.byte),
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
        value.uninit |= u64::from(cell.uninit) << (8 * (at % 8));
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
                    cells.iter().map(|cell| byte_term(terms, &Cell { uninit: 0, ..*cell })).collect();
                bytes[1..].iter().fold(bytes[0], |low, &high| terms.concat(high, low))
            }
        };
        value.term = Some(term).filter(|&term| terms.value(term).is_none());
    }
    value
}
