//! One type of handle may stand for several kinds of object, such as arrays and strings, and a function for only one.

use ir::FunctionId;

use super::Planner;
use crate::conventions::{self, words};

/// The words that tell the constructors of one type apart.
pub struct Kinds(Vec<String>);

impl Kinds {
    pub fn of(constructors: &[&str]) -> Kinds {
        let names: Vec<_> = constructors.iter().map(|name| words(name)).collect();
        let is_telling = |word: &&String| {
            !conventions::is_initialiser(word)
                && !conventions::is_parser(word)
                && !conventions::has_word(word, "build make alloc allocate by with of to n len size ex")
                && 2 * names.iter().filter(|name| name.contains(word)).count() <= names.len()
        };
        Kinds(names.iter().flatten().filter(is_telling).cloned().collect())
    }

    /// The one that a function's name asks for.
    fn wanted_by(&self, function: &str) -> Option<String> {
        words(function).into_iter().find(|word| self.0.contains(word))
    }
}

impl Planner<'_> {
    /// Whether the function takes what the constructor makes: a client passes that, or their names do not differ in kind.
    pub(super) fn goes_with(&self, kinds: &Kinds, function: FunctionId, constructor: &str) -> bool {
        let name = &self.program.function(function).name;
        let sites = self.known.evidence.sites(name);
        let mut makers = sites.iter().filter_map(|site| site.histories.first()?.as_ref()?.calls.first());
        kinds.wanted_by(name).is_none_or(|kind| words(constructor).contains(&kind))
            || makers.any(|call| call.function == constructor)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_words_of_some_constructors_are_kinds() {
        let kinds = Kinds::of(&["doc_new_array", "doc_new_string", "doc_parse"]);
        let wanted = ["doc_array_push", "doc_size", "doc_new_copy"].map(|name| kinds.wanted_by(name));
        assert_eq!(wanted, [Some("array".to_owned()), None, None]);
    }
}
