//! Propagation-based local search (Niemetz, Preiner and Biere, CAV 2016): looks for a model near a given one, by undoing
//! operations from the goal down to the variables.
//!
//! It proves nothing: a guess counts only once every condition has been evaluated under it.

use rustc_hash::FxHashMap;

use crate::set::max_of;
use crate::{Binary, Compare, Domains, Evaluator, Kind, Model, Numeral, NumeralPart, Term, Terms, ValueSet};

const STEPS: u32 = 40_000;
const REPAIRS: usize = 24;

pub(crate) struct LocalSearch<'a> {
    pub model: Model,
    terms: &'a mut Terms,
    domains: &'a Domains,
    evaluator: &'a mut Evaluator,
    /// What earlier steps have asked of each atom. Later steps stay within it.
    demands: FxHashMap<Term, ValueSet>,
    trail: Vec<Undo>,
    steps: u32,
    failures: u32,
    scratch: &'a mut Evaluator,
}

enum Undo {
    Demand(Term, Option<ValueSet>),
    Value(crate::Var, u64),
}

impl<'a> LocalSearch<'a> {
    pub fn new(
        terms: &'a mut Terms,
        domains: &'a Domains,
        evaluators: &'a mut [Evaluator; 2],
        model: Model,
    ) -> Self {
        let [evaluator, scratch] = evaluators;
        evaluator.forget();
        let (demands, trail) = Default::default();
        LocalSearch { model, terms, domains, evaluator, scratch, demands, trail, steps: 0, failures: 0 }
    }

    /// Makes the conditions hold, the last one first.
    pub fn satisfy(&mut self, conditions: &[Term]) -> bool {
        for _ in 0..REPAIRS {
            let mut all_hold = true;
            for &condition in conditions.iter().rev() {
                if self.value(condition) == 0 {
                    all_hold = false;
                    if !self.set(condition, 1) {
                        return false;
                    }
                }
            }
            if all_hold {
                return true;
            }
        }
        false
    }

    fn value(&mut self, term: Term) -> u64 {
        self.evaluator.value(self.terms, &self.model, term) as u64
    }

    pub fn set(&mut self, term: Term, value: u64) -> bool {
        self.require(term, ValueSet::single(value & max_of(self.terms.width(term))))
    }

    /// Keeps what `step` does only if it succeeds.
    fn attempt(&mut self, step: impl FnOnce(&mut Self) -> bool) -> bool {
        let mark = self.trail.len();
        if step(self) {
            return true;
        }
        self.failures += 1;
        for undo in self.trail.drain(mark..).rev() {
            match undo {
                Undo::Demand(atom, Some(set)) => _ = self.demands.insert(atom, set),
                Undo::Demand(atom, None) => _ = self.demands.remove(&atom),
                Undo::Value(var, value) => _ = self.model.insert(var, value),
            }
        }
        self.evaluator.forget();
        false
    }

