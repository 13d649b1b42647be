//! Operations on values. Each computes the bits, and builds a term only if an operand has one.

use ir::{BinaryOp, Comparison};
use solver::{Binary, Compare, Convert, Model, Term, ValueSet, mask, signed};

use super::Machine;
use crate::value::{Provenance, Value};

impl Machine<'_, '_> {
    pub fn term(&mut self, value: Value) -> Term {
        value.term.unwrap_or_else(|| self.cx.terms.constant(value.bits, value.width))
    }

    /// The value of a term in this run.
    pub fn lift(&mut self, term: Term) -> Value {
        let bits = self.cx.evaluator.value(&self.cx.terms, &self.state.model, term);
        self.with_term(Value::new(bits, self.cx.terms.width(term)), term)
    }

    /// Whether the condition would hold on another input.
    pub fn holds_in(&mut self, model: &Model, condition: Term) -> bool {
        self.cx.evaluator.forget();
        let holds = self.cx.evaluator.holds(&self.cx.terms, model, condition);
        self.cx.evaluator.forget();
        holds
    }

    pub fn with_term(&self, value: Value, term: Term) -> Value {
        Value { term: Some(term).filter(|&term| self.cx.terms.value(term).is_none()), ..value }
    }

    #[inline]
    fn combine(
        &mut self,
        a: Value,
        b: Value,
        mut result: Value,
        build: impl FnOnce(&mut Self, Term, Term) -> Term,
    ) -> Value {
        result.guessed = a.guessed | b.guessed;
        if a.uninit | b.uninit != 0 {
            result.uninit = mask(result.width) as u64;
        }
        if a.term.is_none() && b.term.is_none() {
            return result;
        }
        let (x, y) = (self.term(a), self.term(b));
        let term = build(self, x, y);
        self.with_term(result, term)
    }

