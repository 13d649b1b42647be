//! Builds terms that cut, join and extend bit-vectors.

use crate::node::signed;
use crate::{Binary, Kind, Term, Terms};

impl Terms {
    pub fn extract(&mut self, a: Term, low: u32, width: u32) -> Term {
        if width == self.width(a) {
            return a;
        }
        if let Some(value) = self.value(a) {
            return self.constant(value >> low, width);
        }
        match self.kind(a) {
            Kind::Extract(x, from) => self.extract(x, from + low, width),
            Kind::Concat(_, x) | Kind::ZeroExtend(x) | Kind::SignExtend(x)
                if low + width <= self.width(x) =>
            {
                self.extract(x, low, width)
            }
            Kind::Concat(high, x) if low >= self.width(x) => self.extract(high, low - self.width(x), width),
            Kind::ZeroExtend(x) if low >= self.width(x) => self.constant(0, width),
            Kind::ZeroExtend(x) if low == 0 => self.zero_extend(x, width),
            Kind::SignExtend(x) if low == 0 => self.sign_extend(x, width),
            Kind::Binary(op @ (Binary::Add | Binary::And | Binary::Or | Binary::Xor), x, c)
                if low == 0 && self.value(c).is_some() =>
            {
                let (x, c) = (self.extract(x, 0, width), self.extract(c, 0, width));
                self.binary(op, x, c)
            }
            _ => self.intern(Kind::Extract(a, low), width),
        }
    }

    pub fn concat(&mut self, high: Term, low: Term) -> Term {
        let shift = self.width(low);
        let width = self.width(high) + shift;
        match (self.kind(high), self.kind(low), self.value(high), self.value(low)) {
            (.., Some(x), Some(y)) => self.constant(x << shift | y, width),
            (.., Some(0), _) => self.zero_extend(low, width),
            (Kind::Extract(x, upper), Kind::Extract(y, lower), ..) if x == y && upper == lower + shift => {
                self.extract(x, lower, width)
            }
            _ => self.intern(Kind::Concat(high, low), width),
        }
    }

    pub fn zero_extend(&mut self, a: Term, width: u32) -> Term {
        if width == self.width(a) {
            return a;
        }
        if let Some(value) = self.value(a) {
            return self.constant(value, width);
        }
        match self.kind(a) {
            Kind::ZeroExtend(x) => self.zero_extend(x, width),
            Kind::Extract(x, 0)
                if self.width(x) <= 64 && self.range(x).unsigned(self.width(x)).1 >> self.width(a) == 0 =>
            {
                self.resize(x, width, false)
            }
            Kind::Binary(Binary::Add, x, c)
                if self.value(c).is_some() && self.fits(Binary::Add, false, x, c) =>
            {
                let (x, c) = (self.zero_extend(x, width), self.zero_extend(c, width));
                self.add(x, c)
            }
            _ => self.intern(Kind::ZeroExtend(a), width),
        }
    }

    pub fn sign_extend(&mut self, a: Term, width: u32) -> Term {
        let from = self.width(a);
        if width == from {
            return a;
        }
        if let Some(value) = self.value(a) {
            return self.constant(signed(value, from) as u128, width);
        }
        match self.kind(a) {
            Kind::SignExtend(x) => self.sign_extend(x, width),
            Kind::Binary(Binary::Add, x, c)
                if self.value(c).is_some() && self.fits(Binary::Add, true, x, c) =>
            {
                let (x, c) = (self.sign_extend(x, width), self.sign_extend(c, width));
                self.add(x, c)
            }
            _ if from <= 64 && self.range(a).signed(from).0 >= 0 => self.zero_extend(a, width),
            _ => self.intern(Kind::SignExtend(a), width),
        }
    }

    /// Extends the term, or keeps its low bits.
    pub fn resize(&mut self, a: Term, width: u32, is_signed: bool) -> Term {
        if width <= self.width(a) {
            self.extract(a, 0, width)
        } else if is_signed {
            self.sign_extend(a, width)
        } else {
            self.zero_extend(a, width)
        }
    }
}
