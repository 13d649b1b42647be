//! Reads and writes objects: registers, memory and bit-fields.

use ir::{Atomic, BinaryOp, Member, Op, Operand, Ordering, Raw, RegId, Rvalue, Ty, Variable};

use super::emit::int;
use super::{Lowering, Value};
use crate::lower::context::Mode;
use crate::syntax::ast::{At, Result};
use crate::types::{Bits, Field, Kind, Length, Rank, Type};

/// A constant address below this is an offset, as in `offsetof`.
const FIRST_DEVICE: u128 = 1 << 16;

#[derive(Clone, Copy)]
pub enum Place {
    /// No object: a scalar that is already computed.
    Value(Operand),
    Register(RegId),
    Memory(Operand),
    /// An array that is a member of a struct or a row of a grid, and bounds the pointers into it.
    Array {
        address: Operand,
        declared: ir::Span,
        is_last: bool,
    },
    Bits(Operand, Bits),
}

#[derive(Clone, Copy)]
pub struct Located {
    pub ty: Type,
    pub place: Place,
}

impl Located {
    pub fn memory(ty: Type, address: Operand) -> Located {
        Located { ty, place: Place::Memory(address) }
    }
}

/// One access to part of a bit-field. No access touches a byte that the field has no bit in.
struct Piece {
    offset: u64,
    ty: Ty,
    /// Where the part lies in the access, and where in the field.
    shift: u32,
    position: u32,
    width: u32,
}

fn pieces(Bits { first, width }: Bits) -> Vec<Piece> {
    let (mut pieces, mut offset, mut position) = (Vec::new(), 0, 0);
    while position < width {
        let left = (first + width).div_ceil(8) - offset;
        let ty = [Ty::I64, Ty::I32, Ty::I16].into_iter().find(|ty| ty.bytes() <= left).unwrap_or(Ty::I8);
        let shift = if offset == 0 { first } else { 0 };
        let part = (ty.bits() - shift).min(width - position);
        pieces.push(Piece { offset: offset.into(), ty, shift, position, width: part });
        (offset, position) = (offset + ty.bytes(), position + part);
    }
    pieces
}

impl<'a> Lowering<'a> {
    pub(super) fn located(&self, value: Value) -> Located {
        let is_record = matches!(self.types.kind(value.ty), Kind::Record(_));
        Located {
            ty: value.ty,
            place: if is_record { Place::Memory(value.operand) } else { Place::Value(value.operand) },
        }
    }

    pub(super) fn address(&self, object: Located, at: At) -> Result<Operand> {
        match object.place {
            Place::Memory(address) | Place::Array { address, .. } => Ok(address),
            _ => at.unsupported("the address of this expression"),
        }
    }

    /// A member with its offset from the start of `ty`, and, unless a union holds it, whether it is the last.
    pub(super) fn field(&self, ty: Type, name: &str, at: At) -> Result<(Field<'a>, Option<bool>)> {
        let Kind::Record(id) = self.types.kind(ty) else {
            return at.unsupported("a member of what is no record");
        };
        let path = self.types.path_to(id, name).unwrap_or_default();
        let Some(&(holder, index)) = path.last() else {
            return at.unsupported(format!("the unknown member `{name}`"));
        };
        let offset = path.iter().map(|&(record, index)| self.types.record(record).fields[index].offset).sum();
        let holder = self.types.record(holder);
        Ok((
            Field { offset, ..holder.fields[index] },
            (!holder.is_union).then_some(index + 1 == holder.fields.len()),
        ))
    }

    pub(super) fn member(&mut self, record: Located, name: &str, at: At) -> Result<Located> {
        let (field, is_last) = self.field(record.ty, name, at)?;
        let address = self.address(record, at)?;
        let address = self.displace(address, field.offset, at);
        let place = match (field.bits, self.types.kind(field.ty), is_last) {
            (Some(bits), ..) => Place::Bits(address, bits),
            (_, Kind::Array(_, Length::Fixed(length)), Some(is_last)) if length > u64::from(is_last) => {
                Place::Array { address, declared: field.span, is_last }
            }
            _ => Place::Memory(address),
        };
        let outer = self.types.node(record.ty);
        Ok(Located { ty: self.types.qualified(field.ty, outer.is_const, outer.is_volatile), place })
    }

