//! Arithmetic on rows of bits, lowest first. Both operands have one width.

use super::gates::{Bit, Gates};
use crate::{Binary, ValueSet};

pub(super) fn constant(value: u128, width: usize) -> Vec<Bit> {
    (0..width).map(|at| Bit::of(value >> at & 1 == 1)).collect()
}

fn inverted(a: &[Bit]) -> Vec<Bit> {
    a.iter().map(|&bit| !bit).collect()
}

impl Gates {
    pub fn choose(&mut self, condition: Bit, a: &[Bit], b: &[Bit]) -> Vec<Bit> {
        a.iter().zip(b).map(|(&a, &b)| self.choice(condition, a, b)).collect()
    }

    pub fn equal(&mut self, a: &[Bit], b: &[Bit]) -> Bit {
        a.iter().zip(b).rev().fold(Bit::TRUE, |all, (&a, &b)| {
            let differs = self.xor(a, b);
            self.and(all, !differs)
        })
    }

    pub fn less(&mut self, a: &[Bit], b: &[Bit]) -> Bit {
        a.iter().zip(b).fold(Bit::FALSE, |less, (&a, &b)| self.majority(!a, b, less))
    }

    pub fn member(&mut self, a: &[Bit], set: &ValueSet) -> Bit {
        set.intervals().iter().fold(Bit::FALSE, |any, &(first, last)| {
            let (low, high) = (constant(first.into(), a.len()), constant(last.into(), a.len()));
            let outside = if first == last {
                !self.equal(a, &low)
            } else {
                let (under, over) = (self.less(a, &low), self.less(&high, a));
                self.or(under, over)
            };
            self.or(any, !outside)
        })
    }

    /// The entry at the index, or the last one.
    pub fn entry(&mut self, entries: &[u64], index: &[Bit], width: usize) -> Vec<Bit> {
        let Some((&top, rest)) = index.split_last().filter(|_| entries.len() > 1) else {
            return constant(entries[0].into(), width);
        };
        let half = 1usize.checked_shl(rest.len() as u32).unwrap_or(usize::MAX);
        let below = self.entry(&entries[..half.min(entries.len())], rest, width);
        let above = self.entry(&entries[half.min(entries.len() - 1)..], rest, width);
        self.choose(top, &above, &below)
    }

    fn majority(&mut self, a: Bit, b: Bit, c: Bit) -> Bit {
        match (a, b) {
            (Bit::FALSE, other) | (other, Bit::FALSE) => self.and(other, c),
            (Bit::TRUE, other) | (other, Bit::TRUE) => self.or(other, c),
            _ => {
                let differs = self.xor(a, b);
                self.choice(differs, c, a)
            }
        }
    }

    /// The sum and its carry.
    fn add(&mut self, a: &[Bit], b: &[Bit], mut carry: Bit) -> (Vec<Bit>, Bit) {
        let mut place = |(&a, &b): (&Bit, &Bit)| {
            let half = self.xor(a, b);
            let sum = self.xor(half, carry);
            carry = self.majority(a, b, carry);
            sum
        };
        (a.iter().zip(b).map(&mut place).collect(), carry)
    }

    fn negate_if(&mut self, negate: Bit, a: &[Bit]) -> Vec<Bit> {
        let flipped: Vec<Bit> = a.iter().map(|&bit| self.xor(bit, negate)).collect();
        self.add(&flipped, &constant(0, a.len()), negate).0
    }

    fn multiply(&mut self, a: &[Bit], b: &[Bit]) -> Vec<Bit> {
        let mut product = constant(0, a.len());
        for (at, &bit) in b.iter().enumerate().filter(|(_, bit)| **bit != Bit::FALSE) {
            let row: Vec<Bit> = a[..a.len() - at].iter().map(|&a| self.and(a, bit)).collect();
            let sum = self.add(&product[at..], &row, Bit::FALSE).0;
            product[at..].copy_from_slice(&sum);
        }
        product
    }

    /// The quotient and the remainder.
    fn divide(&mut self, a: &[Bit], b: &[Bit]) -> (Vec<Bit>, Vec<Bit>) {
        let (mut quotient, mut rest) = (constant(0, a.len()), a.to_vec());
        // Whether the divisor has a bit that the shift by `at` would lose.
        let mut is_too_large = vec![Bit::FALSE];
        for &bit in b.iter().rev() {
            is_too_large.push(self.or(is_too_large[is_too_large.len() - 1], bit));
        }
        for at in (0..a.len()).rev() {
            let (difference, fits) = self.add(&rest[at..], &inverted(&b[..a.len() - at]), Bit::TRUE);
            quotient[at] = self.and(fits, !is_too_large[at]);
            let kept = self.choose(quotient[at], &difference, &rest[at..]);
            rest[at..].copy_from_slice(&kept);
        }
        (quotient, rest)
    }

    fn shift_right(&mut self, a: &[Bit], count: &[Bit], fill: Bit) -> Vec<Bit> {
        count.iter().zip(0..).fold(a.to_vec(), |bits, (&moves, place)| {
            let rest = bits.iter().skip(1 << u32::min(place, 8)).copied();
            let moved: Vec<Bit> = rest.chain(std::iter::repeat(fill)).take(a.len()).collect();
            self.choose(moves, &moved, &bits)
        })
    }

    /// `None` for an operation on floats.
    pub fn binary(&mut self, op: Binary, a: &[Bit], b: &[Bit]) -> Option<Vec<Bit>> {
        let (sign, other_sign) = (a[a.len() - 1], b[b.len() - 1]);
        let mut each = |gate: fn(&mut Gates, Bit, Bit) -> Bit| {
            a.iter().zip(b).map(|(&a, &b)| gate(self, a, b)).collect()
        };
        Some(match op {
            Binary::And => each(Gates::and),
            Binary::Or => each(Gates::or),
            Binary::Xor => each(Gates::xor),
            Binary::Add => self.add(a, b, Bit::FALSE).0,
            Binary::Sub => self.add(a, &inverted(b), Bit::TRUE).0,
            Binary::Mul => self.multiply(a, b),
            Binary::UnsignedDiv => self.divide(a, b).0,
            Binary::UnsignedRem => self.divide(a, b).1,
            Binary::SignedDiv | Binary::SignedRem => {
                let (a, b) = (self.negate_if(sign, a), self.negate_if(other_sign, b));
                let ((quotient, rest), differ) = (self.divide(&a, &b), self.xor(sign, other_sign));
                if op == Binary::SignedDiv {
                    self.negate_if(differ, &quotient)
                } else {
                    self.negate_if(sign, &rest)
                }
            }
            Binary::UnsignedShiftRight => self.shift_right(a, b, Bit::FALSE),
            Binary::SignedShiftRight => self.shift_right(a, b, sign),
            Binary::ShiftLeft => {
                let mirrored: Vec<Bit> = a.iter().rev().copied().collect();
                self.shift_right(&mirrored, b, Bit::FALSE).into_iter().rev().collect()
            }
            Binary::FloatAdd | Binary::FloatSub | Binary::FloatMul | Binary::FloatDiv => return None,
        })
    }
}
