//! Which of another machine's types the host's C library would read as the program does.

use ir::{Program, TypeId, TypeKind};

/// Integers of four bytes on the host too, where the program's `long` has four.
const FOUR_BYTES: &str = "int|unsigned int|int32_t|uint32_t|wchar_t|wint_t|mode_t|pid_t|uid_t|gid_t|socklen_t|\
                          useconds_t|in_addr_t|clockid_t|speed_t|tcflag_t";

/// Structs that only the library looks into.
const OPAQUE: &[&str] = &["FILE", "IO_FILE", "sFILE", "DIR"];

/// Structs of the kernel's that hold neither a `long` nor a pointer.
const SAME: &[&str] =
    &["sockaddr", "sockaddr_in", "in_addr", "pollfd", "termios", "utsname", "div_t", "lldiv_t"];

fn plain(name: &str) -> &str {
    name.trim_start_matches("struct ").trim_start_matches('_')
}

/// Whether it is an integer that has eight bytes on the host and four in the program.
pub(super) fn is_word(program: &Program, ty: TypeId) -> bool {
    let ty = program.ty(ty);
    program.abi.is_narrow()
        && matches!(ty.kind, TypeKind::Int { .. })
        && ty.size == 4
        && FOUR_BYTES.split('|').all(|name| name != plain(&ty.name))
}

pub(super) fn is_variable_list(program: &Program, ty: TypeId) -> bool {
    let TypeKind::Record { fields: Some(fields), .. } = &program.ty(ty).kind else { return false };
    fields.first().is_some_and(|first| first.name == "gp_offset")
}

/// Whether an object of this type lies in memory as the host's would.
fn lies_alike(program: &Program, id: TypeId) -> bool {
    let ty = program.ty(id);
    match &ty.kind {
        TypeKind::Void | TypeKind::Bool | TypeKind::Function { .. } => true,
        TypeKind::Int { .. } => !is_word(program, id),
        TypeKind::Enum { .. } => ty.size == 4,
        TypeKind::Float => ty.size <= 8,
        &TypeKind::Pointer(to) => !program.abi.is_narrow() && lies_alike(program, to),
        &TypeKind::Array { element, .. } => lies_alike(program, element),
        TypeKind::Record { fields, .. } => {
            let name = plain(&ty.name);
            fields.is_none() || OPAQUE.contains(&name) || SAME.contains(&name) && !program.abi.is_bare
        }
        TypeKind::Other => false,
    }
}

/// Whether a value of this type means the same on both sides, once a word is widened.
pub(super) fn crosses(program: &Program, id: TypeId) -> bool {
    match &program.ty(id).kind {
        &(TypeKind::Pointer(to) | TypeKind::Array { element: to, .. }) => lies_alike(program, to),
        // It is passed as its first member is.
        TypeKind::Record { is_union: true, fields: Some(fields) }
            if plain(&program.ty(id).name).ends_with("SOCKADDR_ARG") =>
        {
            !fields.is_empty() && !program.abi.is_narrow()
        }
        TypeKind::Record { .. } => {
            is_variable_list(program, id)
                || plain(&program.ty(id).name).ends_with("div_t") && program.ty(id).name != "ldiv_t"
        }
        TypeKind::Other => false,
        _ => true,
    }
}
