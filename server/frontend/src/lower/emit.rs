//! Emits single instructions, and folds those whose operands are constants.

use ir::{BinaryOp, Cast, Comparison, Op, Operand, Raw, RegId, Rvalue, Slot, SlotId, Ty, UnaryOp, Variable};

use super::{Lowering, Value, fold};
use crate::lower::context::Mode;
use crate::syntax::ast::{At, Expr, Result, Word};
use crate::types::{Kind, Length, Type};

pub fn int(value: i128, ty: Ty) -> Operand {
    Operand::Const(Raw(fold::truncate(value as u128, ty)), ty)
}

impl<'a> Lowering<'a> {
    pub(super) fn push(&mut self, op: Op, at: At) {
        let span = self.span(at);
        self.frame.code.push(op, span);
    }

    /// Emits an instruction that defines a new temporary.
    pub(super) fn define(&mut self, ty: Ty, at: At, op: impl FnOnce(RegId) -> Op) -> Operand {
        let to = self.frame.code.temporary(ty);
        self.push(op(to), at);
        self.frame.code.fresh = Some(to);
        Operand::Reg(to)
    }

    pub(super) fn assign(&mut self, ty: Ty, value: Rvalue, at: At) -> Operand {
        self.define(ty, at, |to| Op::Assign { to, value })
    }

    pub(super) fn set(&mut self, to: RegId, value: Operand, at: At) {
        if !self.frame.code.redirect(value, to) {
            self.push(Op::Assign { to, value: Rvalue::Use(value) }, at);
        }
    }

    pub(super) fn ty(&self, operand: Operand) -> Ty {
        self.frame.code.type_of(operand)
    }

    pub(super) fn constant(&self, value: i128, ty: Type) -> Value {
        Value { ty, operand: int(value, self.types.scalar(ty).unwrap_or(Ty::I32)) }
    }

    pub(super) fn nothing(&self) -> Value {
        self.constant(0, Type::VOID)
    }

    pub(super) fn unary(&mut self, op: UnaryOp, a: Operand, at: At) -> Operand {
        match a {
            Operand::Const(Raw(a), ty) => Operand::Const(Raw(fold::unary(op, a, ty)), ty),
            _ => self.assign(self.ty(a), Rvalue::Unary(op, a), at),
        }
    }

    pub(super) fn binary(&mut self, op: BinaryOp, a: Operand, b: Operand, at: At) -> Operand {
        let ty = if self.ty(a) == Ty::Ptr { Ty::I64 } else { self.ty(a) };
        match (op, a, b) {
            (_, Operand::Const(a, _), Operand::Const(b, _))
                if self.frame.mode != Mode::Run || !fold::overflows(op, a.get(), b.get(), ty) =>
            {
                if let Some(bits) = fold::binary(op, a.get(), b.get(), ty) {
                    return Operand::Const(Raw(bits), ty);
                }
            }
            (BinaryOp::Mul(_) | BinaryOp::SignedDiv, _, Operand::Const(Raw(1), _))
            | (
                BinaryOp::Or | BinaryOp::ShiftLeft | BinaryOp::UnsignedShiftRight,
                _,
                Operand::Const(Raw(0), _),
            )
            | (BinaryOp::SignedShiftRight, _, Operand::Const(Raw(0), _)) => return a,
            (BinaryOp::Or, Operand::Const(Raw(0), _), _) => return b,
            _ => {}
        }
        self.assign(ty, Rvalue::Binary(op, a, b), at)
    }

    pub(super) fn compare(&mut self, op: Comparison, a: Operand, b: Operand, at: At) -> Operand {
        match (a, b) {
            (Operand::Const(Raw(a), ty), Operand::Const(Raw(b), _)) => {
                int(fold::compare(op, a, b, ty).into(), Ty::I32)
            }
            _ => self.assign(Ty::I32, Rvalue::Compare(op, a, b), at),
        }
    }

    pub(super) fn cast(&mut self, op: Cast, a: Operand, to: Ty, at: At) -> Operand {
        match a {
            Operand::Const(Raw(a), from) => Operand::Const(Raw(fold::cast(op, a, from, to)), to),
            _ => self.assign(to, Rvalue::Cast(op, a), at),
        }
    }