    /// The result has no provenance.
    #[inline]
    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        let result = a.like(op.apply(a.bits, b.bits, a.width));
        let mut result = self.combine(a, b, result, |this, x, y| this.cx.terms.binary(op, x, y));
        if result.uninit != 0 && a.width <= 64 {
            result.uninit &= uninit_bits(op, a, b);
        }
        result
    }

    #[inline]
    pub fn compare(&mut self, op: Compare, a: Value, b: Value) -> Value {
        let result = Value::truth(op.apply(a.bits, b.bits, a.width));
        let mut result = self.combine(a, b, result, |this, x, y| this.cx.terms.compare(op, x, y));
        if op == Compare::Equal && (a.u64() ^ b.u64()) & !(a.uninit | b.uninit) != 0 {
            result.uninit = 0;
        }
        result
    }

    #[inline]
    pub(crate) fn comparison(&mut self, op: Comparison, a: Value, b: Value) -> Value {
        let (op, a, b, negate) = match op {
            Comparison::Equal => (Compare::Equal, a, b, false),
            Comparison::NotEqual => (Compare::Equal, a, b, true),
            Comparison::SignedLess => (Compare::SignedLess, a, b, false),
            Comparison::SignedLessEqual => (Compare::SignedLess, b, a, true),
            Comparison::UnsignedLess => (Compare::UnsignedLess, a, b, false),
            Comparison::UnsignedLessEqual => (Compare::UnsignedLess, b, a, true),
            Comparison::FloatEqual => (Compare::FloatEqual, a, b, false),
            Comparison::FloatNotEqual => (Compare::FloatEqual, a, b, true),
            Comparison::FloatLess => (Compare::FloatLess, a, b, false),
            Comparison::FloatLessEqual => (Compare::FloatLessEqual, a, b, false),
        };
        let holds = self.compare(op, a, b);
        if negate { self.not(holds) } else { holds }
    }

    pub fn overflows(&mut self, op: Binary, is_signed: bool, a: Value, b: Value) -> Value {
        if a.width > 64 {
            return self.overflows_widest(op, is_signed, a, b);
        }
        let widen = |bits| if is_signed { signed(bits, a.width) as u128 } else { bits };
        let result = op.apply(widen(a.bits), widen(b.bits), 128) != widen(op.apply(a.bits, b.bits, a.width));
        self.combine(a, b, Value::truth(result), |this, x, y| this.cx.terms.overflows(op, is_signed, x, y))
    }

    /// No wider number can hold the exact result, so the wrapped one is compared with the operands.
    #[cold]
    fn overflows_widest(&mut self, op: Binary, is_signed: bool, a: Value, b: Value) -> Value {
        let (result, zero) = (self.binary(op, a, b), a.like(0));
        let less = if is_signed { Compare::SignedLess } else { Compare::UnsignedLess };
        if op != Binary::Mul {
            let (sum, part) = if op == Binary::Add { (result, a) } else { (a, result) };
            let (has_fallen, should_fall) = (self.compare(less, sum, part), self.compare(less, b, zero));
            return self.binary(Binary::Xor, has_fallen, should_fall);
        }
        let [x, y] = [a, b].map(|factor| {
            let half = self.resize(factor, 64, is_signed);
            let again = self.resize(half, factor.width, is_signed);
            self.compare(Compare::Equal, factor, again)
        });
        let (are_small, is_zero) = (self.and(x, y), self.is_zero(a));
        let quotient =
            self.binary(if is_signed { Binary::SignedDiv } else { Binary::UnsignedDiv }, result, a);
        let mut is_exact = self.compare(Compare::Equal, quotient, b);
        if is_signed {
            // The one product whose quotient overflows too.
            let is_minus_one = self.compare(Compare::Equal, a, a.like(u128::MAX));
            let is_least = self.compare(Compare::Equal, b, b.like(1 << 127));
            let both = self.and(is_minus_one, is_least);
            is_exact = self.ite(both, Value::truth(false), is_exact);
        }
        let is_plain = self.or(are_small, is_zero);
        let fits = self.or(is_plain, is_exact);
        self.not(fits)
    }

    pub fn add(&mut self, a: Value, b: Value) -> Value {
        self.binary(Binary::Add, a, b)
    }

    pub fn sub(&mut self, a: Value, b: Value) -> Value {
        self.binary(Binary::Sub, a, b)
    }

    pub fn plus(&mut self, a: Value, amount: i64) -> Value {
        self.add(a, a.like(amount as u128))
    }

    pub fn times(&mut self, a: Value, factor: u64) -> Value {
        self.binary(Binary::Mul, a, a.like(factor.into()))
    }

    /// `count * unit`, or a size that nothing has if that wraps.
    pub fn bytes(&mut self, count: Value, unit: Value) -> Value {
        let (wraps, product) =
            (self.overflows(Binary::Mul, false, count, unit), self.binary(Binary::Mul, count, unit));
        let wraps = self.settle(wraps);
        self.ite(wraps, Value::word(u64::MAX), product)
    }

    /// The pointer, moved by so many characters.
    pub fn skip(&mut self, pointer: Value, count: Value, unit: u64) -> Value {
        let bytes = self.times(count, unit);
        self.advance(pointer, bytes)
    }

    /// The pointer, moved by so many bytes.
    pub fn advance(&mut self, pointer: Value, bytes: Value) -> Value {
        let provenance = match (pointer.provenance, bytes.provenance) {
            (_, Provenance::Distance) => Provenance::None,
            (Provenance::None, Provenance::None) if pointer.known() == Some(0) => Provenance::Null,
            (
                Provenance::None | Provenance::Null,
                provenance @ (Provenance::Object(_) | Provenance::Member(..)),
            ) => provenance,
            (provenance, _) => provenance,
        };
        Value { provenance, ..self.add(pointer, bytes) }
    }

    pub fn equal(&mut self, a: Value, b: Value) -> Value {
        self.compare(Compare::Equal, a, b)
    }

    pub fn is(&mut self, a: Value, constant: impl Into<u128>) -> Value {
        self.equal(a, a.like(constant.into()))
    }

    pub fn is_zero(&mut self, a: Value) -> Value {
        self.is(a, 0u8)
    }

    pub fn nonzero(&mut self, a: Value) -> Value {
        let zero = self.is_zero(a);
        self.not(zero)
    }

    pub fn below(&mut self, a: Value, b: Value) -> Value {
        self.compare(Compare::UnsignedLess, a, b)
    }

    pub fn at_most(&mut self, a: Value, b: Value) -> Value {
        let above = self.below(b, a);
        self.not(above)
    }

    pub fn is_negative(&mut self, a: Value) -> Value {
        self.compare(Compare::SignedLess, a, a.like(0))
    }

    pub fn min(&mut self, a: Value, b: Value) -> Value {
        let less = self.below(a, b);
        let less = self.settle(less);
        self.ite(less, a, b)
    }

    pub fn member(&mut self, a: Value, set: &ValueSet) -> Value {
        self.combine(a, a, Value::truth(set.contains(a.u64())), |this, x, _| this.cx.terms.member(x, set))
    }

    pub fn not(&mut self, a: Value) -> Value {
        let term = a.term.map(|term| self.cx.terms.not(term));
        Value { bits: !a.bits & mask(a.width), term, provenance: Provenance::None, ..a }
    }

    pub fn and(&mut self, a: Value, b: Value) -> Value {
        self.binary(Binary::And, a, b)
    }

    pub fn or(&mut self, a: Value, b: Value) -> Value {
        self.binary(Binary::Or, a, b)
    }

    pub fn ite(&mut self, condition: Value, a: Value, b: Value) -> Value {
        let chosen = if condition.holds() { a } else { b };
        let chosen = Value { guessed: condition.guessed | a.guessed | b.guessed, ..chosen };
        let Some(condition) = condition.term else { return chosen };
        let (x, y) = (self.term(a), self.term(b));
        let term = self.cx.terms.ite(condition, x, y);
        self.with_term(chosen, term)
    }

    /// As [`Self::ite`], for a choice that its reader had better resolve by a decision.
    pub fn guarded(&mut self, condition: Value, a: Value, b: Value) -> Value {
        let chosen = Value { guessed: a.guessed | b.guessed, ..if condition.holds() { a } else { b } };
        let Some(condition) = condition.term else { return chosen };
        let (x, y) = (self.term(a), self.term(b));
        let term = self.cx.terms.guarded(condition, x, y);
        self.with_term(chosen, term)
    }

    pub fn extract(&mut self, a: Value, low: u32, width: u32) -> Value {
        let uninit = if a.width > 64 { a.uninit } else { a.uninit >> low } & mask(width) as u64;
        let result = Value { uninit, guessed: a.guessed, ..Value::new(a.bits >> low, width) };
        a.term.map_or(result, |term| {
            let term = self.cx.terms.extract(term, low, width);
            self.with_term(result, term)
        })
    }

    pub fn resize(&mut self, a: Value, width: u32, is_signed: bool) -> Value {
        if width <= a.width {
            return if width == a.width { a } else { self.extract(a, 0, width) };
        }
        let extend = |bits| if is_signed { signed(bits, a.width) as u128 } else { bits };
        let uninit = (extend(a.uninit.into()) & mask(width)) as u64;
        let term = a.term.map(|term| self.cx.terms.resize(term, width, is_signed));
        Value { term, uninit, guessed: a.guessed, ..Value::new(extend(a.bits), width) }
    }

    pub fn convert(&mut self, op: Convert, a: Value, width: u32) -> Value {
        let result = Value::new(op.apply(a.bits, a.width, width), width);
        self.combine(a, a, result, |this, x, _| this.cx.terms.convert(op, x, width))
    }

    pub fn swap_bytes(&mut self, a: Value) -> Value {
        let result = a.like(a.bits.swap_bytes() >> (128 - a.width));
        self.combine(a, a, result, |this, x, _| {
            let terms = &mut this.cx.terms;
            let lowest = terms.extract(x, 0, 8);
            (8..a.width).step_by(8).fold(lowest, |high, at| {
                let byte = terms.extract(x, at, 8);
                terms.concat(high, byte)
            })
        })
    }
}