    fn require(&mut self, term: Term, set: ValueSet) -> bool {
        self.steps += 1;
        if self.steps + 32 * self.failures > STEPS || self.terms.width(term) > 64 {
            return false;
        }
        let (atom, set) = if self.terms.width(term) == 1 && set.count() == 1 {
            let (atom, holds) = self.terms.meaning(term, self.scratch);
            (atom, if set.contains(1) { (*holds).clone() } else { holds.complement(self.terms.width(atom)) })
        } else {
            self.terms.preimage(term, set)
        };
        let known = self.demands.get(&atom).cloned();
        let set = set.intersect(&known.clone().unwrap_or_else(|| self.domains.values(self.terms, atom)));
        if set.is_empty() {
            return false;
        }
        self.demands.insert(atom, set.clone());
        self.trail.push(Undo::Demand(atom, known));
        let (width, current) = (self.terms.width(atom), self.value(atom));
        let nearest = set.nearest(current, width).unwrap_or(current);
        match self.terms.kind(atom) {
            _ if nearest == current && width > 1 => true,
            Kind::Var(var) => {
                let readable = [(0x61, 0x7a), (0x20, 0x7e)].into_iter().filter(|_| width == 8);
                let mut choices = readable.map(|(low, high)| set.intersect(&ValueSet::between(low, high)));
                let is_wide_open = set.count() > 200;
                let readable = choices.find_map(|choice| choice.nearest(current, 8).filter(|_| is_wide_open));
                if nearest != current {
                    self.model.insert(var, readable.unwrap_or(nearest));
                    self.trail.push(Undo::Value(var, current));
                    self.evaluator.forget();
                }
                true
            }
            Kind::Binary(op @ (Binary::And | Binary::Or), a, b) if width == 1 && set.count() == 1 => {
                if (op == Binary::And) == (nearest == 1) {
                    return self.set(a, nearest) && self.set(b, nearest);
                }
                let (first, second) = if self.value(b) == nearest { (b, a) } else { (a, b) };
                self.attempt(|guess| guess.set(first, nearest)) || self.set(second, nearest)
            }
            _ if nearest == current => true,
            Kind::Ite(condition, a, b) | Kind::Guarded(condition, a, b) => {
                self.choose(condition, a, b, nearest, set)
            }
            Kind::Compare(op, a, b) => self.order(op, a, b, nearest == 1),
            _ => {
                let ends = set.intervals().iter().take(2).flat_map(|&(low, high)| [low, high]);
                let mut candidates = std::iter::once(nearest).chain(ends.filter(|&end| end != nearest));
                candidates.any(|value| {
                    self.attempt(|guess| guess.invert(atom, value) && set.contains(guess.value(atom)))
                })
            }
        }
    }

    fn choose(&mut self, condition: Term, a: Term, b: Term, nearest: u64, set: ValueSet) -> bool {
        let can_give =
            |guess: &Self, term, set: &ValueSet| !guess.terms.possible(term).intersect(set).is_empty();
        let mut sides = [(1, a), (0, b)];
        let exact = ValueSet::single(nearest);
        if !can_give(self, a, &exact) || self.value(condition) == 0 && can_give(self, b, &exact) {
            sides.reverse();
        }
        sides.into_iter().any(|(holds, side)| {
            can_give(self, side, &set)
                && self.attempt(|guess| guess.set(condition, holds) && guess.require(side, set.clone()))
        })
    }

    /// Moves one operand of a comparison and leaves the other, or else moves both.
    fn order(&mut self, op: Compare, a: Term, b: Term, holds: bool) -> bool {
        let width = self.terms.width(a);
        if width > 64 {
            return false;
        }
        let side = |set: ValueSet| if holds { set } else { set.complement(width) };
        let move_left = |guess: &mut Self| {
            let set = op.left_of(guess.value(b), width);
            set.is_some_and(|set| guess.attempt(|guess| guess.require(a, side(set))))
        };
        let set = op.right_of(self.value(a), width);
        if move_left(self) || set.is_some_and(|set| self.attempt(|guess| guess.require(b, side(set)))) {
            return true;
        }
        let (low, high) = self.domains.range(self.terms, b, &mut Vec::new()).unsigned(width);
        [low, high].into_iter().any(|end| self.attempt(|guess| guess.set(b, end) && move_left(guess)))
    }

