//! Stochastic search for a model, guided by how far each comparison is from holding, after XSat (Fu and Su, CAV 2016).
//!
//! Floats and products of unknowns make large circuits, though many values often satisfy them. It proves nothing.

use fastrand::Rng;
use rustc_hash::FxHashMap;

use crate::eval::float;
use crate::set::max_of;
use crate::{Binary, Compare, Convert, Domains, Kind, Model, Term, Terms, ValueSet, Var, mask, signed};

/// With more unknowns, or fewer trials than these, chance finds nothing.
const MOST_UNKNOWNS: usize = 16;
const LEAST_TRIALS: u64 = 64;
/// After so many trials for each unknown that come no nearer, it starts from other values.
const PATIENCE: usize = 96;

/// An operation on earlier rows.
#[derive(Clone, Copy)]
enum Row {
    Given,
    Not(usize),
    Binary(Binary, usize, usize),
    Compare(Compare, usize, usize),
    Choice(usize, usize, usize),
    Extract(usize, u32),
    Concat(usize, usize),
    SignExtend(usize),
    Convert(Convert, usize),
}

struct Unknown {
    var: Var,
    row: usize,
    values: ValueSet,
    is_float: bool,
}

/// The conditions as straight-line code.
#[derive(Default)]
pub(crate) struct Sampler {
    rows: Vec<(Row, u32)>,
    values: Vec<u128>,
    unknowns: Vec<Unknown>,
    conditions: Vec<usize>,
    pub has_floats: bool,
    pub has_products: bool,
}

impl Sampler {
    /// `None` unless the conditions are of the kind that it is for.
    pub fn of(terms: &Terms, domains: &Domains, conditions: &[Term], current: &Model) -> Option<Sampler> {
        (current.len() <= MOST_UNKNOWNS).then_some(())?;
        let (mut own, mut rows) = (Sampler::default(), FxHashMap::default());
        for &condition in conditions {
            let row = own.add(terms, condition, &mut rows)?;
            own.conditions.push(row);
        }
        for unknown in &mut own.unknowns {
            unknown.values = domains.values(terms, terms.term_of(unknown.var));
            own.values[unknown.row] = terms.value_in(current, unknown.var).into();
        }
        let can_vary = !own.unknowns.is_empty() && own.unknowns.iter().all(|own| !own.values.is_empty());
        (can_vary && (own.has_floats || own.has_products)).then_some(own)
    }

    fn add(&mut self, terms: &Terms, term: Term, rows: &mut FxHashMap<Term, usize>) -> Option<usize> {
        if let Some(&known) = rows.get(&term) {
            return Some(known);
        }
        let mut of = |operand| self.add(terms, operand, rows);
        let kind = terms.kind(term);
        let row = match kind {
            Kind::Constant(..) | Kind::Var(_) => Row::Given,
            Kind::Not(a) => Row::Not(of(a)?),
            Kind::Binary(op, a, b) => Row::Binary(op, of(a)?, of(b)?),
            Kind::Compare(op, a, b) => Row::Compare(op, of(a)?, of(b)?),
            Kind::Ite(c, a, b) | Kind::Guarded(c, a, b) => Row::Choice(of(c)?, of(a)?, of(b)?),
            Kind::Extract(a, low) => Row::Extract(of(a)?, low),
            Kind::ZeroExtend(a) => Row::Extract(of(a)?, 0),
            Kind::Concat(high, low) => Row::Concat(of(high)?, of(low)?),
            Kind::SignExtend(a) => Row::SignExtend(of(a)?),
            Kind::Convert(op, a) => Row::Convert(op, of(a)?),
            Kind::Uninit(_) | Kind::Table(..) | Kind::Numeral(..) => return None,
        };
        match kind {
            Kind::Var(var) => {
                let values = ValueSet::default();
                self.unknowns.push(Unknown { var, row: self.rows.len(), values, is_float: false });
            }
            Kind::Binary(Binary::Mul, a, b) => {
                self.has_products |= terms.value(a).or(terms.value(b)).is_none()
            }
            _ => {}
        }
        if let Some(floats) = float_operands(row) {
            self.has_floats = true;
            self.unknowns.iter_mut().for_each(|own| own.is_float |= floats.contains(&own.row));
        }
        self.rows.push((row, terms.width(term)));
        self.values.push(terms.value(term).unwrap_or_default());
        rows.insert(term, self.rows.len() - 1);
        Some(self.rows.len() - 1)
    }

