//! Stubs for the functions that a caller would pass. One uses its arguments as their types promise.

use ir::{TypeId, TypeKind};

use crate::conventions::{self, Measure};
use crate::shape::EARLY_ANSWERS;
use crate::types::Types;

pub struct Callback {
    pub result: TypeId,
    pub parameters: Vec<TypeId>,
    pub variadic: bool,
    /// C statements over the parameters `p0`, `p1` and so on, and the helpers that harnesses and tests both have.
    pub body: Vec<String>,
    pub returns: Returns,
    /// It orders its first two arguments.
    is_comparator: bool,
    /// The parameter that limits its result, as the size does for `read`.
    pub limit: Option<usize>,
}

pub enum Returns {
    Nothing,
    Number,
    /// This C expression.
    Pointer(String),
}

impl Callback {
    /// The C that returns an answer from the early ones, if those are being given. A comparator keeps to one order:
    /// theirs, or with no handle that of numbers or first bytes.
    pub fn early_return(&self, types: Types) -> String {
        let next = format!("bp_early[bp_early_count++ % {EARLY_ANSWERS}]");
        match self.limit {
            _ if self.is_comparator && types.is_number(self.parameters[0]) => {
                "return (p0 > p1) - (p0 < p1);".to_owned()
            }
            _ if self.is_comparator => "if (bp_ranks) return bp_rank(p0) - bp_rank(p1);\n\
                 if (p0 && p1) return *(const unsigned char *)p0 - *(const unsigned char *)p1;"
                .to_owned(),
            Some(at) => format!("if (bp_early) return (unsigned char){next} % (p{at} + 1UL);"),
            None if matches!(types.get(self.result).kind, TypeKind::Int { .. }) => {
                format!("if (bp_early) return {next};")
            }
            None => format!("if (bp_early) return {next} & 1;"),
        }
    }

    /// `None` if it passes a record by value, or some type that input cannot fill.
    pub fn of(types: Types, ty: TypeId, name: &str) -> Option<Callback> {
        let signature = types.signature(ty)?;
        let parameters = signature.parameters;
        let is_simple = |ty: TypeId| types.is_number(ty) || types.target(ty).is_some();
        if !parameters.iter().all(|&(_, ty)| is_simple(ty)) {
            return None;
        }
        let (mut body, mut limit) = (Vec::new(), None);
        let is_allocator = types.pointee(signature.result).is_some_and(|to| types.is_void(to));
        for (position, (_, ty)) in parameters.iter().enumerate() {
            let Some(to) = types.target(*ty).filter(|&to| types.signature(to).is_none()) else { continue };
            let has_length = parameters.get(position + 1).is_some_and(|(name, ty)| {
                let measure = conventions::measure(name, &types.get(*ty).name);
                types.is_integer(*ty)
                    && (measure >= Some(Measure::Count) || name.is_empty() && !types.is_void(to))
            });
            let (pointer, length, is_const) =
                (format!("p{position}"), format!("p{}", position + 1), types.get(to).is_const);
            let is_named = parameters.get(position + 1).is_some_and(|(name, _)| !name.is_empty());
            let is_bytes = types.is_byte(to) || types.is_void(to) && (is_named || is_const) && !is_allocator;
            body.push(format!("bp_keep({pointer});"));
            let counts = types.is_integer(signature.result) && types.size(signature.result) >= 4;
            limit = limit.or((is_bytes && has_length && !is_const && counts).then_some(position + 1));
            body.extend(match (is_bytes && has_length, is_const) {
                (true, true) if is_named || types.size(parameters[position + 1].1) == 8 => Some(format!(
                    "if ({pointer} && {length} > 0) bp_sink = ((const char *){pointer})[{length} - 1];"
                )),
                (true, false) if is_named => {
                    Some(format!("if ({pointer} && {length} > 0) __builtin_memset({pointer}, 0, {length});"))
                }
                (false, true) if types.is_char(to) => {
                    Some(format!("if ({pointer}) bp_sink = __builtin_strlen({pointer});"))
                }
                (false, false) if types.pointee(to).is_some() => {
                    Some(format!("if ({pointer}) *(void **){pointer} = bp_nothing();"))
                }
                (false, false) if types.is_number(to) && !types.is_byte(to) => {
                    Some(format!("if ({pointer}) __builtin_memset({pointer}, 0, {});", types.size(to)))
                }
                _ => None,
            });
        }
        let is_size = |position: usize| types.is_integer(parameters[position].1);
        let returns = match parameters.len() {
            _ if types.is_void(signature.result) => Returns::Nothing,
            _ if types.is_number(signature.result) => Returns::Number,
            _ if !is_simple(signature.result) => return None,
            1 if is_allocator && is_size(0) => Returns::Pointer("bp_keep(__builtin_malloc(p0))".to_owned()),
            2 if is_allocator && is_size(0) && is_size(1) => {
                Returns::Pointer("bp_keep(__builtin_calloc(p0, p1))".to_owned())
            }
            _ if is_allocator => return None,
            _ => Returns::Pointer("bp_nothing()".to_owned()),
        };
        let parameters: Vec<_> = parameters.iter().map(|&(_, ty)| ty).collect();
        let is_comparator = conventions::has_word(name, "cmp comp compar compare comparator")
            && types.is_signed(signature.result)
            && matches!(parameters[..], [a, b, ..] if types.is_number(a) == types.is_number(b));
        let (result, variadic) = (signature.result, signature.variadic);
        Some(Callback { result, parameters, variadic, body, returns, is_comparator, limit })
    }
}
