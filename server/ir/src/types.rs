//! C types as the user declared them. Code runs on [`Ty`](crate::Ty) alone: these serve messages, and the
//! making of arguments for a function that is checked without a caller.

use serde::{Deserialize, Serialize};

use crate::TypeId;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Type {
    pub kind: TypeKind,
    /// Zero for `void`, functions and incomplete types.
    pub size: u64,
    /// The typedef or keyword spelling, such as `size_t` or `struct node`. Empty for derived and anonymous types.
    pub name: String,
    pub is_const: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum TypeKind {
    Void,
    Bool,
    Int {
        signed: bool,
    },
    Enum {
        values: Vec<i64>,
    },
    Float,
    Pointer(TypeId),
    Array {
        element: TypeId,
        length: Option<u64>,
    },
    /// `fields` is `None` where the unit saw no definition.
    Record {
        is_union: bool,
        fields: Option<Vec<Field>>,
    },
    /// A parameter that was declared as an array keeps that type here, since its length is a contract.
    Function {
        result: TypeId,
        parameters: Vec<(String, TypeId)>,
        variadic: bool,
    },
    /// Vectors, complex numbers and the like.
    Other,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Field {
    /// Empty for an anonymous struct or union.
    pub name: String,
    pub ty: TypeId,
    pub offset: u64,
    /// The first bit, counted from `offset`, and the width of a bit-field.
    pub bits: Option<(u32, u32)>,
}
