//! Describes the types for the IR.

use ir::{Ty, TypeKind};

use super::{Kind, Length, Node, Rank, Type, Types};

impl Types<'_> {
    pub fn export(&self) -> Vec<ir::Type> {
        let export = |(index, node): (usize, &Node)| ir::Type {
            kind: self.exported_kind(node),
            size: match node.kind {
                Kind::Void | Kind::Function(_) => 0,
                _ => self.size(Type(index as u32)).unwrap_or(0),
            },
            name: node.typedef.map_or_else(|| self.spelling(node), str::to_owned),
            is_const: node.is_const,
        };
        self.nodes.iter().enumerate().map(export).collect()
    }

    fn exported_kind(&self, node: &Node) -> TypeKind {
        match node.kind {
            Kind::Void => TypeKind::Void,
            Kind::Int { rank: Rank::Bool, .. } => TypeKind::Bool,
            Kind::Int { signed, .. } => match node.enumeration {
                Some(id) => TypeKind::Enum { values: self.enums[id.index()].values.clone() },
                None => TypeKind::Int { signed },
            },
            Kind::Float(_) => TypeKind::Float,
            Kind::Pointer(to) => TypeKind::Pointer(to.id()),
            Kind::Array(element, Length::Fixed(n)) => {
                TypeKind::Array { element: element.id(), length: Some(n) }
            }
            Kind::Array(element, _) => TypeKind::Array { element: element.id(), length: None },
            Kind::Record(id) => {
                let record = self.record(id);
                let fields = record.fields.iter().map(|field| ir::Field {
                    name: field.name.unwrap_or_default().to_owned(),
                    ty: field.ty.id(),
                    offset: field.offset,
                    bits: field.bits.map(|bits| (bits.first, bits.width)),
                });
                TypeKind::Record {
                    is_union: record.is_union,
                    fields: record.is_complete.then(|| fields.collect()),
                }
            }
            Kind::Function(id) => {
                let signature = &self.signatures[id.index()];
                let parameters = signature.parameters.iter();
                TypeKind::Function {
                    result: signature.result.id(),
                    parameters: parameters
                        .map(|(name, ty)| (name.unwrap_or_default().to_owned(), ty.id()))
                        .collect(),
                    variadic: signature.variadic,
                }
            }
            Kind::Opaque { .. } => TypeKind::Other,
        }
    }

    /// The keywords or the tag that name a type, or nothing.
    pub fn spelling(&self, node: &Node) -> String {
        let tagged =
            |keyword: &str, tag: Option<&str>| tag.map(|tag| format!("{keyword} {tag}")).unwrap_or_default();
        if let Some(id) = node.enumeration {
            return tagged("enum", self.enums[id.index()].tag);
        }
        let word = match node.kind {
            Kind::Void => "void",
            Kind::Int { rank: Rank::Bool, .. } => "_Bool",
            Kind::Int { rank: Rank::PlainChar, .. } => "char",
            Kind::Int { rank: Rank::Char, signed: true } => "signed char",
            Kind::Int { rank, signed } => {
                let word = match rank {
                    Rank::Short => "short",
                    Rank::Int => "int",
                    Rank::NarrowLong | Rank::Long => "long",
                    Rank::LongLong => "long long",
                    Rank::Int128 => "__int128",
                    _ => "char",
                };
                return if signed { word.to_owned() } else { format!("unsigned {word}") };
            }
            Kind::Float(Ty::F32) => "float",
            Kind::Float(Ty::F64) => "double",
            Kind::Float(_) => "long double",
            Kind::Record(id) => {
                let record = self.record(id);
                return tagged(if record.is_union { "union" } else { "struct" }, record.tag);
            }
            _ => "",
        };
        word.to_owned()
    }
}
