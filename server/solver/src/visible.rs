//! The variables of a term whose bits are not all masked away, as those of a bit-field's neighbours are.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use crate::term::Support;
use crate::{Binary, Kind, Term, Terms, Var, mask};

impl Terms {
    /// Sorted. The term has the same value whatever its other variables are.
    pub fn visible_vars(&mut self, term: Term) -> Rc<[Var]> {
        if let Some(vars) = self.visible_vars.get(&term) {
            return vars.clone();
        }
        let (mut vars, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), vec![(term, u128::MAX)]);
        while let Some((next, bits)) = pending.pop() {
            let (all, kind) = (mask(self.width(next)), self.kind(next));
            let bits = bits & all;
            if bits == 0 || matches!(self.node(next).support, Support::None) || !seen.insert((next, bits)) {
                continue;
            }
            match (kind, self.visible_vars.get(&next)) {
                (Kind::Var(var), _) => vars.push(var),
                (_, Some(known)) if bits == all => vars.extend_from_slice(known),
                _ => self.for_each_shown(kind, bits, |operand, bits| pending.push((operand, bits))),
            }
        }
        vars.sort_unstable();
        vars.dedup();
        self.visible_vars.entry(term).or_insert(vars.into()).clone()
    }

    /// Gives each operand with those of its bits that these bits of the result may depend on.
    fn for_each_shown(&self, kind: Kind, bits: u128, mut visit: impl FnMut(Term, u128)) {
        let constant = if let Kind::Binary(_, _, b) = kind { self.value(b) } else { None };
        match (kind, constant) {
            (Kind::Binary(Binary::And, a, _), Some(kept)) => visit(a, bits & kept),
            (Kind::Binary(Binary::Mul, a, _), Some(factor)) if factor.is_power_of_two() => {
                visit(a, bits >> factor.ilog2())
            }
            (Kind::Binary(Binary::UnsignedShiftRight, a, _), Some(count)) if count < self.width(a).into() => {
                visit(a, bits << count)
            }
            (Kind::Binary(Binary::And | Binary::Or | Binary::Xor, a, b), _) => {
                visit(a, bits);
                visit(b, bits);
            }
            (Kind::Extract(a, low), _) => visit(a, bits << low),
            (Kind::Concat(high, low), _) => {
                visit(high, bits >> self.width(low));
                visit(low, bits);
            }
            (Kind::ZeroExtend(a), _) => visit(a, bits),
            (Kind::SignExtend(a), _) => {
                visit(a, bits | u128::from(bits >> self.width(a) != 0) << (self.width(a) - 1))
            }
            _ => self.for_each_operand(kind, |operand| visit(operand, u128::MAX)),
        }
    }
}
