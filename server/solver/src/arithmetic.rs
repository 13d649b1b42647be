//! Builds arithmetic terms in a normal form: constants are folded, and move to the outside and the right.

use crate::node::{mask, signed};
use crate::range::product;
use crate::recent::Request;
use crate::{Binary, Compare, Convert, Kind, Term, Terms};

impl Terms {
    pub fn add(&mut self, a: Term, b: Term) -> Term {
        self.binary(Binary::Add, a, b)
    }

    pub fn sub(&mut self, a: Term, b: Term) -> Term {
        self.binary(Binary::Sub, a, b)
    }

    pub fn with_constant(&mut self, op: Binary, a: Term, constant: u128) -> Term {
        let b = self.constant(constant, self.width(a));
        self.binary(op, a, b)
    }

    /// The term as something plus a constant.
    pub fn addend(&self, term: Term) -> (Option<Term>, u128) {
        match (self.kind(term), self.value(term)) {
            (_, Some(value)) => (None, value),
            (Kind::Binary(Binary::Add, a, b), _) => self.value(b).map_or((Some(term), 0), |c| (Some(a), c)),
            _ => (Some(term), 0),
        }
    }

    pub fn binary(&mut self, op: Binary, a: Term, b: Term) -> Term {
        self.recall(Request::binary(op, a, b), |terms| terms.build_binary(op, a, b))
    }

    fn build_binary(&mut self, op: Binary, a: Term, b: Term) -> Term {
        let width = self.width(a);
        debug_assert_eq!(width, self.width(b));
        let commutes = matches!(op, Binary::Add | Binary::Mul | Binary::And | Binary::Or | Binary::Xor);
        let simpler = match (self.value(a), self.value(b)) {
            (Some(x), Some(y)) => return self.constant(op.apply(x, y, width), width),
            (Some(_), None) if commutes => return self.binary(op, b, a),
            (None, Some(constant)) => self.simplify_with_constant(op, a, constant),
            _ => self.simplify_pair(op, a, b),
        };
        simpler.unwrap_or_else(|| self.intern(Kind::Binary(op, a, b), width))
    }

    fn simplify_with_constant(&mut self, op: Binary, a: Term, c: u128) -> Option<Term> {
        use Binary::*;
        let width = self.width(a);
        let highest = if width <= 64 { self.range(a).unsigned(width).1.into() } else { mask(width) };
        let non_negative = highest <= mask(width) >> 1;
        let inner = match self.kind(a) {
            Kind::Binary(inner, x, d) => self.value(d).map(|d| (inner, x, d)),
            _ => None,
        };
        Some(match (op, inner) {
            (Add | Sub | Or | Xor | ShiftLeft | UnsignedShiftRight | SignedShiftRight, _) if c == 0 => a,
            (Mul | And, _) if c == 0 => self.constant(0, width),
            (Mul | UnsignedDiv | SignedDiv, _) if c == 1 => a,
            (Or, _) if c == mask(width) => self.constant(c, width),
            (Xor, _) if c == mask(width) => self.not(a),
            (And, _) if c & c.wrapping_add(1) == 0 && highest <= c => a,
            (UnsignedRem, _) if highest < c => a,
            (Sub, _) => self.with_constant(Add, a, c.wrapping_neg()),
            (ShiftLeft, _) => self.with_constant(Mul, a, ShiftLeft.apply(1, c, width)),
            (Add | Mul | And | Or | Xor, Some((inner, x, d))) if inner == op => {
                self.with_constant(op, x, op.apply(c, d, width))
            }
            (Mul, Some((Add, x, d))) => {
                let scaled = self.with_constant(Mul, x, c);
                self.with_constant(Add, scaled, d.wrapping_mul(c))
            }
            (SignedDiv, Some((Mul, x, d))) if c == d && self.fits(Mul, true, x, self.operand(a)) => x,
            (UnsignedDiv, Some((Mul, x, d))) if c == d && self.fits(Mul, false, x, self.operand(a)) => x,
            (SignedDiv, _) if non_negative && signed(c, width) > 0 => self.with_constant(UnsignedDiv, a, c),
            (SignedRem, _) if non_negative && signed(c, width) > 0 => self.with_constant(UnsignedRem, a, c),
            (SignedShiftRight, _) if non_negative => self.with_constant(UnsignedShiftRight, a, c),
            (UnsignedRem, _) if c.is_power_of_two() => self.with_constant(And, a, c - 1),
            (UnsignedDiv, _) if c.is_power_of_two() => {
                self.with_constant(UnsignedShiftRight, a, c.trailing_zeros().into())
            }
            // Division costs a solver the square of its width.
            (UnsignedDiv | UnsignedRem, _) if c != 0 && (highest | c).ilog2() + 8 < width => {
                let narrow = self.extract(a, 0, (highest | c).ilog2() + 1);
                let result = self.with_constant(op, narrow, c);
                self.zero_extend(result, width)
            }
            _ => return None,
        })
    }

    /// The right operand of a binary term.
    fn operand(&self, term: Term) -> Term {
        if let Kind::Binary(_, _, b) = self.kind(term) { b } else { term }
    }

