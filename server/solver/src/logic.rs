//! Builds conditions and choices.

use crate::node::{mask, signed};
use crate::recent::Request;
use crate::{Binary, Compare, Kind, Term, Terms, ValueSet};

impl Terms {
    pub fn not(&mut self, a: Term) -> Term {
        self.recall(Request::not(a), |terms| match (terms.kind(a), terms.value(a)) {
            (_, Some(value)) => terms.constant(!value, terms.width(a)),
            (Kind::Not(inner), _) => inner,
            _ => terms.intern(Kind::Not(a), terms.width(a)),
        })
    }

    /// The condition, or its negation if `holds` is false.
    pub fn literal(&mut self, condition: Term, holds: bool) -> Term {
        if holds { condition } else { self.not(condition) }
    }

    pub fn and(&mut self, a: Term, b: Term) -> Term {
        self.binary(Binary::And, a, b)
    }

    pub fn or(&mut self, a: Term, b: Term) -> Term {
        self.binary(Binary::Or, a, b)
    }

    pub fn equals(&mut self, a: Term, value: u128) -> Term {
        let b = self.constant(value, self.width(a));
        self.compare(Compare::Equal, a, b)
    }

    /// `a` is among the values from `low` up to `high`, which may go round the end.
    pub fn within(&mut self, a: Term, low: u128, high: u128) -> Term {
        let shifted = self.with_constant(Binary::Sub, a, low);
        let span = self.constant(high.wrapping_sub(low), self.width(a));
        let beyond = self.compare(Compare::UnsignedLess, span, shifted);
        self.not(beyond)
    }

    pub fn member(&mut self, a: Term, set: &ValueSet) -> Term {
        let none = self.boolean(false);
        set.intervals().iter().fold(none, |any, &(low, high)| {
            let inside = if low == high {
                self.equals(a, low.into())
            } else {
                self.within(a, low.into(), high.into())
            };
            self.or(any, inside)
        })
    }

    pub fn compare(&mut self, op: Compare, a: Term, b: Term) -> Term {
        self.recall(Request::compare(op, a, b), |terms| terms.build_compare(op, a, b))
    }

    fn build_compare(&mut self, op: Compare, a: Term, b: Term) -> Term {
        let width = self.width(a);
        debug_assert_eq!(width, self.width(b));
        let simpler = match (op, self.value(a), self.value(b)) {
            (_, Some(x), Some(y)) => return self.boolean(op.apply(x, y, width)),
            (Compare::FloatEqual | Compare::FloatLess | Compare::FloatLessEqual, ..) => None,
            _ if a == b => return self.boolean(op == Compare::Equal),
            (Compare::Equal, Some(_), None) => return self.compare(op, b, a),
            (Compare::Equal, None, Some(value)) => self.simplify_equality(a, value),
            _ => self.simplify_order(op, a, b),
        };
        simpler.unwrap_or_else(|| self.intern(Kind::Compare(op, a, b), 1))
    }

    fn simplify_equality(&mut self, a: Term, value: u128) -> Option<Term> {
        Some(match self.kind(a) {
            _ if self.width(a) == 1 => self.literal(a, value == 1),
            Kind::Uninit(byte) => self.boolean(value == byte.into()),
            _ if self.value(a).is_none() && self.settles(a, value) => self.boolean(false),
            Kind::ZeroExtend(x) if value > mask(self.width(x)) => self.boolean(false),
            Kind::ZeroExtend(x) => self.equals(x, value),
            Kind::SignExtend(x) if signed(value, self.width(x)) != signed(value, self.width(a)) => {
                self.boolean(false)
            }
            Kind::SignExtend(x) => self.equals(x, value),
            Kind::Binary(Binary::Add, x, c) => self.equals(x, value.wrapping_sub(self.value(c)?)),
            Kind::Binary(Binary::Xor, x, c) => self.equals(x, value ^ self.value(c)?),
            Kind::Binary(Binary::Sub, x, y) if value == 0 => self.compare(Compare::Equal, x, y),
            Kind::Concat(high, low) => {
                let (high, low) = (self.equals(high, value >> self.width(low)), self.equals(low, value));
                self.and(low, high)
            }
            _ if self.is_long_choice(a) => return None,
            Kind::Ite(condition, x, y) | Kind::Guarded(condition, x, y)
                if self.node(a).size < 64 || self.settles(x, value) || self.settles(y, value) =>
            {
                let (x, y) = (self.equals(x, value), self.equals(y, value));
                self.ite(condition, x, y)
            }
            _ => return None,
        })
    }

    /// Whether it is a position that a search has found. It stays whole, so that one domain holds its values.
    pub fn is_long_choice(&self, mut term: Term) -> bool {
        (0..4).all(|_| match self.kind(term) {
            Kind::Ite(_, x, y) if self.width(term) == 64 && self.value(x).or(self.value(y)).is_some() => {
                term = if self.value(x).is_some() { y } else { x };
                true
            }
            _ => false,
        })
    }

    /// How many nodes, at most, a test of the term against a constant is passed on to.
    pub fn spread(&self, term: Term) -> u64 {
        match self.kind(term) {
            Kind::ZeroExtend(x) | Kind::SignExtend(x) => self.spread(x),
            Kind::Binary(Binary::Add | Binary::Xor, x, c) if self.value(c).is_some() => self.spread(x),
            Kind::Concat(high, low) => self.spread(high) + self.spread(low),
            Kind::Ite(..) | Kind::Guarded(..) if !self.is_long_choice(term) => self.node(term).size.into(),
            _ => 1,
        }
    }

