//! Writes a `_Static_assert` for each layout, so that the user's compiler can check it.

use super::Lowering;
use super::specifier::find;
use crate::syntax::ast::{Declaration, Members};
use crate::types::{Kind, Type};

impl Lowering<'_> {
    /// `base` is the type that the declaration's specifiers name.
    pub(super) fn assert_layout(&mut self, declaration: &Declaration, base: Type) {
        // A compiler that stands in for another lays out a few types in its own way.
        if self.tokens.dialect.is_stand_in {
            return;
        }
        let specifiers = &declaration.specifiers;
        let (Some(members), ";") = (&specifiers.members, self.tokens.get(declaration.at.last).text) else {
            return;
        };
        let first = &declaration.declarators[0];
        let is_resized = find([&specifiers.attributes, &first.attributes], "mode").is_some();
        let name = match first.name {
            _ if specifiers.name.is_some() => self.types.spelling(&self.types.node(base)),
            Some(name) if first.steps.is_empty() && !is_resized => format!("__typeof__({})", name.text),
            _ => return,
        };
        let mut claims = vec![format!("sizeof({name}) == {}", self.types.size(base).unwrap_or(0))];
        if let (Members::Record(_), Kind::Record(id)) = (members, self.types.kind(base)) {
            if specifiers.name.is_some() {
                claims.push(format!("__alignof__({name}) == {}", self.types.record(id).align));
            }
            let fields = self.types.record(id).fields.iter().filter(|field| field.bits.is_none());
            claims
                .extend(fields.filter_map(|f| {
                    Some(format!("__builtin_offsetof({name}, {}) == {}", f.name?, f.offset))
                }));
        }
        let text = format!(" __extension__ _Static_assert({}, \"layout\");", claims.join(" && "));
        self.assertions.push((declaration.at.last, text));
    }
}
