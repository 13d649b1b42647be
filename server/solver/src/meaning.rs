//! Reads a condition as "this term is in that set", for as small a term as can be done exactly.

use std::rc::Rc;

use crate::set::max_of;
use crate::term::Support;
use crate::{Binary, Compare, Evaluator, Kind, Model, Renaming, Term, Terms, ValueSet, Var};

/// The most nodes to evaluate in trying each value of a variable.
const ENUMERATION_BUDGET: u128 = 100_000;
const MOST_RESULTS: usize = 4096;

impl Terms {
    /// The values that the term may take, as far as it alone shows.
    pub(crate) fn possible(&self, term: Term) -> ValueSet {
        match self.kind(term) {
            Kind::Var(var) => self.allowed(var).clone(),
            _ => self.range(term).set(self.width(term)),
        }
    }

    /// The condition holds exactly when the term, its atom, is in the set.
    pub(crate) fn meaning(&mut self, condition: Term, evaluator: &mut Evaluator) -> (Term, Rc<ValueSet>) {
        if let Some(known) = self.meanings.get(&condition) {
            return known.clone();
        }
        let (mut atom, mut set) = self.preimage(condition, ValueSet::single(1));
        let node = self.node(atom);
        if let Support::One(var) = node.support
            && node.kind != Kind::Var(var)
            && self.allowed(var).count() * u128::from(node.size.min(300)) <= ENUMERATION_BUDGET
        {
            let results = self.results(atom, var, evaluator);
            let satisfying =
                self.allowed(var).values().zip(&*results).filter(|(_, result)| set.contains(**result));
            set = ValueSet::of(satisfying.map(|(value, _)| (value, value)));
            atom = self.term_of(var);
        }
        self.meanings.entry(condition).or_insert((atom, Rc::new(set))).clone()
    }

    /// What the term gives for each value of its one variable. A parser makes the same term of each byte of its input.
    fn results(&mut self, term: Term, var: Var, evaluator: &mut Evaluator) -> Rc<[u64]> {
        if let Some((alike, results)) = self.results.get(&self.shape(term))
            && Renaming::default().matches(self, *alike, term)
        {
            return results.clone();
        }
        let mut model = Model::default();
        let evaluate = |value| {
            model.insert(var, value);
            evaluator.forget();
            evaluator.value(self, &model, term) as u64
        };
        let results: Rc<[u64]> = self.allowed(var).values().map(evaluate).collect();
        if self.results.len() >= MOST_RESULTS {
            self.results.clear();
        }
        if results.len() <= 256 {
            self.results.insert(self.shape(term), (term, results.clone()));
        }
        results
    }

    /// Pushes "`term` is in `set`" down through the operations that can be undone.
    pub(crate) fn preimage(&self, mut term: Term, mut set: ValueSet) -> (Term, ValueSet) {
        loop {
            set = set.intersect(&self.possible(term));
            match self.undo(term, &set) {
                Some((operand, values)) => (term, set) = (operand, values),
                None => return (term, set),
            }
        }
    }

