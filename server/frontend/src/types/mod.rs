//! C types, interned. A type's index is also its `ir::TypeId`.

mod export;
mod layout;

use ir::{Abi, RegId, Span, Ty};
pub use layout::{MemberRequest, RecordRequest};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type(u32);

ir::id!(RecordId);
ir::id!(SignatureId);
ir::id!(EnumId);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Rank {
    Bool,
    /// `char` with no word on its sign.
    PlainChar,
    Char,
    Short,
    Int,
    /// `long`, where that has four bytes.
    NarrowLong,
    Long,
    LongLong,
    Int128,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Void,
    Int {
        rank: Rank,
        signed: bool,
    },
    Float(Ty),
    Pointer(Type),
    Array(Type, Length),
    Record(RecordId),
    Function(SignatureId),
    /// It has a place in memory, but no instruction computes with it.
    Opaque {
        what: &'static str,
        size: u64,
        align: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Length {
    Fixed(u64),
    Unknown,
    /// The register holds the size of the whole array in bytes.
    Variable(RegId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node<'a> {
    pub kind: Kind,
    pub is_const: bool,
    pub is_volatile: bool,
    /// Set only where `_Atomic` raises the alignment, which it does to the size.
    pub is_atomic: bool,
    /// It is `_Atomic`, so each access is indivisible.
    pub is_indivisible: bool,
    /// Set by an attribute on a typedef.
    pub align: Option<u32>,
    pub typedef: Option<&'a str>,
    pub enumeration: Option<EnumId>,
}

#[derive(Default)]
pub struct Record<'a> {
    pub tag: Option<&'a str>,
    pub is_union: bool,
    pub is_transparent: bool,
    pub is_complete: bool,
    /// Without the unnamed bit-fields.
    pub fields: Vec<Field<'a>>,
    pub size: u64,
    pub align: u32,
}

#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub name: Option<&'a str>,
    pub ty: Type,
    pub offset: u64,
    pub bits: Option<Bits>,
    pub align: u32,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub struct Bits {
    /// Less than 8.
    pub first: u32,
    pub width: u32,
}

#[derive(Clone)]
pub struct Signature<'a> {
    pub result: Type,
    /// As declared: arrays and functions are not yet pointers.
    pub parameters: Vec<(Option<&'a str>, Type)>,
    pub variadic: bool,
    pub is_prototype: bool,
}

pub struct Enumeration<'a> {
    pub tag: Option<&'a str>,
    pub values: Vec<i64>,
}

#[derive(Default)]
pub struct Types<'a> {
    pub abi: Abi,
    nodes: Vec<Node<'a>>,
    interned: FxHashMap<Node<'a>, Type>,
    pub records: Vec<Record<'a>>,
    signatures: Vec<Signature<'a>>,
    pub enums: Vec<Enumeration<'a>>,
}

impl Type {
    pub const VOID: Type = Type(0);
    pub const BOOL: Type = Type(1);
    pub const INT: Type = Type(2);
    pub const LONG: Type = Type(3);
    pub const SIZE: Type = Type(4);
    pub const DOUBLE: Type = Type(5);
    pub const ADDRESS: Type = Type(6);
    /// Signed, and as wide as a pointer in a register on every machine.
    pub const WIDE: Type = Type(7);

    pub fn id(self) -> ir::TypeId {
        ir::TypeId(self.0)
    }
}

impl Rank {
    pub fn ty(self) -> Ty {
        match self {
            Rank::Bool | Rank::PlainChar | Rank::Char => Ty::I8,
            Rank::Short => Ty::I16,
            Rank::Int | Rank::NarrowLong => Ty::I32,
            Rank::Long | Rank::LongLong => Ty::I64,
            Rank::Int128 => Ty::I128,
        }
    }
}

