//! What a term is made of.

use std::num::NonZeroU32;

use rustc_hash::FxHashMap;

/// A bit-vector of 1 to 128 bits. A condition is a term of one bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(pub(crate) NonZeroU32);

impl Term {
    pub(crate) fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Var(pub(crate) u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TableId(pub(crate) u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextId(pub(crate) u32);

/// Division by zero and long shifts mean what they do in SMT-LIB. Floats are IEEE bit patterns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    UnsignedDiv,
    SignedDiv,
    UnsignedRem,
    SignedRem,
    And,
    Or,
    Xor,
    ShiftLeft,
    UnsignedShiftRight,
    SignedShiftRight,
    FloatAdd,
    FloatSub,
    FloatMul,
    FloatDiv,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Compare {
    Equal,
    UnsignedLess,
    SignedLess,
    FloatEqual,
    FloatLess,
    FloatLessEqual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Convert {
    SignedToFloat,
    UnsignedToFloat,
    /// Rounds towards zero. What does not fit gives the least integer.
    FloatToSigned,
    FloatToFloat,
    /// These two keep the width.
    Round(Rounding),
    SquareRoot,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    Down,
    Up,
    TowardsZero,
    HalfAway,
    HalfEven,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// The low and the high half.
    Constant(u64, u64),
    Var(Var),
    /// A byte that nothing has set. It has this value, and is told apart from a constant.
    Uninit(u8),
    Not(Term),
    Binary(Binary, Term, Term),
    Compare(Compare, Term, Term),
    Ite(Term, Term, Term),
    /// An `Ite` that its reader had better resolve by a decision, such as a byte past a symbolic length.
    Guarded(Term, Term, Term),
    /// The bits from this one up.
    Extract(Term, u32),
    /// The high part comes first.
    Concat(Term, Term),
    ZeroExtend(Term),
    SignExtend(Term),
    Convert(Convert, Term),
    /// An entry of a constant table, or its last one for an index past the end.
    Table(TableId, Term),
    Numeral(Numeral, NumeralPart, TextId),
}

impl Kind {
    /// The same operation on other operands. The characters of a numeral are not among them.
    pub(crate) fn map(self, mut f: impl FnMut(Term) -> Term) -> Kind {
        match self {
            Kind::Constant(..) | Kind::Var(_) | Kind::Uninit(_) | Kind::Numeral(..) => self,
            Kind::Not(a) => Kind::Not(f(a)),
            Kind::Binary(op, a, b) => Kind::Binary(op, f(a), f(b)),
            Kind::Compare(op, a, b) => Kind::Compare(op, f(a), f(b)),
            Kind::Ite(c, a, b) => Kind::Ite(f(c), f(a), f(b)),
            Kind::Guarded(c, a, b) => Kind::Guarded(f(c), f(a), f(b)),
            Kind::Extract(a, low) => Kind::Extract(f(a), low),
            Kind::Concat(a, b) => Kind::Concat(f(a), f(b)),
            Kind::ZeroExtend(a) => Kind::ZeroExtend(f(a)),
            Kind::SignExtend(a) => Kind::SignExtend(f(a)),
            Kind::Convert(op, a) => Kind::Convert(op, f(a)),
            Kind::Table(table, a) => Kind::Table(table, f(a)),
        }
    }

    /// The operation alone.
    pub(crate) fn head(self) -> Kind {
        match self {
            Kind::Var(_) => Kind::Var(Var(0)),
            Kind::Numeral(numeral, part, _) => Kind::Numeral(numeral, part, TextId(0)),
            _ => self.map(|_| Term(NonZeroU32::MIN)),
        }
    }
}

/// A variable that is absent has a default value, which for a byte is readable.
pub type Model = FxHashMap<Var, u64>;

pub fn mask(width: u32) -> u128 {
    u128::MAX >> (128 - width)
}

pub fn signed(value: u128, width: u32) -> i128 {
    ((value << (128 - width)) as i128) >> (128 - width)
}

/// White space, a sign, a prefix and digits, read into 64 bits. A number that does not fit gives the limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Numeral {
    /// From 2 to 36, or 0 to let the prefix choose among 8, 10 and 16.
    pub base: u8,
    pub is_signed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NumeralPart {
    Value,
    /// The bytes up to the last digit, or zero if there is no digit.
    Length,
    Overflow,
}
