//! The range of a new term, from those of its operands.

use crate::range::*;
use crate::set::max_of;
use crate::{Binary, Kind, NumeralPart, Term, Terms};

impl Terms {
    /// How many of its low bits may be set. Lengths and positions have few, and a solver pays for each bit.
    pub(crate) fn used_bits(&self, term: Term) -> u32 {
        let width = self.width(term);
        if width > 64 { width } else { self.range(term).unsigned(width).1.max(1).ilog2() + 1 }
    }

    /// The range of an operation, given the ranges of its operands.
    pub(crate) fn range_of(&self, kind: Kind, width: u32, mut of: impl FnMut(Term) -> Range) -> Range {
        let exactly = |value: u64| Range { start: value, span: 0 };
        match kind {
            _ if width > 64 => Range::full(width),
            Kind::Constant(value, _) => exactly(value),
            Kind::Uninit(value) => exactly(value.into()),
            Kind::Var(var) => Range::around(self.allowed(var), width),
            Kind::Not(a) => binary(Binary::Sub, exactly(max_of(width)), of(a), width),
            Kind::Binary(op, a, b) => binary(op, of(a), of(b), width),
            Kind::Compare(op, a, b) => {
                compare(op, of(a), of(b), self.width(a)).map_or(Range::full(1), |holds| exactly(holds.into()))
            }
            Kind::Ite(condition, a, b) | Kind::Guarded(condition, a, b) => match of(condition).single() {
                Some(0) => of(b),
                Some(_) => of(a),
                None => of(a).join(of(b), width),
            },
            Kind::Extract(a, low) if self.width(a) <= 64 => {
                let (first, last) = of(a).integers();
                Range::of((first >> low, last >> low), width)
            }
            Kind::Concat(high, low) => {
                let shift = self.width(low);
                let (high, low) = (of(high).interval(false, width - shift), of(low).interval(false, shift));
                Range::of((high.0 << shift | low.0, high.1 << shift | low.1), width)
            }
            Kind::ZeroExtend(a) => Range::of(of(a).interval(false, self.width(a)), width),
            Kind::SignExtend(a) => Range::of(of(a).interval(true, self.width(a)), width),
            Kind::Table(table, _) => {
                let entries = self.entries(table).iter();
                entries.map(|&entry| exactly(entry)).reduce(|a, b| a.join(b, width)).unwrap_or(exactly(0))
            }
            Kind::Numeral(_, NumeralPart::Length, text) => {
                Range::of((0, self.text(text).len() as i128), width)
            }
            Kind::Extract(..) | Kind::Convert(..) | Kind::Numeral(..) => Range::full(width),
        }
    }
}
