//! The three-address code of a function.
//!
//! Every conversion is explicit, and every instruction has one exact meaning on x86-64, overflow included.

use serde::{Deserialize, Serialize};

use crate::{FunctionId, GlobalId, Pc, RegId, SlotId, Span, TypeId};

/// The byte that fills a variable or a heap block until the program sets it.
pub const POISON_BYTE: u8 = 0xAA;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Body {
    pub regs: Vec<Reg>,
    pub slots: Vec<Slot>,
    pub parameters: Vec<Parameter>,
    pub variadic: bool,
    pub result: Option<Passing>,
    /// Starts at index 0. The last instruction does not fall through.
    pub code: Vec<Instr>,
}

/// A temporary, or a scalar variable whose address is never taken. It may be assigned many times.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reg {
    pub ty: Ty,
    pub variable: Option<Box<Variable>>,
}

/// Memory in the frame. It lives until the call returns, or an [`Op::End`] names it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Slot {
    pub size: u64,
    pub align: u32,
    /// Some [`Op::End`] names it.
    pub is_brief: bool,
    /// The name is empty for a compound literal or a temporary.
    pub variable: Variable,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Variable {
    pub name: String,
    pub ty: TypeId,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Ty {
    I8,
    I16,
    I32,
    I64,
    I128,
    /// As `I64`, and the two mix freely: it only records that C had a pointer here.
    Ptr,
    F32,
    F64,
    /// Ten bytes of value, in sixteen of storage.
    F80,
}

impl Ty {
    /// The bytes that a load or a store touches.
    pub fn bytes(self) -> u32 {
        match self {
            Ty::I8 => 1,
            Ty::I16 => 2,
            Ty::I32 | Ty::F32 => 4,
            Ty::I64 | Ty::Ptr | Ty::F64 => 8,
            Ty::F80 => 10,
            Ty::I128 => 16,
        }
    }

    pub fn bits(self) -> u32 {
        self.bytes() * 8
    }

    /// The signed reading of a bit pattern of this type.
    pub fn signed(self, bits: u128) -> i128 {
        (bits << (128 - self.bits())) as i128 >> (128 - self.bits())
    }

    pub fn is_float(self) -> bool {
        matches!(self, Ty::F32 | Ty::F64 | Ty::F80)
    }
}

/// A bit pattern, zero-extended. With the alignment of a `u128`, each instruction would take half as much room again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[repr(Rust, packed(4))]
pub struct Raw(pub u128);

impl Raw {
    /// For a guard, which cannot bind the field.
    pub fn get(self) -> u128 {
        self.0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Operand {
    Reg(RegId),
    Const(Raw, Ty),
    /// The address of a slot.
    Slot(SlotId),
    /// The address of a global.
    Global(GlobalId),
    /// The address of a function.
    Function(FunctionId),
}

/// How a value crosses a call. Integers narrower than `int` cross as `I32`, extended as their C type says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Passing {
    Scalar(Ty),
    Record(Shape),
}

/// What the calling convention needs to know of a struct or union.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Shape {
    pub size: u64,
    pub align: u32,
    /// The register class of each eight bytes, or `None` for a record that travels in memory.
    pub classes: Option<[Class; 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Class {
    Integer,
    Sse,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Parameter {
    Scalar(RegId),
    Record(SlotId, Shape),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Argument {
    Scalar(Operand),
    /// The record at this address, which is always a slot.
    Record(Operand, Shape),
}

/// Where the result of a call goes. A call has one whenever the callee returns a value, used or not.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Destination {
    Scalar(RegId),
    Record(SlotId, Shape),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Instr {
    pub op: Op,
    /// For an access the whole lvalue, for a call the whole call, for a branch its condition.
    pub span: Span,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Op {
    Assign {
        to: RegId,
        value: Rvalue,
    },
    /// The address need not be aligned.
    Load {
        to: RegId,
        address: Operand,
        volatile: bool,
    },
    Store {
        address: Operand,
        value: Operand,
    },
    /// Copies a record or an array. The two are the same or do not overlap.
    Copy {
        to: Operand,
        from: Operand,
        size: u64,
    },
    Zero {
        address: Operand,
        size: u64,
    },
    /// A declaration without an initialiser: fills a `Reg` or a `Slot` with [`POISON_BYTE`].
    Uninit(Operand),
    /// Stack memory of `size` bytes (an `I64`), filled with [`POISON_BYTE`], that lives as long as the call.
    /// `array` is the variable-length array that it holds: running that declaration again ends the last one.
    Alloca {
        to: RegId,
        size: Operand,
        array: Option<Box<Variable>>,
    },
    /// Leaves the block of a slot or a variable-length array. Pointers to it dangle, and a slot begins a new life.
    End(Operand),
    Call(Box<Call>),
    /// `list` is the address of a `va_list`. It is copied with [`Op::Copy`], and `va_end` is no instruction.
    VaStart {
        list: Operand,
    },
    VaArg {
        to: Destination,
        list: Operand,
    },
    /// Does nothing. The next instruction that touches memory is atomic, unless this is a fence.
    Atomic(Atomic, Ordering),
    /// Does nothing. Every cycle in the code passes one: each loop and each target of a backward `goto`.
    LoopHead,
    /// Does nothing. It follows each loop statement, where `break` and a false condition lead.
    LoopExit {
        head: Pc,
    },
    Jump(Pc),
    /// Goes to `then` if the integer or pointer is not zero.
    Branch {
        condition: Operand,
        then: Pc,
        otherwise: Pc,
    },
    Switch {
        value: Operand,
        cases: Vec<Case>,
        default: Pc,
    },
    /// With no value in a function that has a result, the result is uninitialised.
    Return(Option<Argument>),
    /// Follows a call that does not return.
    Unreachable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Atomic {
    Load,
    Store,
    /// The load of a read-modify-write. No other thread runs before its `Commit`, which a failed comparison skips.
    Update,
    Commit,
    Fence,
}

/// A `memory_order`. Compilers take `consume` for `acquire`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Ordering {
    Relaxed,
    Acquire,
    Release,
    AcquireRelease,
    Sequential,
}

/// Taken when `value - low`, wrapping, is at most `high - low`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Case {
    pub low: u128,
    pub high: u128,
    pub target: Pc,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    pub callee: Operand,
    pub arguments: Vec<Argument>,
    /// For a variadic or unprototyped callee, how many parameters it names.
    pub fixed: Option<u32>,
    pub result: Option<Destination>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Rvalue {
    Use(Operand),
    Unary(UnaryOp, Operand),
    /// Both operands and the result have one width, shift counts included.
    Binary(BinaryOp, Operand, Operand),
    /// Gives the `I32` 0 or 1.
    Compare(Comparison, Operand, Operand),
    /// Converts to the type of the destination.
    Cast(Cast, Operand),
    /// `base + index * scale`, wrapping. `index` is an `I64`. The result points into what `base` points into.
    Offset {
        base: Operand,
        index: Operand,
        scale: i64,
    },
    /// The same address, bounded by the array member of a struct that starts there.
    Narrow(Operand, Box<Member>),
    /// The same address, bounded by its whole object again. It marks a cast to an integer or to a pointer
    /// to another record type, which is how `container_of` leaves a member.
    Widen(Operand),
}

/// An array member, or a row of an array of arrays. Members of unions, and last members of length 0, 1 or none, bound nothing.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Member {
    /// The name is the expression as written, such as `a.name`; the span is the member's declaration.
    pub variable: Variable,
    /// In bytes. It is a register for a row of a variable-length array.
    pub size: Operand,
    pub is_last: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum UnaryOp {
    Not,
    FloatNegate,
    ByteSwap,
    /// The next three have the operand's type. For zero, the counts of zeros give the width.
    LeadingZeros,
    TrailingZeros,
    CountOnes,
}

/// What C says of a result that does not fit. The instruction itself always wraps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Overflow {
    /// Signed arithmetic.
    Undefined,
    /// Unsigned arithmetic that the user wrote.
    Wraps,
    /// Arithmetic that the lowering introduced.
    Ignored,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum BinaryOp {
    Add(Overflow),
    Sub(Overflow),
    Mul(Overflow),
    SignedDiv,
    UnsignedDiv,
    SignedRem,
    UnsignedRem,
    And,
    Or,
    Xor,
    /// Shift counts are taken modulo the width.
    ShiftLeft,
    SignedShiftRight,
    UnsignedShiftRight,
    FloatAdd,
    FloatSub,
    FloatMul,
    FloatDiv,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Comparison {
    Equal,
    NotEqual,
    SignedLess,
    SignedLessEqual,
    UnsignedLess,
    UnsignedLessEqual,
    FloatEqual,
    FloatNotEqual,
    FloatLess,
    FloatLessEqual,
}

impl BinaryOp {
    /// For a sum, a difference or a product of integers.
    pub fn overflow(self) -> Option<Overflow> {
        match self {
            BinaryOp::Add(overflow) | BinaryOp::Sub(overflow) | BinaryOp::Mul(overflow) => Some(overflow),
            _ => None,
        }
    }

    /// Whether it is a quotient or a remainder of integers.
    pub fn divides(self) -> bool {
        matches!(
            self,
            BinaryOp::SignedDiv | BinaryOp::SignedRem | BinaryOp::UnsignedDiv | BinaryOp::UnsignedRem
        )
    }

    pub fn shifts(self) -> bool {
        matches!(self, BinaryOp::ShiftLeft | BinaryOp::SignedShiftRight | BinaryOp::UnsignedShiftRight)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Cast {
    ZeroExtend,
    SignExtend,
    /// Keeps the low bits.
    Truncate,
    /// An implicit conversion between integers, no wider than its operand, that may change the value.
    /// It keeps the low bits too.
    Lossy {
        from_signed: bool,
        to_signed: bool,
    },
    SignedToFloat,
    UnsignedToFloat,
    FloatToSigned,
    FloatToUnsigned,
    FloatToFloat,
}

impl Body {
    pub fn uses_parameters(&self) -> bool {
        (0..self.parameters.len()).any(|position| self.uses_parameter(position))
    }

    pub fn uses_parameter(&self, position: usize) -> bool {
        let is_parameter = |operand| match self.parameters[position] {
            Parameter::Scalar(reg) => Operand::Reg(reg) == operand,
            Parameter::Record(slot, _) => Operand::Slot(slot) == operand,
        };
        let mut uses = false;
        self.code.iter().for_each(|instr| instr.op.for_each_operand(|operand| uses |= is_parameter(operand)));
        uses
    }

    /// As for `break` or `goto`. A jump that the lowering adds has the span of a whole statement.
    pub fn is_written_jump(&self, pc: usize) -> bool {
        matches!(&self.code[pc], Instr { op: Op::Jump(_), span } if span.line == span.end_line)
    }

    /// Whether coverage counts the instruction's line for it. A jump or a declaration alone is no code.
    pub fn is_code(&self, pc: usize) -> bool {
        match self.code[pc].op {
            Op::Jump(_)
            | Op::Uninit(_)
            | Op::End(_)
            | Op::LoopHead
            | Op::LoopExit { .. }
            | Op::Unreachable => false,
            // The return that the lowering adds after the last statement.
            Op::Return(None) => pc + 1 < self.code.len() || pc == 0,
            _ => true,
        }
    }

    pub fn type_of(&self, operand: Operand) -> Ty {
        match operand {
            Operand::Reg(reg) => self.regs[reg.index()].ty,
            Operand::Const(_, ty) => ty,
            Operand::Slot(_) | Operand::Global(_) | Operand::Function(_) => Ty::Ptr,
        }
    }
}

impl Argument {
    pub fn operand(self) -> Operand {
        match self {
            Argument::Scalar(operand) | Argument::Record(operand, _) => operand,
        }
    }
}

impl Rvalue {
    pub fn operands(&self) -> impl Iterator<Item = Operand> + use<> {
        let (first, second) = match *self {
            Rvalue::Use(a) | Rvalue::Unary(_, a) | Rvalue::Cast(_, a) => (a, None),
            Rvalue::Widen(a) => (a, None),
            Rvalue::Narrow(a, ref member) => (a, Some(member.size)),
            Rvalue::Binary(_, a, b) | Rvalue::Compare(_, a, b) => (a, Some(b)),
            Rvalue::Offset { base, index, .. } => (base, Some(index)),
        };
        std::iter::once(first).chain(second)
    }
}

impl Op {
    /// The register that the instruction assigns.
    pub fn defines(&self) -> Option<RegId> {
        let destination = match self {
            Op::Assign { to, .. } | Op::Load { to, .. } | Op::Alloca { to, .. } => return Some(*to),
            Op::Uninit(Operand::Reg(to)) => return Some(*to),
            Op::Call(call) => call.result?,
            Op::VaArg { to, .. } => *to,
            _ => return None,
        };
        match destination {
            Destination::Scalar(reg) => Some(reg),
            Destination::Record(..) => None,
        }
    }

    /// Calls `visit` on each operand that the instruction reads, and on each slot that it names.
    pub fn for_each_operand(&self, mut visit: impl FnMut(Operand)) {
        let slot_of = |destination| match destination {
            Destination::Record(slot, _) => Some(Operand::Slot(slot)),
            Destination::Scalar(_) => None,
        };
        match self {
            Op::Assign { value, .. } => value.operands().for_each(visit),
            Op::Load { address, .. } | Op::Zero { address, .. } => visit(*address),
            Op::Store { address: a, value: b } | Op::Copy { to: a, from: b, .. } => {
                visit(*a);
                visit(*b);
            }
            Op::Uninit(Operand::Reg(_)) => {}
            Op::Uninit(a) | Op::End(a) | Op::Alloca { size: a, .. } | Op::VaStart { list: a } => visit(*a),
            Op::Branch { condition: a, .. } | Op::Switch { value: a, .. } => visit(*a),
            Op::Call(call) => {
                visit(call.callee);
                call.arguments
                    .iter()
                    .map(|a| a.operand())
                    .chain(call.result.and_then(slot_of))
                    .for_each(visit);
            }
            Op::VaArg { to, list } => std::iter::once(*list).chain(slot_of(*to)).for_each(visit),
            Op::Return(value) => value.map(Argument::operand).into_iter().for_each(visit),
            Op::Atomic(..) | Op::LoopHead | Op::LoopExit { .. } | Op::Jump(_) | Op::Unreachable => {}
        }
    }

    /// Where the instruction may go, or `None` if it falls through.
    pub fn targets(&self) -> Option<Vec<Pc>> {
        match self {
            Op::Jump(target) => Some(vec![*target]),
            Op::Branch { then, otherwise, .. } => Some(vec![*then, *otherwise]),
            Op::Switch { cases, default, .. } => {
                Some(cases.iter().map(|c| c.target).chain([*default]).collect())
            }
            Op::Return(_) | Op::Unreachable => Some(Vec::new()),
            _ => None,
        }
    }
}
