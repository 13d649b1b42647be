//! Types and values as C text.

use ir::{TypeId, TypeKind};

use crate::types::Types;

/// A string literal in printable ASCII that holds exactly these bytes, and that no trigraph or comment can end.
pub fn string(bytes: &[u8]) -> String {
    let char = |&byte: &u8| match byte {
        b'"' | b'\\' | b'?' => format!("\\{}", byte as char),
        b'\n' => "\\n".to_owned(),
        b' '..=b'~' => (byte as char).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", bytes.iter().map(char).collect::<String>())
}

pub fn number(types: Types, ty: TypeId, bits: u64) -> String {
    let width = 8 * types.size(ty).clamp(1, 8) as u32;
    if types.is_float(ty) {
        let value = if width == 32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) };
        return match value {
            _ if value.is_nan() => "__builtin_nan(\"\")".to_owned(),
            _ if value.is_infinite() => format!("{}__builtin_inf()", if value < 0.0 { "-" } else { "" }),
            _ if width == 32 => format!("{:?}f", value as f32),
            _ => format!("{value:?}"),
        };
    }
    match ((bits << (64 - width)) as i64) >> (64 - width) {
        i64::MIN if types.is_signed(ty) => format!("({} - 1)", i64::MIN + 1),
        value if types.is_signed(ty) => value.to_string(),
        _ if bits > i32::MAX as u64 => format!("{bits}u"),
        _ => bits.to_string(),
    }
}

/// Declares `name` with this type, or gives `None` if some part of the type has no name.
pub fn declaration(types: Types, ty: TypeId, name: &str) -> Option<String> {
    let own = types.get(ty);
    let qualifier = if own.is_const { "const " } else { "" };
    match &own.kind {
        _ if !own.name.is_empty() => Some(format!("{qualifier}{} {name}", own.name).trim_end().to_owned()),
        &TypeKind::Pointer(to) => {
            let binds_tighter =
                types.get(to).name.is_empty() && types.pointee(to).is_none() && types.target(to).is_some();
            let inner = format!("*{qualifier}{name}");
            declaration(types, to, &if binds_tighter { format!("({inner})") } else { inner })
        }
        &TypeKind::Array { element, length } => declaration(
            types,
            element,
            &format!("{name}[{}]", length.map(|n| n.to_string()).unwrap_or_default()),
        ),
        TypeKind::Function { result, parameters, variadic } => {
            let parameters = parameters.iter().map(|&(_, ty)| declaration(types, ty, ""));
            declaration(
                types,
                *result,
                &format!("{name}({})", parameter_list(parameters.collect::<Option<_>>()?, *variadic)),
            )
        }
        TypeKind::Enum { .. } => {
            Some(format!("{qualifier}{} {name}", if types.is_signed(ty) { "int" } else { "unsigned" }))
        }
        _ => None,
    }
}

pub fn parameter_list(mut parameters: Vec<String>, variadic: bool) -> String {
    match (parameters.is_empty(), variadic) {
        (true, _) => parameters.push("void".to_owned()),
        (false, true) => parameters.push("...".to_owned()),
        _ => {}
    }
    parameters.join(", ")
}
