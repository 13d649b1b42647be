//! Where an initialiser's values go: into the first contents of a global, or into stores to a slot.

use std::collections::BTreeMap;

use ir::{Address, BinaryOp, Cast, Definition, GlobalId, Initial, Op, Operand, Raw, Rvalue, Ty};

use super::place::{Located, Place};
use super::{Lowering, Value};
use crate::lower::context::Mode;
use crate::syntax::ast::{At, Initializer, Result};
use crate::types::{Bits, Kind, Rank, Type};

/// The most bytes that an initialiser may spell out.
const MAX_IMAGE: u64 = 1 << 30;

pub enum Write {
    Value(Value),
    Bytes(Vec<u8>),
}

pub struct Sink {
    /// `None` for a global.
    slot: Option<Operand>,
    /// All that is known before the program runs: bytes, and the addresses among them by offset.
    image: Vec<u8>,
    addresses: BTreeMap<u64, Address>,
    /// The end of the last byte that has been given a value, and of the last that an instruction stored.
    written: u64,
    stored: u64,
}

impl Sink {
    pub fn new(slot: Option<Operand>) -> Sink {
        Sink { slot, image: Vec::new(), addresses: BTreeMap::new(), written: 0, stored: 0 }
    }

    fn bytes(&mut self, offset: u64, size: u64, at: At) -> Result<&mut [u8]> {
        let end = offset.saturating_add(size);
        if end > MAX_IMAGE {
            return at.unsupported("an initialiser of more than a gigabyte");
        }
        let overlaps = |(_, address): &(&u64, &Address)| address.offset + u64::from(address.bytes) > offset;
        while let Some((&overwritten, _)) = self.addresses.range(offset.saturating_sub(7)..end).find(overlaps)
        {
            self.addresses.remove(&overwritten);
        }
        self.written = self.written.max(end);
        self.image.resize(self.image.len().max(end as usize), 0);
        Ok(&mut self.image[offset as usize..end as usize])
    }
}

impl<'a> Lowering<'a> {
    pub(super) fn define_static(
        &mut self,
        id: GlobalId,
        ty: Type,
        initializer: &Initializer<'a>,
    ) -> Result<Type> {
        let mut sink = Sink::new(None);
        let ty = self.in_mode(Mode::Static, |this| this.initialize(&mut sink, ty, initializer))?;
        let global = &mut self.program.globals[id.index()];
        // A flexible array member makes the object larger than its type.
        (global.ty, global.size) = (ty.id(), self.types.size(ty).unwrap_or(0).max(sink.written));
        let addresses = sink.addresses.into_values().collect();
        global.definition = Definition::Lowered(Initial { bytes: sink.image, addresses });
        Ok(ty)
    }

    /// Forgets what earlier elements put in `part`.
    pub(super) fn clear(&mut self, sink: &mut Sink, part: Part, at: At) -> Result<()> {
        let size = self.types.size(part.ty).unwrap_or(0);
        if let Some(slot) = sink.slot.filter(|_| part.offset < sink.stored) {
            let address = self.displace(slot, part.offset, at);
            self.push(Op::Zero { address, size }, at);
            sink.stored = sink.stored.max(part.offset + size);
        } else if part.offset < sink.written {
            sink.bytes(part.offset, size, at)?.fill(0);
        }
        Ok(())
    }

    pub(super) fn write(&mut self, sink: &mut Sink, part: Part, write: Write, at: At) -> Result<()> {
        let is_constant = match write {
            Write::Value(value) => {
                matches!(value.operand, Operand::Const(..)) && self.types.scalar(value.ty).is_some()
            }
            Write::Bytes(_) => true,
        };
        if let Some(slot) = sink.slot.filter(|_| !is_constant || part.offset < sink.stored) {
            let address = self.displace(slot, part.offset, at);
            sink.stored = sink.stored.max(part.offset + self.types.size(part.ty).unwrap_or(0));
            let place = part.bits.map_or(Place::Memory(address), |bits| Place::Bits(address, bits));
            match write {
                Write::Value(value) => _ = self.store(Located { ty: part.ty, place }, value, at)?,
                Write::Bytes(bytes) => self.copy_bytes(address, bytes, at)?,
            }
            return Ok(());
        }
        let write = match write {
            Write::Value(value) => Write::Value(Value { operand: self.stored(value, at), ..value }),
            bytes => bytes,
        };
        match (write, part.bits) {
            (Write::Bytes(bytes), _) => {
                sink.bytes(part.offset, bytes.len() as u64, at)?.copy_from_slice(&bytes)
            }
            (Write::Value(value), _) if matches!(self.types.kind(value.ty), Kind::Record(_)) => {
                let size = self.fixed_size(value.ty, at)?;
                let Some((from, start)) = self.contents(value.operand) else { return not_constant(at) };
                let known = from.bytes.iter().skip(start as usize).chain(std::iter::repeat(&0));
                sink.bytes(part.offset, size, at)?.iter_mut().zip(known).for_each(|(to, from)| *to = *from);
                let inside =
                    from.addresses.iter().filter(|address| (start..start + size).contains(&address.offset));
                let moved = inside.map(|a| Address { offset: a.offset - start + part.offset, ..*a });
                sink.addresses.extend(moved.map(|address| (address.offset, address)));
            }
            (Write::Value(Value { operand: Operand::Const(Raw(value), _), .. }), Some(bits)) => {
                let bytes = sink.bytes(part.offset, (bits.first + bits.width).div_ceil(8).into(), at)?;
                for (from, to) in (0..bits.width).zip(bits.first as usize..) {
                    bytes[to / 8] =
                        bytes[to / 8] & !(1 << (to % 8)) | ((value >> from) as u8 & 1) << (to % 8);
                }
            }
            (Write::Value(Value { operand: Operand::Const(Raw(value), ty), .. }), None) => {
                sink.bytes(part.offset, ty.bytes().into(), at)?
                    .copy_from_slice(&value.to_le_bytes()[..ty.bytes() as usize]);
            }
            (Write::Value(value), _) => {
                let Some((of, addend)) = self.static_address(value.operand) else { return not_constant(at) };
                let bytes = self.types.abi.word().bytes();
                sink.bytes(part.offset, bytes.into(), at)?.fill(0);
                sink.addresses.insert(part.offset, Address { offset: part.offset, bytes, of, addend });
            }
        }
        if sink.slot.is_none() {
            // Each element's code is searched for its address, so it must not pile up.
            self.frame.code.take_blocks();
        }
        Ok(())
    }

