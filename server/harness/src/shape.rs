//! How a function's arguments are made.

use instrument::Input;
use ir::harness::{Fit, Kind};
use ir::{Type, TypeId};

use crate::callback::{Callback, Returns};
use crate::evidence::Success;

ir::id!(BlockId);

/// The most rounds of a repeated call: more than most first capacities.
pub const REPEATS: u32 = 70;

/// While handles are made, stubs give so many bytes of input in turn. They are read first, so that the place of each
/// argument in the input does not depend on how often a stub is called.
pub const EARLY_ANSWERS: u64 = 8;

pub struct Plan {
    pub(crate) types: std::sync::Arc<[Type]>,
    pub(crate) set_up: Vec<Call>,
    /// Globals that other functions may set first: a name, an offset in it and a size.
    pub(crate) state: Vec<(String, u64, u64)>,
    pub(crate) call: Call,
    /// The call is made again while its result is this, up to [`REPEATS`] times.
    pub(crate) repeats: Option<Success>,
    /// The evidence for what it assumes, in words.
    pub(crate) reasons: Vec<String>,
    /// Contracts that would each withdraw one of the sizes that it assumes.
    pub corrections: Vec<String>,
    /// What callers pass as text.
    pub seeds: Vec<Input>,
    /// It makes a handle, in few of the states that one can have.
    pub has_handles: bool,
    /// Its comment asks something of callers, or it takes the kind of its handle on trust.
    pub is_unsure: bool,
    /// It works on a machine, such as an interpreter, which aborts on an error that no caller catches.
    pub has_machine: bool,
    /// No caller shows that its calls may come in this order.
    pub guesses_protocol: bool,
    pub(crate) callbacks: Vec<Callback>,
    pub(crate) blocks: u32,
    /// What a caller could do and it never does, in words.
    pub omissions: std::collections::BTreeSet<&'static str>,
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
    /// A bit-field, whose `first` bit counts from its slot's offset.
    Bits {
        first: u32,
        width: u32,
        /// It takes the bits of a whole number from this one up. A signed one takes the highest, to have the same extremes.
        from: u32,
        kind: Kind,
    },
    /// Any number from the first to the second.
    Between(i64, i64),
    /// The round of the loop that makes the call.
    Round,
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
    /// One byte of input picks among them, modulo their number.
    Choice(Vec<Shape>),
    Block(Box<Block>),
    /// The start of an earlier block, or null if this run did not make that.
    Same {
        block: BlockId,
        fit: Fit,
    },
    /// These four are made after their siblings.
    LengthOf(BlockId),
    Within(BlockId),
    /// A pointer to any byte of the block, or to its end.
    Inside(BlockId),
    EndOf {
        block: BlockId,
        unit: u64,
    },
    File {
        writes: bool,
    },
    Callback(usize),
    Handle(Box<Handle>),
    /// Where a constructor stores this handle.
    Receiver(BlockId),
    /// What the call returns, unless that is a null pointer.
    Result(Box<Call>),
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
    Literal(Vec<u8>),
    /// The round of the loop that makes the call, in two digits.
    Numeral,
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
    /// Input picks one.
    pub makers: Vec<Maker>,
    /// Then one of these may be called up to [`REPEATS`] times. They take no input.
    pub fillers: Vec<Step>,
    /// Then one call of each turn may follow, as long as the turn before had one.
    pub turns: Vec<Vec<Step>>,
    /// The offsets and sizes of its members, which further calls might have changed.
    pub state: Vec<(u64, u64)>,
}

#[derive(Clone)]
pub struct Maker {
    /// What the constructor fills in, if it does not allocate the handle.
    pub storage: Option<Block>,
    /// The constructor, and what sets its result up.
    pub calls: Vec<Step>,
    /// A caller makes just these calls before the one that is checked.
    pub is_exact: bool,
}

#[derive(Clone)]
pub struct Step {
    pub call: Call,
    /// With any other result the harness ends.
    pub success: Option<Success>,
    /// The result is the handle from now on.
    pub gives_handle: bool,
    /// The result is the object that the handle points to.
    pub gives_object: bool,
    /// By maker: whether it may follow that. It may if this is empty.
    pub makers: Vec<bool>,
}

impl Step {
    pub fn new(call: Call, success: Option<Success>, gives_handle: bool) -> Step {
        Step {
            call,
            success: if gives_handle { Some(Success::NotEqual(0)) } else { success },
            gives_handle,
            gives_object: false,
            makers: Vec::new(),
        }
    }
}

impl Block {
    /// Whether it takes no input.
    pub fn is_blank(&self) -> bool {
        fn is_blank(shape: &Shape) -> bool {
            match shape {
                Shape::Record(slots) => slots.iter().all(|slot| is_blank(&slot.shape)),
                shape => matches!(shape, Shape::Zero | Shape::Missing),
            }
        }
        match &self.contents {
            Contents::Zeros(count) => count.is_fixed(),
            Contents::Items { count, items } => count.is_fixed() && items.iter().all(is_blank),
            _ => false,
        }
    }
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

    /// Whether it takes text or bytes from outside, which is where most bugs are. A handle counts if it was given some.
    pub fn takes_data(&self) -> bool {
        fn is_data(shape: &Shape) -> bool {
            match shape {
                Shape::Block(block) => matches!(block.contents, Contents::Bytes { .. } | Contents::Path(_)),
                Shape::Handle(handle) => handle
                    .makers
                    .iter()
                    .filter(|maker| maker.is_exact)
                    .flat_map(|maker| &maker.calls[1..])
                    .any(|step| takes_some(&step.call)),
                shape => matches!(shape, Shape::File { writes: false }),
            }
        }
        fn takes_some(call: &Call) -> bool {
            call.arguments.iter().any(|slot| slot.shape.has(is_data))
        }
        takes_some(&self.call)
    }

    /// Whether it takes anything for granted about a caller.
    pub fn assumes(&self) -> bool {
        self.function() != FUZZ_TARGET
            && !(self.call.arguments.is_empty() && self.state.is_empty() && self.set_up.is_empty())
    }

    pub(crate) fn has_early_answers(&self) -> bool {
        self.has_handles && self.callbacks.iter().any(|callback| matches!(callback.returns, Returns::Number))
    }

    pub(crate) fn types(&self) -> crate::Types<'_> {
        crate::Types(&self.types)
    }
}

impl Shape {
    pub fn one_of(mut shapes: Vec<Shape>) -> Shape {
        if shapes.len() == 1 { shapes.remove(0) } else { Shape::Choice(shapes) }
    }

    /// Itself, or the first of its alternatives.
    pub fn first(&self) -> &Shape {
        if let Shape::Choice(shapes) = self { shapes[0].first() } else { self }
    }

    /// Whether it, or one of its alternatives, passes the test.
    pub fn has(&self, test: fn(&Shape) -> bool) -> bool {
        if let Shape::Choice(shapes) = self { shapes.iter().any(|shape| shape.has(test)) } else { test(self) }
    }

    fn is_late(&self) -> bool {
        matches!(self, Shape::LengthOf(_) | Shape::Within(_) | Shape::Inside(_) | Shape::EndOf { .. })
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
