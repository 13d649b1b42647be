//! The rules, bound to the functions of one program.

use ir::{Definition, FunctionId, Program, plain_name};
use protocol::Rule;
use smallvec::SmallVec;

/// A function as one rule names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Letter {
    pub rule: usize,
    pub function: usize,
}

#[derive(Default)]
pub struct Protocols {
    pub(crate) rules: Vec<Rule>,
    /// By `FunctionId`.
    letters: Vec<SmallVec<[Letter; 1]>>,
}

impl Protocols {
    pub fn new(program: &Program, mut rules: Vec<Rule>) -> Protocols {
        let position = |rule: &Rule, function: &ir::Function| {
            // A program's own `read` or `open` is not the C library's.
            let applies = !rule.is_built_in || matches!(function.definition, Definition::External);
            let name = if rule.is_built_in { plain_name(&function.name) } else { &function.name };
            rule.functions.iter().position(|known| applies && known.name == name)
        };
        rules.retain(|rule| program.functions.iter().any(|function| position(rule, function).is_some()));
        let letters = |function| {
            let letter = |(rule, own)| Some(Letter { rule, function: position(own, function)? });
            rules.iter().enumerate().filter_map(letter).collect()
        };
        Protocols { letters: program.functions.iter().map(letters).collect(), rules }
    }

    /// Whether the sites must hold each call of this function, with its arguments and result. The built-in
    /// rules make do with the sites that there are.
    pub fn needs(&self, function: FunctionId) -> bool {
        self.letters_of(function).iter().any(|letter| !self.rules[letter.rule].is_built_in)
    }

    pub(crate) fn letters_of(&self, function: FunctionId) -> &[Letter] {
        self.letters.get(function.index()).map_or(&[], |letters| letters)
    }

    pub(crate) fn function(&self, letter: Letter) -> &protocol::Function {
        &self.rules[letter.rule].functions[letter.function]
    }
}
