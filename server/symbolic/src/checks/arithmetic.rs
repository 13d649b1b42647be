//! `division-by-zero` and `integer-overflow`, and their opt-in kin for legal C: `unsigned-wrap`,
//! `lossy-conversion` and `float-division-by-zero`.
//!
//! ```c
//! return 1000 / (count - 77);
//! ```

use ir::{BinaryOp, Check, Overflow};
use solver::{Binary, Compare};

use crate::Step;
use crate::machine::Machine;
use crate::value::Value;

impl Machine<'_, '_> {
    #[inline]
    pub(crate) fn check_arithmetic(&mut self, op: BinaryOp, a: Value, b: Value) -> Step {
        match op {
            BinaryOp::Add(overflow) => self.check_overflow(Binary::Add, overflow, a, b),
            BinaryOp::Sub(overflow) => self.check_overflow(Binary::Sub, overflow, a, b),
            BinaryOp::Mul(overflow) => self.check_overflow(Binary::Mul, overflow, a, b),
            BinaryOp::SignedDiv | BinaryOp::SignedRem => self.check_division(true, a, b),
            BinaryOp::UnsignedDiv | BinaryOp::UnsignedRem => self.check_division(false, a, b),
            BinaryOp::FloatDiv if self.site().checks.contains(Check::FloatDivisionByZero) => {
                let is_zero = self.compare(Compare::FloatEqual, b, b.like(0));
                if self.fails(Check::FloatDivisionByZero, is_zero)? {
                    return Err(self.fail(
                        Check::FloatDivisionByZero,
                        369,
                        "divides a floating-point number by zero",
                    ));
                }
                Ok(())
            }
            _ => Ok(()),
        }
    }

    #[inline]
    fn check_overflow(&mut self, op: Binary, overflow: Overflow, a: Value, b: Value) -> Step {
        let is_signed = overflow == Overflow::Undefined;
        let check = if is_signed { Check::IntegerOverflow } else { Check::UnsignedWrap };
        if overflow == Overflow::Ignored
            || !self.site().checks.contains(check)
            || a.width > 64
            || a.unset | b.unset != 0
        {
            return Ok(());
        }
        let overflows = self.overflows(op, is_signed, a, b);
        if !self.fails(check, overflows)? {
            return Ok(());
        }
        let number = |value: Value| if is_signed { i128::from(value.i64()) } else { value.bits as i128 };
        let (x, y) = (number(a), number(b));
        let (sign, exact) = match op {
            Binary::Add => ('+', x + y),
            Binary::Sub => ('-', x - y),
            _ => ('*', x.saturating_mul(y)),
        };
        let kind = if is_signed { "a signed" } else { "an unsigned" };
        let message = format!("{x} {sign} {y} does not fit in {kind} integer of {} bits", a.width);
        Err(self.fail(check, if exact < 0 { 191 } else { 190 }, message))
    }

    fn check_division(&mut self, is_signed: bool, a: Value, b: Value) -> Step {
        self.check_set(b, "is the divisor here")?;
        let is_zero = self.is_zero(b);
        if self.fails(Check::DivisionByZero, is_zero)? {
            return Err(self.fail(Check::DivisionByZero, 369, "divides by zero"));
        }
        if is_signed {
            let (is_least, is_minus_one) = (self.is(a, 1u128 << (a.width - 1)), self.is(b, u128::MAX));
            let overflows = self.and(is_least, is_minus_one);
            if self.fails(Check::IntegerOverflow, overflows)? {
                let least = solver::signed(a.bits, a.width);
                let message = format!("{least} / -1 does not fit in a signed integer of {} bits", a.width);
                return Err(self.fail(Check::IntegerOverflow, 190, message));
            }
        }
        Ok(())
    }

    /// Each value comes with whether its type is signed.
    pub(crate) fn check_conversion(&mut self, from: (Value, bool), to: (Value, bool)) -> Step {
        if !self.site().checks.contains(Check::LossyConversion) || from.0.width > 64 || from.0.unset != 0 {
            return Ok(());
        }
        let kept = if to.0.width - u32::from(to.1) >= from.0.width - u32::from(from.1) {
            from.0.width - 1
        } else {
            to.0.width - u32::from(to.1)
        };
        let (mut value, mut span) = (from.0, (1u128 << kept) - 1);
        if from.1 && to.1 {
            (value, span) = (self.add(value, value.like(1 << kept)), 2 * span + 1);
        }
        let changes = self.below(value.like(span), value);
        if !self.fails(Check::LossyConversion, changes)? {
            return Ok(());
        }
        let number = |(value, is_signed): (Value, bool)| {
            if is_signed { i128::from(value.i64()) } else { value.bits as i128 }
        };
        Err(self.fail(
            Check::LossyConversion,
            197,
            format!("the conversion turns {} into {}", number(from), number(to)),
        ))
    }
}
