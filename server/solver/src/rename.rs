//! Matches terms that differ only in their variables, and carries the difference over to other terms.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::term::Support;
use crate::{Kind, Term, Terms};

/// What each matched term, and each of its parts, stands for. It is of no use after a failed match.
#[derive(Default)]
pub struct Renaming(FxHashMap<Term, Term>);

impl Renaming {
    /// Extends the renaming so that it turns `pattern` into `term`, if that can be done.
    pub fn matches(&mut self, terms: &Terms, pattern: Term, term: Term) -> bool {
        let (old, new) = (terms.node(pattern), terms.node(term));
        if old.support == Support::None {
            return pattern == term;
        }
        if let Some(&known) = self.0.get(&pattern) {
            return known == term;
        }
        if (old.shape, old.width, old.kind.head()) != (new.shape, new.width, new.kind.head()) {
            return false;
        }
        self.0.insert(pattern, term);
        if let (Kind::Var(old), Kind::Var(new)) = (old.kind, new.kind) {
            return terms.allowed(old) == terms.allowed(new);
        }
        let operands = |kind| {
            let mut operands = SmallVec::<[Term; 3]>::new();
            terms.for_each_operand(kind, |operand| operands.push(operand));
            operands
        };
        let (old, new) = (operands(old.kind), operands(new.kind));
        old.len() == new.len() && old.into_iter().zip(new).all(|(old, new)| self.matches(terms, old, new))
    }

    /// Variables that no match has met stay as they are.
    pub fn apply(&mut self, terms: &mut Terms, term: Term) -> Term {
        if let Some(&known) = self.0.get(&term) {
            return known;
        }
        let kind = match terms.kind(term) {
            Kind::Numeral(numeral, part, text) => {
                let text: Vec<Term> =
                    terms.text(text).clone().iter().map(|&byte| self.apply(terms, byte)).collect();
                Kind::Numeral(numeral, part, terms.text_id(&text))
            }
            kind => kind.map(|operand| self.apply(terms, operand)),
        };
        let renamed = if kind == terms.kind(term) { term } else { terms.intern(kind, terms.width(term)) };
        self.0.insert(term, renamed);
        renamed
    }
}