    /// Changes the width of an integer.
    pub(super) fn resize(&mut self, a: Operand, signed: bool, to: Ty, at: At) -> Operand {
        match (self.ty(a).bytes().cmp(&to.bytes()), a) {
            (std::cmp::Ordering::Equal, Operand::Const(Raw(bits), _)) => Operand::Const(Raw(bits), to),
            (std::cmp::Ordering::Equal, _) => a,
            (std::cmp::Ordering::Greater, _) => self.cast(Cast::Truncate, a, to, at),
            _ => self.cast(if signed { Cast::SignExtend } else { Cast::ZeroExtend }, a, to, at),
        }
    }

    pub(super) fn offset(&mut self, base: Operand, index: Operand, scale: i64, at: At) -> Operand {
        match (base, index) {
            (_, Operand::Const(Raw(0), _)) => base,
            (Operand::Const(Raw(base), _), Operand::Const(Raw(index), _)) => {
                int((base as i64).wrapping_add((index as i64).wrapping_mul(scale)).into(), Ty::Ptr)
            }
            _ => self.assign(Ty::Ptr, Rvalue::Offset { base, index, scale }, at),
        }
    }

    pub(super) fn displace(&mut self, base: Operand, bytes: u64, at: At) -> Operand {
        self.offset(base, int(bytes.into(), Ty::I64), 1, at)
    }

    pub(super) fn size_of(&self, ty: Type, at: At) -> Result<Operand> {
        match (self.types.kind(ty), self.types.size(ty)) {
            (Kind::Array(_, Length::Variable(bytes)), _) if bytes.index() < self.frame.code.regs.len() => {
                Ok(Operand::Reg(bytes))
            }
            (_, Some(size)) => Ok(int(size.into(), Ty::I64)),
            _ => at.unsupported("a type of unknown size"),
        }
    }

    pub(super) fn fixed_size(&self, ty: Type, at: At) -> Result<u64> {
        self.types.size(ty).map_or_else(|| at.unsupported("a type of unknown size"), Ok)
    }

    /// An array of unknown length gets its size from its initialiser.
    pub(super) fn slot(&mut self, name: Word, ty: Type, align: Option<u32>) -> Result<SlotId> {
        let is_open = matches!(self.types.kind(ty), Kind::Array(_, Length::Unknown));
        let size = if is_open { 0 } else { self.fixed_size(ty, name.at)? };
        let variable = Variable { name: name.text.to_owned(), ty: ty.id(), span: self.span(name.at) };
        self.frame.code.slots.push(Slot {
            size,
            is_brief: false,
            align: self.types.align(ty).max(align.unwrap_or(1)),
            variable,
        });
        Ok(SlotId::new(self.frame.code.slots.len() - 1))
    }

    pub(super) fn temporary_slot(&mut self, ty: Type, at: At) -> Result<SlotId> {
        self.slot(Word { text: "", at }, ty, None)
    }

    /// Runs `work` for its types and constants, and throws its code away.
    pub(super) fn unevaluated<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let mode = if self.frame.mode == Mode::Static { Mode::Static } else { Mode::Unevaluated };
        self.in_mode(mode, work)
    }

    pub(super) fn in_mode<T>(&mut self, mode: Mode, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let (regs, slots) = (self.frame.code.regs.len(), self.frame.code.slots.len());
        let blocks = self.frame.code.take_blocks();
        let outer = std::mem::replace(&mut self.frame.mode, mode);
        let result = work(self);
        self.frame.mode = outer;
        self.frame.code.restore_blocks(blocks);
        self.frame.code.regs.truncate(regs);
        self.frame.code.slots.truncate(slots);
        result
    }

    pub(super) fn known(&self, value: Value) -> Option<i128> {
        match value.operand {
            Operand::Const(bits, ty) if self.types.is_signed(value.ty) => Some(ty.signed(bits.get())),
            Operand::Const(bits, ty) if !ty.is_float() => Some(bits.get() as i128),
            _ => None,
        }
    }

    /// The value of an integer constant expression.
    pub(super) fn integer(&mut self, expr: &Expr<'a>) -> Result<i128> {
        let value = self.in_mode(Mode::Static, |this| this.value(expr))?;
        self.known(value).map_or_else(|| expr.at.unsupported("a constant that cannot be computed"), Ok)
    }
}