    /// Zero if all the conditions hold.
    fn cost(&mut self) -> f64 {
        for (at, &(row, width)) in self.rows.iter().enumerate() {
            let (of, width_of) = (|row: usize| self.values[row], |row: usize| self.rows[row].1);
            self.values[at] = mask(width)
                & match row {
                    Row::Given => continue,
                    Row::Not(a) => !of(a),
                    Row::Binary(op, a, b) => op.apply(of(a), of(b), width),
                    Row::Compare(op, a, b) => op.apply(of(a), of(b), width_of(a)).into(),
                    Row::Choice(condition, a, b) => of(if of(condition) != 0 { a } else { b }),
                    Row::Extract(a, low) => of(a) >> low,
                    Row::Concat(high, low) => of(high) << width_of(low) | of(low),
                    Row::SignExtend(a) => signed(of(a), width_of(a)) as u128,
                    Row::Convert(op, a) => op.apply(of(a), width_of(a), width),
                };
        }
        self.conditions
            .iter()
            .filter(|&&row| self.values[row] == 0)
            .map(|&row| 1.0 + self.distance(row))
            .sum()
    }

    /// From 0 to 1: how far the condition is from its other value.
    fn distance(&self, row: usize) -> f64 {
        let (op, a, b) = match self.rows[row].0 {
            Row::Not(a) => return self.distance(a),
            Row::Compare(op, a, b) => (op, a, b),
            _ => return 1.0,
        };
        let number = |row: usize| match (op, self.values[row], self.rows[row].1) {
            (Compare::UnsignedLess, bits, _) => bits as f64,
            (Compare::Equal | Compare::SignedLess, bits, width) => signed(bits, width) as f64,
            (_, bits, width) => float(bits, width),
        };
        (((number(a) - number(b)).abs() * 2f64.powi(40)).ln_1p() / 128.0).min(1.0)
    }

    /// `work` is how many operations it may evaluate, and is left at how many more it might have.
    pub fn search(&mut self, work: &mut u64, rng: &mut Rng) -> Option<Model> {
        let size = self.rows.len() as u64;
        (*work >= LEAST_TRIALS * size).then_some(())?;
        let (mut best, mut in_vain) = (self.cost(), 0);
        while best > 0.0 {
            *work = work.checked_sub(size)?;
            if in_vain > PATIENCE * self.unknowns.len() {
                for own in &self.unknowns {
                    self.values[own.row] = own.draw(self.rows[own.row].1, rng).into();
                }
                (best, in_vain) = (self.cost(), 0);
                continue;
            }
            let own = &self.unknowns[rng.usize(..self.unknowns.len())];
            let (row, old, width) = (own.row, self.values[own.row], self.rows[own.row].1);
            self.values[row] =
                if rng.bool() { own.draw(width, rng) } else { own.step(old as u64, width, rng) }.into();
            let cost = self.cost();
            in_vain = if cost < best { 0 } else { in_vain + 1 };
            if cost <= best { best = cost } else { self.values[row] = old }
        }
        Some(self.unknowns.iter().map(|own| (own.var, self.values[own.row] as u64)).collect())
    }
}

fn float_operands(row: Row) -> Option<[usize; 2]> {
    match row {
        Row::Binary(Binary::FloatAdd | Binary::FloatSub | Binary::FloatMul | Binary::FloatDiv, a, b)
        | Row::Compare(Compare::FloatEqual | Compare::FloatLess | Compare::FloatLessEqual, a, b) => {
            Some([a, b])
        }
        Row::Convert(Convert::SignedToFloat | Convert::UnsignedToFloat, _) => Some([usize::MAX; 2]),
        Row::Convert(_, a) => Some([a; 2]),
        _ => None,
    }
}

/// A number whose count of bits is as likely to be any up to `width`.
fn any_size(width: u32, rng: &mut Rng) -> u64 {
    let bits = rng.u32(1..=width);
    rng.u64(..=max_of(bits))
}

impl Unknown {
    fn allowed(&self, value: u64, width: u32) -> u64 {
        self.values.nearest(value & max_of(width), width).expect("it has a value")
    }

    fn step(&self, from: u64, width: u32, rng: &mut Rng) -> u64 {
        let size = any_size(width, rng).max(1);
        self.allowed(if rng.bool() { from.wrapping_add(size) } else { from.wrapping_sub(size) }, width)
    }

    /// Near an end of its range, anywhere in that, or of an everyday size.
    fn draw(&self, width: u32, rng: &mut Rng) -> u64 {
        let (low, high) = self.values.intervals()[rng.usize(..self.values.intervals().len())];
        let bits =
            |number: f64| if width == 32 { (number as f32).to_bits().into() } else { number.to_bits() };
        let value = match (rng.u8(..6), self.is_float) {
            (0, _) => return self.step(if rng.bool() { low } else { high }, width, rng),
            (1, _) => rng.u64(low..=high),
            (2 | 3, true) => {
                let [from, to] = [low, high].map(|end| float(end.into(), width));
                bits(from + (to - from) * rng.f64())
            }
            (_, true) => bits((rng.f64() - 0.5) * 2f64.powi(rng.i32(-8..32))),
            (2, false) => any_size(width, rng).wrapping_neg(),
            (_, false) => any_size(width.min(16), rng),
        };
        self.allowed(value, width)
    }
}
