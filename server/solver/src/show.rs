//! Terms as short text, for people.

use crate::node::signed;
use crate::{Binary, Compare, Kind, Term, Terms};

/// Deeper operands are shown as dots.
const DEPTH: u32 = 4;

impl Terms {
    /// Variables are numbered as they were made, and changes of width are left out.
    pub fn show(&self, term: Term) -> String {
        self.show_within(term, DEPTH)
    }

    fn show_within(&self, term: Term, depth: u32) -> String {
        let of = |operand| self.show_within(operand, depth - 1);
        match self.kind(term) {
            Kind::Constant(low, _) if self.width(term) <= 8 => low.to_string(),
            Kind::Constant(low, _) => signed(low.into(), self.width(term).min(64)).to_string(),
            Kind::Var(var) => format!("in{}", var.0),
            Kind::Uninit(_) => "unset".to_owned(),
            Kind::ZeroExtend(a) | Kind::SignExtend(a) | Kind::Extract(a, 0) => self.show_within(a, depth),
            _ if depth == 0 => "...".to_owned(),
            Kind::Not(a) => format!("!{}", of(a)),
            Kind::Binary(op, a, b) => format!("({} {} {})", of(a), binary(op), of(b)),
            Kind::Compare(op, a, b) => format!("({} {} {})", of(a), compare(op), of(b)),
            Kind::Ite(c, a, b) | Kind::Guarded(c, a, b) => format!("({} ? {} : {})", of(c), of(a), of(b)),
            Kind::Extract(a, low) => format!("({} >> {low})", of(a)),
            Kind::Concat(high, low) => format!("({} . {})", of(high), of(low)),
            Kind::Convert(_, a) => format!("convert({})", of(a)),
            Kind::Table(_, index) => format!("table[{}]", of(index)),
            Kind::Numeral(..) => "number".to_owned(),
        }
    }
}

fn binary(op: Binary) -> &'static str {
    match op {
        Binary::Add | Binary::FloatAdd => "+",
        Binary::Sub | Binary::FloatSub => "-",
        Binary::Mul | Binary::FloatMul => "*",
        Binary::UnsignedDiv | Binary::SignedDiv | Binary::FloatDiv => "/",
        Binary::UnsignedRem | Binary::SignedRem => "%",
        Binary::And => "&",
        Binary::Or => "|",
        Binary::Xor => "^",
        Binary::ShiftLeft => "<<",
        Binary::UnsignedShiftRight | Binary::SignedShiftRight => ">>",
    }
}

fn compare(op: Compare) -> &'static str {
    match op {
        Compare::Equal | Compare::FloatEqual => "==",
        Compare::UnsignedLess => "<u",
        Compare::SignedLess | Compare::FloatLess => "<",
        Compare::FloatLessEqual => "<=",
    }
}