/// Which bits of a result rest on uninitialised ones. Bit-fields are set by masks, so these must be exact.
fn uninit_bits(op: Binary, a: Value, b: Value) -> u64 {
    let either = a.uninit | b.uninit;
    let may_be = |value: Value, ones: bool| match value.term {
        Some(_) => u64::MAX,
        None => value.uninit | if ones { value.u64() } else { !value.u64() },
    };
    match op {
        Binary::And => either & may_be(a, true) & may_be(b, true),
        Binary::Or => either & may_be(a, false) & may_be(b, false),
        Binary::Xor => either,
        Binary::Add | Binary::Sub | Binary::Mul => either | either.wrapping_neg(),
        Binary::ShiftLeft | Binary::UnsignedShiftRight | Binary::SignedShiftRight if b.uninit == 0 => {
            op.apply(a.uninit.into(), b.bits, a.width) as u64
        }
        _ => u64::MAX,
    }
}

#[inline]
pub(crate) fn operator(op: BinaryOp) -> Binary {
    match op {
        BinaryOp::Add(_) => Binary::Add,
        BinaryOp::Sub(_) => Binary::Sub,
        BinaryOp::Mul(_) => Binary::Mul,
        BinaryOp::SignedDiv => Binary::SignedDiv,
        BinaryOp::UnsignedDiv => Binary::UnsignedDiv,
        BinaryOp::SignedRem => Binary::SignedRem,
        BinaryOp::UnsignedRem => Binary::UnsignedRem,
        BinaryOp::And => Binary::And,
        BinaryOp::Or => Binary::Or,
        BinaryOp::Xor => Binary::Xor,
        BinaryOp::ShiftLeft => Binary::ShiftLeft,
        BinaryOp::SignedShiftRight => Binary::SignedShiftRight,
        BinaryOp::UnsignedShiftRight => Binary::UnsignedShiftRight,
        BinaryOp::FloatAdd => Binary::FloatAdd,
        BinaryOp::FloatSub => Binary::FloatSub,
        BinaryOp::FloatMul => Binary::FloatMul,
        BinaryOp::FloatDiv => Binary::FloatDiv,
    }
}
