//! Rewrites a unit so that the compiler builds what could not be lowered, and nothing that clashes with the rest.
//!
//! Lowered functions lose their bodies, `static` names become the unit's unique symbols, and all that the IR
//! also defines is weak.

use ir::{Definition, NativeCode, Operand};
use rustc_hash::{FxHashMap, FxHashSet};

use super::symbol::Symbol;
use super::{Lowering, PRELUDE};
use crate::Source;
use crate::preprocess::edited;
use crate::syntax::lex::Kind;
use crate::syntax::spell::{Item, Name};

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Lowered,
    Native,
    External,
}

fn state<T>(definition: &Definition<T>) -> (State, &[Operand]) {
    match definition {
        Definition::Lowered(_) => (State::Lowered, &[]),
        Definition::Native { mentions, .. } => (State::Native, mentions),
        Definition::External => (State::External, &[]),
    }
}

impl<'a> Lowering<'a> {
    /// The linker's name for a symbol that is in the IR, its state, and what it mentions.
    fn status(&self, symbol: &Symbol) -> Option<(&str, (State, &[Operand]))> {
        match symbol.operand? {
            Operand::Function(id) => {
                Some((&self.program.function(id).symbol, state(&self.program.function(id).definition)))
            }
            Operand::Global(id) => {
                Some((&self.program.global(id).symbol, state(&self.program.global(id).definition)))
            }
            _ => None,
        }
    }

    pub(super) fn native_code(&self, source: &Source) -> Option<NativeCode> {
        let statuses = || self.symbols.iter().filter_map(|symbol| self.status(symbol));
        statuses().find(|(_, (state, _))| *state == State::Native)?;
        let mentioned: FxHashSet<Operand> =
            statuses().flat_map(|(_, (_, mentions))| mentions).copied().collect();
        let (mut shared, mut replaced, mut weak) = (FxHashMap::default(), FxHashMap::default(), Vec::new());
        for (&name, id) in &self.linked {
            let symbol = &self.symbols[id.index()];
            let Some((linker_name, (state, _))) = self.status(symbol) else { continue };
            let item = symbol.item.map(|item| &self.items[item]);
            // The native code keeps its own copy of a header's function, which may need to be inlined.
            if state != State::Native
                && item.is_some_and(|item| item.body.is_some() && self.tokens.is_system(item.at.last))
            {
                continue;
            }
            let written = if symbol.is_internal { linker_name } else { name };
            shared.insert(name, written);
            let is_needed = symbol.operand.is_some_and(|operand| mentioned.contains(&operand));
            if state == State::Lowered || state == State::External && !is_needed {
                weak.push(format!("#pragma weak {written}\n"));
            }
            if let Some(item) = item.filter(|_| state == State::Lowered) {
                drop_body(item, &mut replaced);
            }
        }
        for item in self.items {
            if item.names.iter().any(|name| matches!(name, Name::Ordinary(name) if shared.contains_key(name)))
            {
                let head = item.at.first..item.body.as_ref().map_or(item.at.last, |body| body.start);
                let specifiers = head.take_while(|&index| self.tokens.get(index).text != "=");
                replaced.extend(specifiers.filter_map(|index| match self.tokens.get(index).text {
                    "static" | "inline" => Some((index, "")),
                    // The entry runs the first two, and the last needs a body.
                    word if matches!(
                        word.trim_matches('_'),
                        "constructor" | "destructor" | "always_inline"
                    ) && matches!(self.tokens.get(index - 1).text, "(" | ",") =>
                    {
                        Some((index, "unknown_attribute"))
                    }
                    _ => None,
                }));
            }
        }
        let edits = self.tokens.list.iter().zip(0..).filter_map(|(token, index)| {
            let renamed = shared.get(token.text).filter(|_| token.kind == Kind::Word);
            let start = (token.start as usize).checked_sub(PRELUDE.len())?;
            Some((start..token.end as usize - PRELUDE.len(), *replaced.get(&index).or(renamed)?))
        });
        weak.sort();
        // Clang ignores the pragma once it has emitted the definition.
        let text = [weak.concat().into_bytes(), edited(&self.tokens.text[PRELUDE.len()..], edits)].concat();
        Some(NativeCode { text, compiler: source.compiler.clone(), flags: source.preprocessed_flags() })
    }
}

fn drop_body(item: &Item, replaced: &mut FxHashMap<u32, &str>) {
    let Some(body) = &item.body else { return };
    let identifiers = body.identifiers.into_iter().flat_map(|at| at.first..=at.last);
    replaced.extend(identifiers.chain(body.start..item.at.last).map(|index| (index, "")));
    replaced.insert(item.at.last, ";");
}
