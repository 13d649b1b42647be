//! Arithmetic, comparison and assignment operators.

use ir::{Atomic, BinaryOp, Comparison, Operand, Ordering, Overflow, Raw, Rvalue, Ty, UnaryOp};

use super::emit::int;
use super::place::{Located, Place};
use super::{Lowering, Value};
use crate::syntax::ast::*;
use crate::types::{Kind, Type};

impl<'a> Lowering<'a> {
    fn overflow(&self, ty: Type) -> Overflow {
        if self.types.is_signed(ty) && !self.frame.wraps {
            Overflow::Undefined
        } else if self.frame.means_to_wrap {
            Overflow::Ignored
        } else {
            Overflow::Wraps
        }
    }

    pub(super) fn operate_on_one(&mut self, operator: &str, value: Value, at: At) -> Result<Value> {
        if operator == "!" {
            return Ok(Value { ty: Type::INT, operand: self.test(value, false, at)? });
        }
        let Value { ty, operand } = self.promote(value, at)?;
        let operand = match (operator, self.types.kind(ty)) {
            ("+", Kind::Int { .. } | Kind::Float(_)) => operand,
            ("~", Kind::Int { .. }) => self.unary(UnaryOp::Not, operand, at),
            ("-", Kind::Float(_)) => self.unary(UnaryOp::FloatNegate, operand, at),
            ("-", Kind::Int { rank, signed }) => {
                // Whoever negates an unsigned number means it to wrap.
                let overflow = if signed { self.overflow(ty) } else { Overflow::Ignored };
                self.binary(BinaryOp::Sub(overflow), int(0, rank.ty()), operand, at)
            }
            _ => return at.unsupported(format!("`{operator}` on this type")),
        };
        Ok(Value { ty, operand })
    }

    pub(super) fn operate(&mut self, operator: &str, a: Value, b: Value, at: At) -> Result<Value> {
        match (operator, self.types.pointee(a.ty), self.types.pointee(b.ty)) {
            ("<" | ">" | "<=" | ">=" | "==" | "!=", ..) => return self.relation(operator, a, b, at),
            ("+" | "-", Some(element), None) => return self.advance(a, element, b, operator == "-", at),
            ("+", None, Some(element)) => return self.advance(b, element, a, false, at),
            ("-", Some(element), Some(_)) => {
                let bytes = self.binary(BinaryOp::Sub(Overflow::Ignored), a.operand, b.operand, at);
                let each = self.size_of(element, at)?;
                let [bytes, each] =
                    [bytes, each].map(|own| self.resize(own, true, self.types.abi.word(), at));
                return Ok(Value {
                    ty: self.types.difference(),
                    operand: self.binary(BinaryOp::SignedDiv, bytes, each, at),
                });
            }
            _ => {}
        }
        let is_shift = matches!(operator, "<<" | ">>");
        let Some(ty) = self.types.common(a.ty, if is_shift { a.ty } else { b.ty }) else {
            return at.unsupported(format!("`{operator}` on these types"));
        };
        let a = self.coerce(a, ty, at)?;
        if is_shift && self.types.is_integer(b.ty) && self.ty(b.operand).bits() > self.ty(a.operand).bits() {
            // The count loses its high bits below. This shift is there to be checked with them.
            self.binary(BinaryOp::ShiftLeft, Operand::Const(Raw(0), self.ty(b.operand)), b.operand, at);
        }
        let b = if is_shift { self.convert(b, ty, at)? } else { self.coerce(b, ty, at)? };
        let (overflow, signed) = (self.overflow(ty), self.types.is_signed(ty));
        let op = match (operator, self.types.is_integer(ty)) {
            ("+", false) => BinaryOp::FloatAdd,
            ("-", false) => BinaryOp::FloatSub,
            ("*", false) => BinaryOp::FloatMul,
            ("/", false) => BinaryOp::FloatDiv,
            (_, false) => return at.unsupported(format!("`{operator}` on floats")),
            ("+", _) => BinaryOp::Add(overflow),
            ("-", _) => BinaryOp::Sub(overflow),
            ("*", _) => BinaryOp::Mul(overflow),
            ("/", _) if signed => BinaryOp::SignedDiv,
            ("/", _) => BinaryOp::UnsignedDiv,
            ("%", _) if signed => BinaryOp::SignedRem,
            ("%", _) => BinaryOp::UnsignedRem,
            ("&", _) => BinaryOp::And,
            ("|", _) => BinaryOp::Or,
            ("^", _) => BinaryOp::Xor,
            ("<<", _) => BinaryOp::ShiftLeft,
            _ if signed => BinaryOp::SignedShiftRight,
            _ => BinaryOp::UnsignedShiftRight,
        };
        Ok(Value { ty, operand: self.binary(op, a.operand, b.operand, at) })
    }

