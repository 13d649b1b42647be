//! The program's objects: where they are, how long they live, and what they hold.

mod known;
mod object;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use ir::Point;
pub use known::{End, KnownText};
pub use object::{Cell, Death, Fill, Name, Object, Trust};
pub(crate) use object::{assemble, byte_term};
use rustc_hash::FxHashMap;
use solver::Term;

use crate::hash;
use crate::value::{ObjectId, Provenance, Value};

/// An array member that bounds a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Member {
    /// Where it starts in its object, and the term for that if it depends on input.
    pub offset: u64,
    pub start: Option<Term>,
    pub size: u64,
    /// The instruction that names it.
    pub point: Point,
}

impl Member {
    pub fn start(&self) -> Value {
        Value { term: self.start, ..Value::word(self.offset) }
    }
}

/// Where a checked pointer points.
#[derive(Clone, Copy, Debug)]
pub struct Spot {
    pub object: ObjectId,
    pub offset: Value,
}

/// All memory that belongs to no known object, as one object at address zero.
pub(crate) const FOREIGN: ObjectId = ObjectId(0);

#[derive(Clone, Default)]
pub struct Memory {
    objects: Vec<Rc<Object>>,
    /// Ids of ended objects that no pointer can still name.
    spare: Vec<ObjectId>,
    by_address: BTreeMap<u64, ObjectId>,
    by_name: FxHashMap<Name, ObjectId>,
    /// Heap blocks take the lowest free number, so a loop that frees what it allocates repeats its state.
    free_numbers: BTreeSet<u32>,
    numbers: u32,
    /// The mappings whose contents all processes that have them see.
    common: Vec<Name>,
    pub(crate) digest: u64,
    pub(crate) heap_digest: u64,
}

impl Memory {
    #[inline]
    pub fn object(&self, id: ObjectId) -> &Object {
        &self.objects[id.index()]
    }

    /// For all but the contents, which go through [`Memory::change`].
    pub(crate) fn object_mut(&mut self, id: ObjectId) -> &mut Object {
        Rc::make_mut(&mut self.objects[id.index()])
    }

    #[inline]
    pub(crate) fn change(&mut self, id: ObjectId, change: impl FnOnce(&mut Object)) {
        let object = Rc::make_mut(&mut self.objects[id.index()]);
        self.digest ^= object.digest;
        change(object);
        self.digest ^= object.digest;
    }

    /// A hash of all live objects and their contents.
    pub fn digest(&self) -> u64 {
        self.digest
    }

    pub fn named(&self, name: Name) -> Option<&Object> {
        self.id_of(name).map(|id| self.object(id))
    }

    pub fn id_of(&self, name: Name) -> Option<ObjectId> {
        self.by_name.get(&name).copied()
    }

    /// The live object that holds this address or ends at it.
    pub fn at(&self, address: u64) -> Option<ObjectId> {
        let (base, &id) = self.by_address.range(..=address).next_back()?;
        (address - base <= self.object(id).size.u64()).then_some(id)
    }

    pub fn live(&self) -> impl Iterator<Item = (ObjectId, &Object)> {
        self.all().filter(|(_, object)| object.death.is_none())
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = (ObjectId, &Object)> {
        self.objects.iter().enumerate().map(|(index, object)| (ObjectId::new(index), &**object))
    }

    pub(crate) fn heap_name(&mut self) -> Name {
        Name::Heap(self.free_numbers.pop_first().unwrap_or_else(|| {
            self.numbers += 1;
            self.numbers
        }))
    }

    pub(crate) fn add(&mut self, object: Object) -> ObjectId {
        let id = self.spare.pop().unwrap_or(ObjectId::new(self.objects.len()));
        self.digest ^= object.digest;
        if let Name::Heap(_) = object.name {
            self.heap_digest ^= hash((object.name, object.made));
        }
        if object.name != Name::Foreign {
            self.by_address.insert(object.base, id);
        }
        self.by_name.insert(object.name, id);
        match self.objects.get_mut(id.index()) {
            Some(slot) => *slot = Rc::new(object),
            None => self.objects.push(Rc::new(object)),
        }
        id
    }

    pub(crate) fn end(&mut self, id: ObjectId, death: Death) {
        let object = Rc::make_mut(&mut self.objects[id.index()]);
        object.death = Some(death);
        self.digest ^= object.digest;
        object.refill(Fill::Uninit, death.stamp);
        if self.by_address.get(&object.base) == Some(&id) {
            self.by_address.remove(&object.base);
        }
        self.by_name.remove(&object.name);
        match object.name {
            Name::Heap(number) => {
                self.heap_digest ^= hash((object.name, object.made));
                self.free_numbers.insert(number);
            }
            Name::Slot { .. } if !object.is_stored => self.spare.push(id),
            _ => {}
        }
    }

    pub fn is_common(&self, id: ObjectId) -> bool {
        self.common.contains(&self.object(id).name)
    }

    pub(crate) fn make_common(&mut self, id: ObjectId) {
        self.common.push(self.object(id).name);
    }

    /// Takes what another process has left in the mappings that both have. Its pointers are only addresses here.
    pub(crate) fn catch_up(&mut self, other: &Memory) {
        for theirs in other.common.iter().filter_map(|&name| other.named(name)) {
            let Some(id) = self.id_of(theirs.name).filter(|&id| self.object(id).digest != theirs.digest)
            else {
                continue;
            };
            self.change(id, |own| {
                for (offset, &cell) in theirs.written() {
                    let provenance = cell.provenance.object().map_or(cell.provenance, |_| Provenance::None);
                    own.write(offset, [Cell { provenance, ..cell }]);
                }
            });
        }
    }

    /// Adds every term in memory to `terms`.
    pub(crate) fn terms(&self, terms: &mut Vec<Term>) {
        for (_, object) in self.live() {
            terms.extend(object.size.term);
            terms.extend(object.written().filter_map(|(_, cell)| cell.term));
        }
    }
}
