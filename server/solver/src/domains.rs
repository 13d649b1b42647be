//! What a list of conditions says about single terms. It answers most questions without a search.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::term::Support;
use crate::{Binary, Evaluator, Kind, Range, Term, Terms, ValueSet};

/// How far below a term its ranges are worked out again.
const RANGE_DEPTH: u32 = 7;

/// The label of a condition that [`Domains::suppose`] has added.
pub const SUPPOSED: u32 = u32::MAX;

/// What it takes to withdraw a supposition.
pub struct Before(Term, ValueSet, usize);

struct Domain {
    values: ValueSet,
    /// The conditions that narrowed it, by their labels, with what each allows.
    causes: Vec<(u32, Rc<ValueSet>)>,
}

/// Each answer adds to `used` the labels of the conditions that it rests on.
#[derive(Default)]
pub struct Domains {
    /// Nobody will read the labels, so answers give none. Finding them takes longer than the answer.
    pub names_no_labels: bool,
    atoms: FxHashMap<Term, Domain>,
    evaluator: Evaluator,
}

impl Domains {
    pub fn clear(&mut self) {
        self.atoms.clear();
    }

    pub fn assume(&mut self, terms: &mut Terms, condition: Term, label: u32) {
        terms.for_each_conjunct(condition, &mut |terms, conjunct| {
            let (atom, set) = terms.meaning(conjunct, &mut self.evaluator);
            let Before(_, before, _) = self.narrow(terms, atom, set, label);
            // A long choice that is left with one value shows which of its conditions hold.
            if let [(low, high)] = *self.atoms[&atom].values.intervals()
                && low == high
                && before.count() > 1
                && terms.is_long_choice(atom)
                && terms.meaning(conjunct, &mut self.evaluator).1.count() == 1
            {
                terms
                    .conditions_for(atom, low)
                    .into_iter()
                    .for_each(|implied| self.assume(terms, implied, label));
            }
        });
    }

    fn narrow(&mut self, terms: &Terms, atom: Term, set: Rc<ValueSet>, label: u32) -> Before {
        let fresh = || Domain { values: terms.possible(atom), causes: Vec::new() };
        let domain = self.atoms.entry(atom).or_insert_with(fresh);
        let (narrowed, causes) = (domain.values.intersect(&set), domain.causes.len());
        if narrowed != domain.values {
            // A later cause is blamed first, so one that it implies never is. A loop would pile those up.
            if label != SUPPOSED {
                domain.causes.pop_if(|(_, earlier)| set.lies_in(earlier) == Some(true));
            }
            domain.causes.push((label, set));
        }
        Before(atom, std::mem::replace(&mut domain.values, narrowed), causes)
    }

    pub fn suppose(&mut self, terms: &mut Terms, condition: Term) -> Before {
        let (atom, set) = terms.meaning(condition, &mut self.evaluator);
        self.narrow(terms, atom, set, SUPPOSED)
    }

    pub fn restore(&mut self, Before(atom, values, causes): Before) {
        if let Some(domain) = self.atoms.get_mut(&atom) {
            domain.values = values;
            domain.causes.truncate(causes);
        }
    }

    /// The position of the first of the conditions that holds, or else `last`, if that is a term plus a constant.
    pub fn first_of(
        &mut self,
        terms: &mut Terms,
        stops: &[(u64, Term)],
        last: u64,
        used: &mut Vec<u32>,
    ) -> Option<Term> {
        let atom = terms.meaning(stops.first()?.1, &mut self.evaluator).0;
        let (width, allowed) = (terms.width(atom), self.values(terms, atom));
        let (mut left, mut distance) = (allowed.clone(), None);
        let mut agrees = |position: u64, hit: &ValueSet| match *hit.intervals() {
            [] => true,
            [(low, high)] => {
                low == high
                    && *distance.get_or_insert(position.wrapping_sub(low)) == position.wrapping_sub(low)
            }
            _ => false,
        };
        for &(position, stop) in stops {
            let (own, set) = terms.meaning(stop, &mut self.evaluator);
            (own == atom && width > 1 && agrees(position, &left.intersect(&set))).then_some(())?;
            left = left.intersect(&set.complement(width));
        }
        agrees(last, &left).then_some(())?;
        let (wide, distance) = (terms.zero_extend(atom, 64), distance?);
        self.blame(terms, atom, &allowed.complement(width), used);
        Some(terms.with_constant(Binary::Add, wide, distance.into()))
    }