    /// The value of an object. Arrays and functions become pointers.
    pub(super) fn load(&mut self, object: Located, at: At) -> Result<Value> {
        if self.is_indivisible(object) {
            return self.load_atomically(object, (Atomic::Load, Ordering::Sequential), at);
        }
        let Located { ty, place } = object;
        let (kind, volatile) = (self.types.kind(ty), self.types.node(ty).is_volatile);
        if let Kind::Opaque { what, .. } = kind {
            return at.unsupported(what);
        }
        let operand = match (place, self.types.scalar(ty)) {
            (Place::Value(operand), _) | (Place::Memory(operand), None) => operand,
            (Place::Register(reg), _) => Operand::Reg(reg),
            (Place::Memory(address), Some(scalar)) => {
                let is_cut = scalar == Ty::Ptr && self.types.abi.is_narrow();
                let stored = if is_cut { Ty::I32 } else { scalar };
                let operand = match self.constant_at(address, stored) {
                    Some(constant) => constant,
                    None => self.define(stored, at, |to| Op::Load { to, address, volatile }),
                };
                if is_cut { self.resize(operand, false, Ty::Ptr, at) } else { operand }
            }
            (Place::Array { address, .. }, _)
                if matches!(address, Operand::Const(..)) && !self.are_registers(ty)
                    || matches!(address, Operand::Const(Raw(..FIRST_DEVICE), _))
                    || self.frame.mode != Mode::Run =>
            {
                address
            }
            (Place::Array { address, declared, is_last }, _) => {
                let is_last = is_last && !self.are_registers(ty);
                let variable = Variable { name: self.as_written(at), ty: ty.id(), span: declared };
                let member = Member { variable, size: self.size_of(ty, at)?, is_last };
                self.assign(Ty::Ptr, Rvalue::Narrow(address, Box::new(member)), at)
            }
            (Place::Bits(address, bits), _) => return Ok(self.load_bits(ty, address, bits, at)),
        };
        let ty = self.types.decayed(ty);
        Ok(Value { ty: self.types.unqualified(ty), operand })
    }

    fn are_registers(&self, ty: Type) -> bool {
        let element = self.types.innermost(ty);
        let holds_some = |id| self.types.record(id).fields.iter().any(|field| self.are_registers(field.ty));
        self.types.abi.is_bare
            && (self.types.node(element).is_volatile
                || matches!(self.types.kind(element), Kind::Record(id) if holds_some(id)))
    }

    fn as_written(&self, at: At) -> String {
        let is_word =
            |byte: Option<&u8>| byte.is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
        let mut text = Vec::new();
        for token in (at.first..=at.last).map(|index| self.tokens.bytes(index)) {
            text.extend((is_word(text.last()) && is_word(token.first())).then_some(b' '));
            text.extend_from_slice(token);
        }
        String::from_utf8_lossy(&text).into_owned()
    }

    /// `value` has the object's type. The result is valid in place of it.
    pub(super) fn store(&mut self, object: Located, value: Value, at: At) -> Result<Value> {
        if self.is_indivisible(object) {
            return self.store_atomically(object, value, (Atomic::Store, Ordering::Sequential), at);
        }
        match (object.place, self.types.kind(object.ty)) {
            (Place::Register(reg), _) => {
                self.set(reg, value.operand, at);
                return Ok(Value { operand: Operand::Reg(reg), ..value });
            }
            (Place::Memory(to), Kind::Record(_)) => {
                let size = self.fixed_size(object.ty, at)?;
                if size > 0 {
                    self.push(Op::Copy { to, from: value.operand, size }, at);
                }
            }
            (Place::Memory(address), Kind::Int { .. } | Kind::Float(_) | Kind::Pointer(_)) => {
                let value = self.stored(value, at);
                self.push(Op::Store { address, value }, at);
            }
            (Place::Bits(address, bits), _) => {
                let is_device = self.types.abi.is_bare && self.types.node(object.ty).is_volatile;
                self.store_bits(address, bits, value.operand, is_device, at);
            }
            _ => return at.unsupported("an assignment to this expression"),
        }
        Ok(value)
    }