    fn undo(&self, term: Term, set: &ValueSet) -> Option<(Term, ValueSet)> {
        let width = self.width(term);
        let image =
            |f: &dyn Fn((i128, i128)) -> (i128, i128)| ValueSet::wrapping(set.unsigned().map(f), width);
        Some(match self.kind(term) {
            Kind::Not(a) => (a, image(&|(low, high)| (!high, !low))),
            Kind::ZeroExtend(a) => (a, set.clone()),
            Kind::Extract(a, 0)
                if self.width(a) <= 64 && self.range(a).unsigned(self.width(a)).1 <= max_of(width) =>
            {
                (a, set.clone())
            }
            Kind::Convert(op, a) => (a, op.preimage(set, self.width(a), width)?),
            Kind::Binary(Binary::And, a, b)
                if width >= 32 && self.value(b) == Some((max_of(width) >> 1).into()) =>
            {
                let sign = 1 << (width - 1);
                (a, set.union(&image(&|(low, high)| (low + sign, high + sign))))
            }
            Kind::SignExtend(a) => (a, ValueSet::wrapping(set.signed(width), self.width(a))),
            Kind::Compare(Compare::FloatEqual, a, b) if a == b => {
                let numbers = Compare::FloatLessEqual.floats(0, self.width(a), true);
                let numbers = numbers.union(&Compare::FloatLess.floats(0, self.width(a), false));
                (a, either(set.contains(1), set.contains(0), numbers, self.width(a)))
            }
            Kind::Compare(op, a, b) if self.width(a) <= 64 => {
                let (operand, holds) = self.solutions(op, a, b)?;
                (operand, either(set.contains(1), set.contains(0), holds, self.width(a)))
            }
            Kind::Ite(condition, a, b) | Kind::Guarded(condition, a, b) => {
                let (a, b) = (self.value(a)? as u64, self.value(b)? as u64);
                (condition, either(set.contains(a), set.contains(b), ValueSet::single(1), 1))
            }
            Kind::Table(table, index) if self.width(index) <= 64 => {
                let entries = self.entries(table);
                let end = |at: usize| if at + 1 == entries.len() { u64::MAX } else { at as u64 };
                let hits = (0..entries.len()).filter(|&at| set.contains(entries[at]));
                (index, ValueSet::of(hits.map(|at| (at as u64, end(at)))))
            }
            Kind::Binary(op @ (Binary::And | Binary::Or), a, b)
                if width == 1 && self.node(term).size < 200 =>
            {
                let (x, y) = (self.preimage(a, ValueSet::single(1)), self.preimage(b, ValueSet::single(1)));
                let holds = if op == Binary::And { x.1.intersect(&y.1) } else { x.1.union(&y.1) };
                let width = self.width(x.0);
                (x.0 == y.0).then(|| (x.0, either(set.contains(1), set.contains(0), holds, width)))?
            }
            Kind::Binary(
                op @ (Binary::FloatAdd | Binary::FloatSub | Binary::FloatMul | Binary::FloatDiv),
                a,
                b,
            ) => {
                let (operand, constant) = self.value(b).map(|c| (a, c)).or(self.value(a).map(|c| (b, c)))?;
                (operand, op.float_preimage(set, constant, operand == a, width))
            }
            Kind::Binary(Binary::Sub, zero, a) if self.value(zero) == Some(0) => {
                (a, image(&|(low, high)| (-high, -low)))
            }
            Kind::Binary(op, a, b) => {
                let c = self.value(b)? as i128;
                let divide = |(low, high): (i128, i128)| (-(-low).div_euclid(c), high.div_euclid(c));
                let multiply = |c: i128| {
                    let max = i128::from(max_of(width));
                    image(&|(low, high)| (low * c, (high * c + c - 1).min(max)))
                };
                let values = match op {
                    Binary::Add => image(&|(low, high)| (low - c, high - c)),
                    Binary::Mul if self.fits(op, false, a, b) => image(&divide),
                    Binary::Mul if c >> (width - 1) == 0 && self.fits(op, true, a, b) => {
                        ValueSet::wrapping(set.signed(width).map(divide), width)
                    }
                    Binary::And => {
                        let Kind::ZeroExtend(entry) = self.kind(a) else { return None };
                        let Kind::Table(table, _) = self.kind(entry) else { return None };
                        let passing =
                            self.entries(table).iter().filter(|&entry| set.contains(entry & c as u64));
                        ValueSet::of(passing.map(|&entry| (entry, entry)))
                    }
                    Binary::UnsignedDiv if c > 0 => multiply(c),
                    Binary::UnsignedShiftRight if c < width.into() => multiply(1 << c),
                    _ => return None,
                };
                (a, values)
            }
            _ => return None,
        })
    }

    /// For a comparison with a constant: the other operand, and its values that make it hold.
    fn solutions(&self, op: Compare, a: Term, b: Term) -> Option<(Term, ValueSet)> {
        match (self.value(a), self.value(b)) {
            (_, Some(value)) => Some((a, op.left_of(value as u64, self.width(a))?)),
            (Some(value), _) => Some((b, op.right_of(value as u64, self.width(a))?)),
            _ => None,
        }
    }
}

fn either(inside: bool, outside: bool, set: ValueSet, width: u32) -> ValueSet {
    match (inside, outside) {
        (true, true) => ValueSet::all(width),
        (true, false) => set,
        (false, true) => set.complement(width),
        (false, false) => ValueSet::default(),
    }
}

impl Compare {
    /// The left operands that make it hold against this right one.
    pub(crate) fn left_of(self, value: u64, width: u32) -> Option<ValueSet> {
        let interval = match self {
            Compare::Equal => (value.into(), value.into()),
            Compare::UnsignedLess => (0, i128::from(value) - 1),
            Compare::SignedLess => (-1 << (width - 1), crate::signed(value.into(), width) - 1),
            _ => return Some(self.floats(value, width, true)),
        };
        Some(ValueSet::wrapping([interval], width))
    }

    pub(crate) fn right_of(self, value: u64, width: u32) -> Option<ValueSet> {
        if matches!(self, Compare::FloatEqual | Compare::FloatLess | Compare::FloatLessEqual) {
            return Some(self.floats(value, width, false));
        }
        let (left, same) = (self.left_of(value, width)?, ValueSet::single(value));
        Some(if self == Compare::Equal { same } else { left.union(&same).complement(width) })
    }
}
