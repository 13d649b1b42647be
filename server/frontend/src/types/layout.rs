//! Sizes, alignments and member offsets as the machine's ABI has them, and register classes as the host's has.

use ir::{Class, Shape, Span, Ty};

use super::{Bits, Field, Kind, Length, RecordId, Type, Types};

pub struct MemberRequest<'a> {
    pub name: Option<&'a str>,
    pub ty: Type,
    pub width: Option<u32>,
    pub align: Option<u32>,
    pub packed: bool,
    pub span: Span,
}

pub struct RecordRequest<'a> {
    pub members: Vec<MemberRequest<'a>>,
    pub align: Option<u32>,
    /// From `#pragma pack`.
    pub limit: Option<u32>,
}

impl<'a> Types<'a> {
    /// `None` for an incomplete type, a variable-length array, and an array that no memory could hold.
    pub fn size(&self, ty: Type) -> Option<u64> {
        match self.kind(ty) {
            Kind::Void | Kind::Function(_) => Some(1),
            Kind::Float(Ty::F80) => Some(self.abi.long_double_bytes()),
            Kind::Pointer(_) => Some(self.abi.word().bytes().into()),
            Kind::Int { .. } | Kind::Float(_) => self.scalar(ty).map(|ty| ty.bytes().into()),
            Kind::Array(element, Length::Fixed(length)) => self.size(element)?.checked_mul(length),
            Kind::Array(..) => None,
            Kind::Record(id) => self.record(id).is_complete.then_some(self.record(id).size),
            Kind::Opaque { size, .. } => Some(size),
        }
    }

    pub fn align(&self, ty: Type) -> u32 {
        self.node(ty).align.unwrap_or_else(|| match self.kind(ty) {
            _ if self.node(ty).is_atomic => self.size(ty).unwrap_or(1) as u32,
            Kind::Array(element, _) => self.align(element),
            Kind::Record(id) => self.record(id).align.max(1),
            Kind::Opaque { align, .. } => align,
            _ => (self.size(ty).unwrap_or(1) as u32).min(self.abi.scalar_alignment()),
        })
    }

    /// What `__alignof__` gives. On i386 that is more than a member of eight bytes gets.
    pub fn preferred_align(&self, ty: Type) -> u32 {
        match self.kind(ty) {
            _ if self.node(ty).align.is_some() => self.align(ty),
            Kind::Array(element, _) => self.preferred_align(element),
            Kind::Int { .. } | Kind::Float(_) if self.size(ty) == Some(8) => 8,
            _ => self.align(ty),
        }
    }

    pub fn lay_out(&mut self, id: RecordId, request: RecordRequest<'a>) {
        let is_union = self.record(id).is_union;
        let (mut fields, mut record_align) = (Vec::new(), request.align.unwrap_or(1));
        // In bits.
        let (mut next, mut end) = (0_u128, 0_u128);
        for MemberRequest { name, ty, width, align, packed, span } in request.members {
            let (natural, size) = (self.align(ty), u128::from(self.size(ty).unwrap_or(0)) * 8);
            let limited = |align: u32| request.limit.map_or(align, |limit| align.min(limit));
            // For a bit-field, `#pragma pack` takes the place of `packed`.
            let is_loose = packed && (width.is_none() || request.limit.is_none());
            let member_align = limited(if is_loose { 1 } else { natural }.max(align.unwrap_or(1)));
            let round = |bit: u128, align: u32| bit.next_multiple_of(u128::from(align) * 8);
            let start = match width {
                None => round(next, member_align),
                Some(0) => round(next, natural),
                Some(width) => {
                    let start = align.map_or(next, |align| round(next, limited(align)));
                    let straddles = start % (u128::from(natural) * 8) + u128::from(width) > size;
                    if straddles && !packed && request.limit.is_none() {
                        round(start, natural)
                    } else {
                        start
                    }
                }
            };
            let after = start + width.map_or(size, u128::from);
            (next, end) = (if is_union { 0 } else { after }, end.max(after));
            if name.is_some() || width.is_none() {
                record_align = record_align.max(member_align);
                let bits = width.map(|width| Bits { first: (start % 8) as u32, width });
                fields.push(Field { name, ty, offset: (start / 8) as u64, bits, align: member_align, span });
            } else if self.abi.aligns_unnamed_bits() {
                record_align = record_align.max(if width == Some(0) { natural } else { member_align });
            }
        }
        let record = &mut self.records[id.index()];
        record.size = end.div_ceil(8).next_multiple_of(record_align.into()) as u64;
        (record.fields, record.align, record.is_complete) = (fields, record_align, true);
    }

    /// How a record is passed. `None` if it is incomplete, or small with a member that has no class here.
    pub fn shape(&self, ty: Type) -> Option<Shape> {
        let (size, align) = (self.size(ty)?, self.align(ty));
        let mut classes = (size <= 16).then_some([Class::Sse; 2]);
        if classes.is_some() {
            self.classify(ty, 0, &mut classes)?;
        }
        Some(Shape { size, align, classes })
    }

    fn classify(&self, ty: Type, offset: u64, classes: &mut Option<[Class; 2]>) -> Option<()> {
        let size = self.size(ty).unwrap_or(0);
        match self.kind(ty) {
            _ if size == 0 => {}
            Kind::Array(element, _) => {
                for inner in (0..size).step_by(self.size(element)? as usize) {
                    self.classify(element, offset + inner, classes)?;
                }
            }
            Kind::Record(id) => {
                for field in &self.record(id).fields {
                    let offset = offset + field.offset;
                    match field.bits {
                        Some(bits) => mark(classes, offset, (bits.first + bits.width).div_ceil(8).into()),
                        None => self.classify(field.ty, offset, classes)?,
                    }
                }
            }
            Kind::Opaque { .. } => return None,
            kind if kind == Kind::Float(Ty::F80) || !offset.is_multiple_of(size) => *classes = None,
            Kind::Float(_) => {}
            _ => mark(classes, offset, size),
        }
        Some(())
    }
}

fn mark(classes: &mut Option<[Class; 2]>, offset: u64, size: u64) {
    if let Some(classes) = classes {
        classes[offset as usize / 8..(offset + size).div_ceil(8) as usize].fill(Class::Integer);
    }
}