    fn invert(&mut self, term: Term, value: u64) -> bool {
        let width = self.terms.width(term);
        match self.terms.kind(term) {
            Kind::Concat(high, low) => self.set(low, value) && self.set(high, value >> self.terms.width(low)),
            Kind::Extract(a, 0) if matches!(self.terms.kind(a), Kind::Numeral(..)) => {
                self.set(a, crate::signed(value.into(), width) as u64)
            }
            Kind::Extract(a, low) if self.terms.width(a) <= 64 => {
                let others = self.value(a) & !(max_of(width) << low);
                self.set(a, others | value << low)
            }
            Kind::Numeral(numeral, part, text) => {
                let text = self.terms.text(text).clone();
                let spelled = match part {
                    NumeralPart::Value => numeral.spell(value),
                    NumeralPart::Length => vec![b'1'; value as usize],
                    NumeralPart::Overflow if value == 0 => vec![b'1'],
                    NumeralPart::Overflow => numeral.spell(i64::MAX as u64).repeat(2),
                };
                self.write(numeral, &text, &spelled)
            }
            Kind::Binary(op, a, b) => {
                let (x, y) = (self.value(a), self.value(b));
                let left = self.left_operand(op, a, x, y, value);
                let right = match op {
                    Binary::Sub => Some(x.wrapping_sub(value)),
                    Binary::Add | Binary::Mul | Binary::And | Binary::Or | Binary::Xor => {
                        self.left_operand(op, b, y, x, value)
                    }
                    _ => None,
                };
                // The right operand of a running sum is the newest byte, which least else depends on.
                right.is_some_and(|right| self.attempt(|guess| guess.set(b, right)))
                    || left.is_some_and(|left| self.attempt(|guess| guess.set(a, left)))
                    || matches!(op, Binary::Or | Binary::Add | Binary::Xor) && self.share(a, b, value)
            }
            _ => false,
        }
    }

    /// The left operand that makes the operation give `value` with `y`. It is `a`, and now has the value `x`.
    fn left_operand(&self, op: Binary, a: Term, x: u64, y: u64, value: u64) -> Option<u64> {
        let width = self.terms.width(a);
        Some(match op {
            Binary::Add => value.wrapping_sub(y),
            Binary::Sub => value.wrapping_add(y),
            Binary::Xor => value ^ y,
            Binary::And => x & !y | value,
            Binary::Or => value & !y | x & y,
            Binary::Mul if y != 0 => {
                let (zeros, odd) = (y.trailing_zeros(), y >> y.trailing_zeros());
                let inverse = (0..6).fold(odd, |i, _| i.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(i))));
                ((crate::signed(value.into(), width) >> zeros) as u64).wrapping_mul(inverse)
            }
            Binary::UnsignedDiv | Binary::SignedDiv => value.wrapping_mul(y),
            Binary::UnsignedRem | Binary::SignedRem => value,
            Binary::UnsignedShiftRight | Binary::SignedShiftRight => value.checked_shl(y as u32)?,
            _ => return None,
        })
    }

    /// Splits a value between operands that cover different bits, as the bytes of a word do.
    fn share(&mut self, a: Term, b: Term, value: u64) -> bool {
        let bits = |term| {
            let highest = self.terms.range(term).unsigned(self.terms.width(term)).1;
            let lowest = if let Kind::Binary(Binary::Mul, ..) = self.terms.kind(term) {
                self.terms.stride(term)
            } else {
                1
            };
            u64::MAX.unbounded_shr(highest.leading_zeros()) & u64::MAX.unbounded_shl(lowest.trailing_zeros())
        };
        let (small, large) = if bits(a).count_ones() < bits(b).count_ones() { (a, b) } else { (b, a) };
        let part = value & bits(small);
        self.set(small, part) && self.set(large, value & !part)
    }

    /// Puts `spelled` after any constant white space of `text`, and ends it there.
    fn write(&mut self, numeral: Numeral, text: &[Term], spelled: &[u8]) -> bool {
        let blank =
            |&&byte: &&Term| self.terms.value(byte).is_some_and(|byte| (byte as u8).is_ascii_whitespace());
        let text = &text[text.iter().take_while(blank).count()..];
        let ends = |byte: u8| numeral.parse([b'1', byte].into_iter()).length == 1 && byte | 0x20 != b'x';
        spelled.len() <= text.len()
            && text.iter().zip(spelled).all(|(&byte, &wanted)| self.set(byte, wanted.into()))
            && text.get(spelled.len()).is_none_or(|&next| self.require(next, ValueSet::bytes(ends)))
    }
}