    fn copy_bytes(&mut self, to: Operand, bytes: Vec<u8>, at: At) -> Result<()> {
        let (size, byte) = (bytes.len() as u64, self.types.int(Rank::Char, false));
        if size > 0 {
            let literal = self.string_object(byte, bytes, at);
            self.push(Op::Copy { to, from: self.address(literal, at)?, size }, at);
        }
        Ok(())
    }

    /// Gives a slot of `size` bytes the constant part of its initialiser, and zeros elsewhere.
    pub(super) fn write_constants(&mut self, sink: Sink, slot: Operand, size: u64, at: At) -> Result<()> {
        let mut bytes = sink.image;
        let used = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        // Copying a few zeros too saves an instruction.
        let length = if used > 0 && size <= used as u64 + 256 { size as usize } else { used };
        bytes.resize(length, 0);
        if (length as u64) < size {
            self.push(Op::Zero { address: slot, size }, at);
        }
        self.copy_bytes(slot, bytes, at)
    }

    /// A global or a function, and an offset from it.
    fn static_address(&self, operand: Operand) -> Option<(Operand, i64)> {
        let reg = match operand {
            Operand::Global(_) | Operand::Function(_) => return Some((operand, 0)),
            Operand::Reg(reg) => reg,
            _ => return None,
        };
        let Op::Assign { value, .. } = self.frame.code.definition(reg)? else { return None };
        let (base, count, scale) = match *value {
            Rvalue::Widen(base) => (base, 0, 0),
            Rvalue::Cast(Cast::Lossy { .. } | Cast::Truncate | Cast::ZeroExtend, base)
                if self.ty(operand).bytes() >= self.types.abi.word().bytes() =>
            {
                (base, 0, 0)
            }
            Rvalue::Offset { base, index: Operand::Const(Raw(count), _), scale } => (base, count, scale),
            Rvalue::Binary(BinaryOp::Add(_), base, Operand::Const(Raw(count), _))
            | Rvalue::Binary(BinaryOp::Add(_), Operand::Const(Raw(count), _), base) => (base, count, 1),
            Rvalue::Binary(BinaryOp::Sub(_), base, Operand::Const(Raw(count), _)) => (base, count, -1),
            _ => return None,
        };
        let count = self.ty(operand).signed(count) as i64;
        self.static_address(base).map(|(of, addend)| (of, addend.wrapping_add(count.wrapping_mul(scale))))
    }

    /// The contents of the constant global or literal that `address` points into, and the offset.
    fn contents(&self, address: Operand) -> Option<(&Initial, u64)> {
        let (Operand::Global(id), offset) = self.static_address(address)? else { return None };
        let global = self.program.global(id);
        let Definition::Lowered(initial) = &global.definition else { return None };
        (global.read_only || global.name.is_empty()).then_some((initial, u64::try_from(offset).ok()?))
    }

    /// Compilers let the initialiser of a global read a constant one.
    pub(super) fn constant_at(&mut self, address: Operand, ty: Ty) -> Option<Operand> {
        let (initial, offset) = (self.frame.mode == Mode::Static).then(|| self.contents(address))??;
        if let Some(&Address { of, addend, .. }) =
            initial.addresses.iter().find(|address| address.offset == offset)
        {
            let pointer = self.displace(of, addend as u64, At::token(0));
            return Some(self.resize(pointer, false, ty, At::token(0)));
        }
        let bytes = initial.bytes.iter().skip(offset as usize).take(ty.bytes() as usize);
        Some(Operand::Const(Raw(bytes.rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte))), ty))
    }
}

fn not_constant<T>(at: At) -> Result<T> {
    at.unsupported("an initialiser that is not a plain constant")
}

/// An object inside the one that is being initialised.
#[derive(Clone, Copy)]
pub struct Part {
    pub ty: Type,
    pub offset: u64,
    pub bits: Option<Bits>,
}
