//! What a check provides, and the narrow views that it gets of the static pass and of a run.

use ir::{BinaryOp, Cast, Comparison, Interval, Op, Operand, Rvalue, Ty, is_tracked};

pub struct Descriptor {
    /// What switches it on or off.
    pub name: &'static str,
    /// The `kind` of its findings, for an opt-in check. These flag legal C, or what no input can bring about.
    pub opt_in_kind: Option<&'static str>,
    pub cwes: &'static [u32],
    /// In Markdown, with no full stop at its end.
    pub summary: &'static str,
    /// A build with the usual sanitizers stops at it, or never ends.
    pub is_visible: bool,
    pub sight: Sight,
    /// How grave it is, from 0 to 10, as SARIF's `security-severity` has it.
    pub gravity: f32,
    /// What a replay adds to `-fsanitize` to see it.
    pub sanitizer: Option<&'static str>,
    pub callers: CallerFault,
    /// A loop or a recursion that counts up to a made-up number of these kinds brings it about.
    pub by_counting: &'static [ir::harness::Kind],
    /// Two made-up pointers to one block bring it about.
    pub by_aliasing: bool,
    /// Made-up text brings it about, though callers are meant to choose that text.
    pub by_any_text: bool,
    /// It may be how the program answers a call that has just failed.
    pub may_answer_failure: bool,
    /// The run may be at another place when it shows, so the debugger's stack says nothing of it.
    pub is_seen_elsewhere: bool,
}

impl Descriptor {
    pub(crate) const fn new(name: &'static str, cwes: &'static [u32], summary: &'static str) -> Descriptor {
        let (opt_in_kind, sanitizer) = (None, None);
        Descriptor {
            name,
            opt_in_kind,
            cwes,
            summary,
            is_visible: true,
            sight: Sight::Blind,
            gravity: 5.5,
            sanitizer,
            callers: CallerFault::Untested,
            by_counting: &[],
            by_aliasing: false,
            by_any_text: false,
            may_answer_failure: false,
            is_seen_elsewhere: false,
        }
    }
}

/// Whether the sanitizers of a replay see the fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sight {
    Sure,
    /// Surely, unless it happens in a library function.
    OutsideLibrary,
    Chance,
    Blind,
}

/// When the fault is the caller's, in a function that is checked on made-up arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallerFault {
    /// It comes from an index, a size or a count that the function never tests.
    Untested,
    /// It comes from a number that the function does not test at both ends.
    Unbounded,
    /// It needs a number so large that no caller would pass it.
    Huge,
    /// It needs a number that the function never tests to be zero.
    Zero,
    /// Any made-up value has a part in it.
    Malformed,
}

/// The integers that the operands of one instruction may be.
pub trait Ranges {
    fn type_of(&self, operand: Operand) -> Ty;

    /// In its signed reading.
    fn range(&self, operand: Operand) -> Option<Interval>;

    /// Whether the exact result of the operation fits its type.
    fn fits(&self, op: BinaryOp, (a, b): (Operand, Operand), is_signed: bool) -> bool {
        let ty = self.type_of(a);
        let read = |operand| Some(self.range(operand).filter(|_| is_tracked(ty))?.read_as(ty, is_signed));
        let result = read(a).zip(read(b)).and_then(|(a, b)| a.exact(op, b));
        result.is_some_and(|result| result.within(Interval::of(ty, is_signed)))
    }
}

/// A value in a run. These methods tell what it is in that run, though it may depend on input.
pub trait Number: Copy {
    fn bits(self) -> u128;
    fn width(self) -> u32;
    fn is_set(self) -> bool;
    fn signed(self) -> i128;
    /// A constant of the same width.
    fn like(self, bits: u128) -> Self;

    fn read_as(self, is_signed: bool) -> i128 {
        if is_signed { self.signed() } else { self.bits() as i128 }
    }
}

/// What the program does.
#[derive(Clone, Copy)]
pub enum Operation<V> {
    Binary(BinaryOp, V, V),
    /// With the operand and the result.
    Cast(Cast, V, V),
    /// A library function whose pointers are `restrict` writes some bytes of an object, and reads some of the same.
    Restricted {
        written: Bytes<V>,
        read: Bytes<V>,
    },
}

#[derive(Clone, Copy)]
pub struct Bytes<V> {
    pub address: V,
    pub length: V,
}

/// One run of the program, as one check sees it. A condition is a value of one bit.
pub trait Run {
    type Value: Number;
    /// Why the run ends.
    type Stop;

    /// Whether the check is on, and was not ruled out here.
    fn is_watched(&self) -> bool;
    fn compute(&mut self, op: BinaryOp, a: Self::Value, b: Self::Value) -> Self::Value;
    fn compare(&mut self, op: Comparison, a: Self::Value, b: Self::Value) -> Self::Value;
    /// For a sum, a difference or a product.
    fn overflows(&mut self, op: BinaryOp, is_signed: bool, a: Self::Value, b: Self::Value) -> Self::Value;
    /// Ends the run with a fault if the condition holds. Its other outcome gets a path of its own.
    fn fault_if(
        &mut self,
        condition: Self::Value,
        describe: impl FnOnce() -> (u32, String),
    ) -> Result<(), Self::Stop>;

    fn is(&mut self, value: Self::Value, bits: u128) -> Self::Value {
        self.compare(Comparison::Equal, value, value.like(bits))
    }
}

pub(crate) trait Rule {
    const DESCRIPTOR: Descriptor;

    /// Whether an instruction other than a call may have the fault.
    fn applies_to(_: &Op) -> bool {
        false
    }

    /// Whether an assignment to which it applies is safe on every input. `to` is the type of the result.
    fn is_ruled_out(_: &Rvalue, _to: Ty, _: &impl Ranges) -> bool {
        false
    }

    #[inline]
    fn check<R: Run>(_: &mut R, _: Operation<R::Value>) -> Result<(), R::Stop> {
        Ok(())
    }
}

/// The operator of an assignment that has one.
pub(crate) fn operator(op: &Op) -> Option<BinaryOp> {
    if let Op::Assign { value: Rvalue::Binary(operator, ..), .. } = op { Some(*operator) } else { None }
}

pub(crate) fn is_access(op: &Op) -> bool {
    matches!(op, Op::Load { .. } | Op::Store { .. } | Op::Copy { .. } | Op::Zero { .. })
}