    /// A scalar as memory holds it.
    pub(super) fn stored(&mut self, value: Value, at: At) -> Operand {
        let is_cut = self.types.abi.is_narrow() && self.types.pointee(value.ty).is_some();
        if is_cut { self.resize(value.operand, false, Ty::I32, at) } else { value.operand }
    }

    /// The type in which a bit-field's value is used: `int` whenever that holds it.
    fn bits_type(&mut self, ty: Type, width: u32) -> Type {
        match width {
            ..32 => Type::INT,
            32 => self.types.int(Rank::Int, self.types.is_signed(ty)),
            _ => self.types.unqualified(ty),
        }
    }

    /// What a bit-field holds once `value` has been stored in it.
    pub(super) fn fitted(&mut self, value: Value, width: u32, at: At) -> Value {
        let (ty, signed) = (self.bits_type(value.ty, width), self.types.is_signed(value.ty));
        let scalar = self.types.scalar(ty).unwrap_or(Ty::I32);
        let spare = int((scalar.bits() - width).into(), scalar);
        let wide = self.resize(value.operand, false, scalar, at);
        let top = self.binary(BinaryOp::ShiftLeft, wide, spare, at);
        let down = if signed { BinaryOp::SignedShiftRight } else { BinaryOp::UnsignedShiftRight };
        Value { ty, operand: self.binary(down, top, spare, at) }
    }

    fn load_bits(&mut self, declared: Type, address: Operand, bits: Bits, at: At) -> Value {
        let (ty, volatile) = (self.bits_type(declared, bits.width), self.types.node(declared).is_volatile);
        let scalar = self.types.scalar(ty).unwrap_or(Ty::I32);
        let mut operand = int(0, scalar);
        for piece in pieces(bits) {
            let address = self.displace(address, piece.offset, at);
            let mut part = self.define(piece.ty, at, |to| Op::Load { to, address, volatile });
            part = self.binary(BinaryOp::UnsignedShiftRight, part, int(piece.shift.into(), piece.ty), at);
            if piece.shift + piece.width < piece.ty.bits() {
                part = self.binary(BinaryOp::And, part, int((1 << piece.width) - 1, piece.ty), at);
            }
            part = self.resize(part, false, scalar, at);
            part = self.binary(BinaryOp::ShiftLeft, part, int(piece.position.into(), scalar), at);
            operand = self.binary(BinaryOp::Or, operand, part, at);
        }
        if self.types.is_signed(declared) {
            self.fitted(Value { ty: declared, operand }, bits.width, at)
        } else {
            Value { ty, operand }
        }
    }

    fn store_bits(&mut self, address: Operand, bits: Bits, value: Operand, volatile: bool, at: At) {
        for piece in pieces(bits) {
            let address = self.displace(address, piece.offset, at);
            let position = int(piece.position.into(), self.ty(value));
            let mut part = self.binary(BinaryOp::UnsignedShiftRight, value, position, at);
            part = self.resize(part, false, piece.ty, at);
            if piece.width < piece.ty.bits() {
                let mask = ((1 << piece.width) - 1) << piece.shift;
                part = self.binary(BinaryOp::ShiftLeft, part, int(piece.shift.into(), piece.ty), at);
                part = self.binary(BinaryOp::And, part, int(mask, piece.ty), at);
                let old = self.define(piece.ty, at, |to| Op::Load { to, address, volatile });
                let kept = self.binary(BinaryOp::And, old, int(!mask, piece.ty), at);
                part = self.binary(BinaryOp::Or, kept, part, at);
            }
            self.push(Op::Store { address, value: part }, at);
        }
    }
}