    fn simplify_pair(&mut self, op: Binary, a: Term, b: Term) -> Option<Term> {
        let width = self.width(a);
        let opposite = self.kind(a) == Kind::Not(b) || self.kind(b) == Kind::Not(a);
        match op {
            Binary::And | Binary::Or if a == b => return Some(a),
            Binary::Sub | Binary::Xor if a == b => return Some(self.constant(0, width)),
            Binary::And if opposite => return Some(self.constant(0, width)),
            Binary::Or if opposite => return Some(self.constant(u128::MAX, width)),
            Binary::And | Binary::Or | Binary::Xor => {
                let (Kind::ZeroExtend(x), Kind::ZeroExtend(y)) = (self.kind(a), self.kind(b)) else {
                    return None;
                };
                let narrow = (self.width(x) == self.width(y)).then(|| self.binary(op, x, y))?;
                return Some(self.zero_extend(narrow, width));
            }
            Binary::Add | Binary::Sub => {}
            _ => return None,
        }
        let ((x, c), (Some(y), d)) = (self.addend(a), self.addend(b)) else { return None };
        let Some(x) = x else {
            let zero = self.constant(0, width);
            let negated = (c != 0 || d != 0).then(|| self.sub(zero, y))?;
            return Some(self.with_constant(Binary::Add, negated, c.wrapping_sub(d)));
        };
        if c != 0 || d != 0 {
            let rest = self.binary(op, x, y);
            return Some(self.with_constant(Binary::Add, rest, op.apply(c, d, width)));
        }
        match (op, self.kind(a), self.kind(b)) {
            (Binary::Sub, Kind::Binary(Binary::Add, p, q), _) if p == b => Some(q),
            (Binary::Sub, Kind::Binary(Binary::Add, p, q), _) if q == b => Some(p),
            (Binary::Add, _, Kind::Binary(Binary::Sub, p, q)) if q == a => Some(p),
            (Binary::Add, Kind::Binary(Binary::Sub, p, q), _) if q == b => Some(p),
            _ => None,
        }
    }

    /// Whether the ranges show that the sum, difference or product is exact.
    pub(crate) fn fits(&self, op: Binary, is_signed: bool, a: Term, b: Term) -> bool {
        let width = self.width(a);
        if width > 64 {
            return false;
        }
        let (a, b) = (self.range(a).interval(is_signed, width), self.range(b).interval(is_signed, width));
        let (low, high) = match op {
            Binary::Add => (a.0 + b.0, a.1 + b.1),
            Binary::Sub => (a.0 - b.1, a.1 - b.0),
            _ => product(a, b),
        };
        let (least, greatest) = limits(is_signed, width);
        least <= low && high <= greatest
    }

    /// The condition that the sum, difference or product does not fit its width, which is at most 64.
    pub fn overflows(&mut self, op: Binary, is_signed: bool, a: Term, b: Term) -> Term {
        let width = self.width(a);
        if self.fits(op, is_signed, a, b) {
            return self.boolean(false);
        }
        let (least, greatest) = limits(is_signed, width);
        let number = |term| self.value(term).map(|v| if is_signed { signed(v, width) } else { v as i128 });
        let (operand, low, high) = match (op, number(a), number(b)) {
            (Binary::Add | Binary::Mul, Some(_), None) => return self.overflows(op, is_signed, b, a),
            (Binary::Add, _, Some(c)) => (a, least - c, greatest - c),
            (Binary::Sub, _, Some(c)) => (a, least + c, greatest + c),
            (Binary::Sub, Some(c), _) => (b, c - greatest, c - least),
            (Binary::Mul, _, Some(c @ 1..)) => (a, least / c, greatest / c),
            (Binary::Mul, _, Some(c)) => (a, greatest / c, least / c),
            (Binary::Mul, ..) if a == b => (a, -greatest.isqrt(), greatest.isqrt()),
            _ => {
                let wide = if op == Binary::Mul { 2 * width } else { width + 1 };
                let (x, y) = (self.resize(a, wide, is_signed), self.resize(b, wide, is_signed));
                let (exact, wrapped) = (self.binary(op, x, y), self.binary(op, a, b));
                if wide <= 64 {
                    let fits = self.within(exact, least as u128, greatest as u128);
                    return self.not(fits);
                }
                let wrapped = self.resize(wrapped, wide, is_signed);
                let same = self.compare(Compare::Equal, exact, wrapped);
                return self.not(same);
            }
        };
        let fits = self.within(operand, low.max(least) as u128, high.min(greatest) as u128);
        self.not(fits)
    }

    pub fn convert(&mut self, op: Convert, a: Term, width: u32) -> Term {
        match self.value(a) {
            Some(value) => self.constant(op.apply(value, self.width(a), width), width),
            None => self.intern(Kind::Convert(op, a), width),
        }
    }

    /// A number that divides the difference of any two values of the term, wrapping aside.
    pub fn stride(&self, term: Term) -> u64 {
        match self.kind(term) {
            Kind::Constant(..) => 0,
            Kind::Binary(Binary::Mul, a, b) => match self.value(b).map(|c| signed(c, self.width(b))) {
                Some(c) if self.fits(Binary::Mul, true, a, b) => c.unsigned_abs() as u64,
                Some(c) => 1 << c.trailing_zeros().min(32),
                None => 1,
            },
            Kind::Binary(Binary::Add | Binary::Sub, a, b) if self.node(term).size < 200 => {
                let (mut x, mut y) = (self.stride(a), self.stride(b));
                while y != 0 {
                    (x, y) = (y, x % y);
                }
                let exact = self.fits(Binary::Add, true, a, b) && self.fits(Binary::Sub, true, a, b);
                if exact { x } else { 1 << x.trailing_zeros().min(32) }
            }
            _ => 1,
        }
    }
}

fn limits(is_signed: bool, width: u32) -> (i128, i128) {
    if is_signed { (-1 << (width - 1), (1 << (width - 1)) - 1) } else { (0, mask(width) as i128) }
}
