//! A value as this run has it, with the term that gives it in every run down the same path.

use std::rc::Rc;

use solver::{Term, mask, signed};

ir::id!(ObjectId);
ir::id!(MemberId);

/// What a pointer was derived from. An access through it is checked against that alone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Provenance {
    #[default]
    None,
    Null,
    /// The difference of pointers into two objects. Adding it to a pointer leaves that pointer's object.
    Distance,
    /// A descriptor or a library's pointer, as the function that a protocol names as its constructor gave it.
    Handle,
    Object(ObjectId),
    Member(ObjectId, MemberId),
    /// An array in a struct that lies at a device's address, and so in no object.
    Device(MemberId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Value {
    pub bits: u128,
    pub width: u32,
    /// `None` if it does not depend on input.
    pub term: Option<Term>,
    pub provenance: Provenance,
    /// The bits that nothing has set. Above 64 bits it is all or none.
    pub uninit: u64,
    /// It came from code that has no model, so it may depend on the calls made before.
    pub guessed: bool,
}

impl Provenance {
    pub fn object(self) -> Option<ObjectId> {
        match self {
            Provenance::Object(object) | Provenance::Member(object, _) => Some(object),
            _ => None,
        }
    }

    pub fn member(self) -> Option<MemberId> {
        match self {
            Provenance::Member(_, member) | Provenance::Device(member) => Some(member),
            _ => None,
        }
    }
}

impl Value {
    pub const FALSE: Value = Value::truth(false);
    pub const TRUE: Value = Value::truth(true);
    pub const NULL: Value = Value::word(0);

    #[inline]
    pub const fn new(bits: u128, width: u32) -> Value {
        let bits = bits & u128::MAX >> (128 - width);
        Value { bits, width, term: None, provenance: Provenance::None, uninit: 0, guessed: false }
    }

    pub const fn truth(holds: bool) -> Value {
        Value::new(holds as u128, 1)
    }

    pub const fn byte(byte: u8) -> Value {
        Value::new(byte as u128, 8)
    }

    pub const fn int(value: i32) -> Value {
        Value::new(value as u128, 32)
    }

    pub const fn word(value: u64) -> Value {
        Value::new(value as u128, 64)
    }

    pub fn pointer(address: u64, object: ObjectId) -> Value {
        Value { provenance: Provenance::Object(object), ..Value::word(address) }
    }

    pub fn uninit(width: u32) -> Value {
        let pattern = u128::from_ne_bytes([ir::POISON_BYTE; 16]);
        Value { uninit: mask(width) as u64, ..Value::new(pattern, width) }
    }

    pub fn guess(bits: u128, width: u32) -> Value {
        Value { guessed: true, ..Value::new(bits, width) }
    }

    /// A constant of the same width.
    pub fn like(self, bits: u128) -> Value {
        Value::new(bits, self.width)
    }

    /// Its bits, if they are the same for every input.
    pub fn known(self) -> Option<u128> {
        self.term.is_none().then_some(self.bits)
    }

    pub fn u64(self) -> u64 {
        self.bits as u64
    }

    pub fn i64(self) -> i64 {
        signed(self.bits, self.width) as i64
    }

    pub fn holds(self) -> bool {
        self.bits != 0
    }
}

/// So many bytes of input. `bytes` holds all that there may be.
#[derive(Clone, Debug)]
pub struct Chunk {
    pub bytes: Rc<[Value]>,
    pub length: Value,
}
