//! Stubs for the functions that the settings name as sources of input or as allocators.

use ir::{Definition, Linkage, Program, TypeId, TypeKind};

use crate::pattern::Pattern;
use crate::{Error, Settings};

impl Pattern {
    fn position(&self, word: &str) -> Option<usize> {
        self.parameters.iter().position(|own| own == word)
    }

    /// The statements of a source. `pointee` gives the size of what a parameter points to.
    fn source(&self, result: &str, pointee: impl Fn(usize) -> u64) -> Option<String> {
        let fill = match (self.position("buffer"), self.position("size")) {
            _ if result == "void *" => return None,
            (Some(to), Some(size)) if !matches!(result, "void" | "_Bool") => {
                return Some(format!("return recv(-1, p{to}, p{size}, 0);"));
            }
            (Some(to), Some(size)) => format!("__bp_value(p{to}, p{size});"),
            (Some(to), None) if pointee(to) > 0 => format!("__bp_value(p{to}, {});", pointee(to)),
            (None, None) if result != "void" => String::new(),
            _ => return None,
        };
        Some(match result {
            "void" => fill,
            "_Bool" => format!("{fill} char value; __bp_value(&value, 1); return value & 1;"),
            _ => format!("{fill} {result} value; __bp_value(&value, sizeof value); return value;"),
        })
    }

    fn allocator(&self, result: &str) -> Option<String> {
        Some(match (self.position("block"), self.position("count"), self.position("size"), result) {
            (None, None, Some(size), "void *") => format!("return malloc(p{size});"),
            (None, Some(count), Some(size), "void *") => format!("return calloc(p{count}, p{size});"),
            (Some(block), None, Some(size), "void *") => format!("return realloc(p{block}, p{size});"),
            (Some(block), None, None, "void") => format!("free(p{block});"),
            (Some(block), None, None, _) => format!("free(p{block}); return 0;"),
            _ => return None,
        })
    }
}

/// A type that is passed as this one is.
fn spelling(program: &Program, ty: TypeId) -> Option<&'static str> {
    let ty = program.ty(ty);
    let is_signed = matches!(ty.kind, TypeKind::Int { signed: true } | TypeKind::Enum { .. });
    Some(match (&ty.kind, ty.size) {
        (TypeKind::Void, _) => "void",
        (TypeKind::Bool, _) => "_Bool",
        (TypeKind::Pointer(_) | TypeKind::Array { .. } | TypeKind::Function { .. }, _) => "void *",
        (TypeKind::Float, 4) => "float",
        (TypeKind::Float, 8) => "double",
        (TypeKind::Int { .. } | TypeKind::Enum { .. }, size @ ..=8) => {
            let signed = ["signed char", "short", "int", "long long"];
            let unsigned = ["unsigned char", "unsigned short", "unsigned", "unsigned long long"];
            (if is_signed { signed } else { unsigned })[size.checked_ilog2()? as usize]
        }
        _ => return None,
    })
}

/// The definition of a stub called `symbol` for a function of this type.
fn stub(program: &Program, ty: TypeId, symbol: &str, pattern: &Pattern, is_source: bool) -> Option<String> {
    let TypeKind::Function { result, parameters, .. } = &program.ty(ty).kind else { return None };
    let result = spelling(program, *result)?;
    let types: Vec<&str> = parameters.iter().map(|(_, ty)| spelling(program, *ty)).collect::<Option<_>>()?;
    let fits = |(at, word): (usize, &String)| {
        types
            .get(at)
            .is_some_and(|&ty| word == "_" || (ty == "void *") == matches!(&word[..], "buffer" | "block"))
    };
    pattern.parameters.iter().enumerate().all(fits).then_some(())?;
    let pointee = |at: usize| match program.ty(parameters[at].1).kind {
        TypeKind::Pointer(to) => program.ty(to).size,
        _ => program.ty(parameters[at].1).size,
    };
    let body = if is_source { pattern.source(result, pointee) } else { pattern.allocator(result) }?;
    let list: Vec<String> = types.iter().enumerate().map(|(at, ty)| format!("{ty} p{at}")).collect();
    Some(format!("{result} {symbol}({}) {{ {body} }}\n", list.join(", ")))
}

/// Takes the named functions out of the program, and gives the C that defines them anew.
pub(super) fn replace(program: &mut Program, settings: &Settings) -> Result<String, Error> {
    let mut text = String::new();
    let sources = settings.source.iter().map(|pattern| (pattern, true));
    for (pattern, is_source) in sources.chain(settings.allocator.iter().map(|pattern| (pattern, false))) {
        for index in 0..program.functions.len() {
            if program.functions[index].name != pattern.function {
                continue;
            }
            let symbol = format!("__bp_named_{index}");
            text += &stub(program, program.functions[index].ty, &symbol, pattern, is_source).ok_or_else(
                || {
                    let (role, pattern) =
                        (if is_source { "source" } else { "allocator" }, String::from(pattern.clone()));
                    Error::Request(format!("the {role} `{pattern}` does not fit the type of that function"))
                },
            )?;
            let function = &mut program.functions[index];
            (function.name, function.symbol) = (symbol.clone(), symbol);
            (function.linkage, function.definition) = (Linkage::External, Definition::External);
        }
    }
    Ok(text)
}