    /// Conditions that must hold for the choice to give the value.
    pub(crate) fn conditions_for(&mut self, mut choice: Term, value: u64) -> Vec<Term> {
        let mut conditions = Vec::new();
        while let Kind::Ite(condition, x, y) = self.kind(choice) {
            let [first, second] = [x, y].map(|side| self.possible(side).contains(value));
            if first == second {
                break;
            }
            conditions.push(self.literal(condition, first));
            choice = if first { x } else { y };
        }
        conditions
    }

    /// Whether comparing the term with the value gives a constant at once.
    fn settles(&self, term: Term, value: u128) -> bool {
        self.value(term).is_some() || self.width(term) <= 64 && !self.possible(term).contains(value as u64)
    }

    fn simplify_order(&mut self, op: Compare, a: Term, b: Term) -> Option<Term> {
        let width = self.width(a);
        let unsigned = if op == Compare::SignedLess { Compare::UnsignedLess } else { op };
        match (self.kind(a), self.kind(b)) {
            (Kind::ZeroExtend(x), Kind::ZeroExtend(y)) if self.width(x) == self.width(y) => {
                return Some(self.compare(unsigned, x, y));
            }
            (Kind::SignExtend(x), Kind::SignExtend(y)) if self.width(x) == self.width(y) => {
                return Some(self.compare(op, x, y));
            }
            _ => {}
        }
        // Two addresses in one object compare as their offsets do.
        let ((x, c), (y, d)) = (self.addend(a), self.addend(b));
        let common = c.min(d);
        let mut exact = |rest: Option<Term>, constant| {
            let constant = self.constant(constant, width);
            rest.is_none_or(|rest| self.fits(Binary::Add, false, rest, constant))
        };
        let cancels = op == Compare::Equal || op == Compare::UnsignedLess && exact(x, c) && exact(y, d);
        (common != 0 && cancels).then(|| {
            let (a, b) =
                (self.with_constant(Binary::Sub, a, common), self.with_constant(Binary::Sub, b, common));
            self.compare(op, a, b)
        })
    }

    pub fn ite(&mut self, condition: Term, a: Term, b: Term) -> Term {
        if let Some(holds) = self.value(condition) {
            return if holds != 0 { a } else { b };
        }
        match (self.kind(condition), self.value(a), self.value(b)) {
            _ if a == b => a,
            (Kind::Not(inner), ..) => self.ite(inner, b, a),
            _ if self.width(a) > 1 => self.intern(Kind::Ite(condition, a, b), self.width(a)),
            (_, Some(1), _) => self.or(condition, b),
            (_, _, Some(0)) => self.and(condition, a),
            (_, Some(_), _) => {
                let other = self.not(condition);
                self.and(other, b)
            }
            (_, _, Some(_)) => {
                let other = self.not(condition);
                self.or(other, a)
            }
            _ => self.intern(Kind::Ite(condition, a, b), 1),
        }
    }

    /// See [`Kind::Guarded`].
    pub fn guarded(&mut self, condition: Term, a: Term, b: Term) -> Term {
        match self.value(condition) {
            Some(0) => b,
            Some(_) => a,
            None if a == b => a,
            None => match self.kind(a) {
                Kind::Guarded(again, inner, _) if again == condition => self.guarded(condition, inner, b),
                _ => self.intern(Kind::Guarded(condition, a, b), self.width(a)),
            },
        }
    }

    /// For a choice among bytes: when it gives an uninitialised one, and the same choice with constants for those.
    pub fn split_uninit(&mut self, term: Term) -> (Term, Term) {
        if !self.has_uninit(term) {
            return (self.boolean(false), term);
        }
        if let Some(&known) = self.uninit_conditions.get(&term) {
            return known;
        }
        let split = match self.kind(term) {
            Kind::Uninit(byte) => (self.boolean(true), self.constant(byte.into(), 8)),
            Kind::Ite(condition, a, b) | Kind::Guarded(condition, a, b) => {
                let (a, b) = (self.split_uninit(a), self.split_uninit(b));
                (self.ite(condition, a.0, b.0), self.ite(condition, a.1, b.1))
            }
            _ => (self.boolean(false), term),
        };
        self.uninit_conditions.insert(term, split);
        split
    }

    /// Calls `visit` on conditions that together say what this one says.
    pub(crate) fn for_each_conjunct(&mut self, condition: Term, visit: &mut impl FnMut(&mut Terms, Term)) {
        let mut pending = smallvec::SmallVec::<[Term; 4]>::from_slice(&[condition]);
        while let Some(next) = pending.pop() {
            let negated = if let Kind::Not(inner) = self.kind(next) { Some(self.kind(inner)) } else { None };
            match (self.kind(next), negated) {
                (Kind::Binary(Binary::And, a, b), _) => pending.extend([b, a]),
                (_, Some(Kind::Binary(Binary::Or, a, b))) => pending.extend([self.not(b), self.not(a)]),
                _ => visit(self, next),
            }
        }
    }
}
