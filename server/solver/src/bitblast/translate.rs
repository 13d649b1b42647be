//! Turns terms into gates.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::gates::{Bit, Gates};
use super::words::constant;
use crate::verdict::Numerals;
use crate::{Compare, Evaluator, Kind, Model, Term, Terms, ValueSet};

/// A larger circuit is left to Z3, which rewrites whole words first.
const MAX_GATES: usize = 400_000;
const MAX_INTERVALS: usize = 24;

pub(super) struct Translation<'a> {
    pub terms: &'a mut Terms,
    pub numerals: Numerals,
    pub current: (&'a Model, &'a mut Evaluator),
    pub gates: Gates,
    pub done: FxHashMap<Term, Rc<[Bit]>>,
    /// The variables and the opaque numerals.
    pub unknowns: Vec<Term>,
    /// Each keeps an unknown among the values that it can have.
    pub axioms: Vec<Bit>,
    /// The variables that get fewer bits than they have, and whether the highest of those is a sign.
    pub narrowed: FxHashMap<Term, (u32, bool)>,
}

impl Translation<'_> {
    pub fn bit(&mut self, condition: Term) -> Option<Bit> {
        Some(self.bits(condition)?[0])
    }

    fn bits(&mut self, term: Term) -> Option<Rc<[Bit]>> {
        if let Some(known) = self.done.get(&term) {
            return Some(known.clone());
        }
        let mut bits = self.translate(term).filter(|_| self.gates.all.len() < MAX_GATES)?;
        bits[self.terms.used_bits(term) as usize..].fill(Bit::FALSE);
        Some(self.done.entry(term).or_insert(bits.into()).clone())
    }

    fn translate(&mut self, term: Term) -> Option<Vec<Bit>> {
        let width = self.terms.width(term) as usize;
        Some(match self.terms.kind(term) {
            Kind::Constant(..) => constant(self.terms.value(term)?, width),
            Kind::Uninit(byte) => constant(byte.into(), width),
            Kind::Var(_) => self.unknown(term),
            Kind::Numeral(..) if self.numerals == Numerals::Opaque => self.unknown(term),
            Kind::Numeral(numeral, part, text) => {
                let text = self.terms.text(text).clone();
                let circuit = self.terms.numeral_circuit(numeral, part, &text);
                self.bits(circuit)?.to_vec()
            }
            Kind::Not(a) => self.bits(a)?.iter().map(|&bit| !bit).collect(),
            Kind::Binary(op, a, b) => {
                let (a, b) = (self.bits(a)?, self.bits(b)?);
                self.gates.binary(op, &a, &b)?
            }
            Kind::Compare(op, a, b) => vec![self.compare(term, op, a, b)?],
            Kind::Ite(condition, a, b) | Kind::Guarded(condition, a, b) => {
                let (condition, a, b) = (self.bit(condition)?, self.bits(a)?, self.bits(b)?);
                self.gates.choose(condition, &a, &b)
            }
            Kind::Extract(a, low) => self.bits(a)?[low as usize..][..width].to_vec(),
            Kind::Concat(high, low) => [&*self.bits(low)?, &*self.bits(high)?].concat(),
            kind @ (Kind::ZeroExtend(a) | Kind::SignExtend(a)) => {
                let mut bits = self.bits(a)?.to_vec();
                bits.resize(
                    width,
                    if let Kind::SignExtend(_) = kind { bits[bits.len() - 1] } else { Bit::FALSE },
                );
                bits
            }
            Kind::Table(table, index) => {
                let index = self.bits(index)?;
                self.gates.entry(self.terms.entries(table), &index, width)
            }
            Kind::Convert(..) => return None,
        })
    }

    fn compare(&mut self, term: Term, op: Compare, a: Term, b: Term) -> Option<Bit> {
        let (atom, set) = self.terms.preimage(term, ValueSet::single(1));
        if atom != term && set.intervals().len() <= MAX_INTERVALS {
            let atom = self.bits(atom)?;
            return Some(self.gates.member(&atom, &set));
        }
        let (mut a, mut b) = (self.bits(a)?.to_vec(), self.bits(b)?.to_vec());
        match op {
            Compare::Equal => return Some(self.gates.equal(&a, &b)),
            Compare::UnsignedLess => {}
            Compare::SignedLess => std::mem::swap(a.last_mut()?, b.last_mut()?),
            Compare::FloatEqual | Compare::FloatLess | Compare::FloatLessEqual => return None,
        }
        Some(self.gates.less(&a, &b))
    }

    fn unknown(&mut self, term: Term) -> Vec<Bit> {
        let now = self.current.1.value(self.terms, self.current.0, term);
        let (count, has_sign) =
            self.narrowed.get(&term).copied().unwrap_or((self.terms.used_bits(term), false));
        let mut bits: Vec<Bit> = (0..count).map(|at| self.gates.free(now >> at & 1 == 1)).collect();
        bits.resize(
            self.terms.width(term) as usize,
            if has_sign { bits[bits.len() - 1] } else { Bit::FALSE },
        );
        self.axioms.push(self.gates.member(&bits, &self.terms.possible(term)));
        self.unknowns.push(term);
        bits
    }
}
