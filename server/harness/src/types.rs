//! Questions about C types.

use std::hash::BuildHasher;

use ir::{Field, Type, TypeId, TypeKind};
use rustc_hash::{FxBuildHasher, FxHashSet};

#[derive(Clone, Copy)]
pub struct Types<'a>(pub &'a [Type]);

/// The same for one struct under all its typedefs and qualifiers, and in every unit.
pub type RecordKey = u64;

pub struct Signature<'a> {
    pub result: TypeId,
    pub parameters: &'a [(String, TypeId)],
    pub variadic: bool,
}

impl<'a> Types<'a> {
    pub(crate) fn get(self, id: TypeId) -> &'a Type {
        &self.0[id.index()]
    }

    pub(crate) fn size(self, id: TypeId) -> u64 {
        self.get(id).size
    }

    pub(crate) fn pointee(self, id: TypeId) -> Option<TypeId> {
        if let TypeKind::Pointer(to) = self.get(id).kind { Some(to) } else { None }
    }

    /// What a parameter of this type points to.
    pub(crate) fn target(self, id: TypeId) -> Option<TypeId> {
        match self.get(id).kind {
            TypeKind::Pointer(to) | TypeKind::Array { element: to, .. } => Some(to),
            TypeKind::Function { .. } => Some(id),
            _ => None,
        }
    }

    pub(crate) fn is_integer(self, id: TypeId) -> bool {
        matches!(self.get(id).kind, TypeKind::Int { .. }) && self.size(id) <= 8
    }

    pub(crate) fn is_number(self, id: TypeId) -> bool {
        let kind = &self.get(id).kind;
        matches!(kind, TypeKind::Int { .. } | TypeKind::Bool | TypeKind::Enum { .. } | TypeKind::Float)
            && (1..=8).contains(&self.size(id))
    }

    pub(crate) fn is_signed(self, id: TypeId) -> bool {
        match &self.get(id).kind {
            TypeKind::Enum { values } => values.iter().any(|&value| value < 0),
            kind => matches!(kind, TypeKind::Int { signed: true }),
        }
    }

    pub(crate) fn is_void(self, id: TypeId) -> bool {
        matches!(self.get(id).kind, TypeKind::Void)
    }

    pub(crate) fn is_float(self, id: TypeId) -> bool {
        matches!(self.get(id).kind, TypeKind::Float)
    }

    pub(crate) fn is_byte(self, id: TypeId) -> bool {
        self.is_integer(id) && self.size(id) == 1
    }

    /// In one that is too long to stand for any length.
    pub(crate) fn ends_in_array(self, fields: &[Field]) -> bool {
        let last = fields.last().map(|field| &self.get(field.ty).kind);
        matches!(last, Some(TypeKind::Array { length: Some(2..), .. }))
    }

    /// Plain `char`, under any name but those that C gives to small numbers.
    pub(crate) fn is_char(self, id: TypeId) -> bool {
        self.is_byte(id) && self.is_signed(id) && !["signed char", "int8_t"].contains(&&*self.get(id).name)
    }

    pub(crate) fn is_record(self, id: TypeId) -> bool {
        matches!(self.get(id).kind, TypeKind::Record { .. })
    }

    pub(crate) fn is_union(self, id: TypeId) -> bool {
        matches!(self.get(id).kind, TypeKind::Record { is_union: true, .. })
    }

    pub(crate) fn is_file(self, id: TypeId) -> bool {
        ["FILE", "struct _IO_FILE"].contains(&&*self.get(id).name)
    }

    pub(crate) fn fields(self, id: TypeId) -> Option<&'a [Field]> {
        if let TypeKind::Record { fields, .. } = &self.get(id).kind { fields.as_deref() } else { None }
    }

    pub(crate) fn signature(self, id: TypeId) -> Option<Signature<'a>> {
        let TypeKind::Function { result, parameters, variadic } = &self.get(id).kind else { return None };
        Some(Signature { result: *result, parameters, variadic: *variadic })
    }

    pub(crate) fn parameters(self, function: TypeId) -> &'a [(String, TypeId)] {
        self.signature(function).map_or(&[], |signature| signature.parameters)
    }

    pub(crate) fn key(self, record: TypeId) -> RecordKey {
        match self.fields(record) {
            Some(fields) => {
                let add = |key, field: &Field| FxBuildHasher.hash_one((key, &field.name, field.offset));
                fields.iter().fold(self.size(record), add)
            }
            None => FxBuildHasher.hash_one(&self.get(record).name),
        }
    }

    pub(crate) fn is_same_record(self, a: TypeId, b: TypeId) -> bool {
        let name = &self.get(a).name;
        self.is_record(a)
            && self.is_record(b)
            && (!name.is_empty() && *name == self.get(b).name
                || self.size(a) == self.size(b) && self.key(a) == self.key(b))
    }

    /// The record with its members, which another unit may know.
    pub(crate) fn whole(self, record: TypeId) -> TypeId {
        let is_it =
            |&other: &TypeId| self.get(other).name == self.get(record).name && self.fields(other).is_some();
        let is_opaque = self.is_record(record) && self.fields(record).is_none();
        (0..self.0.len()).take_while(|_| is_opaque).map(TypeId::new).find(is_it).unwrap_or(record)
    }

    pub(crate) fn points_to(self, pointer: TypeId, record: TypeId) -> bool {
        self.target(pointer).is_some_and(|to| self.is_same_record(to, record))
    }

    /// The innermost struct that holds the byte at this offset, and its member there.
    pub(crate) fn member_at(self, record: TypeId, offset: u64) -> Option<(TypeId, &'a Field)> {
        let field = self.fields(record)?.iter().rev().find(|field| field.offset <= offset)?;
        let element = self.innermost(field.ty);
        let inside = (offset - field.offset) % self.size(element).max(1);
        self.member_at(element, inside).or(Some((record, field)))
    }

    pub(crate) fn innermost(self, id: TypeId) -> TypeId {
        if let TypeKind::Array { element, .. } = self.get(id).kind { self.innermost(element) } else { id }
    }

    /// What the pointers in a record point to, those of its inner records included.
    pub(crate) fn pointees(self, record: TypeId) -> Vec<TypeId> {
        let of = |field: &Field| {
            let ty = self.innermost(field.ty);
            self.pointee(ty).map_or_else(|| self.pointees(ty), |to| vec![to])
        };
        self.fields(record).unwrap_or_default().iter().flat_map(of).collect()
    }

    /// Whether more kinds of record than these are reached from this one by pointers, itself included.
    pub(crate) fn reaches_more(self, record: TypeId, most: usize) -> bool {
        let (mut seen, mut pending) = (FxHashSet::default(), vec![record]);
        while let Some(ty) = pending.pop().filter(|_| seen.len() <= most) {
            if let Some(to) = self.pointee(ty) {
                pending.push(to);
            } else if self.is_record(ty) && !self.is_file(ty) && seen.insert(self.key(ty)) {
                pending.extend(self.pointees(ty));
            }
        }
        seen.len() > most
    }

    /// Whether some union in it has a pointer, so that a tag must agree with it.
    pub(crate) fn has_variant(self, record: TypeId) -> bool {
        let is_variant = |field: &Field| self.has_variant(self.innermost(field.ty));
        self.is_union(record) && !self.pointees(record).is_empty() && !self.is_system_object(record)
            || !self.is_system_object(record)
                && self.fields(record).unwrap_or_default().iter().any(is_variant)
    }

    /// Locks and the like, for which zeros are the initial state.
    pub(crate) fn is_system_object(self, id: TypeId) -> bool {
        let name = &self.get(id).name;
        name.starts_with("pthread_") || ["mtx_t", "sem_t", "mbstate_t"].contains(&&**name)
    }
}
