//! One type of handle may stand for several kinds of object, such as arrays and strings, and a function for only one.

use ir::{FunctionId, TypeId};

use super::Planner;
use crate::conventions::{self, words};
use crate::usage::Node;
use crate::uses::LOADED;

pub struct Kinds {
    /// Those that tell the constructors of one type apart.
    words: Vec<String>,
    /// The constructors whose kind is not up to their input.
    fixed: Vec<String>,
    tag: Option<Node>,
}

impl Kinds {
    pub fn of(constructors: &[&str], tag: Option<Node>) -> Kinds {
        let names: Vec<_> = constructors.iter().map(|name| words(name)).collect();
        let is_telling = |word: &&String| {
            !conventions::is_initialiser(word)
                && !conventions::is_parser(word)
                && !conventions::has_word(word, "build make alloc allocate by with of to n len size ex")
                && 2 * names.iter().filter(|name| name.contains(word)).count() <= names.len()
        };
        let fixed = constructors.iter().filter(|name| !conventions::is_parser(name));
        let fixed: Vec<_> = fixed.map(|&name| name.to_owned()).collect();
        let words = names.iter().flatten().filter(is_telling).cloned().collect();
        Kinds { words, tag: tag.filter(|_| fixed.len() > 1), fixed }
    }

    pub fn is_fixed(&self, constructor: &str) -> bool {
        self.fixed.iter().any(|own| own == constructor)
    }

    /// The one that a function's name asks for.
    fn wanted_by(&self, function: &str) -> Option<String> {
        words(function).into_iter().find(|word| self.words.contains(word))
    }
}

impl Planner<'_> {
    /// The member that says which kind a record is.
    pub(super) fn tag_of(&self, record: TypeId) -> Option<Node> {
        let whole = self.types.whole(record);
        let is_tag = |field: &&ir::Field| {
            self.types.is_number(field.ty) && conventions::has_word(&field.name, "type kind tag")
        };
        let field = self.types.fields(whole)?.iter().find(is_tag)?;
        Some(Node::member(self.types.key(whole), field.offset))
    }

    /// Whether the function takes the kind of its handle on trust.
    pub(super) fn ignores_kind(&self, kinds: &Kinds, function: FunctionId) -> bool {
        kinds.tag.is_some_and(|tag| !self.usage_of(function).has(tag, LOADED))
    }

    /// The constructors whose results clients pass to the function.
    pub(super) fn shown_constructors(&self, function: FunctionId) -> Vec<String> {
        let sites = self.known.evidence.sites(&self.program.function(function).name);
        let first = sites.iter().filter_map(|site| site.histories.first()?.as_ref()?.calls.first());
        first.map(|call| call.function.clone()).collect()
    }

    /// Whether the function takes what the constructor makes: a client passes that, or their names do not differ in kind.
    /// One that ignores the kind gets only what clients pass, if they show that, and nothing whose kind input decides.
    pub(super) fn goes_with(&self, kinds: &Kinds, function: FunctionId, constructor: &str) -> bool {
        let shown = self.shown_constructors(function);
        let is_shown = shown.iter().any(|own| own == constructor);
        if self.ignores_kind(kinds, function) {
            if !kinds.is_fixed(constructor) {
                return false;
            }
            if shown.iter().any(|own| kinds.is_fixed(own)) {
                return is_shown;
            }
        }
        let wanted = kinds.wanted_by(&self.program.function(function).name);
        is_shown || wanted.is_none_or(|kind| words(constructor).contains(&kind))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_words_of_some_constructors_are_kinds() {
        let kinds = Kinds::of(&["doc_new_array", "doc_new_string", "doc_parse"], None);
        let wanted = ["doc_array_push", "doc_size", "doc_new_copy"].map(|name| kinds.wanted_by(name));
        assert_eq!(wanted, [Some("array".to_owned()), None, None]);
    }
}
