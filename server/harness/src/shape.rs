//! How a function's arguments are made.

use ir::harness::{Fit, Kind};
use ir::{Type, TypeId};

use crate::callback::Callback;

ir::id!(BlockId);

/// The calls of a function that adds to a handle, on the paths that repeat it: more than most first capacities.
pub const REPEATS: u32 = 70;

pub struct Plan {
    pub(crate) types: std::sync::Arc<[Type]>,
    pub(crate) set_up: Vec<Call>,
    /// Globals that other functions may set first: a name, an offset in it and a size.
    pub(crate) state: Vec<(String, u64, u64)>,
    pub(crate) call: Call,
    /// The call may be made [`REPEATS`] times.
    pub(crate) repeats: bool,
    pub(crate) callbacks: Vec<Callback>,
    pub(crate) blocks: u32,
    /// The limits on what it makes, in words.
    pub bounds: std::collections::BTreeSet<String>,
}

#[derive(Clone)]
pub struct Call {
    pub function: String,
    /// It is defined in another unit, under this name for the linker.
    pub symbol: Option<String>,
    pub result: TypeId,
    pub arguments: Vec<Slot>,
}

/// A parameter or a member.
#[derive(Clone)]
pub struct Slot {
    pub name: String,
    pub ty: TypeId,
    pub offset: u64,
    pub shape: Shape,
}

#[derive(Clone)]
pub enum Shape {
    Zero,
    /// Null for want of anything better. A fault that follows from it is not reported.
    Missing,
    Constant(u64),
    Number(Kind),
    /// An array of numbers in place, whose first so many are input.
    Array {
        element: TypeId,
        count: u64,
        kind: Kind,
    },
    /// Other items in place.
    Items {
        element: TypeId,
        items: Vec<Shape>,
    },
    Record(Vec<Slot>),
    /// One byte of input picks among them.
    Choice(Vec<Shape>),
    Block(Box<Block>),
    /// The start of an earlier block, or null if this run did not make that.
    Same {
        block: BlockId,
        fit: Fit,
    },
    /// These three are made after their siblings.
    LengthOf(BlockId),
    Within(BlockId),
    EndOf {
        block: BlockId,
        unit: u64,
    },
    File {
        writes: bool,
    },
    Callback(usize),
    Handle(Box<Handle>),
}

/// A pointer to a new heap block.
#[derive(Clone)]
pub struct Block {
    pub id: BlockId,
    pub name: String,
    pub element: TypeId,
    pub fit: Fit,
    pub contents: Contents,
}

#[derive(Clone)]
pub enum Contents {
    /// The whole of `Source::Argument(source)`, or of standard input for 0.
    Bytes {
        source: u32,
        is_text: bool,
        count: Count,
    },
    Literal(&'static str),
    /// The name of a file that is input.
    Path(String),
    Numbers {
        count: Count,
        kind: Kind,
    },
    /// So many bytes.
    Zeros(Count),
    Items {
        count: Count,
        items: Vec<Shape>,
    },
}

#[derive(Clone, Copy)]
pub struct Count {
    pub least: u64,
    pub most: u64,
}

/// An object that the project's own functions make.
#[derive(Clone)]
pub struct Handle {
    pub id: BlockId,
    /// What `constructor` fills in, if it does not return the handle.
    pub storage: Option<Block>,
    pub constructor: Call,
    /// Calls that may follow it.
    pub steps: Vec<Call>,
    /// The offsets and sizes of its members, which further calls might have changed.
    pub state: Vec<(u64, u64)>,
}

impl Count {
    pub const ANY: Count = Count { least: 0, most: u64::MAX };

    pub fn exactly(count: u64) -> Count {
        Count { least: count, most: count }
    }

    pub fn is_fixed(self) -> bool {
        self.least == self.most
    }
}

impl Plan {
    pub fn function(&self) -> &str {
        &self.call.function
    }

    /// Whether it takes text or bytes from outside with nothing to set up, which is where most bugs are.
    pub fn takes_data(&self) -> bool {
        let any = |test: fn(&Shape) -> bool| self.call.arguments.iter().any(|slot| slot.shape.has(test));
        let is_data = |shape: &Shape| match shape {
            Shape::Block(block) => matches!(block.contents, Contents::Bytes { .. } | Contents::Path(_)),
            shape => matches!(shape, Shape::File { writes: false }),
        };
        any(is_data) && !any(|shape| matches!(shape, Shape::Handle(_)))
    }

    /// Whether it takes anything for granted about a caller.
    pub fn assumes(&self) -> bool {
        self.function() != FUZZ_TARGET
            && !(self.call.arguments.is_empty() && self.state.is_empty() && self.set_up.is_empty())
    }

    pub(crate) fn types(&self) -> crate::Types<'_> {
        crate::Types(&self.types)
    }
}

impl Shape {
    /// Whether it, or one of its alternatives, passes the test.
    pub fn has(&self, test: fn(&Shape) -> bool) -> bool {
        if let Shape::Choice(shapes) = self { shapes.iter().any(|shape| shape.has(test)) } else { test(self) }
    }

    fn is_late(&self) -> bool {
        matches!(self, Shape::LengthOf(_) | Shape::Within(_) | Shape::EndOf { .. })
    }
}

/// The slots with their positions, in the order in which they are made.
pub fn in_order(slots: &[Slot]) -> impl Iterator<Item = (usize, &Slot)> {
    [false, true]
        .into_iter()
        .flat_map(move |late| slots.iter().enumerate().filter(move |(_, slot)| slot.shape.is_late() == late))
}

pub const FUZZ_TARGET: &str = "LLVMFuzzerTestOneInput";

/// How the names of the files that arguments name or hold start.
pub const PATH: &str = "breachpoint-input";