impl<'a> Types<'a> {
    pub fn new(abi: Abi) -> Types<'a> {
        let mut types = Types { abi, ..Types::default() };
        // In the order of the constants of `Type`.
        types.plain(Kind::Void);
        types.int(Rank::Bool, false);
        types.int(Rank::Int, true);
        types.int(Rank::Long, true);
        types.int(if abi.is_narrow() { Rank::Int } else { Rank::Long }, false);
        types.plain(Kind::Float(Ty::F64));
        types.pointer(Type::VOID);
        types.int(Rank::LongLong, true);
        types
    }

    /// The machine's own rank for one that C names.
    pub fn rank(&self, rank: Rank) -> Rank {
        if rank == Rank::Long && self.abi.is_narrow() { Rank::NarrowLong } else { rank }
    }

    /// The lowest rank that has eight bytes.
    pub fn rank_of_64_bits(&self) -> Rank {
        if self.abi.is_narrow() { Rank::LongLong } else { Rank::Long }
    }

    /// What stands for `long double`. Where that has 128 bits, the x87's 80 do.
    pub fn long_double(&self) -> Ty {
        if self.abi.long_double_bytes() == 8 { Ty::F64 } else { Ty::F80 }
    }

    /// `ptrdiff_t`.
    pub fn difference(&self) -> Type {
        if self.abi.is_narrow() { Type::INT } else { Type::LONG }
    }

    pub fn intern(&mut self, node: Node<'a>) -> Type {
        *self.interned.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            Type(self.nodes.len() as u32 - 1)
        })
    }

    pub fn plain(&mut self, kind: Kind) -> Type {
        self.intern(Node {
            kind,
            is_const: false,
            is_volatile: false,
            is_atomic: false,
            is_indivisible: false,
            align: None,
            typedef: None,
            enumeration: None,
        })
    }

    pub fn int(&mut self, rank: Rank, signed: bool) -> Type {
        self.plain(Kind::Int { rank: self.rank(rank), signed })
    }

    pub fn pointer(&mut self, to: Type) -> Type {
        self.plain(Kind::Pointer(to))
    }

    pub fn function(&mut self, signature: Signature<'a>) -> Type {
        self.signatures.push(signature);
        self.plain(Kind::Function(SignatureId::new(self.signatures.len() - 1)))
    }

    pub fn node(&self, ty: Type) -> Node<'a> {
        self.nodes[ty.0 as usize]
    }

    pub fn kind(&self, ty: Type) -> Kind {
        self.nodes[ty.0 as usize].kind
    }

    pub fn record(&self, id: RecordId) -> &Record<'a> {
        &self.records[id.index()]
    }

    pub fn signature(&self, ty: Type) -> Option<&Signature<'a>> {
        let Kind::Function(id) = self.kind(ty) else { return None };
        Some(&self.signatures[id.index()])
    }

    /// Adds qualifiers. Those of an array are its elements' too.
    pub fn qualified(&mut self, ty: Type, is_const: bool, is_volatile: bool) -> Type {
        if !is_const && !is_volatile {
            return ty;
        }
        let mut node = self.node(ty);
        if let Kind::Array(element, length) = node.kind {
            node.kind = Kind::Array(self.qualified(element, is_const, is_volatile), length);
        } else {
            (node.is_const, node.is_volatile) = (node.is_const || is_const, node.is_volatile || is_volatile);
        }
        self.intern(node)
    }

    pub fn unqualified(&mut self, ty: Type) -> Type {
        let node = self.node(ty);
        if !node.is_const && !node.is_volatile && !node.is_indivisible {
            return ty;
        }
        self.intern(Node { is_const: false, is_volatile: false, is_indivisible: false, ..node })
    }

    pub fn indivisible(&mut self, ty: Type, is_indivisible: bool) -> Type {
        if is_indivisible { self.intern(Node { is_indivisible, ..self.node(ty) }) } else { ty }
    }

    /// The type that is left when all array dimensions are taken off.
    pub fn innermost(&self, mut ty: Type) -> Type {
        while let Kind::Array(element, _) = self.kind(ty) {
            ty = element;
        }
        ty
    }

    /// The type of a parameter that is declared as `ty`.
    pub fn decayed(&mut self, ty: Type) -> Type {
        match self.kind(ty) {
            Kind::Array(element, _) => self.pointer(element),
            Kind::Function(_) => self.pointer(ty),
            _ => ty,
        }
    }

    pub fn scalar(&self, ty: Type) -> Option<Ty> {
        match self.kind(ty) {
            Kind::Int { rank, .. } => Some(rank.ty()),
            Kind::Float(ty) => Some(ty),
            Kind::Pointer(_) => Some(Ty::Ptr),
            _ => None,
        }
    }

    pub fn is_signed(&self, ty: Type) -> bool {
        matches!(self.kind(ty), Kind::Int { signed: true, .. })
    }

    pub fn is_integer(&self, ty: Type) -> bool {
        matches!(self.kind(ty), Kind::Int { .. })
    }

    pub fn pointee(&self, ty: Type) -> Option<Type> {
        let Kind::Pointer(to) = self.kind(ty) else { return None };
        Some(to)
    }

    /// After the integer promotions.
    pub fn promoted(&self, ty: Type) -> Type {
        if matches!(self.kind(ty), Kind::Int { rank, .. } if rank < Rank::Int) { Type::INT } else { ty }
    }

    /// What the usual arithmetic conversions make of two types, if both are arithmetic.
    pub fn common(&mut self, a: Type, b: Type) -> Option<Type> {
        let kind = match (self.kind(self.promoted(a)), self.kind(self.promoted(b))) {
            (Kind::Float(a), Kind::Float(b)) => Kind::Float(if a.bytes() > b.bytes() { a } else { b }),
            (float @ Kind::Float(_), Kind::Int { .. }) | (Kind::Int { .. }, float @ Kind::Float(_)) => float,
            (Kind::Int { rank: a, signed: a_signed }, Kind::Int { rank: b, signed: b_signed }) => {
                let signed = match a.ty().bytes().cmp(&b.ty().bytes()) {
                    std::cmp::Ordering::Less => b_signed,
                    std::cmp::Ordering::Equal => a_signed && b_signed,
                    std::cmp::Ordering::Greater => a_signed,
                };
                Kind::Int { rank: a.max(b), signed }
            }
            _ => return None,
        };
        Some(self.plain(kind))
    }

    pub fn compatible(&mut self, a: Type, b: Type) -> bool {
        let (x, y) = (self.node(a), self.node(b));
        if (x.is_const, x.is_volatile) != (y.is_const, y.is_volatile)
            || x.enumeration.zip(y.enumeration).is_some_and(|(x, y)| x != y)
        {
            return false;
        }
        match (x.kind, y.kind) {
            (Kind::Pointer(a), Kind::Pointer(b)) => self.compatible(a, b),
            (Kind::Array(_, Length::Fixed(m)), Kind::Array(_, Length::Fixed(n))) if m != n => false,
            (Kind::Array(a, _), Kind::Array(b, _)) => self.compatible(a, b),
            (Kind::Function(f), Kind::Function(g)) => {
                let (f, g) = (self.signatures[f.index()].clone(), self.signatures[g.index()].clone());
                let mut same = |a, b| {
                    let [a, b] = [a, b].map(|ty| {
                        let ty = self.decayed(ty);
                        self.unqualified(ty)
                    });
                    self.compatible(a, b)
                };
                same(f.result, g.result)
                    && (!f.is_prototype
                        || !g.is_prototype
                        || (f.variadic, f.parameters.len()) == (g.variadic, g.parameters.len())
                            && f.parameters.iter().zip(&g.parameters).all(|(a, b)| same(a.1, b.1)))
            }
            (a, b) => a == b,
        }
    }

    /// The positions that lead to a member, through the anonymous records that hold it.
    pub fn path_to(&self, record: RecordId, name: &str) -> Option<Vec<(RecordId, usize)>> {
        self.record(record).fields.iter().enumerate().find_map(|(index, field)| {
            let mut path = match (field.name, self.kind(field.ty)) {
                (Some(own), _) if own == name => Vec::new(),
                (None, Kind::Record(inner)) => self.path_to(inner, name)?,
                _ => return None,
            };
            path.insert(0, (record, index));
            Some(path)
        })
    }
}
