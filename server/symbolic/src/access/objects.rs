//! The objects that models hand out and take back.

use std::rc::Rc;

use checks::Check;

use crate::environment::Uses;
use crate::guide::Step;
use crate::machine::Machine;
use crate::memory::{Death, Fill, Name, Object};
use crate::value::{ObjectId, Value};

impl Machine<'_, '_> {
    pub fn set_room(&mut self, id: ObjectId, bytes: u64) {
        self.state.memory.object_mut(id).room = bytes;
    }

    /// Comes before a heap block of this size is asked for.
    pub fn announce_allocation(&mut self, size: Value) -> Step {
        self.each_extension(|extension, m| extension.allocation(m, size))
    }

    pub fn add_block(&mut self, base: u64, size: Value, fill: Fill) -> Value {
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

    pub fn release(&mut self, id: ObjectId) {
        self.depend(Uses::HEAP);
        let death = Death { stamp: self.state.clock, point: self.key(Check::UseAfterFree).point };
        self.state.memory.end(id, death);
    }

    /// Memory of the library that the program may use. Asking again gives the same object.
    pub fn library_object(&mut self, base: u64, label: &str, size: Value, fill: Fill) -> ObjectId {
        self.state.memory.id_of(Name::Library(base)).unwrap_or_else(|| {
            let mut object = Object::new(Name::Library(base), base, size, fill, self.state.clock);
            object.label = Some(Rc::from(label));
            self.state.memory.add(object)
        })
    }

    /// Something that the interpreter cannot see may hold a pointer to it, so it is no leak.
    pub fn escape(&mut self, id: ObjectId) {
        self.state.memory.object_mut(id).escaped = true;
    }

    pub fn make_read_only(&mut self, id: ObjectId) {
        self.state.memory.object_mut(id).read_only = true;
    }

    /// What messages call it.
    pub fn set_label(&mut self, id: ObjectId, label: &str) {
        self.state.memory.object_mut(id).label = Some(label.into());
    }
}
