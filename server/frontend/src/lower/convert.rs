//! Conversions between types.

use ir::{Architecture, BinaryOp, Cast, Comparison, Interval, Operand, Overflow, Raw, Rvalue, Ty};

use super::emit::int;
use super::{Lowering, Value};
use crate::syntax::ast::{At, Result};
use crate::types::{Kind, Rank, Type};

impl Lowering<'_> {
    /// As a cast does it.
    pub(super) fn convert(&mut self, value: Value, to: Type, at: At) -> Result<Value> {
        let (a, signed) = (value.operand, self.types.is_signed(value.ty));
        let operand = match (self.types.kind(value.ty), self.types.kind(to)) {
            (_, Kind::Void) => return Ok(self.nothing()),
            (Kind::Opaque { what, .. }, _) | (_, Kind::Opaque { what, .. }) => return at.unsupported(what),
            (from, to) if from == to => a,
            (_, Kind::Int { rank: Rank::Bool, .. }) => {
                let truth = self.test(value, true, at)?;
                self.resize(truth, false, Ty::I8, at)
            }
            (Kind::Int { .. }, Kind::Int { rank, .. }) => self.resize(a, signed, rank.ty(), at),
            (Kind::Int { .. }, Kind::Pointer(_)) if self.types.abi.is_narrow() => {
                let word = self.resize(a, signed, Ty::I32, at);
                self.resize(word, false, Ty::Ptr, at)
            }
            (Kind::Int { .. }, Kind::Pointer(_)) => self.resize(a, signed, Ty::Ptr, at),
            (Kind::Pointer(_), Kind::Int { rank, .. }) => {
                let whole = self.widen(a, Ty::I64, at);
                let whole = self.resize(whole, false, self.types.abi.word(), at);
                self.resize(whole, true, rank.ty(), at)
            }
            (Kind::Pointer(from), Kind::Pointer(to)) => match (self.types.kind(from), self.types.kind(to)) {
                (from, to @ Kind::Record(_)) if from != to => self.widen(a, Ty::Ptr, at),
                _ => a,
            },
            (Kind::Int { .. }, Kind::Float(ty)) => {
                self.cast(if signed { Cast::SignedToFloat } else { Cast::UnsignedToFloat }, a, ty, at)
            }
            (Kind::Float(_), Kind::Int { rank, signed }) => self.make_integer(a, signed, rank.ty(), at),
            (Kind::Float(_), Kind::Float(ty)) => self.cast(Cast::FloatToFloat, a, ty, at),
            (_, Kind::Record(id)) if self.types.record(id).is_union => {
                let slot = Operand::Slot(self.temporary_slot(to, at)?);
                self.push(ir::Op::Zero { address: slot, size: self.fixed_size(to, at)? }, at);
                self.store(super::place::Located::memory(value.ty, slot), value, at)?;
                slot
            }
            _ => return at.unsupported("a conversion between these types"),
        };
        Ok(Value { ty: self.types.unqualified(to), operand })
    }

    /// ARM and RISC-V give the nearest integer for a float that does not fit. They convert to at least 32 bits.
    fn make_integer(&mut self, a: Operand, signed: bool, to: Ty, at: At) -> Operand {
        let (cast, machine) =
            (if signed { Cast::FloatToSigned } else { Cast::FloatToUnsigned }, self.types.abi.architecture);
        if matches!(machine, Architecture::Host | Architecture::I386)
            || to == Ty::I128
            || matches!(a, Operand::Const(..))
        {
            return self.cast(cast, a, to, at);
        }
        let ty = if to == Ty::I64 { to } else { Ty::I32 };
        let Interval { low, high } = Interval::of(ty, signed);
        let [least, beyond] =
            [low, high + 1].map(|own| self.cast(Cast::SignedToFloat, int(own, Ty::I128), self.ty(a), at));
        let for_nan = if matches!(machine, Architecture::Arm | Architecture::Aarch64) { 0 } else { high };
        let limits = [
            (self.compare(Comparison::FloatLess, a, least, at), low),
            (self.compare(Comparison::FloatLessEqual, beyond, a, at), high),
            (self.compare(Comparison::FloatNotEqual, a, a, at), for_nan),
        ];
        let mut whole = self.cast(cast, a, ty, at);
        for (holds, limit) in limits {
            let holds = self.resize(holds, false, ty, at);
            let mask = self.binary(BinaryOp::Sub(Overflow::Ignored), int(0, ty), holds, at);
            let difference = self.binary(BinaryOp::Xor, whole, int(limit, ty), at);
            let change = self.binary(BinaryOp::And, difference, mask, at);
            whole = self.binary(BinaryOp::Xor, whole, change, at);
        }
        self.resize(whole, signed, to, at)
    }

    /// As an assignment does it.
    pub(super) fn coerce(&mut self, value: Value, to: Type, at: At) -> Result<Value> {
        if let (Kind::Int { rank: from, signed: from_signed }, Kind::Int { rank, signed: to_signed }) =
            (self.types.kind(value.ty), self.types.kind(to))
            && from.min(rank) != Rank::Bool
            && (rank.ty().bytes() < from.ty().bytes() || rank.ty() == from.ty() && from_signed != to_signed)
        {
            let operand = self.cast(Cast::Lossy { from_signed, to_signed }, value.operand, rank.ty(), at);
            return Ok(Value { ty: self.types.unqualified(to), operand });
        }
        self.convert(value, to, at)
    }

    fn widen(&mut self, pointer: Operand, ty: Ty, at: At) -> Operand {
        if matches!(pointer, Operand::Reg(_)) { self.assign(ty, Rvalue::Widen(pointer), at) } else { pointer }
    }

    pub(super) fn promote(&mut self, value: Value, at: At) -> Result<Value> {
        self.convert(value, self.types.promoted(value.ty), at)
    }

    /// The `int` that says whether the value's truth is `wanted`.
    pub(super) fn test(&mut self, value: Value, wanted: bool, at: At) -> Result<Operand> {
        let Some(ty) = self.types.scalar(value.ty) else { return at.unsupported("a condition of this type") };
        let op = match (ty.is_float(), wanted) {
            (true, true) => Comparison::FloatNotEqual,
            (true, false) => Comparison::FloatEqual,
            (false, true) => Comparison::NotEqual,
            (false, false) => Comparison::Equal,
        };
        Ok(self.compare(op, value.operand, Operand::Const(Raw(0), ty), at))
    }
}