    pub(crate) fn values(&self, terms: &Terms, term: Term) -> ValueSet {
        self.atoms.get(&term).map_or_else(|| terms.possible(term), |domain| domain.values.clone())
    }

    /// The innermost term that alone decides this one's value, and the values that it may have. It rests on no label,
    /// so it can only guide which decisions to make.
    pub fn root_of(&self, terms: &Terms, term: Term) -> (Term, ValueSet) {
        let root = terms.preimage(term, terms.possible(term)).0;
        (root, self.values(terms, root))
    }

    /// The value of the condition, if the assumptions settle it.
    pub fn truth(&mut self, terms: &mut Terms, condition: Term, used: &mut Vec<u32>) -> Option<bool> {
        self.truth_within(terms, condition, used, 4)
    }

    fn truth_within(
        &mut self,
        terms: &mut Terms,
        condition: Term,
        used: &mut Vec<u32>,
        depth: u32,
    ) -> Option<bool> {
        if let Some(value) = terms.value(condition) {
            return Some(value != 0);
        }
        let (atom, set) = terms.meaning(condition, &mut self.evaluator);
        let domain = self.atoms.get(&atom);
        if let Some(truth) =
            domain.map_or_else(|| terms.possible(atom).lies_in(&set), |known| known.values.lies_in(&set))
        {
            if domain.is_some() {
                let opposite = truth.then(|| set.complement(terms.width(atom)));
                self.blame(terms, atom, opposite.as_ref().unwrap_or(&set), used);
            }
            return Some(truth);
        }
        let start = used.len();
        let derived = match terms.kind(atom) {
            Kind::Var(_) => return None,
            Kind::Binary(op @ (Binary::And | Binary::Or), a, b) if terms.width(atom) == 1 && depth > 0 => {
                let decisive = op == Binary::Or;
                let first = self.truth_within(terms, a, used, depth - 1);
                let second = if first == Some(decisive) {
                    first
                } else {
                    self.truth_within(terms, b, used, depth - 1)
                };
                second
                    .filter(|&second| second == decisive || first.is_some())
                    .map(|v| ValueSet::single(v.into()))
            }
            _ => Some(self.range(terms, atom, used).set(terms.width(atom))),
        };
        let truth = derived.and_then(|values| values.lies_in(&set));
        if truth.is_none() {
            used.truncate(start);
        }
        truth
    }

    /// Names conditions that together keep the atom out of `excluded`. Late ones are preferred, because a
    /// guard holds only those from before its merge point.
    fn blame(&self, terms: &Terms, atom: Term, excluded: &ValueSet, used: &mut Vec<u32>) {
        if self.names_no_labels {
            return;
        }
        let mut left = excluded.intersect(&terms.possible(atom));
        for (label, allowed) in
            self.atoms.get(&atom).into_iter().flat_map(|domain| domain.causes.iter().rev())
        {
            if left.is_empty() {
                break;
            }
            if left.lies_in(allowed) != Some(true) {
                used.push(*label);
                left = left.intersect(allowed);
            }
        }
    }

    pub fn range(&self, terms: &Terms, term: Term, used: &mut Vec<u32>) -> Range {
        self.range_within(terms, term, used, RANGE_DEPTH)
    }

    fn range_within(&self, terms: &Terms, term: Term, used: &mut Vec<u32>, depth: u32) -> Range {
        let (node, width, start) = (terms.node(term), terms.width(term), used.len());
        let mut range = node.range;
        if depth > 0 && node.support != Support::None && !matches!(node.kind, Kind::Var(_) | Kind::Table(..))
        {
            let operand = |operand| self.range_within(terms, operand, used, depth - 1);
            range = range.shorter(terms.range_of(node.kind, width, operand));
        }
        if range == node.range {
            used.truncate(start);
        }
        if let Some(domain) = self.atoms.get(&term) {
            let own = Range::around(&domain.values, width);
            if own.span() < range.span() {
                used.truncate(start);
                self.blame(terms, term, &own.set(width).complement(width), used);
                range = own;
            }
        }
        range
    }
}