    fn advance(&mut self, pointer: Value, element: Type, count: Value, back: bool, at: At) -> Result<Value> {
        let count = self.convert(count, Type::LONG, at)?.operand;
        let count = self.resize(count, true, Ty::I64, at);
        let (index, scale) = match self.size_of(element, at)? {
            Operand::Const(Raw(size), _) => (count, size as i64),
            size => (self.binary(BinaryOp::Mul(Overflow::Ignored), count, size, at), 1),
        };
        let scale = if back { scale.wrapping_neg() } else { scale };
        Ok(Value { ty: pointer.ty, operand: self.offset(pointer.operand, index, scale, at) })
    }

    fn relation(&mut self, operator: &str, a: Value, b: Value, at: At) -> Result<Value> {
        let ty = self.types.common(a.ty, b.ty).unwrap_or(Type::ADDRESS);
        let (a, b) = (self.coerce(a, ty, at)?.operand, self.coerce(b, ty, at)?.operand);
        let (is_float, signed) = (self.ty(a).is_float(), self.types.is_signed(ty));
        let op = match operator {
            "==" if is_float => Comparison::FloatEqual,
            "==" => Comparison::Equal,
            "!=" if is_float => Comparison::FloatNotEqual,
            "!=" => Comparison::NotEqual,
            "<" | ">" if is_float => Comparison::FloatLess,
            "<" | ">" if signed => Comparison::SignedLess,
            "<" | ">" => Comparison::UnsignedLess,
            _ if is_float => Comparison::FloatLessEqual,
            _ if signed => Comparison::SignedLessEqual,
            _ => Comparison::UnsignedLessEqual,
        };
        let (a, b) = if operator.starts_with('>') { (b, a) } else { (a, b) };
        Ok(Value { ty: Type::INT, operand: self.compare(op, a, b, at) })
    }

    /// Gives the place and the value stored, which a bit-field may not hold in full.
    pub(super) fn assignment(
        &mut self,
        operator: &str,
        left: &Expr<'a>,
        right: &Expr<'a>,
        at: At,
    ) -> Result<(Place, Value)> {
        // C leaves the order open, and programs come to rely on their compiler's.
        let is_call = matches!(right.kind, ExprKind::Call(..));
        let (object, mut value) = if operator.is_empty() && is_call && !self.tokens.dialect.clang {
            (self.locate(left)?, self.value(right)?)
        } else {
            let value = self.value(right)?;
            (self.locate(left)?, value)
        };
        if operator.is_empty() {
            value = self.coerce(value, object.ty, at)?;
            return Ok((object.place, self.store(object, value, left.at)?));
        }
        let old = self.load_for_update(object, left.at)?;
        value = self.operate(operator, old, value, at)?;
        Ok((object.place, self.update(object, value, at, left.at)?))
    }

    fn load_for_update(&mut self, object: Located, at: At) -> Result<Value> {
        match self.is_indivisible(object) {
            true => self.load_atomically(object, (Atomic::Update, Ordering::Sequential), at),
            false => self.load(object, at),
        }
    }

    fn update(&mut self, object: Located, value: Value, whole: At, access: At) -> Result<Value> {
        let value = self.coerce(value, object.ty, whole)?;
        match self.is_indivisible(object) {
            true => self.store_atomically(object, value, (Atomic::Commit, Ordering::Sequential), access),
            false => self.store(object, value, access),
        }
    }

    /// `++` and `--`.
    pub(super) fn step(
        &mut self,
        operator: &str,
        operand: &Expr<'a>,
        gives_old: bool,
        at: At,
    ) -> Result<Value> {
        let object = self.locate(operand)?;
        let mut old = self.load_for_update(object, operand.at)?;
        if gives_old && let Place::Register(_) = object.place {
            old.operand = self.assign(self.ty(old.operand), Rvalue::Use(old.operand), at);
        }
        let new = self.operate(&operator[..1], old, Value { ty: Type::INT, operand: int(1, Ty::I32) }, at)?;
        let new = self.update(object, new, at, operand.at)?;
        Ok(match object.place {
            _ if gives_old => old,
            Place::Bits(_, bits) => self.fitted(new, bits.width, at),
            _ => new,
        })
    }
}
